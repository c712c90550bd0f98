"""`Topology.diff` and `Topology.check`."""

import ibtwin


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
