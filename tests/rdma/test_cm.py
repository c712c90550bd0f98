"""librdmacm's programs, and what else connects through it, under both subnet managers."""

import gzip
import json
import re
import socket
import struct
import subprocess
from pathlib import Path

import pytest
from cm_programs import installed, listening, output_of
from diagnostics import new_tool
from harness import PATIENCE, ROOT, Served, call, program, wait_until
from recordings import ctl, tshark
from verbs_programs import is_listening

FIXTURES = ROOT / "tests" / "fixtures"
BROADCAST = "ff12:401b:ffff::ffff:ffff"


@pytest.fixture(scope="module", params=["builtin", "opensm"])
def managed(request):
    with Served("two-level", request.param) as fabric:
        yield fabric


def received(fabric, host, counter="port_rcv_data"):
    return ctl(fabric, "counters", host)[counter]


def members(fabric, group):
    shown = fabric.out("h3", "saquery", "--smkey", 1, "MCMR", "--mgid", group)
    return set(re.findall(r"PortGid\.+(\S+)", shown)) - {"::"}


def gid_of(fabric, host):
    return socket.inet_ntop(
        socket.AF_INET6, socket.inet_pton(socket.AF_INET6, fabric.sysfs(host, "gids/0"))
    )


def test_interfaces_have_their_ports_addresses(serve):
    fabric = serve("two-level", "builtin")
    listed = {each["interface"]: each["address"] for each in ctl(fabric, "addresses", "h2")}
    assert list(listed.values()) == [ctl(fabric, "address", f"h2:{port}") for port in (1, 2)]
    first, second = listed
    assert fabric.out("h7", "getent", "hosts", "h2").split()[0] == listed[first]

    ctl(fabric, "unplug", "h2:2")
    shown = json.loads(fabric.out("h2", "ip", "-j", "addr"))
    own = json.loads(call("ip", "-j", "addr").stdout)
    assert sorted(each["ifname"] for each in shown) == sorted(
        [each["ifname"] for each in own] + [first, second]
    )
    for name, state in ((first, "UP"), (second, "DOWN")):
        (one,) = json.loads(fabric.out("h2", "ip", "-j", "addr", "show", name))
        assert one in shown
        assert (one["link_type"], one["operstate"]) == ("infiniband", state)
        assert [each["local"] for each in one["addr_info"]] == [listed[name]]
        assert one["address"] == fabric.out("h2", "cat", f"/sys/class/net/{name}/address").strip()
    # This one asks getifaddrs.
    assert fabric.out("h2", "hostname", "-I").split() == [
        *call("hostname", "-I").stdout.split(),
        *listed.values(),
    ]
    script = "import socket as s; i, n = s.if_nameindex()[-1]; "
    script += "print(n, s.if_indextoname(i), s.if_nametoindex(n) == i, s.gethostname())"
    assert fabric.out("h2", "/usr/bin/python3", "-c", script).split() == [
        *(second, second, "True", socket.gethostname())
    ]
    assert "does not exist" in fabric.run("h7", "ip", "addr", "show", second, check=False).stderr


def cm_mads_in(path):
    """Once each, though a capture has a packet for each link."""
    data, start, found = path.read_bytes(), 24, []
    while start < len(data):
        (size,) = struct.unpack_from("<I", data, start + 8)
        # After the headers of pcap and ERF, and the LRH, BTH and DETH.
        mad = data[start + 60 : start + 316]
        if mad[:2] == b"\x01\x07" and mad not in found:
            found.append(mad)
        start += 16 + size
    return found


def comparable(mad):
    """Without what Linux draws at random, or takes from the adapter, the path and IP."""
    ids, kind = [(0, 8)], mad[17]
    differing = {
        0x10: [(0, 4), (16, 24), (44, 47), (50, 51), (52, 96), (156, 160), (172, 176)],
        0x13: [*ids, (20, 23), (26, 27), (28, 36)],
        0x17: [(0, 4), (32, 36), (48, 52)],
        0x18: [(0, 4)],
    }.get(kind, ids)
    left = bytearray(mad.ljust(256, b"\0"))
    left[8:16] = bytes(8)
    for start, end in differing:
        left[24 + start : 24 + end] = bytes(end - start)
    return left.hex()


