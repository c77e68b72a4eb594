"""The order in which the file system lists a folder."""

import os
import sys
from collections.abc import Iterator
from typing import Any, Self

from ..lever import Lever
from ..pins.pin import Pin, disorder
from ..pins.standin import replace


class _Listing:
    """What `os.scandir` returns, over entries that were already read."""

    def __init__(self, entries: list[os.DirEntry[Any]]) -> None:
        self.entries: Iterator[os.DirEntry[Any]] = iter(entries)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> os.DirEntry[Any]:
        return next(self.entries)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self.entries = iter(())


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


LEVER = Lever("listing-order", install=_install)
