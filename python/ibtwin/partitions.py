"""Who can talk to whom."""

from __future__ import annotations

from dataclasses import dataclass

from ibtwin.connection import Base, from_json


@dataclass(frozen=True)
class Partition:
    """A member is a host, or a port if its host's other ports differ."""

    p_key: int
    name: str | None
    full: list[str]
    limited: list[str]
    sl: list[int]
    mtu: list[int]
    gbps: list[float]
    paths: int
    sampled: bool


@dataclass(frozen=True)
class PartitionCheck:
    """True if OpenSM has found no mistake in its files."""

    partitions: list[Partition]
    mistakes: list[str]
    warnings: list[str]

    def __bool__(self) -> bool:
        return not self.mistakes


class Partitions(Base):
    """Part of `Fabric`."""

    def partitions(self, *, timeout: float = 3600) -> PartitionCheck:
        """The members of each partition, and the SLs, MTUs and rates of their paths."""
        result = self._connection.finish("partitions", timeout)
        partitions = [
            from_json(Partition, {**each, "p_key": int(each["p_key"], 16)})
            for each in result["partitions"]
        ]
        return PartitionCheck(partitions, result["mistakes"], result["warnings"])
