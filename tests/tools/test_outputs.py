"""Writing a file loses nothing that the user had, and a failed write is an error."""

import json
import os
import signal

import pytest
from harness import IBTWIN, ROOT, call, ibtwin

NET = (ROOT / "topologies" / "one-switch.net").read_text()


def shell(script, folder, **options):
    environment = {**os.environ, "IBTWIN": str(IBTWIN)}
    return call("bash", "-c", script, cwd=folder, env=environment, **options)


@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/1", "/proc/self/fd/1", "link"])
@pytest.mark.parametrize(
    ("command", "mark"),
    [
        ("topo draw one-switch -o {}", "</svg>"),
        ("topo convert one-switch --to net -o {}", "Switch"),
        ("run --trace {} -- sh -c 'smpquery -D nd 0,1 >/dev/null'", "NodeDesc"),
        ("run -- $IBTWIN ctl snapshot {}", '"nodes"'),
        ("run -- $IBTWIN ctl report {}", "</html>"),
    ],
)
def test_a_descriptor_is_used_as_the_shell_set_it_up(tmp_path, command, mark, name):
    (tmp_path / "link").symlink_to("/dev/stdout")
    shell(f"{{ echo before; $IBTWIN {command.format(name)}; echo after; }} >log", tmp_path)
    text = (tmp_path / "log").read_text()
    assert (text[:7], mark in text, text[-6:]) == ("before\n", True, "after\n")
    assert sorted(os.listdir(tmp_path)) == ["link", "log"]


def test_a_trace_appends_to_a_log_beside_the_commands_own_lines(tmp_path):
    (tmp_path / "log").write_text("earlier\n")
    shell("$IBTWIN run --trace /dev/stderr -- sh -c 'echo own >&2; sminfo' 2>>log", tmp_path)
    lines = (tmp_path / "log").read_text().splitlines()
    assert lines[:2] == ["earlier", "own"] and "SMInfo" in lines[2]


def test_ctl_records_to_its_own_descriptor(serve, tmp_path):
    fabric = serve(sm="builtin")
    script = f"""set -e; export IBTWIN_SOCKET={fabric.socket}; echo earlier >log
    {{ $IBTWIN ctl trace-start --limit 5 /dev/fd/3; $IBTWIN ctl capture-start /dev/fd/4
       $IBTWIN exec -- sminfo; $IBTWIN ctl capture-stop /dev/fd/4; $IBTWIN ctl trace-stop
    }} 3>>log 4>capture"""
    shell(script, tmp_path)
    lines = (tmp_path / "log").read_text().splitlines()
    assert lines[0] == "earlier" and "SMInfo" in lines[1]
    assert len((tmp_path / "capture").read_bytes()) >= 24


@pytest.mark.parametrize(
    "command",
    [
        "run --pcap /dev/fd/4 -- true",
        "run --trace /dev/stdin -- true </dev/null",
        "run -- $IBTWIN ctl capture-start /dev/fd/4",
        "run -- $IBTWIN ctl snapshot /dev/fd/3",
    ],
)
def test_a_descriptor_that_is_not_open_for_writing_is_refused(tmp_path, command):
    done = shell(f"$IBTWIN {command}", tmp_path, check=False)
    assert (done.returncode, "Bad file descriptor" in done.stderr) == (1, True)


def test_a_snapshot_goes_through_a_pipe(tmp_path):
    script = "$IBTWIN run -t one-switch -- $IBTWIN ctl snapshot /dev/stdout | cat >saved"
    shell(script, tmp_path)
    assert json.loads((tmp_path / "saved").read_text())
    assert "Active" in ibtwin("run", "-t", tmp_path / "saved", "--sm", "none", "ibstat").stdout


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--pcap old --host nonesuch -- true", "nonesuch"),
        ("--pcap old -- no-such-command", "command not found"),
        ("--pcap old -- ./no-such-command", "no-such-command"),
        ("--pcap old --trace missing/trace -- true", "No such file"),
        ("--pcap old --trace ./old -- true", "both the capture and the trace"),
        ("--trace old -t nonesuch -- true", "nonesuch"),
    ],
)
def test_a_refused_run_leaves_an_older_file_alone(tmp_path, words, cause):
    (tmp_path / "old").write_text("good")
    done = ibtwin("run", *words.split(), cwd=tmp_path, check=False)
    assert done.returncode != 0 and cause in done.stderr
    assert (tmp_path / "old").read_text() == "good"


@pytest.mark.parametrize(
    "command",
    [
        "topo convert lab.net -o lab.net",
        "topo convert /dev/stdin -o lab.net <lab.net",
        "topo draw lab.net -o link",
        "topo draw link -o hard",
        "run -t lab.net --pcap lab.net -- true",
        "run -t lab.net -- $IBTWIN ctl snapshot lab.net",
        "run -t lab.net -- $IBTWIN ctl report lab.net",
        "run -t lab.net -- $IBTWIN ctl trace-start link",
    ],
)
def test_an_output_never_replaces_an_input(tmp_path, command):
    (tmp_path / "lab.net").write_text(NET)
    (tmp_path / "link").symlink_to("lab.net")
    (tmp_path / "hard").hardlink_to(tmp_path / "lab.net")
    done = shell(f"$IBTWIN {command}", tmp_path, check=False)
    assert (done.returncode, "is an input too" in done.stderr) == (1, True)
    assert {path.read_text() for path in tmp_path.iterdir()} == {NET}


