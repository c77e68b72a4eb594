"""Whose code is running, and from which line."""

import os
import sys
import sysconfig
from enum import Enum
from functools import cache
from pathlib import PurePath
from types import FrameType

_DEPTH = 8
_DIAGNOSIS = PurePath(__file__).parents[1]
_INSIDE = tuple(f"{_DIAGNOSIS / folder}{os.sep}" for folder in ("pins", "factors"))
_PRODUCT = f"{_DIAGNOSIS.parent}{os.sep}"
_STANDARD = sysconfig.get_path("stdlib") + os.sep

# These need the real clock, process id and entropy in order to work at all.
_MACHINERY = frozenset(
    {"asyncio", "concurrent", "logging", "multiprocessing", "queue", "runpy", "selectors"}
    | {"socket", "ssl", "subprocess", "tempfile", "threading"}
)
_TOOLS = frozenset(
    {"_pytest", "allure", "allure_commons", "allure_pytest", "coverage", "execnet", "hypothesis"}
    | {"iniconfig", "loky", "pluggy", "psutil", "py", "pygments", "pytest", "xdist"}
)


class Role(Enum):
    WATCHED = "the user's code and third-party code: sites are here"
    HELPER = "the standard library and numpy: they act for whoever called them"
    HARNESS = "pytest, this plugin and the like: pins leave them alone"


def installed_as(filename: str) -> tuple[str, ...]:
    """The parts of a path below site-packages; empty for a file that is elsewhere."""
    parts = PurePath(filename).parts
    for index in reversed(range(len(parts))):
        if parts[index] in ("site-packages", "dist-packages"):
            return parts[index + 1 :]
    return ()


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
        return Role.HARNESS if package in _MACHINERY else Role.HELPER
    return Role.WATCHED


def watched(frame: FrameType) -> bool:
    return role(frame.f_code.co_filename) is Role.WATCHED


def chain() -> tuple[tuple[str, int], ...]:
    """The watched lines on the stack, innermost first; empty when the harness is the caller."""
    lines: list[tuple[str, int]] = []
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and len(lines) < _DEPTH:
        filename = frame.f_code.co_filename
        kind = role(filename)
        # An executor's `map` only submits tasks on behalf of its caller.
        if kind is Role.HARNESS and frame.f_code.co_qualname != "Executor.map":
            break
        if kind is Role.WATCHED:
            line = (filename, frame.f_lineno)
            # Before Python 3.12 a comprehension has a frame of its own, on the same line.
            if not lines or lines[-1] != line:
                lines.append(line)
        frame = frame.f_back
    return tuple(lines)


def mentions(frame: FrameType, names: frozenset[str]) -> bool:
    """Whether the function uses any of these as a variable, global or attribute."""
    code = frame.f_code
    return not (names.isdisjoint(code.co_names) and names.isdisjoint(code.co_varnames))
