"""Runs the commands of docs/administrators.md, and compares what they print."""

import os
import re
import shutil
import subprocess

import pytest
from harness import IBTWIN, PATIENCE, ROOT

PAGE = (ROOT / "docs" / "administrators.md").read_text()
SECTIONS = {
    title: "".join(re.findall(r"```console\n(.*?)```", text, re.S))
    for title, text in re.findall(r"^## (.*?)\n(.*?)(?=^## |\Z)", PAGE, re.M | re.S)
    if "```console" in text
}


@pytest.mark.parametrize("title", SECTIONS)
def test_the_commands_print_what_the_page_shows(title, tmp_path):
    shutil.copytree(ROOT / "docs" / "examples" / "cluster", tmp_path, dirs_exist_ok=True)
    # A command goes on after a backslash, and a line of three dots stands for any lines.
    steps = re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", SECTIONS[title], re.M)
    done = subprocess.run(
        ["sh", "-c", "\n".join(command for command, _ in steps)],
        cwd=tmp_path,
        env={**os.environ, "PATH": f"{IBTWIN.parent}:{os.environ['PATH']}"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=PATIENCE,
        check=False,
    )
    shown = "".join(output for _, output in steps).splitlines(keepends=True)
    pattern = "".join(r"(?:.*\n)*" if line == "...\n" else re.escape(line) for line in shown)
    assert shown
    # A slow machine has time to show progress.
    printed = re.sub(r"^what-if: \d+ of .*\n", "", done.stdout, flags=re.M)
    assert re.fullmatch(pattern, printed), printed
