"""`ibtwin ctl` on a served fabric."""

import json
import struct

from harness import ibtwin


def ctl(fabric, *words, **options):
    return ibtwin("ctl", "--socket", fabric.socket, *words, **{"cwd": fabric.directory, **options})


def ask(fabric, *words, **options):
    return json.loads(ctl(fabric, "--json", *words, **options).stdout)


def script(fabric, text, **options):
    return ctl(fabric, input=text, **options)


def set_attribute(fabric, node, attribute, modifier, data):
    """Sends a node a Set from its own port, as an SM that runs there would."""
    header = struct.pack(">BBBBHBBQHHI", 1, 0x81, 1, 2, 0, 0, 0, 1, attribute, 0, modifier)
    mad = (header + bytes(8) + b"\xff" * 4).ljust(64, b"\0") + bytes(data).ljust(192, b"\0")
    agent = ask(fabric, "agent-open", node, "directed")["agent"]
    ctl(fabric, "agent-send", agent, mad.hex(), "--timeout-ms", 1000)
    response = ask(fabric, "agent-receive", agent, "--timeout", 10)
    assert (response["status"], response["mad"][8:12]) == (0, "8000")
    ctl(fabric, "agent-close", agent)
