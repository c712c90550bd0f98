"""What is too big is refused in one line, within 1 GiB of address space."""

import gzip
import json
import re
import resource
import zlib
from pathlib import Path

import pytest
from console import ctl
from harness import ibtwin

pytestmark = pytest.mark.unsanitized("its runtime reserves terabytes of address space")

HEAD = '{"format":"ibtwin-topology","version":1,'
ONE_NODE = HEAD + '"nodes":[{"id":"h","type":"adapter","guid":"0x1","port_count":1}],'
STATE = ONE_NODE + '"state":{"version":1,"seed":0,"faults":[],"port_tables":[],'


def refusal(topology):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))

    done = ibtwin("run", "-t", topology, "--", "true", check=False, preexec_fn=cap)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1), done.stderr[:1000]
    return done.stderr


@pytest.mark.parametrize(
    ("topology", "message"),
    [
        ("ring:switches=30000", "60000 end ports, and its 49151 unicast LIDs leave 10849"),
        ("ring:switches=400000", "800000 nodes; the limit is 250000"),
    ],
)
def test_a_fabric_with_too_many_nodes(topology, message):
    assert message in refusal(topology)


@pytest.mark.parametrize(
    ("start", "repeated", "end", "message"),
    [
        (STATE + '"nodes":[', "{},", "{}]}}", '"node_info" is missing'),
        (STATE + '"nodes":[[', "0,", "0]]}}", "limit of 8 MiB for one entry"),
        (HEAD + '"nodes":[[', "0,", "0]]}", "limit of 8 MiB for one entry"),
        (HEAD + '"nodes":', "[", "", "nested too deeply"),
        ("START_NODES\n", "1\n", "", "more than 10000000 lines"),
        (
            "START_NODES\n1",
            ",1",
            "\nEND_NODES\nSTART_PORTS\nEND_PORTS\nSTART_LINKS\nEND_LINKS\n",
            "more than 20000 values",
        ),
    ],
)
def test_a_small_gzip_of_a_huge_file(tmp_path, start, repeated, end, message):
    block = gzip.compress(repeated.encode() * 1_000_000)
    (tmp_path / "f").write_bytes(
        gzip.compress(start.encode()) + block * 12 + gzip.compress(end.encode())
    )
    assert message in refusal(tmp_path / "f")


def test_a_packed_table_that_is_longer_than_any(serve):
    fabric = serve("one-switch", "builtin")
    ctl(fabric, "snapshot", "saved")
    saved = json.loads((fabric.directory / "saved").read_text())
    switch = next(node for node in saved["state"]["nodes"] if "linear_table" in node)
    switch["linear_table"] = zlib.compress(bytes(49_153)).hex()
    (fabric.directory / "saved").write_text(json.dumps(saved))
    assert "a table is too long" in refusal(fabric.directory / "saved")


def test_a_snapshot_takes_less_memory_than_its_fabric(serve):
    def peak(fabric):
        status = Path(f"/proc/{fabric.server.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s+(\d+)", status)[1])

    fabric = serve("fat-tree3:k=32", "builtin")
    running = peak(fabric)
    ctl(fabric, "snapshot", "saved")
    again = serve(fabric.directory / "saved", "builtin")
    assert max(peak(fabric), peak(again)) < 2 * running
    assert ctl(again, "table", "leaf77").stdout == ctl(fabric, "table", "leaf77").stdout
