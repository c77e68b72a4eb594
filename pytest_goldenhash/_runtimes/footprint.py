"""Records what a check depends on: the functions and packages that ran, and the files it read."""

import ctypes
import dis
import math
import os
import re
import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import distributions
from inspect import CO_OPTIMIZED, iscode, isfunction, ismodule
from time import perf_counter
from types import CodeType, FrameType
from typing import Any

from .pins.frames import Role, is_own, is_watched, role

_ANONYMOUS = re.compile(r"(\.<locals>)?\.<(?!locals)\w+>")  # A lambda or a comprehension.
_OPENED_ONCE = 0x80000020  # IN_ONESHOT | IN_OPEN
_active: list["Recorder"] = []


@dataclass(frozen=True)
class Footprint:
    functions: frozenset[tuple[str, str]] = frozenset()  # Each has its file and qualified name.
    names: frozenset[str] = frozenset()  # The globals and attributes that those functions name.
    paths: frozenset[str] = frozenset()  # The files that were opened, and folders listed.
    packages: dict[str, str] = field(default_factory=dict)  # Their versions, by name.

    def __or__(self, other: "Footprint") -> "Footprint":
        return Footprint(*(one | vars(other)[part] for part, one in vars(self).items()))


class Recorder:
    """It slows the code down, so it stops seeing calls after so many `seconds`."""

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
        """Note which of these paths any process opens. Only Linux tells."""
        if (
            not paths
            or sys.platform != "linux"
            or (watcher := (libc := ctypes.CDLL(None)).inotify_init()) < 0
        ):
            yield
            return
        watches = {
            path: libc.inotify_add_watch(watcher, os.fsencode(path), _OPENED_ONCE) for path in paths
        }
        try:
            yield
        finally:  # A watch that has fired is gone, and so cannot be removed.
            self._paths |= {
                p
                for p, watch in watches.items()
                if watch >= 0 and libc.inotify_rm_watch(watcher, watch)
            }
            os.close(watcher)

    def footprint(self) -> Footprint:
        ran = [code for code in list(self._ran.values()) if is_watched(code.co_filename)]
        real = {file: os.path.realpath(file) for file in {code.co_filename for code in ran}}
        return Footprint(
            frozenset(
                (real[code.co_filename], _ANONYMOUS.sub("", code.co_qualname)) for code in ran
            ),
            frozenset(name for code in ran for name in _names_used(code)),
            frozenset(map(os.path.realpath, list(self._paths))),
            packages_of(ran),
        )


def _names_used(code: CodeType) -> Iterable[str]:
    """Return what the code names. The body of a module or class does not use what it only binds."""
    if code.co_flags & CO_OPTIMIZED:
        return code.co_names
    steps = dis.get_instructions(code) if is_own(code.co_filename) else ()
    return (step.argval for step in steps if step.opcode in dis.hasname and "LOAD" in step.opname)


@cache
def _listen_to_audit_events() -> None:
    def on_event(event: str, arguments: tuple[Any, ...]) -> None:
        if _active and event in ("open", "os.listdir", "os.scandir", "sqlite3.connect"):
            frame: FrameType | None = sys._getframe(1)
            while frame and role(frame.f_code.co_filename) in (Role.HELPER, Role.MACHINERY):
                frame = frame.f_back
            if frame and is_watched(frame.f_code.co_filename):
                with suppress(TypeError, OSError):  # It may be a descriptor.
                    _active[-1]._paths.add(os.path.abspath(os.fsdecode(arguments[0] or ".")))

    sys.addaudithook(on_event)


def packages_of(ran: Iterable[CodeType], *, follow: bool = False) -> dict[str, str]:
    """Return the packages that hold this code or what it names, as compiled code makes no frames.

    With `follow`, the user's own functions that it names count as having run too.
    """
    files, pending, seen = module_files(), list(ran), set[object]()
    scopes = {file: vars(sys.modules[name]) for name, file in files.items()}
    found = {code.co_filename for code in pending}
    while pending:
        code = pending.pop()
        pending += filter(iscode, code.co_consts) if follow else ()
        for name in code.co_names if is_own(code.co_filename) else ():
            value = scopes.get(code.co_filename, {}).get(name, sys.modules.get(name))
            home = value.__name__ if ismodule(value) else getattr(value, "__module__", None)
            found.add(file := files.get(str(home), ""))
            if follow and is_own(file) and id(value) not in seen:
                seen.add(id(value))
                members = [value, *getattr(value, "__dict__", {}).values()]
                pending += (member.__code__ for member in members if isfunction(member))
    return dict(
        sorted(each for file in found if role(file) is not Role.HARNESS for each in providers(file))
    )


def providers(file: str) -> list[tuple[str, str]]:
    """Return the name and version of the package that installed this file, if any did."""
    folders = {os.path.join(os.path.abspath(entry), "") for entry in sys.path}
    folder = max((folder for folder in folders if file.startswith(folder)), key=len, default="")
    return _providers(folder, file.removeprefix(folder).partition(os.sep)[0]) if folder else []


@cache
def _providers(folder: str, top: str) -> list[tuple[str, str]]:
    listed = re.compile(rf"^{re.escape(top)}[/,]", re.MULTILINE)
    found = (
        each
        for each in distributions(path=[folder])
        if listed.search(each.read_text("RECORD") or "")
    )
    return [(re.sub(r"[-_.]+", "-", each.name).lower(), each.version) for each in found]


def module_files() -> dict[str, str]:
    files = {
        name: getattr(m, "__dict__", {}).get("__file__") for name, m in list(sys.modules.items())
    }
    return {name: file for name, file in files.items() if isinstance(file, str)}


OF_THIS_CHILD = Recorder()  # A child that records enters it before it imports the user's code.
