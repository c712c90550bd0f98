"""What verbs programs feel of the fabric, and what the fabric shows of them."""

import errno
import time

import pytest
from harness import fields, ibtwin, program, wait_until
from infiniband_crc import icrc, packets, vcrc
from recordings import ctl, tshark
from verbs_programs import (
    FETCH_ADD,
    FLUSHED,
    MIB,
    READ,
    REMOTE_ACCESS_ERROR,
    RETRY_EXCEEDED,
    SEND,
    SEND_WITH_IMM,
    WRITE,
    WRITE_WITH_IMM,
    Peer,
    connected,
    server_and_client,
)


def findings(fabric):
    return [(each["kind"], each["message"]) for each in ctl(fabric, "findings")]


def test_perfquery_counts_the_packets_on_every_link_of_the_route(serve):
    fabric = serve(sm="builtin")
    one, other = connected(fabric)
    exits = [link["from"] for link in ctl(fabric, "route", "h1", "h7")["links"]]
    before = [ctl(fabric, "counters", port)["port_xmit_data"] for port in exits]
    one.fill(7)
    assert one.transfer(WRITE, MIB) == 0
    assert other.word(MIB // 8 - 1) == "707070707070707"

    # 1,024 packets with 24 bytes of headers each, and one RETH.
    words = (MIB + 1024 * 24 + 16) // 4
    after = [ctl(fabric, "counters", port)["port_xmit_data"] for port in exits]
    assert [now - then for now, then in zip(after, before, strict=True)] == [words] * 4
    counted = fields(fabric.out("h7", "perfquery", "-x"))
    assert (int(counted["PortRcvData"]), int(counted["PortRcvPkts"])) == (words, 1024)


def test_a_pulled_cable_fails_the_send_after_the_qps_own_timeout(serve):
    fabric = serve(sm="builtin")
    one, other = connected(fabric, timeout=13)
    last_exit = ctl(fabric, "route", "h1", "h7")["links"][-1]["from"]
    ctl(fabric, "unplug", "h7")
    start = time.monotonic()
    assert one.transfer(WRITE) == RETRY_EXCEEDED
    assert time.monotonic() - start >= 8 * 4.096e-6 * 2**13
    assert one.transfer(WRITE) == FLUSHED
    assert other.event() == "port error"
    ((kind, message),) = findings(fabric)
    assert kind == "no-answer"
    assert "IBV_WC_RETRY_EXC_ERR (12)" in message
    assert f"dropped at {last_exit}: " in message or "no forwarding entry" in message
    (qp,) = ctl(fabric, "qps", "h1")
    assert qp | {"pid": 0} == {
        "adapter": "h1",
        "device": "mlx5_0",
        "number": one.qp,
        "type": "RC",
        "state": "ERR",
        "port": "h1:1",
        "peer": "h7:1",
        "peer_lid": other.lid,
        "peer_qp": other.qp,
        "sends": 0,
        "receives": 0,
        "process": "verbs_peer",
        "pid": 0,
    }


@pytest.mark.parametrize("way", [("h1", "h7"), ("h7", "h1")], ids=["requests", "answers"])
def test_opensm_reroutes_in_time_and_nothing_is_executed_twice(serve, way):
    fabric = serve(sm="opensm")
    one, other = connected(fabric, timeout=17)
    assert one.transfer(WRITE) == 0
    uplink = ctl(fabric, "route", *way)["links"][1]["from"]
    one.tell("count", 2000)
    wait_until(lambda: other.word(0) != "0")
    ctl(fabric, "unplug", uplink)
    assert one.answer() == "2000 0"
    assert one.transfer(FETCH_ADD) == 0
    assert int(other.word(0), 16) == 2001
    assert findings(fabric) == []


def test_loss_delay_and_duplication_meet_data_only_when_asked_to(serve):
    fabric = serve(sm="builtin")
    one, other = connected(fabric, timeout=10)
    ctl(fabric, "drop", "--link", "h7")
    ctl(fabric, "drop", "--packets", "data", "--probability", "0.03", "--link", "h7")
    ctl(fabric, "duplicate", "--packets", "all", "--probability", "0.2")
    ctl(fabric, "delay", "0.002", "--packets", "data", "--probability", "0.1", "--node", "h1")
    assert one.count(300) == "300 0"
    assert int(other.word(0), 16) == 300
    for_mads, *for_data = (fault["hits"] for fault in ctl(fabric, "faults"))
    assert for_mads == 0 and min(for_data) > 3

    words = ("drop", "--packets", "data", "--class", "sa")
    refused = ibtwin("ctl", "--socket", fabric.socket, *words, check=False)
    assert "only MADs have a class" in refused.stderr


def test_hosts_without_a_common_partition_cannot_talk(serve):
    fabric = serve(sm="none")
    guids = [ctl(fabric, "port", host)["guid"] for host in ("h3", "h4", "h7")]
    (fabric.directory / "partitions").write_text(
        "Default=0x7fff : ALL=limited, SELF=full;\n"
        f"Red=0x11 : {guids[0]}=full, {guids[1]}=full;\nBlue=0x12 : {guids[2]}=full;\n"
    )
    fabric.opensm("h1", "-P", fabric.directory / "partitions")
    assert connected(fabric, "h3", "h4", 8, p_key_index=1)[0].transfer(WRITE) == 0
    for index in (0, 1):
        assert connected(fabric, "h3", "h7", 8, index)[0].transfer(WRITE) == RETRY_EXCEEDED
    assert {(kind, "P_Key" in message) for kind, message in findings(fabric)} == {
        ("no-answer", True)
    }


def test_a_removed_adapter_is_fatal_to_its_programs_and_silent_to_their_peers(serve):
    fabric = serve(sm="builtin")
    one, other = connected(fabric, timeout=8)
    other.receive(8)
    ctl(fabric, "remove-adapter", "h7")
    assert [other.event() for _ in range(3)] == [
        "port error",
        "local catastrophic error",
        "no more",
    ]
    assert other.wait() == str(FLUSHED)
    assert other.transfer(WRITE) == -errno.EIO
    assert one.transfer(WRITE) == RETRY_EXCEEDED


def test_hw_counters_count_requests_and_their_troubles(serve):
    def moved(host):
        folder = "/sys/class/infiniband/mlx5_0/ports/1/hw_counters"
        lines = fabric.out(host, "sh", "-c", f"cd {folder} && grep -v '^0$' *").split()
        pairs = (line.split(":") for line in lines)
        return {name: int(value) for name, value in pairs if name != "lifespan"}

    fabric = serve(sm="builtin")
    one, other = connected(fabric, timeout=8)
    assert [one.transfer(WRITE, MIB), one.transfer(READ), one.transfer(FETCH_ADD)] == [0, 0, 0]
    other.receive(8)
    one.aim(other.address, 1)
    assert [one.transfer(WRITE), one.transfer(WRITE)] == [REMOTE_ACCESS_ERROR, FLUSHED]
    assert moved("h1") == {
        "req_cqe_error": 2,
        "req_cqe_flush_error": 1,
        "req_remote_access_errors": 1,
    }
    assert moved("h7") == {
        "rx_write_requests": 1,
        "rx_read_requests": 1,
        "rx_atomic_requests": 1,
        "resp_remote_access_errors": 1,
        "resp_cqe_error": 1,
        "resp_cqe_flush_error": 1,
    }


def test_a_virtual_function_has_its_own_identity_state_and_end(serve):
    fabric = serve(sm="builtin")
    ctl(fabric, "set-adapter", "h1", "--vfs", 2)
    ctl(fabric, "set-vf", "h1", 0, "--node-guid", "0x1122", "--port-guid", "0x1123")
    shown = fabric.out("h1", "ibv_devinfo", "-v", "-d", "mlx5_1")
    for name in ("../../node_guid", "gids/0"):
        assert fabric.sysfs("h1", name, "mlx5_1") in shown
    assert str(int(fabric.sysfs("h1", "../../device/device", "mlx5_1"), 16)) in shown
    assert "node_guid 0000:0000:0000:1122" in fabric.out("h1", "rdma", "dev", "show", "mlx5_1")
    output, _ = server_and_client(
        fabric, "ibv_rc_pingpong", "-d", "mlx5_1", "-g", 0, "-n", 5, "-e", client="h1"
    )
    assert "GID fe80::1123" in output

    virtual, other = connected(fabric, timeout=8, device=1)
    physical, its_peer = connected(fabric)
    assert [qp["device"] for qp in ctl(fabric, "qps", "h1")] == ["mlx5_0", "mlx5_1"]
    assert [virtual.transfer(WRITE), other.transfer(READ)] == [0, 0]
    ctl(fabric, "set-vf", "h1", 0, "--state", "down")
    assert [virtual.event(), virtual.event()] == ["port error", "LID change"]
    assert "PORT_DOWN" in fabric.out("h1", "ibv_devinfo", "-d", "mlx5_1")
    assert [virtual.transfer(WRITE), other.transfer(READ)] == [RETRY_EXCEEDED] * 2
    ctl(fabric, "set-adapter", "h1", "--vfs", 0)
    assert virtual.event() == "local catastrophic error"
    assert "mlx5_1" not in fabric.out("h1", "rdma", "link")
    assert [physical.transfer(WRITE), its_peer.transfer(WRITE)] == [0, 0]


def test_a_chosen_verb_fails(serve):
    fabric = serve(sm="builtin")
    one, other = connected(fabric)
    ctl(fabric, "fail-verb", "h1", "ibv_reg_mr", "ENOMEM", "--count", "1")
    assert [one.register(3, 1), one.register(3, 1)] == [str(errno.ENOMEM), "0"]
    ctl(fabric, "fail-verb", "h1", "ibv_post_send", "EAGAIN", "--count", "1")
    assert one.transfer(FETCH_ADD) == -errno.EAGAIN
    ctl(fabric, "undo", "all")
    assert one.transfer(FETCH_ADD) == 0
    assert other.word(0) == "1"
    assert findings(fabric) == []


def test_a_broken_qp_flushes_and_its_unread_event_does_not_hold_up_its_destroy(serve):
    fabric = serve(sm="builtin")
    one, other = connected(fabric)
    one.receive(8)
    ctl(fabric, "break-qp", "h1", one.qp)
    assert (one.event(), one.wait()) == ("local work queue catastrophic error", str(FLUSHED))
    ctl(fabric, "break-qp", "h7")
    assert other.destroy() == "0"
    ctl(fabric, "unplug", "h7")
    assert other.event() == "port error"
    missing = ibtwin("ctl", "--socket", fabric.socket, "break-qp", "h7", check=False)
    assert "h7 has no QP" in missing.stderr


def test_a_lowered_limit_shows_and_holds(serve):
    fabric = serve(sm="builtin")
    ctl(fabric, "lower-limit", "h1", "max_qp", "1")
    assert "max_qp:\t\t\t\t1\n" in fabric.out("h1", "ibv_devinfo", "-v")
    Peer(fabric, "h1")
    assert "Cannot allocate memory" in fabric.run("h1", program("verbs_peer"), check=False).stderr
    assert findings(fabric) == [
        ("verb-refused", "ibv_create_qp gave ENOMEM: mlx5_0 has 1 already, and its max_qp is 1.")
    ]


def test_tshark_decodes_every_operation(serve, tmp_path):
    fabric = serve(sm="builtin")
    one, other = connected(fabric)
    path = tmp_path / "data.pcap"
    ctl(fabric, "capture-start", path, "--link", "h7", "--payload-bytes", "4096")
    for _ in range(3):
        other.receive(4096)
    one.fill(9)
    for opcode, length in [
        (WRITE, 2050),
        (SEND, 3000),
        (SEND_WITH_IMM, 5),
        (WRITE_WITH_IMM, 8),
        (READ, 2049),
        (FETCH_ADD, 8),
    ]:
        assert one.transfer(opcode, length) == 0
    one.aim(other.address, 1)
    one.transfer(WRITE)
    ctl(fabric, "capture-stop")

    names = ("bth.opcode", "bth.psn", "bth.destqp", "reth.dmalen", "reth.va", "reth.r_key")
    names += ("atomiceth.swapdt", "atomicacketh.origremdt", "aeth.syndrome", "aeth.msn", "immdt")
    where = "infiniband && !_ws.malformed && !_ws.expert"
    rows = tshark(path, *(f"infiniband.{name}" for name in names), where=where)

    def numbers(*wanted):
        chosen = ([row[names.index(name)] for name in wanted] for row in rows)
        return [tuple(int(value, 0) for value in each) for each in chosen if each[0]]

    assert numbers("bth.opcode", "bth.psn") == [
        *[(6, 0), (7, 1), (8, 2), (17, 2)],
        *[(0, 3), (1, 4), (2, 5), (17, 5)],
        *[(5, 6), (17, 6), (11, 7), (17, 7)],
        *[(12, 8), (13, 8), (14, 9), (15, 10)],
        *[(20, 11), (18, 11), (10, 12), (17, 12)],
    ]
    assert numbers("bth.destqp")[2:4] == [(other.qp,), (one.qp,)]
    assert numbers("reth.dmalen", "reth.va", "reth.r_key")[0] == (2050, other.address, other.key)
    assert numbers("atomiceth.swapdt") == [(1,)]
    assert numbers("atomicacketh.origremdt") == [(0x0909_0909_0909_0909,)]
    assert numbers("aeth.syndrome", "aeth.msn")[-2:] == [(31, 6), (0x62, 6)]
    assert sum("0000feed" in row[-1] for row in rows) == 2
    for packet in packets(path):
        assert packet[-6:] == icrc(packet) + vcrc(packet)


def test_a_capture_keeps_only_so_much_data(serve, tmp_path):
    fabric = serve(sm="builtin")
    path = tmp_path / "data.pcap"
    ctl(fabric, "capture-start", path, "--data-bytes", "10000")
    server_and_client(fabric, "ibv_ud_pingpong", "-n", 50, "-s", 1000, "-g", 0, "-e")
    fabric.run("h1", "smpquery", "nodeinfo", 2)
    (ended,) = ctl(fabric, "capture-stop")

    names = ("frame.len", "frame.cap_len", "infiniband.deth.q_key", "infiniband.grh.paylen")
    rows = tshark(path, *names, where="infiniband.grh")
    # The headers are 68 bytes, and the CRCs 6.
    assert {tuple(int(value, 0) for value in row) for row in rows} == {
        (68 + 1000 + 6, 68 + 128, 0x1111_1111, 20 + 1000 + 4)
    }
    assert (len(rows), ended["left_out"]) == (44, 56)
    assert len(tshark(path, "frame.number", where="infiniband.mad")) == 2
