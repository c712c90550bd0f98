"""The built-in SA, asked the same as OpenSM on the same fabric.

Records are written as byte offsets from OpenSM's headers, not with our own layouts.
"""

import itertools
import random
import re
import struct
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pytest
from harness import ROOT, Served, program, records, wait_until

GET, SET, TABLE, MULTI, DELETE = 0x01, 0x02, 0x12, 0x14, 0x15
CLASS, INFORM, NODE, PORT, SL2VL, SWITCH, LFT, MFT, SM = 1, 3, 17, 18, 19, 20, 21, 23, 24
LINK, GUIDS, SERVICE, P_KEYS, PATH, VL_ARB, MEMBER = 0x20, 0x30, 0x31, 0x33, 0x35, 0x36, 0x38
MULTI_PATH, SUBSCRIPTION = 0x3A, 0xF3
PREFIX = bytes.fromhex("fe80000000000000")
BROADCAST = bytes.fromhex("ff12401bffff000000000000ffffffff")


def bits(*numbers):
    return sum(1 << number for number in numbers)


def record(*parts):
    """Each part is an offset and the bytes, or the one byte, to put there."""
    data = bytearray(200)
    for offset, value in parts:
        value = bytes([value]) if isinstance(value, int) else value
        data[offset : offset + len(value)] = value
    return bytes(data)


def u16(value):
    return struct.pack(">H", value)


@dataclass
class Answer:
    method: int
    status: int
    attribute: int
    rows: list

    def without(self, *spans):
        """With those (start, end) spans of each record blanked."""
        rows = [record((0, row), *((a, bytes(b - a)) for a, b in spans)) for row in self.rows]
        return Answer(self.method, self.status, self.attribute, sorted(rows))


class Client:
    def __init__(self, fabric, host):
        self.process = fabric.spawn(host, program("sa_client"))
        self.tids = itertools.count(1)

    def say(self, line):
        print(line, file=self.process.stdin, flush=True)
        return self.process.stdout.readline().strip()

    def ask(self, method, attribute, mask=0, data=b"", key=0, modifier=0):
        """None if it timed out. The order of records is policy, so they come sorted."""
        head = struct.pack(">4B4xQH2xI", 1, 3, 2, method, next(self.tids), attribute, modifier)
        head += struct.pack(">2xB9xQ4xQ", method == MULTI, key, mask)
        line = self.say("ask " + (head + data.ljust(200, b"\0")).hex())
        if line == "timeout":
            return None
        mad = bytes.fromhex(line)
        status, attribute, words = (int.from_bytes(mad[at : at + 2], "big") for at in (4, 16, 44))
        if status:
            rows = []
        elif method in (TABLE, MULTI):
            rows = [mad[at : at + 8 * words] for at in range(56, len(mad), 8 * words or 1)]
        else:
            rows = [mad[56:]]
        return Answer(mad[3], status, attribute, sorted(rows))

    def report(self):
        """The Notice of the next Report."""
        return bytes.fromhex(self.say("report"))[56:136]


class Twins:
    """Two equal fabrics, one under each SM."""

    def __init__(self, dump, *opensm_options):
        self.ours, self.theirs = Served(dump, "builtin"), Served(dump, "none")
        self.fabrics = (self.ours, self.theirs)
        self.clients = {}
        self.options = opensm_options

    def __enter__(self):
        try:
            self.opensm = self.theirs.opensm("h1", *self.options)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error):
        for fabric in self.fabrics:
            fabric.close()

    def on(self, host):
        if host not in self.clients:
            self.clients[host] = [Client(fabric, host) for fabric in self.fabrics]
        return self.clients[host]

    def ask(self, *request, host="h3", blank=(), **options):
        """Asserts that both give the same answer, and gives ours."""
        ours, theirs = (client.ask(*request, **options) for client in self.on(host))
        assert (ours and ours.without(*blank)) == (theirs and theirs.without(*blank)), request
        return ours

    def report(self, host):
        ours, theirs = (client.report() for client in self.on(host))
        # OpenSM leaves what the notice does not use as it found it in memory.
        details = slice(16, 32) if ours[5] < 128 else slice(8, 64)
        assert (ours[:8], ours[details], ours[64:]) == (theirs[:8], theirs[details], theirs[64:])
        return ours

    def lid(self, host):
        return u16(self.ours.lid(host))

    def gid(self, host):
        return bytes.fromhex(self.ours.sysfs(host, "gids/0").replace(":", ""))


