"""Changing what a node's firmware does, and holding MADs to release them one at a time."""

from __future__ import annotations

import atexit
import logging
import threading
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ibtwin._core import Error
from ibtwin.connection import Connection, Named
from ibtwin.faults import AgentFaults, Code, Fault
from ibtwin.mads import Mad

# A name as smpquery or perfquery prints it, or a bit offset and a width.
Field = str | tuple[int, int]

SHORTEST_PAUSE = 0.0002
LONGEST_PAUSE = 0.005


def field_word(field: Field) -> str:
    if isinstance(field, str):
        return field
    bit, width = field
    return f"{bit:d}:{width:d}"


class HeldMad:
    """A MAD that waits at its node. `mad["LinkState"]` reads a field, and can be assigned to.

    It can still be read after `release`, `answer` or `discard`.
    """

    def __init__(self, connection: Connection, number: int) -> None:
        self._connection = connection
        self.number = number
        self.is_held = True
        self._details: Any = self._call("show-held")

    def _call(self, command: str, **arguments: object) -> Any:
        if not self.is_held:
            raise Error(f"{self!r} is no longer held")
        return self._connection.call(command, mad=self.number, **arguments)

    def _let_go(self, command: str, **arguments: object) -> None:
        self._call(command, **arguments)
        self.is_held = False

    @property
    def mad(self) -> Mad:
        """With its sender's LID as `lid`, if it is as it arrived."""
        return replace(Mad.parse(bytes.fromhex(self._details["bytes"])), lid=self._details["slid"])

    @property
    def title(self) -> str:
        """Such as "directed Set(PortInfo)"."""
        return str(self._details["title"])

    @property
    def sender(self) -> str:
        """As NODE:PORT."""
        return str(self._details["from"])

    @property
    def receiver(self) -> str:
        return str(self._details["to"])

    @property
    def modifier(self) -> int:
        return int(self._details["modifier"])

    @property
    def data(self) -> bytes:
        """The attribute, from where its class has it."""
        return bytes.fromhex(self._details["data"])

    @property
    def fields(self) -> dict[str, Any]:
        """Those that have names: numbers as on the wire, and NodeDescription as a text."""
        return dict(self._details["fields"])

    def __getitem__(self, field: Field) -> Any:
        if isinstance(field, str):
            if field not in self.fields:
                raise KeyError(f"{self.title} has no {field}, but: {', '.join(self.fields)}")
            return self.fields[field]
        bit, width = field
        rest = len(self.data) * 8 - bit - width
        if bit < 0 or width < 1 or rest < 0:
            raise KeyError(f"{field} is not within the attribute's {len(self.data) * 8} bits")
        return int.from_bytes(self.data, "big") >> rest & (1 << width) - 1

    def __setitem__(self, field: Field, value: int | str) -> None:
        self._call("edit-held", field=field_word(field), value=value)
        self._details = self._call("show-held")

    def ask_firmware(self) -> bool:
        """The firmware serves the request now, and this becomes its answer, which is still held.

        False if the firmware does not answer, as for a wrong M_Key or a class of the host's.
        """
        answered = bool(self._call("ask-firmware")["answered"])
        self._details = self._call("show-held")
        return answered

    def answer(self, data: bytes | None = None, *, status: int | str | None = None) -> None:
        """Responds with that attribute, padded with zeros, or else with the one that it holds."""
        self._let_go("answer", data=None if data is None else memoryview(data).hex(), status=status)

    def release(self) -> None:
        """Lets it go on: a request to the firmware or the host, and an answer to whoever asked."""
        self._let_go("release")

    def discard(self) -> None:
        self._let_go("discard")

    def __repr__(self) -> str:
        return f"<HeldMad {self.number}: {self.title} from {self.sender} to {self.receiver}>"


Handler = Callable[[HeldMad], bytes | None]


class Hold(Fault):
    """A fault that keeps MADs. Undoing it releases those that still wait, in their order."""

    def __init__(self, connection: Connection, command: str, /, **arguments: object) -> None:
        super().__init__(connection, command, **arguments)
        self._last_given = 0

    @property
    def waiting(self) -> list[HeldMad]:
        """All that it holds now, the oldest first."""
        entries = self._connection.call("held", fault=self.id)
        return [HeldMad(self._connection, entry["mad"]) for entry in entries]

    def poll(self) -> HeldMad | None:
        """The oldest that neither this nor `next` has given yet, if there is one."""
        entries = self._connection.call("held", fault=self.id, after=self._last_given, limit=1)
        if not entries:
            return None
        self._last_given = entries[0]["mad"]
        return HeldMad(self._connection, self._last_given)

    def next(self, timeout: float = 10) -> HeldMad:
        """Waits for that one. It stays held."""
        return self._connection.wait_until(self.poll, timeout, f"a MAD at fault {self.id}")

    def __enter__(self) -> Hold:
        return self


