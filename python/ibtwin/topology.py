"""The description of a fabric: built node by node, or loaded."""

from __future__ import annotations

import json
import os
from typing import Any, Literal

from ibtwin import _core
from ibtwin.cabling import CablingCheck, CablingDiff, cabling_check, cabling_diff

PathName = str | os.PathLike[str]
Format = Literal["ibnetdiscover", "net", "json", "dot", "slurm"]


class Topology:
    """A fabric takes a copy, so one topology can start many."""

    def __init__(self) -> None:
        self._core = _core.Topology()

    @classmethod
    def _of(cls, core: _core.Topology) -> Topology:
        topology = cls()
        topology._core = core
        return topology

    def add_adapter(
        self,
        name: str,
        ports: int = 1,
        *,
        rate: str = "4xHDR",
        device_id: int = 0,
        firmware: str | None = None,
        board_id: str | None = None,
        numa_node: int | None = None,
        device_name: str = "",
        vfs: int = 0,
    ) -> str:
        """Gives the name. Adapters named "HOST mlx5_0", "HOST mlx5_1" and so on share a host.

        The arguments from `firmware` on are those of `Node.set_adapter`.
        """
        self._core.add_adapter(
            name, ports, rate, device_id, firmware, board_id, numa_node, device_name, vfs
        )
        return name

    def add_switch(
        self, name: str, ports: int = 36, *, rate: str = "4xHDR", device_id: int = 0
    ) -> str:
        self._core.add(2, name, ports, rate, device_id)
        return name

    def add_router(
        self, name: str, ports: int = 1, *, rate: str = "4xHDR", device_id: int = 0
    ) -> str:
        self._core.add(3, name, ports, rate, device_id)
        return name

    def connect(self, one: str, other: str) -> None:
        """Each end is "NAME:PORT", or a name alone for its first free port."""
        self._core.connect(*split_end(one), *split_end(other))

    def info(self) -> dict[str, Any]:
        """What `ibtwin topo info --json` prints."""
        return dict(json.loads(self._core.info()))

    def diff(self, new: Topology | PathName, *, report: PathName | None = None) -> CablingDiff:
        """How the cables of `new` differ from these. `report` names an HTML page to write."""
        other = new if isinstance(new, Topology) else load(new)
        return cabling_diff(json.loads(self._core.diff(other._core, encode_path(report))))

    def check(self, *, report: PathName | None = None) -> CablingCheck:
        """Looks for slow links, hosts on the wrong rail, uneven uplinks and mixed firmware."""
        return cabling_check(json.loads(self._core.check(encode_path(report))))

    def dumps(self, format: Format = "ibnetdiscover") -> str:
        return self._core.write(format).decode(errors="replace")

    def _repr_svg_(self) -> str:
        return self._core.svg().decode(errors="replace")

    def save(self, path: PathName, format: Format = "json") -> None:
        self._core.save(encode_path(path), format)


def split_end(end: str) -> tuple[str, int]:
    if not isinstance(end, str):
        raise TypeError(f'a cable\'s end is "NAME" or "NAME:PORT", not {end!r}')
    name, _, port = end.rpartition(":")
    if not (name and port.isdecimal()):
        return end, 0
    if int(port) == 0:
        raise _core.Error(f'"{name}" port 0 takes no cable')
    return name, int(port)


def encode_path(path: PathName | None) -> bytes:
    encoded = b"" if path is None else os.fsencode(path)
    if b"\0" in encoded:
        raise ValueError(f"a path holds no null byte: {path!r}")
    return encoded


def load(
    source: PathName,
    *,
    node_name_map: PathName | None = None,
    tables: PathName | None = None,
    partial: bool = False,
) -> Topology:
    """Whatever the command takes as TOPOLOGY: a file, a built-in name or a generator."""
    return Topology._of(
        _core.load(encode_path(source), encode_path(node_name_map), encode_path(tables), partial)
    )
