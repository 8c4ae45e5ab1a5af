"""The judge of the real-time tests must be able to convict."""

import contextlib
import os
import subprocess
import sys
import time

import pytest
from stalls import Missed, StallLog, first_clean


def trials(*stalls):
    """Each misses by 0.1 s while the machine stalls for that long, or with None, misses nothing."""
    remaining = iter(stalls)

    def trial():
        stalled = next(remaining)
        if stalled is not None:
            raise Missed("late", stalled, 0.1)
        return "clean"

    return trial


def test_only_a_clean_attempt_passes_and_two_unexplained_misses_fail():
    assert first_clean(trials(0.2, 0.0, 0.3, None)) == "clean"
    with pytest.raises(pytest.fail.Exception, match="late"):
        first_clean(trials(0.01, 0.2, 0.09, None))
    with pytest.raises(pytest.skip.Exception, match="too busy"):
        first_clean(trials(0.2, 0.2, 0.2), attempts=3)


def stall_of(program, copies):
    """Over half a second, with all of them on one core."""
    command = ["taskset", "-c", str(min(os.sched_getaffinity(0))), sys.executable, "-uSc", f"print()\n{program}"]
    with contextlib.ExitStack() as cleanup:
        for _ in range(copies):
            process = cleanup.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
            cleanup.callback(process.kill)
            process.stdout.readline()
        log = cleanup.enter_context(contextlib.closing(StallLog()))
        began = time.time()
        time.sleep(0.5)
        return log.longest(began, time.time())


def test_processes_that_compete_for_a_core_are_stalled():
    assert stall_of("while True: pass", copies=3) > 0.2


def test_a_process_that_oversleeps_is_not():
    def trial():
        stalled = stall_of("import time; time.sleep(9)", copies=1)
        if stalled > 0.2:
            raise Missed("a sleeper was excused", 0.0, 1.0)

    first_clean(trial)
