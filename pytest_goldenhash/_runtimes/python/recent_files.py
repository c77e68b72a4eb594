"""Files that an earlier run may have left, as a cache on disk is."""

import os
import stat
import time
from contextlib import suppress
from typing import Any

from ..lever import RECENT, Lever
from ..pins.pin import Pin
from ..pins.standin import replace

_now, _stat = time.time, os.stat  # They are taken before the clock is pinned.


def _install(pin: Pin) -> None:
    """Released, a recent file looks absent until this run has written it."""
    real_stat, real_open, starts = os.stat, open, list[float]()
    pin.on_start.append(lambda: starts.append(_now()))

    def hide(path: Any) -> None:
        touch = None
        with suppress(OSError, TypeError, ValueError):
            status = _stat(os.fspath(path))
            if (
                stat.S_ISREG(status.st_mode)
                and starts
                and 0.02 < starts[0] - status.st_mtime < RECENT
            ):
                touch = pin.touch("an earlier run's file is found")
        if touch and touch.setting:
            raise FileNotFoundError(2, os.strerror(2), path)

    def pinned_stat(path: Any, **keywords: Any) -> os.stat_result:
        hide(path)
        return real_stat(path, **keywords)

    def pinned_open(file: Any, mode: str = "r", *args: Any, **keywords: Any) -> Any:
        if "r" in mode:
            hide(file)
        return real_open(file, mode, *args, **keywords)

    replace("os", "stat", pinned_stat)
    for module in ("builtins", "io"):
        replace(module, "open", pinned_open)


LEVERS = [RECENT_FILES := Lever("shared-state", "files", _install, on_demand=True)]
