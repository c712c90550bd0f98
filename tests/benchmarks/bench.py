"""Measures ibtwin against Debian's ibsim and its own first release, in alternating runs.

A row is a method of Bench named row_*, or such a function in a module named *_rows.py.
"""

import argparse
import contextlib
import importlib
import os
import re
import subprocess
import sys
import tempfile
import time
from functools import cached_property, partial
from pathlib import Path
from statistics import median

from baseline import COMMIT, build_baseline
from simulators import SELENE, Ibsim, Ibtwin, Simulator, expect, timed

FIVE_HOPS = (1, 7, 7, 2, 1)
# A measure that has taken this long is not repeated. The slow ones vary the least.
SECONDS_FOR_REPEATS = 6


def number(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def spread(values, unit):
    return f"{number(median(values))} {unit} ({number(min(values))}-{number(max(values))})"


def stolen_and_all_ticks():
    """Stolen time is what a hypervisor gave to others while this machine had work to do."""
    ticks = [int(word) for word in Path("/proc/stat").read_text().split()[1:9]]
    return ticks[-1], sum(ticks)


@contextlib.contextmanager
def busy_loops():
    loop = ["sh", "-c", "while :; do :; done"]
    loops = [subprocess.Popen(loop) for _ in os.sched_getaffinity(0)]
    try:
        yield
    finally:
        for process in loops:
            process.kill()
            process.wait()


class Bench:
    """Each method named row_* prints one or more rows."""

    def __init__(self, build, baseline, rounds, directory):
        self._baseline = baseline
        self.build, self.rounds, self.directory = build, rounds, directory
        self.ibtwin = build / "bin" / "ibtwin"
        self.madrate = build / "tests" / "programs" / "madrate"
        self.twin = partial(Ibtwin, build)
        self.missed = []

    @cached_property
    def baseline(self):
        return (self._baseline or build_baseline()).resolve()

    def fat_tree(self, k, file_format="net"):
        path = self.directory / f"k{k}.{file_format}"
        if not path.exists():
            command = [self.ibtwin, "topo", "convert", f"fat-tree3:k={k}", "--to", file_format]
            path.write_text(timed(command)[1])
        return path

    def in_turn(self, *measures, repeats=1):
        """For each measure, its results."""
        results, spent = [[] for _ in measures], [0] * len(measures)
        for _ in range(self.rounds * repeats):
            for index, measure in enumerate(measures):
                if spent[index] < SECONDS_FOR_REPEATS * repeats:
                    start = time.perf_counter()
                    results[index].append(measure())
                    spent[index] += time.perf_counter() - start
        return results

    def show(self, name, ours, theirs="", ratio="", target="", is_met=True):
        if not is_met:
            self.missed.append(name)
        verdict = target + ("" if is_met else ", MISSED")
        print(f"| {name} | {ours} | {theirs} | {ratio} | {verdict} |", flush=True)

    def alone(self, name, unit, measure):
        self.show(name, spread(*self.in_turn(measure), unit))

    def against(self, name, unit, ours, theirs, target=None):
        self.compare(name, unit, *self.in_turn(ours, theirs), target)

    def compare(self, name, unit, ours, theirs, target=None):
        """Times are in s, and everything else is a rate."""
        ratio = (median(theirs) / median(ours)) ** (1 if unit == "s" else -1)
        verdict = (f"{target}x", ratio >= target) if target else ()
        self.show(name, spread(ours, unit), spread(theirs, unit), f"{number(ratio)}x", *verdict)

    def against_release(self, name, measure, must, aim=None, repeats=1):
        """`measure` takes a build folder, and gives seconds of CPU time."""
        sides = (partial(measure, build) for build in (self.build, self.baseline))
        ours, theirs = self.in_turn(*sides, repeats=repeats)
        ratio = median(theirs) / median(ours)
        unit, factor = ("s", 1) if median(theirs) >= 1 else ("ms", 1e3)
        ours, theirs = (spread([factor * each for each in side], unit) for side in (ours, theirs))
        target = f"{must}x" + (f", aiming at {aim}x" if aim else "")
        self.show(name, ours, f"{COMMIT}: {theirs}", f"{number(ratio)}x", target, ratio >= must)

    def on_both(self, name, unit, topology, measure, target=None, **options):
        def on(start):
            with start(topology, **options) as simulator:
                return measure(simulator)

        self.against(name, unit, partial(on, self.twin), partial(on, Ibsim), target)

    def rate(self, simulator, window, launcher=()):
        def of(count):
            return float(simulator.run(*launcher, self.madrate, count, window, *FIVE_HOPS)[1])

        # Half a second of each, whatever its speed.
        return of(max(1000, int(of(3000) / 2)))

    def round_trips(self, name, window, target, **options):
        measure = partial(self.rate, window=window)
        self.on_both(f"madrate, {name}", "/s", self.fat_tree(12), measure, target, **options)

    def row_madrate(self):
        self.round_trips("window 1", 1, 8)
        self.round_trips("window 4", 4, 8)

    def row_crowded(self):
        self.round_trips("one core", 1, 1, pinned=True)
        with busy_loops():
            self.round_trips("a busy loop for each core", 1, 1)

    def row_second_file(self):
        """The server must then ask the kernel for closes before it takes a write."""
        launcher = ("bash", "-c", 'exec 9</dev/infiniband/umad0 && exec "$@"', "-")
        with self.twin(self.fat_tree(12)) as twin:
            for window in (1, 4):
                name = f"madrate, window {window}, with a second file open"
                self.alone(name, "/s", partial(self.rate, twin, window, launcher))

    def row_opensm(self):
        def with_no_transport(twin):
            library = self.build / "tests" / "benchmarks" / "libinside_opensm.so"
            shim = twin.client_environment["LD_PRELOAD"]
            twin.client_environment |= {"LD_PRELOAD": f"{library} {shim}", "FABRIC_FILE": str(tree)}
            return twin.opensm()

        def on(start, measure=Simulator.opensm):
            with start(tree) as simulator:
                return measure(simulator)

        # The scheduler makes these runs differ more than any others, and they are short.
        tree = self.fat_tree(12)
        ours, theirs, yardstick = self.in_turn(
            partial(on, self.twin),
            partial(on, Ibsim),
            partial(on, self.twin, with_no_transport),
            repeats=5,
        )
        self.compare("`opensm -o`, k=12", "s", ours, theirs, 1.2)
        self.compare("Yardstick: the fabric inside OpenSM's process", "s", yardstick, theirs)

    def row_load(self):
        self.on_both("Loading k=36", "s", self.fat_tree(36), lambda it: it.seconds_to_ready, 30)

    def row_active(self):
        def ours():
            with self.twin(self.fat_tree(24), "builtin") as twin:
                expect(twin.run("ibstat")[1].count("State: Active"), 1, "active ports")
                return twin.seconds_to_ready

        def theirs():
            with Ibsim(self.fat_tree(24)) as ibsim:
                return ibsim.seconds_to_ready + ibsim.opensm()

        self.against("From the k=24 file to an active fabric", "s", ours, theirs, 30)

    def row_subnet(self):
        def routed(k):
            with self.twin(self.fat_tree(k), "builtin") as twin:
                records = twin.run("saquery", "-t", 60_000, "NR")[1].count("NodeRecord dump")
                expect(records, k**3 // 4 + 5 * k**2 // 4, "NodeRecords")
                return twin.seconds_to_ready, twin.peak_mib()

        small, large = self.in_turn(partial(routed, 36), partial(routed, 56))
        (base, _), (seconds, peaks) = zip(*small, strict=True), zip(*large, strict=True)
        growth = median(seconds) / median(base)
        name = "k=56: peak memory after `saquery NR`"
        self.show(name, spread(peaks, "MiB"), target="512 MiB", is_met=median(peaks) <= 512)
        self.show("k=36: routed and ready", spread(base, "s"))
        name, ratio = "k=56: routed and ready", f"{number(growth)}x k=36"
        self.show(name, spread(seconds, "s"), "", ratio, "at most 12x", growth <= 12)

    def row_in_process(self):
        program = self.build / "tests" / "benchmarks" / "in_process"
        self.alone("Round trips inside the process", "/s", lambda: float(timed([program])[1]))

    def row_selene(self):
        if not SELENE.exists():
            return self.show("Selene", "skipped: the dump is absent")
        nodes = re.compile(r"^(?:Switch|Ca)\s", re.M)
        count = len(nodes.findall(SELENE.read_text()))

        def discover(simulator):
            seconds, text = simulator.run("ibnetdiscover")
            expect(len(nodes.findall(text)), count, "nodes")
            return seconds

        def query_errors():
            seconds, text = twin.run("ibqueryerrors")
            expect(int(re.search(r"(\d+) nodes checked", text)[1]), count, "nodes")
            return seconds

        with self.twin(SELENE, "builtin") as twin:
            self.alone("`ibnetdiscover`, Selene", "s", partial(discover, twin))
            return self.alone("`ibqueryerrors`, Selene", "s", query_errors)

    def row_clients(self):
        def together(clients=64, each=10_000):
            start = time.perf_counter()
            running = [twin.spawn(self.madrate, each, 1, *FIVE_HOPS) for _ in range(clients)]
            expect([process.wait() for process in running].count(0), clients, "good clients")
            return clients * each / (time.perf_counter() - start)

        with self.twin(self.fat_tree(12)) as twin:
            self.alone("64 madrates at once, in all", "/s", together)

    def row_start(self):
        command = [self.ibtwin, "run", "--", "true"]
        self.alone("`ibtwin run -- true`", "ms", lambda: 1e3 * timed(command)[0])
        with self.twin("two-level", "builtin") as twin:
            twin.run("ibstat")
            self.alone("`ibstat`", "ms", lambda: 1e3 * twin.run("ibstat")[0])

    def row_shim(self):
        """Programs that never touch InfiniBand, with the shim and without."""
        preload = os.environ | {"LD_PRELOAD": str(self.build / "lib/ibtwin/libibtwin_umad.so")}
        for name, script in {
            "300 starts of `true`": "for n in $(seq 300); do /bin/true; done",
            "A million reads and writes": "dd if=/dev/zero of=/dev/null bs=1 count=500000",
            "`find /usr/include -size +1`": "find /usr/include -size +1",
        }.items():
            ours, plain = self.in_turn(
                *(
                    lambda script=script, env=env: 1e3 * timed(["sh", "-c", script], env=env)[0]
                    for env in (preload, None)
                )
            )
            cost = f"{median(ours) / median(plain) - 1:+.0%} on {spread(plain, 'ms')}"
            self.show(f"{name}, with the shim", spread(ours, "ms"), ratio=cost)

    def row_idle(self):
        with self.twin(self.fat_tree(12), "builtin") as twin:
            twin.run(self.madrate, 10_000, 1, *FIVE_HOPS)
            time.sleep(0.5)
            with twin.cpu_time() as idle:
                time.sleep(2)
        used = 1e3 * idle.seconds
        self.show("CPU time in 2 idle seconds", f"{used:.3f} ms", target="0", is_met=used == 0)


def all_rows():
    modules = sorted(Path(__file__).parent.glob("*_rows.py"))
    return {
        name.removeprefix("row_"): row
        for place in (Bench, *(importlib.import_module(path.stem) for path in modules))
        for name, row in vars(place).items()
        if name.startswith("row_")
    }


def main():
    rows = all_rows()
    # On two cores this job takes minutes and then fails, so it runs only when it is named.
    usual = [row for row in rows if row != "mpi_256"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build folder with the tests' programs")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--baseline", type=Path, help=f"an existing build of commit {COMMIT}")
    parser.add_argument("--only", nargs="+", choices=rows, default=usual)
    options = parser.parse_args()
    if Ibsim.PRELOAD is None:
        sys.exit("ibsim is missing; install ibsim-utils")
    os.environ["PATH"] += ":/usr/sbin"

    print(f"{len(os.sched_getaffinity(0))} cores, load {os.getloadavg()[0]:.1f}.", end=" ")
    print(f"Medians of up to {options.rounds} rounds, with their ranges.\n")
    print("| Measure | ibtwin | ibsim, or the release | Ratio | Target |\n|---|---|---|---|---|")
    before = stolen_and_all_ticks()
    with tempfile.TemporaryDirectory(prefix="bench-") as directory:
        bench = Bench(options.build.resolve(), options.baseline, options.rounds, Path(directory))
        for row in options.only:
            rows[row](bench)
    stolen, ticks = (now - then for now, then in zip(stolen_and_all_ticks(), before, strict=True))
    print(f"\nThe hypervisor withheld {stolen / max(ticks, 1):.0%} of the cores' time.", flush=True)
    if bench.missed:
        sys.exit("\nMissed: " + "; ".join(bench.missed))


if __name__ == "__main__":
    main()
