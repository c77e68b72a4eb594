"""What the quick experiments in the test's own process found."""

from collections.abc import Sequence
from dataclasses import dataclass

from .._baseline.extent import Key
from .._changes.diff import Diff
from .model import Cause


@dataclass(frozen=True)
class Trial:
    """Two outputs that should have been equal."""

    stable: bool
    diff: Diff | None = None


@dataclass(frozen=True)
class Basics:
    key: Key | None = None  # The chunk or tick that the trials looked at.
    repeat: Trial | None = None  # A chunk twice in a row, or two runs of a simulation.
    fresh: Trial | None = None  # A chunk alone on fresh state, against what the scan got.
    varied: bool = False
    summary: str = ""  # What varied, for a headline.
    suspects: Sequence[Key] = ()
    system: str | None = None
    fields: tuple[str, ...] = ()
    causes: tuple[Cause, ...] = ()
    notes: tuple[str, ...] = ()
    content: bytes | None = None  # Of `key`, packed, for the dump.
