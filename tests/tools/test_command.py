"""The `ibtwin` command: its errors, its statuses, and what it leaves behind."""

import os
import shutil
import signal
import stat
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import BUILD, IBTWIN, ROOT, SHIM, call, ibtwin, wait_until


def processes_with(marker):
    """By their environment, which orphans and daemons keep."""
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if str(marker).encode() in (process / "environ").read_bytes():
                found[int(process.name)] = (process / "comm").read_text().strip()
        except OSError:
            continue
    return found


class Place:
    """A working directory and a TMPDIR of their own."""

    def __init__(self, root):
        self.root, self.work, self.temporary = root, root / "work", root / "tmp"
        self.work.mkdir()
        self.temporary.mkdir()
        self.options = {"cwd": self.work, "env": {**os.environ, "TMPDIR": str(self.temporary)}}

    def start(self, *words):
        """Returns when it has printed a line."""
        process = subprocess.Popen(
            [IBTWIN, *words], stdout=subprocess.PIPE, start_new_session=True, **self.options
        )
        assert process.stdout.readline()
        return process

    def assert_clean(self):
        assert processes_with(self.temporary) == {}
        assert sorted(self.root.rglob("*")) == [self.temporary, self.work]


@pytest.fixture
def place(tmp_path):
    return Place(tmp_path)


@pytest.mark.parametrize(
    ("script", "status"), [("exit 0", 0), ("exit 42", 42), ("kill -9 $$", 137)]
)
def test_run_gives_the_commands_status_and_leaves_nothing(place, script, status):
    words = ("run", "--sm", "opensm", "--", "sh", "-c", f"setsid sleep 600 & ibstat; {script}")
    assert ibtwin(*words, check=False, **place.options).returncode == status
    place.assert_clean()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_ends_run_in_order(place, number, send):
    # A shell's background job inherits SIGINT as ignored, which this undoes.
    words = ("env", "--default-signal", "sh", "-c", "echo up; exec sleep 600")
    process = place.start("run", "--sm", "opensm", "--", *words)
    send(process.pid, number)
    process.communicate()
    assert process.returncode == 128 + number
    place.assert_clean()


def test_a_command_that_ignores_sigterm_is_killed(place):
    process = place.start("run", "--sm", "none", "--", "sh", "-c", "trap '' TERM; echo; sleep 600")
    process.terminate()
    process.communicate()
    assert process.returncode == 137
    place.assert_clean()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_serve_in_order(place, number):
    process = place.start("serve", "--sm", "opensm", "--socket", "s")
    assert stat.S_IMODE((place.work / "s").stat().st_mode) == 0o600
    assert sorted(processes_with(place.temporary).values()) == ["ibtwin", "opensm"]
    process.send_signal(number)
    process.communicate()
    assert process.returncode == 0
    place.assert_clean()


def test_opensm_dies_with_the_simulator_and_the_socket_can_be_used_again(place):
    process = place.start("serve", "--sm", "opensm", "--socket", "s")
    second = ibtwin("serve", "--socket", "s", check=False, **place.options)
    assert (second.returncode, "is in use" in second.stderr) == (1, True)
    process.kill()
    process.communicate()
    wait_until(lambda: not processes_with(place.temporary), "OpenSM's end")
    process = place.start("serve", "--sm", "none", "--socket", "s")
    process.terminate()
    process.communicate()


def test_a_socket_path_may_be_longer_than_an_address(place):
    socket = place.work / ("long" * 40) / "s"
    socket.parent.mkdir()
    process = place.start("serve", "--sm", "none", "--socket", socket)
    assert ibtwin("exec", "--socket", socket, "--", "ibstat", "-l").stdout == "mlx5_0\n"
    process.terminate()
    process.communicate()
    assert not socket.exists()


def test_exec_becomes_the_command_with_its_words_unchanged(two_level):
    process = two_level.spawn("h3", "sh", "-c", 'echo $$ "$@"', "sh", "[a,b]", "--", "--help", "")
    assert process.stdout.readline() == f"{process.pid} [a,b] -- --help \n"


