"""Big jobs on big fabrics, as the simulator's CPU time against the first release's."""

import json
import os
import re
import sys
from functools import partial

from simulators import FABRICS, SELENE, Ibtwin, expect, timed

DGX = FABRICS / "topograph-dgx-ndr-2025.ibnetdiscover"
K36_HOSTS, K36_LIDS = 11_664, 13_284


def checked(topology, options, end_ports, build):
    with Ibtwin(build, topology, "builtin") as twin, twin.cpu_time() as used:
        # The release finds a credit loop in Selene, and then exits with 1.
        result = json.loads(twin.ctl("--json", "check", *options, statuses=(0, 1)))
    ports = result["end_ports"]
    expect(ports in end_ports, True, f"for {ports} end ports")
    expect((result["paths"], result["unreachable"]["count"]), (ports * (ports - 1), 0), "paths")
    expect(result["sl_assumed"], "--sl" in options, "for an assumed SL")
    return used.seconds


def row_check(bench):
    measure = partial(checked, bench.fat_tree(36), ["--sl", 0], [K36_HOSTS])
    bench.against_release("`check --sl 0`, k=36", measure, 10, 50)


def row_check_selene(bench):
    name = "`check`, Selene, built-in SA"
    if not SELENE.exists():
        return bench.show(name, "skipped: the dump is absent")

    def measure(build):
        # The release takes in the aggregation nodes, so both do the same work only with them.
        options = [] if build == bench.baseline else ["--aggregation-nodes"]
        return checked(SELENE, options, [4_341], build)

    return bench.against_release(name, measure, 25, 100)


def unplugged(topology, ports, is_routed_around, build):
    """The mean time of an unplug, with the sweep that follows it."""
    seconds = 0
    with Ibtwin(build, topology, "builtin") as twin:
        for port in ports:
            with twin.cpu_time() as used:
                twin.ctl("unplug", port)
            seconds += used.seconds
            expect(is_routed_around(twin, port), True, f"for new routes without {port}")
            twin.ctl("plug", port)
    return seconds / len(ports)


def exits_of(twin, switch):
    return [entry["port"] for entry in json.loads(twin.ctl("--json", "table", switch))]


def row_unplug_host(bench):
    def has_one_entry_less(twin, _):
        return len(exits_of(twin, "leaf7")) == K36_LIDS - 1

    hosts = [f"host{number}" for number in range(1, K36_HOSTS, 2_000)]
    measure = partial(unplugged, bench.fat_tree(36), hosts, has_one_entry_less)
    bench.against_release("Unplugging a host, k=36", measure, 50, 500)


def row_unplug_cable(bench):
    def avoids_port(twin, port):
        switch, number = port.split(":")
        exits = exits_of(twin, switch)
        return len(exits) == K36_LIDS and int(number) not in exits

    # Half of the cables between switches start at a leaf, and half end at a core switch.
    ports = ["leaf0:19", "leaf300:27", "leaf600:36", "core0:1", "core150:18", "core300:35"]
    measure = partial(unplugged, bench.fat_tree(36), ports, avoids_port)
    bench.against_release("Unplugging a cable between switches, k=36", measure, 5, 30)


def row_snapshot(bench):
    def file_of(build):
        return bench.directory / f"{'old' if build == bench.baseline else 'new'}.snapshot"

    def save(build):
        with Ibtwin(build, bench.fat_tree(36), "builtin") as twin:
            with twin.cpu_time() as used:
                twin.ctl("snapshot", file_of(build))
            tables[build] = exits_of(twin, "leaf7")
        return used.seconds

    def restore(build):
        with Ibtwin(build, file_of(build), "none") as twin:
            expect(exits_of(twin, "leaf7") == tables[build], True, "for the same table")
            return twin.cpu_seconds_to_ready

    tables = {}
    bench.against_release("Saving a snapshot, k=36", save, 5, 15)
    bench.against_release("Restoring it, with `--sm none`", restore, 5, 15)


def row_net_file(bench):
    def measure(build):
        with Ibtwin(build, bench.fat_tree(36)) as twin:
            expect(twin.ready_line.split()[1], str(K36_LIDS), "nodes")
            return twin.cpu_seconds_to_ready

    bench.against_release("Loading k=36 from a net file", measure, 2, 4, repeats=3)


def row_rediscover(bench):
    name = "Open, discover five nodes and close, with current rdma-core: both processes"
    if "IBTWIN_NEW_TOOLS" not in os.environ:
        return bench.show(name, "skipped: IBTWIN_NEW_TOOLS is not set")
    program, rounds = bench.build / "tests" / "programs" / "rediscover", 100

    def measure(build):
        with Ibtwin(build, "one-switch", "builtin") as twin:
            twin.client_environment["LD_LIBRARY_PATH"] = os.environ["IBTWIN_NEW_TOOLS"] + "/lib"
            with twin.cpu_time() as used:
                nodes, seconds = map(float, twin.run(program, rounds)[1].split())
        expect(nodes, 5, "nodes")
        return seconds + used.seconds / rounds

    return bench.against_release(name, measure, 3, 6)


def row_join(bench):
    program = bench.build / "tests" / "programs" / "multicast_member"
    text = bench.fat_tree(36, "ibnetdiscover").read_text()
    guids = re.findall(r"^\[1\]\((\w+)\)", text, re.M)[:10_000]
    halves = []

    def measure(build):
        seconds = []
        with Ibtwin(build, bench.fat_tree(36), "builtin") as twin:
            for half in (guids[:5_000], guids[5_000:]):
                with twin.cpu_time() as used:
                    twin.run(program, "join", *half)
                seconds.append(used.seconds)
            members = twin.run("saquery", "-t", 60_000, "--smkey", 1, "MCMR")[1]
        expect(members.count("MCMember Record dump"), 10_000, "members")
        if build == bench.build:
            halves.append(seconds[1] / seconds[0])
        return sum(seconds)

    bench.against_release("Joining 10,000 members to one group, k=36", measure, 5)
    growth = sorted(halves)[len(halves) // 2]
    name = "The second 5,000 of those joins, against the first"
    bench.show(name, "", "", f"{growth:.2f} times the time", "at most 1.5", growth <= 1.5)


REACHABLE = """
import sys, time, ibtwin
with ibtwin.Fabric(sys.argv[1]) as fabric:
    names = [node["node"] for node in fabric.call("nodes") if "dgx" in node["node"]]
    pairs = list(zip(names, reversed(names)))
    start = time.process_time()
    assert len(pairs) > 400 and all(fabric.reachable(*pair) for pair in pairs)
    print((time.process_time() - start) / len(pairs))
"""


def row_reachable(bench):
    name = "`reachable` from Python, DGX dump, with Python's own time"
    if not DGX.exists():
        return bench.show(name, "skipped: the dump is absent")

    def measure(build):
        environment = os.environ | {"PYTHONPATH": str(build / "python")}
        return float(timed([sys.executable, "-B", "-c", REACHABLE, DGX], env=environment)[1])

    return bench.against_release(name, measure, 10)


def row_what_if(bench):
    name = "`what-if --rank switches`, Selene, from start to end"
    if not SELENE.exists():
        return bench.show(name, "skipped: the dump is absent")
    command = [bench.ibtwin, "what-if", "-t", SELENE, "--rank", "switches", "--json"]
    seconds, text = timed(command, statuses=(0, 1))
    expect(len(json.loads(text)["ranking"]), 666, "switches")
    return bench.show(name, f"{seconds:.1f} s", target="60 s", is_met=seconds <= 60)
