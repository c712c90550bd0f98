"""Drives the built `ibtwin` command and the real tools, as a user would."""

import os
import re
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("IBTWIN_BUILD", ROOT / "build" / "release")).resolve()
IBTWIN = BUILD / "bin" / "ibtwin"
SHIM = BUILD / "lib" / "ibtwin" / "libibtwin_umad.so"
SHARED_FABRICS = ROOT.parent / "shared" / "fabrics"
PATIENCE = 120


def program(name):
    """One of tests/programs, tests/adopted or docs/examples, built."""
    return BUILD / "tests" / "programs" / name


def real_fabric(name):
    """Other people's files are read in place, and never committed."""
    path = SHARED_FABRICS / name
    if not path.exists():
        pytest.skip(f"{name} is not in ../shared/fabrics")
    return path


def call(*words, check=True, timeout=PATIENCE, **options):
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    done = subprocess.run(
        [str(word) for word in words],
        capture_output=True,
        text=True,
        errors="replace",
        timeout=timeout,
        check=False,
        **options,
    )
    assert not check or done.returncode == 0, (
        f"{words}\n{done.stdout[-3000:]}\n{done.stderr[-3000:]}"
    )
    return done


def ibtwin(*words, **options):
    return call(IBTWIN, *words, **options)


def wait_until(condition, what="the condition", timeout=PATIENCE):
    """Gives the condition's first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return value


def fields(text):
    """The `Name:......value` lines of smpquery, perfquery and their kin."""
    return {
        name: value.strip()
        for name, value in re.findall(r"^\s*([^\s:.][^:\n]*?):?\.{2,}(.*)$", text, re.M)
    }


def records(text):
    """The `name......value` lines of each record that saquery printed."""
    return [fields(part) for part in re.split(r"^\s*\w+ dump:?\s*$", text, flags=re.M)[1:]]


class Served:
    """`ibtwin serve`, with a private working directory for everything that runs on it."""

    def __init__(self, topology="two-level", sm="opensm", options=()):
        """`topology` is a name, a path, or the text of a net file."""
        self._directory = tempfile.TemporaryDirectory(prefix="twin-")
        self.directory = Path(self._directory.name)
        self.socket = self.directory / "socket"
        self._children = []
        if "\n" in str(topology):
            (self.directory / "fabric.net").write_text(topology)
            topology = self.directory / "fabric.net"
        self.server = subprocess.Popen(
            [IBTWIN, "serve", "-t", topology, "--sm", sm, "--socket", self.socket, *options],
            stdout=subprocess.PIPE,
            text=True,
            env={**os.environ, "TMPDIR": str(self.directory)},
        )
        self.ready = self.server.stdout.readline()
        if not self.ready.startswith("ready"):
            self.close()
            pytest.fail(f"serve ended with status {self.server.returncode}")

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.close()
        # Some tests kill it. Any other status is a crash, or a sanitizer's report.
        assert self.server.returncode in (0, -signal.SIGKILL)

    def close(self):
        for child in self._children:
            child.kill()
            child.communicate()
        self.server.send_signal(signal.SIGTERM)
        self.server.communicate()
        self._directory.cleanup()

    def command(self, host, *words):
        return [
            str(word)
            for word in (IBTWIN, "exec", "--socket", self.socket, "--host", host, "--", *words)
        ]

    def run(self, host, *words, **options):
        """Asserts success unless check=False. The empty host is the default one."""
        return call(*self.command(host, *words), **{"cwd": self.directory, **options})

    def out(self, host, *words, **options):
        return self.run(host, *words, **options).stdout

    def spawn(self, host, *words, **options):
        """It is killed when the fabric closes."""
        defaults = {
            "cwd": self.directory,
            "stdin": subprocess.PIPE,
            "stdout": subprocess.PIPE,
            "text": True,
        }
        self._children.append(
            subprocess.Popen(self.command(host, *words), **{**defaults, **options})
        )
        return self._children[-1]

    def sysfs(self, host, name, device="mlx5_0", port=1):
        return self.out(host, "cat", f"/sys/class/infiniband/{device}/ports/{port}/{name}").strip()

    def lid(self, host, device="mlx5_0", port=1):
        return int(self.sysfs(host, "lid", device, port), 16)

    def opensm(self, host, *options, config="", wait=True):
        """Starts an OpenSM of the test's own, with a private cache and log."""
        return OpenSm(self, host, options, config, wait)


class OpenSm:
    def __init__(self, fabric, host, options, config, wait):
        self.directory = Path(tempfile.mkdtemp(prefix="opensm-", dir=fabric.directory))
        (self.directory / "conf").write_text(f"force_log_flush TRUE\n{config}\n")
        folders = {"OSM_CACHE_DIR": str(self.directory), "OSM_TMP_DIR": str(self.directory)}
        self.process = fabric.spawn(
            host,
            *("opensm", "-F", self.directory / "conf", "-f", self.directory / "log", *options),
            env={**os.environ, **folders},
            stdout=subprocess.DEVNULL,
        )
        if wait:
            self.wait_for("SUBNET UP")

    @property
    def log(self):
        path = self.directory / "log"
        return path.read_text(errors="replace") if path.exists() else ""

    def wait_for(self, text, count=1):
        try:
            wait_until(
                lambda: self.process.poll() is not None or self.log.count(text) >= count, text
            )
        finally:
            assert self.log.count(text) >= count, self.log[-3000:]
