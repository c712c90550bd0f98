"""Pictures, the report and exports from Python."""

import ibtwin
from harness import wait_until


def test_a_fabric_shows_as_a_picture_until_it_closes(tmp_path):
    with ibtwin.Fabric(ibtwin.fat_tree(leaves=2, spines=2, hosts_per_leaf=2)) as fabric:
        assert 'class="down"' not in fabric._repr_svg_()
        fabric.route("host0", "host3").links[1].unplug()
        assert 'class="down"' in fabric._repr_svg_()
        assert fabric.draw() in fabric.report(tmp_path / "page.html").read_text()
    assert fabric._repr_svg_() is None


def test_an_export_follows_the_host(tmp_path):
    with ibtwin.Fabric(ibtwin.fat_tree(leaves=2, spines=2, hosts_per_leaf=2)) as fabric:
        state = fabric.export(fabric["host0"], tmp_path) / "class/infiniband/mlx5_0/ports/1/state"
        assert state.read_text() == "4: ACTIVE\n"
        fabric.route("host0", "host3").links[0].unplug()
        wait_until(lambda: state.read_text() == "1: DOWN\n")
        fabric.unexport(tmp_path)
        assert list(tmp_path.iterdir()) == []
