"""A simulated InfiniBand fabric, for testing without hardware. The names here are public."""

from ibtwin._core import Error
from ibtwin.cabling import CablingCheck, CablingDiff
from ibtwin.checks import RouteCheck
from ibtwin.connection import WaitTimeout
from ibtwin.exploring import Exploration, Failure, Replayed, explore, replay
from ibtwin.fabric import Fabric
from ibtwin.faults import Fault
from ibtwin.firmware import HeldMad, Hold
from ibtwin.generators import (
    back_to_back,
    dragonfly,
    dragonfly_plus,
    fat_tree,
    fat_tree3,
    generate,
    hypercube,
    mesh,
    random,
    ring,
    torus,
)
from ibtwin.mads import Agent, Mad
from ibtwin.opensm import OpenSm
from ibtwin.outages import WhatIf, what_if
from ibtwin.partitions import PartitionCheck
from ibtwin.parts import Link, Node, Port, Route
from ibtwin.topology import Topology, load
from ibtwin.verbs import QueuePair
from ibtwin.watching import Capture, Finding, TraceEvent

__all__ = [
    "Agent",
    "CablingCheck",
    "CablingDiff",
    "Capture",
    "Error",
    "Exploration",
    "Fabric",
    "Failure",
    "Fault",
    "Finding",
    "HeldMad",
    "Hold",
    "Link",
    "Mad",
    "Node",
    "OpenSm",
    "PartitionCheck",
    "Port",
    "QueuePair",
    "Replayed",
    "Route",
    "RouteCheck",
    "Topology",
    "TraceEvent",
    "WaitTimeout",
    "WhatIf",
    "back_to_back",
    "dragonfly",
    "dragonfly_plus",
    "explore",
    "fat_tree",
    "fat_tree3",
    "generate",
    "hypercube",
    "load",
    "mesh",
    "random",
    "replay",
    "ring",
    "torus",
    "what_if",
]
