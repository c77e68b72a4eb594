"""Finds the lines that change some state, by reading the state after each line that runs.

This serves where there is no function to hook, as with a generator in native code.
"""

import math
import sys
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from types import FrameType
from typing import Any

from ..pins import frames
from ..pins.frames import Site
from ..pins.pin import InChild

_SECONDS = 1.0  # Looking after every line is slow, and the first lines are the ones to report.
_GAUGES = 6
real_clock = time.perf_counter  # This module is loaded before the pins.


@dataclass
class _Gauge:
    verb: str
    read: Callable[[], object]
    last: object


class Watch:
    def __init__(self) -> None:
        self.sites: dict[Site, None] = {}
        self.on = False
        self.before_next_line: list[Callable[[], object]] = []
        self._gauges: deque[_Gauge] = deque(maxlen=_GAUGES)
        self._running: tuple[FrameType, int] | None = None
        self._until = math.inf

    def start(self, seconds: float = math.inf) -> None:
        self.on, self._until = True, real_clock() + seconds
        sys.settrace(self._event)

    def follow(self, verb: str, read: Callable[[], object]) -> None:
        """Record in `sites` each later line of code during which the result of `read()` changes.

        `verb` says in reports what such a line does, for example "drawn". Lines are seen only after
        `start`, and only the six latest `read` functions are kept.
        """
        self._gauges.append(_Gauge(verb, read, read()))

    def disregard(self) -> None:
        """Read the watched values again, so that no line is blamed for changes made so far."""
        for gauge in self._gauges:
            gauge.last = gauge.read()

    def _event(self, frame: FrameType, event: str, argument: object) -> Any:
        if not _is_followed(frame):
            return None
        for gauge in self._gauges:
            before, gauge.last = gauge.last, gauge.read()
            if before != gauge.last and self._running is not None:
                at, number = self._running
                lines = (at.f_code.co_filename, number), *frames.chain(at)[1:]
                self.sites[Site(gauge.verb, lines)] = None
                self._until = min(self._until, real_clock() + _SECONDS)
        while self.before_next_line:
            self.before_next_line.pop()()
        running: FrameType | None = frame.f_back if event == "return" else frame
        while running is not None and not _is_followed(running):
            running = running.f_back
        self._running = running and (running, running.f_lineno)
        if real_clock() > self._until:
            sys.settrace(None)
        return self._event


def _is_followed(frame: FrameType) -> bool:
    """Tell whether a frame runs the user's own code, or a library file that the check ran before.

    Those files were noted in the parent process. They leave out one-off work, such as compiling.
    """
    return frames.watched(frame) and InChild.is_near(frame.f_code.co_filename)


watch = Watch()
