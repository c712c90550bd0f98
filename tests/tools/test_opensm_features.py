"""OpenSM's options, seen from the devices; and two OpenSMs on one subnet."""

import re
import signal

import pytest
from diagnostics import ask, lids, port_info, route, start_ping_server, times_out
from harness import wait_until

WATCHFUL = "sminfo_polling_timeout 300\npolling_retry_number 2\n"


@pytest.fixture
def fabric(serve):
    return serve("two-level", sm="none")


def test_lmc(fabric):
    fabric.opensm("h1", "-l", "2")
    lid = lids(fabric)
    assert (lid["h12"] % 4, fabric.sysfs("h12", "lid_mask_count")) == (0, "2")
    aliases = range(lid["h12"], lid["h12"] + 4)
    for alias in aliases:
        assert fabric.out("h3", "smpquery", "nodedesc", alias).endswith(".h12\n")
        assert ask(fabric, "h3", "perfquery", alias, 1)["PortSelect"] == "1"
    assert {route(fabric, "h3", lid["h3"], alias)[1] for alias in aliases} == {"spine1", "spine2"}


def test_qos_tables_read_back_and_steer_packets(fabric):
    config = (
        "qos_max_vls 8\nqos_high_limit 42\nqos_vlarb_high 1:7,2:9\nqos_vlarb_low 0:11,3:200\n"
        "qos_sl2vl 3,2,1,0,7,6,5,4,0,0,0,0,0,0,0,15\n"
    )
    fabric.opensm("h1", "-Q", config=config)
    lid = lids(fabric)
    for port, rows in [((lid["h7"], 1), 1), ((lid["leaf3"], 7), 9)]:
        assert port_info(fabric, "h3", *port)["VLHighLimit"] == "42"
        mapping = fabric.out("h3", "smpquery", "sl2vl", *port)
        assert mapping.count(": | 3| 2| 1| 0| 7| 6| 5| 4| 0| 0| 0| 0| 0| 0| 0|15|") == rows
        arbitration = fabric.out("h3", "smpquery", "vlarb", *port)
        entries = re.findall(r"^(?:VL|WEIGHT) *: \|(\w+) *\|(\w+)", arbitration, re.M)
        assert entries == [("0x0", "0x3"), ("0xB", "0xC8"), ("0x1", "0x2"), ("0x7", "0x9")]
    lanes = ask(fabric, "h3", "perfquery", "--vloppackets", lid["h7"], 1)
    assert (lanes["PortVLOpPackets0"], lanes["PortVLOpPackets3"]) == ("0", "2")


@pytest.mark.parametrize("enforcement", ["both", "off"])
def test_limited_members_reach_only_a_full_one(fabric, enforcement):
    (fabric.directory / "partitions").write_text(
        "Default=0x7fff : ALL=limited, SELF=full, 0x100018=full;\nblue=0x12 : 0x100006=full;\n"
    )
    sm = fabric.opensm("h1", "-P", "partitions", "-Z", enforcement)
    lid = lids(fabric)
    assert [fabric.sysfs("h3", f"pkeys/{index}") for index in range(3)] == [
        "0x7fff",
        "0x8012",
        "0x0000",
    ]
    start_ping_server(fabric, "h12", "h3", lid["h12"])
    start_ping_server(fabric, "h7", "h12", lid["h7"])
    pings = fabric.run("h3", "ibping", "-f", "-c", 3, "-t", 20, lid["h7"], check=False)
    assert "3 packets transmitted, 0 received" in pings.stdout

    at_switch = int(ask(fabric, "h12", "perfquery", lid["leaf3"], 1)["PortXmitConstraintErrors"])
    at_host = int(port_info(fabric, "h12", lid["h7"])["PkeyViolations"])
    assert (at_switch >= 3, at_host >= 3) == (enforcement == "both", enforcement == "off")
    assert min(at_switch, at_host) == 0
    sm.wait_for("num:259" if enforcement == "both" else "num:257")
    sm.wait_for(f"LID1 {lid['h3']}, LID2 {lid['h7']}, ")
    assert re.search(r"P_?Key 0x7fff, SL 0, QP1 0x1, QP2 0x1,", sm.log)


def test_a_wrong_m_key_times_out_and_is_counted(fabric):
    sm = fabric.opensm("h1", config="m_key 0x5ec2e7\nm_key_protection_level 2\n")
    target = fabric.lid("h7")
    assert port_info(fabric, "h3", "-y", "0x5ec2e7", target)["MkeyViolations"] == "0"
    assert times_out(fabric, "h3", "smpquery", "-y", "0xbad", "nodeinfo", target)
    # libibmad tries up to three times.
    assert port_info(fabric, "h3", "-y", "0x5ec2e7", target)["MkeyViolations"] in ("1", "2", "3")
    sm.wait_for("num:256")


