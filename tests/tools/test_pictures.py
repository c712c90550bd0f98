"""`topo draw`, `ctl draw` and `ctl report`, the last in a real browser."""

import collections
import itertools
import json
import re
import shutil
from xml.etree import ElementTree

import pytest
from browser import Browser
from harness import ROOT, ibtwin, real_fabric

SVG = "{http://www.w3.org/2000/svg}"
SMALL = "fat-tree:leaves=4,spines=2,hosts_per_leaf=4"
LARGE = "fat-tree:leaves=8,spines=4,hosts_per_leaf=16"
HOSTILE = [
    "</script><script>window.hit=1</script>",
    "</title></svg><img src=x onerror=window.hit=1>",
    "<!--<script> {{data}} ]]> &amp; '",
]


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    program = shutil.which("chromium") or pytest.skip("chromium is not installed")
    started = Browser(program, tmp_path_factory.mktemp("chromium"))
    yield started
    started.close()


def ctl(fabric, *words):
    return json.loads(ibtwin("ctl", "--socket", fabric.socket, "--json", *words).stdout)


def open_report(browser, fabric, fragment=""):
    ctl(fabric, "report", fabric.directory / "report.html")
    browser.open(fabric.directory / "report.html", fragment)


def drawn(topology):
    return ElementTree.fromstring(ibtwin("topo", "draw", topology).stdout)


def places(picture, kind):
    return {
        group.findtext(f"{SVG}text"): tuple(
            map(int, re.findall(r"-?\d+", group.get("transform"))[:2])
        )
        for group in picture.iterfind(f"{SVG}g[@class='{kind}']")
    }


def tiers(picture):
    """The switches' names, row by row from the bottom."""
    rows = collections.defaultdict(list)
    for name, (_, y) in places(picture, "switch").items():
        rows[-y].append(name)
    return [rows[y] for y in sorted(rows)]


def drawn_cables(picture):
    return sorted(int(n) for part in picture.iter() for n in part.get("data-cables", "").split())


def test_a_fat_tree_is_drawn_by_tiers():
    picture = drawn("fat-tree3:k=4")
    kinds = [
        collections.Counter(name.rstrip("0123456789") for name in row) for row in tiers(picture)
    ]
    assert kinds == [{"leaf": 8}, {"spine": 8}, {"core": 4}]
    assert len(set(places(picture, "adapter").values())) == 16


def test_a_host_on_a_spine_and_an_empty_leaf_keep_their_tiers(tmp_path):
    (tmp_path / "odd.net").write_text(
        'Switch 8 "spine"\n[1] "full"[1]\n[2] "empty"[1]\n[3] "admin"[1]\n\n'
        'Switch 8 "full"\n[1] "spine"[1]\n[2] "a"[1]\n[3] "b"[1]\n\n'
        'Switch 8 "empty"\n[1] "spine"[2]\n\nHca 1 "admin"\n[1] "spine"[3]\n\n'
        'Hca 1 "a"\n[1] "full"[2]\n\nHca 1 "b"\n[1] "full"[3]\n'
    )
    assert tiers(drawn(tmp_path / "odd.net")) == [["full", "empty"], ["spine"]]


def test_a_torus_is_drawn_as_its_grid():
    assert [len(row) for row in tiers(drawn("torus:x=5,y=3"))] == [5, 5, 5]


@pytest.mark.parametrize(
    "topology",
    [
        *(LARGE, "fat-tree:rails=2", "fat-tree:hosts_per_leaf=0", "fat-tree:leaves=1,spines=0"),
        *("torus:z=3", "mesh", "ring", "hypercube", "dragonfly", "dragonfly-plus", "random"),
        *("back-to-back:links=2", ROOT / "docs/examples/dual-port.net"),
    ],
    ids=str,
)
def test_every_switch_and_cable_is_drawn_once(topology):
    counts = json.loads(ibtwin("topo", "info", "--json", topology).stdout)
    picture = drawn(topology)
    assert len(set(places(picture, "switch").values())) == counts["switches"]
    assert drawn_cables(picture) == list(range(counts["links"]))


