"""A build for aarch64 with that machine's tools, under qemu-user. `./dev portability` runs this."""

import os
import subprocess
from pathlib import Path

import pytest
from harness import IBTWIN, SHIM, call

TOOLS = Path(os.environ["QEMU_LD_PREFIX"], "usr")
QEMU = ("qemu-aarch64", "-E", f"LD_LIBRARY_PATH={os.environ['IBTWIN_AARCH64']}/lib")


@pytest.fixture
def socket(tmp_path):
    command = (*QEMU, IBTWIN, "serve", "--socket", tmp_path / "socket")
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout.readline().startswith("ready")
            yield tmp_path / "socket"
        finally:
            server.terminate()
    assert server.returncode == 0


def test_the_diagnostics_see_the_fabric_and_a_fault(socket):
    def on_host1(tool, *words):
        variables = (f"LD_PRELOAD={SHIM}", f"IBTWIN_SOCKET={socket}", "IBTWIN_HOST=host1")
        options = [word for variable in variables for word in ("-E", variable)]
        return call(*QEMU, *options, TOOLS / "sbin" / tool, *words).stdout

    assert "State: Active" in on_host1("ibstat")
    assert on_host1("saquery", "NR").count("NodeRecord dump") == 14
    assert on_host1("ibnetdiscover").count("\nCa\t") == 8
    call(*QEMU, IBTWIN, "ctl", "--socket", socket, "unplug", "host7")
    assert on_host1("ibnetdiscover").count("\nCa\t") == 7
