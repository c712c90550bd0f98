"""Crashes of the OpenSMs of this process's fabrics. None may go unnoticed with its fabric."""

from __future__ import annotations

import contextlib
import sys

from ibtwin._core import Error, Twin

_running: list[Twin] = []
# Those of closed fabrics, while somebody has promised to take them. Otherwise they are printed.
_held: list[str] | None = None


def watch(twin: Twin) -> None:
    _running.append(twin)


def hold_messages() -> None:
    global _held
    _held = _held or []


def messages_of(twin: Twin) -> list[str]:
    with contextlib.suppress(Error):  # It has stopped, or belongs to the parent process.
        return twin.take_crash_messages()
    return []


def close(twin: Twin) -> None:
    _running.remove(twin)
    try:
        for message in messages_of(twin):
            if _held is None:
                print(f"ibtwin: {message}", file=sys.stderr)
            else:
                _held.append(message)
    finally:
        twin.close()


def take_messages() -> list[str]:
    """One for each crash or sanitizer's report since the last call."""
    messages = [message for twin in list(_running) for message in messages_of(twin)]
    while _held:
        messages.append(_held.pop(0))
    return messages
