"""The trace, and skipping timeouts, with real tools."""

import json
import re

from harness import ibtwin, program, wait_until
from raw_umad import APP, GET, NEVER, Agent, mad, script
from recordings import EXAMPLES, ctl


def outcomes(fabric, *words):
    return [(each["event"], each["place"], each["reason"]) for each in ctl(fabric, "trace", *words)]


def test_a_line_for_each_mad(tmp_path):
    path = tmp_path / "trace"
    words = ("-t", "two-level", "--host", "h3", "--trace", path)
    ibtwin("run", *words, "--", "smpquery", "-D", "portinfo", "0,1", "3")
    lines = [re.sub(r"^\d+\.\d{6} |0x\w{16}", "", line) for line in path.read_text().splitlines()]
    assert lines[-2:] == [
        "h3:1 > leaf1:0 directed Get(PortInfo) modifier 0x3 path 0,1 tid ",
        "leaf1:0 > h3:1 directed GetResp(PortInfo) modifier 0x3 path 0,1 tid  status 0",
    ]


def test_json_lines_are_there_while_it_runs_and_filters_choose(serve, tmp_path):
    path = tmp_path / "trace.jsonl"
    fabric = serve(sm="builtin", options=("--trace", path))
    fabric.run("h3", "smpquery", "-D", "nodeinfo", "0,1")
    fabric.run("h7", "perfquery", fabric.lid("h1"), "1")
    events = ctl(fabric, "trace")
    assert [json.loads(line) for line in path.read_text().splitlines()] == events

    def chosen(*words):
        return [(each["sender"], each["method"]) for each in ctl(fabric, "trace", *words)]

    first = [("h3:1", "Get"), ("leaf1:0", "GetResp")]
    counters = [("h7:1", "Get"), ("h1:1", "GetResp")]
    assert chosen("--host", "h3") == chosen("--class", "subnet") == first
    assert chosen("--tid", events[0]["tid"]) == first
    assert chosen("--attribute", "PortCounters") == chosen("--last", "2") == counters
    assert chosen("--class", "performance", "--method", "Get") == counters[:1] * 2
    assert chosen("--event", "dropped") == []

    ctl(fabric, "trace-start", "--limit", "1", "--method", "Get")
    fabric.run("h3", "ibnetdiscover")
    assert chosen() == first[:1]
    (ended,) = ctl(fabric, "trace-stop")
    fabric.run("h7", "ibnetdiscover")
    assert chosen() == first[:1]
    assert ended["events"] == len(path.read_text().splitlines()) > 100


def test_the_inventory_is_counted(serve):
    fabric = serve(EXAMPLES / "dual-port.net")
    assert ctl(fabric, "trace") == []
    ctl(fabric, "trace-start", "--event", "reassembled")
    fabric.run("host", program("inventory"))
    events = ctl(fabric, "trace")
    assert [(each["segments"], each["bytes"], each["records"]) for each in events] == [
        (2, 392, 3),
        (10, 2000, 27),
    ]
    assert events[0]["text"].endswith(": reassembled 2 segments, 392 bytes, 3 records")
    assert ctl(fabric, "findings") == []


def test_a_wrong_m_key_is_named(serve):
    fabric = serve(sm="none", options=("--skip-timeouts",))
    fabric.opensm("h1", config="m_key 0x5ec2e7\nm_key_protection_level 2\n")
    ctl(fabric, "trace-start", "--host", "h3", "--attribute", "NodeInfo")
    assert fabric.run("h3", "smpquery", "-D", "nodeinfo", "0,1", check=False).returncode != 0
    assert outcomes(fabric)[:2] == [("dropped", "leaf1:0", "m-key"), ("timeout", None, None)]


def test_a_lost_request_times_out_without_the_wait(serve):
    def ask(lid):
        agent = Agent()
        agent.send(mad(APP, GET), lid, timeout=NEVER, retries=2)
        report = agent.receive()
        print(report.status, len(report.mad))

    fabric = serve(sm="builtin", options=("--skip-timeouts",))
    ctl(fabric, "trace-start")
    assert fabric.out("h3", *script(ask, 999)) == "110 24\n"
    assert outcomes(fabric) == [*[("dropped", "leaf1:3", "no-route")] * 3, ("timeout", None, None)]


def test_opensm_gets_past_a_deaf_node_without_its_timeouts(serve):
    fabric = serve(sm="none", options=("--skip-timeouts",))
    ctl(fabric, "silence", "h7")
    ctl(fabric, "trace-start", "--event", "timeout")
    fabric.opensm("h1", "--timeout", str(NEVER), wait=False)
    wait_until(lambda: fabric.sysfs("h12", "state") == "4: ACTIVE")
    assert outcomes(fabric, "--last", "1") == [("timeout", None, None)]
