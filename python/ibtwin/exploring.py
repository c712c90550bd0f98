"""Exploring faults and replaying failures, as `ibtwin explore` and `ibtwin replay` do."""

from __future__ import annotations

import contextlib
import inspect
import json
import os
import runpy
import shlex
import socketserver
import subprocess
import sys
import tempfile
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, cast

from ibtwin._core import Error
from ibtwin.connection import COMMAND, Word, from_json
from ibtwin.fabric import Fabric
from ibtwin.opensm import command_line
from ibtwin.topology import PathName, Topology

Check = str | Callable[[Fabric], object] | None

# The check command that stands for a function: it tells this process its episode's socket, and
# fails with the text that comes back.
CALLER = """
import os, socket, sys
with socket.socket(socket.AF_UNIX) as parent:
    parent.connect(sys.argv[1])
    parent.sendall(os.environb[b"IBTWIN_SOCKET"])
    parent.shutdown(socket.SHUT_WR)
    sys.exit(parent.makefile().read() or None)
"""


@dataclass(frozen=True)
class Failure:
    file: str
    steps: int
    signature: str
    rate: float
    text: str

    def __str__(self) -> str:
        return f"{self.file}: {self.signature}\n{self.text}"


@dataclass(frozen=True)
class Exploration:
    episodes: int
    failures: list[Failure]

    def __str__(self) -> str:
        counts = f"{self.episodes} episodes, {len(self.failures)} failures"
        return "".join(map(str, self.failures)) + counts


@dataclass(frozen=True)
class Replayed:
    failed: bool
    text: str


def verdict_of(function: Callable[[Fabric], object], socket: str) -> str:
    """Empty if the function has passed."""
    try:
        with Fabric.attach(socket) as fabric:
            return "the check gave False" if function(fabric) is False else ""
    except BaseException:  # pytest's own failures are no Exception.
        return traceback.format_exc()


def name_of(function: Callable[[Fabric], object]) -> str:
    """FILE:NAME if `saved_function` can find it again, or else its name alone."""
    name = getattr(function, "__qualname__", type(function).__name__)
    module = inspect.getmodule(function)
    # Loading a script would run it.
    if module is None or module.__name__ == "__main__" or vars(module).get(name) is not function:
        return name
    return f"{module.__file__}:{name}"


def saved_function(file: PathName) -> Check:
    """The check that a replay file names. `ibtwin replay` says what is wrong with a bad file."""
    try:
        place, _, name = json.loads(Path(file).read_bytes())["function"].rpartition(":")
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return None
    function = runpy.run_path(place).get(name) if os.path.isfile(place) else None
    if function is None:
        raise Error(f"{file}: its check is the function {name}; give that as check=")
    return cast(Check, function)


@contextlib.contextmanager
def check_options(check: Check, folder: str) -> Iterator[list[str]]:
    """While it lasts, a function is called on threads of this process."""
    if not callable(check):
        yield [f"--check={check}"] if check else []
        return
    function = check

    class Handler(socketserver.StreamRequestHandler):
        def handle(self) -> None:
            text = verdict_of(function, os.fsdecode(self.rfile.read()))
            self.wfile.write(text.encode(errors="replace"))

    path = os.path.join(folder, "check")
    with socketserver.ThreadingUnixStreamServer(path, Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            caller = shlex.join([sys.executable, "-IS", "-c", CALLER, path])
            yield ["--check", caller, "--function", name_of(function)]
        finally:
            server.shutdown()


def run_subcommand(words: list[str], **options: object) -> subprocess.CompletedProcess[str]:
    """Status 1 says that there is a failure. Raises Error for any other but 0."""
    given = [f"--{name}={value}" for name, value in options.items() if value not in (None, "")]
    done = subprocess.run(
        [COMMAND, *words, *given], capture_output=True, text=True, errors="replace", check=False
    )
    if done.returncode not in (0, 1) or not done.stdout:
        raise Error(done.stderr.strip().rpartition("ibtwin: ")[2] or f"status {done.returncode}")
    return done


def explore(
    topology: Topology | PathName | None = None,
    *,
    out: PathName,
    sm: Literal["builtin", "opensm", "none"] | None = None,
    opensm: str | Sequence[Word] | None = None,
    check: Check = None,
    time: float = 60,
    episodes: int | None = None,
    seed: int = 0,
    jobs: int | None = None,
    shard: tuple[int, int] = (1, 1),
) -> Exploration:
    """Tries faults for `time` seconds, and saves each kind of failure in the folder `out`.

    `check` runs after each episode. It is a shell command, or a function that gets the episode's
    fabric and fails by raising or by giving False. `shard` is (I, N), with I from 1 to N.
    """
    with tempfile.TemporaryDirectory() as folder, check_options(check, folder) as checking:
        if isinstance(topology, Topology):
            topology.save(saved := Path(folder, "topology.json"), "json")
            topology = saved
        done = run_subcommand(
            ["explore", "--json", *checking],
            topology=topology and os.fsdecode(topology),
            out=os.fsdecode(out),
            sm=sm,
            opensm=command_line(opensm),
            time=time,
            episodes=episodes,
            seed=seed,
            jobs=jobs,
            shard="{}/{}".format(*shard),
        )
    result = json.loads(done.stdout)
    return Exploration(
        result["episodes"], [from_json(Failure, each) for each in result["failures"]]
    )


def replay(
    file: PathName, *, opensm: str | Sequence[Word] | None = None, check: Check = None
) -> Replayed:
    """Runs a saved failure, if given with another OpenSM or another check."""
    check = check or saved_function(file)
    with tempfile.TemporaryDirectory() as folder, check_options(check, folder) as checking:
        done = run_subcommand(
            ["replay", os.path.abspath(file), *checking], opensm=command_line(opensm)
        )
    return Replayed(done.returncode == 1, done.stdout)
