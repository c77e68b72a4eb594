"""Records what a check depends on: the functions and packages that ran, and the files it read."""

import ctypes
import dis
import math
import os
import re
import sys
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from inspect import CO_OPTIMIZED
from time import perf_counter
from types import CodeType, FrameType
from typing import Any, NamedTuple

from .._system.fake_files import real_files
from .packages import compiled_modules, packages_of
from .pins.frames import Role, is_own, is_watched, role

_ANONYMOUS = re.compile(r"(\.<locals>)?\.<(?!locals)\w+>")  # A lambda or a comprehension.
_NATIVE = re.compile(r"\.(so(\.\d+)*|pyd|dll|dylib)$")
_READS = ("open", "os.listdir", "os.scandir", "sqlite3.connect", "ctypes.dlopen")
_OPENED_ONCE = 0x80000020  # IN_ONESHOT | IN_OPEN
_active: list["Recorder"] = []


class Footprint(NamedTuple):
    functions: Mapping[str, set[str]] = {}  # Qualified names, by file.
    names: frozenset[str] = frozenset()  # The globals and attributes that those functions name.
    paths: frozenset[str] = frozenset()  # The files that were opened, and folders listed.
    packages: Mapping[str, str] = {}  # Their versions, by name.
    native: frozenset[str] = frozenset()  # The compiled modules and libraries that were loaded.

    def __or__(self, other: "Footprint") -> "Footprint":
        files = {*self.functions, *other.functions}
        ran = {f: {*self.functions.get(f, ()), *other.functions.get(f, ())} for f in files}
        packages = {**self.packages, **other.packages}
        names, paths = self.names | other.names, self.paths | other.paths
        return Footprint(ran, names, paths, packages, self.native | other.native)


class Recorder:
    """A context manager that records which functions run and which files they read.

    Recording calls slows the code down, so it stops after `seconds`. Reads are recorded only if
    `files` is true.
    """

    def __init__(self, seconds: float = math.inf, *, files: bool = True) -> None:
        self._seconds, self._files = seconds, files
        self._ran: dict[int, CodeType] = {}
        self._paths: set[str] = set()
        self.has_run = False

    def __enter__(self) -> None:
        self._until, self.has_run = perf_counter() + self._seconds, True
        if self._files:
            _listen_to_audit_events()
        _active.append(self)
        if sys.getprofile() is None:  # Another profiler could not be put back.
            threading.setprofile(self._on_call)
            sys.setprofile(self._on_call)

    def __exit__(self, *error: object) -> None:
        _active.remove(self)
        self._until = -math.inf
        if threading.getprofile() == self._on_call:
            threading.setprofile(None)
            sys.setprofile(None)

    def _on_call(self, frame: FrameType, event: str, argument: object) -> None:
        if event == "call":
            code = frame.f_code
            self._ran[id(code)] = code
            if perf_counter() > self._until:
                sys.setprofile(None)

    @contextmanager
    def watching(self, paths: Sequence[str]) -> Iterator[None]:
        """Record which of `paths` any process opens during the block. This works only on Linux."""
        libc = ctypes.CDLL(None) if paths and sys.platform == "linux" else None
        if libc is None or (watcher := libc.inotify_init()) < 0:
            yield
            return
        watches = [libc.inotify_add_watch(watcher, os.fsencode(p), _OPENED_ONCE) for p in paths]
        try:
            yield
        finally:
            for path, watch in zip(paths, watches, strict=True):
                if watch >= 0 and libc.inotify_rm_watch(watcher, watch):  # It has fired, and gone.
                    self._paths.add(path)
            os.close(watcher)

    @property
    def ran(self) -> list[CodeType]:
        return list(self._ran.values())

    def footprint(self) -> Footprint:
        ran = [code for code in self.ran if is_watched(code.co_filename)]
        functions, real = dict[str, set[str]](), cache(os.path.realpath)
        for code in ran:
            function = _ANONYMOUS.sub("", code.co_qualname)
            functions.setdefault(real(code.co_filename), set()).add(function)
        names = frozenset(name for code in ran for name in _names_used(code))
        opened = list(self._paths)
        links = {place for path in opened for place in _links_in(path)}  # A link can be edited.
        paths = frozenset([*map(real, opened), *links])
        native = _loaded_native_files()
        if libraries := set(filter(_NATIVE.search, paths)):
            native |= libraries
        return Footprint(functions, names, paths, packages_of(ran), native)


@contextmanager
def unrecorded() -> Iterator[None]:
    """Pause this thread's `Recorder` of calls during the block, so that the block runs faster."""
    listener = sys.getprofile()
    if not isinstance(getattr(listener, "__self__", None), Recorder):
        yield
        return
    sys.setprofile(None)
    try:
        yield
    finally:
        sys.setprofile(listener)


@real_files()
def _loaded_native_files() -> frozenset[str]:
    """Return the paths of the extension modules and shared libraries loaded in this process.

    Outside Linux, only the extension modules are found.
    """
    size_of_libraries = _of_this_process("status").partition(b"VmLib:")[2].partition(b"\n")[0]
    return _native_files(size_of_libraries or compiled_modules())


@lru_cache(maxsize=1)
def _native_files(sign_of_change: object) -> frozenset[str]:
    """Return the paths of the loaded extension modules and shared libraries.

    Listing them is slow, so the result is cached until `sign_of_change` changes.
    """
    mapped = (line.split(maxsplit=5)[-1] for line in _of_this_process("maps").splitlines())
    files = filter(_NATIVE.search, {*compiled_modules(), *map(os.fsdecode, mapped)})
    return frozenset(map(os.path.realpath, files))


def _of_this_process(name: str) -> bytes:
    with suppress(OSError), open(f"/proc/self/{name}", "rb", buffering=0) as file:
        return file.read()
    return b""


def _links_in(path: str) -> Iterator[str]:
    """Yield the real place of each symbolic link on an absolute path, without following it."""
    while path != (folder := os.path.dirname(path)):
        if os.path.islink(path):
            yield os.path.join(os.path.realpath(folder), os.path.basename(path))
        path = folder


def _names_used(code: CodeType) -> Iterable[str]:
    """Return the names of the globals and attributes that a code object uses.

    For the body of a module or class, only names that are read count, and only in the user's files.
    """
    if code.co_flags & CO_OPTIMIZED:
        return code.co_names
    steps = dis.get_instructions(code) if is_own(code.co_filename) else ()
    return (step.argval for step in steps if step.opcode in dis.hasname and "LOAD" in step.opname)


@cache
def _listen_to_audit_events() -> None:
    def on_event(event: str, arguments: tuple[Any, ...]) -> None:
        if _active and event in _READS:
            frame: FrameType | None = sys._getframe(1)
            while frame and role(frame.f_code.co_filename) in (Role.HELPER, Role.MACHINERY):
                frame = frame.f_back
            if frame and is_watched(frame.f_code.co_filename):
                with suppress(TypeError, OSError):  # It may be a descriptor.
                    _active[-1]._paths.add(os.path.abspath(os.fsdecode(arguments[0] or ".")))

    sys.addaudithook(on_event)


OF_THIS_CHILD = Recorder()  # A child that records enters it before it imports the user's code.
