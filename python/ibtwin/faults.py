"""Faults, and those of them that act on MADs."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Literal

from ibtwin.connection import Connection

Code = int | str | None
Packets = Literal["mads", "data", "all"]


class Fault:
    """Lasts until `undo`, or to the end of its `with` block."""

    def __init__(self, connection: Connection, command: str, /, **arguments: object) -> None:
        self._connection = connection
        self._hits = 0
        self.id: int = connection.call(command, **arguments)["fault"]

    @property
    def hits(self) -> int:
        """How many MADs or bursts of data it has met."""
        for fault in self._connection.call("faults"):
            if fault["fault"] == self.id:
                self._hits = fault["hits"] or 0
        return self._hits

    def undo(self) -> None:
        self._hits = self.hits
        self._connection.call("undo", fault=self.id)

    def __enter__(self) -> Fault:
        return self

    def __exit__(self, *error: object) -> None:
        self.undo()

    def __repr__(self) -> str:
        return f"<Fault {self.id}>"


class MadFaults(ABC):
    """Faults for the MADs of a whole fabric, those that cross a link or those that enter a node.

    The selectors take numbers or names, as in `mgmt_class="sa"`, `attribute="PortInfo"` and
    `method="Set"`. The fabric's seed decides the chances. With `packets="data"` or `"all"` a fault
    meets the packets of verbs programs, and takes no selectors.
    """

    _connection: Connection

    @abstractmethod
    def _place(self) -> dict[str, object]: ...

    def _mad_fault(self, command: str, selectors: tuple[object, ...], **more: object) -> Fault:
        names = ("class", "attribute", "method", "probability", "count")
        chosen = dict(zip(names, selectors, strict=True))
        return Fault(self._connection, command, **self._place(), **chosen, **more)

    def drop(
        self,
        *,
        mgmt_class: Code = None,
        attribute: Code = None,
        method: Code = None,
        probability: float = 1,
        count: int | None = None,
        packets: Packets | None = None,
    ) -> Fault:
        """Loses them."""
        return self._mad_fault(
            "drop", (mgmt_class, attribute, method, probability, count), packets=packets
        )

    def delay(
        self,
        seconds: float,
        *,
        mgmt_class: Code = None,
        attribute: Code = None,
        method: Code = None,
        probability: float = 1,
        count: int | None = None,
        packets: Packets | None = None,
    ) -> Fault:
        """Holds them back."""
        return self._mad_fault(
            "delay",
            (mgmt_class, attribute, method, probability, count),
            seconds=seconds,
            packets=packets,
        )

    def duplicate(
        self,
        seconds: float = 0,
        *,
        mgmt_class: Code = None,
        attribute: Code = None,
        method: Code = None,
        probability: float = 1,
        count: int | None = None,
        packets: Packets | None = None,
    ) -> Fault:
        """Delivers a copy too, that much later."""
        return self._mad_fault(
            "duplicate",
            (mgmt_class, attribute, method, probability, count),
            seconds=seconds,
            packets=packets,
        )

    def reorder(
        self,
        seconds: float = 0.1,
        *,
        mgmt_class: Code = None,
        attribute: Code = None,
        method: Code = None,
        probability: float = 1,
        count: int | None = None,
        packets: Packets | None = None,
    ) -> Fault:
        """Lets the next one overtake, if it comes within that time."""
        return self._mad_fault(
            "reorder",
            (mgmt_class, attribute, method, probability, count),
            seconds=seconds,
            packets=packets,
        )


class AgentFaults(MadFaults):
    """Adds the faults that answer in place of an agent, for a fabric or a node."""

    def respond(
        self,
        status: int | str,
        *,
        mgmt_class: Code = None,
        attribute: Code = None,
        method: Code = None,
        probability: float = 1,
        count: int | None = None,
    ) -> Fault:
        """Answers requests with a MAD status, such as "busy", in place of their agent."""
        return self._mad_fault(
            "respond", (mgmt_class, attribute, method, probability, count), status=status
        )
