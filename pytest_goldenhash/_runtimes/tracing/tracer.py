"""Logs hashes of the variables that each line uses and changes, so that two runs can be compared.

It can also record what chosen lines change in one run, and replay those changes in another.
"""

import dis
import inspect
import pickle
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path as File
from types import CodeType, FrameType
from typing import Any, NamedTuple

from ..._hashing.encode import digest
from ..experiment import SKIPPED, Entry, Tracing
from ..pins import frames
from ..pins.frames import Line
from .snapshot import refill
from .watch import real_clock

_DEPTH = 3
Path = tuple[str, ...]
_SECONDS = 3.0
_MOST_ENTRIES = 30_000


class HeldValue(NamedTuple):
    holder: Any  # The variables or attributes that it is one of.
    value: Any


def leaves(frame: FrameType, names: frozenset[str]) -> dict[Path, HeldValue]:
    """Return the values of the local or global variables in `names`, as `frame` sees them.

    An instance of an ordinary Python class is replaced by its attributes, two levels deep at most,
    with keys such as `("self", "rng")`. Modules, classes and functions are left out.
    """
    found: dict[Path, HeldValue] = {}
    variables = frame.f_locals
    for name in sorted(names):
        holder = variables if name in variables else frame.f_globals
        if name in holder:
            found.update(_split((name,), HeldValue(holder, holder[name])))
    return found


def fingerprint(value: object) -> str:
    try:
        return digest([value])[:16]
    except Exception:  # What cannot be read never differs.
        return ""


def _split(path: Path, leaf: HeldValue) -> Iterator[tuple[Path, HeldValue]]:
    value = leaf.value
    kind: type = type(value)
    if issubclass(kind, type) or inspect.ismodule(value) or inspect.isroutine(value):
        return
    home = getattr(sys.modules.get(kind.__module__), "__file__", None) or "<native>"
    if frames.role(home) is frames.Role.HARNESS:
        return
    plain = frames.is_watched(home) and kind.__new__ is object.__new__
    if plain and len(path) < _DEPTH and hasattr(value, "__dict__"):
        for name, part in list(vars(value).items()):
            yield from _split((*path, name), HeldValue(vars(value), part))
    else:
        yield path, leaf


@cache
def _names_by_line(code: CodeType) -> dict[int, frozenset[str]]:
    """Return the variables and attributes that each line of a code object mentions, by line number.

    The first line of a call that spans several lines gets the names of all of them.
    """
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
    """Tell whether a frame is running a `with` line for the second time, to leave its block."""
    entered = _with_lines(frame.f_code).get(frame.f_lineno)
    return entered is not None and frame.f_lasti > entered


@cache
def _with_lines(code: CodeType) -> dict[int | None, int]:
    """Return the bytecode offset at which each `with` block is entered, by line number."""
    steps = dis.get_instructions(code)
    entering = (step for step in steps if step.opname in ("BEFORE_WITH", "LOAD_SPECIAL"))
    return {step.positions.lineno: step.offset for step in entering if step.positions}


@dataclass
class _OpenLine:
    frame: FrameType
    lines: tuple[Line, ...]  # With its callers.
    names: frozenset[str]
    before: dict[Path, tuple[int, str]]  # Each leaf's id and fingerprint.
    start: int
    replayed_for: Line | None
    unseen: set[str] = field(default_factory=set)


