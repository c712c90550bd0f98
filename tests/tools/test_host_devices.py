"""A host down to PCI, as lspci, lstopo and Go's libraries see it."""

import json
import os
import re
import sys
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import pytest
from diagnostics import ask
from harness import IBTWIN, Served, call, ibtwin, wait_until

#: gpu has a card with two functions, the first with two virtual ones, and a renamed adapter.
LAB = """
devid=0x1021
sysimgguid=0xa088c20300f7f59a
caguid=0xa088c20300f7f59a
firmware="28.41.1000"
boardid="MT_0000000970"
vfs=2
Hca 1 "gpu mlx5_0"
[1] "s"[1] # lid 0 4xNDR

sysimgguid=0xa088c20300f7f59a
ethernet=1
Hca 1 "gpu mlx5_1"

devid=0x101b
numanode=700
devicename="rail1"
Hca 1 "gpu mlx5_4"
[1] "s"[2] # lid 0 4xHDR

Hca 1 "peer"
[1] "s"[3] # lid 0 4xHDR

devid=0xd2f2
Switch 4 "s"
[1] "gpu mlx5_0"[1] # lid 0 4xNDR
[2] "gpu mlx5_4"[1] # lid 0 4xHDR
[3] "peer"[1] # lid 0 4xHDR
"""
CLASS = "/sys/class/infiniband"
#: Each function's device id, class and RDMA device.
FUNCTIONS = {
    "1b00:01:00.0": ("1021", "0207", "mlx5_0"),
    "1b00:01:00.1": ("1021", "0200", "mlx5_1"),
    "1b00:01:00.2": ("101e", "0207", "mlx5_2"),
    "1b00:01:00.3": ("101e", "0207", "mlx5_3"),
    "1b00:03:00.0": ("101b", "0207", "rail1"),
}


@pytest.fixture(scope="module")
def shared_lab():
    with Served(LAB, sm="builtin") as fabric:
        yield fabric


@pytest.fixture
def lab(shared_lab):
    yield shared_lab
    ctl(shared_lab, "undo", "all")


@pytest.fixture
def _namespaces():
    if call("unshare", "-Urm", "true", check=False).returncode != 0:
        pytest.skip("user namespaces are not allowed here")


def ctl(fabric, *words, **options):
    return ibtwin("ctl", "--socket", fabric.socket, *words, **options)


def cat(fabric, *paths):
    """Relative paths start at the class."""
    return fabric.out("gpu", "cat", *(Path(CLASS, path) for path in paths)).splitlines()


def without_shim(*words):
    return (IBTWIN, "exec", "--mount", "--", "env", "-u", "LD_PRELOAD", *words)


@pytest.fixture(params=["preload", "mount"])
def seen(request, lab):
    """What a program prints on gpu, by either way of showing it the host."""
    if request.param == "preload":
        return lambda *words: lab.out("gpu", *words)
    request.getfixturevalue("_namespaces")
    return lambda *words: lab.out("gpu", *without_shim(*words))


def test_lspci_lists_the_adapters_beside_the_machine_s_own_devices(seen):
    own = call("lspci", "-Dn").stdout.splitlines()
    lines = seen("lspci", "-Dn").splitlines()
    assert [line for line in lines if not line.startswith("1b00:")] == own
    assert [line for line in lines if line not in own and " 15b3:" in line] == [
        f"{address} {kind}: 15b3:{device}" for address, (device, kind, _) in FUNCTIONS.items()
    ]
    details = seen("lspci", "-vvn", "-s", "1b00:03:00.0")
    for text in ("15b3:0007", "NUMA node: 700", "Speed 16GT/s, Width x16", "in use: mlx5_core"):
        assert text in details


