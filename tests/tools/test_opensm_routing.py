"""Each of OpenSM's routing engines, and the routes that the switches then really have."""

import itertools
import re

import pytest
from diagnostics import lids, route

SIDE = 5


def assert_routed_by(engine, sm):
    assert re.findall(r"(\S+) tables configured on all switches", sm.log) == [engine], sm.log


def assert_all_hosts_reach_each_other(fabric, host_count):
    """Gives the number of links on the longest route."""
    hosts = {name: lid for name, lid in lids(fabric).items() if name.startswith("h")}
    assert len(hosts) == host_count
    pairs = list(itertools.permutations(hosts.values(), 2))
    (fabric.directory / "pairs").write_text("".join(f"{a} {b}\n" for a, b in pairs))
    text = fabric.out("", "ibtracert", "--ports-file", "pairs")
    traces = re.findall(r"^From ca .* lid (\d+)-.*\n((?:\[.*\n)+)To ca .* lid (\d+)-", text, re.M)
    assert [(int(start), int(end)) for start, _, end in traces] == pairs
    return max(hops.count("\n") for _, hops, _ in traces)


@pytest.mark.parametrize(
    "engine", ["minhop", "updn", "dnup", "ftree", "lash", "dor", "sssp", "dfsssp", "nue"]
)
def test_engine_on_a_fat_tree(serve, engine):
    fabric = serve("two-level", sm="none")
    needs_lanes = ["-Q"] if engine in ("lash", "dfsssp", "nue") else []
    assert_routed_by(engine, fabric.opensm("h1", "-R", engine, *needs_lanes))
    assert assert_all_hosts_reach_each_other(fabric, 13) == 4


def test_tables_from_a_file(serve):
    fabric = serve("two-level", sm="none")
    assert fabric.opensm("h1", "--once", wait=False).process.wait() == 0
    lid = lids(fabric)
    # Send everything between leaves over spine2, which no engine would do.
    tables = re.sub(
        r"^(0x\w{4}) 007 (?!.*spine1)", r"\1 008 ", fabric.out("h1", "dump_fts"), flags=re.M
    )
    (fabric.directory / "tables").write_text(tables)
    assert_routed_by("file", fabric.opensm("h1", "-R", "file", "-U", "tables"))
    assert assert_all_hosts_reach_each_other(fabric, 13) == 4
    assert {route(fabric, "", lid["h3"], lid[f"h{number}"])[1] for number in range(4, 13)} == {
        "spine2"
    }


def torus():
    """Switch N has the GUID 0x200000 + N, and host N on port 5."""

    def switch(x, y):
        return f'"s{x % SIDE * SIDE + y % SIDE}"'

    text = ""
    for number, (x, y) in enumerate(itertools.product(range(SIDE), repeat=2)):
        text += f'Hca 1 "h{number}"\n[1] {switch(x, y)}[5]\n\nSwitch 5 {switch(x, y)}\n'
        text += f"[1] {switch(x + 1, y)}[2]\n[2] {switch(x - 1, y)}[1]\n"
        text += f'[3] {switch(x, y + 1)}[4]\n[4] {switch(x, y - 1)}[3]\n[5] "h{number}"[1]\n\n'
    return text


def test_torus_2qos(serve):
    fabric = serve(torus(), sm="none")
    (fabric.directory / "torus.conf").write_text(
        f"torus {SIDE} {SIDE} 1\nxp_link 0x200000 {0x200000 + SIDE:#x}\nyp_link 0x200000 0x200001\n"
    )
    sm = fabric.opensm("h0", "-Q", "-R", "torus-2QoS", "--torus_config", "torus.conf")
    assert_routed_by("torus-2QoS", sm)
    assert assert_all_hosts_reach_each_other(fabric, SIDE * SIDE) == 6
    lid = lids(fabric)
    assert route(fabric, "", lid["h0"], lid["h24"]) == ["s0", "s20", "s24", "h24"]
    # A path over both datelines gets both bits in its SL.
    path = fabric.out("", "saquery", "--src-to-dst", f"{lid['h0']}:{lid['h24']}")
    assert re.search(r"sl\.+0x3\n", path)
