"""An administrator's questions: cabling, outages and partitions."""

import ibtwin
import pytest
from harness import ROOT


def pair(rate="4xHDR", port=2):
    topology = ibtwin.Topology()
    topology.add_switch("MF0;leaf:MQM8700/U1", 8)
    for host, number in (("a", 1), ("b", port), ("c", 3)):
        topology.add_adapter(f"{host} mlx5_0", rate=rate if host == "a" else "4xHDR")
        topology.connect(host, f"leaf:{number}")
    return topology


def test_a_diff_is_true_if_a_cable_differs(tmp_path):
    assert not pair().diff(pair())
    pair("4xEDR", port=5).save(tmp_path / "new.json")
    diff = pair().diff(tmp_path / "new.json", report=tmp_path / "page.html")
    assert diff
    assert [(cable.from_, cable.was_to, cable.to) for cable in diff.moved] == [
        ("b:1", "leaf:2", "leaf:5")
    ]
    assert [(cable.from_, cable.was_rate, cable.rate) for cable in diff.slower] == [
        ("a:1", "4xHDR", "4xEDR")
    ]
    assert (diff.missing, diff.added, diff.unchanged) == ([], [], 1)
    assert '"was_to":"leaf:2"' in (tmp_path / "page.html").read_text()


def test_a_check_is_true_if_it_finds_nothing():
    assert pair().check()
    check = pair("4xEDR").check()
    assert not check
    assert [(link.from_, link.expected) for link in check.slow_links] == [("a:1", "4xHDR")]
    assert set(check.not_checked) == {"wrong_rail", "uneven_uplinks", "mixed_firmware"}


def test_slurm_is_a_format():
    assert pair().dumps("slurm").endswith("SwitchName=leaf Nodes=a,b,c\n")


def test_partitions_under_a_sites_opensm(monkeypatch):
    monkeypatch.chdir(ROOT / "docs" / "examples" / "cluster")
    opensm = "opensm -P partitions.conf -Q -Y qos-policy.conf"
    with ibtwin.Fabric("cluster.ibnetdiscover", opensm=opensm) as fabric:
        found = fabric.partitions()
        assert found
        assert [(each.p_key, each.name, each.sl) for each in found.partitions[:2]] == [
            (0x10, "red", [0]),
            (0x20, "blue", [2]),
        ]
        assert fabric.shared_partitions("gpu05", "gpu06") == [0x20]
        route = fabric.route("gpu05", "gpu06", p_key=0x20)
        assert (route.sl, route.vls) == (2, [2, 2])


def test_each_subnets_own_sa_is_asked():
    with ibtwin.Fabric("dual-rail", clock="manual") as fabric:
        (default,) = fabric.partitions().partitions
        assert (default.p_key, len(default.full), default.paths) == (0x7FFF, 4, 2 * 4 * 3)


def test_what_if_takes_a_topology_and_gives_objects():
    tree = ibtwin.fat_tree(leaves=2, spines=2, hosts_per_leaf=2)
    result = ibtwin.what_if(tree, without="spine0", hosts=["host0", "host3"], engines=["builtin"])
    assert (result.harmful, result.sound, result.switch_capacity_lost) == (False, True, 0.5)
    assert (result.before.oversubscription.ratio, result.after.oversubscription.ratio) == (1, 2)
    assert [link.paths for link in result.engines[0].after.hottest_links] == [1] * 4

    ranked = ibtwin.what_if(tree, without=["spine0"], rank="cables")
    assert ranked.harmful
    assert [len(entry.hosts_lost) for entry in ranked.ranking] == [2, 2, 1, 1, 1, 1]
    with pytest.raises(ibtwin.Error, match='no host "spin0"'):
        ibtwin.what_if(tree, without="spin0")
