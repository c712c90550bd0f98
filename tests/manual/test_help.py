"""The command explains itself, also without a fabric."""

import json
import re

import pytest
from harness import IBTWIN, call, ibtwin

# What some examples need to have happened before.
HOLD = "hold --node leaf0\nagent-open host0 directed\nagent-send 1 {get} --timeout-ms 60000"
BEFORE = {
    "add-node spine2 --type switch": ["connect"],
    "set-adapter host0 --vfs 1": ["set-vf"],
    "sa-query host0 NodeRecord": ["agent-send", "agent-receive", "agent-close"],
    "export host0 sys": ["unexport"],
    "capture-start mads.pcap": ["capture-stop"],
    "sm-start": ["sm-stop", "sm-kill", "sm-freeze", "sm-thaw", "sm-reload", "sm-log"],
    HOLD: ["held", "show-held", "edit-held", "ask-firmware", "answer", "release", "discard"],
}
# These need more than a fabric has by default, and say so.
REFUSED = {"advance": "manual clock", "allow-jump": "clock", "break-qp": "no QP"}


def examples():
    text = ibtwin("help", "--format", "markdown").stdout
    return re.findall(r"^Example: `ibtwin ctl (.*)`$", text, re.M)


def test_every_command_has_an_example_that_works(tmp_path):
    names = re.findall(r"^([a-z-]+) {2,}", ibtwin("ctl", "help").stdout, re.M)
    assert [example.split()[0] for example in examples()] == names
    header = "01810101" + "0000" + "0001" + "00" * 7 + "01" + "0011" + "00" * 14 + "ff" * 4
    get = (header.ljust(256, "0") + "0001").ljust(512, "0")
    (tmp_path / "mad.hex").write_text("01030201".ljust(32, "0") + "0001".ljust(480, "0"))
    wrong = []
    for name, example in zip(names, examples(), strict=True):
        before = next((lines for lines, users in BEFORE.items() if name in users), "")
        run = ("run", "--", "sh", "-c", f"ibtwin ctl && ibtwin ctl {example}")
        done = ibtwin(*run, input=before.format(get=get), cwd=tmp_path, check=False)
        if REFUSED[name] not in done.stderr if name in REFUSED else done.returncode != 0:
            wrong.append((example, done.stderr))
    assert wrong == []


def test_help_groups_the_commands_by_subject():
    text = ibtwin("ctl", "help").stdout
    groups = dict(re.findall(r"^([A-Z][\w ,]+):\n((?:.+\n)+)", text, re.M))
    assert "\nflap " in groups["Making faults"] and "\nsm-kill " in groups["OpenSM"]
    assert "$ ibtwin ctl unplug leaf0:7\n" in groups["Making faults"]
    assert ibtwin("help", "ctl").stdout.endswith(text)
    assert json.loads(ibtwin("ctl", "--json", "help").stdout) == text


@pytest.mark.parametrize(
    "line", ["ctl unplug --help", "ctl help unplug", "help unplug", "help ctl unplug"]
)
def test_a_command_is_explained_as_a_running_fabric_does(line):
    text = ibtwin(*line.split()).stdout
    assert text.startswith("unplug PORT\nPull a cable\n")
    assert text == ibtwin("run", "--", IBTWIN, "ctl", input="help unplug\n").stdout


@pytest.mark.parametrize("words", [(), ("run",), ("topo",), ("topo", "diff")])
def test_help_is_the_option_s(words):
    assert ibtwin("help", *words).stdout == ibtwin(*words, "--help").stdout


@pytest.mark.parametrize(
    ("line", "meant"),
    [
        ("topo inof", "info"),
        ("rnu -- true", "run"),
        ("run --topolgy ring -- true", "--topology"),
        ("run -t ring --stirct true", "--strict"),
        ("serve --sockte=x", "--socket"),
        ("topo convert ring --outptu x", "--output"),
        ("what-if --witout spine0", "--without"),
        ("help unplgu", "unplug"),
        (f"run -- {IBTWIN} ctl flap host1 --perod 1", "--period"),
    ],
)
def test_a_mistyped_word_gets_a_suggestion(line, meant):
    done = ibtwin(*line.split(), check=False)
    assert (done.returncode != 0, f"(did you mean {meant}?)" in done.stderr) == (True, True)


def test_a_word_that_is_like_none_gets_no_suggestion():
    done = ibtwin("run", "--elephant", check=False)
    assert (done.returncode, done.stderr) == (
        2,
        "ibtwin: run has no option --elephant; see --help\n",
    )


@pytest.mark.parametrize("name", ["x" * 5000, "é" * 5000, "x y" * 5000])
@pytest.mark.parametrize(
    "line", ["NAME", "topo info NAME", "run --host NAME true", f"run {IBTWIN} ctl unplug NAME"]
)
def test_errors_cut_a_very_long_name_short(line, name):
    done = ibtwin(*(name if word == "NAME" else word for word in line.split()), check=False)
    assert done.returncode != 0 and name[:12] in done.stderr.replace(r"\xc3\xa9", "é")
    assert len(done.stderr) < 1300 and "\ufffd" not in done.stderr


@pytest.mark.parametrize(
    ("line", "offers"),
    [
        ("ibtwin wh", "what-if"),
        ("ibtwin topo d", "draw diff"),
        ("ibtwin run --top", "--topology"),
        ("ibtwin run -t ", ""),
        ("ibtwin run -- ibstat --h", ""),
        ("ibtwin ctl --json power-o", "power-off power-on"),
        ("ibtwin ctl flap host1 --p", "--period"),
    ],
)
def test_bash_completes(line, offers):
    words = " ".join(f"'{word}'" for word in line.split(" "))
    script = f"""source <({IBTWIN} help --format bash)
        COMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
        _ibtwin; echo ${{COMPREPLY[*]}}"""
    assert call("bash", "-c", script).stdout == offers + "\n"
