"""Patches, take-overs, service times and holds, as the real tools and OpenSM see them."""

import re
import subprocess
import sys
import threading
from dataclasses import replace

import ibtwin
import pytest
from harness import call, fields, records
from ibtwin import Mad

PATIENT = ("-t", 60_000)
NODE_DESCRIPTION, NODE_INFO, PORT_INFO, PORT_COUNTERS = 0x10, 0x11, 0x15, 0x12


@pytest.fixture
def net(start):
    return start("two-level")


@pytest.fixture
def manual(start):
    return start("two-level", clock="manual")


def out(net, *words, host="h3"):
    return net[host].run(*words, check=True).stdout


def shown(net, *words, host="h3"):
    return fields(out(net, *words, host=host))


def spawn(net, *words):
    return net["h3"].spawn(*words, stdout=subprocess.PIPE, stderr=subprocess.PIPE)


def get_counters(port):
    return Mad(0x04, 1, PORT_COUNTERS, payload=bytes(41) + bytes([port]))


# Patches.


# libibmad reads these from the wrong half of their word.
MISREAD = {"PortInfoExtended": "[HN]DRFEC", "PortCounters": "QP1Dropped"}


def as_number(text):
    return int(text, 0) if re.fullmatch(r"0x[0-9a-f]+|0|[1-9]\d*", text) else None


@pytest.mark.parametrize(
    ("attribute", "node", "words", "least"),
    [
        ("NodeInfo", "h12", ("smpquery", "nodeinfo"), 12),
        ("SwitchInfo", "leaf2", ("smpquery", "switchinfo"), 18),
        ("PortInfo", "h12", ("smpquery", "-K", "portinfo"), 51),
        ("PortInfoExtended", "h12", ("smpquery", "pie"), 6),
        ("MlnxExtPortInfo", "h12", ("smpquery", "mlnxextportinfo"), 4),
        ("PortCounters", "h12", ("perfquery",), 20),
        ("PortCountersExtended", "h12", ("perfquery", "-x"), 25),
        ("PortExtendedSpeedsCounters", "h12", ("perfquery", "-T"), 19),
        ("PortXmitDiscardDetails", "h12", ("perfquery", "-D"), 6),
    ],
)
def test_each_name_that_a_tool_prints_patches_its_own_line(net, attribute, node, words, least):
    """Each field is all ones where a bit of its index is set, so a few queries tell all apart."""
    device = net[node]

    def query():
        text = out(net, *words, device.lid, 1)
        return dict(re.findall(r"^(\w+):\.+(.*)", text, re.M))

    names = [name for name in query() if not re.match(MISREAD.get(attribute, "$"), name)]
    assert len(names) >= least
    ones = {}
    for name in names:
        with pytest.raises(ibtwin.Error, match="value must be a whole number") as refusal:
            device.patch(attribute, name, -1)
        limit = re.search(r" to (\d+)", str(refusal.value))
        ones[name] = int(limit[1]) if limit else 2**64 - 1

    def with_ones(chosen):
        for name in names:
            device.patch(attribute, name, ones[name] if name in chosen else 0)
        lines = query()
        net.undo_all()
        return lines

    low, high = with_ones([]), with_ones(names)
    for name in names:
        assert low[name] != high[name], name
        if as_number(low[name]) == 0 and as_number(high[name]) is not None:
            assert as_number(high[name]) == ones[name], name
    for bit in range(len(names).bit_length()):
        chosen = [name for index, name in enumerate(names) if index >> bit & 1]
        lines = with_ones(chosen)
        for name in names:
            assert lines[name] == (high if name in chosen else low)[name], name


def test_a_patch_changes_only_the_answers_that_it_selects(net):
    leaf = net["leaf2"]

    def mtu_caps():
        return [shown(net, "smpquery", "portinfo", leaf.lid, port)["MtuCap"] for port in (1, 2)]

    with leaf.patch("PortInfo", "mtu_cap", 3, port=2) as patch:
        assert mtu_caps() == ["4096", "1024"]
        assert shown(net, "smpquery", "portinfo", net["leaf1"].lid, 2)["MtuCap"] == "4096"
    assert patch.hits == 1
    with leaf.patch("PortInfo", (332, 4), 1, modifier=1, count=1):
        assert mtu_caps() + mtu_caps() == ["256", "4096", "4096", "4096"]
    with leaf.patch("PortCounters", "symbol_error", 513, port=2):
        counts = [shown(net, "perfquery", leaf.lid, port)["SymbolErrorCounter"] for port in (1, 2)]
        assert counts == ["0", "513"]
        assert leaf.port(2).counters["symbol_error"] == 0


