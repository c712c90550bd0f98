"""The Python package: topologies, lookups, programs, MADs, clocks, and misuse."""

import gc
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ibtwin
import pytest
from harness import ROOT, call, fields, records


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("sm_failover", "before: master standby\nafter: ended master\n"),
        ("flapping_link", "alarm: the link went down 5 times\n"),
        ("lossy_link", "lossy: failed\nsound: 38 nodes\n"),
        (
            "own_device",
            "MtuCap: 1024\nhost9 is on fire\nheld: performance Get(ClassPortInfo)\n"
            "held: performance Get(PortCounters)\nSymbolErrorCounter: 77\n",
        ),
        ("partition_change", "before: True\nafter: False True\n"),
    ],
)
def test_examples(name, expected):
    assert call(sys.executable, ROOT / "python" / "examples" / f"{name}.py").stdout == expected


def test_a_topology_built_node_by_node(start, tmp_path):
    topology = ibtwin.Topology()
    switch = topology.add_switch("core", 4, rate="4xEDR")
    for device in range(2):
        topology.connect(topology.add_adapter(f"db mlx5_{device}", device_id=0x101B), switch)
    topology.connect(topology.add_router("gate"), "core:4")
    topology.save(tmp_path / "saved")
    info = ibtwin.load(tmp_path / "saved").info()
    assert (info["hcas"], info["hosts"], info["routers"], info["links_by_rate"]) == (
        2,
        1,
        1,
        {"4xEDR": 3},
    )

    assert ">core<" in topology._repr_svg_()

    fabric = start(topology)
    assert fabric.hosts == [fabric["db"]]
    assert fabric["db"].adapters == [fabric["db mlx5_0"], fabric["db/mlx5_1"]]
    assert fabric["db/mlx5_1"].port(1).peer == fabric.port("core:2")
    assert fabric["db"].run("ibstat", "-l").stdout.split() == ["mlx5_0", "mlx5_1"]


@pytest.mark.parametrize(
    "name",
    [
        "fat_tree",
        "fat_tree3",
        "torus",
        "mesh",
        "ring",
        "hypercube",
        "dragonfly",
        "dragonfly_plus",
        "random",
        "back_to_back",
    ],
)
def test_generators_are_the_commands(name):
    from harness import ibtwin as command

    converted = command("topo", "convert", f"{name}:seed=3,rate=4xEDR").stdout
    assert getattr(ibtwin, name)(seed=3, rate="4xEDR").dumps() == converted


def test_lookups_agree_with_the_tools(start):
    fabric = start("two-level", sm="opensm")
    listed = records(fabric["h3"].run("saquery", "NR").stdout)
    for record in (record for record in listed if record["node_type"] == "Channel Adapter"):
        port = fabric[record["NodeDescription"]].port(int(record["port_num"]))
        assert (port.lid, port.guid) == (int(record["lid"]), int(record["port_guid"], 16))
    table = fabric["h3"].run("ibroute", fabric["spine1"].lid).stdout.splitlines()
    entries = {int(line[:6], 16): int(line[7:10]) for line in table if line.startswith("0x")}
    assert fabric["spine1"].forwarding_table == entries
    assert (len(fabric.hosts), len(fabric.switches), len(fabric.links), len(entries)) == (
        12,
        6,
        22,
        20,
    )
    assert [node.name for node in fabric.route("h1", "h3").nodes] == ["h1", "leaf1", "h3"]
    assert fabric.link("h1") == fabric.link("leaf1:1")


def test_opensm_can_be_frozen_stopped_and_read(start):
    fabric = start("two-level", sm="none")
    opensm = fabric["h2"].port(2).start_opensm("-R", "updn", config="sm_priority 7")
    assert "priority 7 state 3" in fabric["h3"].run("sminfo").stdout
    assert fabric.port("h3").sm_lid == fabric.port("h2:2").lid
    opensm.freeze()
    fabric.wait_until(lambda: fabric["h3"].run("sminfo", "-t", 100).returncode != 0)
    opensm.thaw()
    assert fabric["h3"].run("sminfo", "-t", 10_000).returncode == 0
    opensm.stop()
    assert (opensm.state, "Exiting SM" in opensm.log, "updn" in opensm.log) == ("ended", True, True)
    with pytest.raises(ibtwin.Error, match="could not bring the subnet up"):
        fabric.start_opensm("--no-such-option", "--guid", "0x77")


