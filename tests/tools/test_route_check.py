"""`ibtwin ctl check`, against OpenSM's engines, ibdmchk and a plain walk of the tables."""

import collections
import os
import pty
import random
import signal
import subprocess

import pytest
from console import ask, ctl, set_attribute
from harness import IBTWIN, call, real_fabric, records

RING = "ring:switches=6,hosts_per_switch=1"
TREE = "fat-tree:leaves=2,spines=2,hosts_per_leaf=2"
P_KEY_TABLE, SL_TO_VL, LINEAR_TABLE, MULTICAST_TABLE = 0x16, 0x17, 0x19, 0x1B


def check(fabric, *options):
    done = ctl(fabric, "check", *options, check=False)
    result = ask(fabric, "check", *options, check=False)
    assert done.returncode == (0 if result["sound"] else 1), done.stderr
    assert done.stdout.endswith("is sound.\n" if result["sound"] else "is not sound.\n")
    return result


def reasons(result, kind="unreachable"):
    return {each["reason"]: each.get("paths") for each in result[kind]["list"]}


def table_of(fabric, switch):
    return {entry["lid"]: entry["port"] for entry in ask(fabric, "table", switch)}


def write_table(fabric, switch, table):
    set_attribute(fabric, switch, LINEAR_TABLE, 0, [table.get(lid, 255) for lid in range(64)])


def peers_of(fabric):
    ends = [(link["from"], link["to"]) for link in ask(fabric, "links")]
    return dict(ends) | {far: near for near, far in ends}


def ibdmchk_verdict(fabric, manager):
    """It crashes after its verdict, so it must not hold that in a buffer."""
    guids = {
        int(node["lid"]): node["node_guid"]
        for node in records(fabric.out("host1", "saquery", "NR"))
    }
    paths = records(fabric.out("host1", "saquery", "-p"))
    assert len(paths) == 12 * 12
    (manager.directory / "sls").write_text(
        "".join(
            f"{guids[int(each['slid'])]} {each['dlid']} {int(each['sl'], 0)}\n" for each in paths
        )
    )
    files = ["-s", "opensm-subnet.lst", "-f", "opensm.fdbs", "-m", "opensm.mcfdbs", "-c", "sls"]
    text = call("stdbuf", "-oL", "ibdmchk", *files, cwd=manager.directory, check=False).stdout
    assert "Scanned:30 CA to CA paths" in text, text
    assert ("no credit loops found" in text) != ("Found credit loop" in text), text
    return "Found credit loop" in text


@pytest.mark.parametrize(
    ("engine", "has_loop"), [("minhop", True), ("updn", False), ("lash", False), ("dfsssp", False)]
)
def test_credit_loops_on_a_ring_are_those_that_ibdmchk_finds(serve, engine, has_loop):
    fabric = serve(RING, "none")
    (fabric.directory / "root").write_text(ask(fabric, "node", "switch0")["guid"] + "\n")
    options = {"minhop": [], "updn": ["-a", fabric.directory / "root"]}.get(engine, ["-Q"])
    manager = fabric.opensm("host0", "-R", engine, "-D", "0x43", *options)
    assert f"{engine} tables configured on all switches" in manager.log

    result = check(fabric)
    assert (result["paths"], result["unreachable"]["count"]) == (30, 0)
    assert (result["sl_assumed"], result["paths_without_record"]) == (False, 0)
    assert bool(result["credit_loops"]["count"]) == has_loop == (not result["sound"])
    assert ibdmchk_verdict(fabric, manager) == has_loop
    assert (result["longer_paths"]["count"] > 0) == (engine == "updn")
    peers = peers_of(fabric)
    for loop in result["credit_loops"]["list"]:
        ports = [channel["port"] for channel in loop["channels"]]
        nodes = [port.split(":")[0] for port in ports]
        assert sorted(nodes) == [f"switch{number}" for number in range(6)]
        assert [peers[port].split(":")[0] for port in ports] == nodes[1:] + nodes[:1]
    if "-Q" in options:
        # The same tables deadlock without the SA's SLs.
        assert len(result["service_levels"]) > 1
        assert check(fabric, "--sl", 0)["credit_loops"]["count"] > 0


