"""Programs that run on many hosts at once."""

from __future__ import annotations

import contextlib
import os
import subprocess
import tempfile
import time
from collections.abc import Iterable, Mapping
from typing import IO, Any

from ibtwin.connection import A_DAY, COMMAND, Base, FailedProgram, Word, as_texts, end
from ibtwin.parts import Node


def text_in(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read().decode(errors="replace")


class Jobs(Base):
    def run_on(
        self,
        hosts: Iterable[Node | str],
        *words: Word,
        check: bool = False,
        timeout: float | None = None,
        env: Mapping[str, str] | None = None,
        cwd: str | os.PathLike[str] | None = None,
    ) -> list[subprocess.CompletedProcess[str]]:
        """Runs one command on all these hosts at once, and gives the results in their order.

        Each gets its place in IBTWIN_RANK and their number in IBTWIN_SIZE, its host's name as the
        machine's, and the settings that make UCX use verbs. After `timeout` seconds all are killed.
        """
        if isinstance(hosts, str):
            raise TypeError(f"give a list of hosts, such as [{hosts!r}]")
        typed = as_texts(words)
        places = [self._connection.host_of(str(host)) for host in hosts]
        deadline = time.monotonic() + (A_DAY if timeout is None else timeout)
        results = []
        with contextlib.ExitStack() as stack, self._connection.jumping(A_DAY):
            started = []
            for rank, host in enumerate(places):
                # With pipes, one whose output nobody is reading yet could hold up all the others.
                out, err = (stack.enter_context(tempfile.TemporaryFile()) for _ in range(2))
                numbers = {"IBTWIN_RANK": str(rank), "IBTWIN_SIZE": str(len(places))}
                options = {"env": {**(os.environ if env is None else env), **numbers}, "cwd": cwd}
                child = self._connection.spawn(
                    host,
                    [COMMAND, "exec", "--job", "--", *typed],
                    options | {"stdout": out, "stderr": err},
                )
                stack.callback(end, child)
                started.append((child, out, err))
            for child, out, err in started:
                try:
                    status = child.wait(deadline - time.monotonic())
                except subprocess.TimeoutExpired:
                    raise subprocess.TimeoutExpired(
                        typed, timeout or 0, text_in(out), text_in(err)
                    ) from None
                results.append(
                    subprocess.CompletedProcess(typed, status, text_in(out), text_in(err))
                )
        for done in results:
            if check and done.returncode != 0:
                raise FailedProgram(done.returncode, typed, done.stdout, done.stderr)
        return results

    def mpirun(
        self, *words: Word, mpirun: Word = "mpirun", **options: Any
    ) -> subprocess.Popen[str]:
        """Starts `ibtwin mpirun` with these words. See `subprocess.Popen`."""
        launcher = [COMMAND, "mpirun", "--mpirun", mpirun]
        return self._connection.spawn("", [*launcher, *as_texts(words)], options)
