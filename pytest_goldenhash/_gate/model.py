"""A check, and what it needs from whoever runs it."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from .._baseline.extent import Key
from .._baseline.model import Baseline
from .._baseline.store import Store
from .._diagnosis.model import Fresh
from .._sources.scan import Progress
from .._sources.source import Source


@dataclass(frozen=True)
class Check:
    source: Source
    name: str
    relative: str  # The baseline, below the golden folder.
    mode: str
    forced: bool = False  # The test itself gave the mode, so no option can change it.
    format: str | None = None
    pack: Path | None = None
    meta: Mapping[str, str] = field(default_factory=dict)
    inputs: str | None = None  # The input log's digest.
    deep: bool = False
    stress: bool = False
    tolerate: frozenset[str] = frozenset()


@dataclass
class Budget:
    """Seconds for diagnosis, shared by all the checks of a process."""

    seconds: float
    spent: float = 0

    @contextmanager
    def spend(self) -> Iterator[float]:
        """Yields the deadline."""
        start = time.monotonic()
        try:
            yield start + self.seconds - self.spent
        finally:
            self.spent += time.monotonic() - start


@dataclass(frozen=True)
class Places:
    root: Path
    cwd: Path  # Where the user typed the command.
    golden: Path
    artifacts: Path  # The golden folder, unless leftovers go elsewhere.

    def shown(self, path: Path) -> str:
        return shown_from(path, self.cwd)

    def portable(self, path: Path) -> str:
        return shown_from(path, self.root)


@dataclass(frozen=True)
class Context:
    places: Places
    nodeid: str
    ordinal: int
    store: Store | None
    budget: Budget
    fresh: Fresh
    earlier: Sequence[str]
    command: Callable[[Sequence[str], Sequence[str]], str]
    quote: Callable[[Sequence[str]], str]
    progress: Callable[[str, str], AbstractContextManager[Progress]]
    revision: str | None  # From --goldenhash-against.
    regenerate: Callable[[Sequence[Key]], Mapping[Key, bytes]]  # Packed content at that revision.
    namesakes: Callable[[Path], Sequence[str]]
    golden_above: Path | None  # One that pytest would use if it were run from further up.
    pending: Baseline | None = None  # Captured earlier in this run, and not yet written.


def shown_from(path: Path, base: Path) -> str:
    return (path.relative_to(base) if path.is_relative_to(base) else path).as_posix()
