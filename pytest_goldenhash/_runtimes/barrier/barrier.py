"""Stops the writes that a child process may not make, and records the line that tried each.

An audit hook stops Python code on any platform. Where the kernel can restrict a process, that also
stops native code and other programs. Where it cannot, a confined test may start no program.

A *confined* child can write only in its own folders. A *plain* child's tests can write anywhere.
But the parent's hooks and imports are still in force while a child starts and ends, so at those
times even a plain child may not overwrite or delete a file that it did not make. A child that runs
old code may never do so to a file from before this run, since a second pytest would not run that.
"""

import errno
import logging
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, nullcontext, suppress
from functools import wraps
from pathlib import Path
from traceback import walk_stack
from typing import Any, NoReturn

from ..._system import kernel
from ..pins import frames
from . import events
from .events import Write
from .freedom import Freedom, Kind, Refusal

_SHARED_MEMORY = "/dev/shm"  # The C library keeps the semaphores of `multiprocessing` there.
_MADE_UP = ("/dev/", "/proc/", "/sys/")  # The dates of these files mean nothing.
_TICK = 0.02  # Seconds. A file's date may lag this far behind the clock.
_READS = ("open", "os.listdir", "os.scandir")
_SOCKETS = ("socket.bind", "socket.connect", "socket.sendto")
_STARTS = ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.spawn")
_WATCHED = frozenset([*events.READERS, *_SOCKETS, *_STARTS, "sqlite3.connect"])
# These are taken before the pins.
_start_thread, _stat, _now = threading.Thread.start, os.stat, time.time


