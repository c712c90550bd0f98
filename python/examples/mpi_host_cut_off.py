"""An allreduce fails when a host's cable is pulled, and a finding says where."""

import subprocess
import tempfile
from pathlib import Path

import ibtwin

tree = ibtwin.fat_tree(leaves=4, spines=2, hosts_per_leaf=2)
with tempfile.TemporaryDirectory() as folder, ibtwin.Fabric(tree, sm="opensm") as fabric:
    program = Path(folder, "allreduce")
    subprocess.run(["mpicc", "-o", program, Path(__file__).with_name("allreduce.c")], check=True)

    # UCX tries eight times, and by default a second apart.
    job = fabric.mpirun(
        *("--allow-run-as-root", "-np", 8, "-x", "UCX_RC_VERBS_TIMEOUT=100ms", program, 10**6),
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        cwd=folder,
    )
    assert job.stdout is not None
    print(job.stdout.readline(), end="")
    fabric.link("host5").unplug()

    job.communicate(timeout=60)
    print("the job has failed" if job.returncode != 0 else "the job has succeeded")
    for finding in fabric.findings():
        print(finding)
