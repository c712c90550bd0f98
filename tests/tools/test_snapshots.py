"""Saving a running fabric, and starting from the file."""

import itertools
import json
import os
import re
import zlib

import pytest
from console import ask, ctl, script
from harness import IBTWIN, ROOT, fields, ibtwin, real_fabric, wait_until

TREE = "fat-tree:leaves=2,spines=2,hosts_per_leaf=2"
FIXTURE = ROOT / "tests" / "fixtures" / "snapshot-v1.json"
OWN_KEYS = {"guid", "counters", "baselines", "settings"}


def save(fabric, name="saved.json"):
    ctl(fabric, "snapshot", name)
    return fabric.directory / name


def state_of(path):
    """Without what depends on the moment."""
    state = json.loads(path.read_text())["state"]
    del state["checksum"]
    for node in state["nodes"]:
        del node["uptime_ms"]
        # What follows spells version 2 out as version 1 did.
        for key in ("linear_table", "multicast_table"):
            if node.get(key) and state["version"] > 1:
                node[key] = zlib.decompress(bytes.fromhex(node[key])).hex()
        for before, port in itertools.pairwise(node["ports"]):
            port |= {key: before[key] for key in before.keys() - port.keys() - OWN_KEYS}
    return state


def made_by(fabric):
    return {fault["fault"]: fault["made_by"] for fault in ask(fabric, "faults")}


@pytest.mark.parametrize("sm", ["none", "builtin"])
def test_opensms_tables_are_there_without_opensm(serve, two_level, tmp_path, sm):
    routed = two_level.out("h3", "dump_fts")
    assert routed.count("20 valid lids dumped") == 6
    ctl(two_level, "snapshot", tmp_path / "saved")
    fabric = serve(tmp_path / "saved", sm)
    assert fabric.out("h3", "dump_fts") == routed
    assert fabric.out("h3", "iblinkinfo") == two_level.out("h3", "iblinkinfo")
    assert ask(fabric, "status")["sm_ports"] == ([] if sm == "none" else ["h1:1"])
    assert ("IsSM" in fabric.out("h1", "smpquery", "-D", "portinfo", "0")) == (sm == "builtin")


def test_the_built_in_manager_routes_anew_after_a_change(serve, two_level, tmp_path):
    ctl(two_level, "snapshot", tmp_path / "saved")
    fabric = serve(tmp_path / "saved", "builtin")
    uplink = ask(fabric, "route", "h1", "h12")["links"][1]
    ctl(fabric, "unplug", uplink["from"])
    assert uplink not in ask(fabric, "route", "h1", "h12")["links"]


def test_what_tools_have_set_comes_back(serve):
    fabric = serve(TREE, "none")
    fabric.opensm("host0", "--lmc", 1, "-Q", config="qos_sl2vl 3,2,1,0,3,2,1,0,3,2,1,0,3,2,1,15")
    leaf, host = ask(fabric, "port", "leaf1:0")["lid"], fabric.lid("host3")
    fabric.out("host3", "sh", "-c", r"printf 'new \377' > /sys/class/infiniband/mlx5_0/node_desc")
    ctl(fabric, "set-counter", "leaf1:1", "symbol_error", 70_000)
    ctl(fabric, "set-counter", "leaf1:2", "symbol_error", 9)
    fabric.out("host1", "perfquery", "-R", leaf, 2)
    fabric.out("host1", "ibccconfig", "CACongestionSetting", host, 1, 3, 150, 1, 0, 0)
    queries = [
        ("smpquery", "nodedesc", host),
        ("smpquery", "portinfo", host),
        ("smpquery", "switchinfo", leaf),
        ("smpquery", "sl2vl", leaf, 2),
        ("smpquery", "vlarb", leaf, 2),
        ("smpquery", "pkeys", host),
        ("ibccquery", "CACongestionSetting", host),
    ]
    again = serve(save(fabric), "none")
    for query in queries:
        assert again.out("host1", *query) == fabric.out("host1", *query)
    assert "new " in again.out("host1", *queries[0])
    shown = [fields(again.out("host1", "perfquery", leaf, port)) for port in (1, 2)]
    assert [each["SymbolErrorCounter"] for each in shown] == ["65535", "0"]
    assert ask(again, "counters", "leaf1:2")["symbol_error"] == 9


