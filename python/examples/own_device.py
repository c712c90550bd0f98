"""An adapter that misreports its MTU, describes itself from Python, and answers when told to."""

import re
import subprocess

import ibtwin


def line(name: str, output: str) -> str:
    (value,) = re.findall(rf"^{name}:\.+(.*)", output, re.M)
    return f"{name}: {value}"


with ibtwin.Fabric(ibtwin.fat_tree(leaves=4, spines=2, hosts_per_leaf=8)) as fabric:
    admin, device = fabric["host0"], fabric["host9"]

    with device.patch("PortInfo", "MtuCap", 3):
        print(line("MtuCap", admin.run("smpquery", "portinfo", device.lid).stdout))

    with device.take_over(lambda request: b"host9 is on fire", attribute="NodeDescription"):
        print(admin.run("smpquery", "nodedesc", device.lid).stdout.split(".")[-1].strip())

    with device.hold(mgmt_class="performance") as hold:
        query = admin.spawn("perfquery", "-t", 60_000, device.lid, 1, stdout=subprocess.PIPE)
        first = hold.next()
        print("held:", first.title)
        first.release()

        second = hold.next()
        print("held:", second.title)
        second.ask_firmware()
        second["SymbolErrorCounter"] = 77
        second.release()
        print(line("SymbolErrorCounter", query.communicate()[0]))