def test_a_patch_by_bits_may_lie_across_nine_bytes(net):
    net["h12"].patch("GUIDInfo", (68, 64), 0xFEDC_BA98_7654_3211)
    with net["h3"].agent("subnet") as agent:
        data = agent.ask(Mad.smp(0x14), net["h12"].lid).data
    assert data[8:18].hex() == "0fedcba9876543211000"


def test_a_patch_reaches_the_nodes_own_host(net):
    net["h3"].patch("NodeDescription", "NodeDescription", "größer")
    net["h3"].patch("PortCounters", "LinkDownedCounter", 9)
    with net["h3"].agent("directed") as agent:
        assert agent.ask(Mad.smp(NODE_DESCRIPTION, path=[])).data.rstrip(b"\0").decode() == "größer"
    assert out(net, "cat", "/sys/class/infiniband/mlx5_0/ports/1/counters/link_downed") == "9\n"


def test_opensm_believes_a_patch_and_its_own_answers_take_one(start):
    net = start("two-level", sm="none")
    net["h12"].patch("PortInfo", "MtuCap", 2)
    net["h1"].start_opensm()

    def path_mtu(host):
        text = out(net, "saquery", "-p", "--src-to-dst", f"{net['h3'].lid}:{net[host].lid}")
        return records(text)[0]["mtu"]

    assert (path_mtu("h11"), path_mtu("h12")) == ("0x85", "0x82")
    net["h1"].patch("SMInfo", "Priority", 13)
    net["h1"].patch("PathRecord", (442, 6), 3)
    assert "priority 13 state 3" in out(net, "sminfo")
    assert "priority 13 state 3" in out(net, "sminfo", "-D", "0", host="h1")
    assert records(out(net, "saquery", "-p", "--src-to-dst", "2:1"))[0]["rate"] == "0x83"


@pytest.mark.parametrize(
    ("arguments", "options", "complaint"),
    [
        (("PortInfo", "MtuCup", 1), {}, 'a field of PortInfo such as "MtuCap"'),
        (("PortInfo", "MtuCap", 16), {}, "from 0 to 15, not"),
        (("PortInfo", (505, 8), 1), {}, "the attribute's 512 bits"),
        (("PortInfo", (8, 0), 0), {}, "the attribute's 512 bits"),
        (("PortInfo", (4, 72), "x"), {}, "whole bytes for a text"),
        (("PortInfo", "Lid", 1), {"port": 2}, "port must be a whole number from 1 to 1"),
        (("NodeDescription", "NodeDescription", "x" * 65), {}, "a text of up to 64 bytes"),
        (("GUIDInfo", "Guid", 1), {}, "no field of GUIDInfo has a name"),
        (("ClassPortInfo", "CapMask", 1), {}, "patch needs a class"),
    ],
)
def test_a_wrong_patch_is_refused(manual, arguments, options, complaint):
    with pytest.raises(ibtwin.Error, match=complaint):
        manual["h12"].patch(*arguments, **options)
    assert manual.call("faults") == []


# Taking over.


def test_python_answers_an_attribute_that_the_firmware_lacks(net):
    asked = []

    def random_table(request):
        asked.append((request.title, request.sender, request.modifier))
        return bytes.fromhex("cafe0007")

    query = ("smpdump", net["leaf2"].lid, 0x1A, 5)
    with net["leaf2"].take_over(random_table, attribute="RandomForwardingTable") as taken:
        assert re.fullmatch(r"cafe 0007(\s+0000){30}\s*", out(net, *query))
        assert shown(net, "smpquery", "nodeinfo", net["leaf2"].lid)["NumPorts"] == "8"
    assert (asked, taken.hits) == ([("subnet Get(RandomForwardingTable)", "h3:1", 5)], 1)
    assert out(net, *query).split()[:2] == ["0000", "0000"]


def test_python_takes_a_whole_class_and_builds_on_the_firmware(net):
    def double_the_errors(request):
        if request.mad.attribute == PORT_COUNTERS:
            assert request.ask_firmware()
            request["SymbolErrorCounter"] *= 2
        elif request.mad.attribute == 0x1D:
            request.answer(status="busy")

    net["h12"].port(1).set_counter("symbol_error", 21)
    with net["h12"].take_over(double_the_errors, mgmt_class="performance"):
        assert shown(net, "perfquery", net["h12"].lid, 1)["SymbolErrorCounter"] == "42"
        done = net["h3"].run("perfquery", "-e", "-x", net["h12"].lid, 1)
        assert "error status 0x1;" in done.stderr


