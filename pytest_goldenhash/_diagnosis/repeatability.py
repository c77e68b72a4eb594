"""What running a check again, in the test's own process, has shown."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import Literal

from .._baseline.extent import Key
from .._changes.diff import Diff
from .._changes.unfold import view
from .._sources.scan import Scan
from .._sources.source import Output, Source, fresh_rows
from .._system.fake_files import real_files
from .factor import IN_A_PROGRAM, Cause

RepeatName = Literal[
    "repeat-generation", "fresh state", "repeat runs", "save and load", "another process"
]
_CONTROLS = 3  # Equal runs before an outcome counts as steady.


@dataclass(frozen=True)
class Repeat:
    """Two outputs that should have been equal."""

    name: RepeatName
    stable: bool
    diff: Diff | None = None


@dataclass(frozen=True)
class Repeatability:
    key: Key | None = None  # The chunk or tick that was looked at.
    repeat: Repeat | None = None  # A chunk twice in a row, or two runs of a simulation.
    fresh: Repeat | None = None  # A chunk alone, or a loaded run, against what the scan got.
    varied: bool = False
    summary: str = ""  # What varied, for a headline.
    suspects: Sequence[Key] = ()
    system: str | None = None
    fields: tuple[str, ...] = ()
    causes: tuple[Cause, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def repeats(self) -> list[Repeat]:
        return [repeat for repeat in (self.repeat, self.fresh) if repeat is not None]


@dataclass
class Reruns:
    """The experiments on one check in this process. Each adds to `found`."""

    source: Source
    scanned: Scan
    expected: Mapping[Key, str]  # After a mismatch, the baseline's rows for the first that differ.
    stored: Callable[[Sequence[Key]], Mapping[Key, bytes]] = lambda keys: {}  # By the scan.
    found: Repeatability = field(default_factory=Repeatability)
    content: bytes | None = None  # Of `found.key`, packed, for the dump.
    sides: tuple[Output, Output] | None = None  # The first two that differed, with their content.
    other_order: Sequence[Key] = ()  # An order of chunks, not the scan's, that was tried.
    _steady: dict[tuple[Key, ...], dict[Key, str] | None] = field(default_factory=dict)

    def original(self, key: Key) -> Output:
        """As the scan got it, with its content if that was kept. No later run may give it again."""
        with real_files():
            content = self.scanned.contents.get(key) or self.stored([key]).get(key)
        return Output(key, self.scanned.baseline[key], content)

    def steady_row(self, key: Key, order: Sequence[Key] | None = None) -> str | None:
        """The key's row, if fresh serial runs in this order agree. By default the scan's order."""
        keys = tuple(self.scan_up_to(key) if order is None else order)
        if keys not in self._steady:
            runs = (fresh_rows(self.source.serial(), keys) for _ in range(_CONTROLS))
            first = next(runs)
            self._steady[keys] = first if all(run == first for run in runs) else None
        return (self._steady[keys] or {}).get(key)

    def scan_up_to(self, last: Key) -> list[Key]:
        return [*takewhile(lambda key: key != last, self.source.extent.in_order()), last]

    def compared(self, name: RepeatName, one: Output, other: Output) -> Repeat:
        if one.row != other.row:
            with suppress(Exception):  # The verdict stands without a diff.
                diff, sides = Diff(), [view(side.content or b"") for side in (one, other)]
                self.source.add_changes(diff, one.key, sides, self.scanned.layout, ())
                self.sides = self.sides or (one, other)
                return Repeat(name, False, diff)
        return Repeat(name, one.row == other.row)

    def accuse(self, cause: Cause) -> None:
        cause = replace(cause, where=IN_A_PROGRAM) if self.source.is_program else cause
        self.found = replace(self.found, varied=True, causes=(cause,))

    def note(self, text: str) -> None:
        self.found = replace(self.found, notes=(*self.found.notes, text))
