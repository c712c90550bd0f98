"""perfquery, ibqueryerrors and sysfs, after traffic whose size is known."""

import re

import pytest
from diagnostics import ask, lids, refusal, start_ping_server, times_out

WORDS_PER_MAD = 72
PINGS = 25


@pytest.fixture
def quiet(serve):
    """A configured fabric without an SM, so that only the test's packets cross it."""
    fabric = serve("two-level", sm="none")
    sm = fabric.opensm("h1", "--once", wait=False)
    assert sm.process.wait() == 0
    return fabric


def counters(fabric, *words):
    """Asked from h3, whose packets pass none of the edge ports that the tests look at."""
    shown = ask(fabric, "h3", "perfquery", *words)
    return {name: int(value, 0) for name, value in shown.items()}


def moved(fabric, *words):
    return {
        name: value
        for name, value in counters(fabric, *words).items()
        if value and "Select" not in name
    }


def ping(fabric, lid):
    assert f"{PINGS} received" in fabric.out("h7", "ibping", "-f", "-c", PINGS, lid["h8"])


def test_counters_move_with_the_packets_and_reset_by_themselves(quiet):
    lid = lids(quiet)
    start_ping_server(quiet, "h8", "h7", lid["h8"])
    words = PINGS * WORDS_PER_MAD
    basic = {
        "PortXmitData": words,
        "PortRcvData": words,
        "PortXmitPkts": PINGS,
        "PortRcvPkts": PINGS,
    }
    expected = {
        (): basic,
        ("-x",): {**basic, "PortUnicastXmitPkts": PINGS, "PortUnicastRcvPkts": PINGS},
        ("-X",): {"XmtDataSL0": words},
        ("-S",): {"RcvDataSL0": words},
        ("--oprcvcounters",): {"PortOpRcvPkts": PINGS, "PortOpRcvData": words},
        ("--vloppackets",): {"PortVLOpPackets0": PINGS},
        ("--vlopdata",): {"PortVLOpData0": words},
    }
    port = (lid["leaf3"], 2)
    for option in expected:
        quiet.run("h3", "perfquery", "-R", *option, *port)
    ping(quiet, lid)
    for option, counts in expected.items():
        assert moved(quiet, "-r", *option, *port) == counts
        assert moved(quiet, *option, *port) == {}

    quiet.run("h7", "smpquery", "nodeinfo", lid["h8"])
    assert moved(quiet, "--vloppackets", *port) == {"PortVLOpPackets15": 1}


def test_a_reset_mask_picks_counters(quiet):
    port = (lids(quiet)["leaf3"], 2)
    before = moved(quiet, *port)
    quiet.run("h3", "perfquery", "-R", *port, "0x5000")
    assert moved(quiet, *port) == {name: before[name] for name in ("PortRcvData", "PortRcvPkts")}


def test_all_ports_are_summed(quiet):
    lid = lids(quiet)
    start_ping_server(quiet, "h8", "h7", lid["h8"])
    quiet.run("h3", "perfquery", "-R", "-a", lid["leaf3"])
    ping(quiet, lid)
    # The query itself has come in, and the reset's response has gone out.
    total = counters(quiet, "-a", lid["leaf3"])
    assert (total["PortSelect"], total["PortRcvPkts"]) == (255, 2 * PINGS + 2)
    assert counters(quiet, "-a", lid["leaf3"], "1-3")["PortXmitPkts"] == 2 * PINGS
    each = quiet.out("h3", "perfquery", "-l", "-a", lid["leaf3"])
    assert re.findall(r"PortXmitPkts:\.*(\d+)", each)[:6] == [str(PINGS)] * 2 + ["0"] * 4
    assert "Emulating AllPortSelect" in quiet.run("h3", "perfquery", "-a", lid["h2"]).stderr


def test_sysfs_shows_what_perfquery_shows(quiet):
    shown = ask(quiet, "h8", "perfquery", "-x")
    for file, name in [
        ("port_xmit_data", "PortXmitData"),
        ("port_rcv_data", "PortRcvData"),
        ("port_xmit_packets", "PortXmitPkts"),
        ("unicast_rcv_packets", "PortUnicastRcvPkts"),
    ]:
        assert quiet.sysfs("h8", f"counters/{file}") == shown[name] != "0"