def test_mads_between_python_and_the_tools(start):
    fabric = start("two-level")
    with fabric["h3"].agent("directed") as agent:
        assert agent.ask(ibtwin.Mad.smp(0x10, path=[1, 7])).data.rstrip(b"\0") == b"spine1"
    with fabric["h3"].agent("sa") as agent:
        table = agent.ask(ibtwin.Mad(0x03, 0x12, 0x11, class_version=2), fabric.port("h3").sm_lid)
        assert len(table.data) == 20 * 112
    with fabric["h7"].agent(0x32, ["Get"]) as server:
        ping = fabric["h3"].spawn(
            "ibping", "-c", 1, "-t", 60_000, fabric["h7"].lid, stdout=subprocess.PIPE
        )
        request = server.receive(60)
        assert request.lid == fabric["h3"].lid
        server.send(request.response(), request.lid)
        assert "1 packets transmitted, 1 received" in ping.communicate()[0]


def lossy_run(seed):
    with ibtwin.Fabric("two-level", seed=seed, clock="manual") as fabric:
        fabric.drop(probability=0.2)
        fabric.link("h12").duplicate(0.01, probability=0.3)
        fabric["leaf4"].reorder(probability=0.3)
        sender, receiver = fabric["h3"].agent(0x20), fabric["h12"].agent(0x20, ["Send"])
        for tid in range(100):
            sender.send(ibtwin.Mad(0x20, 3, 0x11, tid=tid), fabric["h12"].lid)
            fabric.advance(0.004)
        fabric.advance(1)
        return [mad.tid & 0xFF for mad in iter(receiver.poll, None)]


def test_a_seed_repeats_a_run_under_the_manual_clock():
    first = lossy_run(1)
    assert first == lossy_run(1) != lossy_run(2)
    assert first != sorted(first) and len(set(first)) < min(len(first), 100)


def test_the_manual_clock_moves_only_when_told(start):
    fabric = start(clock="manual")
    fabric.port("host1").grow_counter("symbol_error", 2.5)
    fabric.advance(3600)
    assert (fabric.time, fabric.port("host1").counters["symbol_error"]) == (3600, 9000)
    fabric["host1"].silence()
    outcome = (
        fabric["host0"]
        .agent("subnet")
        .ask(ibtwin.Mad.smp(0x11), fabric["host1"].lid, timeout=30, retries=1)
    )
    assert (outcome.timed_out, fabric.time) == (True, pytest.approx(3660, abs=0.06))


def test_a_failed_wait_tells_the_seed_the_events_and_the_log(start):
    fabric = start(sm="opensm", seed=77)
    fabric.link("host5").unplug()
    with pytest.raises(ibtwin.WaitTimeout) as failure:
        fabric.wait_until(lambda: fabric.reachable("host0", "host5"), timeout=0.1)
    for expected in (
        "test_api.py:",
        "seed: 77",
        "unplug host5:1",
        "the log of OpenSM 0",
        "0x02 ->",
    ):
        assert expected in str(failure.value)


def test_many_fabrics_in_threads():
    def count(leaves):
        with ibtwin.Fabric(ibtwin.fat_tree(leaves, 2, 1), sm="opensm") as fabric:
            return fabric["host0"].run("saquery", "NR").stdout.count("NodeRecord dump")

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(count, range(1, 9))) == [2 * leaves + 2 for leaves in range(1, 9)]


