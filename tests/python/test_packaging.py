"""What users install: a wheel, the git repository through pip, and the CMake package."""

import os
import shutil
import sys

import pytest
from harness import BUILD, ROOT, call

SCENARIOS = """
import ibtwin, pytest

@pytest.mark.fabric(ibtwin.fat_tree(leaves=4, spines=2, hosts_per_leaf=8), sm="opensm", seed=1)
@pytest.mark.parametrize("far", range(24, 32))
def test_reroute(fabric, far):
    uplink = fabric.route("host1", f"host{far}").links[1]
    uplink.unplug()
    fabric.wait_until(lambda: fabric.reachable("host1", f"host{far}"), timeout=60)
    assert uplink not in fabric.route("host1", f"host{far}").links
    assert fabric["host1"].run("saquery", "NR", check=True).stdout.count("NodeRecord dump") == 38
"""

SETTINGS = os.environ.get("IBTWIN_WHEEL_SETTINGS")
slow = pytest.mark.skipif(SETTINGS is None, reason="builds the wheel, so only ./dev test runs it")


def try_installation(folder, requirement, environment):
    venv, work = folder / "venv", folder / "work"
    work.mkdir(parents=True)
    call(sys.executable, "-m", "venv", venv, env=environment)
    call(
        venv / "bin/pip",
        "install",
        "pytest",
        "pytest-xdist",
        requirement,
        env=environment,
        timeout=1200,
    )
    (work / "test_scenarios.py").write_text(SCENARIOS)
    quiet = {**environment, "PYTHONDONTWRITEBYTECODE": "1"}
    done = call(venv / "bin/pytest", "-n", 4, "-p", "no:cacheprovider", cwd=work, env=quiet)
    assert "8 passed" in done.stdout
    assert (
        "State: Active"
        in call(venv / "bin/ibtwin", "run", "--", "ibstat", cwd=work, env=quiet).stdout
    )
    assert [path.name for path in work.iterdir()] == ["test_scenarios.py"]
    assert len(list(venv.glob("lib/*/site-packages/ibtwin/py.typed"))) == 1


@slow
def test_the_wheel_and_the_repository_install(tmp_path):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    # Relative paths let both builds come out of the compiler's cache.
    environment |= {
        "CCACHE_BASEDIR": str(tmp_path),
        "TMPDIR": str(tmp_path),
        "SKBUILD_CMAKE_DEFINE": SETTINGS,
        "SKBUILD_BUILD_DIR": "build/release",
    }
    call(
        sys.executable,
        "-m",
        "pip",
        "wheel",
        "-w",
        tmp_path,
        f"git+file://{ROOT}",
        env=environment,
        timeout=1200,
    )
    (wheel,) = tmp_path.glob("ibtwin-*.whl")
    try_installation(tmp_path / "from-wheel", wheel, environment)
    try_installation(tmp_path / "from-git", f"git+file://{ROOT}", environment)


def test_find_package_gives_scenarios_in_googletest(tmp_path):
    call("cmake", "--install", BUILD, "--prefix", tmp_path / "first")
    prefix = shutil.move(tmp_path / "first", tmp_path / "moved")
    call(
        "cmake",
        "-S",
        ROOT / "tests/consumer",
        "-B",
        tmp_path / "build",
        f"-DCMAKE_PREFIX_PATH={prefix}",
    )
    call("cmake", "--build", tmp_path / "build", timeout=600)
    assert "[  PASSED  ] 3 tests." in call(tmp_path / "build/consumer_test").stdout
