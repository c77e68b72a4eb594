"""What a check is given: what its test asks, its place in the run, and what all checks share."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol

from .._baseline.files import Namesakes
from .._baseline.model import Baseline
from .._baseline.reading import Corrupt
from .._baseline.store import Store
from .._explain.findings import Findings
from .._runtimes.footprint import Footprint
from .._sources.source import Source
from .places import Places
from .verdict import Subject

Mode = Literal["verify", "capture", "auto"]
if TYPE_CHECKING:
    from .._explain.edits.workbench import Workbench
    from .._rerun.revision import Repository, Revision


class Check(NamedTuple):
    source: Source
    name: str
    relative: str  # The baseline's path below the golden folder.
    mode: str
    is_named: bool = False  # The test gave the name.
    forced: bool = False  # The test gave the mode, so no option can change it.
    format: str | None = None
    pack: Path | None = None
    meta: Mapping[str, str] = {}
    inputs: str | None = None  # The input log's digest.
    deep: bool = False
    stress: bool = False
    tolerate: frozenset[str] = frozenset()

    def source_for(self, found: Baseline | Corrupt | None) -> Source:
        """Return the source in the format that the test names, or else in that of its file."""
        format = self.format or (found.format if found is not None else None)
        return replace(self.source, format=format) if format in self.source.formats else self.source


class Meter(Protocol):
    def scanning(self, done: int, total: int) -> None: ...
    def searching(self, done: int) -> None: ...


class Display(Protocol):
    """Shows progress."""

    def meter(self, name: str, unit: str) -> AbstractContextManager[Meter]: ...


class Budget:
    """The seconds for diagnosis, which all the checks of a process share."""

    def __init__(self, seconds: float = 0) -> None:
        self.seconds = self.left = seconds

    @contextmanager
    def spend(self) -> Iterator[float]:
        """Yield the deadline, and charge the time that the block takes."""
        start = time.monotonic()
        try:
            yield start + self.left
        finally:
            self.left -= time.monotonic() - start


@dataclass(frozen=True)
class Project:
    """The defaults are those of a check outside pytest: no store, and no other process."""

    places: Places
    display: Display
    store: Store | None = None
    budget: Budget = field(default_factory=Budget)
    find_repository: Callable[[], "Repository | None"] = lambda: None
    against: str = ""  # From --goldenhash-against.
    proves_edits: bool = False  # From --goldenhash-blame.
    golden_above: Path | None = None  # pytest would use this one if it were run from further up.
    # By family: the first check that was diagnosed in this process, with what was found.
    families: dict[str, tuple[Subject, Findings]] = field(default_factory=dict)
    namesakes: Namesakes = field(default_factory=Namesakes)
    # These three belong to `edits.py`, which keeps in them what checks can share.
    footprints: dict[str, Footprint | None] = field(default_factory=dict)  # By family.
    workbenches: dict[object, "Workbench"] = field(default_factory=dict)
    reached: set[str] = field(default_factory=set)

    @cached_property
    def repository(self) -> "Repository | None":
        return self.find_repository()

    @property
    def revision(self) -> "Revision | None":
        return self.repository.at(self.against) if self.against and self.repository else None


class Context(NamedTuple):
    nodeid: str = ""
    attempt: str = ""  # It tells the attempts of a retried test apart.
    ordinal: int = 1  # Its place among the checks of its test.
    earlier: tuple[str, ...] = ()  # The other tests that this process has run.
    modules_at_setup: int | None = None  # So many were loaded when the test began.
    pending: Baseline | None = None  # It was captured earlier in this run, and is not yet written.
    earlier_rows: Baseline | None = None  # With a tolerance: what this check gave earlier.
    ignores_file: bool = False  # Whatever is at the baseline's path is replaced, not compared.
