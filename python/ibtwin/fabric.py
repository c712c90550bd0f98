"""A running fabric."""

from __future__ import annotations

import functools
import os
from collections.abc import Sequence
from typing import Any, Literal, TypeVar

from ibtwin import _core, crashes
from ibtwin._core import Error
from ibtwin.checks import Checks
from ibtwin.connection import COMMAND, Connection, Word, ask_server
from ibtwin.faults import Fault
from ibtwin.firmware import Holding
from ibtwin.jobs import Jobs
from ibtwin.opensm import PATIENCE, OpenSm, command_line
from ibtwin.partitions import Partitions
from ibtwin.parts import Link, Node, Port, Route
from ibtwin.pictures import Pictures
from ibtwin.topology import PathName, Topology, encode_path, load
from ibtwin.watching import Watching

End = Port | Node | str
Self = TypeVar("Self", bound="Fabric")


class UnknownNode(Error, KeyError):
    __str__ = Error.__str__


class Fabric(Checks, Watching, Partitions, Pictures, Holding, Jobs):
    """Starts at once, and returns when the subnet manager has it active. Close it when done."""

    def __init__(
        self,
        topology: Topology | PathName | None = None,
        *,
        sm: Literal["builtin", "opensm", "none"] = "builtin",
        opensm: str | Sequence[Word] | None = None,
        seed: int | None = None,
        clock: Literal["real", "manual", "shared"] = "real",
        socket: PathName | None = None,
    ) -> None:
        """`opensm` is a command line of your own for OpenSM, and implies `sm="opensm"`.

        The manual clock moves only in `advance` and in waits, and allows no programs. The shared
        clock runs with the real one, and in `advance`, `run` and waits jumps over idle time.
        """
        if clock not in ("real", "manual", "shared"):
            raise Error(f'no clock "{clock}"; choose real, manual or shared')
        if opensm is not None and sm == "builtin":
            sm = "opensm"
        if seed is not None and not (isinstance(seed, int) and 0 <= seed < 2**64):
            raise Error(f"the seed must be a whole number from 0 to 2**64 - 1, not {seed!r}")
        if not isinstance(topology, Topology):
            topology = load(_core.DEFAULT_TOPOLOGY if topology is None else topology)
        is_manual = clock == "manual"
        twin = _core.Twin(
            topology._core,
            os.fsencode(COMMAND),
            sm,
            seed,
            is_manual,
            encode_path(socket),
            os.fsencode(command_line(opensm)),
            clock == "shared",
        )
        crashes.watch(twin)
        end_fabric = functools.partial(crashes.close, twin)
        self._connection = Connection(twin.respond, twin.socket(), is_manual, end_fabric)
        self._connection.shares_clock = clock == "shared"
        try:
            self.wait_until(twin.is_ready, PATIENCE, "OpenSM to bring the subnet up")
        except BaseException:
            self.close()
            raise

    @classmethod
    def attach(cls: type[Self], socket: PathName | None = None) -> Self:
        """The fabric of a running `ibtwin serve` or `ibtwin run`. Closing leaves it running."""
        path = socket or os.environ.get("IBTWIN_SOCKET")
        if not path:
            raise Error("give the simulator's socket, or set IBTWIN_SOCKET")
        path = os.path.abspath(path)
        fabric = cls._over(Connection(functools.partial(ask_server, encode_path(path)), path))
        fabric._connection.shares_clock = fabric.call("clock")["shared_file"] is not None
        return fabric

    @classmethod
    def _over(cls: type[Self], connection: Connection) -> Self:
        fabric = cls.__new__(cls)
        fabric._connection = connection
        return fabric

    def close(self) -> None:
        """Ends its programs and its OpenSMs, and removes its files."""
        self._connection.close()

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _place(self) -> dict[str, object]:
        return {}

    @property
    def socket(self) -> str:
        """For `ibtwin exec` and `ibtwin ctl`."""
        return self._connection.socket

    @property
    def seed(self) -> int:
        return int(self.status()["seed"])

    @property
    def time(self) -> float:
        """Seconds since it started."""
        return float(self.status()["time"])

    def status(self) -> dict[str, Any]:
        return dict(self.call("status"))

    def advance(self, seconds: float) -> None:
        """Moves the manual or the shared clock."""
        if not self._connection.shares_clock:
            self.call("advance", seconds=seconds)
            return
        end = self.time + seconds
        self.wait_until(lambda: self.time >= end, seconds + PATIENCE, "the clock")

    def wait_for_sweep(self, timeout: float = 60) -> None:
        """Until every port that an SM can reach is active."""
        self.wait_until(lambda: self.call("wait")["settled"], timeout, "all ports to be active")

    def wait_for_sm(self, timeout: float = 60) -> None:
        """Until the SM has caught up with the last change, and has nothing left to do."""
        self.wait_until(
            lambda: self.call("wait", caught_up=True)["settled"], timeout, "the SM to catch up"
        )

    def __getitem__(self, name: str) -> Node:
        """By host name, node id, description, GUID or HOST/DEVICE."""
        if not isinstance(name, str):
            raise TypeError(f"a node's name is a text, not {name!r}")
        try:
            return Node(self._connection, self.call("node", node=name)["node"])
        except Error as error:
            raise UnknownNode(str(error)) from None

    @property
    def nodes(self) -> list[Node]:
        return [Node(self._connection, node["node"]) for node in self.call("nodes")]

    @property
    def hosts(self) -> list[Node]:
        """The first adapter of each."""
        firsts: dict[str, str] = {}
        for node in self.call("nodes"):
            if node["type"] == "adapter" and (
                node["host"] not in firsts or node["node"] == node["host"]
            ):
                firsts[node["host"]] = node["node"]
        return [Node(self._connection, name) for name in firsts.values()]

    @property
    def switches(self) -> list[Node]:
        return [
            Node(self._connection, node["node"])
            for node in self.call("nodes")
            if node["type"] == "switch"
        ]

    @property
    def links(self) -> list[Link]:
        return self._links(self.call("links"))

    def _links(self, entries: Any) -> list[Link]:
        return [Link(self._connection, entry["from"], entry["to"]) for entry in entries]

    def port(self, port: End) -> Port:
        """NODE:NUMBER. A node alone gives port 0 of a switch, or its first cabled port."""
        return Port(self._connection, self.call("port", port=port)["port"])

    def link(self, port: End) -> Link:
        """The cable at that port."""
        return self.port(port).link

    def route(
        self, source: End, destination: End, *, sl: int | None = None, p_key: int | None = None
    ) -> Route:
        """By the forwarding tables. Raises Error with the place where it fails.

        Its SL is `sl`, or else the one that the SA gives the path, in partition `p_key` if given.
        """
        result = self._connection.finish(
            "route", 10, from_=source, to=destination, sl=sl, p_key=p_key
        )
        return Route(
            self._links(result["links"]), result["sl"], [link["vl"] for link in result["links"]]
        )

    def shared_partitions(self, one: End, other: End) -> list[int]:
        """The P_Keys, without their membership bit, under which they reach each other."""
        shared = self.call("reachable", from_=one, to=other)["partitions"]
        return [int(partition["p_key"], 16) for partition in shared]

    def reachable(self, one: End, other: End) -> bool:
        """Whether they have routes both ways, and a partition to talk in."""
        return bool(self.call("reachable", from_=one, to=other)["reachable"])

    def add_node(
        self,
        name: str,
        type: Literal["adapter", "switch", "router"] = "adapter",
        *,
        ports: int | None = None,
        rate: str = "4xHDR",
        device_id: int = 0,
    ) -> Node:
        added = self.call(
            "add-node", name=name, type=type, ports=ports, rate=rate, device_id=device_id
        )
        return Node(self._connection, added["node"])

    def connect(self, one: End, other: End) -> Link:
        """Lays a cable between two free ports."""
        near = self.port(one)
        self.call("connect", port=near, other=other)
        return near.link

    def traffic(
        self, source: End, destination: End, bytes_per_second: float, packet_size: int = 4096
    ) -> Fault:
        """Moves the counters along the route, as a stream of data would."""
        return Fault(
            self._connection,
            "traffic",
            from_=source,
            to=destination,
            bytes_per_second=bytes_per_second,
            packet_size=packet_size,
        )

    def undo_all(self) -> None:
        self.call("undo", fault="all")

    def start_opensm(
        self,
        *options: Word,
        config: str = "",
        wait: bool = True,
        opensm: str | Sequence[Word] | None = None,
    ) -> OpenSm:
        """One in each subnet, as `sm="opensm"` does, with its own options. Gives the first."""
        return OpenSm.start(self._connection, None, options, config, wait, opensm)

    @property
    def opensms(self) -> list[OpenSm]:
        """All that it has started, ended ones too."""
        return [OpenSm(self._connection, entry["sm"]) for entry in self.call("sms")]

    @property
    def opensm(self) -> OpenSm:
        """The one that was started last."""
        if not (started := self.opensms):
            raise Error('no OpenSM has been started; use sm="opensm" or start_opensm()')
        return started[-1]
