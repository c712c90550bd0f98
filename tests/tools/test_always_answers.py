"""Whatever holds the fabric up, requests get an answer or an error, and a signal ends it.

Nothing here measures time: without the behaviour under test, each would wait for ever.
"""

import array
import fcntl
import os
import resource
import signal
import subprocess
import termios
from pathlib import Path

import pytest
from harness import IBTWIN, PATIENCE, call, ibtwin, program, wait_until

# Some builds of Python lack the name.
F_SETPIPE_SZ = 1031


@pytest.fixture
def unread_pipe(tmp_path):
    """Its path, and a function that says whether a writer has filled it."""
    path = tmp_path / "pipe"
    os.mkfifo(path)
    reader = os.open(path, os.O_RDWR)
    size = fcntl.fcntl(reader, F_SETPIPE_SZ, 4096)

    def is_full():
        count = array.array("i", [0])
        fcntl.ioctl(reader, termios.FIONREAD, count)
        return count[0] > size - 700

    yield path, is_full
    os.close(reader)


def test_sigterm_ends_a_server_behind_an_unread_pipe(serve, unread_pipe, tmp_path):
    pipe, is_full = unread_pipe
    fabric = serve(sm="none", options=("--pcap", pipe))
    ibtwin("ctl", "--socket", fabric.socket, "export", "h3", tmp_path / "sys")
    client = fabric.spawn("h3", program("madrate"), 1_000_000, 4, 1, stderr=subprocess.DEVNULL)
    wait_until(is_full)
    fabric.server.terminate()
    assert (fabric.server.wait(PATIENCE), client.wait(PATIENCE)) == (0, 1)
    assert (os.listdir(fabric.directory), os.listdir(tmp_path / "sys")) == ([], [])


def test_sigterm_ends_a_run_behind_an_unread_pipe(unread_pipe, tmp_path):
    pipe, is_full = unread_pipe
    script = f"(true &); sleep 1000 & echo $!; {program('madrate')} 1000000 4 1; wait"
    words = [IBTWIN, "run", "-t", "two-level", "--pcap", pipe, "--", "sh", "-c", script]
    environment = {**os.environ, "TMPDIR": str(tmp_path)}
    with subprocess.Popen(words, stdout=subprocess.PIPE, env=environment) as run:
        orphan = Path(f"/proc/{int(run.stdout.readline())}/cmdline")
        wait_until(is_full)
        run.terminate()
        assert run.wait(PATIENCE) == 128 + signal.SIGTERM
    wait_until(lambda: not orphan.exists() or not orphan.read_text(), "the orphan's end")
    assert os.listdir(tmp_path) == ["pipe"]


def test_a_signal_ends_the_start_up(tmp_path):
    script = tmp_path / "slow.net"
    script.write_text(ibtwin("topo", "convert", "ring:switches=10000", "--to", "net").stdout)
    words = [IBTWIN, "serve", "-t", script, "--socket", tmp_path / "socket"]
    environment = {**os.environ, "TMPDIR": str(tmp_path)}
    with subprocess.Popen(words, stdout=subprocess.PIPE, env=environment) as server:
        # The socket is there before the routing begins.
        wait_until((tmp_path / "socket").exists)
        server.send_signal(signal.SIGINT)
        assert server.wait(PATIENCE) == 0
    assert os.listdir(tmp_path) == ["slow.net"]


def test_a_pipe_without_a_reader_does_not_hold_the_server_up(serve, tmp_path):
    fabric = serve(sm="none")
    os.mkfifo(tmp_path / "pipe")
    for command in ("report", "capture-start", "trace-start"):
        done = ibtwin("ctl", "--socket", fabric.socket, command, tmp_path / "pipe", check=False)
        assert (done.returncode, "nobody is reading it" in done.stderr) == (1, True)


@pytest.mark.parametrize(
    ("words", "script"), [("reachable h1 h2 --timeout=0.1", ""), ("", "wait --timeout 0.1\n")]
)
def test_a_timeout_holds_when_the_server_is_stopped(serve, words, script):
    fabric = serve(sm="none")
    fabric.server.send_signal(signal.SIGSTOP)
    try:
        done = ibtwin("ctl", "--socket", fabric.socket, *words.split(), input=script, check=False)
    finally:
        fabric.server.send_signal(signal.SIGCONT)
    assert (done.returncode, "does not answer" in done.stderr) == (1, True)


def test_a_fabric_with_more_work_than_time_still_answers(serve):
    fabric = serve("fat-tree3:k=12", sm="builtin")
    flaps = "".join(f"flap host{number} --period 0.002\n" for number in range(1, 101))
    ibtwin("ctl", "--socket", fabric.socket, input=flaps)
    for _ in range(5):
        assert "612" in ibtwin("ctl", "--socket", fabric.socket, "status").stdout


@pytest.mark.unsanitized("its runtime needs descriptors of its own")
def test_a_server_without_descriptors_says_so_and_recovers(serve):
    fabric = serve(sm="none")
    ibtwin("ctl", "--socket", fabric.socket, "sysfs", "h3")
    pid, (limit, _) = fabric.server.pid, resource.getrlimit(resource.RLIMIT_NOFILE)
    holders = [fabric.spawn("h3", "sh", "-c", "exec 3<>/dev/infiniband/umad0; echo; read x")]
    holders[0].stdout.readline()
    used = {int(name) for name in os.listdir(f"/proc/{pid}/fd")}
    first_free = min(set(range(len(used) + 1)) - used)
    call("prlimit", "--pid", pid, f"--nofile={first_free}:")
    for words in (["ctl", "status"], ["exec", "--", "ibstat"]):
        done = ibtwin(words[0], "--socket", fabric.socket, *words[1:], check=False)
        assert (done.returncode, "no file descriptor left" in done.stderr) == (1, True)
    call("prlimit", "--pid", pid, f"--nofile={limit}:")
    assert "Port 1" in fabric.out("h3", "ibstat")