def test_lanes_count_and_not_service_levels(serve):
    fabric = serve(RING, "none")
    fabric.opensm("host0", "-R", "lash", "-Q", config="qos_sl2vl " + ",".join("0" * 16))
    result = check(fabric)
    assert len(result["service_levels"]) > 1
    assert result["credit_loops"]["count"] > 0


@pytest.mark.parametrize("seed", range(4))
def test_counts_and_loads_are_those_of_a_plain_walk(serve, seed):
    fabric = serve(f"random:switches=7,degree=3,hosts_per_switch=2,seed={seed}", "builtin")
    rng = random.Random(seed)
    peers = peers_of(fabric)
    tables = {f"switch{number}": table_of(fabric, f"switch{number}") for number in range(7)}
    hosts = [f"host{number}:1" for number in range(14)]
    lids = {host: ask(fabric, "port", host)["lid"] for host in hosts}

    def walk(source, destination):
        exits = [source]
        while (node := peers[exits[-1]].split(":")[0]) in tables:
            exits.append(f"{node}:{tables[node][lids[destination]]}")
            if exits[-1] not in peers or exits[-1] in exits[:-1]:
                return None
        return exits if peers[exits[-1]] == destination else None

    def distance(source, destination):
        nodes, hops = {source.split(":")[0]}, 0
        while destination.split(":")[0] not in nodes:
            nodes = {
                far.split(":")[0] for near, far in peers.items() if near.split(":")[0] in nodes
            }
            hops += 1
        return hops

    for switch, table in tables.items():
        for host in rng.sample(hosts, 4):
            table[lids[host]] = rng.choice([0, 1, 2, 3, 3, 4, 4, 5, 5, 255])
        write_table(fabric, switch, table)
    walks = {(one, other): walk(one, other) for one in hosts for other in hosts if one != other}
    arrived = {pair: exits for pair, exits in walks.items() if exits}
    loads = collections.Counter(port for exits in arrived.values() for port in exits)

    result = check(fabric, "--limit", 1000, "--sl", 0)
    assert result["unreachable"]["count"] == len(walks) - len(arrived) > 0
    assert {link["port"]: link["paths"] for link in result["load"]["list"]} == {
        port: loads[port] for port in peers
    }
    longer = [pair for pair, exits in arrived.items() if len(exits) > distance(*pair)]
    assert result["longer_paths"]["count"] == len(longer)
    for each in result["longer_paths"]["list"]:
        pair = each["source"], each["destination"]
        assert (each["hops"], each["shortest"]) == (len(walks[pair]), distance(*pair))


def test_a_forwarding_loop_is_named_by_its_ports(serve):
    fabric = serve(TREE, "builtin")
    up = ask(fabric, "route", "host0", "host3")["links"][1]
    spine, back = up["to"].split(":")
    lid = ask(fabric, "port", "host3")["lid"]
    write_table(fabric, spine, table_of(fabric, spine) | {lid: int(back)})
    result = check(fabric)
    [loop] = result["forwarding_loops"]["list"]
    assert sorted(loop["ports"]) == [up["from"], up["to"]]
    assert (loop["paths"], loop["destination"], loop["lid"]) == (2, "host3:1", lid)


def test_an_unplugged_host_is_unreachable_unless_left_out(serve):
    fabric = serve(TREE, "builtin")
    sound = check(fabric)
    assert (sound["sound"], sound["paths"], sound["sl_assumed"]) == (True, 12, False)
    assert (sound["load"]["least"], sound["load"]["most"]) == (2, 2)
    assert check(fabric, "--switches")["paths"] == 8 * 7
    ctl(fabric, "unplug", "host3")
    assert reasons(check(fabric)) == {"host3:1 is down": 6}
    rest = check(fabric, "--connected")
    assert (rest["sound"], rest["paths"]) == (True, 6)


def test_without_a_manager_nothing_is_reachable_and_lists_are_bounded(serve):
    result = check(serve("two-level", "none"), "--limit", 3)["unreachable"]
    assert result["count"] > 100
    assert len(result["list"]) == 3 and result["left_out"] > 5
    assert "no subnet manager has activated it" in result["list"][0]["reason"]


