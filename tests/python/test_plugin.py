"""The pytest plugin, in a pytest of its own."""

import sys

from harness import IBTWIN, call

TESTS = """
import pytest

@pytest.mark.fabric("two-level", seed=5)
def test_programs(fabric):
    print("on", fabric["h3"].run("cat", "/sys/class/infiniband/mlx5_0/node_desc").stdout)
    assert fabric["h3"].run("saquery", "NR").stdout.count("NodeRecord dump") == 20

def test_fault(fabric):
    fabric.link("host1").unplug()
    assert not fabric.reachable("host0", "host1")

@pytest.mark.fabric(sm="none")
def test_no_sm(fabric):
    assert fabric.port("host0").state == "Init"

@pytest.mark.fabric(sm="opensm", seed=42)
def test_failing(fabric):
    fabric["leaf1"].reboot()
    assert False
"""


def inner_pytest(folder, *options, before=()):
    (folder / "test_inner.py").write_text(TESTS)
    words = (
        sys.executable,
        "-m",
        "pytest",
        "-p",
        "ibtwin.pytest_plugin",
        "--strict-markers",
        "-rsP",
    )
    return call(*before, *words, *options, cwd=folder, check=False).stdout


def test_a_failure_shows_the_seed_and_the_log(tmp_path):
    report = inner_pytest(tmp_path)
    for expected in (
        "1 failed, 3 passed",
        "on h3",
        "seed: 42",
        "reboot leaf1",
        "the log of OpenSM 0",
    ):
        assert expected in report
    assert "seed: 9\n" in inner_pytest(tmp_path, "--ibtwin-seed", 9, "-k", "failing")


def test_on_hardware_programs_run_as_they_are_and_faults_skip(tmp_path):
    # An outer twin plays the hardware, so this machine is h7 whichever host the test names.
    hardware = (IBTWIN, "run", "-t", "two-level", "--host", "h7", "--")
    report = inner_pytest(tmp_path, "--ibtwin-hardware", before=hardware)
    for expected in ("1 passed, 3 skipped", "on h7", "needs the simulator for `reboot`"):
        assert expected in report
