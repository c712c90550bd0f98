"""The Python face of verbs."""

import errno
import subprocess
import sys

import ibtwin
from harness import IBTWIN, ROOT, call, program, wait_until
from verbs_programs import FLUSHED, RETRY_EXCEEDED, WRITE, connected


class Spawning:
    """Starts the tests' peers on an ibtwin.Fabric."""

    def __init__(self, fabric):
        self.fabric = fabric

    def spawn(self, host, *words):
        return self.fabric[host].spawn(*words, stdin=subprocess.PIPE, stdout=subprocess.PIPE)


class SpawningByExec(Spawning):
    """The package starts no program under the manual clock, but `ibtwin exec` does."""

    def spawn(self, host, *words):
        command = [
            IBTWIN,
            "exec",
            "--socket",
            self.fabric.socket,
            "--host",
            host,
            "--",
            *map(str, words),
        ]
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def test_the_example_of_a_pulled_cable():
    example = ROOT / "python" / "examples" / "test_pulled_cable.py"
    words = ("-p", "ibtwin.pytest_plugin", "-p", "no:cacheprovider", example)
    assert "1 passed" in call(sys.executable, "-m", "pytest", *words).stdout


def test_qps_and_their_faults():
    with ibtwin.Fabric("two-level") as fabric:
        one, other = connected(Spawning(fabric))
        other.receive(8)
        (qp,) = fabric["h7"].qps
        assert (qp.number, qp.type, qp.state, qp.receives) == (other.qp, "RC", "RTS", 1)
        assert (qp.peer, qp.peer_qp, qp.pid) == ("h1:1", one.qp, other.process.pid)

        with fabric["h1"].fail_verb("ibv_post_send", errno.ENOMEM):
            assert one.transfer(WRITE) == -errno.ENOMEM
        with fabric["h1"].lower_limit("max_pd", 1):
            assert fabric["h1"].run(program("verbs_peer")).returncode == 1
        fabric["h7"].break_qp(qp)
        assert other.wait() == str(FLUSHED)
        assert [qp.state for qp in fabric["h7"].qps] == ["ERR"]


def test_under_the_manual_clock_a_retry_waits_for_its_time():
    with ibtwin.Fabric("two-level", clock="manual") as fabric:
        one, _ = connected(SpawningByExec(fabric), timeout=20)
        assert one.transfer(WRITE) == 0
        lost = fabric.link("h7").drop(packets="data")
        one.tell("transfer", WRITE, 8)
        wait_until(lambda: lost.hits)
        fabric.advance(8 * 4.096e-6 * 2**20 - 0.001)
        assert (lost.hits, fabric["h1"].qps[0].sends) == (8, 1)
        fabric.advance(0.002)
        assert one.answer() == str(RETRY_EXCEEDED)