def test_python_answers_a_class_that_would_go_to_the_host(net):
    with net["leaf2"].take_over(lambda request: b"python.example", mgmt_class=0x32):
        assert "Pong from python.example (Lid" in out(net, "ibping", "-c", 1, net["leaf2"].lid)


def test_opensm_configures_a_switch_and_its_own_port_through_python(start):
    net = start("two-level", sm="none")
    blocks, own_states = {}, []

    def note_block(request):
        blocks[request.modifier] = request.data

    net["leaf2"].take_over(note_block, attribute="LinearForwardingTable", method="Set")
    net["h1"].take_over(
        lambda request: own_states.append(request["LinkState"]), method="Set", attribute="PortInfo"
    )
    net["h12"].take_over(lambda request: b"made up", attribute="NodeDescription")
    net["h1"].start_opensm(config="transaction_timeout 20000")
    table = net["leaf2"].forwarding_table
    assert len(table) == 20
    assert table == {lid: port for lid, port in enumerate(blocks[0]) if port != 255}
    assert own_states[-2:] == [3, 4]
    assert records(out(net, "saquery", "NR", net["h12"].lid))[0]["NodeDescription"] == "made up"


def test_a_handlers_exception_loses_the_request_and_comes_out_of_undo(manual, caplog):
    taken = manual["h12"].take_over(lambda request: bytes(1 // request.modifier))
    with manual["h3"].agent("subnet") as agent:
        assert agent.ask(Mad.smp(NODE_INFO, 0), manual["h12"].lid).timed_out
        assert agent.ask(Mad.smp(NODE_INFO, 1), manual["h12"].lid).data == bytes(64)
    with pytest.raises(ZeroDivisionError):
        taken.undo()
    assert "the handler failed on <HeldMad 1: subnet Get(NodeInfo) from h3:1" in caplog.text
    assert manual.call("faults") == []


@pytest.mark.parametrize("end", ["undo_all", "close"])
def test_a_handlers_thread_ends_with_its_fault(net, end):
    before = set(threading.enumerate())
    net["h12"].take_over(lambda request: None)
    (thread,) = set(threading.enumerate()) - before
    getattr(net, end)()
    thread.join(60)
    assert not thread.is_alive()


def test_python_may_end_while_a_handler_serves():
    done = call(sys.executable, "-c", "import ibtwin; ibtwin.Fabric()['host1'].take_over(print)")
    assert (done.returncode, done.stderr) == (0, "")


# Service times and queues.


def tids_answered(agent):
    return [mad.tid & 0xFF for mad in iter(agent.poll, None) if not mad.timed_out]


def test_the_firmware_serves_in_turn_and_drops_what_finds_its_queue_full(manual):
    leaf = manual["leaf2"]
    entry = manual.route("h3", "leaf2").links[-1].ends[1]
    leaf.slow_firmware(0.01, queue=2)
    with manual["h3"].agent("subnet") as smps, manual["h3"].agent("performance") as gmps:
        for tid in range(1, 6):
            smps.send(Mad(0x01, 1, NODE_INFO, tid=tid), leaf.lid, timeout=9)
        for tid in range(6, 9):
            gmps.send(Mad(0x04, 1, 1, tid=tid), leaf.lid, timeout=9)
        answers = []
        for step in (0.009_999, 0.000_001, 0.01, 0.01, 0.01, 0.01, 1):
            manual.advance(step)
            answers.append(tids_answered(smps) + tids_answered(gmps))
    assert answers == [[], [1], [2], [3], [6], [7], []]
    assert (entry.counters["VL15_dropped"], leaf.port(0).counters["VL15_dropped"]) == (2, 0)


def test_perfquery_counts_what_a_full_queue_dropped(net):
    lid = net["h12"].lid
    with net["h12"].slow_firmware(3600, queue=1) as slow:
        with net["h3"].agent("subnet") as smps, net["h3"].agent("performance") as gmps:
            for tid in range(5):
                smps.send(Mad(0x01, 1, NODE_INFO, tid=tid), lid)
            for tid in range(8):
                gmps.send(Mad(0x04, 1, 1, tid=tid), lid)
        assert net["h3"].run("smpquery", "-t", 20, "nodeinfo", lid).returncode != 0
    counters = shown(net, "perfquery", "-x", lid, 1)
    # smpquery tries again only if the kernel's timeout comes before its own, which is as long.
    tries = slow.hits - 5 - 8
    assert tries in (1, 2, 3)
    assert (int(counters["VL15Dropped"]), int(counters["QP1Dropped"])) == (3 + tries, 7)


@pytest.mark.parametrize(("window", "overflows"), [(1, False), (16, True)])
def test_opensms_window_decides_whether_a_slow_switch_drops(start, window, overflows):
    net = start("two-level", sm="none")
    slow = net["leaf1"].slow_firmware(0.005, queue=3, attribute="PortInfo", method="Get")
    net["h1"].start_opensm("--maxsmps", window, config="transaction_retries 20")
    net.wait_until(lambda: net.reachable("h3", "h12"))
    port = net["h1"].port(1).peer.number
    dropped = int(shown(net, "perfquery", net["leaf1"].lid, port)["VL15Dropped"])
    assert (dropped > 0) == overflows
    assert slow.hits - dropped >= 9


def test_a_slow_firmware_keeps_its_own_host_waiting_but_drops_nothing_of_it(manual):
    manual["h3"].slow_firmware(0.01, queue=0)
    with manual["h3"].agent("directed") as agent:
        for tid in (1, 2, 3):
            agent.send(Mad(0x81, 1, NODE_INFO, payload=bytes(8) + b"\xff" * 4, tid=tid), timeout=9)
        manual.advance(0.025)
        assert tids_answered(agent) == [1, 2]
        manual.undo_all()
        assert tids_answered(agent) == [3]


def test_skipping_timeouts_spares_a_request_that_waits(manual):
    manual.skip_timeouts()
    manual["h12"].slow_firmware(0.5)
    hold = manual["h12"].hold()
    with manual["h3"].agent("subnet") as agent:
        agent.send(Mad(0x01, 1, NODE_INFO, tid=1), manual["h12"].lid, timeout=9)
        manual.advance(1)
        hold.undo()
        agent.send(Mad(0x01, 1, NODE_INFO, tid=2), manual["h12"].lid, timeout=9)
        manual.advance(1)
        assert tids_answered(agent) == [1, 2]


def test_a_reboot_loses_what_waits(manual):
    h12 = manual["h12"]
    h12.slow_firmware(1, attribute="NodeInfo")
    hold = h12.hold(attribute="PortInfo")
    with manual["h3"].agent("subnet") as agent:
        agent.send(Mad(0x01, 1, NODE_INFO, tid=1), h12.lid, timeout=9)
        agent.send(Mad(0x01, 1, PORT_INFO, tid=2), h12.lid, timeout=9)
        h12.reboot()
        hold.next().release()
        agent.send(Mad(0x01, 1, NODE_INFO, tid=3), h12.lid, timeout=9)
        manual.advance(5)
        assert tids_answered(agent) == [3]


# Holding.


def test_held_mads_go_on_in_the_order_that_the_user_chooses(manual):
    with manual["h3"].agent("subnet") as agent:
        with manual["h12"].hold(count=5) as hold:
            for tid in range(1, 7):
                agent.send(Mad(0x01, 1, NODE_INFO, tid, tid=tid), manual["h12"].lid, timeout=9)
            assert tids_answered(agent) == [6]
            first, second, third = hold.next(), hold.next(), hold.next()
            third.release()
            second.discard()
            first.release()
            assert tids_answered(agent) == [3, 1]
            assert [each.modifier for each in hold.waiting] == [4, 5]
            with pytest.raises(ibtwin.Error, match="no longer held"):
                first.release()
        assert tids_answered(agent) == [4, 5]


def test_an_answer_can_be_held_and_changed_on_its_way_back(net):
    hold = net.hold(sender="h12", method="GetResp")
    query = spawn(net, "smpquery", *PATIENT, "nodeinfo", net["h12"].lid)
    answer = hold.next(60)
    assert (answer.sender, answer.receiver, answer.mad.lid) == ("h12:1", "h3:1", net["h12"].lid)
    assert answer["Guid"] == answer[96, 64] == net["h12"].guid
    with pytest.raises(ibtwin.Error, match=r"GetResp\(NodeInfo\), which takes no answer"):
        answer.answer()
    answer["DevId"] = 0xBEEF
    assert query.poll() is None
    answer.release()
    assert fields(query.communicate()[0])["DevId"] == "0xbeef"


def test_opensm_is_stepped_through_a_ports_states(start):
    def state_in_sysfs():
        return out(net, "cat", "/sys/class/infiniband/mlx5_0/ports/1/state", host="h12").split()[1]

    net = start("two-level", sm="none")
    port = net["h12"].port(1)
    hold = port.node.hold(attribute="PortInfo", method="Set")
    net["h1"].start_opensm(config="transaction_timeout 60000", wait=False)
    steps = []
    while port.state != "Active":
        request = hold.next(60)
        before = state_in_sysfs()
        request.release()
        steps.append((before, request["LinkState"], state_in_sysfs()))
        assert port.lid == request["Lid"] != 0
    assert steps[0] == ("INIT", 0, "INIT")
    assert steps[-2:] == [("INIT", 3, "ARMED"), ("ARMED", 4, "ACTIVE")]


def test_ctl_holds_shows_and_answers(net):
    def ctl(*words):
        return call(ibtwin.connection.COMMAND, "ctl", "--socket", net.socket, *words)

    ctl("take-over", "h12", "--attribute", "NodeInfo")
    query = spawn(net, "smpquery", *PATIENT, "nodeinfo", net["h12"].lid)
    assert re.search(r"h3:1 +h12:1 +subnet Get\(NodeInfo\)", ctl("held", "--timeout", "60").stdout)
    assert "NumPorts: 0\n" in ctl("show-held").stdout
    assert ctl("ask-firmware").stdout == "answered: true\n"
    assert "NumPorts: 1\n" in ctl("show-held").stdout
    ctl("edit-held", "1", "NumPorts", "200")
    ctl("answer")
    lines = fields(query.communicate()[0])
    assert (lines["NumPorts"], int(lines["Guid"], 16)) == ("200", net["h12"].guid)
    with pytest.raises(ibtwin.Error, match="release: no MAD is being held"):
        net.call("release")


def test_a_snapshot_keeps_the_faults_with_what_is_left_of_their_counts(start, net, tmp_path):
    net["h12"].patch("NodeDescription", "NodeDescription", "patched", count=2)
    net["h11"].slow_firmware(3600, queue=0)
    net["h10"].take_over(mgmt_class="performance")
    assert out(net, "smpquery", "nodedesc", net["h12"].lid).endswith(".patched\n")
    net.call("snapshot", file=tmp_path / "saved.json")

    again = start(tmp_path / "saved.json", clock="manual")
    with again["h3"].agent("subnet") as smps, again["h3"].agent("performance") as gmps:
        texts = [smps.ask(Mad.smp(NODE_DESCRIPTION), again["h12"].lid).data for _ in range(2)]
        assert [text.startswith(b"patched") for text in texts] == [True, False]
        for _ in range(2):
            assert smps.ask(Mad.smp(NODE_INFO), again["h11"].lid).timed_out
        assert again["h11"].port(1).counters["VL15_dropped"] == 1
        gmps.send(get_counters(1), again["h10"].lid)
    assert [each["to"] for each in again.call("held")] == ["h10:1"]


# What a busy response carries.


def test_a_busy_response_is_the_request_with_a_status(manual):
    manual.respond("busy")
    with manual["h3"].agent("directed") as agent:
        busy = agent.ask(Mad.smp(PORT_INFO, path=[1]))
        assert (busy.method, busy.status, busy.data) == (0x81, 0x8001, bytes(64))
        busy = agent.ask(Mad.smp(PORT_INFO, path=[1], data=bytes(range(64))))
        assert (busy.method, busy.status, busy.data) == (0x81, 0x8001, bytes(range(64)))


def test_a_busy_sa_sends_what_opensm_sends_with_its_own_errors(start):
    net = start("two-level", sm="opensm")
    # After the RMPP header: an SM_Key, an AttributeOffset, a mask that is too small and a record.
    payload = bytes(12) + bytes.fromhex(f"{1:016x} 0008 0000 {2:016x}") + b"record"
    get_table, get_multi = (
        Mad(0x03, method, attribute, payload=payload, class_version=2)
        for method, attribute in [(0x12, 0x35), (0x14, 0x3A)]
    )
    with net["h3"].agent("sa") as agent:
        for request in (get_table, get_multi):
            error = agent.ask(request, net["h1"].lid, timeout=60)
            with net.respond("busy", mgmt_class="sa"):
                busy = agent.ask(request, net["h1"].lid)
            assert (error.status > 0xFF, busy.status) == (True, 1)
            assert replace(busy, status=error.status, tid=error.tid) == error