def test_perfmgr_sees_counters(fabric):
    config = "perfmgr TRUE\nperfmgr_sweep_time_s 1\nevent_db_dump_file counters\nconsole local\n"
    sm = fabric.opensm("h1", config=config)
    dump = fabric.directory / "counters"

    def dumped(name):
        sm.process.stdin.write("perfmgr dump_counters\n")
        sm.process.stdin.flush()
        text = dump.read_text() if dump.exists() else ""
        found = re.search(rf'"leaf3" \w+ active \w+ port 2\n(?:.*\n)*? +{name} *: (\d+)', text)
        return int(found[1]) if found else 0

    wait_until(lambda: dumped("rcv_pkts") > 0, "perfmgr's first sweep")
    fabric.run("h3", "ibportstate", lids(fabric)["leaf3"], 2, "reset")
    wait_until(lambda: dumped("link_downed") == 1, "perfmgr to see the reset")


def test_congestion_control_is_configured(fabric):
    config = """
congestion_control TRUE
cc_sw_cong_setting_control_map 0x15
cc_sw_cong_setting_victim_mask 0x1e
cc_sw_cong_setting_threshold 0x0c
cc_sw_cong_setting_packet_size 8
cc_sw_cong_setting_marking_rate 33
cc_ca_cong_setting_port_control 0x1
cc_ca_cong_setting_control_map 0x2
cc_ca_cong_setting_ccti_timer 1 150
cc_cct 0:0,0:7,1:9
"""
    sm = fabric.opensm("h1", config=config)
    lid = lids(fabric)
    for name in ("leaf1", "spine2"):
        shown = ask(fabric, "h3", "ibccquery", "SS", lid[name])
        assert (shown["Threshold"], shown["Packet_Size"], shown["Marking_Rate"]) == (
            "0x0c",
            "8",
            "33",
        )
        assert int(shown["Victim_Mask"], 16) == 0x1E
    for name in ("h1", "h2/2", "h12"):
        setting = fabric.out("h3", "ibccquery", "CS", lid[name])
        assert re.findall(r"CCTI_Timer:\.+(\d+)", setting)[:3] == ["0", "150", "0"]
        table = fabric.out("h3", "ibccquery", "CT", lid[name])
        assert re.findall(r"Multiplier:\.+(\d+)", table) == ["0", "7", "9"]
    assert "ERR C1" not in sm.log


def test_a_new_description_causes_trap_144(fabric):
    sm = fabric.opensm("h1", "-s", "0")
    fabric.run("h7", "sh", "-c", "printf renamed > /sys/class/infiniband/mlx5_0/node_desc")
    sm.wait_for("num:144")
    target = fabric.lid("h7")
    wait_until(lambda: fabric.out("h3", "saquery", "-O", target).strip() == "renamed")


def sm_state(fabric, host):
    done = fabric.run("h3", "sminfo", fabric.lid(host), check=False)
    return done.stdout.split()[-1] if done.returncode == 0 else None


def wait_for_master(fabric, host):
    lid = fabric.lid(host)
    wait_until(
        lambda: all(int(fabric.sysfs(each, "sm_lid"), 16) == lid for each in ("h1", "h5", "h12")),
        f"{host} to take the subnet",
    )
    assert sm_state(fabric, host) == "SMINFO_MASTER"
    wait_until(lambda: fabric.run("h5", "saquery", "NR", check=False).stdout.count("dump") == 20)


def test_a_higher_priority_is_handed_the_subnet(fabric):
    first = fabric.opensm("h1", "-p", "1", config=WATCHFUL)
    before = lids(fabric)
    fabric.opensm("h12", "-p", "9", config=WATCHFUL)
    first.wait_for("Entering STANDBY state")
    wait_for_master(fabric, "h12")
    assert sm_state(fabric, "h1") == "SMINFO_STANDBY"
    assert lids(fabric) == before


def test_sminfo_disables_a_standby_and_brings_it_back(fabric):
    disable, standby_again = 3, 4
    fabric.opensm("h1", "-p", "9", config="sm_key 0\n")
    fabric.opensm("h12", config="sm_key 0\n", wait=False).wait_for("Entering STANDBY state")
    fabric.run("h3", "sminfo", "-s", 3, "-p", 9, fabric.lid("h12"), disable)
    assert sm_state(fabric, "h12") == "SMINFO_NOTACT"
    fabric.run("h3", "sminfo", "-s", 3, "-p", 9, fabric.lid("h12"), standby_again)
    assert sm_state(fabric, "h12") == "SMINFO_STANDBY"


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
def test_the_standby_takes_over(fabric, blow):
    master = fabric.opensm("h1", "-p", "9")
    standby = fabric.opensm("h12", "-p", "1", config=WATCHFUL, wait=False)
    standby.wait_for("Entering STANDBY state")
    assert (sm_state(fabric, "h1"), sm_state(fabric, "h12")) == ("SMINFO_MASTER", "SMINFO_STANDBY")
    master.process.send_signal(blow)
    standby.wait_for("Entering MASTER state")
    wait_for_master(fabric, "h12")
    assert sm_state(fabric, "h1") is None
