import contextlib

import pytest
from harness import Served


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
