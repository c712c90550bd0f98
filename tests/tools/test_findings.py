"""Each misuse is explained, and correct programs are left alone."""

import pytest
from harness import ibtwin, program, wait_until
from raw_umad import APP, GET, GET_TABLE, NEVER, SA, SEND, Agent, mad, own_lid, script
from recordings import EXAMPLES, ctl


def found(fabric):
    return [(each["kind"], each["process"], each["count"]) for each in ctl(fabric, "findings")]


def only_message(fabric, kind):
    (finding,) = ctl(fabric, "findings")
    assert finding["kind"] == kind
    return finding["message"]


def test_run_ends_with_a_summary_and_strict_fails():
    def run(*words):
        return ibtwin("run", "-t", "two-level", "--host", "h3", *words, check=False)

    done = run("--", program("short_buffer"))
    assert done.returncode == 0
    assert done.stderr.startswith(
        "ibtwin: 1 finding:\n  short_buffer on h3, 2 times [short-buffer]: "
        "Read a message of 356 bytes into a buffer of 256 again and again."
    )
    assert run("--strict", "--", program("short_buffer")).returncode == 1
    assert run("--strict", "--", "sh", "-c", f"{program('short_buffer')}; exit 7").returncode == 7
    clean = run("--strict", "--", "saquery", "NR")
    assert (clean.returncode, clean.stderr) == (0, "")


def test_outstanding_ids_and_invalid_routes(serve):
    fabric = serve(EXAMPLES / "row-with-adapter.net", sm="none")
    fabric.run("near", program("duplicate_tid"))
    broken, duplicate, refused = ctl(fabric, "findings")
    assert (duplicate["kind"], duplicate["count"], duplicate["host"]) == (
        "duplicate-tid",
        100,
        "near",
    )
    assert "Get(SMInfo) with transaction id 0x1 " in duplicate["message"]
    assert broken["kind"] == refused["kind"] == "invalid-directed-route"
    assert "0,1,2, and it was dropped at middle:1" in broken["message"]
    assert "cannot be a middle hop" in refused["message"]


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("0,2", "Start the path with 0,1"),
        ("0,1,99", "dropped at leaf1:3: its directed route names"),
    ],
)
def test_a_mistyped_route(serve, path, words):
    fabric = serve(sm="builtin", options=("--skip-timeouts",))
    fabric.run("h3", "smpquery", "-D", "nodeinfo", path, check=False)
    assert words in only_message(fabric, "invalid-directed-route")


def test_a_response_with_a_timeout(serve):
    fabric = serve()
    fabric.run("h3", program("trap_reports"))
    assert found(fabric) == [("response-with-timeout", "trap_reports", 1)]
    assert "ReportResp(Notice) with a timeout of 100 ms" in only_message(
        fabric, "response-with-timeout"
    )


@pytest.mark.parametrize("sm", ["opensm", "builtin"])
def test_a_group_without_a_p_key(serve, sm):
    fabric = serve(sm=sm)
    fabric.run("h3", program("multicast_p_key"))
    assert only_message(fabric, "sa-refused").startswith(
        "The SA refused Set(MCMemberRecord) with status 0x0200 (request invalid). "
        "The record's P_Key field is 0"
    )


def test_a_queue_that_is_never_read(serve):
    def flood(reads):
        server = Agent(method=SEND)
        for _ in range(1000):
            server.send(mad(APP, SEND), own_lid())
        for _ in range(reads):
            server.receive()

    fabric = serve(sm="builtin")
    fabric.run("h3", *script(flood, 1000))
    assert found(fabric) == []
    fabric.run("h3", *script(flood, 0))
    assert "in which 1000 messages were waiting" in only_message(fabric, "unread-queue")


def test_a_long_reply_to_an_agent_without_rmpp(serve):
    def ask(lid):
        client = Agent(SA)
        client.send(mad(SA, GET_TABLE), lid, timeout=NEVER)
        print(len(client.receive().mad))
        input()

    fabric = serve(sm="builtin")
    client = fabric.spawn("h3", *script(ask, fabric.lid("h1")))
    assert client.stdout.readline() == "256\n"
    wait_until(lambda: found(fabric), "a finding while the program runs")
    assert "first segment of sa GetTableResp(NodeRecord)" in only_message(
        fabric, "reply-needs-rmpp"
    )


def test_a_p_key_in_place_of_its_index(serve):
    def send():
        Agent().send(mad(APP, GET), 1, p_key_index=0xFFFF)

    fabric = serve(sm="builtin")
    fabric.run("h3", *script(send))
    assert "P_Key table of h3:1" in only_message(fabric, "unused-p-key-index")


