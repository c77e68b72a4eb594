"""A log of what each line was given and what it changed, and where two such logs part."""

from collections.abc import Sequence
from typing import NamedTuple

from ..pins.frames import Line

SKIPPED = ""  # Among `Entry.unseen`: a line that had been logged often enough.


class Tracing(NamedTuple):
    """A child's orders: to log, or else to record or replay the effects of some `lines`."""

    followed: tuple[str, ...] = ()  # Functions of installed packages. The user's own always are.
    times: int = 40  # How often one line is logged.
    lines: tuple[Line, ...] = ()
    file: str = ""  # It holds their effects.
    replays: bool = False


class Entry(NamedTuple):
    """One line that has finished. With no `lines`, it marks that output was hashed."""

    lines: tuple[Line, ...]  # With its callers.
    given: str  # A fingerprint of the variables that it mentions, before it ran.
    effect: str  # And of what it changed, what it returned, and which line came next.
    start: int  # The length of the log when it began: later entries lie within it.
    unseen: tuple[str, ...] = ()  # Functions that ran within it, and were not logged.
    returns: bool = False


class Parting(NamedTuple):
    """A line whose effect differs between two runs."""

    entry: Entry
    is_origin: bool  # It was given the same in both, and no line within it differed.
    is_output: bool  # What it returns is what was hashed.


def partings(one: Sequence[Entry], other: Sequence[Entry]) -> list[Parting]:
    """In order, each line once, for as long as both runs take the same path."""
    found: dict[Line, Parting] = {}
    latest = -1
    for index, (a, b) in enumerate(zip(one, other, strict=False)):
        if a.lines != b.lines:
            break
        if a.effect != b.effect:
            is_origin = a.given == b.given and latest < a.start
            found.setdefault(a.lines[0], Parting(a, is_origin, _is_output(one, other, index)))
            latest = index
    return list(found.values())


def _is_output(one: Sequence[Entry], other: Sequence[Entry], index: int) -> bool:
    for position in range(index, min(len(one), len(other))):
        a, b = one[position], other[position]
        if not (a.returns and a.effect != b.effect and a.given == b.given):
            return not a.lines
    return False
