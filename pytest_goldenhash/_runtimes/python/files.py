"""What the file system brings in: the order of a listing, and files that an earlier run left."""

import builtins
import io
import os
import stat
import sys
from contextlib import AbstractContextManager, suppress
from itertools import chain
from typing import Any

from ..lever import RECENT, Lever
from ..pins.pin import InChild, Pin, disorder
from ..pins.standin import wrap

_stat = os.stat  # It is taken before the clock is pinned.


class _Listing(chain[os.DirEntry[Any]], AbstractContextManager[Any]):
    """What `os.scandir` returns, over entries that were already read."""

    def close(self, *error: object) -> None:
        list(self)  # A closed listing has no more entries.

    __exit__ = close


def _pin_listings(pin: Pin) -> None:
    def listed(real: Any, path: Any = None) -> Any:
        found = real(path)
        if (touch := pin.touch("listed")) is None:
            return found
        entries = sorted(found, key=lambda entry: getattr(entry, "name", entry))
        disorder(entries, touch.setting)
        return entries if isinstance(found, list) else _Listing(entries)

    wrap(listed, "os", "listdir", "scandir")
    # Python 3.13's glob keeps a reference of its own, and is loaded before any pin.
    globber = getattr(sys.modules.get("glob"), "_StringGlobber", None)
    if globber is not None and os.scandir == globber.scandir:
        globber.scandir = os.scandir


def _pin_recent_files(pin: Pin) -> None:
    """Released, a recent file looks absent until this run has written it."""

    def hide(path: Any) -> None:
        touch = None
        with suppress(OSError, TypeError, ValueError):
            status = _stat(os.fspath(path))
            if stat.S_ISREG(status.st_mode) and 0.02 < InChild.began - status.st_mtime < RECENT:
                touch = pin.touch("an earlier run's file is found")
        if touch and touch.setting:
            raise FileNotFoundError(2, os.strerror(2), path)

    def pinned_stat(real: Any, path: Any, **keywords: Any) -> Any:
        hide(path)
        return real(path, **keywords)

    def pinned_open(real: Any, file: Any, mode: str = "r", *args: Any, **keywords: Any) -> Any:
        if "r" in mode:
            hide(file)
        return real(file, mode, *args, **keywords)

    wrap(pinned_stat, "os", "stat")
    wrap(pinned_open, "io", "open")
    builtins.open = io.open  # They are one function, which pyfakefs knows by its module.


RECENT_FILES = Lever("shared-state", "files", _pin_recent_files, on_demand=True)
LEVERS = [Lever("listing-order", install=_pin_listings), RECENT_FILES]
