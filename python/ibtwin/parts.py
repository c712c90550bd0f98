"""Handles on the nodes, ports and links of a running fabric. They always show its present state."""

from __future__ import annotations

import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from ibtwin._core import Error
from ibtwin.connection import Connection, Named, Word
from ibtwin.faults import Code, Fault, MadFaults
from ibtwin.firmware import Firmware
from ibtwin.mads import Agent
from ibtwin.opensm import OpenSm
from ibtwin.verbs import QueuePair


class Handle(Named):
    def __init__(self, connection: Connection, name: str) -> None:
        self._connection = connection
        self.name = name

    def _identity(self) -> object:
        return self.name

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, type(self))
            and self._connection is other._connection
            and self._identity() == other._identity()
        )

    def __hash__(self) -> int:
        return hash(self._identity())

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}>"


class Node(Handle, Firmware):
    """An adapter, a switch or a router. A host goes by its first adapter."""

    def _place(self) -> dict[str, object]:
        return {"node": self.name}

    def _call(self, command: str, **arguments: object) -> Any:
        return self._connection.call(command, node=self.name, **arguments)

    def _fault(self, command: str, **arguments: object) -> Fault:
        return Fault(self._connection, command, node=self.name, **arguments)

    @property
    def type(self) -> str:
        """Either "adapter", "switch" or "router"."""
        return str(self._call("node")["type"])

    @property
    def guid(self) -> int:
        return int(self._call("node")["guid"], 16)

    @property
    def description(self) -> str:
        return str(self._call("node")["description"])

    @property
    def powered(self) -> bool:
        return bool(self._call("node")["powered"])

    @property
    def lid(self) -> int:
        """That of a switch, or of an adapter's first cabled port."""
        return int(self._connection.call("port", port=self.name)["lid"])

    @property
    def address(self) -> str:
        """The IP address of an adapter's first cabled port."""
        return str(self._connection.call("address", port=self.name))

    @property
    def adapters(self) -> list[Node]:
        """All the devices of its host."""
        nodes = self._connection.call("nodes", host=self._host())
        return [Node(self._connection, node["node"]) for node in nodes]

    @property
    def ports(self) -> list[Port]:
        return [Port(self._connection, port["port"]) for port in self._call("node")["ports"]]

    def port(self, number: int) -> Port:
        return Port(
            self._connection, self._connection.call("port", port=f"{self.name}:{number:d}")["port"]
        )

    @property
    def forwarding_table(self) -> dict[int, int]:
        """A switch's exit port for each unicast LID."""
        return {
            entry["lid"]: entry["port"]
            for entry in self._connection.call("table", switch=self.name)
        }

    def _host(self) -> str:
        return self._connection.host_of(self.name)

    def run(
        self, *words: Word, check: bool = False, mount: bool = False, **options: Any
    ) -> subprocess.CompletedProcess[str]:
        """Runs a program on its host, and captures the output as text. See `subprocess.run`.

        With `mount`, a Go or static program sees the host's sysfs too.
        """
        return self._connection.run(self._host(), words, check, options | {"mount": mount})

    def spawn(self, *words: Word, mount: bool = False, **options: Any) -> subprocess.Popen[str]:
        """Starts one, which is killed when the fabric closes. See `subprocess.Popen`."""
        return self._connection.spawn(self._host(), words, options | {"mount": mount})

    def start_opensm(
        self,
        *options: Word,
        config: str = "",
        wait: bool = True,
        opensm: str | Sequence[Word] | None = None,
    ) -> OpenSm:
        """`config` has lines for its configuration file. Waits until it is master or standby."""
        return OpenSm.start(self._connection, self.name, options, config, wait, opensm)

    def agent(
        self, mgmt_class: int | str, methods: Sequence[int | str] = (), **options: int
    ) -> Agent:
        """As `Port.agent`, on its first cabled port."""
        return Agent(self._connection, self.name, mgmt_class, methods, options)

    def set_adapter(
        self,
        *,
        firmware: str | None = None,
        board_id: str | None = None,
        numa_node: int | None = None,
        device_name: str | None = None,
        vfs: int | None = None,
    ) -> None:
        """Changes what it is to its host. `vfs` is the number of its virtual functions."""
        identity = self._host()
        self._call(
            "set-adapter",
            firmware=firmware,
            board_id=board_id,
            numa_node=numa_node,
            device_name=device_name,
            vfs=vfs,
        )
        self.name = self._connection.call("node", node=identity)["node"]

    def set_vf(
        self,
        number: int,
        *,
        node_guid: int | None = None,
        port_guid: int | None = None,
        state: Literal["follow", "down"] | None = None,
    ) -> None:
        """Changes one of its virtual functions, which count from 0."""
        self._call("set-vf", vf=number, node_guid=node_guid, port_guid=port_guid, state=state)

    def power_off(self) -> Fault:
        """Given a host, all its adapters."""
        return self._fault("power-off")

    def power_on(self) -> None:
        self._call("power-on")

    def reboot(self) -> None:
        self._call("reboot")

    def remove(self) -> Fault:
        """Takes it and its cables out of the fabric."""
        return self._fault("remove-node")

    def remove_adapter(self) -> Fault:
        """Takes it out of its running host, whose programs see the device go."""
        return self._fault("remove-adapter")

    def silence(self, *, mgmt_class: Code = None, attribute: Code = None) -> Fault:
        """It answers nothing, while its links stay up and a switch still forwards."""
        return self._fault("silence", class_=mgmt_class, attribute=attribute)

    def omit(self, *, mgmt_class: Code = None, attribute: Code = None) -> Fault:
        """Its firmware lacks a class or an attribute."""
        return self._fault("omit", class_=mgmt_class, attribute=attribute)

    def set_guid(self, guid: int) -> Fault:
        return self._fault("set-guid", guid=guid)

    def duplicate_guid(self, other: Node | str) -> Fault:
        return self._fault("duplicate-guid", other=other)

    def fail_call(self, call: str, errno: int | str, count: int | None = None) -> Fault:
        """Makes "open", "ioctl", "read" or "write" fail on its host's device files."""
        return Fault(
            self._connection, "fail-call", host=self._host(), call=call, errno=errno, count=count
        )

    def fail_file(self, file: str, errno: int | str, count: int | None = None) -> Fault:
        """Makes reading a file of its host's sysfs fail. The end of the path is enough."""
        return Fault(
            self._connection, "fail-file", host=self._host(), file=file, errno=errno, count=count
        )

    def fail_verb(self, verb: str, errno: int | str, count: int | None = None) -> Fault:
        """Makes a function of libibverbs, such as "ibv_reg_mr", fail on its host."""
        return Fault(
            self._connection, "fail-verb", host=self._host(), verb=verb, errno=errno, count=count
        )

    def lower_limit(self, limit: str, value: int) -> Fault:
        """Lets this adapter offer less, as in `lower_limit("max_qp", 8)`."""
        return self._fault("lower-limit", limit=limit, value=value)

    @property
    def qps(self) -> list[QueuePair]:
        """Those of all the programs on its host, as they are now."""
        return [QueuePair._from(qp) for qp in self._connection.call("qps", host=self._host())]

    def break_qp(self, qp: QueuePair | int | None = None) -> None:
        """Puts a QP into the error state. A number means one of this adapter, and None all."""
        if isinstance(qp, QueuePair):
            self._connection.call("break-qp", node=qp.adapter, qp=qp.number)
        else:
            self._call("break-qp", qp=qp)

    def set_file(
        self, file: str, text: str, *, newline: bool = True, create: bool = False
    ) -> Fault:
        """Gives a file of its host's sysfs that text. The end of the path is enough."""
        return Fault(
            self._connection,
            "set-file",
            host=self._host(),
            file=file,
            text=text,
            no_newline=not newline,
            create=create,
        )

    def no_pma_text(self) -> Fault:
        """On its host a counter whose query fails reads "N/A (no PMA)", as on old kernels."""
        return Fault(self._connection, "no-pma-text", host=self._host())

    def degrade_pcie(self, *, width: int | None = None, speed: float | None = None) -> Fault:
        """Its PCI Express link runs with no more than that many lanes, or GT/s."""
        return self._fault("degrade-pcie", width=width, speed=speed)


