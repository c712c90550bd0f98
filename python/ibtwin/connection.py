"""What all of a fabric's handles share: its commands, waiting, and starting programs."""

from __future__ import annotations

import contextlib
import contextvars
import json
import os
import signal
import subprocess
import time
import weakref
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar, cast

from ibtwin._core import Error, ask

COMMAND = str(Path(__file__).parent / "bin" / "ibtwin")
A_DAY = 86_400

# Python spells a path's bytes that are no UTF-8 as lone surrogates, which JSON cannot hold. The
# server takes private code points for them.
ESCAPED_BYTES = {0xDC00 + byte: 0x10FE00 + byte for byte in range(0x80, 0x100)}

T = TypeVar("T")
Word = str | int | os.PathLike[str]


def from_json(kind: type[T], entry: dict[str, Any]) -> T:
    """Fills a dataclass. A newer server may send more keys than it has fields."""
    return kind(**{name: entry[name] for name in cast(Any, kind).__dataclass_fields__})


class WaitTimeout(Error, TimeoutError):
    """Its text has the seed, the latest events and the SM's log."""


class Named:
    """A handle that commands take by its name."""

    name: str

    def __str__(self) -> str:
        return self.name


def encode(value: object) -> str:
    if isinstance(value, Named):
        return value.name
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    raise TypeError(f"a fabric takes no {type(value).__name__}: {value!r}")


# The timeout of the wait that this thread is in.
TIMEOUT: contextvars.ContextVar[float | None] = contextvars.ContextVar("timeout", default=None)


def ask_server(socket: bytes, request: str) -> str:
    """Asks a fabric in another process. A wait's timeout holds even if that one is stuck."""
    if (timeout := TIMEOUT.get()) is None:
        return ask(socket, request, None)
    # As with ctl, the last answer may take a moment longer.
    limit, start = min(max(timeout, 1) + 1, A_DAY), time.monotonic()
    try:
        return ask(socket, request, int(1000 * limit))
    except Error as error:
        if time.monotonic() - start < timeout or "does not answer" not in str(error):
            raise
        raise WaitTimeout(f"waited {timeout} s, and {error}") from None