@pytest.mark.parametrize(
    "words",
    [("smpquery", "nodeinfo", "5"), ("perfquery", "5"), ("ibping", "-c1", "5")],
)
def test_a_newcomer_without_an_sm_gets_a_hint(words):
    done = ibtwin("run", "--sm", "none", "--skip-timeouts", "--", *words, check=False)
    assert f"\n  {words[0]} on " in done.stderr
    assert "[no-sm]" in done.stderr
    assert "Start opensm, or use --sm builtin" in done.stderr


def test_a_tool_that_gives_up_without_an_sm_gets_the_hint_too():
    def errors(*words):
        return ibtwin("run", "--sm", "none", "--strict", "--", *words, check=False).stderr

    assert "ibtwin: no subnet manager has brought host0:1 up" in errors("saquery")
    assert errors("false") == errors("iblinkinfo") == ""


def test_the_sa_goes_with_its_sm(serve):
    fabric = serve(sm="none", options=("--skip-timeouts",))
    fabric.opensm("h1", "--once").process.wait()
    fabric.run("h3", "smpquery", "nodeinfo", fabric.lid("h7"))
    assert found(fabric) == []
    fabric.run("h3", "saquery", "NR", check=False)
    assert "where the subnet manager no longer runs" in only_message(fabric, "no-sm")


def test_an_sa_request_to_another_lid(serve):
    def ask(lid):
        Agent(SA).send(mad(SA, GET), lid)

    fabric = serve(sm="builtin")
    fabric.run("h3", *script(ask, fabric.lid("h7")))
    assert only_message(fabric, "no-sm").endswith(f"sm_lid, which is {fabric.lid('h1')}.")


def test_a_fault_is_not_the_programs_fault(serve):
    fabric = serve(sm="builtin", options=("--skip-timeouts",))
    lid = fabric.lid("h7")
    ctl(fabric, "unplug", "h7")
    ctl(fabric, "respond", "busy", "--class", "sa")
    for host, *words in [("h3", "perfquery", lid), ("h7", "saquery"), ("h3", "saquery")]:
        assert fabric.run(host, *words, check=False).returncode != 0
    assert found(fabric) == []


DIAGNOSTICS = """
ibstat; ibstatus; ibaddr; ibaddr -g $FAR; ibaddr -G 0x100001; sminfo; sminfo -D 0,1,1
ibnetdiscover; ibnetdiscover -p; iblinkinfo; ibhosts; ibswitches; ibrouters; ibnodes
ibqueryerrors; ibqueryerrors --data --details -r; ibqueryerrors --skip-sl -k -K
ibroute $LEAF; ibroute -M $LEAF; dump_fts; dump_fts -M; ibtracert $FAR 1
ibtracert -G 0x100001 0x100006
perfquery; perfquery -x $FAR; perfquery -a $LEAF; perfquery -R $FAR; perfquery -G 0x100001
ibportstate $LEAF 1; ibportstate -D 0,1 3 query; smpdump -D 0,1 0x11; smpdump $FAR 0x15
ibccquery CongestionInfo $FAR; vendstat -N $FAR; ibping -c 3 -f $FAR; ibsysstat $FAR host
for each in nodeinfo nodedesc portinfo switchinfo pkeys sl2vl vlarb; do smpquery $each $LEAF; done
for each in NR PIR SL2VL VLAR IIR LR SWIR SMIR GIR MCMR LFTR MFTR SR CPI; do saquery $each; done
for each in -p -s -g -m -c -I -x -D -S; do saquery $each; done
saquery --smkey 1 PKTR; saquery NR 999; saquery -L h7; saquery --src-to-dst 1:$FAR
"""


@pytest.mark.parametrize("sm", ["opensm", "builtin"])
def test_the_diagnostics_give_no_finding(serve, sm):
    fabric = serve(sm=sm)
    far = fabric.lid("h7")
    fabric.spawn("h7", "ibping", "-S")
    fabric.spawn("h7", "ibsysstat", "-S")
    wait_until(lambda: " 1 received" in fabric.out("h3", "ibping", "-fc1", far, check=False))
    wait_until(lambda: fabric.run("h3", "ibsysstat", far, "host", check=False).returncode == 0)
    leaf = ctl(fabric, "port", "leaf1")["lid"]
    ctl(fabric, "trace-start", "--method", "GetResp")
    fabric.run("h3", "sh", "-ec", f"FAR={far}; LEAF={leaf}; {DIAGNOSTICS}")
    assert ctl(fabric, "findings") == []
    assert {each["class"] for each in ctl(fabric, "trace")} == {
        *("subnet", "directed", "sa", "performance", "congestion", "vendor", "0x32", "0x33")
    }