def test_faults_come_back_and_change_nothing_by_that(serve):
    fabric = serve(TREE, "builtin", ["--seed", "7"])
    script(
        fabric,
        """
        add-node extra --type switch --ports 4
        add-node late
        connect late:1 extra:1
        disconnect spine1:2
        connect extra:2 spine1:2
        degrade host1 --width 1
        unplug host2
        power-off spine0
        set-guid host1 0x777
        set-port-guid late:1 0x999
        remove-node host3
        set-counter leaf0:1 symbol_error 5
        set-counter leaf0:1 SymbolError 8
        omit leaf0 --attribute PortCounters
        fail-call host1 open EIO
        """,
    )
    first = save(fabric)
    again = serve(first, "none")
    assert state_of(save(again)) == state_of(first)
    assert made_by(again) == made_by(fabric) and len(made_by(again)) == 10
    assert ask(again, "status")["seed"] == 7
    for command in ("nodes", "links"):
        assert ask(again, command) == ask(fabric, command)
    assert again.run("host1", "smpquery", "-D", "nodeinfo", "0", check=False).returncode != 0

    ctl(again, "undo", 8)
    assert ask(again, "counters", "leaf0:1")["symbol_error"] == 5
    for each in (fabric, again):
        ctl(each, "undo", "all")
    cables = [
        {(*sorted([link["from"], link["to"]]), link["rate"]) for link in ask(each, "links")}
        for each in (fabric, again)
    ]
    assert cables[0] == cables[1] and all(rate for *_, rate in cables[1])
    assert ask(again, "port", "host3")["peer"] is not None
    assert ask(again, "unplug", "host0")["fault"] == 11


def test_a_removed_nodes_cable_is_remembered_at_a_peer_that_has_rebooted(serve):
    fabric = serve(
        'Switch 2 "s"\n[1] "a"[1] s=7\n[2] "b"[1]\n\n'
        'Hca 1 "a"\n[1] "s"[1] s=7\n\nHca 1 "b"\n[1] "s"[2]\n',
        "builtin",
    )
    script(fabric, "remove-node b\nreboot s\n")
    again = serve(save(fabric), "builtin")
    ctl(again, "undo", "all")
    assert ask(again, "port", "b")["state"] == "Active"


def test_a_count_goes_on_where_it_was(serve):
    fabric = serve(TREE, "builtin")
    script(fabric, "respond busy --node leaf0 --count 1\nrespond busy --node leaf0 --count 3\n")
    query = ("smpquery", "-D", "nodedesc", "0,1")
    for _ in range(2):
        assert fabric.run("host1", *query, check=False).returncode != 0
    assert "faults [1]" in ctl(fabric, "snapshot", "saved").stdout
    again = serve(fabric.directory / "saved", "none")
    assert made_by(again) == {2: "respond busy --node leaf0 --count 2"}
    failed = [again.run("host1", *query, check=False).returncode != 0 for _ in range(3)]
    assert failed == [True, True, False]


@pytest.mark.parametrize("state", ["Down", "Active"])
def test_a_flap_goes_on_in_its_phase(serve, state):
    fabric = serve(TREE, "builtin")
    ctl(fabric, "flap", "host3", "--period", 2, "--count", 2)
    wait_until(lambda: ask(fabric, "port", "host3")["state"] == state)
    again = serve(save(fabric), "builtin")
    wait_until(lambda: not made_by(again))
    assert ask(again, "counters", "host3")["link_downed"] == 2
    assert ask(again, "port", "host3")["state"] == "Active"


def test_a_db_csvs_table_sizes_and_counters_survive(serve):
    fabric = serve(real_fabric("sequoia-ndr-2025.db_csv"), "builtin")
    again = serve(save(fabric), "none")
    assert state_of(save(again)) == state_of(fabric.directory / "saved.json")
    for query in (("smpquery", "switchinfo", 180), ("smpquery", "pkeys", 180, 2)):
        assert again.out("", *query) == fabric.out("", *query)


@pytest.mark.parametrize("version", [1, 2])
def test_each_version_opens_whole(serve, version):
    fabric = serve(FIXTURE.with_name(f"snapshot-v{version}.json"), "none")
    again = state_of(save(fabric))
    assert again == state_of(FIXTURE.with_name("snapshot-v2.json"))
    assert all(again[key] == state_of(FIXTURE)[key] for key in ("seed", "nodes", "port_tables"))
    assert made_by(fabric) == {
        1: "degrade host1 --width 1",
        2: "unplug host2",
        3: "set-counter leaf0:1 symbol_error 42",
        4: "drop --node spine1 --attribute PortCounters --count 5",
        5: "remove-node late",
    }
    assert ask(fabric, "status")["seed"] == 11
    assert fabric.sysfs("host1", "rate").startswith("50 Gb/sec (1X")
    assert fabric.sysfs("host2", "state") == "1: DOWN"
    leaf = ask(fabric, "port", "leaf0:0")["lid"]
    assert fields(fabric.out("host0", "perfquery", leaf, 1))["SymbolErrorCounter"] == "42"
    assert "renamed" in fabric.out("host0", "smpquery", "nodedesc", fabric.lid("host3"))
    assert ask(fabric, "check", "--connected")["paths"] == 6
    assert json.loads(ibtwin("topo", "info", "--json", FIXTURE).stdout)["switches"] == 4


