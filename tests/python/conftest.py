import contextlib

import ibtwin
import pytest


@pytest.fixture
def start():
    """Starts fabrics that end with the test."""
    with contextlib.ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(
            ibtwin.Fabric(*arguments, **options)
        )
