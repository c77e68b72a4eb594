"""What a check is given: the project that all checks share, and its own place in the run."""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from .._baseline.files import Namesakes
from .._baseline.model import Baseline
from .._baseline.store import Store
from .._rerun.revision import Repository, Revision
from .._runtimes.footprint import Footprint
from .families import Families
from .places import Places

if TYPE_CHECKING:
    from .._explain.edits.workbench import Workbench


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
    repository: Repository | None = None
    revision: Revision | None = None  # From --goldenhash-against.
    proves_edits: bool = False  # From --goldenhash-blame.
    golden_above: Path | None = None  # pytest would use this one if it were run from further up.
    families: Families = field(default_factory=Families)
    namesakes: Namesakes = field(default_factory=Namesakes)
    # These three belong to `edits.py`, which keeps in them what checks can share.
    footprints: dict[str, Footprint | None] = field(default_factory=dict)  # By family.
    workbenches: dict[object, "Workbench"] = field(default_factory=dict)
    reached: set[str] = field(default_factory=set)


@dataclass(frozen=True)
class Context:
    nodeid: str = ""
    attempt: str = ""  # It tells the attempts of a retried test apart.
    ordinal: int = 1  # Its place among the checks of its test.
    earlier: tuple[str, ...] = ()  # The other tests that this process has run.
    modules_at_setup: int | None = None  # So many were loaded when the test began.
    pending: Baseline | None = None  # It was captured earlier in this run, and is not yet written.
    earlier_rows: Baseline | None = None  # With a tolerance: what this check gave earlier.
    ignores_file: bool = False  # Whatever is at the baseline's path is replaced, not compared.