class HandledHold(Hold):
    """Gives each MAD to a function: on a thread of its own, or under the manual clock in calls."""

    def __init__(self, connection: Connection, handler: Handler, /, **arguments: object) -> None:
        if not callable(handler):
            raise TypeError(f"the handler must be a function, not {handler!r}")
        super().__init__(connection, "take-over", **arguments)
        self._handler = handler
        self._failure: BaseException | None = None
        self._is_serving = False
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._run, name=repr(self), daemon=True)
        if connection.is_manual:
            connection.after_call.append(self._serve_waiting)
        else:
            self._thread.start()
            # Python must not end while the thread is inside the simulator.
            atexit.register(self._stop)

    def _handle(self, request: HeldMad) -> None:
        try:
            if (data := self._handler(request)) is not None:
                request.answer(data)
        except BaseException as error:  # pytest's outcomes are no Exception.
            if isinstance(error, KeyboardInterrupt) or not self._is_in_force():
                raise
            if self._failure is None:
                self._failure = error
                logging.getLogger("ibtwin").exception("the handler failed on %r", request)
            if request.is_held:
                request.discard()
        if request.is_held:
            request.release()

    def _is_in_force(self) -> bool:
        return self._connection.close.alive and any(
            fault["fault"] == self.id for fault in self._connection.call("faults")
        )

    def _serve_waiting(self) -> None:
        if self._is_serving:
            return
        self._is_serving = True
        try:
            while not self._stopped.is_set() and (request := self.poll()) is not None:
                self._handle(request)
        except Error:
            # The fabric may have been closed, or the fault undone by its number or with all others.
            if not self._is_in_force():
                self._stop()
        finally:
            self._is_serving = False

    def _run(self) -> None:
        pause = SHORTEST_PAUSE
        try:
            while not self._stopped.wait(pause):
                before = self._last_given
                self._serve_waiting()
                is_idle = self._last_given == before
                pause = min(2 * pause, LONGEST_PAUSE) if is_idle else SHORTEST_PAUSE
        except Error:
            self._stop()  # The server that it was attached to has gone.

    def _stop(self) -> None:
        self._stopped.set()
        atexit.unregister(self._stop)
        if self._serve_waiting in self._connection.after_call:
            self._connection.after_call.remove(self._serve_waiting)
        if self._thread.is_alive() and self._thread is not threading.current_thread():
            self._thread.join()

    def undo(self) -> None:
        """Raises the handler's first exception, if there was one."""
        self._stop()
        super().undo()
        failure, self._failure = self._failure, None
        if failure is not None:
            raise failure


class Holding(AgentFaults):
    """Adds `hold`, for a fabric or a node."""

    def hold(
        self,
        *,
        sender: Named | str | None = None,
        mgmt_class: Code = None,
        attribute: Code = None,
        method: Code = None,
        count: int | None = None,
    ) -> Hold:
        """Keeps the requests and responses that arrive, until each is released."""
        return Hold(
            self._connection,
            "hold",
            **self._place(),
            sender=sender,
            class_=mgmt_class,
            attribute=attribute,
            method=method,
            count=count,
        )


class Firmware(Holding):
    """Adds what changes one node's firmware."""

    def patch(
        self,
        attribute: int | str,
        field: Field,
        value: int | str,
        *,
        mgmt_class: Code = None,
        port: int | None = None,
        modifier: int | None = None,
        count: int | None = None,
    ) -> Fault:
        """Its answers show that value, as in `patch("PortInfo", "MtuCap", 3, port=7)`.

        A field without a name is `(bit, width)`, from the start of the attribute.
        """
        return Fault(
            self._connection,
            "patch",
            **self._place(),
            attribute=attribute,
            field=field_word(field),
            value=value,
            class_=mgmt_class,
            port=port,
            modifier=modifier,
            count=count,
        )

    def slow_firmware(
        self,
        seconds: float,
        *,
        queue: int | None = None,
        mgmt_class: Code = None,
        attribute: Code = None,
        method: Code = None,
    ) -> Fault:
        """Each request takes that long. What finds `queue` (or 8) others waiting is dropped."""
        return Fault(
            self._connection,
            "slow-firmware",
            **self._place(),
            seconds=seconds,
            queue=queue,
            class_=mgmt_class,
            attribute=attribute,
            method=method,
        )

    def take_over(
        self,
        handler: Handler | None = None,
        *,
        mgmt_class: Code = None,
        attribute: Code = None,
        method: Code = None,
        count: int | None = None,
    ) -> Hold:
        """Those requests go to the handler, or without one wait for `next`.

        The handler returns the attribute's bytes, or calls the request's methods. What it leaves
        held is released.
        """
        chosen = {"class": mgmt_class, "attribute": attribute, "method": method, "count": count}
        if handler is None:
            return Hold(self._connection, "take-over", **self._place(), **chosen)
        return HandledHold(self._connection, handler, **self._place(), **chosen)