class Tracer:
    def __init__(self, orders: Tracing) -> None:
        self.orders, self.followed = orders, set(orders.followed)
        self.chosen = set(orders.lines)
        self.log: list[Entry] = []
        self.paused = False
        self._open: list[_OpenLine] = []
        self._used: Counter[Line] = Counter()
        self._seconds = 0.0
        # What each chosen line changed, each time that it ran. The file is this search's own.
        self._effects: dict[Line, list[dict[Path, bytes]]] = defaultdict(list)
        if orders.replays:
            self._effects.update(pickle.loads(File(orders.file).read_bytes()))

    def start(self) -> None:
        sys.settrace(self._call)

    def output(self) -> None:
        """Log that output has just been hashed, unless tracing is paused or has hit its limits."""
        if not self.paused and self._has_time():
            self.log.append(Entry((), "", "", len(self.log)))

    def finish(self) -> tuple[list[Entry], tuple[Line, ...]]:
        """Stop tracing, and return the log and the line that is still running, with its callers.

        That line is the test's call of the check. If the tracer was recording what some lines
        change, for replay in another run, the record is saved to the file `self.orders.file`.
        """
        sys.settrace(None)
        self.paused = True
        if self.orders.file and not self.orders.replays:
            File(self.orders.file).write_bytes(pickle.dumps(dict(self._effects)))
        return self.log, self._open[-1].lines if self._open else ()

    def _has_time(self) -> bool:
        return self._seconds < _SECONDS and len(self.log) < _MOST_ENTRIES

    def _call(self, frame: FrameType, event: str, argument: object) -> Any:
        if self.paused or not frames.watched(frame):
            return None
        code = frame.f_code
        if self.chosen:
            return self._event
        if not self._has_time():
            return None
        we_called_it = code.co_name != "<module>" and len(frames.chain(frame)) == 1
        if we_called_it or frames.is_own(code.co_filename) or _name(code) in self.followed:
            return self._event
        if self._open:
            self._open[-1].unseen.add(_name(code))
        return None

    def _may_log(self, line: Line) -> bool:
        if self.chosen:
            return line in self.chosen and self._has_time()
        self._used[line] += 1
        if self._used[line] > self.orders.times and self._open:
            self._open[-1].unseen.add(SKIPPED)
        return self._used[line] <= self.orders.times and self._has_time()

    def _event(self, frame: FrameType, event: str, argument: object) -> Any:
        if self.paused or event == "exception" or (event == "line" and is_leaving_with(frame)):
            return self._event
        began = real_clock()
        if self._open and self._open[-1].frame is frame:
            if event == "line" and self._open[-1].lines[0][1] == frame.f_lineno:
                return self._event  # A comprehension goes round on its own line.
            self._close(self._open.pop(), returns=event == "return", result=argument)
        if event == "line":
            line = frame.f_code.co_filename, frame.f_lineno
            if self._may_log(line):
                self._begin(frame, line if self.chosen else None)
        self._seconds += real_clock() - began
        return self._event

    def _begin(self, frame: FrameType, replayed_for: Line | None) -> None:
        lines = frames.chain(frame)
        names = _names_by_line(frame.f_code).get(frame.f_lineno, frozenset())
        before = _marks(leaves(frame, names))
        self._open.append(_OpenLine(frame, lines, names, before, len(self.log), replayed_for))

    def _close(self, line: _OpenLine, *, returns: bool, result: object) -> None:
        after = leaves(line.frame, line.names)
        marks = _marks(after)
        if line.replayed_for is not None:
            self._replay(line, after, [p for p in marks if line.before.get(p) != marks[p]])
            caller = line.frame.f_back
            # A tracer cannot change a return value, but it can change where the caller puts it.
            is_open = self._open and self._open[-1].frame is caller
            if returns and result is not None and caller and frames.watched(caller) and not is_open:
                self._begin(caller, line.replayed_for)
            return
        if self._has_time():
            given = [(p, mark) for p, (_, mark) in line.before.items() if line.names.issuperset(p)]
            # An id may be used again or not, so only fingerprints say what changed.
            made = [(p, m) for p, (_, m) in marks.items() if line.before.get(p, (0, 0))[1] != m]
            then = fingerprint(result) if returns else line.frame.f_lineno
            effect, unseen = fingerprint([made, then]), tuple(sorted(line.unseen))
            self.log.append(
                Entry(line.lines, fingerprint(given), effect, line.start, unseen, returns)
            )

    def _replay(self, line: _OpenLine, after: dict[Path, HeldValue], changed: list[Path]) -> None:
        assert line.replayed_for is not None
        effects = self._effects[line.replayed_for]
        if not self.orders.replays:
            effects.append({})
            for path in changed:
                with suppress(Exception):  # What cannot be copied is not replayed.
                    effects[-1][path] = pickle.dumps(after[path].value)
        elif effects:
            for path, data in effects.pop(0).items():
                with suppress(Exception):
                    (holder, current), value = after[path], pickle.loads(data)
                    is_same = line.before.get(path, (0, ""))[0] == id(current)
                    if not (is_same and refill(current, value)):
                        holder[path[-1]] = value


def _marks(found: dict[Path, HeldValue]) -> dict[Path, tuple[int, str]]:
    return {path: (id(leaf.value), fingerprint(leaf.value)) for path, leaf in found.items()}


def _name(code: CodeType) -> str:
    return f"{code.co_filename}:{code.co_firstlineno}"
