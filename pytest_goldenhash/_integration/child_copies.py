"""Serving each request in a copy of this process, so that the imports are paid for only once."""

import gc
import os
import queue
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress

from .child_inbox import Request, receive

_OWN_THREADS = 2  # The main one, and the one that listens to the parent.


def can_copy() -> bool:
    """A copy has no other thread, and would wait for ever for one that it expects."""
    if sys.platform != "linux":
        return False
    # Libraries that can bear being copied, as OpenBLAS can, stop their threads at the first copy.
    os.waitpid(_copy(lambda: None), 0)
    return len(os.listdir("/proc/self/task")) <= _OWN_THREADS


def serve_in_copies(serve: Callable[[Request], None]) -> None:
    gc.freeze()  # Searching what was imported would make each copy duplicate that memory.
    running: dict[int, Request] = {}
    while True:
        with suppress(queue.Empty):
            if (request := receive(0.002 if running else None)) is None:
                return
            running[_copy(lambda: serve(request))] = request
        for pid in list(running):
            ended, status = os.waitpid(pid, os.WNOHANG)
            if ended:
                code = os.waitstatus_to_exitcode(status)
                running.pop(pid).write("done", code and f"it crashed, with status {code}")


def _copy(work: Callable[[], None]) -> int:
    assert sys.platform != "win32"
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Of threads, which `can_copy` has ruled out.
        pid = os.fork()
    if pid:
        return pid
    code = 1
    try:
        work()
        code = 0
    finally:
        os._exit(code)
