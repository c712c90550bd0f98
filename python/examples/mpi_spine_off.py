"""An allreduce on eight hosts goes on when a spine loses its power. It needs Open MPI with UCX."""

import subprocess
import tempfile
from pathlib import Path

import ibtwin

tree = ibtwin.fat_tree(leaves=4, spines=2, hosts_per_leaf=2)
with tempfile.TemporaryDirectory() as folder, ibtwin.Fabric(tree, sm="opensm") as fabric:
    program = Path(folder, "allreduce")
    subprocess.run(["mpicc", "-o", program, Path(__file__).with_name("allreduce.c")], check=True)
    # The leaves' ends of the cables, whose counters outlive a spine.
    uplinks = {
        spine: [port.peer for port in fabric[spine].ports if port.peer is not None]
        for spine in ("spine0", "spine1")
    }

    def mib_sent_to(spine: str) -> float:
        return sum(4 * port.counters["port_xmit_data"] for port in uplinks[spine]) / 2**20

    # With 0 rounds it goes on until its input ends. It aborts if a sum is wrong.
    job = fabric.mpirun(
        *("--allow-run-as-root", "-np", 8, program, 0),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    )
    assert job.stdin is not None and job.stdout is not None
    print(job.stdout.readline(), end="")
    fabric["spine0"].power_off()
    before = {spine: mib_sent_to(spine) for spine in uplinks}

    fabric.wait_until(lambda: mib_sent_to("spine1") > before["spine1"] + 20, timeout=60)
    job.stdin.close()
    print(job.stdout.readlines()[-1], end="")
    assert job.wait() == 0
    for spine in uplinks:
        after = mib_sent_to(spine) - before[spine]
        print(f"{spine}: {before[spine]:.0f} MiB before, {after:.0f} MiB after")
