"""A standby OpenSM takes over when the master is killed."""

import ibtwin

QUICK = "sminfo_polling_timeout 200\npolling_retry_number 2"

with ibtwin.Fabric(ibtwin.fat_tree(leaves=2, spines=2, hosts_per_leaf=2), sm="none") as fabric:
    master = fabric["host0"].start_opensm("--priority", 10, config=QUICK)
    standby = fabric["host3"].start_opensm("--priority", 5, config=QUICK)
    print("before:", master.state, standby.state)

    master.kill()
    fabric.wait_until(lambda: standby.state == "master", timeout=60)
    print("after:", master.state, standby.state)
    assert f"sm lid {fabric['host3'].lid} " in fabric["host1"].run("sminfo", check=True).stdout
