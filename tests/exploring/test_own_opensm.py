"""`--opensm`: any command line, its state, its crashes, and the wait for it."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
from harness import ROOT, call, ibtwin

# A bug in OpenSM's process, which SIGUSR2 sets off.
OVERRUN = """
#include <signal.h>
#include <stdlib.h>
static void overrun(int signal) { volatile char *bytes = malloc(4); bytes[signal] = 1; }
__attribute__((constructor)) static void start(void) { signal(SIGUSR2, overrun); }
"""
FIRST_PID = """$(ibtwin ctl --json sms | sed 's/.*"pid":\\([0-9]*\\).*/\\1/')"""


@pytest.fixture
def run(tmp_path):
    """Runs a script on a fabric, with `tmp_path` as the working and the temporary folder."""

    def run(*options, script, **more):
        more |= {"cwd": tmp_path, "env": os.environ | {"TMPDIR": str(tmp_path)}}
        return ibtwin("run", *options, "--", "sh", "-ec", script, **more)

    return run


def write_script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


def states(line):
    return [each["state"] for each in json.loads(line)]


def test_a_site_s_files_and_a_wrapper_by_relative_paths(run, tmp_path):
    (tmp_path / "site.conf").write_text("sm_priority 11\nlog_file /var/log/opensm.log\ndaemon TRUE")
    (tmp_path / "site partitions").write_text("Default=0x7fff: ALL=full; Blue=0x12: ALL=full;\n")
    write_script(tmp_path / "passes", 'exec opensm "$@"')
    write_script(tmp_path / "adds", 'exec opensm -F site.conf "$@"')
    script = "sminfo; ibtwin ctl --json port host3; ibtwin ctl --json sms"
    for start in ("./passes -F site.conf -D 1 -B", "./adds -f own.log"):
        done = run("-t", "one-switch", "--opensm", f"{start} -P 'site partitions'", script=script)
        info, port, managers = done.stdout.splitlines()
        assert "priority 11 state 3" in info
        assert (0x8012 in json.loads(port)["p_keys"], states(managers)) == (True, ["master"])
    assert "SUBNET UP" in (tmp_path / "own.log").read_text()
    assert len(list(tmp_path.iterdir())) == 5


def test_a_wrapper_that_drops_our_options_stays_off_the_machine_s_files(run, tmp_path):
    write_script(tmp_path / "drops", "exec strace -fo calls -e trace=openat,connect opensm -o")
    done = run("-t", "one-switch", "--opensm", "./drops", script="ibtwin ctl sm-log")
    assert "SUBNET UP" in done.stdout
    calls = (tmp_path / "calls").read_text()
    assert "guid2lid" in calls
    assert re.findall(r'"(/var/log|/var/cache|/dev/log|/etc/opensm/opensm.conf)', calls) == []


def test_after_a_handover_only_one_is_master(run):
    script = """ibtwin ctl sm-start host1 -- --priority 9 >/dev/null
        until sminfo | grep -q 'priority 9 state 3'; do sleep 5; done
        ibtwin ctl wait --caught-up; ibtwin ctl --json sms"""
    done = run("-t", "one-switch", "--sm", "opensm", "--shared-clock", script=script)
    assert states(done.stdout) == ["standby", "master"]


@pytest.mark.parametrize("start", ["ibtwin ctl sm-start >/dev/null", "opensm -f log >output &"])
def test_routes_are_sound_once_the_sm_has_caught_up(run, start):
    script = f"""export OSM_CACHE_DIR=. OSM_TMP_DIR=.
        {start}
        ibtwin ctl wait --caught-up
        for port in spine0:1 spine0:2 spine0:3; do
          ibtwin ctl unplug $port >/dev/null; ibtwin ctl wait --caught-up; ibtwin ctl --json check
        done"""
    checks = [json.loads(line) for line in run("--sm", "none", script=script).stdout.splitlines()]
    assert [each["unreachable"]["count"] for each in checks] == [0, 0, 0]


def test_a_frozen_sm_has_not_caught_up_though_all_ports_are_active(run):
    script = """ibtwin ctl sm-freeze; ibtwin ctl unplug spine0:1 >/dev/null; ibtwin ctl wait
        ! ibtwin ctl wait --caught-up --timeout 0.1"""
    assert "no SM has seen the change at" in run("--sm", "opensm", script=script).stdout


def test_wrong_settings_are_refused(run, tmp_path):
    (tmp_path / "site.conf").touch()
    for words, message in (
        ("--config site.conf", "-F FILE"),
        ("--config /nowhere/site.conf", "-F FILE"),
        ("-- -F missing.conf", "missing.conf"),
        ("--opensm ./missing", "missing: command not found"),
    ):
        done = run("-t", "one-switch", script=f"ibtwin ctl sm-start {words}", check=False)
        assert (done.returncode, message in done.stderr) == (1, True), done.stderr


def test_qos_without_a_policy_logs_no_error(run):
    log = run("-t", "one-switch", "--opensm", "opensm -Q", script="ibtwin ctl sm-log").stdout
    assert "SUBNET UP" in log
    assert set(re.findall(r"ERR \w+", log)) <= {"ERR 0F04"}


def test_a_crash_fails_a_strict_run_and_its_files_stay(run):
    options = ("-t", "one-switch", "--sm", "opensm")
    script = f"kill -SEGV {FIRST_PID}"
    assert run(*options, "--strict", script="true").returncode == 0
    done = run(*options, "--strict", script=script, check=False)
    assert (done.returncode, "ended with status 139 (SIGSEGV" in done.stderr) == (1, True)
    kept = Path(re.search(r"are in (\S+)\. ", done.stderr)[1])
    assert "SUBNET UP" in (kept / "opensm.log").read_text()


@pytest.mark.unsanitized
def test_a_sanitizer_s_report_fails_a_strict_run_and_stays(run, tmp_path):
    compile = ("cc", "-fsanitize=address", "-shared", "-fPIC", "-xc", "-", "-o", "overrun.so")
    call(*compile, input=OVERRUN, cwd=tmp_path)
    asan = call("cc", "-print-file-name=libasan.so").stdout.strip()
    line = f"LD_PRELOAD={asan}:./overrun.so opensm"
    script = f"kill -USR2 {FIRST_PID}"
    done = run("-t", "one-switch", "--opensm", line, "--strict", script=script, check=False)
    assert (done.returncode, "AddressSanitizer: heap-buffer-overflow" in done.stderr) == (1, True)
    kept = Path(re.search(r"are in (\S+)\. ", done.stderr)[1])
    assert "WRITE of size 1" in (kept / "output").read_text()


@pytest.mark.unsanitized
def test_checkers_see_a_client_s_mistakes_and_nothing_of_ours(run, tmp_path):
    assert shutil.which("valgrind"), "./dev installs it"
    source = ROOT / "tests/fixtures/buffer_mistakes.c"
    call("cc", "-g", source, "-libumad", "-o", tmp_path / "plain")
    call("cc", "-fsanitize=address", source, "-libumad", "-o", tmp_path / "sanitized")
    assert "heap-buffer-overflow" in run(script="./sanitized short", check=False).stderr
    assert run(script="valgrind -q ./plain none").stderr == ""
    reports = run(script="valgrind -q ./plain short uninitialised").stderr
    assert "(buf) points to uninitialised byte" in reports
    assert "(buf) points to unaddressable byte" in reports
    assert "Conditional jump" not in reports