class Port(Handle):
    """Named NODE:NUMBER. A switch's ports all show the LID and GUID of its port 0."""

    def _get(self, key: str) -> Any:
        return self._connection.call("port", port=self.name)[key]

    @property
    def node(self) -> Node:
        return Node(self._connection, self.name.rpartition(":")[0])

    @property
    def number(self) -> int:
        return int(self.name.rpartition(":")[2])

    @property
    def lid(self) -> int:
        return int(self._get("lid"))

    @property
    def address(self) -> str:
        """The IP address by which the connection manager knows an adapter's port."""
        return str(self._connection.call("address", port=self.name))

    @property
    def lmc(self) -> int:
        return int(self._get("lmc"))

    @property
    def sm_lid(self) -> int:
        return int(self._get("sm_lid"))

    @property
    def guid(self) -> int:
        return int(self._get("guid"), 16)

    @property
    def state(self) -> str:
        """One of "Down", "Init", "Armed" and "Active"."""
        return str(self._get("state"))

    @property
    def physical_state(self) -> str:
        return str(self._get("physical_state"))

    @property
    def rate(self) -> str | None:
        """Such as "4xEDR". None while it is down."""
        rate: str | None = self._get("rate")
        return rate

    @property
    def p_keys(self) -> list[int]:
        return list(self._get("p_keys"))

    @property
    def peer(self) -> Port | None:
        """Where its cable leads, also while that is unplugged."""
        peer = self._get("peer")
        return None if peer is None else Port(self._connection, peer)

    @property
    def link(self) -> Link:
        if (peer := self._get("peer")) is None:
            raise Error(f"{self.name} has no cable")
        return Link(self._connection, self.name, peer)

    @property
    def counters(self) -> dict[str, int]:
        """Totals since its node started, by their names in sysfs."""
        return dict(self._connection.call("counters", port=self.name))

    def set_counter(self, counter: str, value: int) -> Fault:
        return Fault(self._connection, "set-counter", port=self, counter=counter, value=value)

    def grow_counter(self, counter: str, per_second: float) -> Fault:
        return Fault(
            self._connection, "grow-counter", port=self, counter=counter, per_second=per_second
        )

    def suffer_errors(self, count: int, kind: str = "physical") -> None:
        """A burst of "physical", "buffer-overrun" or "flow-control" errors. It may cause a trap."""
        self._connection.call("link-errors", port=self, count=count, kind=kind)

    def start_opensm(
        self,
        *options: Word,
        config: str = "",
        wait: bool = True,
        opensm: str | Sequence[Word] | None = None,
    ) -> OpenSm:
        return OpenSm.start(self._connection, self.name, options, config, wait, opensm)

    def agent(
        self, mgmt_class: int | str, methods: Sequence[int | str] = (), **options: int
    ) -> Agent:
        """Registers for a class, and for requests of those methods.

        The options are `version`, `oui`, and `raw=True` to see RMPP segments one by one.
        """
        return Agent(self._connection, self.name, mgmt_class, methods, options)