def test_the_picture_in_the_docs_is_of_a_fabric_with_two_faults(serve):
    fabric = serve(SMALL, sm="builtin")
    ctl(fabric, "unplug", "leaf1:5")
    ctl(fabric, "set-counter", "leaf3:6", "symbol_error", "12")
    text = ibtwin("ctl", "--socket", fabric.socket, "draw").stdout
    picture = ElementTree.fromstring(text)
    for health, port in (("down", "leaf1:5"), ("errors", "leaf3:6")):
        (line,) = picture.find(f"{SVG}g[@class='{health}']")
        assert port in line.findtext(f"{SVG}title")
    assert text == (ROOT / "docs/fabric.svg").read_text()


def test_a_report_that_cannot_be_written_says_why(two_level):
    done = ibtwin("ctl", "--socket", two_level.socket, "report", "/absent/page.html", check=False)
    assert done.returncode == 1
    assert done.stderr == "ibtwin: /absent/page.html: No such file or directory\n"


def test_search_finds_by_name_lid_and_guid(browser, serve):
    fabric = serve(SMALL, sm="builtin")
    open_report(browser, fabric)
    assert "6 switches · 16 adapters · 24 cables: 24 active" in browser.each("#summary")[0]
    browser.enter("#search", "SPINE")
    assert browser.each("#picture .match text") == ["spine0", "spine1"]
    port = ctl(fabric, "port", "host13")
    for wanted in ("host13", f"lid {port['lid']}", ctl(fabric, "node", "host13")["guid"]):
        browser.enter("#search", "nothing")
        assert browser.each("#matches, #details") == ["0 matches", ""]
        browser.enter("#search", wanted)
        assert browser.each("#details h3") == ["host13"]
        assert browser.rows("#details") == [["1", port["peer"], "4xHDR", "15"]]


def test_routes_and_their_load_agree_with_ibtracert(browser, serve):
    fabric = serve("torus:x=3,y=2", sm="opensm")
    open_report(browser, fabric)
    hosts = {f"host{index}": fabric.lid(f"host{index}") for index in range(6)}
    loads = collections.Counter()
    for one, other in itertools.permutations(hosts, 2):
        traced = fabric.out(one, "ibtracert", hosts[one], hosts[other])
        hops = re.findall(r'^\[(\d+)\] -> .*\}\[(\d+)\].*"(\w+)', traced, re.M)
        starts = [one, *(name for _, _, name in hops)]
        wanted = [
            [f"{start}:{exit}", f"{name}:{entry}"]
            for start, (exit, entry, name) in zip(starts, hops, strict=False)
        ]
        browser.enter("#from", one)
        browser.enter("#to", other)
        assert [row[:2] for row in browser.rows("#route")] == wanted
        assert len(browser.each("#highlight .hop")) == len(wanted) >= 3
        loads.update(start for start, _ in wanted)
    for switch in (f"switch{index}" for index in range(6)):
        browser.enter("#search", switch)
        rows = browser.rows("#details")
        assert len(rows) == 5
        for port, peer, _, routes in rows:
            assert int(routes) == max(loads[f"{switch}:{port}"], loads[peer])
    hottest = browser.rows("#hottest")
    assert [int(row[3]) for row in hottest] == [loads[row[0]] for row in hottest]
    assert int(hottest[0][3]) == max(
        count for port, count in loads.items() if port.startswith("switch") and port[-2:] != ":1"
    )


def test_faults_show_in_the_lists_the_colours_and_the_route(browser, serve):
    fabric = serve(SMALL, sm="builtin")
    ctl(fabric, "unplug", "host5:1")
    ctl(fabric, "set-counter", "leaf3:6", "symbol_error", "12")
    open_report(browser, fabric, "#from=host0&to=host5")
    assert browser.each("#route p") == ["No route: host5:1 is not active."]
    down, faulty = browser.rows("#troubles")
    assert sorted(down[:2]) == ["host5:1", "leaf1:2"]
    assert down[2].startswith("Down")
    assert faulty[2] == "4xHDR, symbol_error 12 at leaf3:6"
    assert "unplug host5:1" in [text for _, text in browser.rows("#timeline")]
    browser.enter("#colouring", "errors")
    assert browser.each("#legend > span") == [
        "no errors",
        "1\u20133",
        "4\u20136",
        "7\u20139",
        "10\u201312",
        "down",
    ]
    strokes = collections.Counter(browser.each("path[data-cables]", "getComputedStyle(it).stroke"))
    assert sorted(strokes.values()) == [1, 1, 22]
    browser.enter("#colouring", "rate")
    assert browser.each("#legend > span") == ["4xHDR", "down"]


