"""Reads values out of the real diagnostics."""

import os
import re
from pathlib import Path

import pytest
from harness import wait_until

#: For a query that is meant to get no answer.
IMPATIENT = ("-t", 20)


def values(text):
    """Like harness.fields, but also for names so long that one dot or none follows them."""
    return dict(re.findall(r"^(\w[\w ]*):\.*(.*?)\s*$", text, re.M))


def ask(fabric, host, *words):
    return values(fabric.out(host, *words))


def port_info(fabric, host, *address):
    return ask(fabric, host, "smpquery", "portinfo", *address)


def lids(fabric, host=""):
    """By description. A second port's LID is under NAME/2."""
    pattern = r"^(\w\w) +(\d+) +(\d+) .*\( '([^']*)' - "
    found = re.findall(pattern, fabric.out(host, "ibnetdiscover", "-p"), re.M)
    return {
        name if kind == "SW" or port == "1" else f"{name}/{port}": int(lid)
        for kind, lid, port, name in found
    }


def route(fabric, host, *words):
    """The descriptions along ibtracert's way, without the first. Empty if it does not arrive."""
    done = fabric.run(host, "ibtracert", *words, check=False)
    return re.findall(r'^\[\d+\] -> .*"(.*)"$', done.stdout, re.M) if done.returncode == 0 else []


def times_out(fabric, host, tool, *words):
    done = fabric.run(host, tool, "-e", *IMPATIENT, *words, check=False)
    # libibmad waits exactly as long as it has the kernel wait, so either may give up first.
    return done.returncode != 0 and bool(re.search("timeout after|timed out", done.stderr))


def refusal(fabric, host, tool, *words):
    """The status with which a node answered, without a directed SMP's direction bit."""
    done = fabric.run(host, tool, "-e", *words, check=False)
    found = re.search(r"error status (0x\w+)", done.stderr)
    assert found, done
    return int(found[1], 16) & 0x7FFF


def start_ping_server(fabric, host, client, lid, tool="ibping"):
    fabric.spawn(host, tool, "-S")
    # ibsysstat's own ping also "succeeds" on the error that a host without a server sends.
    probe = ("-c", 1, "-f", lid) if tool == "ibping" else (lid, "cpu")
    wait_until(
        lambda: re.search(
            r"1 received|cpu 0",
            fabric.run(client, tool, *IMPATIENT, *probe, check=False).stdout,
        ),
        f"{tool}'s server on {host}",
    )


def new_tool(name, folder="sbin"):
    """A program of the current rdma-core."""
    prefix = os.environ.get("IBTWIN_NEW_TOOLS")
    if not prefix:
        pytest.skip("IBTWIN_NEW_TOOLS does not name the prefix of a current rdma-core")
    return Path(prefix) / folder / name
