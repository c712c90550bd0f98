"""Hosts with several adapters, ports and kinds of port, under Debian's and the current tools."""

import re

import pytest
from diagnostics import ask, lids, new_tool, port_info
from harness import Served, real_fabric

RAILS = "".join(
    f'devid=0x1021\nHca 1 "gpu mlx5_{rail}"\n[1] "s"[{rail + 1}]\n\n' for rail in range(8)
) + (
    'devid=0xd2f2\nSwitch 8 "s"\n'
    + "".join(f'[{rail + 1}] "gpu mlx5_{rail}"[1]\n' for rail in range(8))
)

TWO_PLANES = """
Hca 2 "a"
[1] "left"[1]
[2] "right"[1]

Hca 2 "b"
[1] "left"[2]
[2] "right"[2]

Switch 2 "left"
[1] "a"[1]
[2] "b"[1]

Switch 2 "right"
[1] "a"[2]
[2] "b"[2]
"""

#: Host mixed has an Ethernet adapter, then one with an Ethernet and an InfiniBand port.
MIXED_AND_SPLIT = """
devid=0x1023
Hca 1 "manager"
[1] "s"[1] # lid 0 4xXDR

ethernet=1
Hca 1 "mixed mlx5_0"

ethernet=1
Hca 2 "mixed mlx5_1"
[2] "s"[2] # lid 0 4xXDR

smidevice="smi0"
Hca 1 "split"
[1] "s"[3] # lid 0 4xXDR

devid=0xd2f4
Switch 4 "s"
[1] "manager"[1] # lid 0 4xXDR
[2] "mixed mlx5_1"[2] # lid 0 4xXDR
[3] "split"[1] # lid 0 4xXDR
"""


@pytest.fixture(params=["debian", "current"])
def tool(request):
    return str if request.param == "debian" else new_tool


@pytest.fixture(scope="module")
def mixed():
    with Served(MIXED_AND_SPLIT, sm="opensm") as fabric:
        yield fabric


def test_eight_adapters_on_a_host(serve, tool):
    fabric = serve(RAILS, sm="opensm")
    names = [f"mlx5_{rail}" for rail in range(8)]
    assert fabric.out("gpu", tool("ibstat"), "-l").split() == names
    assert len({fabric.lid("gpu", name) for name in names}) == 8
    for rail, name in enumerate(names):
        switch = ask(fabric, "gpu", tool("smpquery"), "-C", name, "nodeinfo", "-D", "0,1")
        assert switch["LocalPort"] == str(rail + 1)


def test_each_port_reaches_its_own_plane(serve, tool):
    fabric = serve(TWO_PLANES, sm="opensm")
    for port, plane in [(1, "left"), (2, "right")]:
        assert re.findall(r'"(.*)"', fabric.out("b", tool("ibswitches"), "-P", port)) == [plane]
        assert f"sm guid {0x100000 + port:#x}," in fabric.out("b", tool("sminfo"), "-P", port)
        peer = fabric.lid("a", port=port)
        shown = ask(fabric, "b", tool("perfquery"), "-C", "mlx5_0", "-P", port, peer, port)
        assert int(shown["PortRcvPkts"]) > 0


def test_two_adapters_back_to_back_with_another_prefix(serve):
    fabric = serve('Hca 1 "a"\n[1] "b"[1]\n\nHca 1 "b"\n[1] "a"[1]\n', sm="none")
    fabric.opensm("a", config="subnet_prefix 0xfec0000000000007")
    assert port_info(fabric, "a", fabric.lid("b"))["GidPrefix"] == "0xfec0000000000007"
    assert fabric.sysfs("b", "gids/0") == "fec0:0000:0000:0007:0000:0000:0010:0003"
    assert fabric.sysfs("b", "state") == "4: ACTIVE"


def test_ndr_links_and_the_highest_lid(serve):
    fabric = serve(
        'Hca 1 "a"\n[1] "s"[1] s=0 e=8\n\nHca 1 "b"\n[1] "s"[2] # lid 49151 lmc 0 4xNDR\n\n'
        'Switch 2 "s"\n[1] "a"[1] s=0 e=8\n[2] "b"[1] # lid 49151 4xNDR\n',
        sm="opensm",
    )
    assert [fabric.sysfs(host, "rate") for host in "ab"] == ["400 Gb/sec (4X NDR)"] * 2
    assert fabric.lid("b") == 0xBFFF
    assert port_info(fabric, "a", 0xBFFF)["LinkSpeedExtActive"] == "106.25 Gbps"


def test_tools_pass_over_ethernet_ports(mixed, tool):
    layers = re.findall(r"Link layer: (\w+)", mixed.out("mixed", tool("ibstat")))
    assert layers == ["Ethernet", "Ethernet", "InfiniBand"]
    assert re.findall(r"link_layer:\s+(\w+)", mixed.out("mixed", tool("ibstatus"))) == layers
    choice = ("-C", "mlx5_1", "-P", 2)
    own = mixed.lid("mixed", "mlx5_1", 2)
    # Left to choose, the tools of rdma-core 65 take the first active port, whatever its kind.
    for options in [(), choice] if tool is str else [choice]:
        assert f"LID start {own:#x}" in mixed.out("mixed", tool("ibaddr"), *options)
        assert "SMINFO_MASTER" in mixed.out("mixed", tool("sminfo"), *options)
    refused = mixed.run(
        "mixed", tool("smpquery"), "-C", "mlx5_0", "-P", 1, "nodeinfo", "-D", "0", check=False
    )
    assert refused.returncode != 0
    assert "Failed to open" in refused.stdout + refused.stderr


