"""`--shared-clock`: idle time passes at once, and nothing times out that would not have."""

import json
import sys

from harness import ibtwin

# Each wait takes an hour, and so ends within the harness's patience only if the clock jumps.
WAITS = """
import ctypes, os, select, signal, sys, threading, time
HOUR = 3600
libc = ctypes.CDLL(None)
reader, writer = os.pipe()

def alarm():
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGALRM])
    signal.alarm(HOUR)
    signal.sigwait([signal.SIGALRM])

def timer_file():
    timer = libc.timerfd_create(time.CLOCK_MONOTONIC, 0)
    libc.timerfd_settime(timer, 0, (ctypes.c_long * 4)(0, 0, HOUR, 0), None)
    os.read(timer, 8)

def condition():
    cond, mutex = ctypes.create_string_buffer(64), ctypes.create_string_buffer(64)
    libc.pthread_mutex_lock(mutex)
    libc.pthread_cond_timedwait(cond, mutex, (ctypes.c_long * 2)(int(time.time()) + HOUR + 1, 0))

waits = [
    lambda: time.sleep(HOUR),
    lambda: select.select([reader], [], [], HOUR),
    lambda: select.poll().poll(1000 * HOUR),
    lambda: select.epoll().poll(HOUR),
    lambda: threading.Event().wait(HOUR),
    lambda: signal.sigtimedwait([signal.SIGUSR1], HOUR),
    lambda: os.system(f"timeout {HOUR} sleep {2 * HOUR}"),
    alarm, timer_file, condition,
]
for wait in waits:
    start = time.monotonic(), time.time()
    wait()
    print(time.monotonic() - start[0], time.time() - start[1])
"""

# A thread waits in one of those ways, or works, and then answers. Its peer waits a little longer.
ANSWERS = """
for wait in [*waits, lambda: sum(range(3_000_000))]:
    if wait is alarm:
        continue
    answer = threading.Thread(target=lambda: (wait(), os.write(late_writer, b"x")))
    late_reader, late_writer = os.pipe()
    answer.start()
    print(len(select.select([late_reader], [], [], HOUR + 60)[0]))
    answer.join()
"""


def test_every_kind_of_wait_jumps_and_none_passes_another():
    done = ibtwin("run", "--shared-clock", "--", sys.executable, "-IS", "-c", WAITS + ANSWERS)
    lines = done.stdout.splitlines()
    spans = [float(word) for line in lines[:10] for word in line.split()]
    assert all(3600 <= span < 3660 for span in spans), spans
    assert lines[10:] == ["1"] * 10


def test_a_lost_mad_times_out_and_a_slow_one_does_not():
    script = """ibtwin ctl delay 500 --node leaf0 >/dev/null
        smpquery -t 600000 -D nodedesc 0,1; ibtwin ctl silence leaf0 >/dev/null
        smpquery -t 600000 -D nodedesc 0,1 >/dev/null 2>&1 || ibtwin ctl --json clock"""
    answer, clock = ibtwin("run", "--shared-clock", "--", "sh", "-ec", script).stdout.splitlines()
    assert (answer.endswith("leaf0"), json.loads(clock)["time"] > 1100) == (True, True)


def test_a_standby_takes_over_after_its_polls_and_not_before(serve):
    fabric = serve("one-switch", options=("--shared-clock",))

    def ctl(*words):
        return json.loads(ibtwin("ctl", "--socket", fabric.socket, "--json", *words).stdout)

    def states_after(seconds):
        fabric.run("host1", "sleep", seconds)
        return [each["state"] for each in ctl("sms")]

    # Five polls must fail, which are an hour apart.
    ctl("sm-start", "host3", "--config", "sminfo_polling_timeout 3600000\nsweep_interval 0")
    ctl("wait", "--caught-up")
    assert states_after(100) == ["master", "standby"]
    ctl("sm-kill", 0)
    assert states_after(4 * 3600) == ["ended", "standby"]
    states_after(3 * 3600)
    ctl("wait", "--caught-up")
    assert states_after(0) == ["ended", "master"]
