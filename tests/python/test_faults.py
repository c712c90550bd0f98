"""Each fault and its undo, as the real tools see them on two-level.net."""

import errno
import os
import re
import subprocess

import ibtwin
import pytest
from harness import fields, program
from raw_umad import APP, SEND, Agent, error_of, mad, own_lid, script

PORT = "/sys/class/infiniband/mlx5_0/ports/1"


@pytest.fixture
def net(start):
    return start("two-level", seed=1)


def out(net, *words, host="h3"):
    return net[host].run(*words, check=True).stdout


def answers(net, node, *options):
    return net["h3"].run("smpquery", "-t", 100, *options, "nodedesc", net[node].lid).returncode == 0


def hops(net):
    trace = out(net, "ibtracert", net["h1"].lid, net["h12"].lid)
    return re.findall(r'^\[\d+\] -> .* "(\w+)"$', trace, re.M)


def discovered(net):
    return set(re.findall(r'^(?:Ca|Switch|Rt)\s.*# "([^"]+)"', out(net, "ibnetdiscover"), re.M))


def perfquery(net, port):
    port = net.port(port)
    return fields(out(net, "perfquery", port.lid, port.number))


@pytest.mark.parametrize("sm", ["builtin", "opensm"])
def test_unplug(start, sm):
    net = start("two-level", sm=sm)
    spine = hops(net)[1]
    uplink = net.route("h1", "h12").links[2]
    uplink.unplug()
    net.wait_until(lambda: net.reachable("h1", "h12") and net.reachable("h3", "h12"), 60)
    assert hops(net) == ["leaf1", {"spine1": "spine2", "spine2": "spine1"}[spine], "leaf4", "h12"]
    uplink.plug()
    net.wait_for_sweep()
    assert out(net, "iblinkinfo", "-l").count("Active/") == 44


def test_300_flaps_stop_link_downed_at_255(net):
    net.link("h7").flap(count=300, period=0.002)
    net.wait_until(lambda: not net.call("faults"), 60)
    assert net.port("h7").counters["link_downed"] == 300
    assert (
        out(net, "cat", f"{PORT}/counters/link_downed", f"{PORT}/state", host="h7")
        == "255\n4: ACTIVE\n"
    )


def test_sysfs_follows_a_flap_and_undo_plugs_the_cable(net):
    with net.link("h3").flap(period=1000):
        assert out(net, "cat", f"{PORT}/state", f"{PORT}/phys_state") == "1: DOWN\n2: Polling\n"
    assert out(net, "cat", f"{PORT}/state") == "4: ACTIVE\n"


def test_degrade(net):
    with net.link("h3").degrade(width=1, speed="QDR"):
        assert out(net, "cat", f"{PORT}/rate") == "10 Gb/sec (1X QDR)\n"
        line = next(
            line for line in out(net, "iblinkinfo", "-l").splitlines() if "Could be" in line
        )
        assert re.search(r"1X +10.0 Gbps Active.*Could be 4X Could be 25.78125 Gbps", line)
    assert out(net, "cat", f"{PORT}/rate") == "100 Gb/sec (4X EDR)\n"


@pytest.mark.parametrize("sm", ["builtin", "opensm"])
def test_power(start, sm):
    net = start("two-level", sm=sm)
    everyone, lid = discovered(net), net["h12"].lid
    with net["leaf4"].power_off():
        assert everyone - discovered(net) == {"leaf4", "h10", "h11", "h12", "rt1"}
        net.wait_until(lambda: out(net, "saquery", "NR").count("NodeRecord") == 15, 60)
    net.wait_until(lambda: net.reachable("h3", "h12"), 60)
    assert (discovered(net), net["h12"].lid, answers(net, "h12")) == (everyone, lid, True)


def test_the_built_in_manager_comes_back_with_its_host(net):
    net["h1"].reboot()
    net["leaf2"].reboot()
    assert out(net, "saquery", "NR").count("NodeRecord") == 20


def test_a_reboot_forgets_lid_tables_and_counters(start):
    net = start("two-level", sm="none")
    net["h1"].start_opensm().kill()
    net.port("leaf1:1").set_counter("symbol_error", 9)
    net["leaf1"].reboot()
    assert fields(out(net, "smpquery", "-D", "portinfo", "0,1", 0))["Lid"] == "0"
    assert fields(out(net, "smpquery", "-D", "switchinfo", "0,1"))["LinearFdbTop"] == "0"
    assert (net.port("leaf1:1").counters["symbol_error"], net.port("h3").state) == (0, "Init")


