"""What worlds, simulations and values have in common: they turn keys into baseline rows."""

import traceback
from collections.abc import Callable, Collection, Generator, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from .._baseline.extent import Region, Ticks
from .._baseline.model import Key
from .awaiting import call

_PACKAGE = str(Path(__file__).parent.parent)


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


class Layout(NamedTuple):
    """What all chunks of one world have in common."""

    layers: tuple[str, ...]
    size: tuple[int, ...] | None = None  # Of the blocks, if the generator returns `Chunk`s.
    min_y: int | None = None  # Likewise.


class Output(NamedTuple):
    key: Key
    row: str
    content: bytes | None = None  # Packed, and only if it was wanted.
    layout: Layout | None = None
    omitted: Collection[str] = ()  # What the digest left out, if the source `warns`.


# Says when to keep a key's content: None for never, or a row, for when the key's row is another.
Wanted = Callable[[Key], str | None]


def always(key: Key) -> str:
    return ""


def never(key: Key) -> None:
    return None


class Source(Protocol):
    @property
    def kind(self) -> str:
        """`world`, `simulation` or `value`."""

    @property
    def extent(self) -> Region | Ticks: ...

    @property
    def decimals(self) -> int | None: ...

    def identity(self) -> dict[str, str]:
        """As much of the baseline's identity as is known before anything is generated."""

    def keys(self) -> Sequence[Key]:
        """Every key, in the order of production: `(cx, cz)`, `(tick,)`, or `(0,)` for a value."""

    def produce(self, wanted: Wanted) -> Generator[Output, None, None]:
        """Every key's output, in that order, made the way that the check asks for."""

    def outputs(self, keys: Sequence[Key], wanted: Wanted) -> list[Output]:
        """The output of each key, produced serially in this order on fresh state."""

    def rows(self, keys: Sequence[Key]) -> dict[Key, str]:
        """The same, as baseline rows."""


def base_identity(kind: str, decimals: int | None, **parts: object) -> dict[str, str]:
    found = {"kind": kind, **parts, "decimals": decimals}
    return {key: str(value) for key, value in found.items() if value is not None}


def aborted(where: str, error: BaseException, key: Key | None = None) -> Aborted:
    """As text, which can cross to another process, and without the frames of this package."""
    if isinstance(error, Aborted):
        return Aborted(f"{where}: {error.message}", error.details, key)
    trace = traceback.TracebackException.from_exception(error)
    trace.stack[:] = [frame for frame in trace.stack if not frame.filename.startswith(_PACKAGE)]
    first = str(error).strip().partition("\n")[0]
    details = "".join(trace.format()) if trace.stack else ""
    return Aborted(f"{where}: {type(error).__name__}{first and ': '}{first}", details, key)


def build(make: Callable[[int], object], seed: int, reset: Callable[[], object] | None) -> object:
    run_reset(reset)
    try:
        return call(make, seed)
    except WrongWorld:
        raise
    except (Exception, SystemExit) as error:
        raise aborted(f"make({seed})", error) from error


def run_reset(reset: Callable[[], object] | None) -> None:
    try:
        if reset is not None:
            call(reset)
    except (Exception, SystemExit) as error:
        raise aborted("reset()", error) from error