def test_lstopo_finds_each_device_and_interface_on_its_function(seen):
    machine = ElementTree.fromstring(seen("lstopo-no-graphics", "--of", "xml"))
    found = {
        function.get("pci_busid"): sorted(each.get("name") for each in function.findall("object"))
        for function in machine.iter("object")
        if function.get("type") == "PCIDev" and function.get("pci_busid").startswith("1b00")
    }
    assert {address: names[1] for address, names in found.items()} == {
        address: name for address, (_, _, name) in FUNCTIONS.items()
    }
    interfaces = {names[0] for names in found.values()}
    assert len(interfaces) == 5
    assert (
        set(seen("ls", "/sys/class/net").split()) - set(os.listdir("/sys/class/net")) == interfaces
    )
    first = machine.find(".//object[@pci_busid='1b00:01:00.0']")
    assert round(float(first.get("pci_link_speed"))) == 63
    assert first.find(".//info[@name='NodeGUID']").get("value") == "a088:c203:00f7:f59a"


def test_the_links_are_those_of_a_real_host(seen):
    function = "/sys/devices/pci1b00:00/1b00:00:01.0/1b00:01:00.0"
    targets = {
        f"{CLASS}/mlx5_0": f"../..{function[4:]}/infiniband/mlx5_0",
        f"{CLASS}/mlx5_0/device": "../../../1b00:01:00.0",
        f"{CLASS}_mad/umad0/device": "../../../1b00:01:00.0",
        f"{CLASS}_verbs/uverbs0/device": "../../../1b00:01:00.0",
        f"{CLASS}/mlx5_0/subsystem": "../../../../../../class/infiniband",
        f"{function}/driver": "../../../../bus/pci/drivers/mlx5_core",
        f"{function}/virtfn1": "../1b00:01:00.3",
        f"{CLASS}/mlx5_3/device/physfn": "../1b00:01:00.0",
    }
    assert seen("readlink", *targets).split() == list(targets.values())
    assert seen("realpath", "/sys/bus/pci/devices/1b00:01:00.0").strip() == function
    script = "cd /sys/bus/pci/devices && cat 1b00:01:00.0/modalias 1b00:01:00.0/../class"
    assert seen("sh", "-c", script).split() == [
        "pci:v000015B3d00001021sv000015B3sd00000023bc02sc07i00",
        "0x060400",
    ]
    assert seen("cat", f"{CLASS}/rail1/uevent", f"{CLASS}_mad/issm0/uevent").split() == [
        *("NAME=rail1", "MAJOR=231", "MINOR=64", "DEVNAME=infiniband/issm0")
    ]
    assert seen("stat", "-Lc", "%F", "/dev/infiniband/uverbs0") == "character special file\n"


def test_scandir_lists_the_functions_too(lab):
    script = """
import ctypes
libc = ctypes.CDLL(None)
found = ctypes.POINTER(ctypes.c_void_p)()
count = libc.scandir(b"/sys/bus/pci/devices/", ctypes.byref(found), None, libc.alphasort)
print(*(ctypes.string_at(found[index] + 19).decode() for index in range(count)))
"""
    listed = lab.out("gpu", "ls", "-a", "/sys/bus/pci/devices", env={**os.environ, "LC_ALL": "C"})
    assert lab.out("gpu", sys.executable, "-c", script).split() == listed.split()
    assert set(FUNCTIONS) < set(listed.split())


@pytest.mark.usefixtures("_namespaces")
def test_addresses_and_names_avoid_those_of_the_machine():
    script = f"""
        mount -t tmpfs none /sys/bus/pci/devices && mkdir /sys/bus/pci/devices/1b00:01:00.0
        mount -t tmpfs none /sys/class/net && mkdir /sys/class/net/ib0
        exec {IBTWIN} run -- ls /sys/bus/pci/devices /sys/class/net"""
    assert call("unshare", "-Urm", "sh", "-ec", script).stdout.split() == [
        *("/sys/bus/pci/devices:", "1b00:01:00.0", "1c00:00:01.0", "1c00:01:00.0"),
        *("/sys/class/net:", "ib0", "ib1"),
    ]


@pytest.mark.usefixtures("_namespaces")
def test_the_mount_keeps_the_machine_s_dev_working(lab):
    script = "import os; print(os.ttyname(os.openpty()[1]), open('/dev/zero').read(1) == '\\0')"
    assert re.fullmatch(
        r"/dev/\S*pts/\d+ True\n", lab.out("gpu", *without_shim(sys.executable, "-c", script))
    )


