"""Defines the records of a check's result, which `_report` turns into sentences."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple, Self

from .._baseline.baseline import Holds
from .._baseline.extent import Comparison, Extent, Key
from .._explain.findings import Blame, Explanation, Findings, Reach, Repeatability
from .._remark import Remark
from .._result import PASSING, Status
from .places import Places, below

Conclusion = Literal["changed", "layout", "machine", "varies", "undecided"]
# What to do about a failure. "accept", "create" and "replace" all write a baseline: for an intended
# change, where there is none, and over a damaged file.
Remedy = Literal["accept", "create", "replace", "retry", "skip the proof", "stress"]
_MACHINE_LINES = ("python", "numpy", "platform")
DATA_LINES = ("pack", "inputs")  # These header lines have digests of what a check reads.
_MACHINE_LEVERS = {"cpu-math", "environment (sum)", "threads (processors)"}


class Subject(NamedTuple):
    """Identifies the check that a result is about: its name, test, baseline path and size."""

    extent: Extent
    name: str
    places: Places
    nodeid: str = ""
    relative: str | None = None  # Its baseline's path below the golden folder, if it has one.
    place: str = ""  # It tells checks of one name apart: "seed 3, center 0,0".
    forced: bool = False  # The test gave the mode.
    is_capture: bool = False  # Its mode is "capture".
    has_lines: bool = True  # Its runtime can name the lines of a cause.
    compared: str = ""  # The git revision to compare with, in place of a baseline.

    @property
    def baseline(self) -> Path | None:
        if not self.relative or self.compared:
            return None
        return below(self.places.golden, self.relative)

    def artifact(self, ending: str) -> Path:
        return below(self.places.artifacts, f"{self.relative}{ending}")


class Outcome(NamedTuple):
    """A check's status, such as match or mismatch, with the reason and evidence for a failure."""

    status: Status
    reason: Remark | None = None  # It is None for a pass, and where the comparison says it all.
    evidence: tuple[Remark, ...] = ()
    details: str = ""  # A traceback.
    remedy: Remedy | None = None

    @property
    def passed(self) -> bool:
        return self.status in PASSING


class Stability(NamedTuple):
    """What reruns showed of whether a check's output is nondeterministic, and of the causes."""

    repeats: Repeatability = Repeatability()
    findings: Findings = Findings()
    tolerate: frozenset[str] = frozenset()
    stressed: bool = False

    @property
    def varies(self) -> bool:
        """Tell whether the output was seen to vary in a way that the check does not tolerate."""
        if self.findings.causes:
            return any(cause.factor not in self.tolerate for cause in self.findings.causes)
        return self.repeats.varied or self.findings.reproducible is False

    @property
    def moved(self) -> list[Key]:
        """Return the chunks, ticks or seeds whose output a cause of nondeterminism changed."""
        return list(dict.fromkeys(c.key for c in self.findings.causes if c.key is not None))


class Drift(NamedTuple):
    """How the Python version, platform, inputs etc. that a baseline records differ from today's."""

    differing: tuple[tuple[str, str, str], ...] = ()  # The header line, as it was and as it is.
    same: tuple[str, ...] = ()  # Of "pack" and "inputs", those that are recorded and unchanged.
    in_floats: bool = True  # What differs may be floats.

    @property
    def of_machine(self) -> list[str]:
        """Return which of "python", "numpy" and "platform" have changed since the capture.

        numpy is listed only if floats may differ, since any other change from numpy is a real one.
        """
        found = [key for key, was, _ in self.differing if key in _MACHINE_LINES and was != "none"]
        return [key for key in found if key != "numpy" or self.in_floats]


class Family(NamedTuple):
    """A group of checks that run the same code and fail alike. All of them have the same `id`."""

    id: str
    follows: bool = False  # Another check of the family was diagnosed in place of this one.


class MergedSide(NamedTuple):
    """How a new baseline differs from one side of the merge conflict in the file it replaces."""

    label: str  # As the conflict's marker has it, such as "HEAD".
    change: Explanation | None  # It is None if no hash differs.


class Verdict(NamedTuple):
    """A check's outcome, with everything that explains it."""

    subject: Subject
    outcome: Outcome
    combined: str | None = None
    size: str = ""  # What was checked: "100 seeds".
    stability: Stability = Stability()
    # It is against the baseline that failed or was replaced or, for a match, against a revision's.
    change: Explanation | None = None
    merged: tuple[MergedSide, ...] = ()
    drift: Drift = Drift()
    has_tolerance: bool = False  # The check has `atol`, `rtol` or `decimals`.
    blame: Blame | None = None
    reach: Reach = Reach()
    family: Family | None = None
    holds: Holds | None = None  # The names in a capture of a world or a cover.
    remarks: tuple[Remark, ...] = ()
    endings: tuple[str, ...] = ()  # The endings of its artifacts' file names.
    awaits_children: bool = False  # Child processes have work for it after the last test.

    def overruled(self, outcome: Outcome) -> Self:
        """Return a copy with `outcome` in place of its outcome, and without the old diagnosis.

        This is for failures that only the whole run can show, such as two tests that disagree.
        """
        stability = self.stability._replace(stressed=False)
        kept = self._replace(change=self.mismatch, stability=stability, family=None, remarks=())
        return kept._replace(outcome=outcome, blame=None, awaits_children=False)

    @property
    def status(self) -> Status:
        return self.outcome.status

    @property
    def passed(self) -> bool:
        return self.outcome.passed

    @property
    def mismatch(self) -> Explanation | None:
        return None if self.passed else self.change

    @property
    def since(self) -> Explanation | None:
        """Return how a passing check's output changed since --goldenhash-against, or None."""
        return self.change if self.status == "match" else None

    @property
    def comparison(self) -> Comparison | None:
        return self.mismatch.comparison if self.mismatch else None

    @property
    def differing(self) -> Sequence[Key]:
        """Return the chunks, ticks or seeds that differ from the baseline, or else between runs."""
        if self.comparison is not None:
            return self.comparison.keys
        varying = self.stability.repeats.suspects or self.stability.moved
        return varying if self.status == "unstable" else []

    @property
    def edit_is_proved(self) -> bool:
        """Tell whether an edit of the project's own files was shown to change the output."""
        return any(not edit.package for edit in (self.blame or Blame()).proved)

    @property
    def may_be_noise(self) -> bool:
        """Tell whether a small difference in floats may be called noise.

        It may if no edit of the project or its data is suspected. It also may if it stays small and
        the check has no tolerance yet, since an edit can reorder a sum.
        """
        noise = self.change.noise if self.change else None
        if not self.has_tolerance and (noise is None or noise.stays_small):
            return True
        blame = self.blame or Blame()
        has_other_data = any(key in DATA_LINES for key, _, _ in self.drift.differing)
        return not has_other_data and all(edit.package for edit in blame.proved or blame.edits)

    @property
    def conclusion(self) -> Conclusion | None:
        """Return one word for why the check failed, as in the JSON report, or None for a pass.

        The output has "changed", differs only in "layout" or with the "machine", or "varies"
        between runs. Any other failure is "undecided".
        """
        findings = self.stability.findings
        if self.passed:
            return None
        if self.status != "mismatch":
            return "varies" if self.status == "unstable" else "undecided"
        if self.stability.varies:
            levers = {cause.lever for cause in findings.causes}
            return "machine" if levers and levers <= _MACHINE_LEVERS else "varies"
        if self.change and self.change.layout and not self.change.layout.moved:
            return self.change.conclusion
        if self.blame and self.blame.proved:
            return "changed"
        if not findings.reproducible:
            return "undecided"
        return "machine" if self.drift.of_machine else "changed"
