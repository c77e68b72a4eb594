"""Running experiments in fresh processes, within the time allowed."""

import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from typing import Any, Literal

from .._baseline.extent import Key
from .._sources.edges import KnownRows
from .model import ChildError, RunChild
from .pins.site import Site
from .plan import Plan

Pinning = Literal["all", "all but sets", "none"]

_FIRST_LIMIT = 300.0  # Seconds for a child, until one has shown how long they take.


class OutOfTime(Exception):
    """The budget does not cover another child."""


@dataclass(frozen=True)
class Trial:
    """One child's orders. Equal trials are run once; `take` asks for another."""

    plan: Plan
    pinning: Pinning = "all"
    release: tuple[tuple[str, int], ...] = ()  # Factors, each with its variant.
    sites: tuple[Site, ...] | None = None  # Where they are released; None for everywhere.
    env: tuple[tuple[str, str | None], ...] = ()
    before: tuple[str, ...] = ()
    # Takes differ in what should not matter: the heap's layout, and a variable that nothing reads.
    take: int = 0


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
    touched: Mapping[str, Mapping[Site, int]] = field(default_factory=dict)
    carriers: tuple[str, ...] = ()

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
    epoch: float = field(default_factory=lambda: float(int(time.time())))
    durations: list[float] = field(default_factory=list)
    outcomes: dict[Trial, Outcome] = field(default_factory=dict)

    def run(self, *trials: Trial) -> list[Outcome]:
        new = [trial for trial in dict.fromkeys(trials) if trial not in self.outcomes]
        if len(new) > 1 and self.side_by_side:
            pool = ThreadPoolExecutor(2)
            try:
                futures = {trial: pool.submit(self._child, trial) for trial in new}
                wait(futures.values())
            finally:
                # On Ctrl-C, waiting would hold up whoever ends the children.
                pool.shutdown(wait=False, cancel_futures=True)
            self.outcomes.update((trial, future.result()) for trial, future in futures.items())
        else:
            self.outcomes.update((trial, self._child(trial)) for trial in new)
        return [self.outcomes[trial] for trial in trials]

    def one(self, trial: Trial) -> Outcome:
        return self.run(trial)[0]

    def _limit(self, trial: Trial) -> float:
        work = 10 * self.seconds * len(trial.plan)
        if trial.before or not self.durations:
            return _FIRST_LIMIT + work + 10 * len(trial.before)
        return 30 + work + 10 * self.durations[0]

    def _child(self, trial: Trial) -> Outcome:
        start = time.monotonic()
        limit = self._limit(trial)
        if self.deadline is not None:
            limit = min(limit, self.deadline - start)
            if limit <= min(self.durations, default=0):
                raise OutOfTime
        task = {
            "plan": trial.plan,
            "known": self.known.listed({key for step in trial.plan for key in step.keys}),
            "pinning": trial.pinning,
            "release": dict(trial.release),
            "sites": None if trial.sites is None else [site.dumps() for site in trial.sites],
            "placebo": trial.take,
            "cache": self.cache,
            "epoch": self.epoch,
        }
        env = dict(trial.env) | {"GOLDENHASH_PLACEBO": "x" * 37 * trial.take or None}
        try:
            answer = self.run_child(task, env, limit, trial.before)
        except ChildError as error:
            if self.deadline is not None and time.monotonic() >= self.deadline:
                raise OutOfTime from None
            return Outcome(error=str(error) or "the process gave no answer")
        self.durations.append(time.monotonic() - start)
        return _outcome(answer)


def _outcome(answer: Mapping[str, Any]) -> Outcome:
    runs = (Run({tuple(k): row for k, row in run["rows"]}, run["trails"]) for run in answer["runs"])
    touched = {f: {Site.loads(s): n for s, n in at.items()} for f, at in answer["touched"].items()}
    return Outcome(tuple(runs), answer["error"], touched, tuple(answer["carriers"]))
