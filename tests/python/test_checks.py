"""`Fabric.check_routes` and `Fabric.save`."""

import contextlib
import json
import random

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


def random_change(dice):
    node, other = dice.choices(["h1", "h3", "h12", "leaf1", "leaf4", "spine1", "new"], k=2)
    port, far = (f"{name}:{dice.choice([1, dice.randint(1, 8)])}" for name in (node, other))
    counter = {"port": port, "counter": "symbol_error"}
    on_nodes = ["power-off", "power-on", "reboot", "remove-adapter", "remove-node", "silence"]
    return dice.choice(
        [
            *((verb, {"node": node}) for verb in on_nodes),
            *((verb, {"port": port}) for verb in ["unplug", "plug", "disconnect", "clear-port"]),
            ("connect", {"port": port, "other": far}),
            ("add-node", {"name": "new", "type": "switch", "ports": 8, "rate": "4xQDR"}),
            ("flap", {"port": port, "period": 0.6, "count": 5}),
            ("degrade", {"port": port, "width": 1}),
            ("drop", {"link": port, "count": 3}),
            ("duplicate-guid", {"node": node, "other": other}),
            ("set-port-guid", {"port": port, "guid": 99}),
            ("set-counter", counter | {"value": dice.randrange(99)}),
            ("grow-counter", counter | {"per_second": 10}),
            ("traffic", {"from": port, "to": far, "bytes_per_second": 1e6}),
            ("advance", {"seconds": 0.2}),
            ("undo", {"fault": dice.randint(1, 20)}),
        ]
    )


def saved_state(fabric, path):
    fabric.save(path)
    return json.loads(path.read_text())["state"]


@pytest.mark.parametrize("seed", range(20))
def test_a_snapshot_of_a_snapshot_is_the_same_after_any_changes(tmp_path, seed):
    dice = random.Random(seed)
    with ibtwin.Fabric("two-level", clock="manual") as fabric:
        for verb, arguments in (random_change(dice) for _ in range(60)):
            with contextlib.suppress(ibtwin.Error):
                fabric.call(verb, **arguments)
        first = saved_state(fabric, tmp_path / "first")
        assert len(first["faults"]) >= 3
        with ibtwin.Fabric(tmp_path / "first", sm="none", clock="manual") as again:
            second = saved_state(again, tmp_path / "second")
            for key in ("nodes", "port_tables", "faults"):
                assert second[key] == first[key]
            for each in (fabric, again):
                each.advance(0.7)
            assert again.status()["links_down"] == fabric.status()["links_down"]
            again.undo_all()
            assert again.status()["links_down"] == 0
