"""Episodes a minute and a failover, with OpenSM's default timers on the default fabric."""

import json
import subprocess
import time
from statistics import median

from bench import spread
from simulators import expect, timed

EPISODES = 150


def episodes_a_minute(bench):
    """The start of a campaign, with its clean run and with any shrinking."""
    options = ["--sm", "opensm", "--episodes", str(EPISODES), "--time", "20", "--json"]
    command = [bench.ibtwin, "explore", *options, "--out", bench.directory / "failures"]
    seconds, output = timed(command, statuses=(0, 1))
    return 60 * json.loads(output)["episodes"] / seconds


def failover(bench):
    """Real and simulated seconds from the master's death until the standby has swept."""
    socket = bench.directory / "failover"

    def ctl(*words):
        return json.loads(timed([bench.ibtwin, "ctl", "--socket", socket, "--json", *words])[1])

    command = [bench.ibtwin, "serve", "--sm", "opensm", "--shared-clock", "--socket", socket]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            server.stdout.readline()
            ctl("sm-start", "host7")
            ctl("wait", "--caught-up")
            start, simulated_start = time.perf_counter(), ctl("clock")["time"]
            ctl("sm-kill", "0")
            ctl("wait", "--caught-up")
            seconds = time.perf_counter() - start
            expect([each["state"] for each in ctl("sms")], ["ended", "master"], "as states")
            return seconds, ctl("clock")["time"] - simulated_start
        finally:
            server.terminate()


def row_episodes(bench):
    (rates,) = bench.in_turn(lambda: episodes_a_minute(bench))
    target = {"target": "300, aiming at 1,500", "is_met": median(rates) >= 300}
    bench.show("explore with OpenSM, episodes", spread(rates, "/min"), **target)


def row_failover(bench):
    real, simulated = zip(*bench.in_turn(lambda: failover(bench))[0], strict=True)
    name = f"A failover of {median(simulated):.0f} s, by the shared clock"
    bench.show(name, spread(real, "s"), target="3 s", is_met=median(real) <= 3)
