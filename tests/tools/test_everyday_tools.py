"""The everyday tools on two-level.net, and a real cluster's dump."""

import re
import sys

import pytest
from harness import ROOT, call, fields, ibtwin, real_fabric, records

COMPARE = ROOT / "tests" / "adopted" / "compare_dumps.py"


def test_ibstat(two_level):
    shown = dict(re.findall(r"^\s*([^:\n]+): (.+)$", two_level.out("h3", "ibstat"), re.M))
    nodes = records(two_level.out("h3", "saquery", "NR"))
    lid = next(node["lid"] for node in nodes if node["NodeDescription"] == "h3")
    # h1 takes two GUIDs from 0x100000, and h2 with its two ports three.
    assert shown["Node GUID"] == "0x0000000000100005"
    assert shown["Port GUID"] == "0x0000000000100006"
    assert (shown["State"], shown["Physical state"], shown["Rate"]) == ("Active", "LinkUp", "100")
    assert (shown["Base lid"], shown["SM lid"]) == (lid, str(two_level.lid("h1")))
    assert (shown["CA type"], shown["Link layer"]) == ("MT4119", "InfiniBand")


def test_ibhosts_ibswitches_ibrouters(two_level):
    def listed(tool):
        found = re.findall(r'ports (\d+) "(\w+)"', two_level.out("h3", tool))
        return {name: int(ports) for ports, name in found}

    assert listed("ibhosts") == {f"h{number}": 1 for number in range(1, 13)} | {"h2": 2}
    names = ("leaf1", "leaf2", "leaf3", "leaf4", "spine1", "spine2")
    assert listed("ibswitches") == dict.fromkeys(names, 8)
    assert len(listed("ibrouters")) == 1


def test_smpquery_by_lid_and_by_route(two_level):
    by_lid = fields(two_level.out("h3", "smpquery", "nodeinfo", two_level.lid("h1")))
    assert by_lid == fields(two_level.out("h3", "smpquery", "-D", "nodeinfo", "0,1,1"))
    assert (by_lid["Guid"], by_lid["DevId"], by_lid["VendorId"]) == (
        "0x0000000000100000",
        "0x1017",
        "0x0002c9",
    )
    port = fields(two_level.out("h3", "smpquery", "-D", "portinfo", "0,1", "3"))
    assert (port["LinkState"], port["LinkWidthActive"], port["LinkSpeedExtActive"]) == (
        "Active",
        "4X",
        "25.78125 Gbps",
    )


def test_sminfo(two_level):
    pattern = rf"sm lid {two_level.lid('h1')} sm guid 0x100001, .* state 3 SMINFO_MASTER"
    assert re.search(pattern, two_level.out("h7", "sminfo"))


def test_ibroute_and_ibtracert_agree_with_the_cables(two_level):
    table = two_level.out("h3", "ibroute", "-D", "0,1")
    exits = {
        int(lid, 16): int(port) for lid, port in re.findall(r"^0x(\w{4}) (\d{3})", table, re.M)
    }
    assert len(exits) == 20
    assert [exits[two_level.lid(host)] for host in ("h1", "h2", "h3")] == [1, 2, 3]

    trace = two_level.out("h3", "ibtracert", two_level.lid("h3"), two_level.lid("h12"))
    hops = re.findall(r'^\[(\d+)\] -> .* "(\w+)"$', trace, re.M)
    assert re.fullmatch("leaf1 spine[12] leaf4 h12", " ".join(name for _, name in hops))
    assert int(hops[1][0]) == exits[two_level.lid("h12")]


def test_perfquery_counts_the_packets_that_cross(serve):
    fabric = serve(sm="none")
    fabric.opensm("h1", "--once").process.wait()
    lid = fabric.lid("h12")
    fabric.run("h3", "perfquery", "-R", lid, 1)
    for _ in range(5):
        fabric.run("h3", "smpquery", "nodedesc", lid)
    counters = fields(fabric.out("h3", "perfquery", lid, 1))
    # Each tool sends two MADs. The reset's own response leaves after the reset.
    assert (counters["PortRcvPkts"], counters["PortXmitPkts"]) == ("12", "12")
    assert counters["PortRcvData"] == str(12 * 288 // 4)


@pytest.mark.parametrize(
    ("kind", "count"), [("NR", 20), ("PIR", 68), ("LR", 44), ("PR", 400), ("LFTR", 6)]
)
def test_saquery_gives_whole_tables(two_level, kind, count):
    assert two_level.out("h3", "saquery", kind).count("Record dump") == count


def test_opensm_and_the_tools_on_a_real_clusters_dump(serve):
    dump = real_fabric("topograph-dgx-ndr-2025.ibnetdiscover")
    fabric = serve(dump, sm="none")
    opensm = fabric.opensm("")
    (fabric.directory / "seen").write_text(fabric.out("", "ibnetdiscover"))
    call(sys.executable, COMPARE, dump, fabric.directory / "seen")
    assert fabric.out("", "saquery", "NR").count("NodeRecord dump") == 622
    assert fabric.out("", "iblinkinfo", "-l").count("Active/") == 2228
    assert "ERR" not in opensm.log


def test_one_opensm_for_each_subnet(tmp_path):
    planes = tmp_path / "planes.net"
    planes.write_text('Hca 2 "a"\n[1] "b"[1]\n[2] "b"[2]\nHca 2 "b"\n[1] "a"[1]\n[2] "a"[2]\n')
    shown = ibtwin("run", "-t", planes, "--sm", "opensm", "--host", "b", "--", "ibstat").stdout
    assert shown.count("State: Active") == 2