@pytest.fixture(scope="module")
def dump():
    """two-level with LIDs that both SMs keep, and with h12 on a slow link."""
    text = (ROOT / "topologies" / "two-level.net").read_text()
    text = re.sub(r'("leaf4"\[3\]|"h12"\[1\]) # lid 0 4xEDR', r"\1 # lid 0 4xQDR", text)
    with Served(text, "builtin") as fabric:
        return fabric.out("h1", "ibnetdiscover")


@pytest.fixture(scope="module")
def twins(dump):
    """For tests that change nothing."""
    with Twins(dump) as pair:
        yield pair


@pytest.fixture
def fresh(dump):
    with Twins(dump) as pair:
        yield pair


def test_saquery_counts(serve):
    fabric = serve("two-level", "builtin")
    counts = {"NR": 20, "PIR": 68, "LR": 44, "PR": 400, "LFTR": 6, "SWIR": 6, "SMIR": 1, "MCMR": 1}
    for kind, count in counts.items():
        assert (
            len(re.findall(r"^\w[\w ]* dump:?$", fabric.out("h3", "saquery", kind), re.M)) == count
        ), kind


@pytest.mark.parametrize(
    "words",
    [
        *("-c", "-N", "-D", "-s", "-g", "-m", "-x", "-p", "-L h7", "-l h7", "-G h2", "-O 15"),
        *("-U 0x100006", "NR 3", "LR 14/7", "LR 14/1 1/1", "GIR 4/0", "--src-to-dst h3:h12"),
        "--sgid-to-dgid fe80::10:6-fe80::10:18",
        "PR --slid 4 --dlid 5 --mtu 0x43 --rate 0x07 --sl 3 --pkey 0xffff -r 1 -n 2",
        "MCMR --mlid 0xc000 --qkey 0xb1b --scope 2",
    ],
)
def test_saquery_prints_the_same(twins, words):
    ours, theirs = (fabric.out("h3", "saquery", *words.split()) for fabric in twins.fabrics)
    assert ours.strip()
    assert sorted(ours.splitlines()) == sorted(theirs.splitlines())


# Blanked: the port by which the SM came into a switch, an SM's activity, the routes it chose, and
# tables that OpenSM does not read without QoS. Others test those against the devices.
@pytest.mark.parametrize(
    ("attribute", "count", "blank"),
    [
        (NODE, 20, []),
        (LINK, 44, []),
        (PATH, 400, []),
        (GUIDS, None, []),
        (MEMBER, 1, []),
        (SM, 1, [(20, 24)]),
        (SWITCH, 6, [(22, 24)]),
        (LFT, 6, [(9, 29)]),
        (SL2VL, 500, [(8, 16)]),
        (VL_ARB, 272, [(8, 72)]),
        (PORT, 68, [(4, 68)]),
    ],
)
def test_whole_tables_and_each_component(twins, attribute, count, blank):
    rows = twins.ask(TABLE, attribute, blank=blank).rows
    assert len(rows) == count if count else len(rows) > 20
    components = {
        NODE: [0, *range(2, 15)],
        LINK: [1, 2],
        PATH: [2, 3, 4, 5, 11, 13, 15],
        MEMBER: [0, 2, 3, 6, 7, 12, 13, 14, 15, 16, 17],
        SM: [0, 2, 5, 6],
        SWITCH: [0],
        LFT: [0, 1],
        GUIDS: [0, 1],
    }.get(attribute, [0, 1, 2] if attribute != PORT else [0, 1])
    choose = random.Random(attribute)
    for _ in range(60):
        mask = bits(*(each for each in components if choose.random() < 0.35))
        one, other = choose.choice(rows), choose.choice(rows)
        cut = choose.choice([len(one), choose.randrange(len(one))])
        twins.ask(TABLE, attribute, mask, one[:cut] + other[cut:], blank=blank)
        if attribute != PATH:  # Which of many paths a Get picks is policy.
            twins.ask(GET, attribute, mask, one, blank=blank)