class Barrier:
    """Limits which files and sockets this process may use, and records each refusal.

    It has no effect until `erect` is called, which only a child process does.
    """

    def __init__(self) -> None:
        self.is_confined = False
        self.is_in_test = False
        self.refusals: list[Refusal] = []
        self._folders: Sequence[str] = ()
        self._read_only: Sequence[str] = ()
        self._root = Path()
        self._run_began = 0.0
        self._has_sockets, self._has_called_out = True, False
        self._keeps_older_files = False
        self._made: set[str] = set()
        # Outside its copy, old code has read these files, which today's code wrote in this run.
        self.fresh_reads: list[str] = []

    @property
    def leaves_traces(self) -> bool:
        """Tell whether this process's tests may have changed the user's files or a server."""
        return self._has_called_out or not self.is_confined

    def erect(self, freedom: Freedom, folders: Sequence[str], root: Path, run_began: float) -> None:
        """Permanently limit this process's writes to what the access level `freedom` allows.

        Call this before importing the user's code. The process may always write in `folders`, and
        the first of them is for temporary files. Refusals give paths relative to `root`.
        `run_began` is when the user's own pytest started: `keeping_older_files` protects files
        older than that.
        """
        self.is_confined = freedom < Freedom.PLAIN
        self._folders = [os.path.realpath(folder) for folder in folders]
        self._root, self._run_began = root, run_began
        if kernel.can_restrict():
            self._restrict_programs()
        if self.is_confined:
            self._confine()
        else:
            self._spare_logs()
            with suppress(ImportError):  # Python can be built without SQLite.
                self._spare_databases()

        def on_event(event: str, arguments: tuple[Any, ...]) -> None:
            if event in _WATCHED:  # This is called for each `id()` too, so it must be quick.
                self._judge(event, arguments)

        sys.addaudithook(on_event)

    def hide(self, access: Mapping[str, bool]) -> None:
        """Permanently keep this process from reading or changing files in some folders.

        `access` maps folders to whether they stay open, and the innermost one around a file
        decides. A child that runs in a copy of the project is so kept out of the original. It also
        may no longer overwrite or delete a file elsewhere that is older than this pytest run.
        """
        innermost_first, started = sorted(access, key=len, reverse=True), _now()
        self._keeps_older_files = True

        def on_event(event: str, arguments: tuple[Any, ...]) -> None:
            if event in _READS and not isinstance(arguments[0], int):
                path = os.path.realpath(os.fsdecode(arguments[0] or os.curdir))
                place = next((at for at in innermost_first if _is_within(path, [at])), None)
                if place and not access[place] and _responsible_line():
                    name = os.path.relpath(path, place if path != place else os.path.dirname(path))
                    self._refuse("read", name)
                if place is None and event == "open" and not arguments[2] & os.O_WRONLY:
                    self._note_if_fresh(path, started)

        self._keep_temporary_files()
        if kernel.can_restrict():
            kernel.allow_using_only(access)
        sys.addaudithook(on_event)

    def protect(self, places: Sequence[str]) -> None:
        """Permanently make these files and folders read-only for this process."""
        self._read_only = places
        if places and not self.is_confined and kernel.can_restrict():
            kernel.forbid_writing_in(places, but=self._folders)

    def seal(self) -> None:
        """Permanently forbid sockets, so that child processes cannot collide at a server."""
        self._has_sockets = False
        if kernel.can_restrict():
            kernel.forbid_sockets()

    @contextmanager
    def running_tests(self) -> Iterator[None]:
        """Mark the `with` block as running a test, or the teardown of a test's fixtures.

        Outside such a block, no child process may overwrite or delete a file that it did not make.
        """
        was_in_test, self.is_in_test = self.is_in_test, True
        try:
            yield
        finally:
            self.is_in_test = was_in_test

    @contextmanager
    def keeping_older_files(self) -> Iterator[None]:
        """Within the block, forbid overwriting or deleting files older than this pytest run."""
        kept_before, self._keeps_older_files = self._keeps_older_files, True
        try:
            yield
        finally:
            self._keeps_older_files = kept_before

    def _note_if_fresh(self, path: str, started: float) -> None:
        """Add a file that a test reads to `fresh_reads`, if this run wrote it before `started`."""
        if not self.is_in_test or path.endswith((".py", ".pyc")) or path.startswith(_MADE_UP):
            return
        with suppress(OSError):
            if self._run_began <= _stat(path).st_mtime < started - _TICK and _responsible_line():
                self.fresh_reads.append(path)

    def _confine(self) -> None:
        usual_places = [str(self._root), os.getcwd(), os.environ.get("TMPDIR", "")]
        self._keep_temporary_files()
        if not kernel.can_restrict():
            return
        writable = list(self._folders)
        if not any(_is_within(os.path.realpath(at), [_SHARED_MEMORY]) for at in usual_places):
            writable.append(_SHARED_MEMORY)
        kernel.allow_writing_only_in(writable)

    def _keep_temporary_files(self) -> None:
        os.environ.update(dict.fromkeys(["TMPDIR", "TEMP", "TMP"], self._folders[0]))
        tempfile.tempdir = None

    def _judge(self, event: str, arguments: tuple[Any, ...]) -> None:
        """Raise OSError if the operation that a Python audit event announces is not allowed."""
        if event in _SOCKETS:
            if not self._has_sockets:
                self._refuse("socket", str(arguments[1]))
            self._has_called_out |= event != "socket.bind"  # Some libraries bind as they load.
        elif event in _STARTS:
            self._judge_start(event, arguments)
        elif event == "sqlite3.connect":
            file = events.writable_database(arguments[0])
            if self.is_confined and file and not _is_within(file, self._folders):
                self._leave_to_kernel(file)
        else:
            self._judge_writes(events.READERS[event](*arguments))

    def _judge_writes(self, writes: Sequence[Write]) -> None:
        outside = [write for write in writes if not _is_within(write.path, self._folders)]
        for effect, path in outside:
            is_barred = self.is_confined or _is_within(path, self._read_only)
            if is_barred or (effect == "destroy" and self._is_protected(path)):
                self._refuse("write", path)
        self._made.update(path for effect, path in outside if effect == "create")

    def _is_protected(self, path: str) -> bool:
        """Tell whether this file must not be overwritten or deleted now, even when unconfined.

        A file that this process made is never protected. Outside tests, every other file is. During
        a test, only files last modified before the user's pytest started are protected, and only
        in old code or inside a `keeping_older_files` block.
        """
        if path in self._made:
            return False
        if not self.is_in_test:
            return True
        with suppress(OSError):
            return self._keeps_older_files and _stat(path).st_mtime < self._run_began
        return False

    def _judge_start(self, event: str, arguments: tuple[Any, ...]) -> None:
        if not self._limits_programs():
            return
        if kernel.can_restrict():
            if event == "os.exec":  # The other ways come through `_restrict_programs`.
                self._restrict_this_thread()
            return
        # Libraries ask the system about itself as they are imported, which changes nothing.
        is_called_by_user = any(frames.is_own(file) for file, _ in _watched_lines()[:1])
        if self.is_in_test or is_called_by_user:
            has_command_second = event in ("subprocess.Popen", "os.spawn")
            self._refuse("write", _program_of(arguments[1 if has_command_second else 0]))

    def _leave_to_kernel(self, target: str) -> None:
        if not kernel.can_restrict():
            self._refuse("write", target)
        self._note("unseen", target)

    def _limits_programs(self) -> bool:
        """Tell whether the writes of a subprocess that starts now must be limited.

        That is always so in a confined child. In any other, it is so when the user's code or a
        library starts one outside a test.
        """
        return self.is_confined or not (self.is_in_test or _responsible_line() is None)

    def _restrict_programs(self) -> None:
        """Hook the starting of subprocesses, so that the kernel restricts those that need it.

        Each is started from a new thread, which is restricted first and passes that on to the
        subprocess.
        """

        def restricting(start: Callable[..., Any], position: int) -> Callable[..., Any]:
            @wraps(start)
            def restricted(*args: Any, **keywords: Any) -> Any:
                if not self._limits_programs():
                    return start(*args, **keywords)
                command = args[position] if len(args) > position else keywords.get("args")
                self._note("unseen", _program_of(command))
                return self._in_restricted_thread(lambda: start(*args, **keywords))

            return restricted

        subprocess.Popen.__init__ = restricting(subprocess.Popen.__init__, 1)  # type: ignore[method-assign]
        for name in ("system", "posix_spawn", "posix_spawnp"):
            if hasattr(os, name):
                setattr(os, name, restricting(getattr(os, name), 0))

    def _in_restricted_thread(self, start: Callable[[], object]) -> object:
        result: Future[object] = Future()

        def work() -> None:
            try:
                self._restrict_this_thread()
                result.set_result(start())
            except BaseException as error:
                result.set_exception(error)

        # A compiler must be able to rewrite and delete its own temporary files.
        with nullcontext() if self.is_confined else _temporary_files_in(self._folders[0]):
            _start_thread(threading.Thread(target=work, daemon=True))
            return result.result()

    def _restrict_this_thread(self) -> None:
        if self.is_confined:
            kernel.ignore_new_file_dates()
        else:
            kernel.allow_deleting_only_in(self._folders)

    def _spare_logs(self) -> None:
        """Patch `logging.FileHandler` to discard output rather than overwrite a log outside tests.

        Otherwise the overwrite would be refused, and an import that opens a log would fail.
        """
        real = logging.FileHandler.__init__

        @wraps(real)
        def init(handler: Any, filename: Any, mode: str = "a", *args: Any, **keywords: Any) -> None:
            if "w" in mode and not self.is_in_test and os.path.isfile(filename):
                filename = os.devnull
            real(handler, filename, mode, *args, **keywords)

        logging.FileHandler.__init__ = init  # type: ignore[method-assign, assignment]

    def _spare_databases(self) -> None:
        """Patch `sqlite3.connect` to forbid changes to a file that a test must not overwrite now.

        SQLite writes in native code, which no audit hook sees.
        """
        import sqlite3

        real = sqlite3.connect

        @wraps(real)
        def connect(database: Any, *args: Any, **keywords: Any) -> Any:
            file = events.writable_database(database)
            is_outside = file and self.is_in_test and not _is_within(file, self._folders)
            is_kept = is_outside and self._is_protected(str(file))
            connection = real(database, *args, **keywords)
            if is_kept:
                connection.execute("pragma query_only = on")
            return connection

        sqlite3.connect = sqlite3.dbapi2.connect = connect

    def _refuse(self, kind: Kind, target: str) -> NoReturn:
        if "__pycache__" not in target:  # Python does without bytecode, and so no test needs it.
            self._note(kind, target)
        # It is no PermissionError, since `tempfile` on Windows takes that for a name in use.
        raise OSError(errno.EROFS, "goldenhash does not allow that in this run of the test", target)

    def _note(self, kind: Kind, target: str) -> None:
        line = _responsible_line()
        named = frames.name_line(line, self._root) if line else ""
        if _is_within(target, [real_root := os.path.realpath(self._root)]):
            target = Path(target).relative_to(real_root).as_posix()
        self.refusals.append(Refusal(kind, named, target, self.is_in_test))


@contextmanager
def _temporary_files_in(folder: str) -> Iterator[None]:
    usual = os.environ.get("TMPDIR")
    os.environ["TMPDIR"] = folder
    try:
        yield
    finally:
        if usual is None:
            del os.environ["TMPDIR"]
        else:
            os.environ["TMPDIR"] = usual


def _is_within(path: str, folders: Sequence[str]) -> bool:
    return any(path == folder or path.startswith(os.path.join(folder, "")) for folder in folders)


def _program_of(command: Any) -> str:
    """Return the name of a command's program, without the arguments, which may hold secrets."""
    words = command if isinstance(command, list | tuple) else str(command).split()
    return os.path.basename(str(words[0])) if words else "a program"


def _watched_lines() -> list[frames.Line]:
    stack = ((frame.f_code.co_filename, line) for frame, line in walk_stack(sys._getframe()))
    return [line for line in stack if frames.is_watched(line[0])]


def _responsible_line() -> frames.Line | None:
    """Return the innermost line on the stack that is the user's own, or else a library's."""
    lines = _watched_lines()
    own = [line for line in lines if frames.is_own(line[0])]
    return next(iter(own or lines), None)


barrier = Barrier()
