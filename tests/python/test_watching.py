"""Capture, trace, findings and skipped timeouts from Python."""

import ibtwin
import pytest
from harness import program
from ibtwin import Fabric, Mad
from infiniband_crc import packets

NODE_INFO = 0x11


def lossy_trace(seed):
    with Fabric("two-level", clock="manual", seed=seed) as fabric:
        fabric.start_trace()
        fabric.drop(probability=0.3)
        with fabric["h3"].agent("subnet") as agent:
            for _ in range(20):
                agent.ask(Mad.smp(NODE_INFO), fabric["h7"].lid, timeout=0.1, retries=1)
        return fabric.trace()


def test_a_seed_repeats_its_trace():
    events = lossy_trace(1)
    assert {event.event for event in events} == {"delivered", "dropped", "timeout"}
    assert lossy_trace(1) == events
    assert lossy_trace(2) != events


def test_a_drop_has_its_place_and_reason():
    with Fabric("two-level", clock="manual") as fabric:
        assert fabric.trace() == []
        fabric.start_trace(mgmt_class="directed")
        fabric.skip_timeouts()
        fabric.link("h1").unplug()
        with fabric["h3"].agent("directed") as agent:
            assert agent.ask(Mad.smp(NODE_INFO, path=[1, 1]), timeout=60, retries=1).timed_out
        assert fabric.time == 0
        first, second = fabric.trace(event="dropped", host=fabric["h3"])
        assert first == second
        assert (first.sender, first.place, first.reason) == ("h3:1", "leaf1:1", "link-down")
        assert (first.path, first.attribute, first.receiver) == ("0,1,1", "NodeInfo", None)
        assert fabric.trace(tid=first.tid, last=1)[0].event == "timeout"
        assert str(first).endswith("dropped at leaf1:1: the link is down")


def test_captures(tmp_path):
    with Fabric("two-level") as fabric:
        with fabric.capture(tmp_path / "link.pcap", link=fabric.link("h3")) as capture:
            fabric["h3"].run("smpquery", "-D", "nodeinfo", "0,1", check=True)
        assert capture.stop() == len(list(packets(tmp_path / "link.pcap"))) == 2
        with pytest.raises(ibtwin.Error, match="/dev/full is incomplete: No space"):
            fabric.capture("/dev/full").stop()


def test_findings():
    with Fabric("two-level") as fabric:
        assert fabric.findings() == []
        fabric["h3"].run(program("short_buffer"), check=True)
        (finding,) = fabric.findings()
        assert (finding.kind, finding.process, finding.host) == (
            "short-buffer",
            "short_buffer",
            "h3",
        )
        assert finding.message in str(finding)