def test_port_info_and_its_components(twins):
    # OpenSM keeps nothing of a port that is down, so all queries are for active ones.
    active, local_port = bits(15), [(32, 33)]
    rows = twins.ask(TABLE, PORT, active, record((36, 4)), blank=local_port).rows
    assert len(rows) == 50
    for row, component in itertools.product(rows[::7], [3, 4, 6, 7, 8, 9, *range(11, 58)]):
        twins.ask(TABLE, PORT, active | bits(component), row, blank=local_port)
    is_sm = record((24, b"\0\0\0\2"))
    assert len(twins.ask(TABLE, PORT, bits(7), is_sm, modifier=1 << 31).rows) == 1
    assert twins.ask(TABLE, PORT, bits(7), is_sm).rows == []


def test_p_key_tables_need_the_key(twins):
    assert twins.ask(TABLE, P_KEYS).status == 0x0200
    assert len(twins.ask(TABLE, P_KEYS, key=1).rows) == 90
    assert len(twins.ask(TABLE, P_KEYS, bits(0, 1), twins.lid("h5") + u16(1), key=1).rows) == 1
    first = twins.ask(GET, P_KEYS, bits(0, 1), twins.lid("h5"), key=1).rows[0]
    assert first[8:12] == b"\xff\xff\0\0"


def test_statuses(twins):
    assert twins.ask(GET, NODE).status == 0x0400
    assert twins.ask(GET, NODE, bits(0), u16(999)).status == 0x0300
    assert twins.ask(TABLE, NODE, bits(0), u16(999)) == Answer(0x92, 0, NODE, [])
    # OpenSM leaves these unanswered.
    ours = twins.on("h3")[0]
    assert ours.ask(SET, NODE) == Answer(0x81, 0x000C, NODE, [])
    assert ours.ask(DELETE, PATH) == Answer(0x95, 0x000C, PATH, [])
    assert ours.ask(TABLE, 0x77) == Answer(0x92, 0x000C, 0x77, [])
    assert twins.ask(TABLE, CLASS).status == 0x0200
    assert twins.ask(GET, CLASS).rows[0][:2] == b"\1\2"
    assert twins.ask(TABLE, PATH, bits(0)).status == 0x0600
    mixed = record((24, twins.gid("h4")), (42, twins.lid("h5")))
    assert twins.ask(TABLE, PATH, bits(3, 5), mixed).status == 0x0200
    assert twins.ask(GET, CLASS, key=2) is None


def test_tables_show_what_the_devices_hold(dump):
    with Twins(dump, "--qos") as pair:
        (client,) = pair.on("h3")[1:]
        kinds = (LFT, SL2VL, VL_ARB)
        theirs = [client.ask(TABLE, kind).rows for kind in kinds]
    with Served(dump, "builtin") as fabric:
        fabric.opensm("h1", "--qos", "--once").process.wait()
        client = Client(fabric, "h3")
        ours = [client.ask(TABLE, kind).rows for kind in kinds]
    assert ours[0] == theirs[0]
    # OpenSM programs, and so knows, only ports that are up.
    for own, other in zip(ours[1:], theirs[1:], strict=True):
        known = [row for row in other if any(row[8:])]
        assert len(known) > 80
        assert set(known) <= set(own)


def select(twins, target, offset, component, selector, value, **options):
    data = record((40, twins.lid(target)), (42, twins.lid("h3")), (offset, selector << 6 | value))
    return twins.ask(GET, PATH, bits(4, 5, component, component + 1), data, **options).rows


def test_mtu_and_lifetime_selectors(twins):
    found = 0
    for target, selector in itertools.product(("h3", "h12"), range(4)):
        found += sum(len(select(twins, target, 54, 16, selector, mtu)) for mtu in range(7))
        found += sum(len(select(twins, target, 56, 20, selector, life)) for life in (2, 18, 19))
    assert found == 51


GIGABITS = dict(enumerate((2.5, 10, 30, 5, 20, 40, 60, 80, 120, 14, 56, 112, 168, 25, 100), 2))


