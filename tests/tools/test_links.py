"""ibportstate, and what both ends of a link and the subnet manager make of it."""

import re

import pytest
from diagnostics import ask, lids, port_info, refusal, route, times_out
from harness import real_fabric, wait_until

#: Host a manages port 2 of the switch, to which b is cabled.
SWITCH_PORT = ("-D", "0,1", 2)


def two_hosts(rate="4xEDR", adapter=0x1017, switch=0xCB20):
    return f"""
devid={adapter:#x}
Hca 1 "a"
[1] "s"[1] # lid 0 4xSDR

Hca 1 "b"
[1] "s"[2] # lid 0 {rate}

devid={switch:#x}
Switch 4 "s"
[1] "a"[1] # lid 0 4xSDR
[2] "b"[1] # lid 0 {rate}
"""


def change(fabric, *words):
    fabric.run("a", "ibportstate", *SWITCH_PORT, *words)


def both_ends(fabric, *names):
    ends = port_info(fabric, "a", *SWITCH_PORT), port_info(fabric, "b", "-D", "0", 1)
    return [tuple(end[name] for name in names) for end in ends]


def states(fabric):
    return both_ends(fabric, "LinkState", "PhysLinkState")


def test_disable_enable_and_reset_act_on_both_ends(serve):
    fabric = serve(two_hosts(), sm="none")
    assert states(fabric) == [("Initialize", "LinkUp")] * 2
    for down, up in [("disable", "enable"), ("off", "on")]:
        change(fabric, down)
        assert states(fabric) == [("Down", "Disabled"), ("Down", "Polling")]
        assert times_out(fabric, "a", "smpquery", "nodeinfo", "-D", "0,1,2")
        change(fabric, up)
        assert states(fabric) == [("Initialize", "LinkUp")] * 2
    change(fabric, "reset")
    assert states(fabric) == [("Initialize", "LinkUp")] * 2
    assert fabric.sysfs("b", "counters/link_downed") == "3"


def test_logical_states_are_entered_only_in_order(serve):
    fabric = serve(two_hosts(), sm="none")
    assert refusal(fabric, "a", "ibportstate", *SWITCH_PORT, "active") == 0x1C
    change(fabric, "arm")
    assert both_ends(fabric, "LinkState") == [("Armed",), ("Initialize",)]
    change(fabric, "active")
    assert refusal(fabric, "a", "ibportstate", *SWITCH_PORT, "arm") == 0x1C
    assert both_ends(fabric, "LinkState") == [("Active",), ("Initialize",)]
    change(fabric, "down")
    assert states(fabric) == [("Initialize", "LinkUp")] * 2


@pytest.mark.parametrize(
    ("rate", "words", "before", "after"),
    [
        ("4xEDR", ["width", 1], "100 Gb/sec (4X EDR)", "25 Gb/sec (1X EDR)"),
        ("4xHDR", ["width", 17], "200 Gb/sec (4X HDR)", "100 Gb/sec (2X HDR)"),
        ("12xQDR", ["width", 7], "120 Gb/sec (12X QDR)", "80 Gb/sec (8X QDR)"),
        ("4xQDR", ["speed", 3], "40 Gb/sec (4X QDR)", "20 Gb/sec (4X DDR)"),
        ("1xDDR", ["speed", 1], "5 Gb/sec (1X DDR)", "2.5 Gb/sec (1X SDR)"),
        ("4xEDR", ["espeed", 1], "100 Gb/sec (4X EDR)", "56 Gb/sec (4X FDR)"),
        ("4xFDR", ["espeed", 30], "56 Gb/sec (4X FDR)", "40 Gb/sec (4X FDR10)"),
        ("4xFDR10", ["fdr10", 0], "40 Gb/sec (4X FDR10)", "40 Gb/sec (4X QDR)"),
        ("4xNDR", ["espeed", 7], "400 Gb/sec (4X NDR)", "200 Gb/sec (4X HDR)"),
        ("4xXDR", ["espeed", 4], "800 Gb/sec (4X XDR)", "200 Gb/sec (4X HDR)"),
    ],
)
def test_a_new_rate_takes_effect_at_the_next_reset(serve, rate, words, before, after):
    fabric = serve(two_hosts(rate), sm="none")
    change(fabric, *words)
    assert fabric.sysfs("b", "rate") == before
    change(fabric, "reset")
    assert fabric.sysfs("b", "rate") == after
    near, far = both_ends(fabric, "LinkWidthActive", "LinkSpeedActive", "LinkSpeedExtActive")
    assert near == far
    change(fabric, "width", 255, "speed", 15, "espeed", 31, "fdr10", 1, "reset")
    assert fabric.sysfs("b", "rate") == before


