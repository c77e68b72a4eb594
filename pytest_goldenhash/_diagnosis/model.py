"""What diagnosis is given, and what it gives back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from .._baseline.extent import Key
from .._sources.source import Source
from .factor import Cause


@dataclass(frozen=True)
class Findings:
    causes: tuple[Cause, ...] = ()
    # True: runs agree, so a mismatch is a real change. False: they vary, whether or not a cause
    # was found. None: the experiments did not get far enough to say.
    reproducible: bool | None = None
    cleared: tuple[str, ...] = ()  # Factors that were tried and moved nothing.
    unreached: tuple[str, ...] = ()  # Factors left when the budget ran out.
    unavailable: tuple[str, ...] = ()  # "factor (why this platform cannot try it)".
    notes: tuple[str, ...] = ()


class ChildError(Exception):
    """A run_child process gave no answer: it crashed, timed out or never reached the check."""


class RunChild(Protocol):
    def __call__(
        self,
        task: Mapping[str, Any],
        *,
        env: Mapping[str, str | None],
        timeout: float,
        before: Sequence[str] = (),
    ) -> dict[str, Any]:
        """Run the tests `before`, then this check's test, in a fresh process.

        The process calls `child.prepare(task)` before it imports pytest or the user's code, and
        answers with `child.perform(task, source)` on reaching the check. Both are JSON. `None` in
        `env` removes a variable. Safe to call from several threads.
        """


@dataclass(frozen=True)
class Case:
    """One check to investigate."""

    source: Source
    run_child: RunChild
    seen: Mapping[Key, str]  # The rows that this process got; empty if it did not run the check.
    expected: Mapping[Key, str]  # The baseline's rows; empty if there is none.
    suspects: Sequence[Key]  # Keys known to differ or vary, likeliest first; empty under stress.
    known: tuple[Cause, ...]  # What the experiments in this process already proved.
    tolerate: frozenset[str]
    deadline: float | None  # On `time.monotonic()`; None under stress.
    seconds: float  # How long the check took to produce all its rows in this process.
    nodeid: str
    earlier: Sequence[str]  # Node ids that ran before this test in this process, in order.
    root: Path  # Sites inside it are shown relative to it.
    # A pytest command to print, from options and node ids; it adds this test's own node id last.
    command: Callable[[Sequence[str], Sequence[str]], str]
    varied: bool = False  # This process saw two of its own runs disagree.