def test_events_errors_and_mads_are_linuxs(serve, tmp_path):
    capture = tmp_path / "cm.pcap"
    fabric = serve("two-level", "builtin")
    server, client = (ctl(fabric, "address", f"h2:{port}") for port in (1, 2))
    ctl(fabric, "capture-start", capture)
    shown = fabric.out("h2", program("cm_probe"), server, client)
    ctl(fabric, "capture-stop")
    assert shown == (FIXTURES / "cm_probe.linux-6.1.txt").read_text()

    lines = (FIXTURES / "cm_probe.mads.linux-6.1.txt").read_text().splitlines()
    linuxs = [bytes.fromhex(line) for line in lines if not line.startswith("#")]
    assert list(map(comparable, cm_mads_in(capture))) == list(map(comparable, linuxs))

    # tshark vouches for the fields that were left out.
    names = "localcaguid pppmtu rnrretrcount prim_locallid prim_remotelid prim_localgid "
    names += "prim_localacktout ip_cm.sip4 ip_cm.dip4"
    columns = [f"infiniband.cm.req.{name}" for name in names.split()]
    guid, mtu, rnr, near, far, gid, timeout, *ends = tshark(capture, *columns, where=columns[0])[0]
    assert int(guid, 16) == int(fabric.sysfs("h2", "../../node_guid").replace(":", ""), 16)
    assert [int(each, 0) for each in (mtu, rnr, near, far, timeout)] == [
        *(5, 5, fabric.lid("h2", port=2), fabric.lid("h2"), 19)
    ]
    assert gid.split(":")[-1] == fabric.sysfs("h2", "gids/0", port=2).split(":")[-1].lstrip("0")
    assert ends == [client, server]


@pytest.mark.parametrize(
    ("server", "client", "sign", "least_bytes"),
    [
        ("rping -s -C 3 -V -S 9000", "rping -c -C 3 -V -S 9000 -a h1", "", 27_000),
        ("ucmatose -c 3 -m", "ucmatose -c 3 -m -s h1", "data transfers complete", 3000),
        ("ucmatose -P ib", "ucmatose -P ib -s h1", "data transfers complete", 1000),
        ("udaddy", "udaddy -s h1", "data transfers complete", 1000),
        ("rdma_server", "rdma_client -s h1", "end 0", 16),
        ("rstream -T v -T b -S 9000 -C 4 -I 2", "{} -s h1", "custom", 72_000),
        ("ib_read_bw -R -n 20 -F", "{} h1", "rdma_cm QPs\t : ON", 20 * 65536),
        ("ib_send_lat -R -n 20 -F -c UD -s 512", "{} h1", "rdma_cm QPs\t : ON", 20 * 512),
    ],
    ids=lambda value: str(value).split()[0] if value != "" else "",
)
def test_stock_programs(managed, server, client, sign, least_bytes):
    before = received(managed, "h7")
    waiting = listening(managed, "h1", *server.split())
    assert sign in managed.out("h7", *client.format(server).split())
    assert "error" not in output_of(waiting).lower()
    assert 4 * (received(managed, "h7") - before) > least_bytes


def test_the_current_librdmacm_connects_by_gid(managed):
    words = (new_tool("ucmatose", "bin"), "-f", "gid", "-P", "ib")
    waiting = listening(managed, "h1", *words, "-b", gid_of(managed, "h1"))
    assert "data transfers complete" in managed.out("h7", *words, "-s", gid_of(managed, "h1"))
    output_of(waiting)


def test_multicast_reaches_the_members_and_nobody_else(managed):
    group = "ff12:4001:ffff::f01:203"
    receivers = [managed.spawn(host, "mckey", "-m", "239.1.2.3") for host in ("h1", "h5")]
    wait_until(lambda: members(managed, group) == {gid_of(managed, "h1"), gid_of(managed, "h5")})
    before = {h: received(managed, h, "multicast_rcv_packets") for h in ("h1", "h3", "h5")}
    managed.run("h7", "mckey", "-m", "239.1.2.3", "-s")
    assert all("data transfers complete" in output_of(each) for each in receivers)
    after = {h: received(managed, h, "multicast_rcv_packets") - before[h] for h in before}
    assert after == {"h1": 10, "h3": 0, "h5": 10}
    wait_until(lambda: not members(managed, group), "the members to leave")


def test_a_host_joins_the_broadcast_group_at_first_use_and_for_a_new_sm(serve):
    fabric = serve("two-level", "none")
    first = fabric.opensm("h1")
    fabric.run("h7", "ibv_devinfo")
    assert members(fabric, BROADCAST) == set()
    listening(fabric, "h7", "rping", "-s")
    wait_until(lambda: members(fabric, BROADCAST) == {gid_of(fabric, "h7")})

    first.process.kill()
    first.process.wait()
    failed = fabric.run("h7", "rping", "-c", "-a", "h3", check=False)
    assert "RDMA_CM_EVENT_ROUTE_ERROR" in failed.stderr
    assert "no subnet manager runs at LID" in ctl(fabric, "findings")[-1]["message"]
    fabric.opensm("h1")
    wait_until(lambda: members(fabric, BROADCAST) == {gid_of(fabric, "h7")})


