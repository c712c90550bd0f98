"""Clients that die, stop, never read or send garbage harm only themselves."""

import contextlib
import os
import random
import re
import signal
import socket
from pathlib import Path

import pytest
from harness import program, wait_until
from raw_umad import APP, SEND, Agent, error_of, mad, own_lid, script


def descriptors(process):
    return len(os.listdir(f"/proc/{process.pid}/fd"))


def resident_kb(process):
    return int(re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1])


def assert_serves(fabric):
    assert fabric.out("h5", "saquery", "NR").count("NodeRecord dump") == 20


def test_500_clients_at_once(serve):
    assert (
        serve().out("h3", program("crowd"), "together", 500)
        == "500 clients made 20 round trips each\n"
    )


@pytest.mark.unsanitized("its allocator keeps freed memory")
def test_1000_killed_clients_leave_nothing(serve, monkeypatch):
    # malloc's cache of freed blocks would keep a few hundred pages resident, which ones by chance.
    monkeypatch.setenv("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0")
    fabric = serve(sm="none")
    idle = descriptors(fabric.server)
    fabric.opensm("h1", "--once").process.wait()
    fabric.sysfs("h3", "lid")
    before = resident_kb(fabric.server)
    assert fabric.out("h3", program("crowd"), "killed", 1000) == "1000 clients killed\n"
    wait_until(lambda: descriptors(fabric.server) == idle, "the descriptors")
    wait_until(lambda: resident_kb(fabric.server) <= before + 256, "the memory", timeout=20)
    assert int(fabric.sysfs("h3", "cap_mask"), 16) & 2 == 0


def test_stopped_clients_hold_up_nobody(serve):
    fabric = serve()
    busy = fabric.spawn("h3", program("madrate"), 100_000_000, 4, 1)
    wait_until(lambda: int(fabric.sysfs("h3", "counters/port_xmit_packets")) > 1000)
    for _ in range(10):
        busy.send_signal(signal.SIGSTOP)
        assert_serves(fabric)
        busy.send_signal(signal.SIGCONT)
    assert busy.poll() is None


@pytest.mark.unsanitized("its allocator keeps freed memory")
def test_a_client_that_never_reads_keeps_what_linux_would(serve):
    def client():
        deaf, sender, lid = Agent(APP, SEND), Agent(), own_lid()
        # Retries make the copies.
        for tid in range(1000):
            sender.send(mad(APP, SEND, tid), lid, timeout=1, retries=204)
        assert {sender.receive().status for _ in range(1000)} == {110}
        print("full")
        input()
        count = 0
        while error_of(os.read, deaf.fd, 320) is None:
            count += 1
        print(count)

    fabric = serve()
    before = resident_kb(fabric.server)
    process = fabric.spawn("h3", *script(client))
    assert process.stdout.readline() == "full\n"
    assert_serves(fabric)
    process.stdin.write("\n")
    process.stdin.flush()
    assert process.stdout.readline() == "200001\n"
    process.wait()
    wait_until(lambda: resident_kb(fabric.server) <= before + 1024, "the memory", timeout=20)


def test_garbage_ends_only_its_own_connection(serve):
    def client():
        import ctypes

        scribbled, lid = Agent(APP + 2, SEND), own_lid()
        with open("/proc/self/maps") as maps:
            line = next(line for line in maps if "ibtwin-channel" in line)
        start, end = (int(address, 16) for address in line.split()[0].split("-"))
        ctypes.memset(start, 0xA5, end - start)

        raw = socket.socket(fileno=Agent().fd)
        raw.setblocking(True)
        raw.send(b"garbage" * 9)
        assert raw.recv(1) == b""
        assert error_of(os.write, raw.fileno(), bytes(320)) == "EIO"

        sound = Agent(APP, SEND)
        sound.send(mad(APP + 2, SEND), lid)
        sound.send(mad(APP, SEND, 7), lid)
        assert sound.receive().tid & 0xFF == 7
        os.close(scribbled.fd)

    fabric = serve()
    fabric.run("h3", *script(client))
    dice = random.Random(1)
    version = (0x1B70004).to_bytes(4, "little")
    for _ in range(300):
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as connection:
            connection.connect(str(fabric.socket))
            with contextlib.suppress(ConnectionError):
                for _ in range(3):
                    start = version + dice.randrange(18).to_bytes(4, "little") + bytes(20)
                    connection.send(
                        start[: dice.choice([0, 8, 28])]
                        + dice.randbytes(dice.choice([1, 40, 320, 9000]))
                    )
    assert_serves(fabric)
