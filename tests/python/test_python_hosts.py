"""An adapter's settings, its faults and the limit of its link, from Python."""

import ibtwin
import pytest
from harness import call

DEVICE = "/sys/class/infiniband/rail0"


def test_settings_and_faults_reach_a_program_that_has_only_the_mount():
    if call("unshare", "-Urm", "true", check=False).returncode != 0:
        pytest.skip("user namespaces are not allowed here")
    topology = ibtwin.Topology()
    topology.add_switch("s")
    topology.add_adapter(
        "gpu", device_id=0x1021, firmware="28.41.1000", numa_node=3, device_name="rail0", vfs=2
    )
    topology.connect("gpu", "s")
    with pytest.raises(ibtwin.Error, match="lacks SR-IOV"):
        topology.add_adapter("old", device_id=0x673C, vfs=1)
    with ibtwin.Fabric(topology) as fabric:
        assert len(fabric.nodes) == 2
        gpu = fabric["gpu"]
        gpu.set_adapter(board_id="LNV_1")
        gpu.set_vf(1, node_guid=0x77)
        gpu.degrade_pcie(width=4)
        gpu.set_file("rail0/hw_rev", "zz")
        files = ["fw_ver", "board_id", "hw_rev", "device/numa_node", "device/current_link_width"]
        files += [f"device/virtfn{number}/infiniband/mlx5_{number}/node_guid" for number in (0, 1)]
        words = ("env", "-u", "LD_PRELOAD", "cat", *(f"{DEVICE}/{name}" for name in files))
        assert gpu.run(*words, mount=True, check=True).stdout.split() == [
            *("28.41.1000", "LNV_1", "zz", "3", "4", "0200:0001:0010:0000", "0000:0000:0000:0077")
        ]
        assert gpu.spawn(*words, mount=True).wait() == 0
        assert gpu.run(*words).returncode == 1


@pytest.mark.parametrize(
    ("gigabits", "carried", "waited"),
    [([100], 100, 0), ([600], 200, 2 / 3), ([150, 150], 200, 1 / 3)],
)
def test_traffic_stays_within_the_rate_and_the_rest_waits(gigabits, carried, waited):
    with ibtwin.Fabric("fat-tree:leaves=1,spines=1,hosts_per_leaf=3", clock="manual") as fabric:
        for number, each in enumerate(gigabits, 1):
            fabric.traffic(f"host{number}", "host0", each * 1e9 / 8)
        fabric.advance(10)
        words = fabric["host0"].port(1).counters["port_rcv_data"]
        assert words * 32 / 10 == pytest.approx(carried * 1e9, rel=0.001)
        ticks = fabric["host1"].port(1).counters["port_xmit_wait"]
        assert ticks * 32e-9 / 10 == pytest.approx(waited, abs=0.001)
