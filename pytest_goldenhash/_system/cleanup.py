"""Temporary folders and child processes that do not outlive this process, even on SIGTERM.

Python's default for SIGTERM ends the process without running any `finally`.
"""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

# Whoever starts something holds this until its clean-up is registered.
starting = threading.RLock()
# In a child run, a folder that its parent deletes: children are killed with no warning.
parent_folder: Path | None = None
_cleanups: list[Callable[[], object]] = []


@contextmanager
def always(cleanup: Callable[[], object]) -> Iterator[None]:
    """Call `cleanup` on leaving the block, or on SIGTERM. Only the main thread can catch that."""
    main = threading.current_thread() is threading.main_thread()
    catching = main and signal.getsignal(signal.SIGTERM) is signal.SIG_DFL
    _cleanups.append(cleanup)
    if catching:
        signal.signal(signal.SIGTERM, _terminate)
    try:
        yield
    finally:
        cleanup()
        _cleanups.remove(cleanup)
        if catching:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)


@contextmanager
def temporary_folder() -> Iterator[Path]:
    with ExitStack() as stack:
        with starting:
            folder = TemporaryDirectory(
                prefix="goldenhash-", dir=parent_folder, ignore_cleanup_errors=True
            )
            stack.enter_context(always(folder.cleanup))
        yield Path(folder.name)


def _terminate(number: int, frame: object) -> None:
    with starting:
        for cleanup in _cleanups[::-1]:
            cleanup()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)


def kill_group(process: "subprocess.Popen[bytes]") -> None:
    """One that leads a session of its own, with all that it started. On Windows, only itself."""
    with suppress(OSError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)