@pytest.mark.parametrize("sm", ["builtin", "opensm"])
def test_add_and_remove_nodes(start, sm):
    net = start("two-level", sm=sm)
    everyone = discovered(net)
    edge = net.add_node("edge", "switch", ports=4, rate="4xEDR")
    newcomer = net.add_node("newcomer", device_id=0x1021)
    net.connect(edge.port(1), "leaf1:5")
    net.connect(newcomer, edge.port(2))
    net.wait_until(lambda: net.reachable("h12", newcomer), 60)
    assert discovered(net) - everyone == {"edge", "newcomer"}
    assert re.search("CA type: MT4129.*Active.*Rate: 100", newcomer.run("ibstat").stdout, re.S)

    with edge.remove():
        with pytest.raises(ibtwin.Error, match="has not been removed"):
            net.connect(edge.port(3), "leaf1:6")
        assert (discovered(net), edge in net.nodes, net.port("leaf1:5").peer) == (
            everyone,
            False,
            None,
        )
    net.wait_until(lambda: net.reachable("h3", newcomer), 60)
    assert answers(net, "newcomer")


def test_a_silent_node_times_out_with_its_link_up(net):
    with net["leaf4"].silence() as silence:
        assert (answers(net, "leaf4"), answers(net, "h12")) == (False, True)
        assert net.link("leaf4:7").active
        with net["h3"].agent("subnet") as agent:
            start, before = net.time, silence.hits
            outcome = agent.ask(ibtwin.Mad.smp(0x11), net["leaf4"].lid, timeout=0.1, retries=2)
            assert (outcome.timed_out, silence.hits - before) == (True, 3)
            assert net.time - start >= 0.3
    assert answers(net, "leaf4")


@pytest.mark.parametrize(
    ("place", "selectors", "failing"),
    [
        (lambda net: net.link("h12"), {}, {"h12", "counters"}),
        (lambda net: net["leaf4"], {}, {"h12", "h11", "counters"}),
        (lambda net: net, {"mgmt_class": "performance"}, {"counters"}),
        (lambda net: net, {"attribute": "NodeDescription"}, {"h11", "h12", "h4"}),
        (lambda net: net, {"method": "Set"}, set()),
    ],
)
def test_drop(net, place, selectors, failing):
    def failures():
        failed = {node for node in ("h4", "h11", "h12") if not answers(net, node)}
        counters = net["h3"].run("perfquery", "-t", 100, net["h12"].lid, 1)
        return failed | ({"counters"} if counters.returncode else set())

    with place(net).drop(**selectors):
        assert failures() == failing
    assert failures() == set()


def test_a_loss_on_a_link_counts_as_a_receive_error(net):
    loss = net.link("h12").drop(count=1)
    answers(net, "h12")  # Whether libibmad tries again depends on a race between its two timers.
    assert (answers(net, "h12"), loss.hits) == (True, 1)
    assert perfquery(net, "h12:1")["PortRcvErrors"] == "1"


def test_delay(net):
    with net["h12"].delay(0.5):
        assert (answers(net, "h12"), answers(net, "h12", "-t", 20_000)) == (False, True)


def test_duplicate(net):
    before = net.port("h12").counters["port_xmit_packets"]
    with net["h12"].duplicate():
        assert answers(net, "h12")
    # smpquery asks two things.
    assert net.port("h12").counters["port_xmit_packets"] - before == 4


def test_reorder(net):
    def client(far):
        sender = Agent()
        for tid in range(1, 5):
            sender.send(mad(APP, 1, tid), far, timeout=60_000)
        print(*(sender.receive().tid & 0xFF for _ in range(4)))

    with net["h12"].reorder(60):
        assert out(net, *script(client, net["h12"].lid)) == "2 1 4 3\n"
    with net.reorder(mgmt_class="sa"), net.duplicate(mgmt_class="sa", probability=0.3):
        assert out(net, "saquery", "-t", 20_000, "PIR").count("PortInfoRecord dump") == 68


def test_respond(net):
    with net["h12"].respond("busy", mgmt_class="performance"):
        done = net["h3"].run("perfquery", "-e", net["h12"].lid, 1)
        assert "error status 0x1;" in done.stderr
    with net.respond(0x0100, attribute="NodeRecord"):
        assert "0x0100" in net["h3"].run("saquery", "NR").stderr
    assert out(net, "saquery", "NR").count("NodeRecord dump") == 20


