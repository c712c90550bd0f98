"""OpenSM reads a new partition file, and two hosts can no longer reach each other."""

import tempfile
from pathlib import Path

import ibtwin

with tempfile.TemporaryDirectory() as folder, ibtwin.Fabric(sm="none") as fabric:
    partitions = Path(folder, "partitions.conf")
    partitions.write_text("Default=0x7fff : ALL=full;\n")
    opensm = fabric["host0"].start_opensm("--Pconfig", partitions)
    print("before:", fabric.reachable("host2", "host5"))

    guids = {name: fabric.port(name).guid for name in ("host2", "host3")}
    partitions.write_text(
        "Default=0x7fff : ALL=limited, SELF=full;\n"
        f"Storage=0x10 : {guids['host2']:#x}=full, {guids['host3']:#x}=full;\n"
    )
    opensm.reload()
    fabric.wait_until(lambda: all(0x8010 in fabric.port(name).p_keys for name in guids), timeout=60)
    fabric.wait_until(lambda: not fabric.reachable("host2", "host5"), timeout=60)
    print("after:", fabric.reachable("host2", "host5"), fabric.reachable("host2", "host3"))
