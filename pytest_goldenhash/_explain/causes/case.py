"""What a search for causes is given."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import CodeType

from ..._baseline.extent import Key
from ..._runtimes.runtime import RUNTIMES, Runtime
from ..._sources.source import Source
from ..findings import Cause

_CHEAP = 0.25  # Seconds. A longer check is cut down to the keys that are known to differ.


@dataclass(frozen=True)
class Case:
    source: Source
    seen: Mapping[Key, str]  # The rows that this process got.
    expected: Mapping[Key, str]  # The baseline's rows, if there is one.
    seconds: float  # How long the check took to produce all its rows in this process.
    root: Path  # Sites inside it are shown relative to it.
    suspects: Sequence[Key] = ()  # The keys that are known to differ or vary, likeliest first.
    known: tuple[Cause, ...] = ()  # What the experiments in this process have proved.
    tolerate: frozenset[str] = frozenset()
    stress: bool = False
    earlier: tuple[str, ...] = ()  # The other tests that ran before this one in this process.
    varied: bool = False  # Two runs were seen to disagree.
    only_elsewhere: bool = False  # They were in two processes, and those in this one agreed.
    imported: Collection[str] = ()  # The modules that were loaded since the test began.
    ran: Sequence[CodeType] = ()  # As `code_that_runs` gives it.

    @property
    def runtime(self) -> Runtime:
        return RUNTIMES[self.source.runtime]

    @property
    def every_key(self) -> tuple[Key, ...]:
        return tuple(self.source.extent.in_order()[: len(self.seen) or None])  # It may end early.

    @property
    def first_keys(self) -> tuple[Key, ...]:
        """Return the keys with which a search begins."""
        if self.stress or self.seconds <= _CHEAP or not self.suspects:
            return self.every_key
        return tuple(self.source.extent.near(self.suspects[0], _CHEAP / self.seconds))
