"""What worlds, simulations and values have in common: they turn keys into baseline rows."""

from collections.abc import Sequence
from typing import Protocol

from .._baseline.model import Key


class Aborted(Exception):
    """The user's code raised, or gave something that cannot be hashed."""

    def __init__(self, message: str, details: str = "", key: Key | None = None) -> None:
        super().__init__(message, details, key)
        self.message = message
        self.details = details
        self.key = key

    def __str__(self) -> str:
        return self.message


class WrongWorld(Exception):
    """Raised by a `make` that knows it cannot give the world that the check asks for."""


class Source(Protocol):
    @property
    def kind(self) -> str:
        """`world`, `simulation` or `value`."""

    def keys(self) -> Sequence[Key]:
        """Every key, in the order of production: `(cx, cz)`, `(tick,)`, or `(0,)` for a value."""

    def rows(self, keys: Sequence[Key]) -> dict[Key, str]:
        """The baseline row of each key, produced serially in this order on fresh state."""
