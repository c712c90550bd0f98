"""--mount, `ctl export`, and the warning about programs that the shim cannot reach."""

import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path

import pytest
from harness import IBTWIN, SHIM, call, ibtwin, wait_until

SMALL = "fat-tree:leaves=2,spines=1,hosts_per_leaf=2,adapters=2"
PORT = "class/infiniband/mlx5_0/ports/1"
NOBODY = 65534
STATIC_CAT = """
#include <stdio.h>
int main(int count, char** words) {
  FILE* file = count > 1 ? fopen(words[1], "r") : NULL;
  for (int letter; file && (letter = getc(file)) != EOF;) putchar(letter);
  return count > 1 && !file;
}
"""


@pytest.fixture(scope="module")
def public():
    """A folder open to all users, with ibtwin and a static `cat` in it."""
    with tempfile.TemporaryDirectory(prefix="public-") as name:
        folder = Path(name)
        folder.chmod(0o777)
        for source, place in ((IBTWIN, "bin"), (SHIM, "lib/ibtwin")):
            (folder / place).mkdir(parents=True)
            shutil.copy(source, folder / place)
        for flag in ("static", "static-pie"):
            call("cc", f"-{flag}", "-xc", "-", "-o", folder / flag, input=STATIC_CAT)
        yield folder


@pytest.fixture
def unprivileged(public):
    """What makes subprocess start a program as an ordinary user."""
    user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.getuid() == 0 else {}
    return {**user, "cwd": public, "env": {**os.environ, "TMPDIR": str(public)}}


@pytest.fixture
def _namespaces(unprivileged):
    if call("unshare", "-Urm", "true", check=False, **unprivileged).returncode != 0:
        pytest.skip("user namespaces are not allowed here")


needs_namespaces = pytest.mark.usefixtures("_namespaces")


def ctl(fabric, *words, **options):
    return ibtwin("ctl", "--socket", fabric.socket, *words, **options)


def mounted(fabric, *words, **options):
    """Starts a program on host1 with --mount. It is killed when the fabric closes."""
    return fabric.spawn("host1", IBTWIN, "exec", "--mount", "--", *words, **options)


def waiting_shell(fabric):
    """Gives it, and the /sys that it sees."""
    shell = mounted(fabric, "sh", "-c", "echo $$; read line")
    assert int(shell.stdout.readline()) == shell.pid
    return shell, Path(f"/proc/{shell.pid}/root/sys")


def namespace_of(pid):
    try:
        return os.readlink(f"/proc/{pid}/ns/mnt")
    except OSError:
        return None


def members(namespace):
    return [pid for pid in os.listdir("/proc") if pid.isdigit() and namespace_of(pid) == namespace]


@needs_namespaces
def test_a_static_program_of_an_ordinary_user_sees_the_port(public, unprivileged):
    script = f"./static /sys/{PORT}/state; id -u; id -g; ./static /sys/class/net/lo/type; exit 7"
    words = (public / "bin/ibtwin", "run", "-t", SMALL, "--mount", "--", "sh", "-c", script)
    before = sorted(public.iterdir())
    done = call(*words, check=False, **unprivileged)
    ids = [str(unprivileged.get("user", own)) for own in (os.getuid(), os.getgid())]
    assert (done.returncode, done.stderr) == (7, "")
    assert done.stdout.splitlines() == ["4: ACTIVE", *ids, "772"]
    assert sorted(public.iterdir()) == before


@needs_namespaces
def test_the_mount_adds_what_the_shim_shows_and_hides_nothing(serve):
    fabric = serve(SMALL, sm="builtin")
    _, root = waiting_shell(fabric)
    added = {
        "class": {"infiniband", "infiniband_mad", "infiniband_verbs"},
        "devices": {"pci1b00:00", "pci1b00:02"},
        "devices/virtual": set(),
    }
    for folder, ours in added.items():
        real = {name for name in os.listdir(f"/sys/{folder}") if not name.startswith("infiniband")}
        assert set(os.listdir(root / folder)) == real | ours
    script = "cd $0 && grep -ra --exclude-dir=gid_attrs '' devices/pci1b00:* class/infiniband*"
    shown = fabric.out("host1", "sh", "-c", script, "/sys").splitlines()
    assert len(shown) > 400
    assert sorted(call("sh", "-c", script, root).stdout.splitlines()) == sorted(shown)
    with pytest.raises(OSError, match="Read-only"):
        (root / "class/infiniband/new").touch()


