"""What the tests of capture, trace and findings share."""

import json

from harness import ROOT, call, ibtwin

EXAMPLES = ROOT / "docs" / "examples"


def ctl(fabric, *words):
    return json.loads(ibtwin("ctl", "--socket", fabric.socket, "--json", *words).stdout)


def tshark(path, *names, where="infiniband"):
    """A row of these fields for each packet, as stock tshark decodes the file."""
    columns = [word for name in names for word in ("-e", name)]
    done = call("tshark", "-n", "-r", path, "-Y", where, "-T", "fields", *columns)
    return [tuple(line.split("\t")) for line in done.stdout.splitlines()]
