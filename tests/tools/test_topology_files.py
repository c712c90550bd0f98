"""`ibtwin topo`, and twins of real clusters' files and of what the real tools print."""

import csv
import gzip
import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from harness import IBTWIN, ROOT, SHARED_FABRICS, call, fields, ibtwin, real_fabric

FIXTURES = ROOT / "tests" / "fixtures"
COUNTS = ("switches", "hcas", "routers", "links")
# The line and the peer that each incomplete file is refused for.
INCOMPLETE = {
    "ibtopotool-bx900-qdr-2009.ibnetdiscover": (16, "H-0002c9030003bf82", 20),
    "superbench-hdr-full-faked.ibnetdiscover": (10, "H-0ff08c43213b3f38", 1),
    "exporter-edr.ibnetdiscover-p": (6, "ib-i1l2s01", 1),
}


def sources(wanted):
    """Rows of the real files' index. Without the files, one that makes the test skip."""
    index = SHARED_FABRICS / "SOURCES.tsv"
    if not index.exists():
        return [pytest.param({"file": index.name}, id="absent")]
    rows = csv.DictReader(index.read_text().splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE)
    return [pytest.param(row, id=row["file"]) for row in rows if wanted(row)]


def is_consistent(row):
    return row["self_consistent"].startswith("yes")


def is_whole_dump(row):
    return (
        is_consistent(row) and row["format"] == "ibnetdiscover" and "disagree" not in row["quirks"]
    )


def info(*words):
    return json.loads(ibtwin("topo", "info", "--json", *words).stdout)


def counts(*words):
    summary = info(*words)
    return [summary[key] for key in COUNTS]


def compare_dumps(expected, actual):
    script = ROOT / "tests" / "adopted" / "compare_dumps.py"
    return call(sys.executable, script, expected, actual, "--lids").stdout


def wiring(*words):
    """Each link's ends, with what every format says about them."""
    fabric = json.loads(ibtwin("topo", "convert", "--to", "json", *words).stdout)
    nodes = {node["id"]: node for node in fabric["nodes"]}

    def describe(end):
        node = nodes[end["node"]]
        ports = {port["port"]: port for port in node.get("ports", [])}
        addressed = ports[0 if node["type"] == "switch" else end["port"]]
        return node["description"], end["port"], addressed["lid"], ports[end["port"]]["rate"]

    return sorted(sorted(map(describe, link)) for link in fabric["links"])


def tables(text):
    """dump_fts's entries by switch."""
    parts = re.split(r"Unicast lids .* guid (0x\w+).*", text)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


@pytest.mark.parametrize("row", sources(is_consistent))
def test_a_real_file_gives_its_counts_without_a_warning(row):
    done = ibtwin("topo", "info", "--json", real_fabric(row["file"]))
    expected = [int(row[key]) for key in ("switches", "CAs", "routers", "links")]
    assert [json.loads(done.stdout)[key] for key in COUNTS] == expected
    assert done.stderr == ""


@pytest.mark.parametrize("row", sources(lambda row: not is_consistent(row)))
def test_an_incomplete_real_file_is_refused_and_loads_in_part(row):
    path = real_fabric(row["file"])
    line, peer, dangling = INCOMPLETE[row["file"]]
    refused = ibtwin("topo", "info", path, check=False)
    assert refused.returncode == 1
    assert refused.stderr.startswith(f'ibtwin: {path}:{line}: the peer "{peer}')
    assert "incomplete; --partial" in refused.stderr

    done = ibtwin("topo", "info", "--json", "--partial", path)
    expected = [int(row["switches"]), int(row["CAs"]), 0, int(row["links"]) - dangling]
    assert [json.loads(done.stdout)[key] for key in COUNTS] == expected
    assert f"left out {dangling} cable" in done.stderr


@pytest.mark.parametrize("row", sources(is_whole_dump))
def test_ibnetdiscover_on_a_twin_gives_the_real_dump_back(row, tmp_path):
    path = real_fabric(row["file"])
    again = tmp_path / "again"
    ibtwin("run", "--sm", "none", "-t", path, "--", "ibnetdiscover", again)
    nodes = int(row["switches"]) + int(row["CAs"])
    assert f"'node': {nodes}," in compare_dumps(path, again)


def test_the_three_sequoia_files_describe_one_graph(tmp_path):
    dump = real_fabric("sequoia-ndr-2025.ibdiagnet.ibnetdiscover")
    for name in ("sequoia-ndr-2025.lst", "sequoia-ndr-2025.db_csv"):
        ibtwin("topo", "convert", real_fabric(name), "-o", tmp_path / "converted.topo")
        assert "'link end': 542" in compare_dumps(dump, tmp_path / "converted.topo")


