"""The results of `Topology.diff` and `Topology.check`. Ports are named as NODE:NUMBER."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypeVar

from ibtwin.connection import from_json

T = TypeVar("T")


@dataclass(frozen=True)
class Cable:
    from_: str
    to: str
    rate: str


@dataclass(frozen=True)
class MovedCable(Cable):
    """The end `from_` has stayed."""

    was_to: str


@dataclass(frozen=True)
class SlowerCable(Cable):
    was_rate: str


@dataclass(frozen=True)
class ReplacedNode:
    node: str
    guid: str
    was_node: str
    was_guid: str


@dataclass(frozen=True)
class CablingDiff:
    """True if a cable is missing, added, moved or slower."""

    missing: list[Cable]
    added: list[Cable]
    moved: list[MovedCable]
    slower: list[SlowerCable]
    replaced: list[ReplacedNode]
    missing_nodes: list[str]
    added_nodes: list[str]
    unchanged: int
    not_compared: int

    def __bool__(self) -> bool:
        return bool(self.missing or self.added or self.moved or self.slower)


@dataclass(frozen=True)
class SlowLink(Cable):
    expected: str
    reason: str


@dataclass(frozen=True)
class WrongRail:
    from_: str
    to: str
    device: str
    expected: str


@dataclass(frozen=True)
class FewUplinks:
    node: str
    uplinks: int
    expected: int
    short_of: list[str]


@dataclass(frozen=True)
class OldFirmware:
    model: str
    board_id: str
    version: str
    expected: str
    nodes: list[str]


@dataclass(frozen=True)
class CablingCheck:
    """True if all four lists are empty. `not_checked` says which could not be filled, and why."""

    slow_links: list[SlowLink]
    wrong_rail: list[WrongRail]
    uneven_uplinks: list[FewUplinks]
    mixed_firmware: list[OldFirmware]
    not_checked: dict[str, str]

    def __bool__(self) -> bool:
        return not (
            self.slow_links or self.wrong_rail or self.uneven_uplinks or self.mixed_firmware
        )


def with_lists(kind: type[T], result: dict[str, Any], **kinds: type) -> T:
    """Makes objects of the entries of the named lists, and then of the whole."""
    lists: dict[str, list[Any]] = {
        # Python reserves `from`.
        key: [from_json(entry_kind, {**entry, "from_": entry.get("from")}) for entry in result[key]]
        for key, entry_kind in kinds.items()
    }
    return from_json(kind, {**result, **lists})


def cabling_diff(result: dict[str, Any]) -> CablingDiff:
    return with_lists(
        CablingDiff,
        result,
        missing=Cable,
        added=Cable,
        moved=MovedCable,
        slower=SlowerCable,
        replaced=ReplacedNode,
    )


def cabling_check(result: dict[str, Any]) -> CablingCheck:
    return with_lists(
        CablingCheck,
        result,
        slow_links=SlowLink,
        wrong_rail=WrongRail,
        uneven_uplinks=FewUplinks,
        mixed_firmware=OldFirmware,
    )
