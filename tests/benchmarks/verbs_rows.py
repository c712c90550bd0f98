"""perftest across three switches, against a prototype that has no fabric; and 10,000 QPs."""

import contextlib
import json
import os
import re
import socket
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median

from simulators import Ibtwin, expect, timed

PROTOTYPE = Path(__file__).resolve().parents[3] / "shared" / "verbs" / "verbs-spike.c"
ONE_HOST_ON_TWO_LEAVES = """
Hca 1 "a" # "host mlx5_0"
[1] "leaf0"[1]
Hca 1 "b" # "host mlx5_1"
[1] "leaf1"[1]
Switch 2 "leaf0"
[1] "a"[1]
[2] "spine"[1]
Switch 2 "leaf1"
[1] "b"[1]
[2] "spine"[2]
Switch 2 "spine"
[1] "leaf0"[2]
[2] "leaf1"[2]
"""


def wait_for(condition):
    deadline = time.monotonic() + 20
    while not condition():
        if time.monotonic() > deadline:
            raise RuntimeError("a server did not start")
        time.sleep(0.01)


@contextlib.contextmanager
def on_ibtwin(build):
    """Gives the environments of the server, which is host1, and of the client."""
    with Ibtwin(build, "small-fat-tree", sm="builtin") as simulator:
        route = json.loads(simulator.ctl("route", "host7", "host1", "--json"))
        expect(len(route["links"]), 4, "links")
        yield [simulator.client_environment | {"IBTWIN_HOST": name} for name in ("host1", "host7")]


@contextlib.contextmanager
def on_prototype(folder):
    if not (folder / "prototype").exists():
        compiler = ["cc", "-O2", "-w", "-fno-strict-aliasing", PROTOTYPE, "-o"]
        timed([*compiler, folder / "prototype", "-DSERVER"])
        timed([*compiler, folder / "prototype.so", "-shared", "-fPIC"])
    with tempfile.TemporaryDirectory(dir=folder) as place:
        server = subprocess.Popen(folder / "prototype", env=os.environ | {"SPIKE_DIR": place})
        try:
            wait_for((Path(place) / "socket").exists)
            shared = {"SPIKE_DIR": place, "LD_PRELOAD": str(folder / "prototype.so")}
            yield [shared | {"SPIKE_HOST": n, "SYSFS_PATH": f"{place}/{n}"} for n in "12"]
        finally:
            server.kill()
            server.wait()


def perftest(start, words, column):
    """One figure of the line of results, counted from 0."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [*words.split(), "-F", "-p", str(port)]
    with start() as (at_server, at_client):
        server = subprocess.Popen(command, env=os.environ | at_server, stdout=subprocess.DEVNULL)
        try:
            wait_for(lambda: f":{port:04X} 00000000:0000 0A" in Path("/proc/net/tcp").read_text())
            _, output = timed([*command, "host1"], env=os.environ | at_client)
        finally:
            server.kill()
            server.wait()
    return float(re.search(r"^ \d+ .*", output, re.M)[0].split()[column])


def against_prototype(bench, name, unit, measure, must, aim):
    """Times are in us, and everything else is a rate."""
    ours = partial(measure, partial(on_ibtwin, bench.build))
    if not PROTOTYPE.exists():
        return bench.alone(f"{name} (not compared: {PROTOTYPE.name} is absent)", unit, ours)
    both = bench.in_turn(ours, partial(measure, partial(on_prototype, bench.directory)))
    ratio = (median(both[0]) / median(both[1])) ** (-1 if unit == "us" else 1)
    texts = [f"{median(each):,.1f} {unit} ({min(each):,.1f}-{max(each):,.1f})" for each in both]
    target = f"{must}x, aiming at {aim}x"
    bench.show(name, texts[0], f"prototype: {texts[1]}", f"{ratio:.2f}x", target, ratio >= must)


def row_verbs(bench):
    def bandwidth(start):
        return perftest(start, "ib_write_bw -n 20000 --noPeak", 3) * 2**20 / 1e9

    def message_rate(start):
        return perftest(start, "ib_write_bw -s 2 -n 200000 --noPeak", 4) * 1e3

    def latency(start):
        return perftest(start, "ib_send_lat -n 20000", 4)

    against_prototype(bench, "ib_write_bw, 64 KiB", "GB/s", bandwidth, must=1, aim=3)
    against_prototype(bench, "ib_write_bw -s 2", "thousand/s", message_rate, must=2, aim=10)
    against_prototype(bench, "ib_send_lat, median", "us", latency, must=1, aim=4)


def row_qps(bench):
    """The two ends of 10,000 connections."""
    topology = bench.directory / "two-leaves.net"
    topology.write_text(ONE_HOST_ON_TWO_LEAVES)

    def measure():
        with Ibtwin(bench.build, topology, sm="builtin") as simulator:
            before = simulator.peak_mib()
            output = simulator.run(bench.build / "tests" / "programs" / "many_qps", 10_000)[1]
            arrived, connecting, writing = map(float, output.split())
            if arrived != 10_000:
                raise RuntimeError(f"only {arrived} writes arrived")
            return connecting, writing, simulator.peak_mib() - before

    connecting, writing, memory = map(median, zip(*bench.in_turn(measure)[0], strict=True))
    bench.show("Creating and connecting 10,000 pairs of QPs", f"{connecting:.2f} s")
    bench.show("A write on each pair", f"{writing:.2f} s")
    bench.show("The simulator's memory for them, with their queues", f"{memory:.0f} MiB")
