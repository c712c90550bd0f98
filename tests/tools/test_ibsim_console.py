"""ibsim's console commands, its `do` lines and SIM_HOST."""

import os
import re

import pytest
from console import ask, ctl, script
from harness import SHIM, call, fields, ibtwin, wait_until

NET = """
module="m"
Switch 6 "edge"
[1] "m#a"[1]
[2] "m#b"[1]
@[5] "spare"

Hca 1 "a"
[1] "m#edge"[1]

Hca 2 "b" # "the second"
[1] "m#edge"[2]
"""
EDGE = '"m#edge"'


@pytest.fixture
def fabric(serve):
    return serve(NET, "builtin")


def states(fabric):
    return [port["state"] for port in ask(fabric, "node", "m#edge")["ports"][1:]]


def test_cables(fabric):
    done = script(fabric, f'Start\n# a comment\nUNLINK {EDGE}[2]\nlink "m@spare" "m#b"[2]\n')
    assert done.stdout == ""
    assert states(fabric) == ["Active", "Down", "Down", "Down", "Active", "Down"]
    ctl(fabric, "ReLink", "m#b[1]")
    assert states(fabric)[1] == "Active"
    taken = ctl(fabric, f'Link {EDGE}[3] "m#b"[1]', check=False)
    assert "is already cabled to" in taken.stderr
    script(fabric, f'Unlink "m#b"\nLink {EDGE}[3] "m#b"[1]\n')
    assert states(fabric) == ["Active", "Down", "Active", "Down", "Down", "Down"]
    ctl(fabric, "relink", '"m#b"')
    assert states(fabric) == ["Active", "Down", "Active", "Down", "Active", "Down"]


def test_baselid_clear_and_route(serve):
    fabric = serve(NET, "none")
    script(fabric, 'Baselid "m#b"[1] 0x40 2\nBaselid "m#b"[1] 0104\n')
    info = fields(fabric.out("m#a", "smpquery", "-D", "portinfo", "0,1,2", 1))
    assert (info["Lid"], info["LMC"]) == ("68", "2")
    ctl(fabric, 'Clear "m#b"')
    port = ask(fabric, "port", "m#b:1")
    assert (port["lid"], port["lmc"], port["physical_state"]) == (0, 0, "Polling")
    ctl(fabric, 'ReLink "m#b"')
    assert ask(fabric, "port", "m#b:1")["state"] == "Init"


def test_route_takes_lids_as_well_as_ports(fabric):
    lids = [fabric.lid(host) for host in ("m#a", "m#b")]
    by_name = [(link["from"], link["to"]) for link in ask(fabric, "route", "m#a", "m#b")["links"]]
    assert len(by_name) == 2
    for command in ("Route", "route"):
        assert [
            (link["from"], link["to"]) for link in ask(fabric, command, *lids)["links"]
        ] == by_name
    assert "no port has LID 99" in ctl(fabric, "Route", lids[0], 99, check=False).stderr


def test_guid(fabric):
    def guids():
        info = fields(fabric.out("m#a", "smpquery", "-D", "nodeinfo", "0,1,2"))
        return int(info["Guid"], 16), int(info["PortGuid"], 16)

    ctl(fabric, 'Guid "m#b" 0x5000')
    assert guids() == (0x5000, 0x5001)
    ctl(fabric, 'Guid "m#b"[1] 0x7000')
    assert guids() == (0x5000, 0x7000)
    ctl(fabric, f"Guid {EDGE}[3] 0x9000")
    assert int(ask(fabric, "node", "m#edge")["guid"], 16) == 0x9000


def test_error(fabric):
    def answers(attribute):
        query = ("smpquery", "-t", 20, "-D", attribute, "0,1,2")
        return fabric.run("m#a", *query, check=False).returncode == 0

    script(fabric, 'Error "m#b"[1] 30\nError "m#b"[1] 100\n')
    assert len(ask(fabric, "faults")) == 1
    assert not answers("nodedesc")
    assert ask(fabric, "counters", "m#b:1")["port_rcv_errors"] > 0
    ctl(fabric, 'Error "m#b" 100 0x10')
    assert not answers("nodedesc")
    wait_until(lambda: answers("nodeinfo"))
    ctl(fabric, 'Error "m#b" 0')
    assert ask(fabric, "faults") == []
    wait_until(lambda: answers("nodedesc"))


def by_lane(name):
    return " ".join(f"{name}{lane}" for lane in range(16))


COUNTERS = {
    "PortCounters": (
        [],
        "SymbolErrorCounter LinkErrorRecoveryCounter LinkDownedCounter PortRcvErrors "
        "PortRcvRemotePhysicalErrors PortRcvSwitchRelayErrors PortXmitDiscards "
        "PortXmitConstraintErrors PortRcvConstraintErrors LocalLinkIntegrityErrors "
        "ExcessiveBufferOverrunErrors VL15Dropped PortXmitData PortRcvData PortXmitPkts "
        "PortRcvPkts PortXmitWait",
    ),
    "PortCountersExtended": (
        ["-x"],
        "PortXmitData PortRcvData PortXmitPkts PortRcvPkts PortUnicastXmitPkts "
        "PortUnicastRcvPkts PortMultiCastXmitPkts PortMultiCastRcvPkts",
    ),
    "PortRcvErrorDetails": (
        ["-E"],
        "PortLocalPhysicalErrors PortMalformedPacketErrors PortBufferOverrunErrors "
        "PortDLIDMappingErrors PortVLMappingErrors PortLoopingErrors",
    ),
    "PortXmitDiscardDetails": (
        ["-D"],
        "PortInactiveDiscards PortNeighborMTUDiscards PortSwLifetimeLimitDiscards "
        "PortSwHOQLifetimeLimitDiscards",
    ),
    "PortOpRcvCounters": (["--oprcvcounters"], "PortOpRcvPkts PortOpRcvData"),
    "PortFlowCtlCounters": (["--flowctlcounters"], "PortXmitFlowPkts PortRcvFlowPkts"),
    "PortVLOpPackets": (["--vloppackets"], by_lane("PortVLOpPackets")),
    "PortVLOpData": (["--vlopdata"], by_lane("PortVLOpData")),
    "PortVLXmitFlowCtlUpdateErrors": (
        ["--vlxmitflowctlerrors"],
        by_lane("PortVLXmitFlowCtlUpdateErrors"),
    ),
    "PortVLXmitWaitCounters": (["--vlxmitcounters"], by_lane("PortVLXmitWaitCounters")),
}


