"""The stock verbs programs: libibverbs' own, perftest, `rdma`, and rdma-core's test suite."""

import gzip
import json
import os
import re
import socket
from pathlib import Path
from shutil import which

import pytest
from diagnostics import new_tool
from harness import ROOT, Served, call, fields, ibtwin, program, real_fabric, wait_until
from recordings import ctl
from verbs_programs import server_and_client


def current(name):
    return new_tool(name, "bin")


VERSIONS = pytest.mark.parametrize("find", [str, current], ids=["debian", "current"])


@pytest.fixture(scope="module")
def shared():
    with Served("two-level", "builtin") as fabric:
        yield fabric


def values(text):
    return dict(re.findall(r"^\s*([\w\[\] ]+):\s+(\S.*)$", text, re.M))


@VERSIONS
def test_devinfo_agrees_with_the_agents(shared, find):
    done = shared.run("h2", find("ibv_devinfo"), "-v", "-i", "2")
    shown = values(done.stdout)
    node = fields(shared.out("h2", "smpquery", "-D", "nodeinfo", "0"))
    port = fields(shared.out("h2", "smpquery", "-P", "2", "-D", "portinfo", "0", "2"))
    assert done.stderr == ""
    assert (shown["hca_id"], shown["link_layer"]) == ("mlx5_0", "InfiniBand")
    assert int(shown["node_guid"].replace(":", ""), 16) == int(node["Guid"], 16)
    assert (shown["vendor_part_id"], shown["phys_port_cnt"]) == ("4119", "2")
    assert (shown["port_lid"], shown["sm_lid"]) == (port["Lid"], port["SMLid"])
    assert shown["state"] == "PORT_ACTIVE (4)"
    assert (shown["active_width"], shown["active_speed"]) == ("4X (2)", "25.0 Gbps (32)")
    assert shown["active_mtu"] == "4096 (5)"
    assert shown["GID[  0]"] == shared.sysfs("h2", "gids/0", port=2)
    assert shown["fw_ver"] == shared.sysfs("h2", "../../fw_ver")


def test_a_host_lists_its_adapters_and_a_switch_has_none(serve):
    fabric = serve("dual-rail", "builtin")
    assert re.findall(r"mlx5_\d", fabric.out("host1", "ibv_devices")) == ["mlx5_0", "mlx5_1"]
    assert "mlx5" not in fabric.out("rail0", "ibv_devices")
    assert fabric.out("host1", "cat", "/sys/class/infiniband_verbs/uverbs1/ibdev") == "mlx5_1\n"
    stat = fabric.out("host1", "stat", "-c", "%F %Hr:%Lr", "/dev/infiniband/uverbs1")
    assert stat == "character special file 231:193\n"
    output, _ = server_and_client(
        fabric, "ibv_rc_pingpong", "-d", "mlx5_1", "-n", 5, "-e", server="host0", client="host1"
    )
    assert f"remote address: LID {fabric.lid('host1', 'mlx5_1'):#06x}" in output

    ctl(fabric, "remove-adapter", "host1/mlx5_0")
    assert re.findall(r"mlx5_\d", fabric.out("host1", "ibv_devices")) == ["mlx5_1"]


def test_rdma_shows_devices_and_links(shared):
    (device,) = json.loads(shared.out("h2", "rdma", "-j", "dev"))
    assert (device["ifname"], device["node_type"]) == ("mlx5_0", "ca")
    assert device["node_guid"] == shared.sysfs("h2", "../../node_guid")
    links = json.loads(shared.out("h2", "rdma", "-j", "link"))
    assert [(link["port"], link["lid"], link["state"]) for link in links] == [
        (port, shared.lid("h2", port=port), "ACTIVE") for port in (1, 2)
    ]
    assert "sm_lid 1 lmc 0 state ACTIVE" in shared.out("h2", "rdma", "link", "show", "mlx5_0/2")


def test_only_the_names_of_hosts_resolve_differently(shared):
    script = "import socket, sys; print(*map(socket.gethostbyname, sys.argv[1:]))"
    names = ("h1", "h7", "localhost", "127.0.0.9")
    h1, h7, *others = shared.out("h3", "/usr/bin/python3", "-c", script, *names).split()
    assert h1 != h7 and h1.startswith("127.") and h7.startswith("127.")
    assert others == [socket.gethostbyname(name) for name in names[2:]]
    assert shared.out("h1", "getent", "hosts", "h7").split()[0] == h7