@pytest.mark.parametrize(("target", "speed"), [("h4", 100), ("h12", 40)])
def test_rate_selectors(twins, target, speed):
    # OpenSM ranks 120 Gb/s below 100, and which lower rate it then offers is policy.
    for code in (3, 4, 5, 7, 8, 12, 13, 14, 16):
        asked = GIGABITS[code]
        assert bool(select(twins, target, 55, 18, 0, code)) == (speed > asked)
        assert bool(select(twins, target, 55, 18, 2, code)) == (speed == asked)
        (slower,) = select(twins, target, 55, 18, 1, code, blank=[(55, 56)])
        given = (GIGABITS | {19: 28, 20: 50})[slower[55] & 0x3F]
        assert given < asked and given <= speed
    assert select(twins, target, 55, 18, 2, 1) == []


def test_paths_with_lmc(dump):
    def widen(match):
        return f"{match[1]} lid {int(match[2]) * 2} lmc {int(match[1] == '#')}"

    wide = re.sub(r"(port 0|#) lid (\d+) lmc 0", widen, dump)
    with Twins(wide, "--lmc", "1") as pair:
        assert len(pair.ask(TABLE, PATH).rows) == (14 * 2 + 6) ** 2
        ends = ((8, pair.gid("h9")), (24, pair.gid("h3")))
        for count in range(6):
            rows = pair.ask(TABLE, PATH, bits(2, 3, 12), record(*ends, (49, count))).rows
            assert len(rows) == min(count, 4)
        second_lid = u16(pair.ours.lid("h9") + 1)
        assert pair.ask(GET, NODE, bits(0), second_lid).rows[0][:2] == pair.lid("h9")


def test_multi_paths(twins):
    gids = b"".join(twins.gid(host) for host in ("h3", "h4", "h7", "h11", "h12"))
    data = record((15, 2), (16, 3), (24, gids))
    assert len(twins.ask(MULTI, MULTI_PATH, bits(19, 20), data).rows) == 6
    fast = record((0, data), (11, 0x07))
    assert len(twins.ask(MULTI, MULTI_PATH, bits(12, 13, 19, 20), fast).rows) == 4
    assert twins.ask(MULTI, MULTI_PATH, bits(19), data).status == 0x0600
    assert twins.ask(MULTI, MULTI_PATH, bits(19, 20), record((0, data), (39, 0xEE))).status == 0x500


JOIN = bits(0, 1, 16)
CREATE = JOIN | bits(2, 6, 7, 12, 13)
GROUP = bytes.fromhex("ff120000000000000000000000000042")


def member(group, port, state=1, p_key=0xFFFF):
    return record((0, group), (16, port), (34, u16(0xB1B)), (40, u16(p_key)), (48, 0x20 | state))


def test_multicast(fresh):
    h3, h4, h12 = (fresh.gid(host) for host in ("h3", "h4", "h12"))
    assert fresh.ask(SET, MEMBER, JOIN, member(BROADCAST, h3)).rows[0][36:38] == b"\xc0\0"
    assert fresh.ask(SET, MEMBER, JOIN | bits(7), member(BROADCAST, h3, 1, 0)).status == 0x0200
    assert fresh.ask(SET, MEMBER, JOIN, member(GROUP, h3)).status == 0x0600
    assert fresh.ask(SET, MEMBER, CREATE, member(GROUP, h3, 2)).status == 0x0200
    assert fresh.ask(SET, MEMBER, CREATE, member(GROUP, h3, 1, 0x8123)).status == 0x0200
    assert fresh.ask(SET, MEMBER, CREATE, member(GROUP, h3)).rows[0][36:38] == b"\xc0\1"
    assert fresh.ask(SET, MEMBER, JOIN, member(GROUP, h12), host="h12").status == 0x0200
    assert fresh.ask(SET, MEMBER, JOIN, member(GROUP, h4, 2), host="h4").status == 0
    assert fresh.ask(SET, MEMBER, JOIN, member(GROUP, h4, 4), host="h4").rows[0][48] == 0x26
    assert fresh.ask(SET, MEMBER, JOIN, member(BROADCAST, h12)).status == 0
    assert len(fresh.ask(TABLE, MEMBER).rows) == 2
    members = fresh.ask(TABLE, MEMBER, key=1).rows
    assert [row[49] for row in members] == [0, 0, 0, 1]
    assert len(fresh.ask(TABLE, MEMBER, bits(1), member(GROUP, h3)).rows) == 2
    assert fresh.ask(GET, PATH, bits(2), record((8, GROUP))).rows[0][40:42] == b"\xc0\1"

    assert fresh.ask(DELETE, MEMBER, JOIN, member(GROUP, h4, 2)).status == 0x0200
    assert fresh.ask(DELETE, MEMBER, JOIN, member(GROUP, h4, 1), host="h4").status == 0x0200
    assert fresh.ask(DELETE, MEMBER, JOIN, member(GROUP, h4, 2), host="h4").rows[0][48] == 0x24
    assert fresh.ask(DELETE, MEMBER, JOIN, member(GROUP, h3)).status == 0
    assert len(fresh.ask(TABLE, MEMBER, key=1).rows) == 2