class Link(Handle, MadFaults):
    """A cable. It is the same one whichever end is named first."""

    def __init__(self, connection: Connection, one: str, other: str) -> None:
        super().__init__(connection, one)
        self.ends = (Port(connection, one), Port(connection, other))

    def _identity(self) -> object:
        return frozenset(end.name for end in self.ends)

    def _place(self) -> dict[str, object]:
        return {"link": self.name}

    def __repr__(self) -> str:
        return f"<Link {self.ends[0]} to {self.ends[1]}>"

    @property
    def active(self) -> bool:
        return all(end.state == "Active" for end in self.ends)

    @property
    def rate(self) -> str | None:
        return self.ends[0].rate

    def unplug(self) -> Fault:
        return Fault(self._connection, "unplug", port=self)

    def plug(self) -> None:
        self._connection.call("plug", port=self)

    def flap(self, count: int | None = None, period: float = 1) -> Fault:
        """Down now and up half a period later, `count` times or until undone."""
        return Fault(self._connection, "flap", port=self, count=count, period=period)

    def degrade(self, *, width: int | None = None, speed: str | None = None) -> Fault:
        """Retrains it at no more than that many lanes, or that speed, such as "QDR"."""
        return Fault(self._connection, "degrade", port=self, width=width, speed=speed)

    def repair(self) -> None:
        self._connection.call("repair", port=self)

    def disconnect(self) -> None:
        """Takes the cable away, so that its ports are free for `Fabric.connect`."""
        self._connection.call("disconnect", port=self)


@dataclass(frozen=True)
class Route:
    """The way that the forwarding tables gave at one moment. Each link's first end is nearer."""

    links: list[Link]
    sl: int = 0
    vls: list[int] = field(default_factory=list)
    """One for each link."""

    @property
    def nodes(self) -> list[Node]:
        """From the source to the destination. Empty for a port's route to itself."""
        ports = [link.ends[0] for link in self.links[:1]] + [link.ends[1] for link in self.links]
        return [port.node for port in ports]
