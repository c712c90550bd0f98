"""The programs of infiniband-diags and ibutils that read a fabric, on two-level.net."""

import re
import shutil

import pytest
from diagnostics import ask, lids, port_info, refusal, route, start_ping_server, values
from harness import program, records, wait_until

LEAF1 = "0x200000"
H3_PORT = "0x100006"


@pytest.fixture(scope="module")
def lid(two_level):
    return lids(two_level)


def test_ibstat(two_level, lid):
    text = two_level.out("h3", "ibstat")
    shown = dict(re.findall(r"^\s+([\w ]+): (.*)$", text, re.M))
    assert (
        shown.items()
        >= {
            "CA type": "MT4119",
            "Firmware version": "16.35.3006",
            "State": "Active",
            "Physical state": "LinkUp",
            "Rate": "100",
            "Base lid": str(lid["h3"]),
            "SM lid": str(lid["h1"]),
            "Port GUID": "0x0000000000100006",
            "Link layer": "InfiniBand",
        }.items()
    )
    assert two_level.out("h2", "ibstat", "-l").split() == ["mlx5_0"]
    assert two_level.out("h2", "ibstat", "-p").split() == [
        "0x0000000000100003",
        "0x0000000000100004",
    ]
    assert "Number of ports: 2" in two_level.out("h2", "ibstat", "-s")
    assert f"Base lid: {lid['h2/2']}\n" in two_level.out("h2", "ibstat", "mlx5_0", 2)


def test_ibstatus(two_level, lid):
    text = two_level.out("h2", "ibstatus")
    assert [int(each, 16) for each in re.findall(r"base lid:\s+(\w+)", text)] == [
        lid["h2"],
        lid["h2/2"],
    ]
    assert text.count("100 Gb/sec (4X EDR)") == text.count("4: ACTIVE") == 2
    one = two_level.out("h2", "ibstatus", "mlx5_0:2")
    assert re.findall(r"default gid:\s+(\S+)", one) == ["fe80:0000:0000:0000:0000:0000:0010:0004"]


def test_ibaddr(two_level, lid):
    own = f"LID start {lid['h3']:#x} end {lid['h3']:#x}"
    assert two_level.out("h3", "ibaddr").strip() == f"GID fe80::10:6 {own}"
    assert two_level.out("h4", "ibaddr", "-l", "-G", H3_PORT).strip() == own
    assert two_level.out("h3", "ibaddr", "-g", "-D", "0,1").strip() == "GID fe80::20:0"
    assert f"start {lid['h9']} end" in two_level.out("h3", "ibaddr", "-L", lid["h9"])


@pytest.mark.parametrize("address", [(), ("-D", "0,1,1"), ("-G", "0x100001")])
def test_sminfo(two_level, address):
    text = two_level.out("h3", "sminfo", *address)
    assert re.search(r"sm guid 0x100001, activity count \d+ priority 0 state 3 SMINFO_MASTER", text)


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["ibhosts"], {"Ca": 12}),
        (["ibswitches"], {"Switch": 6}),
        (["ibrouters"], {"Rt": 1}),
        (["ibnodes"], {"Ca": 12, "Switch": 6}),
        (["ibnetdiscover"], {"Ca": 12, "Switch": 6, "Rt": 1}),
        (["ibnetdiscover", "-g"], {"Ca": 12, "Switch": 6, "Rt": 1}),
        (["ibnetdiscover", "-l"], {"Ca": 12, "Switch": 6, "Router": 1}),
        (["ibnetdiscover", "-H"], {"Ca": 12}),
        (["ibnetdiscover", "-S"], {"Switch": 6}),
        (["ibnetdiscover", "-R"], {"Router": 1}),
        (["ibnetdiscover", "-p"], {"CA": 13, "SW": 48, "RT": 1}),
    ],
)
def test_lists_of_nodes(two_level, words, expected):
    kinds = re.findall(r"^(Ca|Switch|Rt|Router|CA|SW|RT)\s", two_level.out("h3", *words), re.M)
    assert {kind: kinds.count(kind) for kind in kinds} == expected


