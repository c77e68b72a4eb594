"""All that a parent and a child say to each other. A child reads these before it installs pins."""

import os
import pickle
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

from .._baseline.extent import Key
from .._baseline.model import Baseline
from .._result import Status
from .._runtimes.experiment import Experiment, Pins
from .._sources.edges import KnownRows

GREETING = b"goldenhash child\n"  # Python may have printed something else before it.


class Test(NamedTuple):
    nodeid: str
    file: str


class CheckId(NamedTuple):
    """Tells the checks of one test apart: this is the `use`th with the baseline `relative`."""

    relative: str | None
    use: int


@dataclass(frozen=True)
class Target:
    """The check to run again."""

    test: Test
    check: CheckId
    # The status and hash of the test's earlier checks, which the child hands to the test again.
    earlier: tuple[tuple[CheckId, Status, str | None], ...] = ()


@dataclass(frozen=True)
class Tree:
    """A copy of the project, in place of the user's working tree."""

    moves: tuple[tuple[str, str], ...] = ()  # Folders of the project, with their places in it.
    path: tuple[str, ...] = ()  # It goes before PYTHONPATH.
    installed: tuple[str, ...] = ()  # The installed copies of the project's own modules.
    version: int = 0  # It tells the states of one copy apart.

    def move(self, text: str) -> str:
        """Point a path, or an option that holds one, into the copy."""
        for folder, copy in self.moves:
            if text.endswith(folder) or f"{folder}{os.sep}" in text:
                return copy.join(text.rsplit(folder, 1))
        return text


@dataclass(frozen=True)
class Conditions:
    env: tuple[tuple[str, str | None], ...] = ()  # None unsets a variable.
    pins: Pins | None = None
    tree: Tree | None = None
    before: tuple[str, ...] = ()  # The tests to run first.
    # "fresh" is a new process. "fork" copies one that has done the imports, where that can be done.
    # "shared" is one that serves check after check, as the user's own process does.
    process: Literal["fresh", "fork", "shared"] = "fresh"
    recorded: bool = False  # From its start, the child notes what runs and is read.


@dataclass(frozen=True)
class Rows:
    """Asks for `Baseline.marks` of the whole check."""

    known: KnownRows


@dataclass(frozen=True)
class Contents:
    """Asks for the `Output` of these keys, with their content."""

    keys: tuple[Key, ...]
    in_order: bool = False  # The keys that the scan has before them are produced too.
    known: KnownRows = KnownRows()  # noqa: RUF009 (it is frozen)


@dataclass(frozen=True, eq=False)
class Rescan:
    """Asks for the `Scan` of the whole check, perhaps with classes and attributes renamed."""

    relabel: Callable[[Any], Any] | None
    expected: Baseline
    known: KnownRows


@dataclass(frozen=True)
class Trace:
    """Asks a child that records for its `Footprint`, once it has produced these keys, or all."""

    keys: tuple[Key, ...] | None
    watched: tuple[str, ...]  # A program might read these.
    known: KnownRows = KnownRows()  # noqa: RUF009


Job = Rows | Contents | Trace | Rescan | Experiment


@dataclass(frozen=True)
class WholeTests:
    """Asks for an ordinary run of the tests, with so many xdist workers."""

    tests: tuple[str, ...]
    workers: int
    dist: str
    store: str | None
    rows: Mapping[str, str]  # By baseline, as `CheckReport.rows` holds them.
    budget: float  # With none, its captures are not proved.


@dataclass(frozen=True)
class Failed:
    """The child gave no answer: it crashed, timed out or never reached the check."""

    reason: str
    cannot_fork: bool = False


@dataclass(frozen=True)
class Launch:
    """The first message to a child."""

    args: tuple[str, ...]
    folder: Path
    tests: tuple[Test, ...]
    conditions: Conditions
    randomly_seed: object
    worker: Mapping[str, Any]  # The xdist worker whose place the child takes.
    whole: WholeTests | None = None


@dataclass(frozen=True)
class Order:
    """Every later message. With no target, it asks the child to tear down all its fixtures."""

    number: int
    target: Target | None = None
    job: Job | None = None


def send(pipe: int, message: object) -> None:
    """Write one message. Only our own processes hold these pipes, so pickle is safe on them."""
    data = pickle.dumps(message)
    unsent = memoryview(len(data).to_bytes(8) + data)
    while unsent:
        unsent = unsent[os.write(pipe, unsent) :]


def receive(pipe: int) -> Any:
    """Read one message. Raises EOFError once the other side has closed the pipe."""
    return pickle.loads(read_exactly(pipe, int.from_bytes(read_exactly(pipe, 8))))


def read_exactly(pipe: int, size: int) -> bytes:
    data = bytearray()
    while len(data) < size:
        if not (block := os.read(pipe, min(size - len(data), 1 << 20))):
            raise EOFError
        data += block
    return bytes(data)


def last_error(output: str) -> str:
    """Return the line of pytest's output that best says what went wrong."""
    lines = [line for line in output.splitlines() if line.strip()]
    errors = [line for line in lines if line.startswith(("E ", "ERROR:")) or "error: " in line]
    return (errors or lines or ["it printed nothing"])[-1].removeprefix("E ").strip("= ")[:300]
