"""The `fabric` fixture and marker. pytest loads this by itself once the package is installed."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Generator, Iterator, Sequence
from typing import Any, NoReturn

import pytest

from ibtwin._core import Error
from ibtwin.connection import Connection
from ibtwin.fabric import Fabric
from ibtwin.parts import Node

FABRIC = pytest.StashKey[Fabric]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("ibtwin")
    group.addoption("--ibtwin-seed", type=int, metavar="N", help="the seed of every fabric")
    group.addoption(
        "--ibtwin-hardware",
        action="store_true",
        help="run the tests' programs on this machine's REAL InfiniBand devices, "
        "and skip the tests that need the simulator",
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "fabric(topology, sm=, opensm=, seed=, clock=): the arguments of the test's ibtwin.Fabric",
    )


def skip_on_hardware(request: str) -> NoReturn:
    pytest.skip(f"needs the simulator for `{json.loads(request)['command']}`")


class RealMachine(Connection):
    def __init__(self) -> None:
        super().__init__(skip_on_hardware, "")

    def host_of(self, node: str) -> str:
        return node

    def command(self, host: str, words: Sequence[str]) -> list[str]:
        # Debian keeps the InfiniBand tools off an ordinary user's PATH.
        folders = f"{os.environ.get('PATH', os.defpath)}:/usr/local/sbin:/usr/sbin:/sbin"
        return ["env", f"PATH={folders}", *words]

    def recap(self) -> str:
        return "on real hardware"


class Hardware(Fabric):
    """Every host is this machine. Whatever only a simulator can do or know skips the test."""

    def __getitem__(self, name: str) -> Node:
        return Node(self._connection, name)


@pytest.fixture
def fabric(request: pytest.FixtureRequest) -> Iterator[Fabric]:
    """A fabric of the test's own, as its `fabric` marker describes it."""
    marker = request.node.get_closest_marker("fabric")
    options = dict(marker.kwargs) if marker else {}
    if (seed := request.config.getoption("ibtwin_seed")) is not None:
        options["seed"] = seed
    running: Fabric
    if not request.config.getoption("ibtwin_hardware"):
        running = Fabric(*(marker.args if marker else ()), **options)
    elif options.get("sm") == "none" or options.get("clock") == "manual":
        pytest.skip("needs the simulator for a fabric without an SM, or the manual clock")
    else:
        running = Hardware._over(RealMachine())
    request.node.stash[FABRIC] = running
    with running:
        yield running


def crash_report(fabric: Fabric) -> str:
    """Empty unless one of its OpenSMs has crashed, or a sanitizer has reported on one."""
    with contextlib.suppress(Error):  # The test may have closed it.
        crashes = [] if isinstance(fabric, Hardware) else [sm.crash for sm in fabric.opensms]
        if any(crashes):
            return "\n".join(fabric._take_exit_messages() or filter(None, crashes))
    return ""


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, None]:
    report = (yield).get_result()
    if (
        report.when == "call"
        and FABRIC in item.stash
        and (crash := crash_report(item.stash[FABRIC]))
    ):
        if report.passed:
            report.outcome, report.longrepr = "failed", crash
        else:
            report.sections.append(("OpenSM", crash))
    if report.failed and FABRIC in item.stash:
        with contextlib.suppress(Error):  # The test may have closed it.
            report.sections.append(("ibtwin", item.stash[FABRIC]._connection.recap()))
