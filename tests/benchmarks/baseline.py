"""The build of the first release, which the rows for big jobs are measured against."""

import io
import os
import subprocess
import sys
import tarfile
from pathlib import Path

COMMIT = "2a4142c"
ROOT = Path(__file__).resolve().parents[2]


def build_baseline():
    """Gives its build folder. It is made from the repository's history, once."""
    folder = ROOT / "build" / f"baseline-{COMMIT}"
    source, build, finished = folder / "source", folder / "build", folder / "finished"
    if finished.exists():
        return build
    print(f"Building commit {COMMIT} in {folder}, which takes a few minutes.", file=sys.stderr)
    archive = subprocess.run(["git", "-C", ROOT, "archive", COMMIT], stdout=subprocess.PIPE)
    if archive.returncode != 0:
        sys.exit(f"commit {COMMIT} is not in this clone; fetch it, or name a build with --baseline")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(source)
    settings = {
        "CMAKE_BUILD_TYPE": "Release",
        "CMAKE_UNITY_BUILD": "ON",
        "IBTWIN_UNIT_TESTS": "OFF",
        "IBTWIN_PYTHON": "ON",
        "Python_EXECUTABLE": sys.executable,
    }
    options = [f"-D{name}={value}" for name, value in settings.items()]
    cores = str(len(os.sched_getaffinity(0)))
    for command in (
        ["cmake", "-S", source, "-B", build, "-G", "Ninja", *options],
        ["cmake", "--build", build, "--parallel", cores, "--target", "ibtwin", "_core"],
    ):
        subprocess.run(command, stdout=sys.stderr, check=True)
    finished.touch()
    return build
