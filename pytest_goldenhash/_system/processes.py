"""Starts subprocesses and makes temporary folders, and ensures that none outlives this process."""

import atexit
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from time import sleep
from typing import Any, ClassVar

# Set for a child run, which then needs no guardian: the parent's covers it and this folder.
FOLDER = "GOLDENHASH_FOLDER"
_GRACE = 3.0  # Seconds between asking a process to end and killing it.
_POLL = 0.004  # Seconds.


class Supervised:
    """Starts a subprocess that can later be ended together with all its descendants.

    Closing its stdin asks it to end, and it then has `patience` seconds to do so by itself.
    """

    def __init__(
        self, argv: Sequence[str] | str, env: Mapping[str, str], patience: float, **options: Any
    ) -> None:
        import psutil  # The import is slow, and a run that passes starts no process.

        self._patience, self._mark = patience, os.urandom(8).hex()
        self._older = frozenset(psutil.pids())  # None of these can descend from the new process.
        env = {**env, **guarded(self._mark)}
        self.process: subprocess.Popen[bytes] = subprocess.Popen(
            argv, env=env, stdin=subprocess.PIPE, start_new_session=True, **options
        )
        _supervisor.living.add(self)

    def close_input(self) -> None:
        assert self.process.stdin is not None
        with suppress(OSError, RuntimeError):  # A signal handler may have interrupted a write.
            self.process.stdin.close()

    def end(self) -> None:
        """Close the process's input, give it `patience` seconds to exit, and then terminate it."""
        try:
            self.close_input()
            self.has_ended(self._patience)
        finally:
            self.terminate()

    def has_ended(self, within: float = 0) -> bool:
        """Wait at most about `within` seconds for the process to end, and tell whether it has."""
        # `Popen.wait` sleeps ever longer between its polls, and so can return 50 ms late.
        for _ in range(round(within / _POLL)):
            if self.process.poll() is not None:
                break
            sleep(_POLL)
        return self.process.poll() is not None

    def terminate(self) -> None:
        """End the process and its descendants, with SIGTERM and then SIGKILL, from any thread."""
        from . import guardian

        if self not in _supervisor.living:
            return
        if self._patience and not self.has_ended():
            # A wrapper script runs its exit trap only if it ends by itself, after its program.
            helpers = guardian.marked(self._mark, {*self._older, self.process.pid})
            guardian.ask_to_end(helpers)
            self.has_ended(_GRACE if helpers else 0)
        guardian.end_marked(self._mark, self._older, _GRACE)
        if sys.platform != "win32":  # The group includes descendants that lost the mark.
            with suppress(OSError):
                os.killpg(self.process.pid, signal.SIGKILL)
        self.process.kill()
        self.has_ended(_GRACE)
        _supervisor.living.discard(self)


class _Supervisor:
    """Ends the subprocesses and deletes the temporary folder, at exit and on SIGTERM.

    If this process is killed with SIGKILL, a separate guardian process does that instead.
    """

    def __init__(self) -> None:
        self.living: set[Supervised] = set()
        self.folder = Path(os.environ[FOLDER]) if FOLDER in os.environ else None
        self._mark = ""
        self._guardian: subprocess.Popen[bytes] | None = None
        self._lock = threading.RLock()

    def start(self) -> str:
        """Make the temporary folder and start the guardian process, if that has not been done yet.

        The guardian cleans up if this process is killed. Returns the text by which it recognises,
        in their environment, the processes to end.
        """
        from . import guardian

        with self._lock:
            if self.folder is None:
                self._mark = os.urandom(8).hex()
                self.folder = Path(tempfile.mkdtemp(prefix="goldenhash-"))
                self._guardian = subprocess.Popen(
                    [sys.executable, "-P", guardian.__file__, self._mark, self.folder],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    start_new_session=True,
                )
        if signal.getsignal(signal.SIGTERM) is signal.SIG_DFL:
            with suppress(ValueError):  # Only the main thread may set a handler.
                signal.signal(signal.SIGTERM, self._on_sigterm)
        return self._mark

    def stop(self) -> None:
        with ExitStack() as stack:
            if (guard := self._guardian) is not None and self.folder is not None:
                stack.enter_context(guard)
                stack.callback(guard.kill)
                stack.callback(shutil.rmtree, self.folder, ignore_errors=True)
                self._guardian = self.folder = None
            for each in list(self.living):
                each.close_input()
                stack.callback(each.end)

    def disown(self) -> None:
        """Forget the subprocesses and the temporary folder, so that a fork does not clean them up.

        It is called in each process that is forked from this one.
        """
        for process in [self._guardian, *(each.process for each in self.living)]:
            if process and process.stdin and not process.stdin.closed:
                with open(os.devnull, "wb") as nothing:  # Its copy would keep the pipe open.
                    os.dup2(nothing.fileno(), process.stdin.fileno(), inheritable=False)
                process.returncode = 0
        if signal.getsignal(signal.SIGTERM) == self._on_sigterm:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
        self.folder = None if self._guardian else self.folder
        self.living, self._guardian, self._lock = set(), None, threading.RLock()

    def _on_sigterm(self, number: int, frame: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        self.stop()
        signal.raise_signal(number)


class _Forks(threading.local):
    """Fork hooks that block SIGTERM until the child has reset its inherited handlers and pipes.

    Python drops a signal that reaches its own handler just after a fork. A pool that ends its
    workers at once would then wait for ever.
    """

    resets: ClassVar[list[Callable[[], None]]] = []
    _was_blocked = False

    def hold(self) -> None:
        assert sys.platform != "win32"
        before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
        self._was_blocked = signal.SIGTERM in before

    def release(self) -> None:
        assert sys.platform != "win32"
        if not self._was_blocked:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])

    def reset(self) -> None:
        try:
            for reset in self.resets:
                reset()
        finally:
            self.release()


def after_each_fork(reset: Callable[[], None]) -> None:
    """Have each fork of this process call `reset` before the fork can receive SIGTERM."""
    _Forks.resets.append(reset)


if sys.platform != "win32":
    _forks = _Forks()
    os.register_at_fork(
        before=_forks.hold, after_in_parent=_forks.release, after_in_child=_forks.reset
    )
_supervisor = _Supervisor()
atexit.register(_supervisor.stop)
after_each_fork(_supervisor.disown)


def guarded(mark: str = "") -> dict[str, str]:
    """Return variables for a subprocess's environment, so that it cannot outlive this process.

    A guardian process finds and ends it by them, even if this one is killed. `mark` is any further
    text by which to find this one subprocess and its descendants later.
    """
    from .guardian import MARKS

    return {MARKS: os.environ.get(MARKS, "") + _supervisor.start() + mark}


def new_folder() -> Path:
    """Make a private folder, which is deleted when this process ends."""
    _supervisor.start()
    return Path(tempfile.mkdtemp(dir=_supervisor.folder))


@contextmanager
def temporary_folder() -> Iterator[Path]:
    folder = new_folder()
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
