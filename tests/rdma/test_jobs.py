"""UCX, Open MPI, and commands that run on many hosts."""

import os
import re
import socket
import subprocess
import sys

import ibtwin
import pytest
from cm_programs import mpi_environment, output_of
from harness import IBTWIN, ROOT, call, wait_until
from recordings import ctl
from verbs_programs import is_listening

EXAMPLES = ROOT / "python" / "examples"


@pytest.mark.parametrize("sm", ["builtin", "opensm"])
def test_ucx_perftest(serve, sm):
    fabric, environment = serve("two-level", sm), mpi_environment()
    for transport in ("rc_verbs", "ud_verbs"):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        words = ("ucx_perftest", "-p", port, "-x", transport, "-d", "mlx5_0:1", "-t", "am_lat")
        words += ("-D", "bcopy", "-s", 1024, "-n", 50, "-w", 5, "-f")
        before = ctl(fabric, "counters", "h7")["port_rcv_data"]
        server = fabric.spawn("h1", *words, env=environment)
        wait_until(lambda: server.poll() is not None or is_listening(port))  # noqa: B023
        assert re.search(
            r"^\s*(Final:)? +50 ", fabric.out("h7", *words, "h1", env=environment), re.M
        )
        output_of(server)
        assert 4 * (ctl(fabric, "counters", "h7")["port_rcv_data"] - before) > 50 * 1024


def test_mpirun_places_ranks_and_keeps_the_users_settings(serve, tmp_path):
    fabric = serve("two-level", "builtin")
    environment = mpi_environment() | {"HOME": str(tmp_path)}

    def mpirun(*words, **added):
        command = (IBTWIN, "mpirun", "--socket", fabric.socket, "--allow-run-as-root", *words)
        return sorted(call(*command, env=environment | added).stdout.splitlines())

    script = "echo $OMPI_COMM_WORLD_RANK $(hostname) $(cat /sys/class/infiniband/*0/ports/1/lid)"
    places = [f"{host} {fabric.sysfs(host, 'lid')}" for host in ("h1", "h2", "h7")]
    assert mpirun("-np", 2, "sh", "-c", script) == [f"0 {places[0]}", f"1 {places[1]}"]
    assert mpirun("--host", "h7:2", "sh", "-c", script) == [f"0 {places[2]}", f"1 {places[2]}"]

    show = ("--host", "h7", "sh", "-c", "echo ${UCX_TLS-unset} $OMPI_MCA_btl")
    assert mpirun(*show, UCX_TLS="ud") == ["ud self"]
    (tmp_path / "ucx.conf").write_text("UCX_TLS = rc\n")
    assert mpirun(*show, OMPI_MCA_btl="self,sm") == ["unset self,sm"]

    # Two ranks on one host use its adapter too.
    (tmp_path / "ucx.conf").unlink()
    call("mpicc", "-o", tmp_path / "allreduce", EXAMPLES / "allreduce.c", env=environment)
    assert mpirun("--host", "h1:2,h7", tmp_path / "allreduce") == ["round 1: 3 ranks, 0 wrong sums"]
    assert 4 * ctl(fabric, "counters", "h7")["port_rcv_data"] > 2**20
    # A rank that is slow to end may send a last UD message to one that has ended.
    is_late = re.compile(r"\[message-lost\]: A message from UD QP .*: there is no QP ").search
    assert [each["text"] for each in ctl(fabric, "findings") if not is_late(each["text"])] == []


def test_the_example_of_a_spine_that_loses_power():
    shown = call(sys.executable, EXAMPLES / "mpi_spine_off.py", env=mpi_environment()).stdout
    first, last, *spines = shown.splitlines()
    assert first == "round 1: 8 ranks, 0 wrong sums"
    assert re.fullmatch(r"round ([2-9]|\d\d+): 8 ranks, 0 wrong sums", last)
    (before0, after0), (before1, after1) = (map(int, re.findall(r" (\d+) ", s)) for s in spines)
    assert before0 >= 1 and before1 >= 1 and after0 == 0 and after1 >= 20


def test_the_example_of_a_host_that_is_cut_off():
    shown = call(sys.executable, EXAMPLES / "mpi_host_cut_off.py", env=mpi_environment()).stdout
    assert shown.startswith("round 1: 8 ranks, 0 wrong sums\nthe job has failed\n")
    assert re.search(r"\[no-answer\].*dropped at (host5:1|leaf2:2): the link is down", shown)


def test_python_runs_a_command_on_many_hosts():
    with ibtwin.Fabric("two-level") as fabric:
        script = "echo $IBTWIN_RANK/$IBTWIN_SIZE $(uname -n) $UCX_TLS $(getent hosts $(hostname))"
        hosts = [fabric["h7"], "h1"]
        done = fabric.run_on(hosts, "sh", "-c", script, check=True)
        assert [each.stdout.split()[:4] for each in done] == [
            ["0/2", "h7", "rc_verbs,ud_verbs,self", fabric["h7"].address],
            ["1/2", "h1", "rc_verbs,ud_verbs,self", fabric.port("h1:1").address],
        ]
        own = os.environ | {"UCX_TLS": "ud"}
        done = fabric.run_on(hosts, "sh", "-c", "echo $UCX_TLS >&2; exit $IBTWIN_RANK", env=own)
        assert [(each.returncode, each.stderr) for each in done] == [(0, "ud\n"), (1, "ud\n")]
        with pytest.raises(subprocess.CalledProcessError):
            fabric.run_on(hosts, "false", check=True)
        with pytest.raises(subprocess.TimeoutExpired):
            fabric.run_on(hosts, "sleep", 1000, timeout=0.1)
        with pytest.raises(ibtwin.Error, match="only the ports of adapters"):
            _ = fabric.switches[0].address


def test_mpirun_and_rsh_say_what_is_missing(serve):
    bare = {name: value for name, value in os.environ.items() if name != "IBTWIN_SOCKET"}
    done = call(IBTWIN, "mpirun", "-np", 2, "true", env=bare, check=False)
    assert (done.returncode, "inside `ibtwin run`" in done.stderr) == (2, True)
    fabric = serve("two-level", "builtin")
    rsh = (IBTWIN, "rsh", "--socket", fabric.socket, "-x")
    assert call(*rsh, "h7", "echo", "$(hostname)").stdout == "h7\n"
    assert '"h77"' in call(*rsh, "h77", "true", check=False).stderr
    missing = (IBTWIN, "mpirun", f"--socket={fabric.socket}", "--mpirun", "/absent", "true")
    assert call(*missing, check=False).returncode == 127
