"""Congestion control, the vendor class, and what differs between device models."""

import re

import pytest
from diagnostics import ask, lids, port_info, refusal, times_out, values
from harness import Served

ADAPTERS = {
    0x1003: ("mlx4_0", "2.42.5000"),
    0x1013: ("mlx5_0", "12.28.2006"),
    0x1017: ("mlx5_0", "16.35.3006"),
    0x101B: ("mlx5_0", "20.39.1002"),
    0x1021: ("mlx5_0", "28.40.1000"),
    0x1023: ("mlx5_0", "40.44.1036"),
    0xCF09: ("mlx5_0", "31.2012.1024"),
    0x7777: ("mlx5_0", "1.0.0000"),
}
SWITCHES = (0xB924, 0xC738, 0xCB20, 0xD2F0, 0xD2F2, 0xD2F4)


@pytest.fixture(scope="module")
def zoo():
    """One node of each model, named by its device id, around a generic switch."""
    text = ""
    hub = 'devid=0\nSwitch 40 "hub"\n'
    for port, device in enumerate([*ADAPTERS, *SWITCHES], 1):
        kind = "Switch 24" if device in SWITCHES else "Hca 1"
        text += f'vendid=0x2c9\ndevid={device:#x}\n{kind} "n{device:x}"\n[1] "hub"[{port}]\n\n'
        hub += f'[{port}] "n{device:x}"[1]\n'
    with Served(text + hub, sm="opensm") as fabric:
        yield fabric


@pytest.fixture(scope="module")
def lid(zoo):
    return lids(zoo)


@pytest.mark.parametrize("device", ADAPTERS)
def test_ibstat_shows_the_model(zoo, device):
    name, firmware = ADAPTERS[device]
    text = zoo.out(f"n{device:x}", "ibstat")
    assert text.startswith(f"CA '{name}'\n\tCA type: MT{device}\n")
    assert f"Firmware version: {firmware}\n" in text
    assert "State: Active" in text


def test_ndr_devices_have_a_real_cluster_s_values(zoo, lid):
    switch = ask(zoo, "", "smpquery", "nodeinfo", lid["nd2f2"]) | ask(
        zoo, "", "smpquery", "switchinfo", lid["nd2f2"]
    )
    names = ("Revision", "PartCap", "PartEnforceCap", "LinearFdbCap", "McastFdbCap")
    assert [switch[name] for name in names] == ["0x000000a0", "8", "32", "49152", "8192"]
    for node, expected in [
        ("nd2f2", ("8", "1", "?(0)", "?(0)")),
        ("n1021", ("128", "8", "4096", "VL0-3")),
        ("ncf09", ("256", "1", "4096", "VL0-1")),
        ("n7777", ("64", "32", "2048", "VL0-7")),
    ]:
        shown = ask(zoo, "", "smpquery", "nodeinfo", lid[node]) | port_info(zoo, "", lid[node])
        assert tuple(shown[name] for name in ("PartCap", "GuidCap", "MtuCap", "VLCap")) == expected
    external = port_info(zoo, "", lid["nd2f2"], 1)
    assert (external["MtuCap"], external["VLCap"]) == ("4096", "VL0-7")
    board = zoo.out("n1021", "cat", "/sys/class/infiniband/mlx5_0/board_id")
    assert board == "MT_0000001120\n"


def test_a_capability_is_advertised_exactly_where_it_works(zoo, lid):
    def works(*words):
        return zoo.run("", *words, check=False).returncode == 0

    seen = set()
    for each in lid.values():
        text = zoo.out("", "smpquery", "portinfo", each)
        extended = bool(int(values(text)["CapabilityMask2"], 16) & 0x2)
        vendor = "IsVendorClassSupported" in text
        assert works("smpquery", "portinfoextended", each, 1) == extended
        assert works("vendstat", "-N", each) == vendor
        seen.add((extended, vendor))
    assert seen == {(True, True), (False, True), (False, False)}


def test_older_models_have_fewer_counters(zoo, lid):
    assert "SymbolErrorCounter" in ask(zoo, "", "perfquery", "-x", lid["n1017"], 1)
    assert "SymbolErrorCounter" not in ask(zoo, "", "perfquery", "-x", lid["n1003"], 1)
    assert "ErrorDetectionCounterLane11" in ask(zoo, "", "perfquery", "-T", lid["nc738"], 1)
    assert refusal(zoo, "", "ibccquery", "CI", lid["ncf09"]) == 0x0C


def test_vendstat_general_information(zoo, lid):
    def shown(node):
        return dict(re.findall(r"^(\w+): +(.*)$", zoo.out("", "vendstat", "-N", lid[node]), re.M))

    assert (
        shown("nd2f0").items()
        >= {
            "hw_dev_rev": "0x00a0",
            "hw_dev_id": "0xd2f0",
            "fw_version": "27.2010.6102",
            "fw_date": "05/03/2023",
            "fw_psid": "'MT_0000000063'",
        }.items()
    )
    assert shown("nb924")["fw_version"] == "01.00.05"
    assert shown("nd2f2")["fw_psid"] == "'MT_0000000579'"