def test_performance_set_reaches_every_field_that_perfquery_shows(fabric):
    lid = ask(fabric, "port", "m#edge:0")["lid"]
    for attribute, (options, names) in COUNTERS.items():
        modulus = 4 if "UpdateErrors" in attribute else 99
        wanted = {name: number % modulus for number, name in enumerate(names.split(), 1)}
        script(
            fabric,
            "".join(
                f"PerformanceSet {EDGE}[4] {attribute.upper()}.{name}={value}\n"
                for name, value in wanted.items()
            ),
        )
        text = fabric.out("m#a", "perfquery", *options, lid, 4).lower()
        for name, value in wanted.items():
            # libibmad shortens these names.
            shown = name.lower().replace("waitcounters", "wait").replace("medpacket", "medpkt")
            assert re.search(rf"^{shown}:\.*{value}$", text, re.M), (name, text)
    ctl(fabric, f"PerformanceSet {EDGE}[4] PortCounters.LinkDownedCounter = 1000")
    assert ask(fabric, "counters", "m#edge:4")["link_downed"] == 255


def test_dump_help_and_attached(fabric):
    dump = ctl(fabric, "Dump").stdout
    assert dump.count("\ntype: ") == 3
    exits = re.search(r"exits from LID +0:(.*)", ctl(fabric, "Dump", EDGE).stdout)[1].split()
    assert exits[fabric.lid("m#b")] == "2"
    assert "PerformanceSet" in ctl(fabric, "?").stdout
    assert ask(fabric, "Attached") == []
    manager = fabric.opensm("m#b")
    [client] = ask(fabric, "Attached")
    assert (client["pid"], client["program"]) == (manager.process.pid, "opensm")
    assert (client["lid"], client["is_sm"]) == (fabric.lid("m#b"), True)


def test_files_wait_and_quit(fabric):
    (fabric.directory / "inner").write_bytes(f"Wait 0.01\r\nUnlink {EDGE}[2]\r\nQUIT\r\n".encode())
    script(fabric, f"wait 0\nwait\n!inner\nUnlink {EDGE}[1]\n")
    assert states(fabric)[:2] == ["Active", "Down"]
    (fabric.directory / "outer").write_text("\n!outer\n")
    assert "outer:2: outer runs itself" in ctl(fabric, "!outer", check=False).stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"Unlink {EDGE}[9]", "its ports are 0 to 6"),
        ('Unlink "m#edg"', "m#edge"),
        (f"Error {EDGE} 101", "from 0 to 100"),
        (f"Baselid {EDGE}[0] many", "is no number"),
        (f"Link {EDGE}[3]", "usage: Link"),
        (f"PerformanceSet {EDGE}[0] PortCounters.PortRcvErrors=1", "base port 0"),
        (f"PerformanceSet {EDGE}[1] PortCounters.Typo=1", "SymbolErrorCounter"),
        ("Wait soon", "usage: Wait"),
        ("X 1", "no client slots"),
        ("snapshot written", "none of ibsim's console commands"),
    ],
)
def test_a_bad_do_line_is_refused_with_its_place(tmp_path, line, message):
    (tmp_path / "my.net").write_text(f"do {line}\n{NET}")
    done = ibtwin("run", "-t", "my.net", "--", "true", cwd=tmp_path, check=False)
    assert done.returncode != 0
    assert "my.net:1: " in done.stderr and message in done.stderr


def test_do_lines_run_before_the_manager_and_only_once(serve):
    lines = f'do Baselid "m#b"[1] 77\ndo Link {EDGE}[3] "m#b"[2]\ndo Unlink {EDGE}[3]\n'
    fabric = serve(NET + "\n" + lines, "builtin")
    assert fabric.lid("m#b") == 77
    ctl(fabric, "snapshot", "saved")
    again = serve(fabric.directory / "saved", "none")
    assert states(again)[:3] == ["Active", "Active", "Down"]


def test_sim_host_chooses_the_node(fabric):
    def description(**variables):
        own = {"LD_PRELOAD": str(SHIM), "IBTWIN_SOCKET": str(fabric.socket), **variables}
        text = call("smpquery", "-D", "nodedesc", "0", env=os.environ | own).stdout
        return text.strip().rsplit(".", 1)[1]

    assert description(SIM_HOST="m#b") == description(SIM_HOST="the second") == "the second"
    assert description(SIM_HOST="m#b", IBTWIN_HOST="m#a") == description() != "the second"
    query = ("smpquery", "-D", "nodedesc", "0")
    assert "the second" in fabric.out("", *query, env=os.environ | {"SIM_HOST": "m#b"})
