"""Records which lines of code a chunk or seed runs, and what its output contains."""

import sys
import threading
from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass, field
from types import CodeType, FrameType
from typing import Any

from ..._baseline.extent import Key
from ..._hashing.rules import Rules, Seen
from .holding import Holding, Kind, Line, holding_of


@dataclass(eq=False)
class Probe:
    """Traces the lines that each chunk or seed runs, and lists the traits of its output.

    `cover=` chooses its varied sample from these. A `Source` with a probe gives a `Holding` in
    place of digests. Each worker has a copy of the probe.
    """

    is_own: Callable[[str], bool]  # It tells whether a file is the project's own.
    traced: Container[Key]
    sorted_keys: bool = True  # A line counts for the lowest key that runs it, not the earliest.
    _tracers: dict[int, "_Tracer"] = field(default_factory=dict)  # By thread.

    def call(self, key: Key, function: Callable[[], Any]) -> Any:
        """Return `function()`, noting the lines that it runs and no earlier chunk or seed ran.

        Nothing is noted unless `key` is one of `traced`.
        """
        tracer = self._tracers.get(threading.get_ident())
        # A cluster may hand a worker its batches in any order, and then lines count anew.
        if tracer is None or (self.sorted_keys and key < tracer.key):
            tracer = self._tracers[threading.get_ident()] = _Tracer(self.is_own)
        tracer.key, tracer.new_lines, usual = key, set(), sys.gettrace()
        if key not in self.traced:
            return function()
        sys.settrace(tracer.on_call)
        try:
            return function()
        finally:
            sys.settrace(usual)

    def holding(self, layers: Mapping[str, tuple[Any, Rules]], seen: Seen) -> Holding:
        """Return the names, pairs of names and rough numbers in one chunk's or seed's `layers`.

        The result also has the source lines that this thread first ran while generating them, and
        the entries of `exclude=` that have matched, which `seen` collects.
        """
        found = holding_of(layers, seen, names_only=False)
        # An entry that matches nothing in the chosen output is an error, so each counts as a line.
        found.amounts.update({(Kind.LINE, "", "", entry, None): 1 for entry in seen.excluded})
        found.new_lines = frozenset(self._tracers[threading.get_ident()].new_lines)
        return found


class _Tracer:
    """A `sys.settrace` tracer that notes the first time that each line of the project runs.

    A function is no longer traced once all its lines have run.
    """

    def __init__(self, is_own: Callable[[str], bool]) -> None:
        self._is_own = is_own
        self.key: Key = ()
        self.new_lines: set[Line] = set()
        # By the id of a code object: its trace function, and the object, which keeps that id taken.
        self._of_code: dict[int, Any] = {}
        self._kept: list[CodeType] = []

    def on_call(self, frame: FrameType, event: str, argument: object) -> Any:
        try:
            return self._of_code[id(frame.f_code)]
        except KeyError:
            code = frame.f_code
            self._kept.append(code)
            is_traced = self._is_own(code.co_filename) and code.co_name != "<module>"
            found = self._of_code[id(code)] = self._line_tracer(code) if is_traced else None
            return found

    def _line_tracer(self, code: CodeType) -> Any:
        unseen = {number for _, _, number in code.co_lines() if number is not None}
        if len(unseen) > 1:  # A function's first line is that of its `def`, which has no event.
            unseen.discard(code.co_firstlineno)

        def on_line(frame: FrameType, event: str, argument: object) -> None:
            if frame.f_lineno in unseen:
                unseen.remove(frame.f_lineno)
                self.new_lines.add((code.co_filename, frame.f_lineno))
                if not unseen:
                    self._of_code[id(code)] = frame.f_trace = None

        return on_line
