"""`ibtwin what-if`, against counts from the files' text and routes that the real tools follow."""

import itertools
import json
import re
from collections import Counter

import pytest
from harness import ROOT, ibtwin, real_fabric

DGX = "topograph-dgx-ndr-2025.ibnetdiscover"
SPINE = "B10-P1-IBSPINE-06"
TREE = "fat-tree:leaves=3,spines=2,hosts_per_leaf=4"
CLUSTER = ROOT / "docs" / "examples" / "cluster" / "cluster.ibnetdiscover"


def what_if(topology, *words, status=0):
    done = ibtwin("what-if", "-t", topology, "--json", *words, check=False)
    assert done.returncode == status, done.stderr
    return json.loads(done.stdout)


def test_a_dgx_spine_takes_58_of_532_cables_and_no_host():
    result = what_if(real_fabric(DGX), "--without", SPINE)
    assert (result["hosts_lost"], result["hosts_degraded"], result["sound"]) == ([], [], True)
    assert (result["switch_cables_lost"], result["switch_cables"]) == (58, 532)
    assert result["switch_capacity_lost"] == pytest.approx(58 / 532)
    assert result["after"]["paths"] == 542 * 541

    leaves = [
        re.findall(r'^\[\d+\]\s+"([SH])-.*?# "(.*)"', block, re.M)
        for block in real_fabric(DGX).read_text().split("\n\n")
        if re.search("^Switch.*IBLEAF", block, re.M)
    ]
    for moment, left_out in (("before", "Aggregation"), ("after", f"Aggregation|{SPINE}")):
        counts = [
            Counter(kind for kind, peer in leaf if not re.search(left_out, peer)) for leaf in leaves
        ]
        worst = max(count["H"] / count["S"] for count in counts)
        assert result[moment]["oversubscription"]["ratio"] == pytest.approx(worst)


def test_ftree_falls_back_on_the_dgx_dump():
    words = ("--opensm", "opensm -R ftree", "--without", SPINE, "--sl", 0)
    after = what_if(real_fabric(DGX), *words)["after"]
    assert (after["engine"], after["fallback_from"], after["sound"]) == ("minhop", "ftree", True)
    assert after["fallback_reason"]


@pytest.mark.parametrize("sm", ["builtin", "opensm"])
def test_a_standby_takes_over_when_the_managers_leaf_goes(sm):
    result = what_if(TREE, "--sm", sm, "--without", "leaf0", "--without", "leaf1:5", status=1)
    assert result["hosts_lost"] == ["host0", "host1", "host2", "host3"]
    assert (result["switch_cables_lost"], result["switch_capacity_lost"]) == (3, 0.5)
    assert result["after"]["oversubscription"] == {"ratio": 4, "node": "leaf1", "pod": False}
    assert (result["sound"], result["after"]["paths"]) == (True, 8 * 7)
    assert result["after"]["hottest_links"][0]["paths"] == 4 * 4
    assert "a standby on host4:1" in result["warnings"][0]


def test_a_jobs_load_is_what_ibtracert_finds(serve):
    job = ["host1", "host2", "host3", "host4", "host9"]
    result = what_if(TREE, "--without", "leaf1:5", "--hosts", "host[1-4]\nhost9", "--limit", 99)
    assert (result["job"], result["after"]["paths"]) == (job, 12 * 11)
    fabric = serve(TREE, sm="builtin")
    ibtwin("ctl", "--socket", fabric.socket, "unplug", "leaf1:5")
    loads = Counter()
    for pair in itertools.permutations([fabric.lid(host) for host in job], 2):
        hops = re.findall(
            r'^\[\d+\] -> switch.*\[(\d+)\].*"(.*)"', fabric.out("", "ibtracert", *pair), re.M
        )
        loads.update(f"{switch}:{port}" for port, switch in hops[1:])
    assert {link["peer"]: link["paths"] for link in result["after"]["hottest_links"]} == loads


@pytest.mark.parametrize(
    ("topology", "names", "lost", "degraded"),
    [
        (CLUSTER, ["gpu03/mlx5_0"], [], {"gpu03": ["gpu03:1"]}),
        (CLUSTER, ["gpu03:1", "0x2c90300b00060"], ["gpu03"], {}),
        (CLUSTER, ["gpu03"], ["gpu03"], {}),
        ("dual-rail", [], [], {}),
        (TREE, ["leaf2:5", "leaf2:6"], ["host8", "host9", "host10", "host11"], {}),
        ("back-to-back", ["host0:1"], ["host0", "host1"], {}),
    ],
)
def test_hosts_are_lost_with_their_last_port(topology, names, lost, degraded):
    result = what_if(topology, *(f"--without={name}" for name in names), status=int(bool(lost)))
    assert (result["hosts_lost"], result["sound"]) == (lost, True)
    assert {each["host"]: each["ports_lost"] for each in result["hosts_degraded"]} == degraded


