"""A monitor that reads sysfs sees a link flap five times."""

import subprocess

import ibtwin

MONITOR = """
cd /sys/class/infiniband/mlx5_0/ports/1
echo watching
until [ "$(cat counters/link_downed)" -ge 5 ]; do sleep 0.02; done
echo "alarm: the link went down $(cat counters/link_downed) times"
"""

with ibtwin.Fabric() as fabric:
    monitor = fabric["host3"].spawn("sh", "-c", MONITOR, stdout=subprocess.PIPE)
    assert monitor.stdout is not None and monitor.stdout.readline() == "watching\n"

    cable = fabric.link("host3")
    cable.flap(count=5, period=0.1)
    print(monitor.stdout.read(), end="")
    fabric.wait_until(lambda: cable.active)