def test_attach_to_serve(serve):
    served = serve(sm="builtin")
    with ibtwin.Fabric.attach(served.socket) as fabric:
        fabric.link("h3").degrade(width=1)
        assert (
            fields(fabric["h3"].run("smpquery", "-D", "portinfo", "0", 1).stdout)["LinkWidthActive"]
            == "1X"
        )
    assert served.sysfs("h3", "rate") == "25 Gb/sec (1X EDR)"


def test_a_timeout_holds_when_an_attached_server_is_stopped(serve):
    served = serve(sm="none")
    with ibtwin.Fabric.attach(served.socket) as fabric:
        served.server.send_signal(signal.SIGSTOP)
        try:
            with pytest.raises(ibtwin.WaitTimeout, match="does not answer"):
                fabric.wait_for_sweep(timeout=0.1)
        finally:
            served.server.send_signal(signal.SIGCONT)
        assert fabric.call("status")["builtin_sm"] == "off"


@pytest.mark.parametrize(
    "ending", ["fabric.wait_until(lambda: False, 600)", "fabric['host0'].run('sleep', 600)"]
)
def test_ctrl_c_ends_a_wait_and_leaves_nothing(tmp_path, ending):
    source = f"""import ibtwin, signal
signal.signal(signal.SIGINT, signal.default_int_handler)
fabric = ibtwin.Fabric(sm="opensm")
print(fabric.opensm.pid, fabric["host1"].spawn("sleep", 600).pid, flush=True)
{ending}"""
    environment = {**os.environ, "TMPDIR": str(tmp_path)}
    process = subprocess.Popen(
        [sys.executable, "-c", source],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=environment,
    )
    children = process.stdout.readline().split()
    process.send_signal(signal.SIGINT)
    assert b"KeyboardInterrupt" in process.communicate(timeout=60)[1]
    assert (len(children), list(tmp_path.iterdir())) == (2, [])
    assert not any(Path(f"/proc/{int(pid)}").exists() for pid in children)