def test_multicast_tables(fresh):
    for host in ("h3", "h4", "h12"):
        fresh.ask(SET, MEMBER, JOIN, member(BROADCAST, fresh.gid(host)))
    for fabric in fresh.fabrics:
        source, target = (fabric.lid(host) for host in ("h4", "h12"))
        words = ("ibtracert", "-m", "0xc000", source, target)
        wait_until(lambda: '"h12"' in fabric.out("h3", *words, check=False))  # noqa: B023
    # Which spine carries the group is policy, so only the leaf's mask for its hosts is compared.
    row = fresh.ask(GET, MFT, bits(0, 1, 3), u16(14), blank=[(8, 10)]).rows[0]
    assert int.from_bytes(row[8:10], "big") in (bits(3, 7), bits(3, 8))


def test_services(fresh):
    def service(number, p_key=0xFFFF):
        names = ((32, b"secret"), (48, b"name%d" % number), (112, number))
        return record((7, number), (8, fresh.gid("h3")), (24, u16(p_key)), (31, 99), *names)

    assert fresh.ask(SET, SERVICE, bits(0, 1, 2, 4, 5, 6, 7), service(1)).status == 0
    assert fresh.ask(SET, SERVICE, bits(0, 1, 2, 6), service(2)).rows[0][28:32] == b"\xff" * 4
    assert fresh.ask(SET, SERVICE, bits(0), service(3)).status == 0x0200
    assert fresh.ask(SET, SERVICE, bits(0, 1, 2), service(3, 0x8123)).status == 0x0200
    assert [row[32:38] for row in fresh.ask(TABLE, SERVICE).rows] == [bytes(6)] * 2
    assert [row[32:38] for row in fresh.ask(TABLE, SERVICE, key=1).rows] == [b"secret"] * 2
    for component, count in ((0, 1), (1, 2), (6, 1), (7, 1), (8, 2)):
        assert len(fresh.ask(TABLE, SERVICE, bits(component), service(2)).rows) == count
    assert len(records(fresh.ours.out("h5", "saquery", "-S"))) == 2
    assert fresh.ask(DELETE, SERVICE, bits(0, 1, 2), service(1)).status == 0
    assert fresh.ask(DELETE, SERVICE, bits(0, 1, 2), service(1)).status == 0x0300


def test_alias_guids(fresh):
    alias = bytes.fromhex("0002c90300abcdef")
    own = record((0, fresh.lid("h3")), (16, alias))
    assert fresh.ask(SET, GUIDS, bits(0, 1, 5, 6), own).rows[0][16:27] == alias + b"\0\x14\5"
    assert fresh.ours.sysfs("h3", "gids/1") == "fe80:0000:0000:0000:0002:c903:00ab:cdef"
    taken = record((0, fresh.lid("h4")), (16, alias))
    assert fresh.ask(SET, GUIDS, bits(0, 1, 5), taken).rows[0][16:24] == bytes(8)
    assert fresh.ask(SET, GUIDS, bits(0, 1, 4), own).status == 0x0200
    assert fresh.ask(SET, GUIDS, bits(0, 5), own).status == 0x0600
    to_alias = record((8, PREFIX + alias), (42, fresh.lid("h4")))
    assert fresh.ask(GET, PATH, bits(2, 5), to_alias).rows[0][40:42] == fresh.lid("h3")
    assert fresh.ask(DELETE, GUIDS, bits(0, 1, 5), own).rows[0][16:24] == bytes(8)
    assert fresh.ask(GET, PATH, bits(2, 5), to_alias).status == 0x0300


