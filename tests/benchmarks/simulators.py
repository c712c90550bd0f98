"""ibtwin and Debian's ibsim behind one interface. Each is ready when its constructor returns."""

import contextlib
import os
import re
import subprocess
import tempfile
import threading
import time
from pathlib import Path
from types import SimpleNamespace

FABRICS = Path(__file__).resolve().parents[3] / "shared" / "fabrics"
SELENE = FABRICS / "selene-compute-hdr-2021.ibnetdiscover"


def expect(found, wanted, what):
    if found != wanted:
        raise RuntimeError(f"{found} {what} instead of {wanted}")


def timed(command, limit=180, statuses=(0,), **options):
    """The seconds that a command takes, and its output."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    start = time.perf_counter()
    with subprocess.Popen(command, text=True, **pipes, **options) as process:
        # With subprocess's own timeout the wait would poll, and add its pauses to the time.
        watchdog = threading.Timer(limit, process.kill)
        watchdog.daemon = True
        watchdog.start()
        output, errors = process.communicate()
        seconds = time.perf_counter() - start
        watchdog.cancel()
    # ibqueryerrors says with status 1 that it has found some.
    if process.returncode not in statuses and "## Summary" not in output:
        outcome = f"was killed after {limit} s" if seconds >= limit else "failed"
        raise RuntimeError(f"{command} {outcome}:\n{output[-500:]}\n{errors[-500:]}")
    return seconds, output


class Simulator:
    def __init__(self, pinned):
        """`pinned` keeps the server and all its clients on one core."""
        self._directory = tempfile.TemporaryDirectory(prefix="bench-")
        self.directory = Path(self._directory.name)
        self._prefix = ["taskset", "-c", str(min(os.sched_getaffinity(0)))] if pinned else []
        self.environment = os.environ | {
            name: str(self.directory) for name in ("OSM_CACHE_DIR", "OSM_TMP_DIR", "TMPDIR")
        }
        self.client_environment = {}

    def _start(self, command, ready):
        start = time.perf_counter()
        self.server = subprocess.Popen(
            [*self._prefix, *command],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            errors="replace",
            cwd=self.directory,
            env=self.environment,
        )
        self.ready_line = next((line for line in self.server.stdout if ready in line), None)
        if self.ready_line is None:
            raise RuntimeError(f"{command} ended with status {self.server.wait()}")
        self.seconds_to_ready = time.perf_counter() - start
        self.cpu_seconds_to_ready = self.cpu_seconds()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.server.terminate()
        self.server.communicate()
        self._directory.cleanup()

    def _client(self, words):
        return {
            "args": [*self._prefix, *map(str, words)],
            "cwd": self.directory,
            "env": self.environment | self.client_environment,
        }

    def run(self, *words):
        client = self._client(words)
        return timed(client.pop("args"), **client)

    def spawn(self, *words):
        return subprocess.Popen(**self._client(words), stdout=subprocess.DEVNULL)

    def opensm(self):
        """The seconds that `opensm -o` takes to bring the subnet up."""
        log = self.directory / "opensm.log"
        seconds, _ = self.run("opensm", "-o", "-F", os.devnull, "-f", log)
        if "SUBNET UP" not in log.read_text():
            raise RuntimeError(f"OpenSM failed:\n{log.read_text()[-1000:]}")
        return seconds

    def cpu_seconds(self):
        """What the server's threads have used so far, in user space and in the kernel."""
        tasks = Path(f"/proc/{self.server.pid}/task").iterdir()
        return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9

    @contextlib.contextmanager
    def cpu_time(self):
        """Afterwards, the result's `seconds` is what the server has used meanwhile."""

        def when_asleep():
            # The kernel adds a thread's latest time only once it has stopped running.
            time.sleep(0.02)
            return self.cpu_seconds()

        used, before = SimpleNamespace(), when_asleep()
        yield used
        used.seconds = when_asleep() - before

    def peak_mib(self):
        status = Path(f"/proc/{self.server.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024


class Ibtwin(Simulator):
    def __init__(self, build, topology, sm="none", pinned=False):
        super().__init__(pinned)
        self.command = build / "bin" / "ibtwin"
        self.client_environment = {
            "IBTWIN_SOCKET": str(self.directory / "socket"),
            "LD_PRELOAD": str(build / "lib" / "ibtwin" / "libibtwin_umad.so"),
        }
        socket = self.directory / "socket"
        self._start(
            [self.command, "serve", "-t", topology, "--sm", sm, "--socket", socket], "ready"
        )

    def ctl(self, *words, **options):
        command = [self.command, "ctl", "--socket", self.directory / "socket", *map(str, words)]
        return timed(command, **options)[1]


class Ibsim(Simulator):
    PRELOAD = next(Path("/usr/lib").glob("*/umad2sim/libumad2sim.so"), None)

    def __init__(self, topology, pinned=False):
        super().__init__(pinned)
        self.environment["IBSIM_SOCKNAME"] = self.directory.name
        self.client_environment = {"LD_PRELOAD": str(self.PRELOAD)}
        # Its tables have fixed sizes, and it is slower with sizes that it does not need.
        text = topology.read_text(errors="replace")
        nodes = re.findall(r"^(Switch|Ca|Hca|Rt)\s+(\d+)", text, re.M)
        switches = sum(kind == "Switch" for kind, _ in nodes)
        ports = sum(int(count) + 1 for _, count in nodes)
        sizes = [f"-N{len(nodes) + 8}", f"-S{switches + 8}", f"-P{ports + 8}"]
        self._start(["stdbuf", "-oL", "ibsim", "-s", "-n", *sizes, topology], "ready")