@pytest.mark.parametrize(
    ("use", "error", "cause"),
    [
        (lambda f: f["hots3"], KeyError, 'the nearest names are "host3"'),
        (lambda f: f[3], TypeError, "a node's name is a text"),
        (lambda f: f["host3"].port(2), ibtwin.Error, "host3 has no port 2; its ports are 1 to 1"),
        (lambda f: f.link("leaf0"), ibtwin.Error, "leaf0:0 has no cable"),
        (lambda f: f.link("host3").degrade(width=3), ibtwin.Error, "width must be one of 1, 2, 4"),
        (lambda f: f.link("host3").degrade(), ibtwin.Error, "needs a width, a speed or both"),
        (lambda f: f.link("host3").flap(period=0), ibtwin.Error, "period must be a number from"),
        (lambda f: f.drop(probability=2), ibtwin.Error, "probability must be a number from 0 to 1"),
        (lambda f: f.drop(count=-1), ibtwin.Error, "count must be a whole number from 1"),
        (lambda f: f.drop(attribute="Potato"), ibtwin.Error, "attribute must be a number up to"),
        (lambda f: f.delay(object()), TypeError, "a fabric takes no object"),
        (lambda f: f.port("host3").set_counter("x", 1), ibtwin.Error, "such as symbol_error"),
        (
            lambda f: f["host3"].fail_file("nothing", 5),
            ibtwin.Error,
            "file must be the end of a path",
        ),
        (lambda f: f["host3"].fail_call("read", "EWHAT"), ibtwin.Error, "errno must be a name"),
        (lambda f: f["leaf0"].remove_adapter(), ibtwin.Error, "node must be an adapter"),
        (lambda f: f["host3"].forwarding_table, ibtwin.Error, "switch must be a switch"),
        (lambda f: f.add_node("host3"), ibtwin.Error, "already"),
        (lambda f: f.add_node("host3 mlx5_0"), ibtwin.Error, "already|has a device"),
        (lambda f: f.add_node("x", ports=255), ibtwin.Error, "ports must be a whole number"),
        (lambda f: f.connect("host1", "host2"), ibtwin.Error, "is already cabled to"),
        (lambda f: f.advance(1), ibtwin.Error, "needs the manual clock"),
        (lambda f: f.opensm, ibtwin.Error, "no OpenSM has been started"),
        (lambda f: f["host3"].agent(0x77), ibtwin.Error, "registering fails as on Linux"),
        (lambda f: f["host3"].agent(0x20).send(b"short"), ibtwin.Error, "write fails as on Linux"),
        (lambda f: f["host3"].run(), TypeError, "the command is missing"),
        (
            lambda f: f["host3"].run("ibroute", "x", check=True),
            subprocess.CalledProcessError,
            "ibroute",
        ),
        (lambda f: f.call("unplug", prot="x"), ibtwin.Error, 'unplug takes no "prot"'),
        (lambda f: ibtwin.Fabric(sm="best"), ibtwin.Error, "choose builtin, opensm or none"),
        (lambda f: ibtwin.Fabric(seed=-1), ibtwin.Error, "the seed must be"),
        (lambda f: ibtwin.Fabric(ibtwin.Topology()), ibtwin.Error, "has no nodes"),
        (
            lambda f: ibtwin.Fabric(sm="opensm", clock="manual"),
            ibtwin.Error,
            "needs the real clock",
        ),
        (lambda f: ibtwin.Fabric.attach("/nonexistent"), ibtwin.Error, "no simulator at"),
        (lambda f: ibtwin.Topology().add_switch("s", 0), ibtwin.Error, "1 to 254 ports"),
        (lambda f: ibtwin.Topology().connect("a", "b"), ibtwin.Error, 'no node "a"'),
        (lambda f: ibtwin.fat_tree(leaves=-4), ibtwin.Error, "leaves"),
        (lambda f: ibtwin.load("absent"), ibtwin.Error, "absent: No such file"),
    ],
)
def test_wrong_arguments_name_the_cause_and_change_nothing(start, use, error, cause):
    def state():
        return [fabric.call(command) for command in ("nodes", "links", "faults", "events")]

    fabric = start()
    before = state()
    with pytest.raises(error, match=cause):
        use(fabric)
    assert state() == before


def test_handles_outlive_their_fabric():
    with ibtwin.Fabric(sm="opensm") as fabric:
        node, link, opensm = fabric["host1"], fabric.link("host1"), fabric.opensm
        fault, agent = link.flap(), node.agent(0x20)
    fabric.close()
    del fabric
    gc.collect()
    for use in (
        lambda: node.guid,
        lambda: node.run("true"),
        link.unplug,
        fault.undo,
        agent.poll,
        opensm.kill,
    ):
        with pytest.raises(ibtwin.Error, match="the fabric is closed"):
            use()


def test_a_fabric_lives_as_long_as_its_last_handle():
    node = ibtwin.Fabric()["host1"]
    gc.collect()
    socket = Path(node.run("printenv", "IBTWIN_SOCKET").stdout.strip())
    assert socket.exists()
    del node
    gc.collect()
    assert not socket.parent.exists()


def test_closing_under_other_threads_and_in_a_forked_child():
    fabric, causes = ibtwin.Fabric(), set()
    if (child := os.fork()) == 0:
        try:
            with pytest.raises(ibtwin.Error, match="belongs to the parent"):
                fabric.status()
            fabric.close()
            os._exit(0)
        finally:
            os._exit(1)
    assert (os.waitpid(child, 0)[1], Path(fabric.socket).exists()) == (0, True)

    def work():
        try:
            while True:
                fabric["leaf1"].reboot()
        except ibtwin.Error as error:
            causes.add(str(error))

    threads = [threading.Thread(target=work) for _ in range(4)]
    for thread in threads:
        thread.start()
    fabric.wait_until(lambda: len(fabric.call("events")) > 20)
    fabric.close()
    for thread in threads:
        thread.join()
    assert causes == {"the fabric is closed"}