def test_vendstat_counter_groups_and_config_space(zoo, lid):
    switch = lid["nc738"]
    assert "2 counter groups\ngroup0 mask 0x7\ngroup1 mask 0x106" in zoo.out(
        "", "vendstat", "-i", switch, 1
    )
    assert zoo.run("", "vendstat", "-c", "2,8", switch, 1).stderr == ""
    assert refusal(zoo, "", "vendstat", "-c", "8,8", switch, 1) == 0x1C
    zoo.run("", "vendstat", "-W", "f0010,12345678", "-W", "f0010,abcd,ff00", switch)
    assert zoo.out("", "vendstat", "-R", "f0010", "-R", "f0014", switch).splitlines() == [
        "Config space record at 0xf0010: 0x1234ab78",
        "Config space record at 0xf0014: 0x0",
    ]
    assert (
        zoo.out("", "vendstat", "-w", lid["nb924"]) == ""
    )  # It lists only ports that have waited.
    assert "Unsupported device ID" in zoo.run("", "vendstat", "-w", switch, check=False).stdout


def test_ibccquery_of_what_cannot_be_set(zoo, lid):
    switch, adapter = lid["ncb20"], lid["n1013"]
    assert ask(zoo, "", "ibccquery", "CP", switch)["ClassVersion"] == "2"
    assert ask(zoo, "", "ibccquery", "CI", adapter)["ControlTableCap"] == "2"
    assert [ask(zoo, "", "ibccquery", "CL", each)["LogType"] for each in (switch, adapter)] == [
        "1",
        "2",
    ]
    assert len({ask(zoo, "", "ibccquery", "TI", switch)["Timestamp"] for _ in range(2)}) == 2
    assert refusal(zoo, "", "ibccquery", "SS", adapter) == 0x0C
    assert refusal(zoo, "", "ibccquery", "CS", switch) == 0x0C


def test_switch_congestion_settings(zoo, lid):
    switch = lid["ncb20"]
    zoo.run("", "ibccconfig", "SS", switch, "0x1f", "0x1fe", "0x6", "0xf", 8, 3, "1:5", 10)
    # This control map means only the marking rate.
    zoo.run("", "ibccconfig", "SS", switch, "0x10", "0x0", "0x0", 0, 0, 0, "0:0", 20)
    shown = ask(zoo, "", "ibccquery", "SS", switch)
    assert (int(shown.pop("Victim_Mask"), 16), int(shown.pop("Credit_Mask"), 16)) == (0x1FE, 6)
    assert {name: int(value, 0) for name, value in shown.items()} == {
        "Control_Map": 0x10,
        "Threshold": 15,
        "Packet_Size": 8,
        "CS_Threshold": 3,
        "CS_ReturnDelay": 0x4005,
        "Marking_Rate": 20,
    }
    zoo.run("", "ibccconfig", "SP", switch, 5, 1, 0, 9, 4, 77)
    zoo.run("", "ibccconfig", "SP", switch, 24, 1, 1, 2, 0, 3)
    assert list(ask(zoo, "", "ibccquery", "SP", switch, 5).values()) == [
        "1",
        "0",
        "0x09",
        "4",
        "77",
    ]
    valid = re.findall(r"Port:\.+(\d+)\nValid:\.+1", zoo.out("", "ibccquery", "SP", switch))
    assert valid == ["5", "24"]


def test_adapter_congestion_settings(zoo, lid):
    adapter = lid["n1013"]
    zoo.run("", "ibccconfig", "CS", adapter, 1, "0x3", 150, 1, 2, 3)
    zoo.run("", "ibccconfig", "CS", adapter, 1, "0x4", 200, 1, 0, 0)
    timers = re.findall(r"CCTI_Timer:\.+(\d+)", zoo.out("", "ibccquery", "CS", adapter))
    assert timers == ["150", "150", "200"] + ["0"] * 13
    zoo.run("", "ibccconfig", "CT", adapter, 63, 0, *(f"0:{entry}" for entry in range(64)))
    zoo.run("", "ibccconfig", "CT", adapter, 65, 1, "1:64", "2:65")
    table = zoo.out("", "ibccquery", "CT", adapter)
    assert re.findall(r"Multiplier:\.+(\d+)", table) == [str(entry) for entry in range(66)]
    assert refusal(zoo, "", "ibccconfig", "CT", adapter, 128, 2, "0:0") == 0x1C


def test_cc_key(zoo, lid):
    adapter = lid["n101b"]
    zoo.run("", "ibccconfig", "CK", adapter, "0xbeef", 0, 0, 0)
    assert times_out(zoo, "", "ibccconfig", "CS", adapter, 1, "0x1", 1, 1, 1, 1)
    assert int(ask(zoo, "", "ibccquery", "CK", adapter)["CC_KeyViolations"]) > 0
    zoo.run("", "ibccconfig", "-c", "0xbeef", "CK", adapter, "0xbeef", 1, 0, 0)
    assert ask(zoo, "", "ibccquery", "-c", "0xbeef", "CK", adapter)["CC_KeyViolations"] == "0"
    assert times_out(zoo, "", "ibccquery", "CK", adapter)
