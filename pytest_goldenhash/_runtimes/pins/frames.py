"""Inspects the call stack, to tell whose code is running and which lines led to a call."""

import os
import re
import sys
import threading
from enum import Enum
from functools import cache
from inspect import CO_OPTIMIZED
from pathlib import PurePath
from traceback import walk_stack
from types import FrameType
from typing import NamedTuple

Line = tuple[str, int]
_DEPTH = 8  # Beyond so many lines, a chain goes on only as far as the user's own code.
_SEED = re.compile("seed|random_state")
_INSTALLED = re.compile("(?:.*/)?(?:site-packages|dist-packages|node_modules)/(.+)", re.DOTALL)
_RUNTIMES = PurePath(__file__).parents[1]
_INSIDE = tuple(f"{_RUNTIMES / name}{os.sep}" for name in ("pins", "tracing", "python"))
_PRODUCT = f"{_RUNTIMES.parent}{os.sep}"
# Not from sysconfig, which under Homebrew gives a link that no module is loaded through.
_STANDARD = os.path.dirname(threading.__file__) + os.sep

_MACHINERY = frozenset(
    {"asyncio", "concurrent", "logging", "multiprocessing", "queue", "runpy", "selectors"}
    | {"socket", "ssl", "subprocess", "tempfile", "threading"}
)
_TOOLS = frozenset(
    {"_pytest", "allure", "allure_commons", "allure_pytest", "coverage", "execnet", "hypothesis"}
    | {"iniconfig", "loky", "pluggy", "psutil", "py", "pygments", "pytest", "xdist"}
)


class Site(NamedTuple):
    """A line of code that uses a source of nondeterminism, with the calls that led to that line."""

    verb: str  # What happens there: "drawn", "iterated".
    lines: tuple[Line, ...]  # Innermost first.
    made: Line | None = None  # Where the set that is iterated was made.
    subject: str = ""  # What it happens to, if that has a name, as a variable has.


class Role(Enum):
    WATCHED = "the user's code and third-party code: sites are here"
    HELPER = "the standard library and numpy: they act for whoever called them"
    MACHINERY = "the parts of the standard library that need the real clock, pid and entropy"
    HARNESS = "pytest, this plugin and the like: pins leave them alone"


def installed_as(filename: str) -> tuple[str, ...]:
    """Return the parts of a path below `site-packages` or its like, or () for any other file."""
    below = _INSTALLED.fullmatch(filename.replace(os.sep, "/"))
    return tuple(below[1].split("/")) if below else ()


@cache
def role(filename: str) -> Role:
    if filename.startswith(("<frozen importlib", "<frozen runpy")):
        return Role.HARNESS
    if filename.startswith(("<", *_INSIDE)):
        return Role.HELPER
    if filename.startswith(_PRODUCT):
        return Role.HARNESS
    if parts := installed_as(filename):
        package = parts[0].removesuffix(".py")
        if package in _TOOLS or package.startswith("pytest_"):
            return Role.HARNESS
        return Role.HELPER if package == "numpy" else Role.WATCHED
    if filename.startswith(_STANDARD):
        package = PurePath(filename[len(_STANDARD) :]).parts[0].removesuffix(".py")
        return Role.MACHINERY if package in _MACHINERY else Role.HELPER
    return Role.WATCHED


@cache
def is_own(filename: str) -> bool:
    """Tell whether a file is part of the user's project, and not a library or the test tools."""
    return role(filename) is Role.WATCHED and not installed_as(filename)


def name_line(line: Line, root: PurePath) -> str:
    """Return `file:line`, with the file's path relative to `root` or to `site-packages`."""
    path = PurePath(line[0])
    if parts := installed_as(line[0]):
        path = PurePath(*parts)
    elif path.is_relative_to(root):
        path = path.relative_to(root)
    return f"{path.as_posix()}:{line[1]}"


def is_standard(filename: str) -> bool:
    return filename.startswith(_STANDARD) and not installed_as(filename)


def is_watched(filename: str) -> bool:
    return role(filename) is Role.WATCHED


def watched(frame: FrameType) -> bool:
    return is_watched(frame.f_code.co_filename)


def last_with_a_seed() -> Line | None:
    """Return the innermost line on the stack whose function has a seed at hand, or None.

    A seed is a local variable, or an attribute of `self`, whose name holds "seed" or
    "random_state". Only the user's code and third-party code are searched.
    """
    for frame, number in walk_stack(sys._getframe(1)):
        if watched(frame) and frame.f_code.co_flags & CO_OPTIMIZED:
            names = {**getattr(frame.f_locals.get("self"), "__dict__", {}), **frame.f_locals}
            held = (value for name, value in names.items() if _SEED.search(str(name)))
            if any(not (each is None or type(each) is bool or callable(each)) for each in held):
                return frame.f_code.co_filename, number
    return None


def chain(
    frame: FrameType | None = None, *, past_machinery: bool = False, brief: bool = False
) -> tuple[Line, ...]:
    """Return the lines of the user's and third-party code that led to `frame`, innermost first.

    The result is empty if the call came from pytest or this plugin. It is also empty if it came
    from modules such as `threading` or `logging`, unless `past_machinery` asks for their callers.
    With `brief`, a long chain may end before it reaches the user's own code.
    """
    lines: list[Line] = []
    frame, in_class_body, may_end = frame or sys._getframe(1), False, brief
    while frame is not None and not (may_end and len(lines) >= _DEPTH):
        filename = frame.f_code.co_filename
        kind = role(filename)
        if kind is Role.WATCHED:
            line = (filename, frame.f_lineno)
            # Before Python 3.12 a comprehension has a frame of its own, on the same line.
            if not ((lines and lines[-1] == line) or in_class_body):
                lines.append(line)
                may_end = may_end or is_own(filename)
            in_class_body = not frame.f_code.co_flags & CO_OPTIMIZED  # Its caller is no call.
        elif kind is not Role.HELPER:
            # An executor's `map` only submits tasks on behalf of its caller.
            submits = frame.f_code.co_qualname == "Executor.map"
            if not (submits or (past_machinery and kind is Role.MACHINERY and not lines)):
                break
        frame = frame.f_back
    return tuple(lines)