def test_ibnetdiscover_details(two_level):
    assert two_level.out("h3", "ibnetdiscover", "-f").count("4xEDR s=4 w=2 v=4") == 44
    assert "max hops discovered: 4" in two_level.out("h3", "ibnetdiscover", "-m")
    assert "0,1,7 -> new Switch {0000000000200004}" in two_level.out("h3", "ibnetdiscover", "-s")


def test_cache_is_edited_and_compared(two_level, tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    two_level.run("h3", "ibnetdiscover", "--cache", old)
    assert two_level.out("h3", "ibnetdiscover", "--diff", old).strip() == ""
    assert two_level.out("h3", "iblinkinfo", "--diff", old).strip() == ""
    assert two_level.out("h3", "iblinkinfo", "--load-cache", old).count("LinkUp") == 44
    assert "Down/" not in two_level.out("h3", "iblinkinfo", "--filterdownports", old)
    two_level.run("h3", "ibcacheedit", "--switchguid", "0x200004:0xabcdef", old, new)
    assert "0x0000000000abcdef" in two_level.out("h3", "ibnetdiscover", "-S", "--load-cache", new)
    changes = two_level.run("h3", "ibnetdiscover", "--diff", new, check=False).stdout
    assert "< switchguid=0xabcdef" in changes
    assert "> switchguid=0x200004" in changes


@pytest.mark.parametrize(
    ("options", "up", "down"),
    [
        ([], 44, 18),
        (["-l"], 44, 18),
        (["-p"], 44, 18),
        (["-d"], 0, 18),
        (["--switches-only"], 30, 18),
        (["--cas-only"], 13, 0),
        (["-S", LEAF1], 5, 3),
        (["-D", "0,1,7"], 4, 4),
        (["-S", "0x200004", "-n", "1", "-a", "--switches-only"], 26, 14),
    ],
)
def test_iblinkinfo(two_level, options, up, down):
    text = two_level.out("h3", "iblinkinfo", *options)
    assert len(re.findall(r"4X +25.78125 Gbps Active/ +LinkUp", text)) == up
    assert text.count("Down/ Polling") == down


def test_smpquery_of_a_node(two_level, lid):
    node = ask(two_level, "h3", "smpquery", "nodeinfo", lid["leaf1"])
    assert (node["NodeType"], node["NumPorts"], node["LocalPort"]) == ("Switch", "8", "3")
    assert (node["DevId"], node["VendorId"], node["PartCap"]) == ("0xcb20", "0x0002c9", "8")
    switch = ask(two_level, "h3", "smpquery", "switchinfo", "-G", LEAF1)
    assert (switch["LinearFdbCap"], switch["McastFdbCap"]) == ("49152", "8192")
    assert (switch["LinearFdbTop"], switch["LifeTime"]) == (str(max(lid.values())), "18")
    assert two_level.out("h3", "smpquery", "nodedesc", "-D", "0,1,7,4,4").endswith(".rt1\n")


def test_smpquery_of_a_port(two_level, lid):
    port = port_info(two_level, "h3", lid["leaf1"], 7)
    assert (
        port.items()
        >= {
            "LinkState": "Active",
            "LinkWidthActive": "4X",
            "LinkSpeedExtActive": "25.78125 Gbps",
            "NeighborMTU": "4096",
            "OperVLs": "VL0-7",
            "HoqLife": "18",
            "VLStallCount": "7",
        }.items()
    )
    # The router is generic, and takes smaller packets.
    assert port_info(two_level, "h3", lid["leaf4"], 4)["NeighborMTU"] == "2048"
    extended = ask(two_level, "h3", "smpquery", "portinfoextended", lid["leaf1"], 7)
    assert (extended["FECModeActive"], extended["EDRFECModeEnabled"]) == ("2", "0x000d")
    vendor = ask(two_level, "h3", "smpquery", "mlnxextportinfo", lid["leaf1"], 7)
    assert (vendor["LinkSpeedSupported"], vendor["LinkSpeedActive"]) == ("0x01", "0x00")


def test_smpquery_of_tables(two_level, lid):
    for address, capacity in [((lid["h4"],), 128), ((lid["leaf1"], 0), 8), ((lid["leaf1"], 1), 32)]:
        text = two_level.out("h3", "smpquery", "pkeys", *address)
        assert re.findall(r"0x\w{4}", text) == ["0xffff"] + ["0x0000"] * (capacity - 1)
    assert (
        two_level.out("h3", "smpquery", "sl2vl", lid["leaf1"], 1).count("out  1: | 0| 1| 2|") == 9
    )
    assert "LowCap 8 HighCap 8" in two_level.out("h3", "smpquery", "vlarb", lid["h4"])


def test_lid_routed_part_before_a_directed_one(two_level, lid):
    for start, path, end in [
        ("leaf4", "0,2", "h11"),
        ("spine2", "0,3,1", "h7"),
        ("leaf2", "0,7,1,3", "h3"),
    ]:
        text = two_level.out("h3", "smpquery", "-c", "nodedesc", lid[start], path)
        assert text.endswith(f".{end}\n")


def test_what_a_node_lacks_is_refused_with_the_right_status(two_level, lid):
    assert refusal(two_level, "h3", "smpquery", "switchinfo", lid["h4"]) == 0x0C
    assert refusal(two_level, "h3", "smpquery", "portinfo", lid["leaf1"], 9) == 0x1C
    assert "SMP status: 0x800c" in two_level.out("h3", "smpdump", "-D", "0,1", "0x1a")


def test_smpdump(two_level, lid):
    assert two_level.out("h3", "smpdump", "-s", lid["spine2"], "0x10").strip("\0\n") == "spine2"
    assert two_level.out("h3", "smpdump", "-D", "0,1", "0x11").startswith("0101 0208")
    assert two_level.out("h3", "smpdump", lid["h3"], "0x14").startswith("0000 0000 0010 0006 0000")


def test_ibroute(two_level, lid):
    def exits(*words):
        text = two_level.out("h3", "ibroute", *words)
        return {int(a, 16): int(b) for a, b in re.findall(r"^(0x\w{4}) (\d{3})", text, re.M)}

    table = exits(lid["leaf1"])
    assert set(table) == set(lid.values())
    assert [table[lid[name]] for name in ("leaf1", "h1", "h2", "h3", "spine1", "spine2")] == [
        0,
        1,
        2,
        3,
        7,
        8,
    ]
    assert exits("-n", "-D", "0,1") == exits("-G", LEAF1) == table
    assert exits("-a", lid["leaf1"]) == {0: 255, **table}
    assert exits(lid["leaf1"], 3, 5) == {each: table[each] for each in (3, 4, 5)}


@pytest.mark.parametrize("words", [["dump_fts"], ["dump_fts", "-n"], ["dump_lfts"]])
def test_dumps_of_unicast_tables(two_level, words):
    assert two_level.out("h3", *words).count("20 valid lids dumped") == 6


def test_ibtracert(two_level, lid):
    way = route(two_level, "h5", lid["h3"], lid["h12"])
    assert way in (["leaf1", spine, "leaf4", "h12"] for spine in ("spine1", "spine2"))
    assert route(two_level, "h5", "-G", H3_PORT, "0x100001") == ["leaf1", "h1"]
    assert two_level.out("h3", "ibtracert", "-n", lid["h3"], lid["h12"]).count("->") == 4


@pytest.mark.parametrize(
    ("words", "count"),
    [
        (["NR"], 20),
        (["PIR"], 68),
        (["LR"], 44),
        (["PR"], 400),
        (["LFTR"], 6),
        (["SWIR"], 6),
        (["SMIR"], 1),
        (["GIR"], 13 + 6 + 4),
        (["MCMR"], 1),
        (["-s"], 1),
        (["-x"], 44),
        (["-g"], 1),
        (["-S"], 0),
        (["-I"], 0),
        (["PKTR", "--smkey", "1"], 13 * 4 + 2 + 6 + 30),
        (["VLAR"], 4 * 68),
        (["SL2VL"], 14 + 6 * 9 * 9),
    ],
)
def test_saquery_counts(two_level, words, count):
    text = two_level.out("h3", "saquery", *words)
    assert len(re.findall(r"^\w+ ?Record (?:group )?dump", text, re.M)) == count


def test_saquery_values(two_level, lid):
    assert two_level.out("h3", "saquery", "-l", "h7").strip() == str(lid["h7"])
    assert two_level.out("h3", "saquery", "-O", lid["h7"]).strip() == "h7"
    assert two_level.out("h3", "saquery", "-U", H3_PORT).strip() == "h3"
    assert two_level.out("h3", "saquery", "-G", "h3").strip() == "0x0000000000100006"
    assert two_level.out("h3", "saquery", "-L", "h2").split() == [str(lid["h2"]), str(lid["h2/2"])]
    assert two_level.out("h3", "saquery", "-D").count('"h') == 13
    assert re.search(r"Class version\.+2", two_level.out("h3", "saquery", "-c"))
    for target, mtu in [("h12", "0x85"), ("rt1", "0x84")]:
        text = two_level.out("h3", "saquery", "--src-to-dst", f"{lid['h3']}:{lid[target]}")
        (path,) = records(text)
        assert (path["mtu"], path["rate"], path["pkey"]) == (mtu, "0x90", "0xFFFF")


def test_a_node_name_map_renames(two_level, lid, tmp_path):
    (tmp_path / "names").write_text(f'{LEAF1} "first leaf"\n')
    for tool, *words in [
        ("ibnetdiscover",),
        ("iblinkinfo",),
        ("ibroute", lid["leaf1"]),
        ("ibtracert", lid["h3"], lid["h1"]),
        ("smpquery", "nodedesc", lid["leaf1"]),
        ("ibqueryerrors", "--counters"),
    ]:
        assert "first leaf" in two_level.out(
            "h3", tool, "--node-name-map", tmp_path / "names", *words
        )


def perl_tool(fabric, directory, name, *words):
    """Runs it with its cache in that directory instead of the machine's."""
    script = "$IBswcountlimits::cache_dir = shift; $0 = shift; do $0; die $@ if $@"
    return fabric.out(
        "h3", "perl", "-MIBswcountlimits", "-e", script, directory, shutil.which(name), *words
    )


def test_ibfindnodesusing(two_level, tmp_path):
    text = perl_tool(two_level, tmp_path, "ibfindnodesusing", "-R", LEAF1, 7)
    assert re.search(r'"leaf1".*==>>.*spine1', text)
    assert re.search(r"<<==.*\n *h1-3", text)


def test_ibidsverify(two_level, tmp_path):
    assert perl_tool(two_level, tmp_path, "ibidsverify", "-R") == ""
    assert (tmp_path / "ibnetdiscover--.topology").read_text().count("\nSwitch") == 6


def test_check_lft_balance(two_level, tmp_path):
    (tmp_path / "tables").write_text(two_level.out("h3", "dump_lfts"))
    two_level.run("h3", "ibnetdiscover", "--cache", tmp_path / "cache")
    text = two_level.out(
        "h3", "check_lft_balance", "-v", "-l", tmp_path / "tables", "-i", tmp_path / "cache"
    )
    assert text.count("Switch Port Usage") == 6
    leaf3 = text[text.index("leaf3") :]
    uplinks = [int(re.search(rf"Port 00{port}: (\d+)", leaf3)[1]) for port in (7, 8)]
    assert sum(uplinks) == 11  # The other leaves' adapter ports, and the router.


def test_ibdiagnet(two_level, tmp_path):
    text = two_level.out("h3", "ibdiagnet", "-csv", "-o", tmp_path)
    assert (
        re.findall(r"\d+ nodes \(.*?\) discovered", text)[-1]
        == "18 nodes (6 Switches & 12 CA-s) discovered"
    )
    assert "PKey:0x7fff Hosts:14 full:14 limited:0" in text
    assert "-E-" not in text
    assert len((tmp_path / "ibdiagnet.lst").read_text().splitlines()) == 22
    # Each line of this file repeats those before it.
    devices = (tmp_path / "ibdiagnet.dev_info_csv").read_text().splitlines()[-1]
    assert devices.count("MT_1870110032") == 6


def test_ibdiagpath(two_level, lid, tmp_path):
    text = two_level.out("h3", "ibdiagpath", "-d", "1,7,4,1", "-o", tmp_path)
    reached = [int(each, 16) for each in re.findall(r"-I- To: +lid=(\w+)", text)]
    assert reached == [lid[name] for name in ("leaf1", "spine1", "leaf4", "h10")]
    assert "-E-" not in text


def test_ibping_is_answered_only_where_a_server_runs(serve):
    fabric = serve("two-level", sm="opensm")
    lid = lids(fabric)

    def answering():
        script = "for lid; do ibping -f -c 2 $lid; done; true"
        text = fabric.out("h3", "sh", "-c", script, "sh", *lid.values())
        received = re.findall(r"2 packets transmitted, (\d) received", text)
        return {name for name, count in zip(lid, received, strict=True) if count == "2"}

    assert answering() == set()
    for host in ("h1", "h9", "spine2"):
        start_ping_server(fabric, host, "h3", lid[host])
    assert answering() == {"h1", "h9", "spine2"}
    assert "1 received" in fabric.out("h3", "ibping", "-f", "-c", 1, "-G", "0x100001")
    assert f"(Lid {lid['h9']}): time" in fabric.out("h3", "ibping", "-c", 1, lid["h9"])
    other_oui = fabric.run("h3", "ibping", "-f", "-c", 1, "-o", 5, lid["h9"], check=False)
    assert "0 received" in other_oui.stdout
    assert "SMINFO_MASTER" in fabric.out("h3", "sminfo")


def test_ibsysstat(serve):
    fabric = serve("two-level", sm="opensm")
    target = fabric.lid("h9")
    start_ping_server(fabric, "h9", "h3", target, "ibsysstat")
    name = fabric.out("h9", "uname", "-n").strip()
    assert fabric.out("h3", "ibsysstat", target, "host").startswith(name)
    assert fabric.out("h3", "ibsysstat", target, "cpu").startswith("cpu 0: model")


def test_multicast_reaches_the_members_and_nobody_else(serve):
    fabric = serve("two-level", sm="opensm")
    lid = lids(fabric)
    member = program("multicast_member")
    assert {fabric.out(host, member, "join").strip() for host in ("h3", "h4", "h5", "h12")} == {
        "0xc000"
    }

    def leaf_ports(name):
        text = fabric.out("h3", "ibroute", "-M", lid[name], "0xc000", "0xc000")
        row = re.search(r"^0xc000 (.*)$", text, re.M)
        return row[1].count("x") if row else 0

    def receivers(count):
        def read():
            return {
                name: int(fabric.sysfs(name, "counters/multicast_rcv_packets"))
                for name in lid
                if re.fullmatch(r"h\d+", name)
            }

        before = read()
        fabric.run("h3", member, "send", "0xc000", count)
        return {name: now - before[name] for name, now in read().items() if now != before[name]}

    def tree_is_complete():
        return all(
            fabric.run("h3", "ibtracert", "-m", "0xc000", lid["h3"], lid[host], check=False)
            .stdout.rstrip()
            .endswith(f'"{host}"')
            for host in ("h4", "h5", "h12")
        )

    wait_until(tree_is_complete, "the multicast tree")
    assert [leaf_ports(f"leaf{number}") for number in (1, 2, 3, 4)] == [2, 3, 0, 2]
    assert fabric.out("h3", "dump_mfts").count("1 valid mlids dumped") == 4
    assert fabric.out("h3", "saquery", "--smkey", 1, "-m").count("MCMemberRecord member dump") == 4
    assert fabric.out("h3", "saquery", "MFTR").count("MFT Record dump") >= 4
    assert receivers(5) == {"h4": 5, "h5": 5, "h12": 5}
    sent = values(fabric.out("h3", "perfquery", "-x"))["PortMulticastXmitPkts"]
    assert sent == "5"

    fabric.run("h5", member, "leave")
    wait_until(lambda: leaf_ports("leaf2") == 2, "h5 to leave the tree")
    assert receivers(2) == {"h4": 2, "h12": 2}
