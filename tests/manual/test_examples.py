"""Runs every example of the README and the manual, in a copy of docs/examples.

A block's language says how. One that follows a comment `<!-- tested by ... -->` is left to that.
"""

import os
import re
import shutil
import sys
from dataclasses import dataclass

import pytest
from cm_programs import mpi_environment
from harness import BUILD, IBTWIN, ROOT, call, ibtwin, program

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
STARTS_ITS_OWN = re.compile(r"ibtwin (run|serve|topo|what-if|explore|help)\b")
# What the manual's Python examples take for granted.
PRELUDE = "import subprocess\nimport ibtwin\nimport pytest\n"


@dataclass
class Block:
    place: str
    language: str
    text: str


def blocks(*languages):
    found = []
    for page in PAGES:
        text = page.read_text()
        for block in re.finditer(r"^(<!-- tested by .*\n)?```(\w*)\n((?:.*\n)*?)```", text, re.M):
            if not block[1] and (not languages or block[2] in languages):
                line = text.count("\n", 0, block.start()) + 1
                found.append(Block(f"{page.name}:{line}", block[2], block[3]))
    return found


def each(*languages):
    return pytest.mark.parametrize("block", blocks(*languages), ids=lambda block: block.place)


@pytest.fixture
def run(block, tmp_path):
    """Runs a command among the files and programs that the block names."""
    examples = ROOT / "docs" / "examples"
    for folder in (examples, examples / "cluster"):
        shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    for source in examples.glob("*.c"):
        shutil.copy(program(source.stem), tmp_path)
    (tmp_path / "my-tool").symlink_to(shutil.which("saquery", path="/usr/sbin:/usr/bin"))
    (tmp_path / "opensm").symlink_to("/usr/sbin/opensm")

    environment = dict(os.environ)
    if "mpirun" in block.text:
        environment = mpi_environment()
        environment |= {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
        source = ROOT / "python/examples/allreduce.c"
        call("mpicc", source, "-o", tmp_path / "allreduce", env=environment)
    if "node-exporter" in block.text:
        if "IBTWIN_NODE_EXPORTER" not in environment:
            pytest.skip("IBTWIN_NODE_EXPORTER does not name the exporter")
        environment["PATH"] += ":" + os.path.dirname(environment["IBTWIN_NODE_EXPORTER"])
    if "--mount" in block.text and ibtwin("run", "--mount", "true", check=False).returncode:
        pytest.skip("user namespaces are not allowed here")
    environment["PATH"] = f"{IBTWIN.parent}:{environment['PATH']}"
    return lambda *words: call(*words, cwd=tmp_path, env=environment).stdout


def in_shell(script, *options):
    """Without a fabric of its own, an example is for the shell of `ibtwin run -- bash`."""
    fabric = () if STARTS_ITS_OWN.search(script) else (IBTWIN, "run", "--")
    return (*fabric, "bash", *options, "-c", script)


def test_no_block_goes_untested():
    known = {"sh", "console", "python", "json", "net", "cmake", "cpp", "text"}
    assert [block.place for block in blocks() if block.language not in known] == []
    assert len(blocks("sh", "console", "python")) > 70


@each("sh")
def test_every_command_succeeds(block, run):
    run(*in_shell(block.text, "-e"))


@each("console")
def test_the_commands_print_what_the_page_shows(block, run):
    # A command goes on after a backslash, or while a quote is open.
    steps = re.findall(r"^\$ ((?:'[^']*'|\\\n|.)*)\n((?:(?!\$ ).*\n)*)", block.text, re.M)
    script = "\n".join(("exec 2>&1", *(command for command, _ in steps), "true"))
    shown = "".join(output for _, output in steps).splitlines(keepends=True)
    assert shown
    # Three dots stand for any text, and on a line of their own for any lines.
    pattern = "".join(
        r"(?:.*\n)*" if line == "...\n" else re.escape(line).replace(r"\.\.\.", ".*")
        for line in shown
    )
    # A slow machine has time to show progress, and makes Open MPI warn about a lost race.
    noise = r"^(what-if: \d+ of |ibtwin: \d+ s: |.*setpgid).*\n"
    printed = re.sub(noise, "", run(*in_shell(script)), flags=re.M)
    assert re.fullmatch(pattern, printed), printed


@each("python")
def test_python_runs(block, run, tmp_path):
    if "def test_" in block.text:
        (tmp_path / "test_example.py").write_text(PRELUDE + block.text)
        assert " passed" in run(sys.executable, "-m", "pytest", "-p", "ibtwin.pytest_plugin")
    else:
        run(sys.executable, "-c", f"{PRELUDE}fabric = ibtwin.Fabric()\n{block.text}")


@each("json", "net")
def test_a_file_loads(block, run, tmp_path):
    (tmp_path / "file").write_text(block.text)
    if "ibtwin-replay" in block.text:
        assert "did not come" in run(IBTWIN, "replay", "--attempts", 1, "file")
    else:
        assert re.search(r"^[1-9] links?$", run(IBTWIN, "topo", "info", "file"), re.M)


@each("cpp")
def test_cpp_builds_and_passes(block, run, tmp_path):
    (cmake,) = blocks("cmake")
    (tmp_path / "CMakeLists.txt").write_text(cmake.text)
    (tmp_path / "my_test.cpp").write_text(block.text)
    run("cmake", "--install", BUILD, "--prefix", "prefix")
    run("cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={tmp_path / 'prefix'}")
    run("cmake", "--build", "build")
    assert "[  PASSED  ] 1 test." in run("build/my_test")
