"""What a release made public is still there."""

import dataclasses

import ibtwin
import pytest
from harness import ROOT
from surface import surface


def test_nothing_that_was_released_is_gone():
    files = sorted((ROOT / "tests/fixtures").glob("surface-*.txt"))
    released = {line for path in files for line in path.read_text().splitlines()}
    assert len(released) > 1000
    assert sorted(released - surface()) == []


def test_help_takes_its_argument_by_the_released_name():
    with ibtwin.Fabric("one-switch", clock="manual") as fabric:
        assert fabric.call("help", verb="unplug").startswith("unplug PORT")
        fabric.call("advance", seconds=2)
        assert fabric.time >= 2


def with_added_keys(value):
    if isinstance(value, dict):
        return {"added_later": 1} | {key: with_added_keys(each) for key, each in value.items()}
    return [with_added_keys(each) for each in value] if isinstance(value, list) else value


def test_results_may_gain_keys(monkeypatch: pytest.MonkeyPatch):
    with ibtwin.Fabric("one-switch", clock="manual") as fabric:
        fabric.hosts[0].port(1).link.unplug()
        fabric.start_trace()
        fabric.hosts[1].agent("directed").ask(ibtwin.Mad.smp(0x11, path=[1]))
        before = dataclasses.asdict(fabric.check_routes(sl=0)), fabric.trace()
        assert before[0]["unreachable"] and before[0]["loads"] and before[1]
        call = fabric.call
        monkeypatch.setattr(fabric, "call", lambda *a, **k: with_added_keys(call(*a, **k)))
        assert (dataclasses.asdict(fabric.check_routes(sl=0)), fabric.trace()) == before
