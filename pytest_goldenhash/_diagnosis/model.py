"""What diagnosis is given, and what it gives back."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._baseline.extent import Key
from .._sources.source import Source
from .factor import Cause, Variables

# A pytest command to print for this test, given options and the tests to run before it.
Command = Callable[[Sequence[str], Sequence[str]], str]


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
    warnings: tuple[str, ...] = ()  # What moved the hash, but is no fault in itself.
    leads: tuple[str, ...] = ()  # Lines where runs differ, not shown to reach the output.
    audit: tuple[str, ...] = ()  # If the cause is unknown: hazards in the files that ran.


class ChildError(Exception):
    """A child process gave no answer: it crashed, timed out or never reached the check."""


# Given a task, changes to the environment (None unsets), a time limit and the tests to run first:
# run this check's test in another process, which calls `child.prepare(task["start"])` before it
# imports any other code, and answers through `child.Experiment`. Several threads may call it.
RunChild = Callable[[Mapping[str, Any], Variables, float, Sequence[str]], dict[str, Any]]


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
    command: Command
    varied: bool = False  # Two runs were seen to disagree.
    only_elsewhere: bool = False  # They were in two processes; those in this one agreed.
    imported: Collection[str] = ()  # The modules that were loaded since the test began.
    progress: Callable[[int], object] = lambda finished: None  # Given a count of experiments.
