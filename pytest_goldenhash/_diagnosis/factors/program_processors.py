"""How many processors a program may use."""

import os
import sys

from ..factor import Factor
from ..pins.pin import Pin


def _processors() -> list[int]:
    return sorted(os.sched_getaffinity(0)) if sys.platform == "linux" else []


def _install(pin: Pin) -> None:
    every = _processors()

    def start() -> None:
        assert sys.platform == "linux"
        # Even variants keep to one as well, since a survey compares with a run on all of them.
        os.sched_setaffinity(0, every if pin.variant % 2 else [every[os.getpid() % len(every)]])

    if len(every) > 1:
        pin.on_start.append(start)
        pin.was_used = lambda: True


FACTOR = Factor(
    "threads",
    part="a program's processors",
    summary="the output depends on how many processors the program has",
    fix="split the work alike whatever their number, and combine results in a fixed order",
    install=_install,
    gaps=lambda: (
        [] if len(_processors()) > 1 else ["in a program (needs Linux and two processors)"]
    ),
    lever="giving it every processor instead of one",
    unhooked=True,
    repeats=False,
    for_programs=True,
)
