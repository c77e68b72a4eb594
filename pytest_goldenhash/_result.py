"""What a check comes to: a result for its test, and a verdict for the reports."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Self

from ._baseline.extent import Comparison, Extent, Key, Row
from ._changes.diff import Diff
from ._diagnosis.model import Findings
from ._diagnosis.repeatability import Repeatability

Status = Literal[
    "match", "captured", "mismatch", "missing", "wrong-world", "corrupt", "aborted", "unstable"
]
_MACHINE = ("python", "numpy", "platform")


@dataclass(frozen=True)
class Result:
    """The outcome of a check, the hash of all its output (if it got that far) and its baseline."""

    status: Status
    combined: str | None
    path: Path | None


class GoldenHashFailure(AssertionError):
    """A check did not pass."""

    __module__ = "pytest_goldenhash"

    def __init__(self, message: str, result: Result) -> None:
        super().__init__(message)
        self.result = result

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.result)


@dataclass(frozen=True)
class Since:
    """How a baseline that matches differs from the one at a revision."""

    revision: str
    comparison: Comparison | None  # None if the two are not of the same world.
    diff: Diff | None = None
    notes: Sequence[Row] = ()


@dataclass(frozen=True)
class Turnover:
    """The baseline files that have come and gone since a revision."""

    revision: str
    new: Sequence[str] = ()
    deleted: Sequence[str] = ()
    problem: str = ""  # Why git could not say.


@dataclass(frozen=True)
class Verdict:
    """Everything that the reports say about one check."""

    status: Status
    extent: Extent
    name: str
    path: str | None  # The baseline, as shown to the user.
    combined: str | None = None
    size: str = ""  # What was checked, if that is not the extent: "100 seeds".
    place: str = ""  # What tells it from checks of the same name: "seed 3, center 0,0".
    family: str = ""  # The same for checks of one piece of code that came out in the same way.
    follows: bool = False  # Another of its family was diagnosed in its place.
    problem: str = ""  # The headline of a failure, unless the comparison gives it.
    evidence: Sequence[Row] = ()  # What stands right below the headline.
    details: str = ""  # A traceback.
    comparison: Comparison | None = None
    drift: Sequence[tuple[str, str, str]] = ()  # Provenance that differs: key, old, new.
    same: Sequence[str] = ()  # Of "pack" and "inputs", those recorded and unchanged.
    reruns: Repeatability = field(default_factory=Repeatability)
    findings: Findings = field(default_factory=Findings)
    tolerate: frozenset[str] = frozenset()
    stressed: bool = False
    diff: Diff | None = None
    since: Since | None = None
    is_noise: bool = False  # The difference starts as small float noise.
    notes: Sequence[Row] = ()
    files: Sequence[str] = ()
    next_step: Row | None = None  # Label and command.

    def overruled(self, status: Status, problem: str, evidence: Sequence[Row] = ()) -> Self:
        """By what only the whole run shows."""
        rest = replace(self, notes=(), next_step=None, stressed=False, family="")
        return replace(rest, status=status, problem=problem, evidence=evidence)

    @property
    def passed(self) -> bool:
        return self.status in ("match", "captured")

    @property
    def other_machine(self) -> list[str]:
        """Of Python, numpy and the platform, those that are not what the capture ran on."""
        return [key for key, was, _ in self.drift if key in _MACHINE and was != "none"]

    @property
    def differing(self) -> Sequence[Key]:
        """The keys that differ from the baseline or, for `unstable`, between runs."""
        if self.comparison is not None:
            return self.comparison.keys
        moved = dict.fromkeys(cause.key for cause in self.findings.causes if cause.key is not None)
        return (self.reruns.suspects or list(moved)) if self.status == "unstable" else []

    @property
    def varies(self) -> bool:
        """Whether the output was seen to vary in a way that the check does not tolerate."""
        if self.findings.causes:
            return any(cause.factor not in self.tolerate for cause in self.findings.causes)
        return self.reruns.varied or self.findings.reproducible is False
