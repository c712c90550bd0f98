"""An RDMA program goes on when a cable on its route is pulled. Run it with pytest."""

import socket
import subprocess
from pathlib import Path

import ibtwin
import pytest


def free_port() -> int:
    """Simulated hosts share the machine's TCP ports."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def is_listening(port: int) -> bool:
    return f":{port:04X} 00000000:0000 0A" in Path("/proc/net/tcp").read_text()


@pytest.mark.fabric(sm="opensm")
def test_writes_survive_a_pulled_cable(fabric: ibtwin.Fabric) -> None:
    # The QP tries 8 times, 4.096 us * 2**17 apart, which gives OpenSM 4 seconds to reroute.
    port = free_port()
    perftest = ("ib_write_bw", "--iters", 5000, "--qp-timeout", 17, "--port", port)
    server = fabric["host1"].spawn(*perftest, stdout=subprocess.DEVNULL)
    fabric.wait_until(lambda: is_listening(port))

    # A delay holds the transfer up, so that it is still running when the cable goes.
    uplink = fabric.route("host7", "host1").links[1]
    slow = uplink.delay(0.2, packets="data")
    client = fabric["host7"].spawn(*perftest, "host1", stdout=subprocess.DEVNULL)
    fabric.wait_until(lambda: slow.hits > 0)
    assert [(qp.state, qp.peer) for qp in fabric["host7"].qps] == [("RTS", "host1:1")]
    uplink.unplug()

    assert (client.wait(), server.wait()) == (0, 0)
    assert uplink not in fabric.route("host7", "host1").links
    assert 4 * fabric.port("host1").counters["port_rcv_data"] > 5000 * 65536
    assert fabric.findings() == []