def test_an_sl_that_is_mapped_to_vl15_is_lost(serve):
    fabric = serve(TREE, "builtin")
    links = ask(fabric, "route", "host0", "host1")["links"]
    entry, leave = int(links[0]["to"].split(":")[1]), int(links[1]["from"].split(":")[1])
    set_attribute(fabric, "leaf0", SL_TO_VL, entry << 8 | leave, [0xF1])
    assert reasons(check(fabric)) == {f"leaf0:{leave} maps SL 0 to VL15": 1}
    assert check(fabric, "--sl", 1)["missing_lanes"]["count"] == 0
    set_attribute(fabric, "leaf0", SL_TO_VL, entry << 8 | leave, [0xE1])
    result = check(fabric)
    [missing] = result["missing_lanes"]["list"]
    assert (result["sound"], missing["port"], missing["vl"]) == (False, f"leaf0:{leave}", 14)
    assert reasons(result) == {f"leaf0:{leave} maps SL 0 to VL14, which is not operational": 1}


def test_every_query_agrees_with_perfquery_about_an_sl_that_is_shut_off(serve):
    fabric = serve(TREE, "builtin")
    near, far = fabric.lid("host0"), fabric.lid("host1")

    def verdicts(sl):
        paths = fabric.out("host0", "saquery", "-p", "--slid", near, "--dlid", far, "--sl", sl)
        return {
            ask(fabric, "reachable", "host0", "host1", "--sl", sl, check=False)["reachable"],
            ctl(fabric, "route", "host0", "host1", "--sl", sl, check=False).returncode == 0,
            check(fabric, "--sl", sl)["sound"],
            len(records(paths)) == 1,
        }

    assert verdicts(0) == {True}
    links = ask(fabric, "route", "host0", "host1")["links"]
    entry, leave = int(links[0]["to"].split(":")[1]), int(links[1]["from"].split(":")[1])
    set_attribute(fabric, "leaf0", SL_TO_VL, entry << 8 | leave, [0xF1])
    assert fabric.run("host0", "perfquery", "-t", 20, far, 1, check=False).returncode != 0
    assert (verdicts(0), verdicts(1)) == ({False}, {True})
    reason = ask(fabric, "reachable", "host1", "host0", check=False)["reason"]
    assert reason == f"leaf0:{leave} maps its SL to VL15"


def test_every_lid_of_a_port_is_followed(serve):
    fabric = serve(TREE, "none")
    fabric.opensm("host0", "--lmc", 2)
    result = check(fabric)
    assert (result["sound"], result["paths"], result["paths_without_record"]) == (True, 48, 0)


def test_broken_multicast_trees(serve):
    fabric = serve(TREE, "builtin")
    peers = peers_of(fabric)
    toward = {(near.split(":")[0], far.split(":")[0]): near for near, far in peers.items()}

    def faults_of(**neighbours):
        for switch in ("leaf0", "leaf1", "spine0", "spine1"):
            ports = [toward[switch, node] for node in neighbours.get(switch, "").split()]
            mask = sum(1 << int(port.split(":")[1]) for port in ports)
            set_attribute(fabric, switch, MULTICAST_TABLE, 0, mask.to_bytes(2, "big"))
        result = check(fabric)
        assert result["multicast_groups"] == 1
        assert result["sound"] == (not result["broken_trees"]["count"])
        return list(reasons(result, "broken_trees"))

    tree = {"leaf0": "host0 spine0", "leaf1": "host2 spine0", "spine0": "leaf0 leaf1"}
    assert faults_of(**tree) == []
    split = "no branch joins the members at {} and {}".format(
        toward["leaf0", "host0"], toward["leaf1", "host2"]
    )
    assert faults_of(leaf0="host0", leaf1="host2") == [split]
    one_way = "{} is in the group, but its peer {} is not".format(
        toward["leaf1", "spine0"], toward["spine0", "leaf1"]
    )
    assert faults_of(**tree | {"spine0": "leaf0"}) == [one_way, split]
    both = {"leaf0": "host0 spine0 spine1", "leaf1": "host2 spine0 spine1", "spine1": "leaf0 leaf1"}
    [loop] = faults_of(**tree | both)
    assert loop.endswith("closes a loop")


