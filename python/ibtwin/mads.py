"""Sending and receiving MADs. They pass the host's MAD layer and the fabric like a program's."""

from __future__ import annotations

import errno
import itertools
import math
import struct
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ibtwin.connection import Connection

HEADER = struct.Struct(">4BHHQH2xI")
SIZE = 256
PERMISSIVE_LID = 0xFFFF
RMPP_CLASSES = {0x03, 0x06, 0x10, 0x12, *range(0x30, 0x50)}
RMPP_FLAGS = 26


@dataclass(frozen=True)
class Mad:
    """The common header's fields, and all that follows its 24 bytes."""

    mgmt_class: int
    method: int
    attribute: int
    modifier: int = 0
    payload: bytes = b""
    class_version: int = 1
    status: int = 0
    class_specific: int = 0
    tid: int = 0
    # Set on a MAD that was received.
    lid: int = 0
    timed_out: bool = False

    @classmethod
    def smp(
        cls,
        attribute: int,
        modifier: int = 0,
        *,
        path: Sequence[int] | None = None,
        data: bytes | None = None,
    ) -> Mad:
        """A SubnGet, or with data a SubnSet. With the ports to leave by, it is directed."""
        if len(data or b"") > 64 or len(path or ()) > 63:
            raise ValueError("an SMP has at most 64 bytes of data and 63 hops")
        lids = b"" if path is None else b"\xff" * 4
        payload = (
            (bytes(8) + lids).ljust(40, b"\0")
            + (data or b"").ljust(64, b"\0")
            + bytes([0, *(path or ())])
        )
        return cls(
            0x01 if path is None else 0x81,
            1 if data is None else 2,
            attribute,
            modifier,
            payload,
            class_specific=len(path or ()),
        )

    @property
    def data(self) -> bytes:
        """The attribute of an SMP or a performance MAD, or the records of an SA reply."""
        start, end = {0x01: (40, 104), 0x81: (40, 104), 0x03: (32, None)}.get(
            self.mgmt_class, (40, None)
        )
        return self.payload[start:end]

    def response(self, status: int = 0) -> Mad:
        """What answers this request. Send it to its `lid`."""
        method = 0x81 if self.method == 2 else self.method | 0x80
        return replace(
            self, method=method, status=status | (0x8000 if self.mgmt_class == 0x81 else 0)
        )

    def __bytes__(self) -> bytes:
        try:
            header = HEADER.pack(
                1,
                self.mgmt_class,
                self.class_version,
                self.method,
                self.status,
                self.class_specific,
                self.tid,
                self.attribute,
                self.modifier,
            )
        except struct.error as error:
            raise ValueError(f"a field does not fit the MAD's header: {error}") from None
        whole = (header + self.payload).ljust(SIZE, b"\0")
        # An RMPP message has the length that it is given.
        is_rmpp = self.mgmt_class in RMPP_CLASSES and whole[RMPP_FLAGS] & 1
        return header + self.payload if is_rmpp else whole

    @classmethod
    def parse(cls, data: bytes) -> Mad:
        if len(data) < HEADER.size:
            raise ValueError(f"a MAD has at least {HEADER.size} bytes, not {len(data)}")
        _, kind, version, method, status, specific, tid, attribute, modifier = HEADER.unpack_from(
            data
        )
        return cls(
            kind, method, attribute, modifier, data[HEADER.size :], version, status, specific, tid
        )


class Agent:
    """One registration on a port. Close it, or use it in a `with` block."""

    def __init__(
        self,
        connection: Connection,
        port: str,
        mgmt_class: int | str,
        methods: Sequence[int | str],
        options: dict[str, int],
    ) -> None:
        self._connection = connection
        self._tids = itertools.count(0x4000_0000)
        self._skipped: list[Mad] = []
        names = [str(method) for method in methods]
        self._number = connection.call(
            "agent-open", port=port, class_=mgmt_class, methods=names, **options
        )["agent"]

    def send(
        self,
        mad: Mad | bytes,
        lid: int = PERMISSIVE_LID,
        *,
        timeout: float = 0,
        retries: int = 0,
        sl: int = 0,
        pkey_index: int = 0,
    ) -> None:
        """As on Linux, a response is delivered only if the request had a timeout, in seconds."""
        self._connection.call(
            "agent-send",
            agent=self._number,
            mad=memoryview(bytes(mad) if isinstance(mad, Mad) else mad).hex(),
            lid=lid,
            timeout_ms=math.ceil(timeout * 1000),
            retries=retries,
            sl=sl,
            pkey_index=pkey_index,
        )

    def _read(self) -> Mad | None:
        message = self._connection.call("agent-receive", agent=self._number)
        if message is None:
            return None
        mad = Mad.parse(bytes.fromhex(message["mad"]))
        return replace(mad, lid=message["lid"], timed_out=message["status"] == errno.ETIMEDOUT)

    def poll(self) -> Mad | None:
        """The next message, if there is one."""
        return self._skipped.pop(0) if self._skipped else self._read()

    def receive(self, timeout: float = 10) -> Mad:
        return self._connection.wait_until(self.poll, timeout, "a MAD")

    def ask(
        self, mad: Mad, lid: int = PERMISSIVE_LID, *, timeout: float = 1, retries: int = 0
    ) -> Mad:
        """Sends a request under a fresh TID, and gives its response or its timeout report."""
        tid = next(self._tids)
        self.send(replace(mad, tid=tid), lid, timeout=timeout, retries=retries)

        def outcome() -> Mad | None:
            while (message := self._read()) is not None:
                if message.tid & 0xFFFF_FFFF == tid and (
                    message.timed_out or message.method & 0x80
                ):
                    return message
                self._skipped.append(message)
            return None

        return self._connection.wait_until(outcome, timeout * (retries + 1) + 10, "a response")

    def close(self) -> None:
        self._connection.call("agent-close", agent=self._number)

    def __enter__(self) -> Agent:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
