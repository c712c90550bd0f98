"""Run with IBTWIN_BUILD naming a build folder, which also provides the `ibtwin` package."""

import contextlib
import os
import sys

import pytest
from harness import BUILD, Served

sys.path.insert(0, str(BUILD / "python"))
os.environ["PYTHONPATH"] = str(BUILD / "python")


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