class Connection:
    def __init__(
        self,
        respond: Callable[[str], str],
        socket: str,
        is_manual: bool = False,
        end_fabric: Callable[[], None] | None = None,
    ) -> None:
        self._respond = respond
        self._children: list[subprocess.Popen[Any]] = []
        # Also runs when the last handle goes, and when Python exits.
        self.close = weakref.finalize(self, shut_down, os.getpid(), self._children, end_fabric)
        self.socket = socket
        self.is_manual = is_manual
        # Under the manual clock no thread answers for a node, so these run after each command.
        self.after_call: list[Callable[[], None]] = []
        self.shares_clock = False

    def call(self, command: str, /, **arguments: object) -> Any:
        if not self.close.alive:
            raise Error("the fabric is closed")
        # Python reserves `class` and `from`.
        named = {name.rstrip("_"): value for name, value in arguments.items()}
        # OpenSM's command line may have relative paths, and the server may be another process.
        where = {"directory": os.getcwd()} if command == "sm-start" else {}
        request = json.dumps(
            {"command": command, "arguments": named, **where},
            default=encode,
            allow_nan=False,
            ensure_ascii=False,
        ).translate(ESCAPED_BYTES)
        response = json.loads(self._respond(request))
        if "error" in response:
            raise Error(response["error"])
        for action in list(self.after_call):
            action()
        return response["result"]

    def wait_until(self, condition: Callable[[], T | None], timeout: float, what: str) -> T:
        if not timeout >= 0:
            raise ValueError(f"the timeout must be 0 or more seconds, not {timeout}")
        outer = TIMEOUT.set(timeout)
        try:
            wait = self._wait_by_shared_clock if self.shares_clock else self._wait_by_own_clock
            return wait(condition, timeout, what)
        finally:
            TIMEOUT.reset(outer)

    def _wait_by_own_clock(self, condition: Callable[[], T | None], timeout: float, what: str) -> T:
        start, simulated, pause = time.monotonic(), 0.0, 0.001
        while not (value := condition()):
            left = timeout - (simulated if self.is_manual else time.monotonic() - start)
            if left <= 0:
                raise WaitTimeout(f"waited {timeout} s for {what}\n{self.recap()}")
            if self.is_manual:
                self.call("advance", seconds=min(pause, left))
                simulated += pause
            else:
                time.sleep(min(pause, left))
            pause = min(2 * pause, 0.05)
        return value

    def _wait_by_shared_clock(
        self, condition: Callable[[], T | None], timeout: float, what: str
    ) -> T:
        end, step = self.call("clock")["time"] + timeout, 0.01
        while not (value := condition()):
            if (left := end - self.call("clock")["time"]) <= 0:
                raise WaitTimeout(f"waited {timeout} s for {what}\n{self.recap()}")
            with self.jumping(min(step, left)):
                time.sleep(0.003)
            step = min(2 * step, 0.5)
        return value

    @contextlib.contextmanager
    def jumping(self, seconds: float) -> Iterator[None]:
        """The clock cannot see whether this process is idle, so it jumps only when told to."""
        if not self.shares_clock:
            yield
            return
        self.call("allow-jump", seconds=seconds)
        try:
            yield
        finally:
            self.call("allow-jump", seconds=0)

    def finish(self, command: str, timeout: float, /, **arguments: object) -> Any:
        """Calls a command that may start a job, and waits for that job's result."""
        result = self.call(command, **arguments)

        def is_finished() -> bool:
            nonlocal result
            if "job" in result:
                result = self.call(command, **arguments, job=result["job"])
            return "job" not in result

        self.wait_until(is_finished, timeout, f"the result of {command}")
        return result

    def recap(self) -> str:
        return str(self.call("recap"))

    def host_of(self, node: str) -> str:
        # The id is the one name that no other host can have.
        return str(self.call("node", node=node)["id"])

    def command(self, host: str, words: Sequence[str], mount: bool = False) -> list[str]:
        if not self.close.alive:
            raise Error("the fabric is closed")
        if self.is_manual:
            raise Error("programs keep real time, and this fabric has the manual clock")
        options = ["--socket", self.socket, "--host", host, *(["--mount"] if mount else [])]
        return [COMMAND, "exec", *options, "--", *words]

    def run(
        self, host: str, words: Sequence[Word], check: bool, options: dict[str, Any]
    ) -> subprocess.CompletedProcess[str]:
        typed = as_texts(words)
        streams: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        if options.pop("capture_output", True) is False:
            streams = {}
        if "input" not in options:
            streams["stdin"] = subprocess.DEVNULL
        command = self.command(host, typed, options.pop("mount", False))
        with self.jumping(A_DAY):
            done = subprocess.run(command, check=False, **text_mode(streams | options))
        done.args = typed
        if check and done.returncode != 0:
            raise FailedProgram(done.returncode, typed, done.stdout, done.stderr)
        return done

    def spawn(
        self, host: str, words: Sequence[Word], options: dict[str, Any]
    ) -> subprocess.Popen[str]:
        usual = {"stdin": subprocess.DEVNULL, "start_new_session": True}
        command = self.command(host, as_texts(words), options.pop("mount", False))
        child = subprocess.Popen(command, **text_mode(usual | options))
        self._children.append(child)
        return child


def shut_down(
    owner: int, children: list[subprocess.Popen[Any]], end_fabric: Callable[[], None] | None
) -> None:
    while children and owner == os.getpid():
        end(children.pop())
    if end_fabric is not None:
        end_fabric()


class FailedProgram(subprocess.CalledProcessError):
    def __str__(self) -> str:
        return f"{super().__str__()}\n{(self.stderr or '')[-2000:]}".rstrip()


def as_texts(words: Sequence[Word]) -> list[str]:
    if not words:
        raise TypeError("the command is missing")
    return [str(word) if isinstance(word, int) else os.fsdecode(word) for word in words]


def text_mode(options: dict[str, Any]) -> dict[str, Any]:
    return (
        options if options.get("text") is False else {"text": True, "errors": "replace"} | options
    )


def end(child: subprocess.Popen[Any]) -> None:
    # Once a child has been waited for, another process may reuse its group id.
    if child.returncode is None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
    child.kill()
    child.wait()
    for stream in (child.stdin, child.stdout, child.stderr):
        if stream is not None:
            with contextlib.suppress(OSError):
                stream.close()


class Base:
    """What the parts of `Fabric` build on."""

    _connection: Connection

    def call(self, command: str, /, **arguments: object) -> Any:
        """Any command of `ibtwin ctl`, with its result as `--json` gives it."""
        return self._connection.call(command, **arguments)

    def wait_until(
        self, condition: Callable[[], T | None], timeout: float = 10, what: str | None = None
    ) -> T:
        """Gives the condition's first true value, or raises WaitTimeout.

        It moves a manual or a shared clock, and the timeout is simulated time.
        """
        code = getattr(condition, "__code__", None)
        place = f" at {code.co_filename}:{code.co_firstlineno}" if code else ""
        return self._connection.wait_until(condition, timeout, what or f"the condition{place}")
