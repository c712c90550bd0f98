"""Values in which the simulated chips must agree with dumps of real ones."""

import csv
import json
import re

import pytest
from diagnostics import ask, port_info
from harness import ibtwin, real_fabric


def star(adapters, switch="0xd2f2", rate="4xNDR"):
    """A host for each device id, named hN, on one switch."""
    hosts = "".join(
        f'devid={device}\nHca 1 "h{index}"\n[1] "s"[{index + 1}] # lid 0 {rate}\n\n'
        for index, device in enumerate(adapters)
    )
    cables = "".join(
        f'[{index + 1}] "h{index}"[1] # lid 0 {rate}\n' for index in range(len(adapters))
    )
    return f'{hosts}devid={switch}\nSwitch 8 "s"\n{cables}'


def ctl(fabric, *words, **options):
    done = ibtwin("ctl", "--socket", fabric.socket, "--json", *words, **options)
    return json.loads(done.stdout)


def section(path, name):
    text = path.read_text().split(f"START_{name}\n")[1].split(f"END_{name}")[0]
    return list(csv.DictReader(text.splitlines()))


def test_an_mlx5_port_has_lid_65535_until_an_sm_comes(serve):
    fabric = serve(star(["0x1021", "0x1003"], rate="4xQDR"), sm="none")

    def lids():
        return [port_info(fabric, host, "-D", 0, 1)["Lid"] for host in ("h0", "h1")]

    assert lids() == ["65535", "0"]
    assert (fabric.sysfs("h0", "lid"), ctl(fabric, "port", "h0:1")["lid"]) == ("0xffff", 0)
    ctl(fabric, "sm-start", "h1")
    ctl(fabric, "wait")
    assert 0 < fabric.lid("h0") < 10
    assert "0F04" not in json.dumps(ctl(fabric, "findings", check=False))
    ctl(fabric, "sm-kill")
    ctl(fabric, "reboot", "h0")
    assert lids()[0] == "65535"


@pytest.mark.parametrize(
    ("device", "rate", "name", "kind", "real_mask"),
    [
        ("0x6274", "4xDDR", "mthca0", "MT25204", 0x02510A68),
        ("0x673c", "4xQDR", "mlx4_0", "MT26428", 0x02510868),
        ("0x1003", "4xFDR", "mlx4_0", "MT4099", 0x02514868),
        ("0x1017", "4xEDR", "mlx5_0", "MT4119", 0x2651E848),
        ("0x101b", "4xHDR", "mlx5_0", "MT4123", 0xA651E848),
        ("0x1021", "4xNDR", "mlx5_0", "MT4129", 0xA751E848),
        ("0xa2dc", "4xNDR", "mlx5_0", "MT41692", 0xA751E848),
    ],
)
def test_a_chip_has_its_real_name_and_mask(serve, device, rate, name, kind, real_mask):
    # Automatic migration, CableInfo and HierarchyInfo.
    lacking = 0x20 | 0x2000 | 0x8000_0000
    fabric = serve(star([device], rate=rate), sm="none")
    status = fabric.out("h0", "ibstat", name)
    assert f"CA type: {kind}\n" in status
    assert f"Capability mask: {real_mask & ~lacking:#010x}" in status
    led = fabric.run("h0", "smpdump", "-D", "0", "0x31").stdout
    assert led.strip().endswith("0x8000" if real_mask & 0x200 else "0x800c")


def test_a_quantum_2_s_ports_are_those_of_a_real_one(serve):
    path = real_fabric("sequoia-ndr-2025.db_csv")
    base = next(row for row in section(path, "PORTS") if row["PortState"] == "0")
    fabric = serve(path, sm="builtin")
    shown = port_info(fabric, "", base["LID"], 0)
    record = fabric.out("", "saquery", "PIR", f"{base['LID']}/0")
    assert [base[key] for key in ("LinkWidthActv", "MTUCap", "VLCap", "PortPhyState")] == ["0"] * 4
    assert [shown[key] for key in ("LinkWidthActive", "MtuCap", "VLCap", "LinkState")] == [
        *("undefined (0)", "?(0)", "?(0)", "NoChange")
    ]
    assert re.search(r"LinkState:\.+NoChange", record)
    assert int(shown["CapMask"], 16) == int(base["CapMsk"]) & ~0x8000_0000
    files = ("/sys/class/infiniband/*/fw_ver", "/sys/class/infiniband/*/board_id")
    odd_one = fabric.out("0xa088c20300f7f59a", "sh", "-c", "cat " + " ".join(files)).split()
    assert {"28.41.1000", "MT_0000000970"} <= set(odd_one)


def test_every_real_cluster_s_chips_are_known():
    folder = real_fabric("SOURCES.tsv").parent
    with_ids = [
        *folder.glob("[fhilt]*.ibnetdiscover*"),
        *folder.glob("[hi]*.net"),
        *folder.glob("i*.lst"),
    ]
    assert len(with_ids) > 8
    for path in with_ids:
        assert "not a known chip" not in ibtwin("topo", "info", "--partial", path).stderr


