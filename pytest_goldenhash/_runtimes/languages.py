"""Tells which language a program is written in, so that advice can use that language's terms."""

import mmap
from collections.abc import Iterable
from pathlib import Path

from .._sources.programs.make import runtime_of
from .._system.fake_files import real_files

_OF_RUNTIME = {"jvm": "Java", "node": "JavaScript"}
# Rust's standard library reads this variable, so even a stripped executable holds its name.
_MARK_OF_RUST = b"RUST_BACKTRACE"


def language_of(executables: Iterable[Path]) -> str:
    """Return "Java", "JavaScript" or "Rust" for a program with these executables, or else ""."""
    files = list(executables)
    if language := _OF_RUNTIME.get(runtime_of(files)):
        return language
    return "Rust" if any(_holds(file, _MARK_OF_RUST) for file in files) else ""


def _holds(file: Path, mark: bytes) -> bool:
    try:
        with (
            real_files(),
            file.open("rb") as opened,
            mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as content,
        ):
            return content.find(mark) >= 0
    except (OSError, ValueError):  # It has been deleted or emptied since it ran.
        return False
