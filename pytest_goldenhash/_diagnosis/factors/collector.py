"""When the garbage collector happens to run."""

import gc
import sys
from types import FrameType
from typing import Any

from ..factor import Factor
from ..pins import frames
from ..pins.pin import Pin, Scopes
from ..pins.site import Site
from ..pins.watch import watch

# Pinned, it runs so seldom that it only keeps memory within bounds.
_THRESHOLDS = ((5_000_000, 10, 10), (40, 2, 2), (700, 10, 10))


def _install(pin: Pin) -> None:
    def start() -> None:
        if not Scopes.builds:
            gc.freeze()  # What was imported need not be searched again and again.
        gc.set_threshold(*_THRESHOLDS[pin.variant and 2 - pin.variant % 2])

    pin.on_start.append(start)
    pin.was_used = lambda: True


def _watch() -> None:
    """Note the first line of each finalizer that a collection runs."""

    def first_line(frame: FrameType, event: str, argument: object) -> Any:
        if event == "line" and frames.watched(frame):
            line = frame.f_code.co_filename, frame.f_lineno
            watch.sites[Site("a finalizer runs", (line,))] = None
            frame.f_trace_lines = False
        return first_line

    def finalizer(frame: FrameType, event: str, argument: object) -> Any:
        caller = frame.f_back
        while caller is not None and caller.f_trace is not first_line:
            caller = caller.f_back
        return first_line if caller is None else None

    gc.callbacks.append(lambda phase, _: sys.settrace(finalizer if phase == "start" else None))


FACTOR = Factor(
    "gc",
    summary="the moment at which the garbage collector runs reaches the output",
    fix="remove an object explicitly when it dies; do not let __del__, a weak reference or a weak "
    "container change or show the state",
    install=_install,
    watch=_watch,
    lever="letting the collector run",
    unhooked=True,
    repeats=False,
)
