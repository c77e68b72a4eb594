"""How many processors a program may use."""

import os
import sys

from ..._remark import remark
from ..lever import Lever
from ..pins.pin import Pin


def _processors() -> list[int]:
    return sorted(os.sched_getaffinity(0)) if sys.platform == "linux" else []


def _install(pin: Pin) -> None:
    every = _processors()

    def start() -> None:
        assert sys.platform == "linux"
        # Even settings keep to one as well, since a survey compares with a run on all of them.
        os.sched_setaffinity(0, every if pin.setting % 2 else [every[os.getpid() % len(every)]])

    if len(every) > 1:
        pin.on_start.append(start)
        pin.was_used = lambda: True


LEVER = Lever(
    "threads",
    part="a program's processors",
    install=_install,
    gaps=lambda: [] if len(_processors()) > 1 else [remark("one processor")],
    unhooked=True,
    repeats=False,
)