def test_faults_meet_a_connection(serve):
    fabric = serve("two-level", "builtin")
    client = ("rping", "-c", "-a", "h1", "-C", 1)
    assert "REJECTED, error 8" in fabric.run("h7", *client, check=False).stderr

    fault = ctl(fabric, "drop", "--attribute", "PathRecord", "--link", "h7")["fault"]
    assert "ROUTE_ERROR, error -110" in fabric.run("h7", *client, check=False).stderr
    ctl(fabric, "undo", fault)
    kinds = {each["kind"]: each["message"] for each in ctl(fabric, "findings")}
    assert "port 7174 of h1 was rejected: nothing listens there" in kinds["cm-connection"]
    assert re.search(r"did not answer in time.*dropped at \w+:\d+: an injected", kinds["cm-route"])

    def connected():
        server = listening(fabric, "h1", "rping", "-s")
        other = fabric.spawn("h7", *client[:-2], stderr=subprocess.STDOUT)
        wait_until(lambda: any(e["state"] == "established" for e in ctl(fabric, "cm-ids", "h1")))
        return server, other

    server, other = connected()
    other.kill()
    assert "DISCONNECT EVENT" in server.communicate(timeout=PATIENCE)[0]
    server, other = connected()
    ctl(fabric, "remove-adapter", "h7")
    assert other.wait(PATIENCE) != 0
    assert ctl(fabric, "cm-ids", "h7") == []


@pytest.mark.parametrize("endpoint", ["msg", "rdm", "dgram"])
def test_libfabric(managed, endpoint):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    words = ("fi_pingpong", "-p", "verbs", "-e", endpoint, "-c", "-I", 5, "-S", 1024)
    before = received(managed, "h7")
    server = managed.spawn("h1", *words, "-B", port)
    wait_until(lambda: server.poll() is not None or is_listening(port))
    assert re.search(r"^1k +5 +=5 ", managed.out("h7", *words, "-P", port, "h1"), re.M)
    output_of(server)
    assert 4 * (received(managed, "h7") - before) > 5 * 1024


def test_pyverbs(managed, tmp_path):
    (tmp_path / "tests").mkdir()
    for path in Path("/usr/share/doc/rdma-core/tests").glob("*.py*"):
        text = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        (tmp_path / "tests" / path.name.removesuffix(".gz")).write_bytes(text)
    suite = tmp_path / "tests" / "run_tests.py"
    done = managed.run("h1", "/usr/bin/python3", suite, "-v", "test_rdmacm")
    assert "Ran 10 tests" in done.stderr
    assert done.stderr.endswith("\nOK\n"), done.stderr


def test_ibacm_resolves_names_for_its_own_host(managed, tmp_path, request):
    root = installed("IBTWIN_RDMA_DAEMONS", "Debian's ibacm and srptools") / "usr"
    for host in ("h1", "h7"):
        options, names = tmp_path / f"{host}.opts", tmp_path / f"{host}.names"
        providers = next(root.glob("lib/*/ibacm"))
        options.write_text(f"log_file stderr\nserver_mode unix\nprovider_lib_path {providers}\n")
        names.write_text(f"{host} mlx5_0 1 default\n")
        daemon = managed.spawn(host, root / "sbin/ibacm", "-P", "-O", options, "-A", names)
        request.addfinalizer(daemon.kill)

    def resolve(host):
        words = (root / "bin/ib_acme", "-f", "n", "-s", "h7", "-d", "h1", "-v")
        return managed.run(host, *words, check=False).stdout

    wait_until(lambda: "SA verification: success" in resolve("h7"), "ibacm")
    assert f"dlid: {managed.lid('h1')}\n" in resolve("h7")
    assert "dlid" not in resolve("h3")
    # librdmacm now gets its route from ibacm.
    waiting = listening(managed, "h1", "rping", "-s", "-C", 1)
    managed.run("h7", "rping", "-c", "-C", 1, "-V", "-a", "h1")
    output_of(waiting)


def test_ibsrpdm_asks_the_sa_for_targets(managed):
    root = installed("IBTWIN_RDMA_DAEMONS", "Debian's ibacm and srptools") / "usr"
    done = managed.run("h7", root / "sbin/ibsrpdm", "-v")
    assert "Advanced SM, performing a capability query" in done.stdout
    assert done.stderr == ""