def test_whatever_the_tools_print_of_a_fabric_loads_as_that_fabric(serve, tmp_path):
    fabric = serve("two-level", sm="none")
    opensm = fabric.opensm("h1", "-D", "0x43")
    listed = opensm.directory / "opensm-subnet.lst"
    (tmp_path / "plain").write_text(fabric.out("h1", "ibnetdiscover"))
    expected = wiring(tmp_path / "plain")
    assert len(expected) == 22
    commands = ["ibnetdiscover -f", "ibnetdiscover -g", "ibnetdiscover -p", "ibnetdiscover -s"]
    for command in [*commands, "iblinkinfo", "iblinkinfo -l", "iblinkinfo -p"]:
        (tmp_path / "printed").write_text(fabric.out("h1", *command.split()))
        assert wiring(tmp_path / "printed") == expected, command
        assert sum(counts(tmp_path / "printed")[:3]) == 19, command
    assert wiring(listed) == expected


def test_a_twin_takes_the_lids_and_tables_of_dump_fts(serve, tmp_path):
    fabric = serve("fat-tree:hosts_per_leaf=2", sm="none")
    opensm = fabric.opensm("host0", "-D", "0x43", "--lmc", "1")
    printed = tmp_path / "fts"
    printed.write_text(fabric.out("host0", "dump_fts"))
    expected = {
        guid: {int(lid, 16): int(port) for lid, port in re.findall(r"^(0x\w+) (\d+)", text, re.M)}
        for guid, text in tables(printed.read_text()).items()
    }
    assert [len(table) for table in expected.values()] == [6 + 2 * 8] * 6
    for source in (printed, opensm.directory / "opensm-lfts.dump"):
        words = ("fat-tree:hosts_per_leaf=2", "--tables", source, "--to", "json")
        loaded = json.loads(ibtwin("topo", "convert", *words).stdout)
        nodes = {node["id"]: node for node in loaded["nodes"]}
        assert {
            nodes[table["node"]]["guid"]: {
                lid: port for lid, port in enumerate(table["exits"]) if port != 255
            }
            for table in loaded["tables"]
        } == expected
        port = nodes["host7"]["ports"][0]
        assert (port["lid"], port["lmc"]) == (fabric.lid("host7"), 1)


def test_a_name_map_names_hosts_and_switches():
    words = ("-t", FIXTURES / "lab.net", "--node-name-map", FIXTURES / "lab.map", "--sm", "none")
    query = ("smpquery", "-C", "mlx5_1", "-D", "nodedesc", "0,1")
    printed = ibtwin("run", *words, "--host", "node01", "--", *query).stdout
    assert fields(printed) == {"Node Description": "leaf-1"}


def test_includes_are_found_in_the_working_directory_and_then_beside_the_file(tmp_path):
    pair = FIXTURES / "chassis-pair.net"
    assert counts(pair) == [5, 1, 0, 5]
    (tmp_path / "chassis.net").write_text('Swich 1\t"x"\n')
    refused = ibtwin("topo", "info", pair, cwd=tmp_path, check=False)
    assert refused.stderr.startswith("ibtwin: chassis.net:1: expected Switch")
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "waits.net").write_text('include "pipe"\n')
    refused = ibtwin("topo", "info", "waits.net", cwd=tmp_path, check=False)
    assert refused.stderr == "ibtwin: waits.net:1: pipe: not a regular file\n"


def test_info_names_the_single_points_of_failure():
    summary = info("mixed-rates")
    assert summary["diameter"] == 4
    assert summary["single_points_of_failure"] == {
        "switches": ["edr"],
        "links": [[{"node": "edr", "port": 36}, {"node": "fdr", "port": 36}]],
    }
    assert summary["links_by_rate"]["1xEDR"] == 1
    assert "\n  edr port 36 to fdr port 36\n" in ibtwin("topo", "info", "mixed-rates").stdout


def test_everything_that_is_listed_loads():
    names = re.findall(r"^  (\S+)", ibtwin("topo", "list").stdout, re.M)
    assert {"small-fat-tree", "dual-rail", "torus", "dragonfly-plus"} <= set(names)
    for name in names:
        assert info(name)["links"] > 0, name


@pytest.mark.parametrize(
    ("name", "start"),
    [("x.net", "# A net file"), ("x.JSON", "{"), ("x.topo", "#\n# Topology file")],
)
def test_convert_takes_the_format_from_the_name(name, start, tmp_path):
    ibtwin("topo", "convert", "torus:missing=3,seed=1", "-o", tmp_path / name)
    assert (tmp_path / name).read_text().startswith(start)
    assert counts(tmp_path / name) == [16, 16, 0, 45]


def test_convert_replaces_a_file_whole_or_not_at_all(tmp_path):
    target = Path(shutil.copy(FIXTURES / "lab.net", tmp_path))
    target.chmod(0o600)
    link = tmp_path / "link.net"
    link.symlink_to(target)
    limited = ("sh", "-c", 'trap "" XFSZ; ulimit -f 1; exec "$@"', "sh")
    failed = call(*limited, IBTWIN, "topo", "convert", "torus", "-o", link, check=False)
    assert (failed.returncode, failed.stderr) == (1, f"ibtwin: {link}: File too large\n")
    assert target.read_text() == (FIXTURES / "lab.net").read_text()

    ibtwin("topo", "convert", "torus", "-o", link)
    assert counts(target) == [16, 16, 0, 48]
    assert link.is_symlink()
    assert target.stat().st_mode & 0o777 == 0o600
    assert sorted(path.name for path in tmp_path.iterdir()) == ["lab.net", "link.net"]


def test_convert_says_what_it_cannot_do(tmp_path):
    refused = ibtwin("topo", "convert", "ring", "-o", tmp_path / "x.txt", check=False)
    assert (refused.returncode, "give --to" in refused.stderr) == (1, True)
    done = ibtwin("topo", "convert", FIXTURES / "lab-v1.json", "--to", "net")
    assert done.stderr.endswith("port settings and counters, forwarding tables\n")


def test_a_description_stays_the_same_or_a_warning_says_so(tmp_path):
    def convert(description, *formats):
        topology = json.loads(ibtwin("topo", "convert", "back-to-back", "--to", "json").stdout)
        topology["nodes"][0]["description"] = description
        text, warnings = json.dumps(topology), ""
        for each in formats:
            (tmp_path / "f").write_text(text)
            done = ibtwin("topo", "convert", tmp_path / "f", "--to", each)
            text, warnings = done.stdout, warnings + done.stderr
        return text, warnings

    for description in ("ibwarn: [1] f: x", "a\u00a0b", ' "x" # lid 3 '):
        text, warnings = convert(description, "net", "ibnetdiscover", "json")
        assert (json.loads(text)["nodes"][0]["description"], warnings) == (description, "")
    for each in ("net", "ibnetdiscover", "dot"):
        assert "1 description (that of 'host0' is now 'a b')" in convert("a\0b", each)[1]
    assert 'label="&amp;lt;"' in convert("&lt;", "dot")[0]
    (tmp_path / "f").write_text(convert("a\0b", "json")[0])
    shown = ibtwin("run", "-t", tmp_path / "f", "--", IBTWIN, "ctl", "--json", "dump").stdout
    assert json.loads(shown)["nodes"][0]["description"] == "a\0b"


def test_gzip_is_unpacked_and_its_damage_is_named(tmp_path):
    def converted(data):
        (tmp_path / "f").write_bytes(data)
        done = ibtwin("topo", "convert", "f", "--to", "json", cwd=tmp_path, check=False)
        return done.stdout + done.stderr

    text = (FIXTURES / "lab.net").read_text().replace("beta", "b\u00e9ta")
    plain, packed = text.encode(), gzip.compress(text.encode())
    joined = gzip.compress(plain[:99]) + gzip.compress(plain[99:])
    encoded = [gzip.compress(text.encode(each)) for each in ("latin-1", "utf-8-sig", "utf-16-be")]
    assert "b\u00e9ta" in converted(plain)
    for variant in (packed, joined, packed + bytes(512), *encoded):
        assert converted(variant) == converted(plain)
    assert converted(packed[:-9]) == "ibtwin: f: the gzip data is cut short\n"
    assert converted(packed[:-8] + b"12345678") == "ibtwin: f: the gzip data is damaged\n"


def test_files_beyond_the_size_limit_are_refused(tmp_path):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(257 << 20)
    refused = ibtwin("topo", "info", tmp_path / "huge", check=False)
    assert refused.stderr.endswith("huge: larger than the limit of 256 MiB\n")
    (tmp_path / "bomb").write_bytes(gzip.compress(b"\n" * (1 << 20)) * 257)
    refused = ibtwin("topo", "info", tmp_path / "bomb", check=False)
    assert refused.stderr.endswith("bomb: unpacks to more than the limit of 256 MiB\n")


def test_the_tools_show_a_files_tables_settings_and_counters(serve):
    options = ("--tables", FIXTURES / "lab.fts")
    fabric = serve(FIXTURES / "lab.db_csv", sm="none", options=options)
    assert fabric.out("alpha", "dump_fts") == (FIXTURES / "lab.fts").read_text()
    port = fields(fabric.out("alpha", "smpquery", "-D", "portinfo", "0", "1"))
    assert (port["MtuCap"], port["VLCap"]) == ("1024", "VL0-1")

    managed = serve(FIXTURES / "lab.db_csv", sm="builtin")
    counters = fields(managed.out("alpha", "perfquery", "3", "2"))
    assert (counters["SymbolErrorCounter"], counters["PortRcvErrors"]) == ("12", "3")