def test_an_unknown_id_and_unused_presets_draw_warnings(tmp_path):
    (tmp_path / "a.net").write_text(star(["0x7322", "0x7322", "0"]))
    assert ibtwin("run", "-t", "a.net", "--", "true", cwd=tmp_path).stderr == (
        "ibtwin: a.net: device id 0x7322 is not a known chip, so the generic model stands in for "
        'it on 2 nodes, such as "h0"\n'
    )
    topology = json.loads(ibtwin("topo", "convert", "--to", "json", "two-level").stdout)
    settings = {"VLCap": 0, "GUIDCap": 0, "LinearFDBCap": 9, "OperationalVLs": 5, "HOQLife": 0}
    node = next(each["id"] for each in topology["nodes"] if each["type"] == "adapter")
    topology["presets"] = [{"node": node, "port": 1, "settings": settings}]
    (tmp_path / "a.json").write_text(json.dumps(topology))
    lines = ibtwin("run", "-t", "a.json", "--", "true", cwd=tmp_path).stderr.splitlines()
    assert [line.split("port 1: ")[1] for line in lines] == [
        "GUIDCap of 0 is ignored, and the device model's value stays",
        "LinearFDBCap is ignored, since only switches have it",
        "OperationalVLs is lowered to the port's VLCap",
        "VLCap of 0 is ignored, and the device model's value stays",
    ]


def test_tables_start_within_the_lanes_and_a_lane_beyond_them_drops(serve, tmp_path):
    fabric = serve(star(["0x1021", "0x1021"]), sm="builtin")
    switch = ctl(fabric, "port", "s:0")["lid"]
    for address in ([fabric.lid("h0")], [switch, 2]):
        assert "| 0| 1| 2| 3" * 4 in fabric.out("h0", "smpquery", "sl2vl", *address)
    lanes = re.findall(r"VL    : (.*)", fabric.out("h0", "smpquery", "vlarb", "-D", 0))
    assert {lane for row in lanes for lane in re.findall(r"0x(\w)", row)} == set("0123")
    assert ctl(fabric, "check", "--sl", 7)["sound"]

    # A directed Set of the table from port 1 to port 2: SL 1 on VL 5, and the others on VL 0.
    mad = bytearray(256)
    mad[0:8], mad[16:24] = bytes.fromhex("0181010200000001"), bytes.fromhex("0017000000000102")
    mad[32:36], mad[64], mad[129] = b"\xff" * 4, 0x05, 1
    agent = ctl(fabric, "agent-open", "h0:1", "0x81")["agent"]
    ibtwin("ctl", "--socket", fabric.socket, "agent-send", agent, mad.hex(), "--timeout-ms", 100)
    ctl(fabric, "snapshot", tmp_path / "saved.json")
    for each in (fabric, serve(tmp_path / "saved.json", sm="builtin")):
        result = ctl(each, "check", "--sl", 1, check=False)
        assert [lost["reason"] for lost in result["unreachable"]["list"]] == [
            "s:2 maps SL 1 to VL5, which is not operational"
        ]
        assert ctl(each, "check", "--sl", 2)["sound"]

    get = bytearray(256)
    get[0:4], get[16:18] = bytes.fromhex("01040101"), bytes.fromhex("0001")
    agent = ctl(fabric, "agent-open", "h0:1", "4")["agent"]
    for sl, status in [(2, 0), (1, 110)]:
        get[15] = sl
        options = ("--lid", fabric.lid("h1"), "--sl", sl, "--timeout-ms", 20)
        ibtwin("ctl", "--socket", fabric.socket, "agent-send", agent, get.hex(), *options)
        assert ctl(fabric, "agent-receive", agent, "--timeout", 10)["status"] == status
    assert ask(fabric, "h0", "perfquery", switch, 1)["PortRcvSwitchRelayErrors"] == "1"


@pytest.mark.parametrize("sm", ["builtin", "opensm"])
def test_a_loopback_plug_trains_and_disturbs_nothing(serve, sm):
    plugs = '[7] "s"[7] # lid 0 4xQDR\n\nHca 1 "alone"\n[1] "alone"[1] # lid 0 4xQDR\n'
    fabric = serve(star(["0x1021", "0x1021"]) + plugs, sm=sm)
    assert [fabric.sysfs("alone", name) for name in ("state", "phys_state", "rate")] == [
        *("2: INIT", "5: LinkUp", "40 Gb/sec (4X QDR)")
    ]
    assert fabric.out("alone", "smpquery", "nodedesc", "-D", "0,1").strip().endswith("alone")
    assert ask(fabric, "h0", "smpquery", "nodeinfo", "-D", "0,1,7")["LocalPort"] == "7"
    assert ctl(fabric, "reachable", "h0", "h1")["reachable"]
    ctl(fabric, "unplug", "alone:1")
    assert fabric.sysfs("alone", "counters/link_downed") == "1"
    for command in (("disconnect", "s:7"), ("connect", "s:8", "s:8")):
        ibtwin("ctl", "--socket", fabric.socket, *command)
    assert [ctl(fabric, "port", f"s:{port}")["peer"] for port in (7, 8)] == [None, "s:8"]
    dump = fabric.directory / "dump"
    dump.write_text(fabric.out("h0", "ibnetdiscover"))
    assert json.loads(ibtwin("topo", "info", "--json", dump).stdout)["links"] == 3


def test_opensm_runs_on_the_switches_when_adapters_have_three_ports(serve):
    hosts = "".join(
        f'Hca 3 "{host}"\n'
        + "".join(f'[{plane}] "p{plane}"[{port}]\n' for plane in (1, 2, 3))
        + "\n"
        for port, host in enumerate("ab", 1)
    )
    planes = "".join(
        f'Switch 2 "p{plane}"\n[1] "a"[{plane}]\n[2] "b"[{plane}]\n\n' for plane in (1, 2, 3)
    )
    fabric = serve(hosts + planes, sm="opensm")
    assert fabric.out("b", "ibstat").count("State: Active") == 3
    assert [each["node"] for each in ctl(fabric, "sms")] == ["p1", "p2", "p3"]
