"""`topo diff`, `topo check`, plans and slow cables, on real clusters' files and with real tools."""

import json
import re
from pathlib import Path

import pytest
from harness import IBTWIN, ROOT, ibtwin, real_fabric

FIXTURES = ROOT / "tests" / "fixtures"
DGX = "topograph-dgx-ndr-2025.ibnetdiscover"
SPINE = "B10-P1-IBSPINE-06"


def topo(*words, status=0):
    done = ibtwin("topo", *words, "--json", check=False)
    assert done.returncode == status, done.stderr
    return json.loads(done.stdout)


def slow_down(text, description, port, rate):
    """Changes one end's line, which is enough to slow the link."""
    line = rf"(^Switch[^\n]*{description}:.*?^\[{port}\][^\n]*)4xNDR"
    return re.sub(line, rf"\g<1>{rate}", text, count=1, flags=re.M | re.S)


def test_a_lost_spine_and_two_slow_links_among_the_dgx_cables(tmp_path):
    old = real_fabric(DGX)
    text = slow_down(old.read_text(), "A09-P1-IBLEAF-04-04", 40, "2xNDR")
    text = slow_down(text, "A09-P1-IBLEAF-04-04", 8, "4xHDR")
    spine = re.search(rf'^Switch.*"(S-\w+)".*{SPINE}', text, re.M)[1]
    blocks = [block for block in text.split("\n\n") if not re.search(f'Switch.*"{spine}"', block)]
    new = tmp_path / "new"
    new.write_text(re.sub(rf'^\[.*"{spine}".*\n?', "", "\n\n".join(blocks), flags=re.M))

    diff = topo("diff", old, new, status=1)
    assert len(diff["missing"]) == 58
    assert {cable["to"].split(":")[0] for cable in diff["missing"]} == {SPINE}
    assert (diff["missing_nodes"], diff["added"], diff["moved"]) == ([SPINE], [], [])
    assert sorted(cable["rate"] for cable in diff["slower"]) == ["2xNDR", "4xHDR"]
    assert diff["unchanged"] == 532 + 542 - 58 - 2
    assert len(ibtwin("topo", "diff", old, new, check=False).stdout.splitlines()) < 15

    slow = topo("check", new, status=1)["slow_links"]
    assert sorted((link["from"], link["rate"], link["expected"]) for link in slow) == [
        ("A09-P1-IBLEAF-04-04:40", "2xNDR", "4xNDR"),
        ("A09-P1-IBLEAF-04-04:8", "4xHDR", "4xNDR"),
    ]


def test_the_dgx_dump_has_one_host_with_swapped_rails_and_lacks_26_uplinks():
    found = topo("check", real_fabric(DGX), status=1)
    assert found["slow_links"] == []
    assert [(each["from"], each["expected"]) for each in found["wrong_rail"]] == [
        ("b08-p1-dgx-08-c01/mlx5_4:1", "mlx5_5"),
        ("b08-p1-dgx-08-c01/mlx5_5:1", "mlx5_4"),
    ]
    # 31 leaves with two cables to each of 9 spines would have 558.
    assert sum(each["expected"] - each["uplinks"] for each in found["uneven_uplinks"]) == 558 - 532
    topo("check", real_fabric(DGX), "--skip", "wrong-rail,uneven_uplinks")


def test_old_firmware_is_what_ibdiagnet_itself_warned_of():
    path = real_fabric("sequoia-ndr-2025.db_csv")
    warned = re.findall(r"^NODE,0x(\w+),.*NODE_WRONG_FW_VERSION", path.read_text(), re.M)
    found = topo("check", path, status=1)
    (old,) = found["mixed_firmware"]
    assert (old["version"], old["expected"]) == ("31.2012.1024", "31.2012.1068")
    assert sorted(old["nodes"]) == sorted(f"S-{guid}" for guid in warned)
    assert found["slow_links"] == found["wrong_rail"] == found["uneven_uplinks"] == []
    info = topo("info", path)
    assert (info["hosts"], info["single_homed_hosts"]) == (32, 0)
    assert topo("diff", path, real_fabric("sequoia-ndr-2025.lst"))["unchanged"] == 264


def test_a_file_that_cannot_be_read_is_not_a_difference(tmp_path):
    done = ibtwin("topo", "diff", "one-switch", tmp_path / "absent", check=False)
    assert (done.returncode, done.stdout) == (2, "")
    assert "No such file" in done.stderr


def test_a_slow_cable_survives_a_reset_and_a_snapshot_until_it_is_repaired(tmp_path):
    script = f"""iblinkinfo; {IBTWIN} ctl reboot ivy; iblinkinfo > rebooted
        {IBTWIN} ctl snapshot saved; {IBTWIN} ctl repair ivy; iblinkinfo > repaired"""
    first = ibtwin("run", "-t", FIXTURES / "narrow.db_csv", "--", "sh", "-ec", script, cwd=tmp_path)
    (tmp_path / "printed").write_text(first.stdout)
    again = [
        ibtwin("run", "-t", tmp_path / name, "--", "iblinkinfo").stdout
        for name in ("saved", "printed")
    ]
    for text in (first.stdout, (tmp_path / "rebooted").read_text(), *again):
        assert (text.count("( 1X"), text.count("Could be 4X")) == (2, 2)
    repaired = (tmp_path / "repaired").read_text()
    assert (repaired.count("( 4X"), repaired.count("Could be")) == (2, 0)


def test_a_host_shows_the_firmware_that_its_file_states():
    files = [f"/sys/class/infiniband/mlx5_0/{name}" for name in ("fw_ver", "board_id")]
    done = ibtwin("run", "-t", FIXTURES / "narrow.db_csv", "--host", "hazel", "--", "cat", *files)
    assert done.stdout.split() == ["16.35.3006", "MT_0000000008"]


def test_a_design_finds_its_systems_beside_it_and_where_ibutils_installed_them():
    assert topo("info", FIXTURES / "design.topo")["links"] == 6
    installed = sorted(Path("/usr/lib").glob("*/ibdm*/ibnl/RhinoBased512.topo"))
    if not installed:
        pytest.skip("ibutils is not installed")
    # ibutils' own list of that fabric's links names each from both ends.
    links = installed[0].with_suffix(".lst").read_text().count("\n") // 2
    assert topo("info", installed[0])["links"] == links == 2752


def test_every_name_in_the_picture_and_the_slurm_file_is_taken(serve):
    dump = real_fabric(DGX)
    fabric = serve(dump, sm="none")
    drawn = re.findall(r">([^<>]*IB[^<>]*)</text>", ibtwin("topo", "draw", dump).stdout)
    for_slurm = re.findall(
        r"SwitchName=(\S+)", ibtwin("topo", "convert", "--to", "slurm", dump).stdout
    )
    assert sorted(drawn) == sorted(for_slurm)
    assert len(drawn) == 40
    script = "".join(f"port {name}:1\n" for name in drawn) + f"power-off {SPINE}\nstatus\n"
    answers = ibtwin("ctl", "--socket", fabric.socket, "--json", input=script).stdout.splitlines()
    assert [json.loads(line)["port"] for line in answers[:40]] == [
        f"MF0;{name}:MQM9701/U1:1" for name in drawn
    ]
    # Its 58 cables, and the link to its aggregation node.
    assert json.loads(answers[-1])["links_down"] == 59
    description = fabric.out(
        "b08-p1-dgx-08-c01/mlx5_4", "cat", "/sys/class/infiniband/mlx5_4/node_desc"
    )
    assert description.strip() == "b08-p1-dgx-08-c01 HCA-5"
