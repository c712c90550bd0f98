"""Capture, trace and findings."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from typing import Any, Literal

from ibtwin._core import Error
from ibtwin.connection import Base, Connection, Named, from_json

Code = int | str | None
File = str | os.PathLike[str]
Outcome = Literal["delivered", "dropped", "reassembled", "timeout"]


@dataclass(frozen=True)
class TraceEvent:
    """What became of one MAD. Ports are named NODE:NUMBER."""

    time: float
    event: Outcome
    sender: str
    receiver: str | None
    slid: int
    dlid: int
    path: str | None
    mgmt_class: str
    method: str
    attribute: str
    modifier: int
    tid: int
    status: int
    rmpp: str | None
    place: str | None
    reason: str | None
    segments: int | None
    bytes: int | None
    records: int | None
    text: str = field(repr=False)

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Finding:
    """One misuse of umad, with its repeats by programs of that name on that host."""

    kind: str
    process: str
    pid: int
    host: str
    count: int
    time: float
    message: str
    text: str = field(repr=False)

    def __str__(self) -> str:
        return self.text


def raise_first_error(ended: list[dict[str, Any]]) -> None:
    for entry in ended:
        if entry["error"]:
            raise Error(f"{entry['file']} is incomplete: {entry['error']}")


class Capture:
    """Lasts until `stop`, or to the end of its `with` block."""

    def __init__(self, connection: Connection, file: File, **place: object) -> None:
        self._connection = connection
        self._packets: int | None = None
        self.file = os.path.abspath(file)
        connection.call("capture-start", file=self.file, **place)

    def stop(self) -> int:
        """Gives the number of packets. Raises Error if the file could not take them all."""
        if self._packets is None:
            ended = self._connection.call("capture-stop", file=self.file)
            self._packets = int(ended[0]["packets"])
            raise_first_error(ended)
        return self._packets

    def __enter__(self) -> Capture:
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()


class Watching(Base):
    """Part of `Fabric`."""

    def capture(
        self,
        file: File,
        *,
        link: Named | str | None = None,
        host: Named | str | None = None,
        payload_bytes: int | None = None,
        data_bytes: int | None = None,
    ) -> Capture:
        """Writes packets for Wireshark: all, those on one link, or those of one host.

        It keeps `payload_bytes` (128) of each data packet's payload, and `data_bytes` (64 MiB) of
        data packets in all.
        """
        return Capture(
            self._connection,
            file,
            link=link,
            host=host,
            payload_bytes=payload_bytes,
            data_bytes=data_bytes,
        )

    def start_trace(
        self,
        file: File | None = None,
        *,
        format: Literal["text", "json"] | None = None,
        limit: int | None = None,
        host: Named | str | None = None,
        event: Outcome | None = None,
        mgmt_class: Code = None,
        method: Code = None,
        attribute: Code = None,
        tid: int | None = None,
    ) -> None:
        """Forgets earlier events, and keeps the latest `limit` (10,000) that fit the selectors."""
        self.call(
            "trace-start",
            file=None if file is None else os.path.abspath(file),
            format=format,
            limit=limit,
            host=host,
            event=event,
            class_=mgmt_class,
            method=method,
            attribute=attribute,
            tid=tid,
        )

    def stop_trace(self) -> None:
        """The events so far stay. Raises Error if a file could not take them all."""
        raise_first_error(self.call("trace-stop"))

    def trace(
        self,
        *,
        last: int | None = None,
        host: Named | str | None = None,
        event: Outcome | None = None,
        mgmt_class: Code = None,
        method: Code = None,
        attribute: Code = None,
        tid: int | None = None,
    ) -> list[TraceEvent]:
        """The events since `start_trace` that fit the selectors, oldest first."""
        entries = self.call(
            "trace",
            last=last,
            host=host,
            event=event,
            class_=mgmt_class,
            method=method,
            attribute=attribute,
            tid=tid,
        )
        for entry in entries:
            entry.update(mgmt_class=entry["class"], tid=int(entry["tid"], 16))
        return [from_json(TraceEvent, entry) for entry in entries]

    def findings(self) -> list[Finding]:
        """How programs have misused umad so far."""
        return [from_json(Finding, entry) for entry in self.call("findings")]

    def skip_timeouts(self, skip: bool = True) -> None:
        """A request that nothing can answer then makes its retries and times out at once."""
        self.call("skip-timeouts", state="on" if skip else "off")