@pytest.mark.usefixtures("_namespaces")
def test_go_libraries_find_devices_and_counters(lab):
    probe = os.environ.get("IBTWIN_GO_PROBE") or pytest.skip("IBTWIN_GO_PROBE names no program")
    ctl(lab, "set-counter", "gpu/rail1:1", "out_of_buffer", 42)
    ctl(lab, "set-counter", "gpu/rail1:1", "symbol_error", 7)
    found = json.loads(lab.out("gpu", *without_shim(probe)))
    for address, (device, _, name) in FUNCTIONS.items():
        assert found["functions"][address] == {
            **{"Vendor": "15b3", "Product": device, "Class": "02"},
            **{"Driver": "mlx5_core", "Devices": [name]},
        }
    rail = found["devices"]["rail1"]
    assert rail["CharDevices"] == [
        f"/dev/infiniband/{name}" for name in ("issm2", "umad2", "uverbs2", "rdma_cm")
    ]
    assert (len(rail["Counters"]), rail["Counters"]["symbol_error"]) == (21, 7)
    assert (len(rail["HwCounters"]), rail["HwCounters"]["out_of_buffer"]) == (26, 42)
    assert found["procfs"]["rail1"]["Ports"]["1"]["HwCounters"]["OutOfBuffer"] == 42


def test_gid_attrs_cannot_be_read_and_an_unused_gid_keeps_its_prefix(lab, tmp_path):
    for kind in ("types", "ndevs"):
        done = lab.run("gpu", "cat", f"{CLASS}/mlx5_0/ports/1/gid_attrs/{kind}/7", check=False)
        assert done.stderr.endswith(": Invalid argument\n")
    assert cat(lab, "mlx5_0/ports/1/gids/7", "mlx5_1/ports/1/gids/7") == [
        "fe80" + ":0000" * 7,
        "0000" + ":0000" * 7,
    ]
    ctl(lab, "export", "gpu", tmp_path, "--once")
    assert (tmp_path / "class/infiniband/mlx5_0/ports/1/gids/7").exists()
    assert not list(tmp_path.rglob("gid_attrs"))


def test_a_narrow_and_slow_link_shows_on_both_functions_and_their_root_port(lab):
    def status(address):
        return re.search(r"LnkSta:\t(.*)", lab.out("gpu", "lspci", "-vv", "-s", address))[1]

    ctl(lab, "degrade-pcie", "gpu/mlx5_0", "--width", 4, "--speed", 2.5)
    assert status("1b00:01:00.1") == "Speed 2.5GT/s (downgraded), Width x4 (downgraded)"
    files = ("current_link_speed", "current_link_width", "max_link_speed", "../current_link_width")
    paths = [f"mlx5_0/device/{name}" for name in files]
    assert cat(lab, *paths) == ["2.5 GT/s PCIe", "4", "32.0 GT/s PCIe", "4"]
    assert status("1b00:03:00.0") == "Speed 16GT/s, Width x16"
    ctl(lab, "undo", "all")
    assert cat(lab, *paths) == ["32.0 GT/s PCIe", "16", "32.0 GT/s PCIe", "16"]


@pytest.mark.parametrize(
    "typed",
    [
        "rail1/device/numa_node",
        f"{CLASS}/rail1/device/numa_node",
        "/sys/bus/pci/devices/1b00:03:00.0/numa_node",
        "/sys/devices/pci1b00:02/1b00:02:01.0/1b00:03:00.0/numa_node",
    ],
)
def test_set_file_takes_any_path_to_the_file(lab, typed):
    (other,) = cat(lab, "mlx5_0/device/numa_node")
    ctl(lab, "set-file", "gpu", typed, "two\nlines")
    assert cat(lab, "rail1/device/numa_node", "mlx5_0/device/numa_node") == ["two", "lines", other]
    ctl(lab, "undo", "all")
    assert cat(lab, "rail1/device/numa_node") == ["700"]


