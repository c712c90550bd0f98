"""The path that the MADs of a busy file take, whether or not the server spins."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest
from harness import ROOT, Served, ibtwin, program, wait_until
from raw_umad import DIRECTED, GET, Agent, mad, script

CASES = re.findall(r"CASE\((\w+_\w+)\)", (ROOT / "tests/programs/busy_file.c").read_text())


@pytest.fixture(scope="module", params=["0", "1"], ids=["sleeping", "spinning"])
def quiet(request):
    """Nothing but the test sends a MAD."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("IBTWIN_SPIN", request.param)
        fabric = Served(sm="none")
    with fabric:
        yield fabric


def start_busy(fabric):
    def packets():
        return int(fabric.sysfs("h3", "counters/port_xmit_packets"))

    before = packets()
    busy = fabric.spawn("h3", program("madrate"), 1_000_000_000, 4, 1, stderr=subprocess.PIPE)
    wait_until(lambda: packets() > before + 5000)
    return busy


@pytest.mark.parametrize("case", CASES)
def test_a_busy_file(quiet, case):
    assert quiet.out("h3", program("busy_file"), case) == "....."


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="a spin needs a second core")
def test_the_server_spins_for_a_program_that_keeps_writing(serve):
    assert serve(sm="none").out("h3", program("spin_watch"), 1_000_000_000) == "spinning\n"


def test_spinning_can_be_switched_off(serve, monkeypatch):
    monkeypatch.setenv("IBTWIN_SPIN", "0")
    assert serve(sm="none").out("h3", program("spin_watch"), 20_000) == "never spinning\n"
    monkeypatch.setenv("IBTWIN_SPIN", "never")
    refused = ibtwin("run", "--", "true", check=False)
    assert refused.returncode != 0
    assert 'IBTWIN_SPIN is "never"; set it to 0 or 1' in refused.stderr


@pytest.mark.unsanitized("its own thread never rests")
def test_a_stopped_client_leaves_the_server_asleep(serve):
    def nanoseconds_run():
        tasks = Path(f"/proc/{fabric.server.pid}/task").iterdir()
        return [(task / "schedstat").read_text().split()[0] for task in tasks]

    def has_rested():
        samples.append(nanoseconds_run())
        return samples[-25:] == [samples[-1]] * 25

    fabric, samples = serve(), []
    start_busy(fabric).send_signal(signal.SIGSTOP)
    wait_until(has_rested, "the server to use no CPU", timeout=30)


@pytest.mark.parametrize(("call", "complaint"), [("write", "send"), ("read", "receive")])
def test_an_injected_fault_reaches_a_busy_client(serve, call, complaint):
    fabric = serve(sm="none")
    busy = start_busy(fabric)
    ibtwin("ctl", "--socket", fabric.socket, "fail-call", "h3", call, "EIO", "--count", 1)
    assert (busy.wait(60), busy.stderr.read()) == (1, f"madrate: {complaint} failed\n")


def test_a_busy_clients_mads_cross_the_cable(serve):
    fabric = serve(sm="none")
    fabric.run("h3", program("madrate"), 50_000, 4, 1)
    counts = [fabric.sysfs("h3", f"counters/port_{way}_packets") for way in ("xmit", "rcv")]
    assert counts == ["50000", "50000"]
    busy = start_busy(fabric)
    ibtwin("ctl", "--socket", fabric.socket, "unplug", "h3:1")
    assert (busy.wait(60), busy.stderr.read()) == (1, "madrate: a reply has an error status\n")


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_busy_client_notices_the_simulators_end(serve, number):
    fabric = serve(sm="none")
    busy = start_busy(fabric)
    fabric.server.send_signal(number)
    assert busy.wait(60) == 1
    assert re.search("madrate: (send|receive) failed", busy.stderr.read())


def test_scribbling_on_the_rings_harms_nobody_else(serve):
    def client():
        import ctypes
        import random

        agent, dice = Agent(DIRECTED), random.Random(1)
        route = bytes(8) + b"\xff" * 4 + bytes(93) + b"\1"
        request = bytearray(mad(DIRECTED, GET, 1, 0x11, route))
        request[7] = 1
        agent.send(bytes(request), 0xFFFF, timeout=1000)
        assert agent.receive().status == 0
        with open("/proc/self/maps") as maps:
            line = next(line for line in maps if "ibtwin-channel" in line)
        start, end = (int(address, 16) for address in line.split()[0].split("-"))
        words = (ctypes.c_uint32 * ((end - start) // 4)).from_address(start)
        # The counters come first. Small steps make them plausible, and keep the server looking.
        for _ in range(100_000):
            words[dice.randrange(96)] += dice.choice([1, 1, 2, 63, 64, 65, -1, 1 << 31])
            words[dice.randrange(len(words))] = dice.choice([0, 320, -1, dice.getrandbits(32)])

    fabric = serve()
    busy = start_busy(fabric)
    fabric.run("h4", *script(client))
    assert busy.poll() is None
    assert fabric.out("h5", "saquery", "NR").count("NodeRecord dump") == 20


def test_both_sides_on_one_core(serve):
    fabric, core = serve(sm="none"), min(os.sched_getaffinity(0))
    for task in os.listdir(f"/proc/{fabric.server.pid}/task"):
        os.sched_setaffinity(int(task), {core})
    fabric.run("h3", "taskset", "-c", core, program("madrate"), 20_000, 4, 1)
    assert fabric.sysfs("h3", "counters/port_rcv_packets") == "20000"
