"""The `fabric` fixture and marker. pytest loads this by itself once the package is installed."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Callable, Generator, Iterator, Sequence
from pathlib import Path
from typing import Any, NoReturn

import pytest

from ibtwin import crashes, exploring
from ibtwin._core import Error
from ibtwin.connection import Connection
from ibtwin.exploring import Exploration
from ibtwin.fabric import Fabric
from ibtwin.parts import Node

FABRIC = pytest.StashKey[Fabric]()
FOLDERS = pytest.StashKey[pytest.TempPathFactory]()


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
    config.addinivalue_line("markers", "opensm_may_crash: a crash of OpenSM does not fail the test")
    config.addinivalue_line("markers", "shards(n): split the campaign of `explore` into n tests")
    crashes.hold_messages()


def skip_on_hardware(request: str) -> NoReturn:
    pytest.skip(f"needs the simulator for `{json.loads(request)['command']}`")


class RealMachine(Connection):
    def __init__(self) -> None:
        super().__init__(skip_on_hardware, "")

    def host_of(self, node: str) -> str:
        return node

    def command(self, host: str, words: Sequence[str], mount: bool = False) -> list[str]:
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
def fabric(
    request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[Fabric]:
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
    request.node.stash[FOLDERS] = tmp_path_factory
    with running:
        yield running


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    marker = metafunc.definition.get_closest_marker("shards")
    if marker is not None and "explore" in metafunc.fixturenames:
        count = marker.args[0]
        shards = [(number + 1, count) for number in range(count)]
        metafunc.parametrize("explore", shards, indirect=True, ids="shard{0[0]}".format)


@pytest.fixture
def explore(request: pytest.FixtureRequest, tmp_path: Path) -> Callable[..., Exploration]:
    """`ibtwin.explore` for the test's shard. It fails the test if it finds a failure."""
    if request.config.getoption("ibtwin_hardware"):
        pytest.skip("needs the simulator to explore")

    def run(*arguments: Any, **options: Any) -> Exploration:
        options.setdefault("out", tmp_path / "failures")
        options.setdefault("shard", getattr(request, "param", (1, 1)))
        # pytest-xdist already keeps all cores busy.
        options.setdefault("jobs", 1 if hasattr(request.config, "workerinput") else None)
        if (seed := request.config.getoption("ibtwin_seed")) is not None:
            options["seed"] = seed
        found = exploring.explore(*arguments, **options)
        if found.failures:
            pytest.fail(str(found), pytrace=False)
        return found

    return run


def keep_logs(fabric: Fabric, item: pytest.Item) -> str:
    """Copies them to where pytest keeps the files of its last few runs."""
    managers = [] if isinstance(fabric, Hardware) else fabric.opensms
    if not managers:
        return ""
    folder = item.stash[FOLDERS].mktemp("opensm")
    for manager in managers:
        (folder / f"opensm{manager.number}.log").write_text(manager.log)
        (folder / f"opensm{manager.number}.output").write_text(manager.output)
    return f"OpenSM's logs and output are in {folder}\n"


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, None]:
    report = (yield).get_result()
    crashed = "\n".join(crashes.take_messages())
    if crashed and not report.failed and not item.get_closest_marker("opensm_may_crash"):
        report.outcome, report.longrepr = "failed", crashed
    elif crashed:
        report.sections.append(("OpenSM", crashed))
    if report.failed and FABRIC in item.stash:
        fabric = item.stash[FABRIC]
        with contextlib.suppress(Error):  # The test may have closed it.
            report.sections.append(("ibtwin", fabric._connection.recap() + keep_logs(fabric, item)))