def test_fail_file_still_takes_the_place_that_devices_had_in_the_first_release(lab):
    ctl(lab, "fail-file", "gpu", "/sys/devices/virtual/infiniband/rail1/fw_ver", "EIO")
    done = lab.run("gpu", "cat", f"{CLASS}/rail1/fw_ver", f"{CLASS}/mlx5_0/fw_ver", check=False)
    assert (done.stdout, done.stderr.endswith("Input/output error\n")) == ("28.41.1000\n", True)


def test_set_file_empties_fills_and_creates(lab):
    ctl(lab, "set-file", "gpu", "mlx5_0/fw_ver", "", "--no-newline")
    ctl(lab, "set-file", "gpu", "mlx5_0/board_id", "x" * 4094)
    ctl(lab, "set-file", "gpu", "hw_counters/np_cnp_sent", "9", "--create")
    assert cat(lab, "mlx5_0/fw_ver", "mlx5_0/board_id") == ["x" * 4094]
    assert lab.sysfs("gpu", "hw_counters/np_cnp_sent", "rail1") == "9"
    ctl(lab, "undo", "all")
    assert "np_cnp_sent" not in lab.out("gpu", "ls", f"{CLASS}/rail1/ports/1/hw_counters")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("set-file", "gpu", "fw_version", "1"), 'not "fw_version"; --create adds'),
        (("set-file", "gpu", "mlx5_0/ports", "1", "--create"), "a folder that is there"),
        (("set-file", "gpu", "mlx5_0/..", "1", "--create"), "a new file is FOLDER/NAME"),
        (("set-file", "gpu", "fw_ver", "x" * 4095), "at most 4095 bytes"),
        (("degrade-pcie", "gpu", "--width", 3), "1, 2, 4, 8 or 16"),
        (("degrade-pcie", "gpu", "--speed", 10), "2.5, 5, 8, 16, 32 or 64"),
        (("degrade-pcie", "s", "--width", 1), "an adapter with a PCI Express link"),
        (("set-adapter", "gpu", "--firmware", "28.41"), "three numbers"),
        (("set-adapter", "gpu", "--board-id", "a b"), "up to 16 letters"),
        (("set-adapter", "gpu", "--numa-node", 3, "--device-name", "rail1"), '"rail1" already'),
        (("set-adapter", "gpu", "--device-name", "../x"), "cannot name a device"),
        (("set-vf", "gpu", 2), "0 to 1"),
        (("set-vf", "peer", 0), "an adapter with virtual functions"),
    ],
)
def test_a_bad_request_says_why_and_changes_nothing(lab, words, message):
    before = ctl(lab, "sysfs", "gpu").stdout
    assert message in ctl(lab, *words, check=False).stderr
    assert ctl(lab, "sysfs", "gpu").stdout == before


def test_an_export_shows_failing_files_as_far_as_it_can(lab, tmp_path):
    device = tmp_path / "class/infiniband/rail1"
    ctl(lab, "export", "gpu", tmp_path)
    for name, error in [("board_id", "ENOENT"), ("fw_ver", "EIO"), ("hw_rev", "EACCES")]:
        ctl(lab, "fail-file", "gpu", name, error)
    ctl(lab, "fail-file", "gpu", "hca_type", "EIO", "--count", 1)
    ctl(lab, "omit", "gpu/rail1", "--attribute", "PortCountersExtended")
    ctl(lab, "export", "gpu", tmp_path)
    assert not (device / "board_id").exists()
    assert not (device / "ports/1/counters/port_rcv_data").exists()
    with pytest.raises(IsADirectoryError):
        (device / "fw_ver").read_text()
    assert (device / "hw_rev").stat().st_mode & 0o777 == 0
    assert (device / "hca_type").read_text() == "MT4123\n"
    ctl(lab, "undo", "all")
    ctl(lab, "export", "gpu", tmp_path)
    assert [(device / name).read_text() for name in ("board_id", "fw_ver", "hw_rev")] == [
        *("MT_0000000223\n", "20.39.1002\n", "0\n")
    ]
    ctl(lab, "unexport", tmp_path)
    assert os.listdir(tmp_path) == []