def test_opensm_runs_only_on_the_infiniband_port(serve):
    fabric = serve(MIXED_AND_SPLIT, sm="none")
    ethernet, _, infiniband = fabric.out("mixed", "ibstat", "-p").split()
    fabric.opensm("mixed", "-g", ethernet, wait=False).wait_for("Unable to register class 129")
    fabric.opensm("mixed", "-g", infiniband)
    assert int(fabric.sysfs("split", "sm_lid"), 16) == fabric.lid("mixed", "mlx5_1", 2) != 0


def test_the_current_tools_pair_an_smi_and_a_gsi_device(mixed):
    assert mixed.out("split", "ls", "/sys/class/infiniband").split() == ["mlx5_0", "smi0"]
    assert mixed.sysfs("split", "gids/0") == mixed.sysfs("split", "gids/0", "smi0")
    masks = [int(mixed.sysfs("split", "cap_mask", device), 16) for device in ("mlx5_0", "smi0")]
    assert [mask & 0x1_0400 for mask in masks] == [0x1_0400, 0]
    switch = lids(mixed)["s"]
    for options in [(), ("-C", "mlx5_0"), ("-C", "smi0")]:
        assert mixed.out("split", new_tool("ibnetdiscover"), *options).count("4xXDR") == 6
        # By GUID it needs the SA on one device, and then an SMP on the other.
        node = ask(mixed, "split", new_tool("smpquery"), *options, "-G", "nodeinfo", "0x200000")
        assert node["LocalPort"] == "3"
        assert (
            int(ask(mixed, "split", new_tool("perfquery"), *options, switch, 3)["PortRcvPkts"]) > 0
        )
    assert "Rate: 800" in mixed.out("split", new_tool("ibstat"), "mlx5_0")


def test_the_smi_device_has_four_planes_and_the_only_issm_files(mixed):
    owners = mixed.out("split", "sh", "-c", "cd /sys/class/infiniband_mad; grep . */ibdev */port")
    found = dict(line.split(":") for line in owners.splitlines())
    expected = {"umad0/ibdev": "mlx5_0", "umad0/port": "1"}
    for plane in (1, 2, 3, 4):
        for kind in ("umad", "issm"):
            expected |= {f"{kind}{plane}/ibdev": "smi0", f"{kind}{plane}/port": str(plane)}
    assert found == expected
    # As in a public capture of a ConnectX-8.
    assert mixed.sysfs("split", "rate") == "800 Gb/sec (4X XDR)"
    assert mixed.sysfs("split", "rate", "smi0", 4) == "200 Gb/sec (1X XDR)"
    assert mixed.lid("split", "smi0", 4) == mixed.lid("split")


def test_neither_half_of_a_split_adapter_serves_an_older_tool(mixed):
    for device in ("mlx5_0", "smi0"):
        done = mixed.run("split", "smpquery", "-C", device, "nodedesc", "-D", "0,1", check=False)
        assert "client_register for mgmt" in done.stderr


@pytest.fixture(scope="module")
def dgx():
    new_tool("ibstat")
    with Served(real_fabric("topograph-dgx-ndr-2025.ibnetdiscover"), sm="opensm") as fabric:
        yield fabric


@pytest.mark.parametrize(
    ("host", "devices"),
    [
        ("a08-p1-dgx-04-c17", ["mlx5_0", "mlx5_1", "mlx5_4", "mlx5_5"]),
        ("S-2c5eab0300b87b40", ["switch_0"]),
    ],
)
def test_the_current_tools_agree_with_debian_s(dgx, host, devices):
    def agreed(name, *words):
        old, new = (
            [line for line in dgx.out(host, each, *words).splitlines() if not varies(line)]
            for each in (name, new_tool(name))
        )
        assert old == new, (name, words)
        return "\n".join(old)

    def varies(line):
        # The time, traffic, and the fields for XDR that only the current tools know.
        return re.search(r"generated on|Port\w*(Data|Pkts)|LinkSpeedExt\w+2|uptime", line)

    leaf, adapter = 73, 657
    # Without -C the two versions choose differently: by directory order, and by name.
    last = ("-C", devices[-1])
    assert agreed("ibstat", "-l").split() == devices
    assert agreed("ibstat").count("State: Active") == len(devices)
    assert agreed("ibstatus").count("4: ACTIVE") == len(devices)
    assert agreed("ibnetdiscover", *last).count("4xNDR") == 2 * 1114
    assert agreed("iblinkinfo", *last).count("106.25 Gbps Active") == 2 * 1114
    assert agreed("saquery", "NR").count("NodeRecord dump") == 622
    assert "622 valid lids dumped" in agreed("ibroute", "-n", leaf)
    assert "MT_0000000579" in agreed("vendstat", "-N", leaf)
    assert "Active" in agreed("ibportstate", *last, leaf, 17)
    own_lids = set()
    for device in devices:
        own_lids.add(agreed("ibaddr", "-C", device))
        assert "Active" in agreed("smpquery", "-C", device, "portinfo", "-D", "0")
        assert "c17 mlx5_5" in agreed("smpquery", "-C", device, "nodedesc", adapter)
        assert "LinkDownedCounter" in agreed("perfquery", "-C", device, "-x")
        assert "To ca" in agreed("ibtracert", "-C", device, leaf, adapter)
    assert len(own_lids) == len(devices)
