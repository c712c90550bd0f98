"""Every command takes every name of a counter, a class, a method and an attribute."""

import json
import re

import pytest
from console import ctl
from harness import ROOT, fields

PERFQUERY_OPTIONS = [
    *("", "-x", "-E", "-D", "-X", "-S", "-T", "--oprcvcounters", "--flowctlcounters"),
    *("--vloppackets", "--vlopdata", "--vlxmitflowctlerrors", "--vlxmitcounters", "--rcvcc"),
    *("--slrcvfecn", "--slrcvbecn", "--xmitcc", "--vlxmittimecc"),
]


@pytest.fixture
def fabric(serve):
    return serve("two-level", sm="builtin")


def test_set_counter_takes_every_name_that_perfquery_prints(fabric):
    def shown(option):
        # A query to the host's own port crosses no link, so it moves no counter.
        values = fields(fabric.out("h3", "perfquery", *option.split()))
        if not option:
            del values["QP1Dropped"]  # perfquery reads it from the place of VL15Dropped.
        return {name: int(value, 0) for name, value in values.items() if "Select" not in name}

    total = 0
    for option in PERFQUERY_OPTIONS:
        # The narrowest counters have two bits.
        narrow = option == "--vlxmitflowctlerrors"
        wanted = {name: 1 + at % (3 if narrow else 15) for at, name in enumerate(shown(option))}
        ctl(fabric, input="".join(f"set-counter h3:1 {n} {v}\n" for n, v in wanted.items()))
        assert shown(option) == wanted
        total += len(wanted)
    assert total > 200


@pytest.mark.parametrize("command", ["set-counter", "set-field"])
def test_a_counters_names_mean_the_same(fabric, command):
    names = ["symbol_error", "SymbolErrorCounter", "symbol-errors", "PortCounters.symbol_error"]
    for value, name in enumerate(names, 7):
        ctl(fabric, command, "h3:1", name, value)
        assert fabric.sysfs("h3", "counters/symbol_error") == str(value)
    assert '"PortRcvErrors"' in ctl(fabric, command, "h3:1", "PortRcvErors", 1, check=False).stderr


def test_every_attribute_of_the_manual_is_taken(fabric):
    manual = (ROOT / "docs/devices.md").read_text().split("| 0x0004 |")[0]
    cells = re.findall(r"\| ([^|]+) \| 0x[^|]+ \|", manual)
    names = {name for cell in cells for name in cell.replace("Mellanox's ", "").split(", ")}
    assert len(names) > 45
    ctl(fabric, input="".join(f"drop --attribute {name} --method Send\n" for name in names))
    assert len(json.loads(ctl(fabric, "--json", "faults").stdout)) == len(names)

    ctl(fabric, "omit", "h3", "--attribute", "PortRcvErrorDetails")
    assert fabric.run("h3", "perfquery", "-E", check=False).returncode != 0
    assert "SymbolErrorCounter" in fabric.out("h3", "perfquery")


def test_filters_take_the_names_that_a_trace_shows(fabric):
    ctl(fabric, "drop", "--method", "ReportResp")
    ctl(fabric, "trace-start", "--attribute", "LinkRecord", "--method", "GetTable")
    fabric.run("h3", "saquery", "NodeRecord")
    fabric.run("h3", "saquery", "LinkRecord")
    events = json.loads(ctl(fabric, "--json", "trace").stdout)
    assert {(each["class"], each["method"], each["attribute"]) for each in events} == {
        ("sa", "GetTable", "LinkRecord")
    }