def test_a_virtual_function_has_its_own_guids_and_state(serve):
    fabric = serve(LAB, sm="builtin")

    def status(device):
        text = fabric.out("gpu", "ibstat", device)
        return dict(re.findall(r"^\s+([\w ]+): (.+)", text, re.M))

    ctl(fabric, "set-vf", "gpu", 1, "--node-guid", "0x1122", "--port-guid", "0x1123")
    ctl(fabric, "set-vf", "gpu", 0, "--state", "down")
    physical, down, up = (status(f"mlx5_{number}") for number in (0, 2, 3))
    assert (up["CA type"], up["State"], up["Base lid"]) == (
        "MT4126",
        "Active",
        physical["Base lid"],
    )
    assert (int(up["Node GUID"], 16), int(up["Port GUID"], 16)) == (0x1122, 0x1123)
    assert up["System image GUID"] == physical["System image GUID"]
    assert int(up["Capability mask"], 16) & 0x402 == 0x400
    assert [down[key] for key in ("State", "Physical state", "Base lid", "SM lid")] == [
        *("Down", "LinkUp", "65535", physical["SM lid"])
    ]
    assert len({each["Node GUID"] for each in (physical, down, up)}) == 3
    ctl(fabric, "unplug", "gpu:1")
    assert status("mlx5_3")["State"] == "Down"


def test_a_virtual_function_that_goes_takes_its_open_files_along(serve):
    fabric = serve(LAB, sm="builtin")
    script = """
import os, select
files = [os.open(f"/dev/infiniband/umad{number}", os.O_RDWR) for number in (3, 4)]
print(flush=True)
input()
print([select.select([file], [], [], 0)[0] != [] for file in files])
"""
    holder = fabric.spawn("gpu", sys.executable, "-c", script)
    holder.stdout.readline()
    ctl(fabric, "set-adapter", "gpu", "--vfs", 1)
    assert holder.communicate("\n")[0] == "[False, True]\n"
    assert fabric.out("gpu", "ibstat", "-l").split() == ["mlx5_0", "mlx5_1", "mlx5_2", "rail1"]
    assert cat(fabric, "mlx5_0/device/sriov_numvfs") == ["1"]


def test_a_scenario_s_settings_reach_every_view_and_a_snapshot(serve, tmp_path):
    def views(fabric):
        files = ("fw_ver", "board_id", "device/numa_node", "device/current_link_width", "hw_rev")
        files += ("ports/1/hw_counters/out_of_buffer", "ports/1/counters/port_rcv_data")
        vendor = ask(fabric, "gpu", "vendstat", "-C", "mlx5_0", "-N", fabric.lid("peer", "ibp1s0"))
        shown = fabric.out("peer", "cat", *(f"{CLASS}/ibp1s0/{name}" for name in files))
        return [
            *shown.splitlines(),
            vendor["fw_psid"].strip(),
            fabric.sysfs("peer", "gids/0", "mlx5_0"),
        ]

    fabric = serve(LAB, sm="builtin")
    assert cat(fabric, "mlx5_0/fw_ver", "mlx5_0/board_id") == ["28.41.1000", "MT_0000000970"]
    settings = ("--firmware", "20.31.14", "--board-id", "LNV_7", "--numa-node", 5)
    ctl(fabric, "set-adapter", "peer", *settings, "--device-name", "ibp1s0", "--vfs", 1)
    ctl(fabric, "set-vf", "peer", 0, "--port-guid", 9)
    ctl(fabric, "reboot", "peer")
    ctl(fabric, "wait")
    ctl(fabric, "degrade-pcie", "peer", "--width", 2)
    ctl(fabric, "set-file", "peer", "hw_rev", "b0")
    ctl(fabric, "set-counter", "peer:1", "out_of_buffer", 3)
    ctl(fabric, "omit", "peer", "--attribute", "PortCountersExtended")
    ctl(fabric, "no-pma-text", "peer")
    expected = ["20.31.0014", "LNV_7", "5", "2", "b0", "3", "N/A (no PMA)", "'LNV_7'"]
    expected.append("fe80" + ":0000" * 6 + ":0009")
    assert views(fabric) == expected
    ctl(fabric, "snapshot", tmp_path / "saved.json")
    assert views(serve(tmp_path / "saved.json", sm="builtin")) == expected


