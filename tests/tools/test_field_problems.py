"""The programs of docs/examples, each showing a symptom and then the correct usage."""

from harness import ROOT, program

EXAMPLES = ROOT / "docs" / "examples"


def test_a_long_reply_stays_queued_until_the_buffer_fits(serve):
    assert serve().out("h3", program("short_buffer")).splitlines() == [
        *["256 bytes offered: No space left on device, length 356"] * 3,
        "356 bytes offered: read, length 356, 300 data bytes intact",
    ]


def test_an_inventory_must_use_the_delivered_length(serve):
    assert serve(EXAMPLES / "dual-port.net").out("host", program("inventory")).splitlines() == [
        "NodeRecords: PayloadLengths 376 156",
        "  wrong: 256 bytes assumed, 1 records",
        "  right: 392 bytes delivered, 3 records of 112 bytes",
        "PortInfoRecords: PayloadLengths 2144 0 0 0 0 0 0 0 0 164",
        "  wrong: 256 bytes assumed, 2 records",
        "  right: 2000 bytes delivered, 27 records of 72 bytes",
    ]


def test_the_inventory_with_records_of_64_bytes(serve):
    fabric = serve(EXAMPLES / "dual-port.net", sm="none")
    fabric.opensm("host", "--once").process.wait()
    assert fabric.out("host", program("inventory"), "--responder").splitlines() == [
        "PortInfoRecords: PayloadLengths 1908 0 0 0 0 0 0 0 148",
        "  wrong: 256 bytes assumed, 3 records",
        "  right: 1784 bytes delivered, 27 records of 64 bytes",
    ]


def batches(outcome):
    return [
        "first batch: 100 sent, 0 EINVAL",
        "the same ids at once: 0 sent, 100 EINVAL",
        outcome,
        "the same ids afterwards: 100 sent, 0 EINVAL",
        "sending as a middle hop: Invalid argument",
    ]


def test_a_transaction_id_is_free_after_its_response(serve):
    fabric = serve(EXAMPLES / "row-with-switch.net", sm="none")
    assert fabric.spawn("far", program("duplicate_tid"), "--far").stdout.readline() == "listening\n"
    lines = fabric.out("near", program("duplicate_tid")).splitlines()
    assert lines == batches("100 responses, 0 timeouts")


def test_an_adapter_is_no_middle_hop_and_ids_are_free_after_their_timeout(serve):
    fabric = serve(EXAMPLES / "row-with-adapter.net", sm="none")
    lines = fabric.out("near", program("duplicate_tid")).splitlines()
    assert lines == batches("0 responses, 100 timeouts")


def test_a_response_sent_with_a_timeout_comes_back(serve):
    assert serve().out("h3", program("trap_reports")).splitlines() == [
        "Report of trap 66, answered with timeout 100: a read of 24 bytes with status 110",
        "Report of trap 67, answered with timeout 0: poll blocks",
    ]


def test_a_multicast_group_needs_a_p_key(serve):
    assert serve().out("h3", program("multicast_p_key")).splitlines() == [
        "P_Key 0x0000: status 0x0200",
        "P_Key 0xffff: status 0x0000",
    ]
