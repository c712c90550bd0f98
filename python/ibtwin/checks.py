"""Route checks and snapshots."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from ibtwin.connection import Base, from_json
from ibtwin.topology import PathName

T = TypeVar("T")


@dataclass(frozen=True)
class Flow:
    """The packets from one port to one LID of another. Ports are named as NODE:NUMBER."""

    source: str
    destination: str
    lid: int


@dataclass(frozen=True)
class Unreachable(Flow):
    """A place where paths end, with one of them as the example."""

    paths: int
    port: str
    reason: str


@dataclass(frozen=True)
class ForwardingLoop(Flow):
    paths: int
    ports: list[str]


@dataclass(frozen=True)
class Channel(Flow):
    """One lane of a link, with a flow that takes it; in a loop, on its way to the next one."""

    port: str
    peer: str
    vl: int
    sl: int


@dataclass(frozen=True)
class CreditLoop:
    channels: list[Channel]


@dataclass(frozen=True)
class BrokenTree:
    mlid: int
    port: str
    reason: str


@dataclass(frozen=True)
class LongerPath(Flow):
    hops: int
    shortest: int


@dataclass(frozen=True)
class LinkLoad:
    port: str
    peer: str
    paths: int


@dataclass(frozen=True)
class RouteCheck:
    """True if the routing is sound. Lists are cut off at the limit; counts are not."""

    sound: bool
    unreachable: list[Unreachable]
    forwarding_loops: list[ForwardingLoop]
    credit_loops: list[CreditLoop]
    broken_trees: list[BrokenTree]
    missing_lanes: list[Channel]
    end_ports: int
    paths: int
    unreachable_count: int
    forwarding_loop_count: int
    credit_loop_count: int
    broken_tree_count: int
    missing_lane_count: int
    longer_path_count: int
    multicast_groups: int
    service_levels: list[int]
    sl_assumed: bool
    paths_without_record: int
    changed_meanwhile: bool
    least_load: int
    most_load: int
    longer_paths: list[LongerPath] = field(repr=False)
    loads: list[LinkLoad] = field(repr=False)

    def __bool__(self) -> bool:
        return self.sound


def route_check(result: dict[str, Any]) -> RouteCheck:
    def listed(key: str, kind: type[T]) -> list[T]:
        return [from_json(kind, entry) for entry in result[key]["list"]]

    return RouteCheck(
        sound=result["sound"],
        unreachable=listed("unreachable", Unreachable),
        forwarding_loops=listed("forwarding_loops", ForwardingLoop),
        credit_loops=[
            CreditLoop([from_json(Channel, each) for each in loop["channels"]])
            for loop in result["credit_loops"]["list"]
        ],
        broken_trees=listed("broken_trees", BrokenTree),
        missing_lanes=listed("missing_lanes", Channel),
        end_ports=result["end_ports"],
        paths=result["paths"],
        unreachable_count=result["unreachable"]["count"],
        forwarding_loop_count=result["forwarding_loops"]["count"],
        credit_loop_count=result["credit_loops"]["count"],
        broken_tree_count=result["broken_trees"]["count"],
        missing_lane_count=result["missing_lanes"]["count"],
        longer_path_count=result["longer_paths"]["count"],
        multicast_groups=result["multicast_groups"],
        service_levels=result["service_levels"],
        sl_assumed=result["sl_assumed"],
        paths_without_record=result["paths_without_record"],
        changed_meanwhile=result["changed_meanwhile"],
        least_load=result["load"]["least"],
        most_load=result["load"]["most"],
        longer_paths=listed("longer_paths", LongerPath),
        loads=listed("load", LinkLoad),
    )


class Checks(Base):
    """Part of `Fabric`."""

    def check_routes(
        self,
        *,
        sl: int | None = None,
        switches: bool = False,
        aggregation_nodes: bool = False,
        connected: bool = False,
        limit: int = 10,
        timeout: float = 3600,
        progress: Callable[[float], object] | None = None,
    ) -> RouteCheck:
        """Follows the tables between all hosts, each path on the SL that the SA gives it.

        `sl` gives all paths one SL instead, `switches` and `aggregation_nodes` make those ends of
        paths too, and `connected` leaves out pairs that no working links join. `progress` hears
        numbers from 0 to 1 while it waits.
        """
        result = self.call(
            "check",
            sl=sl,
            switches=switches,
            aggregation_nodes=aggregation_nodes or None,
            connected=connected,
            limit=limit,
        )

        def is_finished() -> bool:
            nonlocal result
            if "job" in result:
                if progress is not None:
                    progress(result["progress"])
                result = self.call("check", job=result["job"], limit=limit)
            return "job" not in result

        self.wait_until(is_finished, timeout, "the route check")
        return route_check(result)

    def save(self, path: PathName) -> None:
        """Writes a snapshot, which `Fabric` and `load` take like any topology file."""
        self.call("snapshot", file=os.path.abspath(path))
