"""What a fabric shows of its verbs programs."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Any


@dataclass(frozen=True)
class QueuePair:
    """A QP at one moment. Its peer is None for UD, and until it has been in RTR."""

    adapter: str
    device: str
    number: int
    type: str
    """Either "RC", "UC" or "UD"."""
    state: str
    """One of "RESET", "INIT", "RTR", "RTS", "SQD", "SQE" and "ERR"."""
    port: str | None
    peer: str | None
    """The port that has `peer_lid`, if one does."""
    peer_lid: int | None
    peer_qp: int | None
    sends: int
    """The work requests that have been posted and have not finished."""
    receives: int
    process: str
    pid: int

    @classmethod
    def _from(cls, entry: dict[str, Any]) -> QueuePair:
        return cls(**{field.name: entry[field.name] for field in fields(cls)})