def test_a_dead_branch_is_found_when_no_manager_mends_it(serve):
    fabric = serve(TREE, "builtin")
    port = ask(fabric, "port", "host1")["peer"]
    mask = 1 << int(port.split(":")[1])
    set_attribute(fabric, "leaf0", MULTICAST_TABLE, 0, mask.to_bytes(2, "big"))
    ctl(fabric, "snapshot", "saved")
    again = serve(fabric.directory / "saved", "none")
    ctl(again, "unplug", "host1")
    assert list(reasons(check(again), "broken_trees")) == [
        f"{port} is in the group, but has no active link"
    ]


def test_an_sa_that_refuses_is_named(serve):
    fabric = serve(TREE, "builtin")
    ctl(fabric, "respond", "busy", "--class", "sa")
    done = ctl(fabric, "check", check=False)
    assert done.returncode != 0
    assert "the SA on host0:1 refuses PathRecord queries with status 0x0001" in done.stderr
    assert check(fabric, "--sl", 0)["sl_assumed"]


def test_the_fabric_lives_and_a_terminal_sees_progress_while_the_sa_is_slow(serve):
    fabric = serve(TREE, "none")
    manager = fabric.opensm("host0")
    manager.process.send_signal(signal.SIGSTOP)
    terminal, its_end = pty.openpty()
    command = [IBTWIN, "ctl", "--socket", fabric.socket, "check"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=its_end, text=True) as checker:
        assert b"check: 0%" in os.read(terminal, 100)
        assert "leaf0" in fabric.out("host1", "smpquery", "-D", "nodedesc", "0,1")
        late = ctl(fabric, "check", "--timeout", 0, check=False)
        assert (late.returncode, late.stdout[:16]) == (1, "not finished: 0%")
        manager.process.send_signal(signal.SIGCONT)
        assert checker.stdout.read().endswith("The routing is sound.\n")
    os.close(terminal)
    os.close(its_end)


def test_the_built_in_sa_is_read_as_its_path_records_would_say(serve):
    fabric = serve(TREE, "builtin")
    limited_default = (0x7FFF).to_bytes(2, "big")
    for host in ("host2", "host3"):
        set_attribute(fabric, host, P_KEY_TABLE, 0, limited_default)
    lids = {ask(fabric, "port", f"host{number}")["lid"] for number in range(4)}
    pairs = {
        (int(each["slid"]), int(each["dlid"]))
        for each in records(fabric.out("host0", "saquery", "-p"))
    }
    missing = sum((one, other) not in pairs for one in lids for other in lids if one != other)
    assert check(fabric)["paths_without_record"] == missing == 2


@pytest.mark.unsanitized("without optimisation, the largest take minutes")
@pytest.mark.parametrize(
    ("name", "host_ports", "aggregation_nodes", "switches"),
    [
        ("selene-compute-hdr-2021.ibnetdiscover", 3675, 666, 666),
        ("topograph-dgx-ndr-2025.ibnetdiscover", 542, 40, 40),
        ("ufm-director-hdr-puttylog-2021.ibnetdiscover", 2328, 0, 400),
        ("tacc-ranger-sdr-2011.ibnetdiscover.gz", 4042, 0, 1376),
        ("hwloc-plafrim-2016.ibnetdiscover-p", 125, 0, 9),
        ("loginoff-sx6036.ibnetdiscover", 145, 0, 8),
        ("sequoia-ndr-2025.lst", 256, 7, 9),
    ],
)
def test_real_trees_are_sound_under_the_built_in_manager(
    serve, name, host_ports, aggregation_nodes, switches
):
    fabric = serve(real_fabric(name), "builtin")
    for options, ports in (
        ([], host_ports),
        (["--aggregation-nodes", "--switches"], host_ports + aggregation_nodes + switches),
    ):
        result = ask(fabric, "check", *options)
        assert (result["end_ports"], result["paths"]) == (ports, ports * (ports - 1))
        assert (result["sound"], result["credit_loops"]["count"]) == (True, 0)
        assert (result["sl_assumed"], result["paths_without_record"]) == (False, 0)