def test_version_1_gave_cables_and_ports_by_their_place(serve):
    fabric = serve(FIXTURE.with_name("snapshot-v1-removed.json"), "builtin")
    assert [json.loads(save(fabric).read_text())["state"]["faults"][0]["cables"]] == [
        [["host3:1", "leaf1:2"]]
    ]
    ctl(fabric, "Error", "host1[1]", 0)
    assert made_by(fabric) == {1: "remove-node host3"}
    ctl(fabric, "undo", "all")
    assert ask(fabric, "reachable", "host0", "host3")["reachable"]


def test_a_pulled_cable_comes_back_though_its_node_has_gained_another(serve):
    fabric = serve("two-level", "builtin")
    script(fabric, "add-node x --ports 2\nconnect x:2 leaf1:5\nunplug x\nconnect x:1 leaf1:6\n")
    again = serve(save(fabric), "builtin")
    assert [ask(again, "port", f"x:{n}")["state"] for n in (1, 2)] == ["Active", "Down"]
    ctl(again, "undo", "all")
    assert [ask(again, "port", f"x:{n}")["state"] for n in (1, 2)] == ["Active", "Active"]


def test_faults_keep_their_places_under_a_node_name_map(serve, tmp_path):
    fabric = serve(ROOT / "tests" / "fixtures" / "lab.ibnetdiscover", "builtin")
    node = next(each for each in ask(fabric, "nodes") if each["type"] == "adapter")
    ctl(fabric, "silence", node["node"])
    (tmp_path / "map").write_text(f'{node["guid"]} "renamed"\n')
    again = serve(save(fabric), "none", ["--node-name-map", tmp_path / "map"])
    assert state_of(save(again))["faults"][0]["arguments"]["node"] == node["id"]


def in_state(old, new):
    def damage(text):
        head, state = text.split('"state"')
        return head + '"state"' + re.sub(old, new, state, count=1)

    return damage


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (in_state('"version": 1', '"version": 3'), "has version 3, and this ibtwin reads up to 2"),
        (in_state('"version": 1', '"version": "1"'), "its state has no version"),
        (in_state('"linear_table":"ff', '"linear_table":"01'), "checksum does not fit"),
        (in_state('"checksum": ', '"checksum": 1, "was": '), "damaged"),
        (in_state('"seed": 11', '"seed": ' + "[" * 100_000 + "]" * 100_000), "nested too deeply"),
        (in_state('"led":false', '"led":false,"lamp":1'), "unknown key 'lamp'"),
        (in_state('"tables":0', '"tables":99'), "tables are missing"),
        (lambda text: text.replace('"device_id":', '"device_id":1', 1), "checksum does not fit"),
        (lambda text: text[: len(text) // 2], "cut short"),
    ],
)
def test_a_damaged_or_newer_file_is_refused(tmp_path, damage, message):
    (tmp_path / "file").write_text(damage(FIXTURE.read_text()))
    done = ibtwin("run", "-t", tmp_path / "file", "--", "true", check=False)
    assert done.returncode != 0 and message in done.stderr
    assert done.stderr.startswith(f"ibtwin: {tmp_path / 'file'}:")


@pytest.mark.parametrize(("options", "seed"), [([], 11), (["--seed", 0], 0), (["--seed", 5], 5)])
def test_any_given_seed_replaces_the_saved_one(options, seed):
    done = ibtwin("run", "-t", FIXTURE, *options, "--", IBTWIN, "ctl", "--json", "status")
    assert json.loads(done.stdout)["seed"] == seed


def test_another_layout_is_no_damage(tmp_path):
    text = json.dumps(json.loads(FIXTURE.read_text()), indent=3, sort_keys=True)
    (tmp_path / "file").write_bytes(text.replace("\n", "\r\n").encode("utf-16"))
    done = ibtwin("run", "-t", tmp_path / "file", "--", IBTWIN, "ctl", "faults")
    assert "unplug host2" in done.stdout


def test_saving_replaces_a_file_in_one_step_or_says_why_not(serve):
    fabric = serve(TREE, "builtin")
    (fabric.directory / "saved.json").write_text("old")
    with (fabric.directory / "saved.json").open() as reader:
        assert state_of(save(fabric))["version"] == 2
        assert reader.read() == "old"
    os.mkfifo(fabric.directory / "pipe")
    for name, cause in [("no/file", "No such file"), (".", "Is a directory"), ("pipe", "regular")]:
        assert cause in ctl(fabric, "snapshot", name, check=False).stderr
