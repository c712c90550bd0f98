"""What a topology's files carry besides nodes and cables reaches the running fabric."""

import pytest
from harness import fields, real_fabric


def test_a_db_csv_gives_its_settings_and_counters(serve):
    fabric = serve(real_fabric("sequoia-ndr-2025.db_csv"), "builtin")
    # The values are those of the file's first switch, which has LID 180.
    switch = fields(fabric.out("", "smpquery", "switchinfo", 180))
    assert (switch["McastFdbCap"], switch["PartEnforceCap"]) == ("10240", "32")
    assert fields(fabric.out("", "smpquery", "portinfo", 180, 1))["VLHighLimit"] == "1"
    assert fields(fabric.out("", "perfquery", 180, 2))["PortRcvSwitchRelayErrors"] == "158"
    wide = fields(fabric.out("", "perfquery", "-x", 180, 1))
    assert wide["PortXmitWait"] == "9463628588"
    assert 0 <= int(wide["PortXmitData"]) - 299195507523 < 10_000


@pytest.mark.parametrize("sm", ["builtin", "none"])
def test_loaded_tables_are_the_switches_tables(serve, two_level, tmp_path, sm):
    routed_by_opensm = two_level.out("h3", "dump_fts")
    assert routed_by_opensm.count("20 valid lids dumped") == 6
    (tmp_path / "tables").write_text(routed_by_opensm)
    assert serve("two-level", "builtin").out("h3", "dump_fts") != routed_by_opensm
    fabric = serve("two-level", sm, ["--tables", tmp_path / "tables"])
    assert fabric.out("h3", "dump_fts") == routed_by_opensm
