"""`ibtwin ctl`: its output, its statuses, scripts and the prompt."""

import json
import os
import pty
import re
import shutil
import subprocess

import pytest
from harness import IBTWIN, ibtwin


@pytest.fixture
def ctl(serve):
    fabric = serve(sm="builtin")

    def call(*words, **options):
        return ibtwin("ctl", "--socket", fabric.socket, *words, **options)

    call.fabric = fabric
    return call


def test_ibtracert_goes_round_the_gap_inside_run():
    script = """lid() { ibtwin ctl port $1 | sed -n 's/^lid: //p'; }
        ibtwin ctl unplug spine1:4 >/dev/null
        for host in h10 h11 h12; do ibtracert $(lid h1) $(lid $host); done"""
    trace = ibtwin("run", "-t", "two-level", "--", "sh", "-ec", script).stdout
    assert re.findall(r'"(spine\d)"', trace) == ["spine2"] * 3


def test_json_before_or_after_the_command(ctl):
    assert json.loads(ctl("--json", "unplug", "leaf4:7").stdout) == {"fault": 1}
    status = json.loads(ctl("status", "--json").stdout)
    assert (status["nodes"], status["links_active"], status["links_down"]) == (19, 21, 1)
    assert ctl("faults").stdout.splitlines()[1].split() == ["1", "-", "unplug", "leaf4:7"]
    ctl("plug", "spine1:4")
    assert json.loads(ctl("--json", "faults").stdout) == []


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("unplg h1", 'the nearest are "unplug"'),
        ("unplug", "unplug needs its port; usage: unplug PORT"),
        ("unplug h1 h2", 'unexpected "h2"'),
        ("unplug leaf1:9", "leaf1 has no port 9"),
        ("unplug leaf1:5", "leaf1:5 has no cable"),
        ("drop --chance 1", "drop has no option --chance"),
        ("drop --count", "--count needs a value"),
        ("degrade h1 --width -1", "width must be one of 1, 2, 4, 8, 12, 1x"),
        ("degrade h1 --width 1.2", "not '1.2'"),
        ("respond -1", "status must be a number up to 0x7fff"),
        ("undo 1", "no fault has been made"),
        ("sm-kill", "no OpenSM has been started"),
    ],
)
def test_a_failure_is_one_line_and_status_1(ctl, words, message):
    done = ctl(*words.split(), check=False)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert message in done.stderr


@pytest.mark.parametrize("seed", ["99999999999999999999999", "0x10000000000000000", "-1", "1.5"])
def test_a_seed_out_of_range_is_refused(seed):
    done = ibtwin("run", f"--seed={seed}", "--", "true", check=False)
    assert done.returncode == 2 and "no whole number from 0 to 18446744073709551615" in done.stderr


def test_a_guid_names_the_node_that_has_it_now(ctl):
    def node(name):
        return json.loads(ctl("--json", "node", name).stdout)

    old = node("h2")["guid"]
    ctl("set-guid", "h2", "0x900340")
    assert [node(name)["node"] for name in ("0x900340", "0x900341", old)] == ["h2"] * 3
    ctl("set-guid", "h3", old)
    assert node(old)["node"] == "h3"
    assert json.loads(ctl("--json", "nodes", "--host", "0x900340").stdout)[0]["node"] == "h2"
    guid = ctl.fabric.out("0x900340", "cat", "/sys/class/infiniband/mlx5_0/node_guid")
    assert guid == "0000:0000:0090:0340\n"


def test_a_host_whose_files_cannot_be_written_still_loses_its_power_whole(ctl):
    ctl.fabric.out("h3", "ibstat")
    (trees,) = ctl.fabric.directory.glob("*/trees")
    (trees / "fresh" / "in-the-way").mkdir(parents=True)
    ctl("power-off", "h3")
    ctl("undo", "all")
    shutil.rmtree(trees / "fresh")
    assert "State: Active" in ctl.fabric.out("h3", "ibstat")


def test_conditions_decide_the_status_and_can_be_awaited(ctl):
    ctl("flap", "h12", "--count=1", "--period", "4")
    done = ctl("reachable", "h1", "h12", check=False)
    assert (done.returncode, done.stdout) == (1, "no: h12:1 is not active\n")
    assert ctl("reachable", "h1", "h12", "--timeout", 60).stdout == "yes\n"


def test_opensm_takes_its_own_options(ctl):
    ctl("sm-start", "h3", "--", "--priority", "9")
    ctl("wait")
    assert "priority 9 state 3" in ctl.fabric.out("h7", "sminfo")
    assert json.loads(ctl("--json", "status").stdout)["builtin_sm"] == "yielded"


def test_a_script_ends_at_its_first_failure(ctl):
    done = ctl(input='# a comment\n\nadd-node "new one"\nunplug nobody\nunplug h1\n', check=False)
    assert (done.returncode, done.stdout) == (1, "node: new one\n")
    assert "line 4: " in done.stderr
    assert ctl("faults").stdout == ""


def test_the_prompt_goes_on_after_a_failure(ctl):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"unplug nobody\nunplug h3\nquit\n")
    words = [IBTWIN, "ctl", "--socket", ctl.fabric.socket]
    done = subprocess.run(words, stdin=terminal, capture_output=True, text=True, check=True)
    os.close(keyboard)
    os.close(terminal)
    assert (done.stdout, done.stderr.count("ibtwin> ")) == ("fault: 1\n", 3)


@pytest.mark.parametrize(
    ("typed", "value"), [("10G", 10**10), ("1.1k", 1100), ("64MiB", 2**26), ("0x1B", 27)]
)
def test_amounts_take_units(ctl, typed, value):
    ctl("set-counter", "h3", "symbol_error", typed)
    assert json.loads(ctl("--json", "counters", "h3").stdout)["symbol_error"] == value
