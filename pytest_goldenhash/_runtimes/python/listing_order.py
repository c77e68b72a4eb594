"""The order in which the file system lists a folder."""

import os
import sys
from contextlib import AbstractContextManager
from itertools import chain
from typing import Any

from ..lever import Lever
from ..pins.pin import Pin, disorder
from ..pins.standin import replace


class _Listing(chain[os.DirEntry[Any]], AbstractContextManager[Any]):
    """What `os.scandir` returns, over entries that were already read."""

    def close(self, *error: object) -> None:
        list(self)  # A closed listing has no more entries.

    __exit__ = close


def _install(pin: Pin) -> None:
    real_listdir, real_scandir = os.listdir, os.scandir

    def listdir(path: Any = None) -> list[Any]:
        names = real_listdir(path)
        if touch := pin.touch("listed"):
            names.sort()
            disorder(names, touch.setting)
        return names

    def scandir(path: Any = None) -> Any:
        if (touch := pin.touch("listed")) is None:
            return real_scandir(path)
        with real_scandir(path) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
        disorder(entries, touch.setting)
        return _Listing(entries)

    replace("os", "listdir", listdir)
    standin = replace("os", "scandir", scandir)
    # Python 3.13's glob keeps a reference of its own, and is loaded before any pin.
    globber = getattr(sys.modules.get("glob"), "_StringGlobber", None)
    if globber is not None and globber.scandir is real_scandir:
        globber.scandir = standin


LEVERS = [Lever("listing-order", install=_install)]
