"""saquery on a link that loses the SA's packets gets the whole table or an error, never a part."""

import ibtwin

with ibtwin.Fabric(ibtwin.fat_tree(leaves=4, spines=2, hosts_per_leaf=8), seed=1) as fabric:

    def count_nodes() -> str:
        done = fabric["host9"].run("saquery", "--timeout", 300, "NR")
        return f"{done.stdout.count('NodeRecord dump')} nodes" if done.returncode == 0 else "failed"

    with fabric.link("host9").drop(mgmt_class="sa", probability=0.3) as loss:
        print("lossy:", count_nodes())
    assert loss.hits > 0
    print("sound:", count_nodes())
