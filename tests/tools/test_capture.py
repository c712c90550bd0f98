"""Captures, as tshark reads them."""

import os

import pytest
from harness import call, ibtwin, program, records
from infiniband_crc import icrc, packets, vcrc
from raw_umad import APP, PORT, SEND, Agent, mad, own_lid, script
from recordings import EXAMPLES, ctl, tshark

# tshark takes every segment to start with a record, and warns of the text that it then finds.
WARNED = "_ws.expert.severity >= warning && !(infiniband.rmpp.segmentnumber > 1)"
DAMAGE = f"_ws.malformed || _ws.expert.severity >= error || !infiniband.mad || ({WARNED})"
FIRST_OR_LAST_SEGMENT = "infiniband.rmpp.rmpptype == 1 && infiniband.rmpp.payloadlength != 0"


def assert_crcs(path):
    for packet in packets(path):
        assert packet[-6:] == icrc(packet) + vcrc(packet)


def test_tshark_decodes_opensm_and_a_table(tmp_path):
    path = tmp_path / "all.pcap"
    words = ("-t", "two-level", "--sm", "opensm", "--host", "h3", "--pcap", path)
    nodes = records(ibtwin("run", *words, "--", "saquery", "NR").stdout)
    assert tshark(path, "frame.number", where=DAMAGE) == []
    assert_crcs(path)

    guids = tshark(
        path,
        "infiniband.nodeinfo.nodeguid",
        "infiniband.lrh.vl",
        where="infiniband.mad.status == 0x8000 && infiniband.nodeinfo.nodeguid",
    )
    # OpenSM asks its own node without a packet.
    others = {int(node["node_guid"], 16) for node in nodes if node["NodeDescription"] != "h1"}
    assert {int(guid, 16) for guid, _ in guids} == others
    assert {int(lane, 0) for _, lane in guids} == {15}

    count = -(-len(nodes) * 112 // 200)
    names = ("infiniband.rmpp.rmpptype", "infiniband.rmpp.segmentnumber")
    transfer = tshark(path, *names, where="infiniband.rmpp.rmpptype > 0")
    data, ack = 1, 2
    assert [(int(kind, 0), int(number, 0)) for kind, number in transfer] == [
        (data, 1),
        (ack, 1),
        *[(data, number) for number in range(2, count + 1)],
        (ack, count),
    ]


def test_the_inventory_shows_its_payload_lengths(serve, tmp_path):
    def lengths(path):
        rows = tshark(path, "infiniband.rmpp.payloadlength", where=FIRST_OR_LAST_SEGMENT)
        return [int(length, 0) for (length,) in rows]

    fabric = serve(EXAMPLES / "dual-port.net", options=("--pcap", tmp_path / "sa.pcap"))
    fabric.run("host", program("inventory"))
    # The example asks for each table twice. The file is read while the fabric runs.
    assert lengths(tmp_path / "sa.pcap") == [376, 156] * 2 + [2144, 164] * 2

    fabric = serve(EXAMPLES / "dual-port.net", sm="none")
    fabric.opensm("host", "--once").process.wait()
    ctl(fabric, "capture-start", tmp_path / "own.pcap")
    fabric.run("host", program("inventory"), "--responder")
    assert lengths(tmp_path / "own.pcap") == [1908, 148] * 2


def test_a_capture_of_a_link_or_host_has_only_its_packets(serve, tmp_path):
    fabric = serve(sm="builtin")
    places = {
        "all": (),
        "link": ("--link", "h1:1"),
        "idle": ("--link", "h7"),
        "host": ("--host", "h3"),
        "switch": ("--host", "leaf1"),
    }
    for name, place in places.items():
        ctl(fabric, "capture-start", tmp_path / name, *place)
    fabric.run("h3", "smpquery", "-D", "nodeinfo", "0,1,1")
    fabric.run("h1", "smpquery", "-D", "nodeinfo", "0,1")
    counts = {
        os.path.basename(each["file"]): each["packets"] for each in ctl(fabric, "capture-stop")
    }
    assert counts == {"all": 4, "link": 4, "idle": 0, "host": 2, "switch": 4}

    fabric.run("h3", "smpquery", "-D", "nodeinfo", "0,1,1")
    assert {name: len(list(packets(tmp_path / name))) for name in places} == counts
    # The switch has moved the hop pointer by the time the first SMP is on h1's cable.
    pointers = [packet[28 + 6] for packet in packets(tmp_path / "link")]
    assert pointers == [2, 2, 1, 1]


def test_a_packet_with_a_grh(serve, tmp_path):
    def send():
        gid = bytes.fromhex((PORT / "gids/0").read_text().replace(":", ""))
        Agent().send(mad(APP, SEND), own_lid(), gid=gid, sl=3)

    path = tmp_path / "grh.pcap"
    fabric = serve(sm="builtin")
    ctl(fabric, "capture-start", path)
    fabric.run("h3", *script(send))
    names = ("lrh.sl", "lrh.pktlen", "grh.paylen", "grh.hoplmt", "grh.dgid", "bth.p_key")
    assert tshark(path, *(f"infiniband.{name}" for name in names), where="!_ws.malformed") == [
        ("3", "82", "280", "9", "fe80::10:6", "65535")
    ]
    assert_crcs(path)


@pytest.mark.parametrize(("option", "what"), [("--pcap", "capture"), ("--trace", "trace")])
def test_a_full_disk_ends_the_file_and_not_the_fabric(option, what):
    done = ibtwin("run", "-t", "two-level", option, "/dev/full", "--", "saquery", "NR")
    assert len(records(done.stdout)) > 12
    assert done.stderr == (
        f"ibtwin: the {what} to /dev/full has ended: No space left on device; the fabric goes on\n"
    )


def test_a_capture_that_runs_out_of_room_ends_after_a_whole_packet(serve, tmp_path):
    def flood():
        agent = Agent()
        for _ in range(14_000):
            agent.send(mad(APP, SEND), 1)

    path = tmp_path / "cut.pcap"
    fabric = serve(sm="builtin")
    ctl(fabric, "capture-start", path)
    room = 4 << 20
    call("prlimit", "--pid", fabric.server.pid, f"--fsize={room}")
    fabric.run("h3", *script(flood))
    (ended,) = ctl(fabric, "capture-stop", path)
    assert ended["error"] == "File too large"
    assert 0 < ended["packets"] == len(list(packets(path)))


def test_a_file_that_cannot_be_written_is_refused(serve, tmp_path):
    done = ibtwin("run", "--pcap", tmp_path / "no" / "x", "--", "true", check=False)
    assert done.returncode == 1
    assert f"cannot write the capture to {tmp_path}/no/x: No such file" in done.stderr

    fabric = serve(sm="builtin", options=("--pcap", tmp_path / "first"))
    os.mkfifo(tmp_path / "pipe")
    for words, cause in [
        (("trace-start", tmp_path / "first"), "is being written already"),
        (("capture-start", tmp_path / "pipe"), "nobody is reading it"),
        (("capture-stop", tmp_path / "other"), "no capture is writing"),
        (("capture-start", tmp_path / "x", "--host", "h1", "--link", "h1"), "not both"),
    ]:
        assert cause in ibtwin("ctl", "--socket", fabric.socket, *words, check=False).stderr
    assert (tmp_path / "first").stat().st_size == 24
    assert not (tmp_path / "x").exists()
