"""What the tests of the connection manager and of jobs share."""

import os
import subprocess
from pathlib import Path

import pytest
from harness import PATIENCE, wait_until
from recordings import ctl


def installed(variable, what):
    if not os.environ.get(variable):
        pytest.skip(f"{variable} does not name the prefix of {what}")
    return Path(os.environ[variable])


def mpi_environment():
    """conda's mpicc would call a compiler of conda's."""
    folder = installed("IBTWIN_MPI", "Open MPI and UCX") / "bin"
    return {**os.environ, "PATH": f"{folder}:{os.environ['PATH']}", "OMPI_CC": "cc"}


def listening(fabric, host, *words):
    """Starts a server, and waits until the connection manager has its listener."""
    server = fabric.spawn(host, *words, stderr=subprocess.STDOUT)
    wait_until(
        lambda: (
            server.poll() is not None
            or any(each["state"] == "listening" for each in ctl(fabric, "cm-ids", host))
        ),
        "the listener",
    )
    return server


def output_of(process):
    output = process.communicate(timeout=PATIENCE)[0]
    assert process.returncode == 0, output
    return output