def test_a_snapshot_may_be_saved_over_the_one_that_was_restored(tmp_path):
    script = """set -e
    $IBTWIN run -t two-level -- $IBTWIN ctl snapshot state
    $IBTWIN run -t state -- sh -c '$IBTWIN ctl unplug h3:1; $IBTWIN ctl snapshot state' >/dev/null
    $IBTWIN run -t state --host h3 -- cat /sys/class/infiniband/mlx5_0/ports/1/state"""
    assert shell(script, tmp_path).stdout == "1: DOWN\n"


@pytest.mark.parametrize(
    "command",
    ["--help", "topo list", "run -- $IBTWIN ctl nodes", "run -- $IBTWIN ctl --json status"],
)
def test_a_failed_write_is_an_error_with_its_cause(tmp_path, command):
    done = shell(f"$IBTWIN {command} >/dev/full", tmp_path, check=False)
    assert done.returncode == 1
    assert done.stderr == "ibtwin: cannot write the output: No space left on device\n"


def test_a_file_that_outgrows_its_limit_keeps_its_old_contents(tmp_path):
    (tmp_path / "old.svg").write_text("good")
    done = shell("ulimit -f 1; $IBTWIN topo draw two-level -o old.svg", tmp_path, check=False)
    assert (done.returncode, done.stderr) == (1, "ibtwin: old.svg: File too large\n")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["good"]


def test_a_link_to_a_file_that_is_yet_to_be_is_followed(tmp_path):
    (tmp_path / "link.net").symlink_to("new")
    ibtwin("topo", "convert", "one-switch", "-o", tmp_path / "link.net")
    assert (tmp_path / "link.net").is_symlink() and "Switch" in (tmp_path / "new").read_text()


@pytest.mark.parametrize("name", [b"caf\xe9", b"\xff\x80\xc0", "é\U0010fee9".encode()])
def test_paths_are_bytes(serve, tmp_path, name):
    fabric, folder = serve(sm="none"), tmp_path / os.fsdecode(name)
    folder.mkdir()
    for command, suffix in [("snapshot", b".json"), ("capture-start", b".pcap")]:
        ibtwin("ctl", "--socket", fabric.socket, command, os.fsdecode(name + suffix), cwd=folder)
    assert sorted(os.listdir(bytes(folder))) == [name + b".json", name + b".pcap"]


@pytest.mark.unsanitized("LeakSanitizer does not work under ptrace")
@pytest.mark.parametrize(
    ("call_name", "number", "is_new"),
    [
        ("fsync", signal.SIGKILL, False),
        ("fsync", signal.SIGINT, False),
        ("linkat", signal.SIGINT, True),
    ],
)
def test_an_interrupt_leaves_nothing_behind(tmp_path, call_name, number, is_new):
    target = tmp_path / "out.net"
    target.write_text("good")
    injection = f"inject={call_name}:signal={int(number)}"
    words = ("topo", "convert", "one-switch", "-o", target)
    done = call("strace", "-o", os.devnull, "-e", injection, IBTWIN, *words, check=False)
    assert done.returncode == -number
    assert os.listdir(tmp_path) == ["out.net"]
    assert ("Switch" in target.read_text(), target.read_text() == "good") == (is_new, not is_new)


def test_a_full_temporary_folder_is_named_as_the_cause(tmp_path):
    if call("unshare", "-rm", "true", check=False).returncode != 0:
        pytest.skip("user namespaces are not allowed here")
    script = """mount -t tmpfs -o size=64k none "$1" && { cat /dev/zero >"$1/all" 2>/dev/null
    TMPDIR=$1 "$0" run --sm opensm -- true; }"""
    done = call("unshare", "-rm", "sh", "-c", script, IBTWIN, tmp_path, check=False)
    assert (done.returncode, "No space left on device" in done.stderr) == (1, True)


def test_an_export_takes_over_the_files_of_a_killed_server(serve, tmp_path):
    def export(fabric, host):
        return ibtwin("ctl", "--socket", fabric.socket, "export", host, tmp_path, check=False)

    two_adapters = """
        Switch 4 "s"
        [1] "big mlx5_0"[1]
        [2] "big mlx5_1"[1]

        Hca 1 "big mlx5_0"
        [1] "s"[1]

        Hca 1 "big mlx5_1"
        [1] "s"[2]
    """.replace("        ", "")
    first, second = serve(two_adapters, sm="none"), serve(sm="none")
    assert export(first, "big").returncode == 0
    assert "in use by another fabric" in export(second, "h3").stderr
    (tmp_path / "notes").write_text("mine")
    first.server.kill()
    first.server.wait()

    assert export(second, "h3").returncode == 0
    assert [path.name for path in tmp_path.glob("devices/*/*/*/infiniband/*")] == ["mlx5_0"]
    assert (tmp_path / "class/infiniband/mlx5_0/node_desc").read_text() == "h3\n"
    ibtwin("ctl", "--socket", second.socket, "unexport", tmp_path)
    assert os.listdir(tmp_path) == ["notes"]
