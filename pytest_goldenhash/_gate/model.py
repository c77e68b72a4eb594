"""A check, and what it needs from whoever runs it."""

import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from .._baseline.extent import Key
from .._baseline.model import Baseline
from .._baseline.reading import read
from .._baseline.store import Store
from .._diagnosis.model import Command, RunChild
from .._report.progress import Meter
from .._result import Verdict
from .._sources.edges import KnownRows
from .._sources.source import Output, Source

Mode = Literal["verify", "capture", "auto"]


@dataclass(frozen=True)
class Check:
    source: Source
    name: str
    relative: str  # The baseline, below the golden folder.
    mode: str
    is_named: bool = False  # The test gave the name.
    forced: bool = False  # The test itself gave the mode, so no option can change it.
    format: str | None = None
    pack: Path | None = None
    meta: Mapping[str, str] = field(default_factory=dict)
    inputs: str | None = None  # The input log's digest.
    deep: bool = False
    stress: bool = False
    tolerate: frozenset[str] = frozenset()


@dataclass
class Budget:
    """Seconds for diagnosis, shared by all the checks of a process."""

    seconds: float = 0
    spent: float = 0

    @contextmanager
    def spend(self) -> Iterator[float]:
        """Yields the deadline."""
        start = time.monotonic()
        try:
            yield start + self.seconds - self.spent
        finally:
            self.spent += time.monotonic() - start


@dataclass(frozen=True)
class Places:
    root: Path
    cwd: Path  # Where the user typed the command.
    golden: Path
    artifacts: Path  # The golden folder, unless leftovers go elsewhere.

    def shown(self, path: Path) -> str:
        return shown_from(path, self.cwd)

    def portable(self, path: Path) -> str:
        return shown_from(path, self.root)


class Repetition(NamedTuple):
    marks: Sequence[str]  # As `Baseline.marks` gives them.
    touched_outside: bool  # It wrote a file or the like, so the two processes may have interfered.


class SecondProcess(Protocol):
    """Repeats the check under another hash seed. Any method but `stop` may raise `ChildError`."""

    @property
    def has_begun(self) -> bool: ...

    def begin(self, known: KnownRows, keys: list[Key]) -> None:
        """Without waiting for it."""

    def result(self, seconds: float) -> Repetition:
        """`seconds` is what the check took here."""

    def output(self, key: Key, known: KnownRows, seconds: float) -> Output | None:
        """One key with its content, from another run of the test."""

    def stop(self) -> None: ...


@dataclass(frozen=True)
class Context:
    """The defaults are those of a check outside pytest: no store, and no other process."""

    places: Places
    progress: Callable[[str, str], AbstractContextManager[Meter]]  # Given a name and a unit.
    read: Callable[[Path], Baseline | None] = read
    nodeid: str = ""
    store: Store | None = None
    budget: Budget = field(default_factory=Budget)
    run_child: RunChild | None = None
    second_process: SecondProcess | None = None
    imported: Callable[[], Collection[str]] = tuple  # The modules loaded since the test began.
    earlier: Sequence[str] = ()  # The tests that ran before this one in this process.
    command: Command = lambda options, before: ""
    quote: Callable[[Sequence[str]], str] = " ".join
    revision: str | None = None  # From --goldenhash-against.
    regenerate: Callable[[Sequence[Key]], Mapping[Key, bytes]] = lambda keys: {}  # At `revision`.
    # The baseline that `revision` holds, if it has one that is not today's file.
    at_revision: Callable[[], Baseline | None] = lambda: None
    captured_in: Callable[[], str | None] = lambda: None  # The commit that last changed the file.
    families: dict[str, Verdict] = field(
        default_factory=dict
    )  # The first of each, in this process.
    namesakes: Callable[[Path], Sequence[str]] = lambda path: ()
    golden_above: Path | None = None  # One that pytest would use if it were run from further up.
    pending: Baseline | None = None  # Captured earlier in this run, and not yet written.
    earlier_rows: Baseline | None = (
        None  # With a tolerance: what this check gave earlier in the run.
    )

    def leftover(self, check: Check, ending: str) -> str:
        return self.places.shown(self.places.artifacts / f"{check.relative}{ending}")


def shown_from(path: Path, base: Path) -> str:
    return (path.relative_to(base) if path.is_relative_to(base) else path).as_posix()
