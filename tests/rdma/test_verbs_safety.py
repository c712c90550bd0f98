"""A verbs program that misbehaves harms only itself."""

import errno
import mmap
import os
import re
import signal
import time
from pathlib import Path

import pytest
from harness import program, wait_until
from recordings import ctl
from verbs_programs import (
    FETCH_ADD,
    MIB,
    READ,
    REMOTE_ACCESS_ERROR,
    RETRY_EXCEEDED,
    WRITE,
    Peer,
    connected,
)


@pytest.fixture
def fabric(serve):
    return serve(sm="builtin")


def test_a_killed_program_stops_answering(fabric):
    one, other = connected(fabric, timeout=8)
    other.process.kill()
    other.process.wait()
    assert ctl(fabric, "qps", "h7") == []
    assert one.transfer(WRITE) == RETRY_EXCEEDED
    assert f"there is no QP {other.qp:#x} at LID" in ctl(fabric, "findings")[0]["message"]


def test_a_stopped_program_still_serves_its_memory(fabric):
    one, other = connected(fabric)
    other.fill(3)
    other.process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, other.process.pid, os.WSTOPPED)
    assert [one.transfer(FETCH_ADD), one.transfer(READ, MIB)] == [0, 0]
    assert (one.word(0), one.word(MIB // 8 - 1)) == ("303030303030304", "303030303030303")


def test_a_region_belongs_to_the_process_that_registered_it(fabric):
    one, other = connected(fabric)
    *_, address, childs_key = other.fork().split()
    one.fill(1)
    assert one.transfer(WRITE) == 0
    assert other.word(0) == "0"
    one.fill(2)
    one.aim(address, childs_key)
    assert one.transfer(WRITE) == 0
    assert other.word(0) == "202020202020202"
    assert other.transfer(WRITE) == 0

    assert other.exit() == "back"
    assert one.transfer(WRITE) == REMOTE_ACCESS_ERROR
    assert other.word(0) == "101010101010101"


def test_a_region_reaches_nothing_once_its_process_has_called_exec(fabric):
    one, other = connected(fabric)
    *_, address, childs_key = other.fork().split()
    other.tell("exec")
    children = Path(f"/proc/{other.process.pid}/task/{other.process.pid}/children")
    wait_until(lambda: Path(f"/proc/{int(children.read_text())}/comm").read_text() == "cat\n")
    one.aim(address, childs_key)
    assert one.transfer(WRITE, MIB) == REMOTE_ACCESS_ERROR
    assert other.echo() == "echo"


@pytest.mark.parametrize("is_protected", [False, True], ids=["writable", "protected later"])
def test_small_and_long_writes_reach_the_same_pages_as_on_hardware(fabric, is_protected):
    one, other = connected(fabric)
    if is_protected:
        assert other.protect() == "0"
    one.fill(6)
    assert one.transfer(WRITE, MIB - 8) == 0
    assert [other.word(MIB // 8 - back) for back in (2, 1)] == ["606060606060606", "0"]
    assert one.spread() == "0"
    assert [other.word(index) for index in range(30)] == [
        word for index in range(15) for word in (f"{0x100 + index:x}", "606060606060606")
    ]


def test_a_context_lasts_as_long_as_a_copy_of_its_descriptor(fabric):
    one, other = connected(fabric)
    one.move()
    assert one.transfer(FETCH_ADD) == 0
    assert other.word(0) == "1"
    assert one.close() == "0"
    assert ctl(fabric, "qps", "h1") == []


def test_a_region_needs_the_pages_and_the_rights_that_it_asks_for(fabric):
    peer = Peer(fabric, "h1")
    local_write, remote_read, hole = 1, 4, -1
    assert peer.register(mmap.PROT_READ, remote_read) == "0"
    for protection, rights in [(mmap.PROT_READ, local_write), (0, 0), (hole, 0)]:
        assert peer.register(protection, rights) == str(errno.EFAULT)


def test_unmapped_memory_is_an_access_error(fabric):
    one, other = connected(fabric)
    other.unmap()
    assert one.transfer(READ, MIB) == REMOTE_ACCESS_ERROR
    assert other.event() == "local access violation work queue error"
    assert "has been unmapped" in ctl(fabric, "findings")[0]["message"]


def test_scribbling_on_the_queues_leaves_others_alone(fabric):
    bystander, its_peer = connected(fabric)
    for seed in range(8):
        scribbler, peer = connected(fabric, timeout=8)
        assert int(scribbler.scribble(seed)) > 80_000
        peer.transfer(WRITE)
    assert bystander.count(5) == "5 0"
    assert (its_peer.word(0), its_peer.word(1)) == ("5", "0")


def holdings(server):
    folder = Path(f"/proc/{server.pid}")
    return len(os.listdir(folder / "fd")), (folder / "maps").read_text().count("memfd:")


def resident_kib(server):
    return int(re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())[1])


@pytest.mark.unsanitized(reason="sanitizers keep freed memory")
def test_a_thousand_kills_leak_nothing(fabric):
    killer = Peer(fabric, "h1")
    before = holdings(fabric.server)
    assert killer.kills(50) == "0"
    memory = resident_kib(fabric.server)
    assert killer.kills(1000) == "0"
    assert [qp["number"] for qp in ctl(fabric, "qps", "h1")] == [killer.qp]
    wait_until(lambda: holdings(fabric.server) <= before, "descriptors and mappings")
    wait_until(lambda: resident_kib(fabric.server) < memory + 256, "memory")


def test_the_simulator_answers_mads_under_load_and_then_sleeps(fabric):
    def ticks():
        return sum(map(int, Path(f"/proc/{fabric.server.pid}/stat").read_text().split()[13:15]))

    load = fabric.spawn("h1", program("verbs_peer"))
    lid, qp, address, key = load.stdout.readline().split()
    print("connect", lid, qp, int(address), key, 14, 0, "\nflood", file=load.stdin, flush=True)
    assert [load.stdout.readline() for _ in range(2)] == ["0\n", "flooding\n"]
    for _ in range(3):
        assert "Node info" in fabric.out("h3", "smpquery", "-t", 1000, "nodeinfo", lid)
    load.kill()

    connected(fabric)
    switches = Path(f"/proc/{fabric.server.pid}/task")

    def wakeups():
        texts = ((task / "status").read_text() for task in switches.iterdir())
        return sum(int(re.search(r"\nvoluntary_ctxt_switches:\s*(\d+)", text)[1]) for text in texts)

    def is_asleep():
        before = wakeups(), ticks()
        time.sleep(0.3)
        return (wakeups(), ticks()) == before

    wait_until(is_asleep, "the simulator to sleep", timeout=20)
