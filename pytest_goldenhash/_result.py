"""What a test gets back from a check."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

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

    def __init__(self, message: str, result: Result) -> None:
        super().__init__(message)
        self.result = result

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.result)