@pytest.mark.parametrize("form", ["net", "json"])
def test_the_settings_survive_a_conversion(serve, tmp_path, form):
    (tmp_path / "lab").write_text(LAB.replace("vfs=2", "vf=0x1122(1123) down\nvf=7\nvfs=3"))
    done = ibtwin("topo", "convert", "--to", form, tmp_path / "lab")
    assert done.stderr == ""
    (tmp_path / "converted").write_text(done.stdout)
    fabric = serve(tmp_path / "converted", sm="builtin")
    first, renamed = (
        json.loads(ctl(fabric, "--json", "adapter", name).stdout) for name in ("gpu", "gpu/rail1")
    )
    assert (first["firmware"], first["board_id"]) == ("28.41.1000", "MT_0000000970")
    assert [
        (int(each["node_guid"], 16), int(each["port_guid"], 16), each["state"])
        for each in first["vfs"]
    ] == [(0x1122, 0x1123, "down"), (7, 7, "follow"), (*[0xA288C20000F7F59A] * 2, "follow")]
    assert (renamed["device"], renamed["numa_node"]) == ("rail1", 700)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("vf=1(xyz)", ":1: 'xyz' is not a GUID"),
        ("vf=1 up", "found 'up'"),
        ("vfs=128", "0 to 127"),
        ("devid=0x673c\nvfs=1", "ConnectX-2, lacks SR-IOV"),
        ('firmware="28.41"', ":1: a firmware version is three numbers"),
        ('devicename="a/b"', "cannot name a device"),
    ],
)
def test_a_bad_setting_in_a_file_is_named(tmp_path, line, message):
    (tmp_path / "a.net").write_text(f'{line}\nHca 1 "a"\n')
    done = ibtwin("topo", "info", tmp_path / "a.net", check=False)
    assert (done.returncode, message in done.stderr) == (1, True), done.stderr


def test_rdma_link_lists_every_function(lab):
    lines = {line.split()[1]: line for line in lab.out("gpu", "rdma", "link").splitlines()}
    assert sorted(lines) == sorted(f"{name}/1" for _, _, name in FUNCTIONS.values())
    assert f" lid {lab.lid('gpu', 'rail1')} " in lines["rail1/1"]
    assert all("state ACTIVE physical_state LINK_UP" in line for line in lines.values())


def test_perftest_is_quiet_though_the_modalias_is_mellanox_s(lab):
    assert cat(lab, "rail1/device/modalias")[0].startswith("pci:v000015B3d0000101B")
    # It opens the device, and then gives up for want of a second port.
    done = lab.run("gpu", "ib_write_bw", "-d", "rail1", "-i", 2, check=False)
    assert "libibverbs" not in done.stderr
    assert "Unable to query port 2" in done.stderr
    done = lab.run("gpu", "ibv_devinfo", "-d", "rail1")
    assert (done.stderr, "vendor_part_id:\t\t\t4123" in done.stdout) == ("", True)


def test_a_counter_whose_query_fails_gives_einval_or_the_old_text(lab):
    path = f"{CLASS}/rail1/ports/1/counters/port_rcv_data"
    ctl(lab, "omit", "gpu/rail1", "--attribute", "PortCountersExtended")
    assert lab.run("gpu", "cat", path, check=False).stderr.endswith(": Invalid argument\n")
    ctl(lab, "no-pma-text", "gpu")
    assert cat(lab, path) == ["N/A (no PMA)"]


def test_lifespan_can_be_written(lab):
    path = f"{CLASS}/rail1/ports/1/hw_counters/lifespan"
    lab.run("gpu", "sh", "-c", f"echo 250 > {path}; echo 10001 > {path}")
    wait_until(lambda: cat(lab, path) == ["250"])
