"""Defines a check's inputs, the state that checks share, and the record of what a test showed."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from types import CodeType
from typing import TYPE_CHECKING, NamedTuple, Protocol

from .._baseline.baseline import Baseline, Holds
from .._baseline.files import Namesakes
from .._baseline.reading import Corrupt
from .._baseline.store import Store
from .._changes.scene import Scene
from .._explain.findings import Explanation, Findings
from .._explain.original import Original
from .._remark import Remark
from .._result import Status
from .._runtimes.footprint import Footprint
from .._sources.source import Source
from .places import Places
from .verdict import MergedSide, Stability, Subject, Verdict

if TYPE_CHECKING:
    from .._explain.change import Change
    from .._explain.edits.blame import Prover
    from .._explain.edits.workbench import Workbench
    from .._explain.tolerance_advice import Floats
    from .._rerun.history import History
    from .._rerun.revision import Repository, Revision
    from .cover.candidates import CoverSearch


class Check(NamedTuple):
    """The settings of one check, apart from the code that gives its output."""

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

    def in_format(self, source: Source, found: Baseline | Corrupt | None) -> Source:
        """Return `source` set to hash in the check's `format`, or else in that of the file `found`.

        It is unchanged if neither gives a format, or if it does not support that one.
        """
        format = self.format or (found.format if found is not None else None)
        if format == source.format or format not in source.formats:
            return source
        return replace(source, format=format)


class Meter(Protocol):
    """A progress meter, for chunks, ticks or seeds hashed (`scanning`) or reruns (`searching`)."""

    def scanning(self, done: int, total: int) -> None: ...
    def searching(self, done: int) -> None: ...


class Display(Protocol):
    """The interface for opening a progress meter for one named piece of work."""

    def meter(self, name: str, unit: str) -> AbstractContextManager[Meter]: ...


class Budget:
    """The seconds for diagnosis, which all the checks of a process share."""

    def __init__(self, seconds: float = 0) -> None:
        self.seconds = self.left = seconds
        self.awaited: set[str] = set()  # The `Observation.maker` of each search yet to begin.

    @contextmanager
    def spend(self, *, shares: bool = False) -> Iterator[float]:
        """Yield a `time.monotonic` deadline for the block, and deduct its duration from the budget.

        The block may use all the time left. With `shares`, it splits that evenly with the work in
        `awaited`, but gets at least a fifth of the whole budget if that much is left, since less
        would seldom find a cause of nondeterminism.
        """
        start, allowed = time.monotonic(), self.left
        if shares:
            share = max(self.left / (1 + len(self.awaited)), self.seconds / 5)
            allowed = min(self.left, share)
        try:
            yield start + allowed
        finally:
            self.left -= time.monotonic() - start


@dataclass(frozen=True)
class Project:
    """The folders, options, time budgets and caches that the checks of one process share.

    The defaults are those of a check outside pytest: no cache of output, and no child process.
    """

    places: Places
    display: Display
    store: Store | None = None
    budget: Budget = field(default_factory=Budget)
    # Blame has its own budget, so that it takes no time from the usual diagnosis.
    blame_budget: Budget = field(default_factory=Budget)
    find_repository: Callable[[], "Repository | None"] = lambda: None
    against: str = ""  # From --goldenhash-against.
    proves_edits: bool = False  # From --goldenhash-blame.
    golden_above: Path | None = None  # A golden folder that pytest would use if run further up.
    # By family: the first check that was diagnosed in this process, with what was found.
    families: dict[str, tuple[Subject, Findings]] = field(default_factory=dict)
    diagnosed: Counter[str] = field(default_factory=Counter)  # By family: how many of its checks.
    searches: dict[str, "CoverSearch"] = field(default_factory=dict)  # By `Places.key`.
    namesakes: Namesakes = field(default_factory=Namesakes)
    # `related_edits.py` and `blaming.py` keep in these four what checks can share.
    footprints: dict[str, Footprint | None] = field(default_factory=dict)  # By family.
    workbenches: dict[object, "Workbench"] = field(default_factory=dict)
    provers: dict[str, "Prover"] = field(default_factory=dict)  # Unfinished ones, by check.
    reached: set[str] = field(default_factory=set)

    @cached_property
    def repository(self) -> "Repository | None":
        return self.find_repository()

    @cached_property
    def history(self) -> "History":
        from .._rerun.history import History  # A passing check has no need of git.

        return History()

    @property
    def revision(self) -> "Revision | None":
        return self.repository.at(self.against) if self.against and self.repository else None


class Context(NamedTuple):
    """What pytest knows as a check begins: its test, and any hashes from earlier in this run."""

    nodeid: str = ""
    modules_at_setup: int | None = None  # How many modules were loaded when the test began.
    pending: Baseline | None = None  # It was captured earlier in this run, and is not yet written.
    earlier_rows: Baseline | None = None  # With a tolerance: what this check gave earlier.
    ignores_file: bool = False  # Whatever is at the baseline's path is replaced, not compared.


class Observation(NamedTuple):
    """All that was learned of a check during its test: its hashes, repeats and what changed.

    The verdict and any reruns in child processes start from this record.
    """

    check: Check
    context: Context
    subject: Subject
    original: Original
    capturing: bool
    status: Status  # The outcome by the hashes alone, before any repeat.
    remarks: tuple[Remark, ...] = ()
    stale: tuple[Remark, ...] = ()  # They say that its program or saved world predates an edit.
    search: "CoverSearch | None" = None  # The search that chose the keys of a cover.
    # A check that simply matches has none of the rest.
    stability: Stability = Stability()
    file: Baseline | None = None  # What a capture or a `.new` file would hold.
    holds: Holds | None = None  # The names in a capture of a world or a cover.
    change: "Change | None" = None
    explanation: Explanation | None = None  # Of the change, from the old content that is at hand.
    lacks_old_content: bool = False
    new_keys: int = 0  # How many chunks or seeds of a cover a revision's baseline lacks.
    merged: tuple[MergedSide, ...] = ()  # The sides of a conflict that a capture replaces.
    floats: "Floats | None" = None  # What is known of the floats in output that differs.
    footprint: Footprint = Footprint()
    ran: Sequence[CodeType] = ()  # The functions that were seen running.
    imported: Sequence[str] = ()  # The modules that were loaded since the test began.
    maker: str = ""  # It names the code that gives the output. See `families.py`.

    @property
    def writes(self) -> bool:
        """Tell whether this run's hashes are to be written, as a new baseline or as a `.new` file.

        The `.new` file is for a check whose `variant=` (a label for a platform) has no baseline
        yet. Often only CI has that platform, so the user accepts the file that CI leaves.
        """
        is_variant = bool(self.original.source.variant)
        return self.status == "captured" or (self.status == "missing" and is_variant)

    @property
    def is_cut_short(self) -> bool:
        """Tell whether the reruns within the test were stopped, by a time limit or a skip."""
        return bool(self.stability.findings.remarks)


class Decision(NamedTuple):
    """A check's verdict, with the data for its baseline, `.new` file and pictures."""

    verdict: Verdict
    observed: Observation | None = None  # It is None unless the scan got to its end.
    file: Baseline | None = None  # It is the capture for a pass, and else the `.new` file.
    scene: Scene | None = None
