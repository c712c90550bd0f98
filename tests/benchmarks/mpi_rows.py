"""One allreduce of 1 MiB with Open MPI over UCX, from the start of mpirun to its end."""

import os
import re
import threading
from pathlib import Path
from statistics import median

from simulators import Ibtwin, expect, timed

SOURCE = Path(__file__).resolve().parents[2] / "python" / "examples" / "allreduce.c"


def available_mib():
    return int(re.search(r"MemAvailable:\s*(\d+)", Path("/proc/meminfo").read_text())[1]) / 1024


def allreduce(bench, prefix, ranks):
    """Each rank has a host of its own. Gives the seconds, and two peaks of memory in MiB."""
    with Ibtwin(
        bench.build, f"fat-tree:leaves={ranks // 8},spines=8,hosts_per_leaf=8", "builtin"
    ) as simulator:
        seen, has_ended = [available_mib()], threading.Event()

        def watch():
            while not has_ended.wait(0.2):
                seen.append(available_mib())

        threading.Thread(target=watch, daemon=True).start()
        launcher = [simulator.command, "mpirun", "--socket", simulator.directory / "socket"]
        launcher += ["--mpirun", prefix / "bin" / "mpirun", "--allow-run-as-root"]
        try:
            command = [*launcher, "-np", str(ranks), bench.directory / "allreduce"]
            seconds, output = timed(command, limit=900, env=simulator.environment)
        finally:
            has_ended.set()
        expect(output, f"round 1: {ranks} ranks, 0 wrong sums\n", "was printed")
        return seconds, seen[0] - min(seen), simulator.peak_mib()


def show_allreduce(bench, ranks, target):
    name = f"A 1 MiB allreduce on {ranks} hosts, with its start"
    if not os.environ.get("IBTWIN_MPI"):
        return bench.show(name, "not run: IBTWIN_MPI does not name the prefix of Open MPI")
    prefix = Path(os.environ["IBTWIN_MPI"])
    compiler = [prefix / "bin" / "mpicc", "-O2", SOURCE, "-o", bench.directory / "allreduce"]
    timed(compiler, env=os.environ | {"OMPI_CC": "cc"})
    (results,) = bench.in_turn(lambda: allreduce(bench, prefix, ranks))
    seconds, whole, own = map(median, zip(*results, strict=True))
    is_met = target is None or seconds <= target
    bench.show(name, f"{seconds:.1f} s", "", "", f"{target} s" if target else "aim: 60 s", is_met)
    bench.show("Its memory: the machine's, and the simulator's", f"{whole:,.0f} and {own:,.0f} MiB")


def row_mpi(bench):
    show_allreduce(bench, 64, target=60)


def row_mpi_256(bench):
    show_allreduce(bench, 256, target=None)
