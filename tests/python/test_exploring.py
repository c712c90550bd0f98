"""Exploring, the shared clock and OpenSM's crashes, from Python and from pytest."""

import os
import re
import signal
import sys
from pathlib import Path

import ibtwin
import pytest
from harness import call

TESTS = """
import os, signal
import ibtwin, pytest

def crash(fabric):
    os.kill(fabric.opensm.pid, signal.SIGSEGV)

@pytest.mark.fabric("one-switch", sm="opensm")
def test_crash_in_the_fixture(fabric):
    crash(fabric)

def test_crash_in_a_fabric_of_its_own():
    with ibtwin.Fabric("one-switch", opensm="opensm -D 1") as fabric:
        crash(fabric)

@pytest.mark.opensm_may_crash
@pytest.mark.fabric("one-switch", sm="opensm")
def test_expected_crash(fabric):
    crash(fabric)

@pytest.mark.shards(2)
def test_clean(explore):
    assert explore(episodes=3).episodes == 3

def test_unclean(explore):
    explore(episodes=0, check="false")
"""


def has_no_new_switch(fabric):
    assert len(fabric.switches) == 3, "a switch has come"


def test_a_function_is_the_check_and_the_saved_test_finds_it_again(tmp_path):
    topology = ibtwin.fat_tree(leaves=2, spines=1, hosts_per_leaf=1)
    found = ibtwin.explore(topology, out=tmp_path, check=has_no_new_switch, episodes=12, jobs=2)
    (failure,) = found.failures
    assert (found.episodes, failure.steps, failure.rate) == (12, 1, 1)
    again = ibtwin.replay(failure.file)
    assert again.failed and "a switch has come" in again.text
    assert not ibtwin.replay(failure.file, check=lambda fabric: True).failed
    with pytest.raises(ibtwin.Error, match="no-such-file"):
        ibtwin.replay(tmp_path / "no-such-file")


def test_the_plugin_explores_in_shards_and_fails_the_owner_of_a_crash(tmp_path):
    (tmp_path / "test_inner.py").write_text(TESTS)
    words = ("-m", "pytest", "-p", "ibtwin.pytest_plugin", "--strict-markers", "-rA")
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    report = call(sys.executable, *words, cwd=tmp_path, env=environment, check=False).stdout
    assert sorted(
        re.findall(r"^(PASSED|FAILED|ERROR) test_inner.py::test_(\S+)", report, re.M)
    ) == [
        ("FAILED", "crash_in_a_fabric_of_its_own"),
        ("FAILED", "crash_in_the_fixture"),
        ("FAILED", "unclean"),
        ("PASSED", "clean[shard1]"),
        ("PASSED", "clean[shard2]"),
        ("PASSED", "expected_crash"),
    ], report
    kept = Path(re.search(r"log and output are in (\S+)\. ", report)[1])
    assert "SIGSEGV" in (kept / "output").read_text()


@pytest.mark.opensm_may_crash
def test_a_failover_by_the_shared_clock(start):
    fabric = start("one-switch", opensm=["opensm", "--priority", 5], clock="shared")
    first, second = fabric.opensm, fabric["host3"].start_opensm("--priority", 1)
    fabric.advance(100)
    assert (first.state, second.state, first.status, first.crash) == (
        "master",
        "standby",
        None,
        None,
    )
    os.kill(first.pid, signal.SIGABRT)
    before = fabric.time
    fabric.wait_until(lambda: second.state == "master", timeout=120)
    assert fabric.time - before > 40
    fabric.wait_for_sm()
    assert fabric.port("host1").sm_lid == fabric.port("host3").lid
    assert (first.status, first.crash[:7], "Priority = 5" in first.output) == (134, "SIGABRT", True)