def test_a_dead_spine_is_one_entry_above_the_slow_link(browser, serve):
    fabric = serve(real_fabric("topograph-dgx-ndr-2025.ibnetdiscover"), sm="builtin")
    ctl(fabric, "power-off", "B10-P1-IBSPINE-06")
    ctl(fabric, "degrade", "A09-P1-IBLEAF-04-04:40", "--width", "2")
    open_report(browser, fabric, "#from=a05-p1-dgx-01-c01&to=b08-p1-dgx-08-c10")
    assert browser.each("#troubles summary") == [
        "B10-P1-IBSPINE-06 has no power: 58 cables",
        "1 slow link",
        "2 adapters on the wrong rail",
        "12 switches with fewer uplinks than usual",
    ]
    assert browser.each("#troubles details", "it.open") == [False, True, True, False]
    assert browser.each("#verdict") == ["4 things to look at"]
    stroke = "getComputedStyle(it).stroke"
    assert set(browser.each(".hop", stroke)) == {"rgb(11, 107, 255)"}
    assert set(browser.each("#picture .down path", stroke)) == {"rgb(217, 45, 32)"}


def test_a_quiet_report_says_what_it_has_not_checked(browser, serve):
    open_report(browser, serve(SMALL, sm="builtin"))
    assert browser.each("#verdict") == ["Nothing found by these checks"]
    assert "whether the routing is sound" in browser.each("#troubles")[0]


def test_a_slow_link_of_a_dump_shows_without_a_running_fabric(browser, tmp_path):
    ibtwin("topo", "check", "mixed-rates", "--report", tmp_path / "page.html", check=False)
    browser.open(tmp_path / "page.html")
    assert browser.rows("#troubles") == [["host3:1", "edr:2", "1xEDR, could be 4xEDR"]]
    assert set(browser.each("section.live", "it.hidden")) == {True}


def test_a_diff_shows_before_and_after(browser, tmp_path):
    old, new = (
        f"fat-tree:leaves={leaves},spines={spines},hosts_per_leaf=2"
        for leaves, spines in ((2, 3), (3, 2))
    )
    ibtwin("topo", "diff", old, new, "--report", tmp_path / "page.html", check=False)
    browser.open(tmp_path / "page.html")
    assert browser.each("#troubles summary") == [
        "spine2 is gone: 2 cables",
        "leaf2 is new: 4 cables",
    ]
    assert browser.rows("#comparison")[2] == ["Cables", "10", "12"]

    def lines():
        drawn = "it.checkVisibility() && getComputedStyle(it).stroke"
        return sorted(
            collections.Counter(filter(None, browser.each("path[data-cables]", drawn))).values()
        )

    assert lines() == [2, 4, 8]
    browser.click("#before")
    assert lines() == [10]


def test_a_what_if_shows_the_lost_hosts_first_and_both_states(browser, tmp_path):
    words = (
        "-t",
        "fat-tree:leaves=3,spines=2,hosts_per_leaf=2",
        "--report",
        tmp_path / "page.html",
    )
    ibtwin("what-if", *words, "--without=leaf2", "--without=leaf1:3", "--rank=cables", check=False)
    browser.open(tmp_path / "page.html")
    assert browser.each("#troubles summary") == [
        "2 hosts cut off",
        "7 single points of failure",
        "leaf2 is gone: 4 cables, 2 of them to adapters",
        "1 cable gone",
    ]
    assert browser.rows("#comparison")[:3] == [
        ["Hosts", "6", "4"],
        ["Cables between switches", "6", "3"],
        ["Worst oversubscription", "1.00 : 1", "2.00 : 1"],
    ]


