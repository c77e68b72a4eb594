"""Finds and ends the processes that we started, by a mark in their environment.

A mark outlasts a new session or a dead parent. As a script, this waits until its input closes,
which happens even if pytest is killed outright, and then cleans up after it.
"""

import shutil
import sys
import time
from collections.abc import Collection
from contextlib import suppress

import psutil

MARKS = "GOLDENHASH_OWNERS"
_ORPHAN_GRACE = 60.0  # Seconds. A child run may have fixtures to tear down.


def marked(mark: str, ignored: Collection[int]) -> set[psutil.Process]:
    found = set()
    for pid in set(psutil.pids()).difference(ignored):
        with suppress(psutil.Error, OSError):
            if mark in (process := psutil.Process(pid)).environ().get(MARKS, ""):
                found.add(process)
    return found


def ask_to_end(processes: Collection[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.terminate()


def end_marked(mark: str, ignored: Collection[int], grace: float) -> None:
    """Ask them to end, and kill those that are left after `grace` seconds."""
    ask_to_end(left := marked(mark, ignored))
    deadline = time.monotonic() + grace
    while left and time.monotonic() < deadline:
        time.sleep(0.01)  # They are not our children, so they cannot be waited for.
        left = marked(mark, ignored)
    for process in left:
        with suppress(psutil.Error):
            process.kill()


if __name__ == "__main__":
    sys.stdin.read()
    end_marked(sys.argv[1], (), _ORPHAN_GRACE)
    shutil.rmtree(sys.argv[2], ignore_errors=True)