def test_a_director_goes_with_all_its_chips():
    path = real_fabric("ufm-director-hdr-puttylog-2021.ibnetdiscover")
    director = "sat11-0101-0903-01ib1-A"
    lost = what_if(path, "--sm", "none", "--without", director)["cables_lost"]
    ends = [cable[end] for cable in lost for end in ("port", "peer")]
    lines = re.findall(rf'^\[\d+\].*"MF0;{director}:', path.read_text(), re.M)
    assert sum(end.startswith(director) for end in ends) == len(lines) > 2000


def test_a_lost_core_switch_oversubscribes_the_pods():
    result = what_if("fat-tree3:k=4", "--sm", "none", "--without", "core0")
    assert (result["sound"], result["before"]["oversubscription"]["ratio"]) == (None, 1)
    worst = result["after"]["oversubscription"]
    assert (worst["pod"], worst["ratio"]) == (True, pytest.approx(4 / 3))


@pytest.mark.parametrize(("kind", "count"), [("switches", 6), ("cables", 31)])
def test_each_entry_of_a_ranking_is_what_the_single_question_gives(kind, count):
    base = ("--without", "gpu02:1")
    ranking = what_if(CLUSTER, *base, "--rank", kind, status=1)["ranking"]
    assert len(ranking) == count - (kind == "cables")
    assert [entry["hosts_lost"] for entry in ranking[:2]] == [["gpu02"], []]
    for entry in ranking[:: 1 if kind == "switches" else 5]:
        alone = what_if(CLUSTER, *base, "--without", entry["without"], status=entry is ranking[0])
        assert entry["most_paths"] == alone["after"]["hottest_links"][0]["paths"]
        assert entry["degraded_hosts"] == len(alone["hosts_degraded"])
        assert entry["sound"] is alone["sound"] is True


def test_opensm_ranks_too():
    ranking = what_if(TREE, "--sm", "opensm", "--rank", "switches", status=1)["ranking"]
    assert [(len(entry["hosts_lost"]), entry["sound"]) for entry in ranking] == [
        *[(4, True)] * 3,
        *[(0, True)] * 2,
    ]
    assert ranking[-1]["most_paths"] == 4 * 8


def test_engines_on_a_ring_differ_in_their_credit_loops():
    words = ("--engines", "minhop,lash,fat,builtin", "--opensm", "opensm -Q")
    result = what_if("ring:switches=6", *words, status=1)
    states = {engine["name"]: engine["after"] for engine in result["engines"]}
    assert {name: (state["engine"], state["sound"]) for name, state in states.items()} == {
        "minhop": ("minhop", False),
        "lash": ("lash", True),
        "fat": ("minhop", False),
        "builtin": ("builtin", False),
    }
    assert "credit loop of 6 links" in states["minhop"]["reason"]
    assert "no such engine" in states["fat"]["fallback_reason"]


def test_without_a_fallback_the_old_tables_stay():
    words = ("--opensm", "opensm -R ftree,no_fallback", "--without", "leaf1:5")
    result = what_if(TREE, *words, status=1)
    assert (result["before"]["engine"], result["before"]["sound"]) == ("ftree", True)
    assert (result["after"]["engine"], result["sound"]) == ("none", False)
    assert "is down" in result["after"]["reason"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--without", "spin1"], '"spine1"'),
        (["--without", "leaf0:99"], "leaf0 has no port 99"),
        (["--hosts", "host[1-"], "a [ without a ]"),
        (["--hosts", "host[3-1]"], "has [3-1], where ranges"),
        (["--hosts", "host[0-999][0-999]"], "over 250000 names"),
        (["--hosts", "leaf0"], '"leaf0" is none'),
        (["--opensm", "opensm --once", "--without", "spine0"], "leave out its --once"),
        (["--timeout", "300000h"], "1080000000 not in range"),
        (["--opensm", "false"], "OpenSM could not bring the subnet up"),
    ],
)
def test_a_question_that_cannot_be_answered_has_status_2(words, cause):
    done = ibtwin("what-if", "-t", TREE, *words, check=False)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr
