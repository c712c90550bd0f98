"""Who can talk to whom, under the real OpenSM with a site's own files."""

import json
import re

import pytest
from harness import IBTWIN, ROOT, ibtwin, records

SITE = ROOT / "docs" / "examples" / "cluster"
PARTITIONS = (SITE / "partitions.conf").read_text()
POLICY = (SITE / "qos-policy.conf").read_text()
WITH_QOS = "opensm -P partitions.conf -Q -Y qos.conf"


def run(folder, opensm, *words, topology=SITE / "cluster.ibnetdiscover", **files):
    for name, text in {"partitions": PARTITIONS, "qos": POLICY, **files}.items():
        (folder / f"{name}.conf").write_text(text)
    return ibtwin(
        "run", "--strict", "-t", topology, "--opensm", opensm, "--", *words, cwd=folder, check=False
    )


def test_partitions_routes_and_reachability_agree_with_saquery(tmp_path):
    script = f"""ctl="{IBTWIN} ctl --json"
        $ctl partitions; $ctl reachable gpu05 gpu08; $ctl reachable gpu02 gpu05
        $ctl route gpu05 gpu08/mlx5_1
        $ctl route gpu01 gpu05; $ctl port gpu05; $ctl port gpu08/mlx5_1
        $ctl route gpu02 gpu05 --p-key 0x20 2>&1; saquery -t 60000 PR --pkey 0x8020"""
    done = run(tmp_path, WITH_QOS, "sh", "-c", script)
    assert (done.returncode, done.stderr) == (0, "")
    lines = done.stdout.splitlines()
    listed, within, across, blue, default, source, destination = map(json.loads, lines[:7])
    assert [
        (p["p_key"], p["name"], p["sl"], p["full"], len(p["limited"])) for p in listed["partitions"]
    ] == [
        ("0x0010", "red", [0], ["gpu02", "gpu03", "gpu04"], 0),
        ("0x0020", "blue", [2], ["gpu05", "gpu06", "gpu07", "gpu08"], 0),
        ("0x7fff", "Default", [0], ["gpu01:1"], 8),
    ]
    assert (listed["mistakes"], listed["warnings"]) == ([], [])
    assert within["partitions"] == [{"p_key": "0x0020", "name": "blue"}]
    assert (across["reachable"], across["partitions"]) == (False, [])
    assert (blue["sl"], blue["p_key"], [link["vl"] for link in blue["links"]]) == (
        2,
        "0x0020",
        [2] * 4,
    )
    assert (default["sl"], default["sl_assumed"], default["p_key"]) == (0, False, "0x7fff")
    assert lines[7] == "ibtwin: the SA has no such path in partition 0x0020"

    paths = [path for path in records(done.stdout) if path["slid"] != path["dlid"]]
    summary = listed["partitions"][1]
    assert summary["paths"] == len(paths) == 8 * 7
    # The two highest bits are the selector. Codes 16 and 17 mean 100 and 200 Gb/s.
    gbps = {"0x90": 100, "0x91": 200}
    assert summary["gbps"] == sorted({gbps[path["rate"]] for path in paths}) == [100, 200]
    assert (summary["mtu"], {path["mtu"] for path in paths}) == ([4096], {"0x85"})
    (record,) = (
        p for p in paths if (int(p["slid"]), int(p["dlid"])) == (source["lid"], destination["lid"])
    )
    assert (blue["sl"], blue["gbps"]) == (int(record["sl"], 16), gbps[record["rate"]])


@pytest.mark.parametrize(
    ("opensm", "files", "wanted"),
    [
        (
            WITH_QOS,
            {"partitions": PARTITIONS.replace("defmember=full :", "defmember=full", 1)},
            [
                r"partitions\.conf:2 \('red=0x10, defmember=full'\): no partition definition",
                "every host reaches every other",
            ],
        ),
        (
            WITH_QOS,
            {
                "partitions": PARTITIONS.replace(
                    "SELF=full", "SELF=full, 0x2c90300b00020=fill, 0x2c90300b00aaa"
                )
            },
            [
                r"partitions\.conf:1 .*unrecognized port flag 'fill'",
                "no port of this fabric has, such as 0x0002c90300b00aaa",
            ],
        ),
        ("opensm -P absent.conf", {}, ["absent.conf is not accessible"]),
        (
            "opensm -P partitions.conf -Y qos.conf",
            {"partitions": PARTITIONS.replace("red=0x10,", "red=0x10, ipoib, sl=3,")},
            ["qos.conf has no effect", "Overriding SL 3"],
        ),
        (WITH_QOS, {"qos": POLICY.replace(" : 2", " 2")}, [r"qos\.conf:3 ", "applies none of it"]),
        (
            "opensm -F site.conf",
            {
                "site": "qos TRUE\nqos_sl2vl 0,1,2\npartition_config_file partitions.conf\n",
                "partitions": "red;",
            },
            ["qos_sl2vl: < 16 VLs", r"partitions\.conf:1 "],
        ),
    ],
    ids=["colon", "flag-and-guid", "absent", "qos-off", "policy", "configuration"],
)
def test_a_mistake_that_opensm_only_logs_fails_a_strict_run(tmp_path, opensm, files, wanted):
    done = run(tmp_path, opensm, "true", **files)
    assert done.returncode == 1
    for pattern in wanted:
        assert re.search(pattern, done.stderr), done.stderr


def test_an_old_opensm_draws_a_warning_on_ndr_but_no_finding(tmp_path):
    done = run(
        tmp_path,
        "opensm",
        IBTWIN,
        "ctl",
        "--json",
        "partitions",
        topology="fat-tree:leaves=2,hosts_per_leaf=1,rate=4xNDR",
    )
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert (result["partitions"][0]["gbps"], len(result["warnings"])) in (([40], 1), ([400], 0))


def test_a_route_does_not_wait_for_a_frozen_sa(serve):
    ctl = ("ctl", "--socket", serve().socket, "--json")
    ibtwin(*ctl, "sm-freeze")
    route = json.loads(ibtwin(*ctl, "route", "h1", "h3").stdout)
    assert (route["sl"], route["sl_assumed"], route["links"][0]["from"]) == (0, True, "h1:1")