@needs_namespaces
def test_ordinary_tools_still_work_under_the_mount(serve):
    fabric = serve(SMALL, sm="builtin")
    script = "ls /sys/class | grep infiniband; smpquery nodedesc -D 0,1"
    lines = mounted(fabric, "sh", "-c", script).stdout.read().splitlines()
    assert lines[:3] == ["infiniband", "infiniband_mad", "infiniband_verbs"]
    assert lines[3].endswith("leaf0")


@needs_namespaces
def test_the_mount_follows_links_and_adapters(serve):
    fabric = serve(SMALL, sm="builtin")
    _, root = waiting_shell(fabric)
    ctl(fabric, "unplug", "host1:1")
    wait_until(lambda: (root / PORT / "state").read_text() == "1: DOWN\n")
    ctl(fabric, "remove-adapter", "host1/mlx5_1")
    wait_until(lambda: not (root / "devices/pci1b00:02").exists())
    assert os.listdir(root / "class/infiniband") == ["mlx5_0"]


@needs_namespaces
@pytest.mark.parametrize("ending", ["command", "simulator"])
def test_the_refresher_ends_with_either_side(serve, ending):
    fabric = serve(SMALL, sm="builtin")
    shell, root = waiting_shell(fabric)
    namespace = namespace_of(shell.pid)
    (refresher,) = set(members(namespace)) - {str(shell.pid)}
    assert f"PPid:\t{shell.pid}\n" not in Path(f"/proc/{refresher}/status").read_text()
    (shell if ending == "command" else fabric.server).kill()
    wait_until(lambda: refresher not in members(namespace), "the refresher's end")
    if ending == "simulator":
        assert os.listdir(root / "class/infiniband") == []


@needs_namespaces
def test_without_namespaces_it_says_so(public, unprivileged):
    # The limit is that of the test's own user namespace.
    script = "for kind in user mnt; do echo 0 > /proc/sys/user/max_${kind}_namespaces; done; "
    script += "exec bin/ibtwin run --mount -- echo ran"
    done = call("unshare", "-Ur", "sh", "-c", script, check=False, **unprivileged)
    assert (done.returncode, done.stdout) == (1, "")
    assert re.fullmatch(r"ibtwin: --mount needs .* not allowed here \(unshare: .*\n", done.stderr)


@pytest.fixture
def node_exporter():
    path = os.environ.get("IBTWIN_NODE_EXPORTER")
    return path or pytest.skip("IBTWIN_NODE_EXPORTER does not name a prometheus-node-exporter")