def test_exec_works_inside_run():
    script = "cat $F; ibtwin exec --host h7 -- cat $F; ibtwin exec cat $F"
    environment = {**os.environ, "F": "/sys/class/infiniband/mlx5_0/node_desc"}
    done = ibtwin(
        "run",
        "-t",
        "two-level",
        "--sm",
        "none",
        "--host",
        "h3",
        "--",
        "sh",
        "-c",
        script,
        env=environment,
    )
    assert done.stdout.split() == ["h3", "h7", "h3"]


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("run -t absent.net -- true", 1, "absent.net: No such file or directory"),
        ("run -t wrong.net -- true", 1, "wrong.net:2: "),
        ("run -t two-level --host laef3 -- true", 1, 'the nearest names are "leaf3"'),
        ("run --sm none -- no-such-tool", 127, "no-such-tool: command not found"),
        ("run --sm none -- ./wrong.net", 126, "cannot start ./wrong.net: Permission denied"),
        ("run --sm other -- true", 2, "--sm"),
        ("run --hots a -- true", 2, "--hots"),
        ("run", 2, "A command after -- is required"),
        ("serve --socket wrong.net", 1, "wrong.net exists and is not a socket"),
        ("serve --socket absent/s", 1, "absent/s: No such file or directory"),
        ("exec --socket s -- true", 1, "no simulator at"),
    ],
)
def test_errors_name_the_cause_in_one_line(place, words, status, message):
    wrong = place.work / "wrong.net"
    wrong.write_text('Hca 1 "a"\n[1] "b"[1]\n')
    done = ibtwin(*words.split(), check=False, **place.options)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (status, "", 1)
    assert message in done.stderr
    wrong.unlink()
    place.assert_clean()


def test_exec_names_the_nearest_hosts(two_level):
    done = two_level.run("h13", "true", check=False)
    assert (done.returncode, 'no host "h13"; the nearest names are' in done.stderr) == (1, True)


def test_a_missing_opensm_says_how_to_install_it():
    hide = 'mount -t tmpfs none /usr/sbin && exec "$@"'
    if call("unshare", "-Urm", "true", check=False).returncode != 0:
        pytest.skip("hiding OpenSM needs user namespaces")
    done = call(
        "unshare",
        "-Urm",
        "sh",
        "-c",
        hide,
        "sh",
        IBTWIN,
        "run",
        "--sm",
        "opensm",
        "--",
        "true",
        check=False,
    )
    assert (done.returncode, "apt install opensm" in done.stderr) == (127, True)


def test_a_failing_opensm_is_quoted(tmp_path):
    (tmp_path / "opensm").write_text("#!/bin/sh\necho no luck today\nexit 3\n")
    (tmp_path / "opensm").chmod(0o755)
    environment = {**os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}"}
    done = ibtwin("run", "--sm", "opensm", "--", "true", check=False, env=environment)
    assert (
        done.stderr == "ibtwin: OpenSM could not bring the subnet up. It said:\n  no luck today\n"
    )


@pytest.mark.parametrize("socket", ["", "/nonexistent/socket"])
@pytest.mark.parametrize("tool", ["/usr/sbin/ibnetdiscover", "cat /dev/infiniband/umad0"])
def test_the_shim_without_a_simulator_says_so_once(socket, tool):
    environment = {**os.environ, "LD_PRELOAD": str(SHIM), "IBTWIN_SOCKET": socket}
    done = call(*tool.split(), check=False, env=environment)
    assert done.returncode != 0
    assert done.stderr.startswith("ibtwin: no simulator")
    assert done.stderr.count("ibtwin:") == 1


def test_help_and_version():
    assert all(name in ibtwin("--help").stdout for name in ("run", "serve", "exec", "topo"))
    assert "--host" in ibtwin("run", "--help").stdout
    assert ibtwin("--version").stdout.startswith("ibtwin 0.")


def test_an_installation_can_be_moved_and_needs_no_root():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        call("cmake", "--install", BUILD, "--prefix", folder / "first")
        moved = Path(shutil.move(folder / "first", folder / "moved away"))
        assert str(ROOT) not in call("readelf", "-d", moved / "bin" / "ibtwin").stdout
        nobody = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
        words = (
            "run",
            "-t",
            "two-level",
            "--sm",
            "opensm",
            "--",
            "sh",
            "-c",
            "saquery NR; cat /proc/self/maps",
        )
        done = call(
            moved / "bin" / "ibtwin", *words, cwd="/", env={"PATH": "/usr/bin:/bin"}, **nobody
        )
        assert done.stdout.count("NodeRecord dump") == 20
        assert str(moved / "lib") in done.stdout