def test_findings_and_dropped_mads_are_listed(browser, serve):
    fabric = serve(SMALL, sm="builtin")
    ctl(fabric, "trace-start")
    fabric.run("host0", "smpquery", "-t", "20", "nodeinfo", "-D", "0,1,99", check=False)
    open_report(browser, fabric)
    (finding,) = ctl(fabric, "findings")
    assert browser.each(".finding p:last-child") == [finding["message"]]
    drops = ctl(fabric, "trace", "--event", "dropped")
    shown = browser.each("#timeline .bad")
    assert len(shown) == len(drops) > 0
    assert drops[0]["text"].split(maxsplit=1)[1] == shown[0]


def test_hosts_fold_into_their_switches(browser, serve):
    open_report(browser, serve(LARGE, sm="builtin"))
    assert browser.each("#picture .adapter") == []
    assert browser.each("#picture .folded text") == ["16"] * 8
    browser.click("#picture .folded rect")
    assert browser.each("#unfolded text") == [f"host{index}" for index in range(16)]
    browser.click("#unfolded rect")
    assert browser.each("#details h3") == ["host0"]
    browser.enter("#search", "host127")
    assert browser.each("#unfolded .match text") == ["host127"]
    browser.enter("#search", "")
    assert browser.each("#unfolded text") == []
    browser.enter("#from", "host3")
    browser.enter("#to", "host100")
    assert browser.each("#unfolded text") == ["host3", "host100"]


def test_selene_is_drawn_in_three_tiers_without_its_hosts(browser, serve):
    dump = real_fabric("selene-compute-hdr-2021.ibnetdiscover")
    fabric = serve(dump, sm="builtin")
    assert len(tiers(drawn(dump))) == 3
    open_report(browser, fabric)
    switches = json.loads(ibtwin("topo", "info", "--json", dump).stdout)["switches"]
    assert len(browser.each("#picture [data-node]")) == switches
    adapters = [node["node"] for node in ctl(fabric, "nodes") if node["model"] == "ConnectX-6"]
    browser.enter("#from", adapters[0])
    browser.enter("#to", adapters[-1])
    links = ctl(fabric, "route", adapters[0], adapters[-1])["links"]
    assert browser.each("#route a", "it.title") == [
        link[end].rpartition(":")[0] for link in links for end in ("from", "to")
    ]


def test_hostile_descriptions_stay_text(browser, serve, tmp_path):
    net = tmp_path / "hostile.net"
    net.write_text(
        f'Switch 8 "{HOSTILE[0]}"\n[1] "{HOSTILE[1]}"[1]\n[2] "{HOSTILE[2]}"[1]\n[3] "plain"[1]\n\n'
        + "".join(
            f'Hca 1 "{name}"\n[1] "{HOSTILE[0]}"[{port}]\n\n'
            for port, name in enumerate([*HOSTILE[1:], "plain"], 1)
        )
    )
    fabric = serve(net, sm="builtin")
    rewrite = r"""printf '"\001\377\357\277\277<b>é' > /sys/class/infiniband/mlx5_0/node_desc"""
    fabric.run("plain", "sh", "-c", rewrite)
    ctl(fabric, "unplug", f"{HOSTILE[2]}:1")

    live = ElementTree.fromstring(ctl(fabric, "draw")["svg"])
    for picture in (drawn(net), live):
        tags = {element.tag.removeprefix(SVG) for element in picture.iter()}
        assert tags == {"svg", "g", "rect", "path", "text", "title"}
        assert set(HOSTILE) <= {title.text for title in picture.iter(f"{SVG}title")}
    assert 'plain\n"' + "\ufffd" * 5 + "<b>é" in [title.text for title in live.iter(f"{SVG}title")]

    open_report(browser, fabric)
    browser.enter("#from", HOSTILE[1])
    browser.enter("#to", "plain")
    assert browser.rows("#route")[0][:2] == [f"{HOSTILE[1]}:1", f"{HOSTILE[0]}:1"]
    for name in HOSTILE:
        browser.enter("#search", name)
        assert browser.each("#details h3") == [name]
    assert "<!--<script>" in browser.each("#timeline")[0]
    assert browser.evaluate("window.hit") is None
    assert browser.each("script, img, b", "it.tagName") == ["SCRIPT", "SCRIPT"]
