"""Topologies of well-known shapes.

`ibtwin topo list` explains every parameter and gives its default, which None stands for. All take
`rate`, `adapters`, `switch_ports`, `missing` and `seed` too.
"""

from ibtwin import _core
from ibtwin.topology import Topology


def generate(name: str, /, **parameters: int | str | None) -> Topology:
    given = {key: str(value) for key, value in parameters.items() if value is not None}
    return Topology._of(_core.generate(name, given))


def fat_tree(
    leaves: int | None = None,
    spines: int | None = None,
    hosts_per_leaf: int | None = None,
    links: int | None = None,
    rails: int | None = None,
    **common: int | str,
) -> Topology:
    """Two levels. The hosts are host0, host1 and so on; the switches leaf0... and spine0..."""
    return generate(
        "fat-tree",
        leaves=leaves,
        spines=spines,
        hosts_per_leaf=hosts_per_leaf,
        links=links,
        rails=rails,
        **common,
    )


def fat_tree3(
    k: int | None = None,
    pods: int | None = None,
    hosts_per_leaf: int | None = None,
    rails: int | None = None,
    **common: int | str,
) -> Topology:
    """Three levels of k-port switches, in pods."""
    return generate(
        "fat-tree3", k=k, pods=pods, hosts_per_leaf=hosts_per_leaf, rails=rails, **common
    )


def torus(
    x: int | None = None,
    y: int | None = None,
    z: int | None = None,
    hosts_per_switch: int | None = None,
    **common: int | str,
) -> Topology:
    """A grid of up to three dimensions that wraps around."""
    return generate("torus", x=x, y=y, z=z, hosts_per_switch=hosts_per_switch, **common)


def mesh(
    x: int | None = None,
    y: int | None = None,
    z: int | None = None,
    hosts_per_switch: int | None = None,
    **common: int | str,
) -> Topology:
    """A grid of up to three dimensions."""
    return generate("mesh", x=x, y=y, z=z, hosts_per_switch=hosts_per_switch, **common)


def ring(
    switches: int | None = None, hosts_per_switch: int | None = None, **common: int | str
) -> Topology:
    """Switches in a circle."""
    return generate("ring", switches=switches, hosts_per_switch=hosts_per_switch, **common)


def hypercube(
    dimensions: int | None = None, hosts_per_switch: int | None = None, **common: int | str
) -> Topology:
    """2**dimensions switches."""
    return generate("hypercube", dimensions=dimensions, hosts_per_switch=hosts_per_switch, **common)


def dragonfly(
    groups: int | None = None,
    switches_per_group: int | None = None,
    hosts_per_switch: int | None = None,
    global_links: int | None = None,
    **common: int | str,
) -> Topology:
    """Fully meshed groups, every two of them joined."""
    return generate(
        "dragonfly",
        groups=groups,
        switches_per_group=switches_per_group,
        hosts_per_switch=hosts_per_switch,
        global_links=global_links,
        **common,
    )


def dragonfly_plus(
    groups: int | None = None,
    leaves_per_group: int | None = None,
    spines_per_group: int | None = None,
    hosts_per_leaf: int | None = None,
    global_links: int | None = None,
    **common: int | str,
) -> Topology:
    """Two-level fat trees, every two of them joined at their spines."""
    return generate(
        "dragonfly-plus",
        groups=groups,
        leaves_per_group=leaves_per_group,
        spines_per_group=spines_per_group,
        hosts_per_leaf=hosts_per_leaf,
        global_links=global_links,
        **common,
    )


def random(
    switches: int | None = None,
    degree: int | None = None,
    hosts_per_switch: int | None = None,
    **common: int | str,
) -> Topology:
    """Switches cabled by the seed, all connected."""
    return generate(
        "random", switches=switches, degree=degree, hosts_per_switch=hosts_per_switch, **common
    )


def back_to_back(links: int | None = None, **common: int | str) -> Topology:
    """Two hosts and no switch."""
    return generate("back-to-back", links=links, **common)
