"""An OpenSM that the fabric has started, with a private configuration, cache and log."""

from __future__ import annotations

import os
import shlex
from collections.abc import Sequence
from typing import Any, cast

from ibtwin._core import Error
from ibtwin.connection import Connection, Word, as_texts

PATIENCE = 600


def command_line(opensm: str | Sequence[Word] | None) -> str:
    if opensm is None or isinstance(opensm, str):
        return opensm or ""
    return shlex.join(as_texts([opensm] if isinstance(opensm, os.PathLike) else opensm))


class OpenSm:
    def __init__(self, connection: Connection, number: int) -> None:
        self._connection = connection
        self.number = number

    @classmethod
    def start(
        cls,
        connection: Connection,
        port: str | None,
        options: Sequence[Word],
        config: str,
        wait: bool,
        opensm: str | Sequence[Word] | None = None,
    ) -> OpenSm:
        words = as_texts(options) if options else []
        started = [
            cls(connection, entry["sm"])
            for entry in connection.call(
                "sm-start", port=port, options=words, config=config, opensm=command_line(opensm)
            )
        ]
        for manager in started if wait else []:
            connection.wait_until(manager._has_role, PATIENCE, "OpenSM to start")
        return started[0]

    def _entry(self) -> Any:
        return self._connection.call("sms")[self.number]

    def _has_role(self) -> bool:
        entry = self._entry()
        if entry["failed"]:
            raise Error(f"OpenSM could not bring the subnet up. It said:\n{self.log[-3000:]}")
        return bool(entry["state"] != "starting")

    def _end(self, command: str) -> None:
        self._connection.call(command, sm=self.number)
        self._connection.wait_until(lambda: self.state == "ended", PATIENCE, "OpenSM to end")

    @property
    def state(self) -> str:
        """One of "starting", "master", "standby", "discovering", "frozen" and "ended"."""
        return str(self._entry()["state"])

    @property
    def pid(self) -> int:
        return int(self._entry()["pid"])

    @property
    def log(self) -> str:
        return str(self._connection.call("sm-log", sm=self.number))

    @property
    def output(self) -> str:
        """What it has printed."""
        return str(self._connection.call("sm-log", sm=self.number, output=True))

    @property
    def status(self) -> int | None:
        """As a shell gives it, once it has ended."""
        return cast("int | None", self._entry()["status"])

    @property
    def crash(self) -> str | None:
        """The signal that it has died of, or a sanitizer's first report."""
        return cast("str | None", self._entry()["crash"])

    def stop(self) -> None:
        """SIGTERM, and waits for its end."""
        self._end("sm-stop")

    def kill(self) -> None:
        self._end("sm-kill")

    def freeze(self) -> None:
        self._connection.call("sm-freeze", sm=self.number)

    def thaw(self) -> None:
        self._connection.call("sm-thaw", sm=self.number)

    def reload(self) -> None:
        """SIGHUP: it reads its files again and sweeps."""
        self._connection.call("sm-reload", sm=self.number)

    def __repr__(self) -> str:
        return f"<OpenSm {self.number}>"
