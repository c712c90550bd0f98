"""`ibtwin explore` and `ibtwin replay`."""

import json
import sys
from pathlib import Path

import pytest
from harness import ROOT, call, ibtwin

SAVED = sorted((ROOT / "tests/replays").glob("*.json"))
# It fails once the fabric has a node that was not there at the start.
NO_NEW_NODE = "! ibtwin ctl nodes | grep new-switch"


@pytest.fixture(scope="module")
def debians_opensm():
    if "OpenSM 3.3.23" not in call("/usr/sbin/opensm", "--version").stdout:
        pytest.skip("these bugs are those of OpenSM 3.3.23")


def explore(folder, *options, episodes, **more):
    words = ("explore", "--json", "--out", folder, "--episodes", episodes, "--time", 600)
    done = ibtwin(*words, "--jobs", 2, *options, check=False, timeout=900, **more)
    assert done.returncode in (0, 1), done.stderr
    result = json.loads(done.stdout)
    assert done.returncode == bool(result["failures"])
    return result


def replay(*words):
    return ibtwin("replay", *words, check=False)


def steps_of(failure):
    return json.loads(Path(failure["file"]).read_text())["steps"]


def test_it_finds_shrinks_and_saves_the_crash_of_nue(tmp_path, debians_opensm):
    subject = ("-t", "ring:switches=5", "--opensm", "opensm -Q -R nue")
    failure = explore("out", *subject, episodes=16, cwd=tmp_path)["failures"][0]
    assert (failure["file"], failure["steps"]) == (str(tmp_path / "out/1.json"), 1)
    assert "SIGSEGV" in failure["signature"] and failure["rate"] >= 0.9
    assert steps_of(failure)[0]["do"][0].endswith("--attribute PortInfo --method Set")
    assert "Set(PortInfo)" in (tmp_path / "out/1/trace.txt").read_text()
    assert "nue" in (tmp_path / "out/1/opensm0.log").read_text()
    assert replay(failure["file"]).returncode == 1
    assert replay(failure["file"], "--opensm", "opensm -R updn").returncode == 0
    test = call(sys.executable, "-m", "pytest", "out", cwd=tmp_path, check=False).stdout
    assert "FAILED out/test_failure_1.py" in test and "SIGSEGV" in test


def test_it_finds_the_crash_between_a_switch_s_discovery_and_its_routing(tmp_path, debians_opensm):
    # A shard reaches the schedules of several steps sooner.
    found = explore(tmp_path, "--sm", "opensm", "--shard", "3/4", episodes=20)["failures"]
    (crash,) = (failure for failure in found if "SIGSEGV" in failure["signature"])
    commands = [command.split() for step in steps_of(crash) for command in step["do"]]
    assert crash["steps"] == 2
    assert [words[-1] for words in commands if words[0] == "sa-query"] == [
        "LinearForwardingTableRecord"
    ]


@pytest.mark.parametrize("file", SAVED, ids=lambda file: file.stem)
def test_a_saved_failure_comes_again(file, debians_opensm):
    done = replay(file)
    kind = json.loads(file.read_text())["signature"].split(" in ")[0]
    assert (done.returncode, done.stdout.startswith(kind)) == (1, True), done.stdout + done.stderr


@pytest.mark.parametrize("topology", ["small-fat-tree", "two-level", "ring:switches=4"])
def test_the_built_in_manager_ends_clean(tmp_path, topology):
    result = explore(tmp_path, "-t", topology, episodes=60)
    assert (result["episodes"], result["failures"], result["unconfirmed"]) == (60, [], [])


def test_a_check_makes_any_program_the_subject(tmp_path):
    (failure,) = explore(tmp_path, "--check", NO_NEW_NODE, episodes=12)["failures"]
    assert failure["signature"] == "the check fails with status 1"
    assert [step["do"][0].split()[0] for step in steps_of(failure)] == ["add-node"]
    assert len(steps_of(failure)[0]["do"]) == 1
    assert "new-switch" in (tmp_path / "1/check.output").read_text()
    assert replay(failure["file"]).returncode == 1
    assert replay(failure["file"], "--check", "true").returncode == 0


def test_shards_together_run_what_the_whole_campaign_does(tmp_path):
    def episodes(name, *options, count):
        check = f"ibtwin ctl --json events >>{tmp_path / name}"
        explore(tmp_path, "--check", check, "--seed", 7, *options, episodes=count)
        lines = (tmp_path / name).read_text().splitlines()
        # The first is the run without faults. A step's faults may end in any order.
        return [sorted(each["event"] for each in json.loads(line)) for line in lines[1:]]

    whole = episodes("whole", count=12)
    shards = [episodes(f"shard{each}", "--shard", f"{each}/2", count=6) for each in (1, 2)]
    assert len({tuple(each) for each in whole}) > 8
    assert sorted(shards[0] + shards[1]) == sorted(whole)


def test_a_step_starts_at_the_nth_smp_of_its_kind(tmp_path):
    def status_with(nth):
        on = {"node": "leaf1", "method": "Set", "attribute": "PortInfo", "nth": nth}
        step = {"phase": "bring-up", "on": on, "do": ["reboot leaf1"]}
        check = "! ibtwin ctl events | grep reboot"
        changes = {"steps": [step], "opensm": "opensm", "topology": "small-fat-tree"}
        changes |= {"check": check, "signature": "the check fails with status 1"}
        (tmp_path / "step.json").write_text(json.dumps(json.loads(SAVED[0].read_text()) | changes))
        return replay(tmp_path / "step.json", "--attempts", 1).returncode

    assert (status_with(3), status_with(1000)) == (1, 0)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"version": 2}, "it has version 2"),
        ({"format": "other"}, "no file that `ibtwin explore` has written"),
        ({"steps": [{"phase": "later", "do": []}]}, "step 1: "),
        ({"steps": [{"phase": "live", "do": ["unplug nobody"]}]}, "a step was refused"),
        ({"opensm": "./no-such-opensm"}, "no-such-opensm: command not found"),
        ({"opensm": "false"}, "ends with status 1 before it has sent anything"),
    ],
)
def test_what_cannot_be_replayed_has_status_2(tmp_path, changes, message):
    (tmp_path / "bad.json").write_text(json.dumps(json.loads(SAVED[0].read_text()) | changes))
    done = replay(tmp_path / "bad.json", "--attempts", 1)
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr
