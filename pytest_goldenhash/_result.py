"""What a test gets back from a check."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from ._changes.scene import Sides

Status = Literal[
    "match", "captured", "mismatch", "missing", "wrong-world", "corrupt", "aborted", "unstable"
]


@dataclass(frozen=True)
class Result:
    """The outcome of a check, the hash of all its output (if it got that far) and its baseline."""

    status: Status
    combined: str | None
    path: Path | None


class GoldenHashFailure(AssertionError):
    """A check did not pass."""

    __module__ = "pytest_goldenhash"

    def __init__(self, message: str, result: Result, sides: "Sides | None" = None) -> None:
        super().__init__(message)
        self.result, self._sides = result, sides

    @cached_property
    def was(self) -> Any:
        """The first differing chunk, state or value as it was, or None if that is unknown."""
        return self._sides and self._sides.rebuilt(self._sides.was)

    @cached_property
    def now(self) -> Any:
        """The same as it is now."""
        return self._sides and self._sides.rebuilt(self._sides.now)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.result, self._sides)
