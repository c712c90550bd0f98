"""What a fabric would be like without some of its parts, as `ibtwin what-if` tells it."""

from __future__ import annotations

import json
import os
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from ibtwin._core import Error
from ibtwin.connection import COMMAND, Word, from_json
from ibtwin.opensm import command_line
from ibtwin.topology import PathName, Topology

Progress = Callable[[int, int], object]


@dataclass(frozen=True)
class DegradedHost:
    host: str
    ports_lost: list[str]
    ports_left: int


@dataclass(frozen=True)
class LostCable:
    port: str
    peer: str


@dataclass(frozen=True)
class Oversubscription:
    ratio: float
    node: str
    pod: bool


@dataclass(frozen=True)
class HotLink:
    port: str
    peer: str
    rate: str
    paths: int


@dataclass(frozen=True)
class State:
    """Without a subnet manager, only `oversubscription` is known."""

    oversubscription: Oversubscription | None
    hottest_links: list[HotLink]
    engine: str | None
    fallback_from: str | None
    fallback_reason: str | None
    sound: bool | None
    reason: str | None
    paths: int | None
    unreachable_paths: int | None
    credit_loops: int | None
    broken_trees: int | None


@dataclass(frozen=True)
class Engine:
    """It has either an `error` or both states."""

    name: str
    error: str | None
    before: State | None
    after: State | None


@dataclass(frozen=True)
class RankedLoss:
    without: str
    peer: str | None
    hosts_lost: list[str]
    degraded_hosts: int
    switch_capacity_lost: float
    oversubscription: float | None
    most_paths: int | None
    sound: bool | None
    engine: str | None
    fallback_from: str | None


@dataclass(frozen=True)
class WhatIf:
    """`harmful` says that a host is cut off or a routing is not sound, in any case that it has."""

    harmful: bool
    without: list[str]
    hosts: int
    hosts_lost: list[str]
    hosts_degraded: list[DegradedHost]
    switch_cables: int
    switch_cables_lost: int
    switch_capacity_lost: float
    cables_lost: list[LostCable]
    job: list[str] | None
    before: State
    after: State
    sound: bool | None
    engines: list[Engine]
    ranking: list[RankedLoss]
    warnings: list[str]


def state_of(state: dict[str, Any]) -> State:
    worst = state["oversubscription"]
    parts = {
        "oversubscription": worst and from_json(Oversubscription, worst),
        "hottest_links": [from_json(HotLink, link) for link in state["hottest_links"]],
    }
    return from_json(State, state | parts)


def with_states(entry: dict[str, Any]) -> dict[str, Any]:
    return entry | {key: entry[key] and state_of(entry[key]) for key in ("before", "after")}


def what_if_of(result: dict[str, Any]) -> WhatIf:
    parts = {
        "hosts_degraded": [from_json(DegradedHost, each) for each in result["hosts_degraded"]],
        "cables_lost": [from_json(LostCable, each) for each in result["cables_lost"]],
        "engines": [from_json(Engine, with_states(each)) for each in result.get("engines", [])],
        "ranking": [
            from_json(RankedLoss, {"peer": None} | each) for each in result.get("ranking", [])
        ],
    }
    return from_json(WhatIf, with_states(result) | parts)


def run_what_if(words: list[str], progress: Progress | None) -> dict[str, Any]:
    complaints = []
    with (
        tempfile.TemporaryFile() as output,
        subprocess.Popen(
            [COMMAND, "what-if", "--json", *words],
            stdout=output,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
        ) as process,
    ):
        try:
            for line in process.stderr or []:
                if not (counts := re.match(r"what-if: (\d+) of (\d+) ", line)):
                    complaints.append(line)
                elif progress:
                    progress(int(counts[1]), int(counts[2]))
        except BaseException:
            process.terminate()
            raise
        status = process.wait()
        output.seek(0)
        if status not in (0, 1) or not (text := output.read()):
            raise Error("".join(complaints).strip().rpartition("ibtwin: ")[2] or f"status {status}")
    return dict(json.loads(text), harmful=status == 1)


def names_in(names: str | Iterable[object]) -> list[str]:
    return [names] if isinstance(names, str) else [str(name) for name in names]


def what_if(
    topology: Topology | PathName | None = None,
    *,
    without: str | Iterable[object] = (),
    sm: Literal["builtin", "opensm", "none"] | None = None,
    opensm: str | Sequence[Word] | None = None,
    hosts: str | Iterable[object] | None = None,
    engines: str | Iterable[str] = (),
    rank: Literal["switches", "cables"] | None = None,
    sl: int | None = None,
    limit: int | None = None,
    timeout: float | None = None,
    report: PathName | None = None,
    progress: Progress | None = None,
) -> WhatIf:
    """Takes nodes, hosts and ports out of a private fabric, and says what that does.

    Only paths between `hosts` count as load. During a long ranking, `progress` is called every few
    seconds with how many are done, and of how many. `report` names an HTML page to write.
    """
    with tempfile.TemporaryDirectory() as folder:
        if isinstance(topology, Topology):
            topology.save(saved := Path(folder, "topology.json"), "json")
            topology = saved
        options = [
            *(("without", name) for name in names_in(without)),
            *(("engines", name) for name in names_in(engines)),
            ("topology", None if topology is None else os.fsdecode(topology)),
            ("sm", sm),
            ("opensm", command_line(opensm) or None),
            ("hosts", None if hosts is None else ",".join(names_in(hosts))),
            ("rank", rank),
            ("sl", sl),
            ("limit", limit),
            ("timeout", timeout),
            ("report", None if report is None else os.fsdecode(report)),
        ]
        given = [(f"--{name}", str(value)) for name, value in options if value is not None]
        return what_if_of(run_what_if([word for pair in given for word in pair], progress))
