"""What the tests of verbs share."""

import socket
import subprocess
from pathlib import Path

from harness import PATIENCE, program, wait_until

WRITE, WRITE_WITH_IMM, SEND, SEND_WITH_IMM, READ, COMPARE_SWAP, FETCH_ADD = range(7)
FLUSHED, REMOTE_ACCESS_ERROR, RETRY_EXCEEDED = 5, 10, 12
MIB = 1 << 20


class Peer:
    """A running verbs_peer.c. Each of its commands is a method."""

    def __init__(self, fabric, host, device=0):
        self.process = fabric.spawn(host, program("verbs_peer"), device)
        self.lid, self.qp, self.address, self.key = map(int, self.answer().split())

    def tell(self, *words):
        print(*words, file=self.process.stdin, flush=True)

    def answer(self):
        return self.process.stdout.readline().strip()

    def __getattr__(self, command):
        def ask(*numbers):
            self.tell(command, *numbers)
            return self.answer()

        return ask

    def transfer(self, opcode, length=8):
        """The completion's status, or the negated errno of ibv_post_send."""
        self.tell("transfer", opcode, length)
        return int(self.answer())


def connected(fabric, one="h1", other="h7", timeout=14, p_key_index=0, device=0):
    """`device` is the index of the first one's."""
    peers = Peer(fabric, one, device), Peer(fabric, other)
    for near, far in (peers, peers[::-1]):
        assert near.connect(far.lid, far.qp, far.address, far.key, timeout, p_key_index) == "0"
    return peers


def is_listening(port):
    tables = "".join(path.read_text() for path in Path("/proc/net").glob("tcp*"))
    return any(
        row[1].endswith(f":{port:04X}") and row[3] == "0A"
        for row in map(str.split, tables.splitlines())
    )


def server_and_client(fabric, *words, server="h1", client="h7", **options):
    """Runs a pingpong or a perftest at both ends, and gives the output of each."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    words = (*words, "-p", port)
    waiting = fabric.spawn(server, *words, stderr=subprocess.STDOUT, **options)
    wait_until(lambda: waiting.poll() is not None or is_listening(port), "the server")
    asking = fabric.run(client, *words, server, **options)
    assert waiting.wait(PATIENCE) == 0
    assert asking.stderr == ""
    return waiting.stdout.read(), asking.stdout
