"""The packages in dist/, installed outside the checkout. `./dev portability` runs this file."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from harness import ROOT, call

README = (ROOT / "README.md").read_text()
PINGPONG = """{tool} -p {port} -n 10 -c &
    until ss -ltn | grep -q :{port}; do sleep 0.1; done
    ibtwin exec --host host7 -- {tool} -p {port} -n 10 -c host0
    wait; ibtwin ctl counters host7"""
# Neither the checkout nor a compiler is in reach of what is installed.
BARE = {"PATH": "/usr/bin:/usr/sbin", "CC": "false", "CXX": "false"} | {
    name: value for name, value in os.environ.items() if name.startswith("PIP_") or name == "HOME"
}


@pytest.fixture(scope="module")
def wheel():
    (path,) = ROOT.glob("dist/ibtwin-*-cp{}{}-manylinux_2_28_*.whl".format(*sys.version_info))
    return path


@pytest.fixture(scope="module")
def venv(wheel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("venv")
    call(sys.executable, "-m", "venv", folder, env=BARE)
    call(folder / "bin/pip", "install", "--no-index", wheel, env=BARE)
    return folder


@pytest.fixture(scope="module")
def deb(tmp_path_factory):
    folder = tmp_path_factory.mktemp("deb")
    call("dpkg-deb", "--extract", *ROOT.glob("dist/ibtwin_*.deb"), folder)
    return folder / "usr"


def assert_pingpong_works(prefix, tool, port):
    script = PINGPONG.format(tool=tool, port=port)
    text = call(prefix / "bin/ibtwin", "run", "--", "sh", "-ec", script, env=BARE, cwd="/").stdout
    assert text.count("10 iters in") == 2
    assert 4 * int(re.search(r"port_rcv_data: (\d+)", text)[1]) > 10 * 4096


@pytest.mark.parametrize("package", ["venv", "deb"])
def test_opensm_the_diagnostics_and_verbs(package, request):
    prefix = request.getfixturevalue(package)
    run = (prefix / "bin/ibtwin", "run", "--sm", "opensm", "--shared-clock", "--")
    assert call(*run, "saquery", "NR", env=BARE, cwd="/").stdout.count("NodeRecord dump") == 14
    assert_pingpong_works(prefix, "ibv_rc_pingpong", 18601)


def test_the_wheel_s_shim_works_under_glibc_2_28(venv):
    libraries = Path(os.environ["IBTWIN_OLD_GLIBC"], "lib64")
    tools = Path(os.environ["IBTWIN_NEW_TOOLS"])
    loader = f"{libraries}/ld-2.28.so --library-path {libraries}:{tools}/lib"

    def output(line):
        return call(venv / "bin/ibtwin", "run", "--", *f"{loader} {line}".split(), env=BARE).stdout

    assert "version 2.28" in output(libraries / "libc.so.6")
    assert "State: Active" in output(tools / "sbin/ibstat")
    assert output(tools / "sbin/ibnetdiscover").count("\nCa\t") == 8
    assert_pingpong_works(venv, f"{loader} {tools}/bin/ibv_rc_pingpong", 18602)


def test_the_wheel_names_no_folder_of_the_builder(venv):
    (package,) = venv.glob("lib/*/site-packages/ibtwin")
    binaries = [package / "bin/ibtwin", *package.rglob("*.so")]
    assert len(binaries) == 5
    assert [path for path in binaries if bytes(ROOT) in path.read_bytes()] == []


def test_the_readme_s_ci_job(wheel, tmp_path):
    """Its lines for apt are left out, once their packages are seen to be there."""
    lines = re.findall(r"^    - (.*)", README, re.M)
    call("dpkg-query", "--status", *lines[1].split()[4:])
    (tmp_path / "vendor").mkdir()
    shutil.copy(wheel, tmp_path / "vendor")
    (tmp_path / "my-tool").symlink_to("/usr/sbin/saquery")
    test = re.search(r"```python\n(.*?)```", README, re.S)[1]
    (tmp_path / "test_mine.py").write_text(f"import pytest\n{test}")
    script = "\n".join(lines[2:]).replace("/tmp/venv", str(tmp_path / "venv"))
    assert "1 passed" in call("sh", "-ec", script, cwd=tmp_path, env=BARE).stdout


def test_the_deb_has_a_man_page_and_completion(deb):
    (page,) = deb.glob("share/man/man1/ibtwin.1*")
    shown = call("man", "--warnings", "-l", page, env=BARE | {"MANWIDTH": "200"})
    assert shown.stderr == ""
    for text in ("ibtwin topo diff", "-t,--topology", "flap PORT [--count COUNT]"):
        assert text in shown.stdout
    script = f"source {deb}/share/bash-completion/completions/ibtwin; complete -p ibtwin"
    assert "-F _ibtwin" in call("bash", "-c", script).stdout