def test_one_node_lacks_one_attribute(net):
    with net["h12"].omit(attribute="PortCountersExtended"):
        codes = [
            net["h3"].run("perfquery", "-x", net[node].lid, 1).returncode for node in ("h11", "h12")
        ]
        assert (codes[0], codes[1] != 0) == (0, True)
        counter = f"{PORT}/counters/port_rcv_data"
        assert net["h12"].run("cat", counter).stderr.endswith(": Invalid argument\n")
        with net["h12"].no_pma_text():
            assert out(net, "cat", counter, host="h12") == "N/A (no PMA)\n"
        assert perfquery(net, "h12:1")["SymbolErrorCounter"] == "0"


def test_set_counter(net):
    with net.port("leaf2:7").set_counter("SymbolError", 70_000):
        assert perfquery(net, "leaf2:7")["SymbolErrorCounter"] == "65535"
        assert "[SymbolErrorCounter == 70000" in net["h3"].run("ibqueryerrors").stdout
    assert perfquery(net, "leaf2:7")["SymbolErrorCounter"] == "0"


def test_growing_counters_and_traffic(net):
    with net.port("h5").grow_counter("port_xmit_wait", 1000), net.traffic("h4", "h12", 1e9):
        net.wait_until(lambda: int(perfquery(net, "h5:1")["PortXmitWait"]) >= 200)
    waits = int(perfquery(net, "h5:1")["PortXmitWait"])
    assert waits % 100 == 0
    for link in net.route("h4", "h12").links:
        sent = fields(out(net, "perfquery", "-x", link.ends[0].lid, link.ends[0].number))
        assert int(sent["PortXmitData"]) * 4 == pytest.approx(waits * 1e6, abs=2.1e8)
    assert int(perfquery(net, "h11:1")["PortRcvData"]) < 1e4


def test_a_burst_of_errors_reaches_opensm_as_a_trap(start):
    net = start("two-level", sm="opensm")
    net.port("leaf2:7").suffer_errors(20)
    net.wait_until(lambda: "num:129" in net.opensm.log, 60)
    assert perfquery(net, "leaf2:7")["LocalLinkIntegrityErrors"] == "1"


def test_duplicate_guid(start):
    net = start("two-level", sm="opensm")
    guid = net["h12"].guid
    with net["h12"].duplicate_guid("h4"):
        assert f"{net['h4'].guid:#018x}" in out(net, "ibstat", host="h12")
        net.wait_until(lambda: "ERR 0D01: Found duplicated node GUID" in net.opensm.log, 60)
    assert f"{guid:#018x}" in out(net, "ibstat", host="h12")


def test_remove_an_adapter_from_a_running_host(start):
    def client():
        first, second = (Agent(fd=os.open(f"/dev/infiniband/umad{n}", os.O_RDWR)) for n in (0, 1))
        print("open")
        print(error_of(os.read, first.fd, 320), os.listdir("/sys/class/infiniband"))
        print(second.send(mad(APP, SEND), 1), sorted(os.listdir("/dev/infiniband")))

    net = start("dual-rail")
    host = net.hosts[0]
    process = host.spawn(*script(client), stdout=subprocess.PIPE)
    assert process.stdout.readline() == "open\n"
    with host.remove_adapter():
        assert process.stdout.read().splitlines() == [
            "EIO ['mlx5_1']",
            "320 ['issm1', 'rdma_cm', 'umad1', 'uverbs1']",
        ]
        assert host.run("ibstat", "-l").stdout == "mlx5_1\n"
    assert host.run("ibstat").stdout.count("State: Active") == 2


@pytest.mark.parametrize("call", ["open", "ioctl", "write", "read"])
def test_a_device_call_fails(net, call):
    def client():
        def round_trip():
            agent = Agent()
            agent.send(mad(APP, 1), own_lid(), timeout=60_000)
            agent.receive()

        print(error_of(round_trip), error_of(round_trip))

    with net["h3"].fail_call(call, "EBUSY"):
        assert net["h3"].run(program("madrate"), 1, 1, 1).returncode == 1
        assert net["h4"].run(program("madrate"), 1, 1, 1).returncode == 0
    net["h3"].fail_call(call, errno.ENOMEM, count=1)
    assert out(net, *script(client)) == "ENOMEM None\n"


def test_a_sysfs_file_fails(net):
    counter = f"{PORT}/counters/link_downed"
    with net["h3"].fail_file("counters/link_downed", errno.EINVAL):
        assert net["h3"].run("cat", counter).stderr == f"cat: {counter}: Invalid argument\n"
        assert out(net, "cat", counter, host="h4") == "0\n"
    with net["h3"].fail_file(counter, "EIO", count=1):
        assert [net["h3"].run("cat", counter).returncode for _ in range(2)] == [1, 0]
