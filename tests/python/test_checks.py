"""`Fabric.check_routes` and `Fabric.save`."""

import ibtwin
import pytest


@pytest.mark.parametrize("clock", ["real", "manual"])
def test_a_fat_tree_is_sound_until_a_host_is_unplugged(clock):
    with ibtwin.Fabric(
        ibtwin.fat_tree(leaves=2, spines=2, hosts_per_leaf=2), clock=clock
    ) as fabric:
        heard = []
        check = fabric.check_routes(limit=100, progress=heard.append)
        assert check and heard[0] == 0
        assert (check.paths, check.service_levels, check.sl_assumed) == (12, [0], False)
        assert sorted(load.paths for load in check.loads) == [2] * 8 + [3] * 8
        fabric.link("host3").unplug()
        check = fabric.check_routes()
        assert not check and check.unreachable_count == 6
        assert [lost.port for lost in check.unreachable] == ["host3:1"]
        assert "host3:1 is down" in repr(check)
        assert fabric.check_routes(connected=True)


def test_opensms_minhop_has_a_credit_loop_on_a_ring():
    with ibtwin.Fabric("ring:switches=6,hosts_per_switch=1", sm="opensm") as fabric:
        check = fabric.check_routes()
        assert not check and check.credit_loop_count == len(check.credit_loops) > 0
        channels = check.credit_loops[0].channels
        assert len(channels) == 6
        for channel, following in zip(channels, channels[1:] + channels[:1], strict=True):
            route = fabric.route(channel.source, channel.destination)
            assert fabric.link(channel.port) in route.links
            assert fabric.link(following.port) in route.links


def test_a_saved_fabric_starts_where_it_was(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with ibtwin.Fabric(seed=5) as fabric:
        first, last = (host.name for host in (fabric.hosts[0], fabric.hosts[-1]))
        fabric.route(first, last).links[1].unplug()
        route = [str(link) for link in fabric.route(first, last).links]
        fabric.save("saved.json")
        with pytest.raises(ibtwin.Error, match="No such file"):
            fabric.save(tmp_path / "absent" / "saved.json")
    with ibtwin.Fabric(tmp_path / "saved.json", sm="none") as again:
        assert [str(link) for link in again.route(first, last).links] == route
        assert (again.seed, again.status()["links_down"]) == (5, 1)
