"""Run with IBTWIN_BUILD naming a build folder, which also provides the `ibtwin` package."""

import contextlib
import os
import sys

import pytest
from harness import BUILD, Served

sys.path.insert(0, str(BUILD / "python"))
os.environ["PYTHONPATH"] = str(BUILD / "python")


def fail_if_skipped_unexpectedly(report):
    """CI names the reasons that it expects, so that a missing tool cannot hide a test."""
    expected = os.environ.get("IBTWIN_EXPECTED_SKIPS")
    if expected is None or not report.skipped or hasattr(report, "wasxfail"):
        return
    reason = report.longrepr[2]
    if not any(line and line in reason for line in expected.splitlines()):
        report.outcome, report.longrepr = "failed", f"{reason}\nThis skip is not expected here."


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    fail_if_skipped_unexpectedly((yield).get_result())


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_make_collect_report():
    fail_if_skipped_unexpectedly((yield).get_result())


@pytest.fixture
def serve():
    """Starts fabrics that end with the test."""
    with contextlib.ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(Served(*arguments, **options))


@pytest.fixture(scope="session")
def two_level():
    """two-level.net with OpenSM on h1, for tests that change nothing."""
    with Served("two-level") as fabric:
        yield fabric