def subscription(trap, subscribe=1):
    anything = ((16, b"\xff\xff"), (24, b"\xff\xff"), (33, b"\xff\xff\xff"))
    return record(*anything, (22, 1), (23, subscribe), (26, u16(trap)), (30, 1), (31, 18))


def test_subscriptions_and_reports(fresh):
    for host, trap in (("h4", 64), ("h4", 65), ("h5", 66), ("h5", 67), ("h6", 128)):
        assert fresh.ask(SET, INFORM, 0, subscription(trap), host=host).status == 0
    assert fresh.ask(SET, INFORM, 0, subscription(256)).status == 0x0200
    assert fresh.ask(SET, INFORM, 0, subscription(64, 0)).status == 0x0200
    assert len(fresh.ask(TABLE, SUBSCRIPTION, key=1).rows) == 5
    assert len(fresh.ask(TABLE, SUBSCRIPTION, bits(0), fresh.gid("h4")).rows) == 2

    for method, trap in ((SET, 66), (DELETE, 67)):
        fresh.ask(method, MEMBER, CREATE, member(GROUP, fresh.gid("h3")))
        notice = fresh.report("h5")
        assert (notice[4:6], notice[16:32]) == (u16(trap), GROUP)

    h9 = fresh.gid("h9")
    for operation, trap in (("disable", 65), ("enable", 64)):
        for fabric in fresh.fabrics:
            fabric.run("h1", "ibportstate", 16, 3, operation)
        assert fresh.report("h6")[4:12] == u16(128) + u16(16) + bytes(2) + u16(16)
        notice = fresh.report("h4")
        assert (notice[4:6], notice[16:32]) == (u16(trap), h9)

    assert fresh.ask(SET, INFORM, 0, subscription(64, 0), host="h4").status == 0
    assert len(fresh.ask(TABLE, SUBSCRIPTION).rows) == 4


def test_a_program_may_register_beside_the_manager(serve):
    fabric = serve("two-level", "builtin")
    client = Client(fabric, "h1")
    assert client.say("serve") == "ok"
    assert len(client.ask(TABLE, NODE).rows) == 20
    assert "SMINFO_MASTER" in fabric.out("h3", "sminfo")


def osmtest(fabric, flow, *options):
    output = fabric.out("h3", "osmtest", "-f", flow, "-t", "1000", *options)
    assert re.search(r'OSMTEST: TEST ".*" PASS', output), output[-3000:]
    return output


def test_osmtest_inventory_validation_and_all(serve):
    fabric = serve("two-level", "builtin")
    osmtest(fabric, "c")
    inventory = (fabric.directory / "osmtest.dat").read_text()
    counts = [inventory.count(f"DEFINE_{kind}\n") for kind in ("NODE", "PORT", "PATH")]
    assert counts == [20, 68, 400]
    for flow in "vaq":
        osmtest(fabric, flow)


def test_osmtest_services(fresh):
    # Each run waits ten seconds for a lease to end.
    with ThreadPoolExecutor() as pool:
        logs = pool.map(lambda fabric: osmtest(fabric, "s", "-v"), fresh.fabrics)
    ours, theirs = (re.findall(r"Expected and found (\d+)", log) for log in logs)
    assert ours == theirs
    assert len(ours) == 24


def test_osmtest_multicast(fresh):
    ours, theirs = (osmtest(fabric, "m") for fabric in fresh.fabrics)
    refusals = [re.findall(r"Remote error: ?(0x\w+)", output) for output in (ours, theirs)]
    assert refusals[0] == refusals[1]
    assert len(refusals[0]) > 10
    fresh.ask(TABLE, MEMBER, key=1, blank=[(0, 16)])
