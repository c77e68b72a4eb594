"""Baselines lie on the real disk, even in a test that fakes the file system with pyfakefs."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

_paused: list[Any] = []


@contextmanager
def real_files() -> Iterator[None]:
    """For our own reading, writing and importing."""
    module = sys.modules.get("pyfakefs.fake_filesystem_unittest")
    patcher = module and module.Patcher.PATCHER
    if not (patcher and patcher.is_patching):
        yield
        return
    patcher.pause()
    _paused.append(patcher)
    try:
        yield
    finally:
        _paused.pop().resume()


@contextmanager
def files_of_the_test() -> Iterator[None]:
    """Within `real_files`, for running the user's code."""
    for patcher in _paused:
        patcher.resume()
    try:
        yield
    finally:
        for patcher in _paused:
            patcher.pause()


def path_of_the_test(path: str | PathLike[str]) -> Path:
    """A path that the user gave. pyfakefs leaves the `Path` of our own modules unpatched."""
    found: Path = sys.modules["pathlib"].Path(path)
    return found
