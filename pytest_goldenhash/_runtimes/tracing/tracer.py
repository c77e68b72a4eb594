"""In a child: log what each line is given and what it changes, or replay a line's effect."""

import pickle
import sys
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path as File
from types import CodeType, FrameType
from typing import Any

from ..pins import frames
from ..pins.site import Line
from .leaves import Leaf, Path, fingerprint, is_leaving_with, leaves, names_on, put_back
from .trace import SKIPPED, Entry, Tracing
from .watch import real_clock

_SECONDS = 3.0
_MOST_ENTRIES = 30_000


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
        """What the last line returned has just been hashed."""
        if not self.paused and self._has_time():
            self.log.append(Entry((), "", "", len(self.log)))

    def finish(self) -> tuple[list[Entry], tuple[Line, ...]]:
        """The log, and the line of the check itself."""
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
        names = names_on(frame.f_code, frame.f_lineno)
        before = _marks(leaves(frame, names))
        self._open.append(
            _OpenLine(frame, frames.chain(frame), names, before, len(self.log), replayed_for)
        )

    def _close(self, line: _OpenLine, *, returns: bool, result: object) -> None:
        after = leaves(line.frame, line.names)
        marks = _marks(after)
        changed = {p: mark for p, mark in marks.items() if line.before.get(p) != mark}
        if line.replayed_for is not None:
            self._replay(line, after, changed)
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

    def _replay(self, line: _OpenLine, after: dict[Path, Leaf], changed: dict[Path, Any]) -> None:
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
                    same_object = line.before.get(path, (0, ""))[0] == id(after[path].value)
                    put_back(after[path], path[-1], pickle.loads(data), in_place=same_object)


def _marks(found: dict[Path, Leaf]) -> dict[Path, tuple[int, str]]:
    return {path: (id(leaf.value), fingerprint(leaf.value)) for path, leaf in found.items()}


def _name(code: CodeType) -> str:
    return f"{code.co_filename}:{code.co_firstlineno}"
