"""The data that a line of code can reach, in named parts that can be compared and put back."""

import dis
import inspect
import sys
from collections.abc import Iterator
from functools import cache
from types import CodeType, FrameType
from typing import Any, NamedTuple

import numpy as np

from ..._hashing.encode import digest
from ..pins import frames

_DEPTH = 3
Path = tuple[str, ...]


class Leaf(NamedTuple):
    holder: Any  # The variables or attributes that it is one of.
    value: Any


def names_on(code: CodeType, line: int) -> frozenset[str]:
    """The variables and attributes that the statement on this line mentions."""
    return _names_by_line(code).get(line, frozenset())


def leaves(frame: FrameType, names: frozenset[str]) -> dict[Path, Leaf]:
    found: dict[Path, Leaf] = {}
    variables = frame.f_locals
    for name in sorted(names):
        holder = variables if name in variables else frame.f_globals
        if name in holder:
            found.update(_split((name,), Leaf(holder, holder[name])))
    return found


def fingerprint(value: object) -> str:
    try:
        return digest([value])[:16]
    except Exception:  # What cannot be read never differs.
        return ""


def put_back(leaf: Leaf, name: str, value: Any, *, in_place: bool) -> None:
    """In place, other names for the same object see it too."""
    current = leaf.value
    if in_place and isinstance(current, list | bytearray | np.ndarray):
        current[:] = value
    elif in_place and isinstance(current, dict):
        current.clear()
        current.update(value)
    else:
        leaf.holder[name] = value


def _split(path: Path, leaf: Leaf) -> Iterator[tuple[Path, Leaf]]:
    value = leaf.value
    kind: type = type(value)
    if issubclass(kind, type) or inspect.ismodule(value) or inspect.isroutine(value):
        return
    home = getattr(sys.modules.get(kind.__module__), "__file__", None) or "<native>"
    if frames.role(home) is frames.Role.HARNESS:
        return
    plain = frames.role(home) is frames.Role.WATCHED and kind.__new__ is object.__new__
    if plain and len(path) < _DEPTH and hasattr(value, "__dict__"):
        for name, part in list(vars(value).items()):
            yield from _split((*path, name), Leaf(vars(value), part))
    else:
        yield path, leaf


@cache
def _names_by_line(code: CodeType) -> dict[int, frozenset[str]]:
    """A call that spans lines is carried out on its first, so that line has the names of all."""
    names: dict[int, set[str]] = {}
    ends: dict[int, int] = {}
    for step in dis.get_instructions(code):
        if not (step.positions and (line := step.positions.lineno)):
            continue
        if step.opname.startswith("CALL"):
            ends[line] = max(ends.get(line, line), step.positions.end_lineno or line)
        if step.opname.startswith(("LOAD", "STORE")) and step.opcode not in dis.hasconst:
            found = step.argval if isinstance(step.argval, tuple) else (step.argval,)
            names.setdefault(line, set()).update(name for name in found if isinstance(name, str))
    return {
        line: frozenset().union(*(names.get(n, ()) for n in range(line, ends.get(line, line) + 1)))
        for line in names
    }


def is_leaving_with(frame: FrameType) -> bool:
    """A `with` line runs again at the end of its block, in the midst of a `return`."""
    entered = _with_lines(frame.f_code).get(frame.f_lineno)
    return entered is not None and frame.f_lasti > entered


@cache
def _with_lines(code: CodeType) -> dict[int | None, int]:
    """Each with the offset at which its block is entered."""
    steps = dis.get_instructions(code)
    entering = (step for step in steps if step.opname in ("BEFORE_WITH", "LOAD_SPECIAL"))
    return {step.positions.lineno: step.offset for step in entering if step.positions}
