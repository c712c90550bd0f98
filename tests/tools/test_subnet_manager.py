"""The built-in subnet manager, seen through the real tools."""

import re

import pytest
from harness import fields, ibtwin, real_fabric, records, wait_until

LEAF4, SPINE1 = 17, 18


@pytest.fixture
def fabric(serve):
    return serve("two-level", "builtin")


def hops(fabric, source, target):
    trace = fabric.out("h1", "ibtracert", fabric.lid(source), fabric.lid(target))
    return re.findall(r'^\[\d+\] -> .*"(\w+)"$', trace, re.M)


def master(fabric):
    """The LID and priority of the SM, as h7 knows it."""
    info = fabric.out("h7", "sminfo", "-t", 200, check=False)
    found = re.search(r"sm lid (\d+) .* priority (\d+) state 3", info)
    return found and (int(found[1]), int(found[2]))


def test_run_needs_no_opensm_and_passes_the_status_on(tmp_path):
    script = "/usr/sbin/ibstat; exit 7"
    done = ibtwin("run", "--", "/bin/sh", "-c", script, env={"PATH": str(tmp_path)}, check=False)
    assert done.returncode == 7
    assert "State: Active" in done.stdout


def test_sminfo_by_lid_and_by_directed_route(fabric):
    assert master(fabric) == (1, 0)
    for host, path in (("h1", "0"), ("h3", "0,1,1")):
        assert "sm guid 0x100001," in fabric.out(host, "sminfo", "-D", path)


def test_routes_round_a_disabled_port_and_back(fabric):
    pairs = [("h1", "h10"), ("h1", "h11"), ("h11", "h1"), ("h11", "h3")]
    before = [hops(fabric, *pair) for pair in pairs]
    assert {way[1] for way in before} == {"spine1", "spine2"}
    fabric.run("h1", "ibportstate", SPINE1, 4, "disable")
    assert {hops(fabric, *pair)[1] for pair in pairs} == {"spine2"}
    assert len(records(fabric.out("h11", "saquery", "LR"))) == 42
    fabric.run("h1", "ibportstate", SPINE1, 4, "enable")
    assert [hops(fabric, *pair) for pair in pairs] == before


def test_a_host_leaves_and_returns_with_its_lid(fabric):
    lid = fabric.lid("h11")
    fabric.run("h1", "ibportstate", LEAF4, 2, "disable")
    assert len(records(fabric.out("h3", "saquery", "NR"))) == 19
    fabric.run("h1", "ibportstate", LEAF4, 2, "enable")
    assert (fabric.lid("h11"), fabric.sysfs("h11", "state")) == (lid, "4: ACTIVE")


@pytest.mark.parametrize("host", ["h1", "h3", "leaf2"])
def test_yields_to_opensm_and_resumes_after_it(fabric, host):
    opensm = fabric.opensm(host, "--priority", "5")
    lid, priority = master(fabric)
    assert priority == 5
    assert fields(fabric.out("h7", "saquery", "-s"))["EndPortLid"] == str(lid)
    assert fabric.out("h7", "saquery", "SMIR").count("SMInfoRecord dump") == 1
    fabric.run("h1", "ibportstate", SPINE1, 4, "disable")
    opensm.wait_for("SUBNET UP", 2)
    assert "ERR" not in opensm.log
    opensm.process.kill()
    wait_until(lambda: master(fabric) == (1, 0))
    assert len(records(fabric.out("h11", "saquery", "LR"))) == 42


def test_the_tables_of_opensm_once_stay(fabric, serve):
    def tables(where):
        return where.out("h1", "dump_fts")

    alone = serve("two-level", "none")
    for each in (alone, fabric):
        once = each.opensm("h1", "--once", "--reassign_lids", "-R", "updn")
        assert once.process.wait() == 0
        # OpenSM logs this one for each mlx5 port that still has LID 65535.
        assert set(re.findall(r"ERR \w+", once.log)) <= {"ERR 0F04"}
    assert tables(fabric) == tables(alone) != tables(serve("two-level", "builtin"))
    # Up/down routing gives the two spines no way to each other.
    assert len(records(fabric.out("h3", "saquery", "PR"))) == 398


def test_stays_out_of_a_failover(fabric):
    first = fabric.opensm("h3", "--priority", "9")
    polling = "sminfo_polling_timeout 200\npolling_retry_number 2"
    second = fabric.opensm("h5", "--priority", "4", config=polling, wait=False)
    second.wait_for("STANDBY")
    first.process.kill()
    seen = set()
    wait_until(lambda: seen.add(master(fabric)) or (fabric.lid("h5"), 4) in seen)
    assert (1, 0) not in seen


@pytest.mark.parametrize(
    "name", ["selene-compute-hdr-2021.ibnetdiscover", "ufm-small-lab.ibnetdiscover"]
)
def test_a_real_dump_keeps_its_lids(serve, name):
    path = real_fabric(name)
    pattern = r'^Switch.*"S-(\w+)".* lid (\d+)'
    found = serve(path, "builtin").out("", "saquery", "-t", 20000, "NR")
    lids = {node["node_guid"][2:]: node["lid"] for node in records(found)}
    switches = dict(re.findall(pattern, path.read_text(), re.M))
    assert switches
    assert switches.items() <= lids.items()
