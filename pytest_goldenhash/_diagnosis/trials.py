"""Running experiments in other processes, within the time allowed."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from itertools import count
from typing import Any, Literal

from .._baseline.extent import Key
from .._sources.edges import KnownRows
from .model import ChildError, RunChild
from .pins.pinning import Pinning
from .pins.site import Line, Site
from .pins.trace import Entry, Tracing
from .plan import Plan

When = Literal["imports", "test", "always"]
Touched = Mapping[str, Mapping[Site, int]]  # By factor: each site, with the latest phase it ran in.

_FIRST_LIMIT = 300.0  # Seconds for a child, until one has shown how long they take.


class OutOfTime(Exception):
    """The budget does not cover another child."""


@dataclass(frozen=True)
class Trial:
    """One child's orders. Equal trials are run once; `take` asks for another."""

    plan: Plan
    pinning: Pinning
    release: tuple[tuple[str, int], ...] = ()  # Factors, each with its variant.
    when: When = "test"  # While the test's modules are imported, after that, or both.
    sites: tuple[Site, ...] | None = None  # Where they are released; None for everywhere.
    env: tuple[tuple[str, str | None], ...] = ()
    before: tuple[str, ...] = ()
    # Takes differ in what should not matter: the heap's layout, and a variable that nothing reads.
    take: int = 0
    # Otherwise it is a copy of one process that has done the imports, if the platform can copy.
    fresh: bool = False
    watch: str = ""  # The factor whose `watch` is on.
    tracing: Tracing | None = None


@dataclass(frozen=True)
class Run:
    """What one `run` step of a plan gave."""

    rows: Mapping[Key, str]
    trails: Mapping[str, Mapping[str, int]]  # Each `Scope.trail`, by the scope's name.

    def first_difference(self, rows: Mapping[Key, str]) -> Key | None:
        """In the order of `rows`, among the keys that both have."""
        return next((key for key, row in rows.items() if self.rows.get(key, row) != row), None)


@dataclass(frozen=True)
class Outcome:
    runs: tuple[Run, ...] = ()
    error: str = ""
    touched: Touched = field(default_factory=dict)  # In the test.
    early: Touched = field(default_factory=dict)  # During imports.
    used: tuple[str, ...] = ()  # Factors whose pins see no calls.
    carriers: tuple[str, ...] = ()
    watched: tuple[Site, ...] = ()
    log: tuple[Entry, ...] = ()
    check_line: tuple[Line, ...] = ()

    @property
    def rows(self) -> Mapping[Key, str]:
        """Those of the last run; none if the child failed."""
        return {} if self.error else self.runs[-1].rows


@dataclass
class TrialRunner:
    run_child: RunChild
    deadline: float | None
    cache: str  # A folder for the children's bytecode.
    seconds: float  # What the check took in this process.
    known: KnownRows = KnownRows()  # noqa: RUF009 (it is frozen)
    side_by_side: bool = True
    copies: bool = True
    ran: set[str] = field(default_factory=set)  # The files that were seen running in the check.
    levers: Sequence[str] = ()  # The factors whose pins a child installs.
    preload: Sequence[str] = ()  # Modules to import once, and not in each copy.
    progress: Callable[[int], object] = lambda finished: None
    epoch: float = field(default_factory=lambda: float(int(time.time())))
    durations: list[float] = field(default_factory=list)
    takes: Iterator[int] = field(default_factory=lambda: count(1))
    outcomes: dict[Trial, Outcome] = field(default_factory=dict)

    def run(self, *trials: Trial) -> list[Outcome]:
        new = [trial for trial in dict.fromkeys(trials) if trial not in self.outcomes]
        pool = ThreadPoolExecutor(2 if self.side_by_side else 1)
        try:
            futures = {trial: pool.submit(self._child, trial) for trial in new}
            while wait(futures.values(), 0.25).not_done:
                self.progress(len(self.durations))
        finally:
            # On Ctrl-C, waiting would hold up whoever ends the children.
            pool.shutdown(wait=False, cancel_futures=True)
        self.outcomes.update((trial, future.result()) for trial, future in futures.items())
        self.progress(len(self.durations))
        return [self.outcomes[trial] for trial in trials]

    def one(self, trial: Trial) -> Outcome:
        return self.run(trial)[0]

    def _limit(self, trial: Trial) -> float:
        work = 10 * self.seconds * len(trial.plan)
        if trial.before or not self.durations:
            return _FIRST_LIMIT + work + 10 * len(trial.before)
        return 30 + work + 10 * max(self.durations)

    def _child(self, trial: Trial) -> Outcome:
        start = time.monotonic()
        limit = self._limit(trial)
        if self.deadline is not None:
            limit = min(limit, self.deadline - start)
            if limit <= min(self.durations, default=0):
                raise OutOfTime
        copy = self.copies and not (trial.fresh or trial.before)
        task = self._task(trial, copy=copy)
        env = dict(trial.env) | {"GOLDENHASH_PLACEBO": "x" * 37 * task["start"]["placebo"] or None}
        try:
            answer = self.run_child(task, env, limit, trial.before)
        except ChildError as error:
            if self.deadline is not None and time.monotonic() >= self.deadline:
                raise OutOfTime from None
            return Outcome(error=str(error) or "the process gave no answer")
        self.durations.append(time.monotonic() - start)
        return _outcome(answer)

    def _task(self, trial: Trial, *, copy: bool) -> dict[str, Any]:
        """Copies of one process share its `start`."""
        sites = None if trial.sites is None else [site.dumps() for site in trial.sites]

        def releasing(moment: When) -> dict[str, Any]:
            due = trial.when in (moment, "always")
            return {"release": dict(trial.release * due), "sites": sites if due else None}

        start = {
            **releasing("imports"),
            "pinning": trial.pinning._replace(
                made_up=trial.pinning.made_up and trial.pinning.utmost
            ),
            "preload": list(self.preload),
            "levers": list(self.levers),
            "ran": sorted(self.ran),
            "placebo": 0 if copy else trial.take,
            "cache": self.cache,
            "epoch": self.epoch,
        }
        return {
            **releasing("test"),
            "start": start,
            "copy": copy,
            "plan": trial.plan,
            "known": self.known.listed({key for step in trial.plan for key in step.keys}),
            "made_up": trial.pinning.made_up,
            "placebo": trial.take,
            "watch": trial.watch,
            "tracing": trial.tracing,
        }


def _outcome(answer: Mapping[str, Any]) -> Outcome:
    def sites(listed: Mapping[str, Mapping[str, int]]) -> Touched:
        return {name: {Site.loads(s): n for s, n in at.items()} for name, at in listed.items()}

    runs = (Run({tuple(k): row for k, row in run["rows"]}, run["trails"]) for run in answer["runs"])
    return Outcome(
        tuple(runs),
        answer["error"],
        sites(answer["touched"]),
        sites(answer["early"]),
        tuple(answer["used"]),
        tuple(answer["carriers"]),
        tuple(map(Site.loads, answer["watched"])),
        tuple(map(Entry.from_listed, answer["log"])),
        tuple(map(tuple, answer["check_line"])),
    )