def test_ends_without_a_common_width_poll_until_they_have_one(serve):
    fabric = serve(two_hosts(), sm="none")
    fabric.run("b", "ibportstate", "-D", "0", 1, "width", 2)
    change(fabric, "width", 1, "reset")
    assert states(fabric) == [("Down", "Polling")] * 2
    change(fabric, "width", 3)
    assert both_ends(fabric, "LinkState", "LinkWidthActive") == [("Initialize", "4X")] * 2


@pytest.mark.parametrize("words", [["width", 8], ["espeed", 4], ["vls", 5], ["mtu", 5]])
def test_what_a_port_does_not_support_is_refused(serve, words):
    fabric = serve(two_hosts(switch=0), sm="none")
    before = port_info(fabric, "a", *SWITCH_PORT)
    assert refusal(fabric, "a", "ibportstate", *SWITCH_PORT, *words) == 0x1C
    assert port_info(fabric, "a", *SWITCH_PORT) == before


def test_addresses_and_link_settings_read_back(serve):
    fabric = serve(two_hosts(), sm="none")
    b = ("-D", "0,1,2", 1)
    fabric.run("a", "ibportstate", *b, "mtu", 3, "vls", 2, "lid", 0xBFFC, "lmc", 2, "smlid", 9)
    port = port_info(fabric, "a", *b)
    assert (port["NeighborMTU"], port["OperVLs"]) == ("1024", "VL0-1")
    shown = [fabric.sysfs("b", name) for name in ("lid", "lid_mask_count", "sm_lid")]
    assert shown == ["0xbffc", "2", "0x9"]


def test_m_key_protection_levels(serve):
    fabric = serve(two_hosts(), sm="none")
    b = ("-D", "0,1,2", 1)
    fabric.run("a", "ibportstate", *b, "mkey", 0x1234)
    assert int(port_info(fabric, "a", "-K", *b)["Mkey"], 16) == 0x1234
    assert times_out(fabric, "a", "ibportstate", *b, "mtu", 1)

    fabric.run("a", "ibportstate", "-y", 0x1234, *b, "mkeyprot", 1, "mkeylease", 600)
    assert int(port_info(fabric, "a", "-K", *b)["Mkey"], 16) == 0

    fabric.run("a", "ibportstate", "-y", 0x1234, *b, "mkeyprot", 2)
    assert times_out(fabric, "a", "smpquery", "nodeinfo", "-D", "0,1,2")
    port = port_info(fabric, "a", "-y", 0x1234, *b)
    assert (port["ProtectBits"], port["MkeyLeasePeriod"], port["NeighborMTU"]) == (
        "2",
        "600",
        "4096",
    )
    assert int(port["MkeyViolations"]) > 0


def test_ibportstate_queries_the_peer(two_level):
    done = two_level.run("h3", "ibportstate", lids(two_level)["leaf4"], 7)
    assert done.stdout.count("Active\n") == 2
    assert re.search(r"Peer PortInfo:\n# Port info: .* 0,7 port 4", done.stdout)
    assert done.stderr == ""


def test_the_sm_hears_of_a_link_that_retrains_at_1x(serve):
    fabric = serve("two-level", sm="none")
    sm = fabric.opensm("h1", "-s", "0")
    lid = lids(fabric)
    fabric.run("h3", "ibportstate", lid["leaf3"], 1, "width", 1, "reset")
    sm.wait_for("num:128")
    wait_until(lambda: fabric.sysfs("h7", "state") == "4: ACTIVE")
    assert fabric.sysfs("h7", "rate") == "25 Gb/sec (1X EDR)"
    assert port_info(fabric, "h3", lid["leaf3"], 1)["LinkWidthActive"] == "1X"
    assert ask(fabric, "h3", "smpquery", "switchinfo", lid["leaf3"])["StateChange"] == "0"


def test_a_disabled_port_causes_trap_128_and_a_new_route(serve):
    fabric = serve("two-level", sm="none")
    sm = fabric.opensm("h1", "-s", "0")  # No sweeps, so only a trap can tell it.
    lid = lids(fabric)
    spine = route(fabric, "h3", lid["h7"], lid["h12"])[1]
    other = {"spine1": "spine2", "spine2": "spine1"}[spine]
    fabric.run("h3", "ibportstate", lid[spine], 3, "disable")
    sm.wait_for("num:128")
    wait_until(
        lambda: (
            route(fabric, "h3", "-t", 20, lid["h7"], lid["h12"]) == ["leaf3", other, "leaf4", "h12"]
        )
    )
    assert fabric.out("h3", "iblinkinfo").count("Down/Disabled") == 1


def test_fdr10_shows_through_the_vendor_attribute(serve):
    path = real_fabric("loginoff-sx6036.ibnetdiscover")
    fabric = serve(path, sm="none")
    found = fabric.out("", "ibnetdiscover")
    for rate in ("4xFDR10", "4xQDR"):
        assert found.count(rate) == path.read_text().count(rate) > 0
