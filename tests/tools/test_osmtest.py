"""Unmodified osmtest against OpenSM. It prints PASS readily, so its files and log are read too."""

import pytest


def osmtest(fabric, *options):
    log = fabric.directory / "osmtest.log"
    log.unlink(missing_ok=True)
    done = fabric.run("h3", "osmtest", "-l", log, *options, timeout=300)
    assert "PASS" in done.stdout.splitlines()[-1], done.stdout
    return done.stdout + log.read_text()


@pytest.fixture
def inventoried(serve):
    fabric = serve()
    osmtest(fabric, "-f", "c")
    return fabric


def test_the_inventory_is_complete(inventoried):
    text = (inventoried.directory / "osmtest.dat").read_text()
    assert [text.count(f"DEFINE_{kind}\n") for kind in ("NODE", "PORT", "PATH")] == [20, 68, 400]


def test_validation_notices_a_wrong_inventory(inventoried):
    assert 'TEST "Validate Inventory" PASS' in osmtest(inventoried, "-f", "v")
    inventory = inventoried.directory / "osmtest.dat"
    inventory.write_text(inventory.read_text().replace("0x1017", "0x1018", 1))
    done = inventoried.run("h3", "osmtest", "-l", "log", "-f", "v", check=False)
    assert 'TEST "Validate Inventory" FAIL' in done.stdout


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ("-f a", "All Validations"),
        ("-f s", "Services Registration"),
        ("-f m", "Multicast"),
        ("-f m -M2", "Multicast"),
    ],
)
def test_flow(inventoried, options, name):
    assert f'TEST "{name}" PASS' in osmtest(inventoried, *options.split())


def test_the_qos_flow_reads_every_table(inventoried):
    osmtest(inventoried, "-f", "q")
    text = (inventoried.directory / "qos.txt").read_text()
    # Four blocks for each port; a map for each pair of a switch's ports, and one for each end port.
    assert text.count("VL_ARBITRATION_TABLE") == 68 * 4
    assert text.count("SLtoVL_MAP_TABLE") == 6 * 8 * 8 + 20


@pytest.mark.parametrize(
    ("stress", "expected"),
    [("-s2", "Querying 4002 large mixed queries"), ("-s3", "Querying 20016 Path Record queries")],
)
def test_stress(inventoried, stress, expected):
    assert expected in osmtest(inventoried, "-f", "f", stress)