def start_exporter(fabric, node_exporter):
    """Gives a function from the name of a metric to its values."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    exporter = mounted(
        fabric,
        *(node_exporter, f"--web.listen-address={address}"),
        *("--collector.disable-defaults", "--collector.infiniband"),
        stderr=subprocess.PIPE,
    )
    assert any("Listening on" in line for line in exporter.stderr)
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def metric(name):
        with opener.open(f"http://{address}/metrics") as response:
            found = re.findall(
                rf"^node_infiniband_{name}{{.*}} (.*)", response.read().decode(), re.M
            )
        return [float(value) for value in found]

    return metric


@needs_namespaces
def test_node_exporter_sees_the_port_go_down(serve, node_exporter):
    fabric = serve(SMALL, sm="builtin")
    metric = start_exporter(fabric, node_exporter)
    assert metric("state_id") == [4, 4]
    assert metric("rate_bytes_per_second") == [25e9, 25e9]
    ctl(fabric, "unplug", "host1:1")
    wait_until(lambda: metric("state_id") == [1, 4])
    assert metric("link_downed_total") == [1, 0]


@needs_namespaces
def test_the_current_node_exporter_has_the_hardware_counters(serve):
    name = "IBTWIN_NEW_NODE_EXPORTER"
    path = os.environ.get(name) or pytest.skip(f"{name} names no program")
    fabric = serve(SMALL, sm="builtin")
    metric = start_exporter(fabric, path)
    assert metric("out_of_buffer_drops_total") == [0, 0]
    ctl(fabric, "set-counter", "host1/mlx5_1:1", "out_of_buffer", 42)
    wait_until(lambda: metric("out_of_buffer_drops_total") == [0, 42])
    assert metric("lifespan_seconds") == [0, 0]


def test_an_export_is_live_and_never_half_written(serve, tmp_path):
    fabric = serve(SMALL, sm="builtin")
    ctl(fabric, "export", "host1", "sys", cwd=tmp_path)
    assert os.readlink(tmp_path / "sys/class/infiniband/mlx5_0").startswith("../../devices/")
    counter = tmp_path / "sys" / PORT / "counters/port_xmit_wait"
    with counter.open() as opened_before:
        ctl(fabric, "set-counter", "host1:1", "port_xmit_wait", "123456")
        wait_until(lambda: counter.read_text() == "123456\n")
        assert opened_before.read() == "0\n"
    fabric.server.terminate()
    fabric.server.wait()
    assert os.listdir(tmp_path / "sys") == []


def test_an_export_spares_other_files(serve, tmp_path):
    fabric = serve(SMALL, sm="builtin")
    ctl(fabric, "export", "host1", tmp_path)
    assert "already shows host1" in ctl(fabric, "export", "host2", tmp_path, check=False).stderr
    mine = tmp_path / "class/infiniband/mlx5_0/notes"
    mine.write_text("mine")
    mine = mine.resolve()
    ctl(fabric, "unexport", f"{tmp_path}/")
    assert [path for path in tmp_path.rglob("*") if not path.is_dir()] == [mine]

    mine = mine.rename(mine.with_name("node_guid"))
    refused = ctl(fabric, "export", "host1", tmp_path, check=False)
    assert (refused.returncode, f"{mine} is in the way" in refused.stderr) == (1, True)
    assert [path for path in tmp_path.rglob("*") if not path.is_dir()] == [mine]
    assert mine.read_text() == "mine"


def test_an_export_made_once_outlives_the_fabric(tmp_path):
    ibtwin("run", "-t", SMALL, "--", IBTWIN, "ctl", "export", "host1", tmp_path, "--once")
    assert (tmp_path / PORT / "rate").read_text() == "200 Gb/sec (4X HDR)\n"


def warning(*words, launcher=IBTWIN, **options):
    return call(launcher, "run", "-t", SMALL, "--", *words, **options).stderr


@pytest.mark.parametrize("name", ["static", "static-pie"])
def test_a_static_program_is_named_once(public, two_level, name):
    for text in (warning(public / name), two_level.run("", public / name).stderr):
        assert text.startswith(f"ibtwin: warning: {public / name} is statically linked")
        assert text.count("\n") == 1
        assert "--mount" in text


def test_a_go_program_is_named(node_exporter):
    assert f"{node_exporter} is a Go program" in warning(node_exporter, "--version")


def test_a_setuid_program_is_named_only_if_it_changes_the_user(public, unprivileged):
    privileges = Path("/proc/self/status").read_text()
    if os.getuid() or os.statvfs(public).f_flag & os.ST_NOSUID or "NoNewPrivs:\t1" in privileges:
        pytest.skip("no setuid program can be made here")
    program = Path(shutil.copy("/bin/true", public / "setuid"))
    os.chown(program, NOBODY, NOBODY)
    program.chmod(0o4755)
    assert f"{program} is setuid" in warning(program)
    assert warning(program, launcher=public / "bin/ibtwin", **unprivileged) == ""


def test_scripts_and_ordinary_programs_get_no_warning(two_level, tmp_path):
    (tmp_path / "script").write_text("#!/bin/sh\n# .go.buildinfo\n")
    (tmp_path / "empty").write_text("")
    loader = re.search(r"/\S+/ld-\S+", Path("/proc/self/maps").read_text())[0]
    for name in ("script", "empty"):
        (tmp_path / name).chmod(0o6755)
        assert two_level.run("", tmp_path / name).stderr == ""
    for words in (["true"], ["ibstat"], [sys.executable, "-V"], [loader, "/bin/true"]):
        assert two_level.run("", *words).stderr == ""