@pytest.mark.parametrize(
    ("option", "count"),
    [
        ("-D", 4),
        ("-E", 6),
        ("-T", 17),
        ("--flowctlcounters", 2),
        ("--vlxmitflowctlerrors", 16),
        ("--vlxmitcounters", 16),
        ("--swportvlcong", 16),
        ("--rcvcc", 2),
        ("--slrcvfecn", 16),
        ("--slrcvbecn", 16),
        ("--xmitcc", 1),
        ("--vlxmittimecc", 15),
    ],
)
def test_a_healthy_port_answers_the_other_attributes_with_zeros(two_level, option, count):
    shown = counters(two_level, "-r", option, "-G", "0x200002", 2)
    assert shown.pop("PortSelect") == 2
    assert [value for name, value in shown.items() if name != "CounterSelect"] == [0] * count


def test_samples_control(two_level):
    shown = counters(two_level, "-c", "-G", "0x200002", 2)
    assert (shown["PortSelect"], shown["Tick"], shown["CounterWidth"]) == (2, 7, 4)
    assert (shown["SampleStatus"], shown["OptionMask"]) == (0, 0x01FF000000FFFFC0)


def test_refusals(two_level):
    assert refusal(two_level, "h3", "perfquery", "-G", "0x200002", 9) == 0x1C
    assert refusal(two_level, "h3", "perfquery", "--swportvlcong") == 0x0C


def test_ibqueryerrors_finds_and_clears_errors(quiet):
    lid = lids(quiet)
    quiet.run("h3", "ibportstate", lid["leaf3"], 2, "disable")
    assert times_out(quiet, "h7", "perfquery", lid["h8"])
    assert times_out(quiet, "h7", "perfquery", 999)
    lost = counters(quiet, lid["leaf3"], 2)["PortXmitDiscards"]
    astray = counters(quiet, lid["leaf3"], 1)["PortRcvSwitchRelayErrors"]
    assert {lost, astray} <= {1, 2, 3}  # libibmad tries up to three times.
    assert moved(quiet, "-D", lid["leaf3"], 2) == {"PortInactiveDiscards": lost}
    assert moved(quiet, "-E", lid["leaf3"], 1) == {"PortDLIDMappingErrors": astray}

    def report(*options):
        return quiet.run("h3", "ibqueryerrors", "--skip-sl", *options, check=False).stdout

    text = report("--details")
    assert "18 nodes checked, 1 bad nodes found" in text
    assert {
        port: dict(re.findall(r"\[(\w+) == (\d+)", errors))
        for port, errors in re.findall(r"GUID 0x200002 port (\d): (.*)", text)
    } == {
        "1": {"PortRcvSwitchRelayErrors": str(astray)},
        "2": {
            "LinkDownedCounter": "1",
            "PortXmitDiscards": str(lost),
            # The tool prints PortInactiveDiscards under the other details' name.
            "PortLocalPhysicalErrors": str(lost),
        },
    }
    assert "PortRcvSwitchRelayErrors ==" not in report("-c")
    assert "LinkDownedCounter ==" not in report("-s", "LinkDownedCounter")
    (quiet.directory / "limits").write_text("LinkDownedCounter=1\n")
    assert "LinkDownedCounter ==" not in report("--threshold-file", "limits")
    assert "Down/Disabled" in report("-r", "--switch")
    assert "PortXmitData ==" in report("--data", "-D", "0,1,7,3")
    assert "11 nodes checked, 0 bad" in report("--ca")
    assert report("--counters", "--router").count("PortRcvPkts ==") == 1
    report("-k", "-K")
    assert "18 nodes checked, 0 bad nodes found" in report()
    assert moved(quiet, "-x", lid["leaf3"], 2) == {}


def test_ibqueryerrors_asks_the_sa_for_paths(serve):
    text = serve("two-level", sm="opensm").out("h3", "ibqueryerrors")
    assert "19 nodes checked, 0 bad nodes found" in text
    assert "62 ports checked, 0 ports have errors" in text