@VERSIONS
@pytest.mark.parametrize(
    "words",
    [
        ("rc",),
        ("rc", "-e", "-s", 300_000),
        ("rc", "-N", "-g", 0),
        ("uc",),
        ("ud", "-s", 2048),
        ("srq", "-e"),
    ],
    ids=str,
)
def test_pingpongs_check_their_data(shared, find, words):
    before = ctl(shared, "counters", "h7")["port_rcv_data"]
    tool = find(f"ibv_{words[0]}_pingpong")
    outputs = server_and_client(shared, tool, "-c", "-n", 40, *words[1:])
    size = int(re.search(r"(\d+) bytes in", outputs[1])[1]) // 2
    for output in outputs:
        assert "40 iters in" in output
        assert "invalid data" not in output
    assert size <= 4 * (ctl(shared, "counters", "h7")["port_rcv_data"] - before) < 1.5 * size
    assert ctl(shared, "findings") == []


@pytest.mark.parametrize(
    "words",
    [
        *[
            (f"ib_{operation}_{kind}",)
            for operation in ("send", "write", "read", "atomic")
            for kind in ("bw", "lat")
        ],
        ("ib_send_bw", "-c", "UD", "-s", 1024),
        ("ib_write_bw", "-c", "UC", "-q", 4),
    ],
    ids=str,
)
def test_perftest(shared, words):
    before = ctl(shared, "counters", "h7")["port_xmit_packets"]
    _, output = server_and_client(shared, *words, "-n", 20, "-F")
    size, iterations = map(int, re.search(r"^ (\d+) +(\d+) ", output, re.M).groups())
    assert iterations in (20, 80)
    assert "Link type       : IB" in output
    packets = 1 if "read" in words[0] else -(-size // 4096)
    sent = ctl(shared, "counters", "h7")["port_xmit_packets"] - before
    assert sent >= 20 * packets


def test_perftest_on_the_current_libraries(shared):
    libraries = current("ibv_devinfo").parent.parent / "lib"
    environment = os.environ | {"LD_LIBRARY_PATH": str(libraries)}
    assert f"{libraries}/libibverbs" in call("ldd", which("ib_read_bw"), env=environment).stdout
    for tool in ("ib_send_bw", "ib_write_bw", "ib_read_bw", "ib_atomic_bw"):
        _, output = server_and_client(shared, tool, "-n", 20, "-F", env=environment)
        assert re.search(r"^ (8|65536) +20 ", output, re.M)


def test_perftest_between_two_hosts_of_a_real_cluster(serve):
    fabric = serve(real_fabric("selene-compute-hdr-2021.ibnetdiscover"), "builtin")
    hosts = sorted({node["host"] for node in ctl(fabric, "nodes") if node["type"] == "adapter"})
    words = ("ib_write_bw", "-n", 20, "-F")
    _, output = server_and_client(fabric, *words, server=hosts[-1], client=hosts[-40])
    assert re.search(r"^ 65536 +20 ", output, re.M)


@VERSIONS
def test_asyncwatch_sees_a_cable_go_and_return(serve, find):
    fabric = serve("two-level", "opensm")
    watch = fabric.spawn("h7", find("ibv_asyncwatch"))
    assert "async event FD" in watch.stdout.readline()
    ctl(fabric, "unplug", "h7")
    assert watch.stdout.readline().strip() == "event_type IBV_EVENT_PORT_ERR (10), port 1"
    ctl(fabric, "plug", "h7")
    wait_until(lambda: "IBV_EVENT_PORT_ACTIVE (9), port 1" in watch.stdout.readline())


def test_run_says_why_a_verb_failed():
    done = ibtwin("run", "--", program("verbs_peer"), input="register 3 2\n")
    assert done.stdout.splitlines()[1] == "22"
    assert "ibv_reg_mr gave EINVAL: remote writes and atomics need IBV_ACCESS_LOCAL" in done.stderr


def test_pyverbs(serve, tmp_path):
    # Debian ships rdma-core's suite as documentation, partly packed.
    (tmp_path / "tests").mkdir()
    for path in Path("/usr/share/doc/rdma-core/tests").glob("*.py*"):
        text = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        (tmp_path / "tests" / path.name.removesuffix(".gz")).write_bytes(text)
    listed = (ROOT / "tests" / "fixtures" / "pyverbs-tests.txt").read_text().splitlines()
    names = [name for name in listed if not name.startswith("#")]

    fabric = serve("two-level", "builtin")
    # Some tests draw flags at random, and skip if the provider lacks them. With this seed none do.
    runner = tmp_path / "tests" / "run_tests.py"
    runner.write_text(f"import random; random.seed(4)\n{runner.read_text()}")
    done = fabric.run("h1", "/usr/bin/python3", runner, "-v", *names)
    assert f"Ran {len(names)} tests" in done.stderr
    assert done.stderr.endswith("\nOK\n"), done.stderr
