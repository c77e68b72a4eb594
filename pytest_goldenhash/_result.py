"""Defines the result that a check returns, and the error that it raises."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from ._changes.scene import Sides

Status = Literal[
    "match", "captured", "mismatch", "missing", "wrong-world", "corrupt", "aborted", "unstable"
]
PASSING = ("match", "captured")  # Every other status fails.


@dataclass(frozen=True)
class Result:
    """The result of a check: its status, its hash and its baseline file.

    Attributes:
        status: The outcome, such as "match" or "captured".
        combined: The hash of all the output, or None if the check did not get that far.
        path: The baseline's file, or None if the check uses no baseline.
    """

    status: Status
    combined: str | None
    path: Path | None


class GoldenHashFailure(AssertionError):
    """The error that a check raises unless it passes.

    Args:
        message: The report that pytest prints.
        result: The check's `Result`, which is kept as `.result`.
        sides: The serialised old and new content, from which `.was` and `.now` are rebuilt.
    """

    __module__ = "pytest_goldenhash"

    def __init__(self, message: str, result: Result, sides: "Sides | None" = None) -> None:
        super().__init__(message)
        self.result, self._sides = result, sides

    @cached_property
    def was(self) -> Any:
        """The old content of the first chunk, state or value that differs, or None if unknown."""
        return self._sides and self._sides.rebuilt(self._sides.was)

    @cached_property
    def now(self) -> Any:
        """The new content of the first chunk, state or value that differs, or None if unknown."""
        return self._sides and self._sides.rebuilt(self._sides.now)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.result, self._sides)
