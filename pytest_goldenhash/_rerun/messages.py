"""The messages between the user's pytest and a child process that reruns a test.

A child imports this module before it installs the hooks that control nondeterminism.
"""

import os
import pickle
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

from .._result import Status
from .._runtimes.barrier.freedom import Freedom, Refusal
from .._runtimes.experiment import Pins
from .._system.builds import Build, Built

GREETING = b"goldenhash child\n"  # Python may have printed something else before it.
FAREWELL = -1  # In place of an order's number, it marks the last reply of a child that ends.
# A file of this name in a child's folder lets it finish its test when it is dismissed. A message
# would not reach the child's forks.
NO_HURRY = "no hurry"
_BEFORE_A_PATH = r"""(?:^|[\s=:;,'"])(?:-[A-Za-z]|/{2,3})?"""  # As in -I/app and file:///app.


class Test(NamedTuple):
    nodeid: str
    file: str


class CheckId(NamedTuple):
    """Identifies a check within a test, by the path of its baseline.

    `use` is 1 for the test's first check with that path, 2 for the second, and so on.
    """

    relative: str | None
    use: int


Results = tuple[tuple[CheckId, Status, str | None], ...]  # Checks, with their statuses and hashes.


class Target(NamedTuple):
    """Identifies the check that a child process is to run again, and the test that holds it."""

    test: Test
    check: CheckId
    # What the test's checks gave in the parent, which the child hands to the test again.
    earlier: Results = ()
    rest: Results = ()  # It has this check and the later ones, once the test is over.


class Tree(NamedTuple):
    """Describes a temporary copy of the project, which a child process uses as its working tree."""

    moves: tuple[tuple[str, str], ...] = ()  # Folders of the project, with their places in it.
    path: tuple[str, ...] = ()  # It goes before PYTHONPATH.
    installed: tuple[str, ...] = ()  # The installed copies of the project's own modules.
    version: int = 0  # It tells the states of one copy apart.
    readable: tuple[str, ...] = ()  # Environments and the like, which may lie in the project.
    lacks: tuple[str, ...] = ()  # Ignored files that were left out, and that no setup makes.
    links_out: tuple[str, ...] = ()  # What these links lead to may be read, but never changed.
    variables: tuple[tuple[str, str], ...] = ()  # These are set, with their paths moved.

    @property
    def folders(self) -> list[str]:
        """Return the folders that make up the copy."""
        return [*(copy for _, copy in self.moves), *self.path]

    @property
    def access(self) -> dict[str, bool]:
        """Map the project's and the copy's folders to whether a child in the copy may read them.

        The working tree and its installed modules are forbidden. The innermost path around a file
        decides.
        """
        todays = [*(folder for folder, _ in self.moves), *self.installed]
        allowed = map(os.path.realpath, [*self.readable, *self.folders])
        return dict.fromkeys(allowed, True) | dict.fromkeys(map(os.path.realpath, todays), False)

    def move(self, text: str, *, is_a_file: bool = False) -> str:
        """Return `text` with each path in the project replaced by the same path in the copy.

        Paths in `readable`, such as virtual environments, are kept. With `is_a_file`, the text is a
        file's content, in which white space ends a path too.
        """
        spaces = r"\s" if is_a_file else ""
        places = {**{path: path for path in (*self.readable, *self.folders)}, **dict(self.moves)}
        longest_first = "|".join(map(re.escape, sorted(places, key=len, reverse=True)))
        whole_path = rf"({_BEFORE_A_PATH})({longest_first})(?=$|[/\\:;,'\"{spaces}])"
        return re.sub(whole_path, lambda at: at[1] + places[at[2]], text) if self.moves else text

    def environment(self, variables: Mapping[str, str]) -> dict[str, str]:
        """Return the environment `variables`, with project paths replaced by those in the copy.

        The copy's own variables are added, and its import folders are put first in PYTHONPATH.
        """
        pairs = (*variables.items(), *self.variables)
        moved = {name: self.move(value) for name, value in pairs}
        search_path = filter(None, [*self.path, moved.get("PYTHONPATH")])
        return moved | {"PYTHONPATH": os.pathsep.join(search_path)}


class Conditions(NamedTuple):
    """How a child process is started: its environment, hooks, version of the code and access."""

    env: tuple[tuple[str, str | None], ...] = ()  # None unsets a variable.
    pins: Pins | None = None
    tree: Tree | None = None
    before: tuple[str, ...] = ()  # The tests to run first.
    # "fresh" is a new process. "fork" copies one that has done the imports, where that can be done.
    # "shared" is one that serves check after check, as the user's own process does.
    process: Literal["fresh", "fork", "shared"] = "fresh"
    recorded: bool = False  # From its start, the child notes what runs and is read.
    freedom: Freedom = Freedom.SEALED  # The least that it needs. Its test may need more.


class WholeTests(NamedTuple):
    """A request for a child process to run complete tests, rather than rerun a single check.

    `workers` and `dist` are the number of pytest-xdist workers and their scheduling mode.
    """

    tests: tuple[str, ...]
    workers: int
    dist: str
    store: str | None
    rows: Mapping[str, str]  # By baseline, as `CheckReport.rows` holds them.
    budget: float  # With none, its captures are not proved.


class Failed(NamedTuple):
    """Replaces the answer of a child process that crashed, timed out or never reached the check."""

    reason: str
    cannot_fork: bool = False
    at_start: bool = False  # pytest could not start or could not collect the test.


class Reply(NamedTuple):
    """A child process's answer to a request, with the most relevant access that it was refused."""

    answer: Any
    refusal: Refusal | None = None


class Launch(NamedTuple):
    """The first message to a child process, which tells it how to start pytest."""

    args: tuple[str, ...]
    folder: Path  # It is the child's own.
    code_cache: Path  # All children share it, for the modules that they recompile.
    root: Path
    run_began: float  # The time at which the user's pytest started.
    tests: tuple[Test, ...]
    conditions: Conditions
    randomly_seed: object
    worker: Mapping[str, Any]  # The xdist worker whose place the child takes.
    whole: WholeTests | None = None
    builds: Mapping[Build, Built] = {}  # The parent has run these, in its own tree and in copies.


class Order(NamedTuple):
    """Asks a child process to run a job on a check or, with no `target`, to tear down fixtures."""

    number: int
    target: Target | None = None
    job: Any = None  # One of `jobs.py`, which must not be imported before the pins are in.


def send(pipe: int, message: object) -> None:
    """Write a pickled message to a pipe. Only our own processes hold it, so pickle is safe."""
    data = pickle.dumps(message)
    unsent = memoryview(len(data).to_bytes(8) + data)
    while unsent:
        unsent = unsent[os.write(pipe, unsent) :]


def receive(pipe: int) -> Any:
    return pickle.loads(receive_pickled(pipe))


def receive_pickled(pipe: int) -> bytes:
    """Read one message and return it still pickled. Raises EOFError if the pipe has been closed."""
    return read_exactly(pipe, int.from_bytes(read_exactly(pipe, 8)))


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
