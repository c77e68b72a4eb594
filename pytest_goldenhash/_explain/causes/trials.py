"""Describes experiments on a check, runs them in child processes, and collects what they show."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Literal

from ..._remark import Remark, remark
from ..._rerun.jobs import Experiment
from ..._rerun.messages import Conditions, Failed
from ..._rerun.rerunner import Rerunner
from ..._runtimes.barrier.freedom import Freedom
from ..._runtimes.experiment import Agent, Pins, Plan, Reading, Released, Tracing
from ..._runtimes.pins.frames import Site
from ..._runtimes.pins.pin import Pinning
from ..._sources.edges import KnownRows
from ..findings import Cause

When = Literal["imports", "test", "always"]


@dataclass(frozen=True)
class Trial:
    """One run of a check in a child process, with the sources of nondeterminism to hold or to vary.

    Results are cached by equal trials. To get a new run, change `take`, which numbers the repeats.
    """

    plan: Plan
    pinning: Pinning
    released: Released = Released()  # noqa: RUF009 (it is frozen)
    when: When = "test"  # The release holds while modules are imported, after that, or both.
    env: tuple[tuple[str, str | None], ...] = ()
    before: tuple[str, ...] = ()
    # Takes differ in what should not matter: the heap's layout, and a variable that nothing reads.
    take: int = 0
    fresh: bool = False  # It must not be a fork.
    freedom: Freedom = Freedom.SEALED  # The least that its child gets.
    watch: str = ""
    tracing: Tracing | None = None


@dataclass
class Lab:
    """Runs the experiments of one search for a cause, each in a child process.

    `side_by_side` lets two children run at once, and `forks` lets a child be forked from a process
    that has done the imports. Both save time, and are turned off if they disturb the check.
    """

    rerunner: Rerunner
    pins: Pins
    known: KnownRows = KnownRows()  # noqa: RUF009 (it is frozen)
    agent: Agent | None = None
    side_by_side: bool = True
    forks: bool = True
    outputs: set[tuple[str, ...]] = field(default_factory=set)  # Every different output so far.
    _takes: Iterator[int] = field(default_factory=lambda: count(1))

    def run(self, *trials: Trial) -> list[Reading]:
        requests = list(map(self._request, trials))
        batches = [requests] if self.side_by_side else [[each] for each in requests]
        answers = [answer for batch in batches for answer in self.rerunner.run(*batch)]
        readings = [Reading(error=a.reason) if isinstance(a, Failed) else a for a in answers]
        self.outputs.update(tuple(reading.rows.values()) for reading in readings)
        return readings

    def one(self, trial: Trial) -> Reading:
        return self.run(trial)[0]

    def again(self, trial: Trial) -> Trial:
        return replace(trial, take=next(self._takes))

    def take_turns(self) -> None:
        """Run one child process at a time from now on, and discard results from parallel runs."""
        if self.side_by_side:
            self.rerunner.forget()
        self.side_by_side = False

    def _request(self, trial: Trial) -> tuple[Conditions, Experiment]:
        forks, pinning = self.forks and not (trial.fresh or trial.before), trial.pinning
        early = Released() if trial.when == "test" else trial.released
        late = Released() if trial.when == "imports" else trial.released
        # Forks of one process share its conditions, so those hold nothing of a single take.
        placebo = 0 if forks else trial.take
        at_first = pinning._replace(made_up=pinning.made_up and pinning.utmost)
        pins = self.pins._replace(pinning=at_first, released=early, placebo=placebo)
        env = *trial.env, ("GOLDENHASH_PLACEBO", "x" * 37 * placebo or None)
        conditions = Conditions(env, pins, None, trial.before, "fork" if forks else "fresh")
        conditions = conditions._replace(freedom=trial.freedom)
        known = self.known.only({key for step in trial.plan for key in step.keys})
        job = Experiment(trial.plan, late, self.agent, pinning.made_up, trial.take, known=known)
        return conditions, replace(job, watch=trial.watch, tracing=trial.tracing)


@dataclass(frozen=True)
class Evidence:
    """What experiments have shown about why an output varies. Pieces are combined with `+`.

    Its sets and mappings are keyed by the names of levers: the ways to vary a possible cause.
    """

    causes: Mapping[str, Cause] = field(default_factory=dict)
    tried: frozenset[str] = frozenset()
    untried: Mapping[str, Remark] = field(default_factory=dict)
    broken: frozenset[str] = frozenset()  # Their experiments failed.
    confounded: Mapping[str, str] = field(default_factory=dict)  # Another factor may explain them.
    bystanders: frozenset[str] = frozenset()  # They move the hash, but not to the baseline.
    remarks: tuple[Remark, ...] = ()
    leads: tuple[Site, ...] | None = None
    reproducible: bool = False  # Pinned runs gave what this process gave.
    unexplained: bool = False  # The hash moved, and no one factor could be held to it.
    varying: Trial | None = None  # This trial gives another output each time.
    needs_more_pins: bool = False  # A cause has no site, which wider pins might give.
    failure: str = ""  # It says why no experiment could be run.

    def __add__(self, later: "Evidence") -> "Evidence":
        """Return the union of two pieces of evidence.

        If both have a cause of one name, the later is kept. If both have a reason for not trying
        one, the earlier is kept.
        """
        return Evidence(
            {**self.causes, **later.causes},
            self.tried | later.tried,
            {**later.untried, **self.untried},
            self.broken | later.broken,
            {**self.confounded, **later.confounded},
            self.bystanders | later.bystanders,
            (*self.remarks, *(new for new in later.remarks if new not in self.remarks)),
            self.leads if later.leads is None else later.leads,
            self.reproducible or later.reproducible,
            self.unexplained or later.unexplained,
            later.varying or self.varying,
            self.needs_more_pins or later.needs_more_pins,
            self.failure or later.failure,
        )

    def suspects(self, lever: str) -> bool:
        return lever in self.causes or lever in self.confounded


# Yielding each piece at once keeps it if time runs out in the next experiment.
Probing = Iterator[Evidence]


def proved(cause: Cause) -> Evidence:
    return Evidence(causes={cause.lever: cause})


def untried(lever: str, topic: str, **values: object) -> Evidence:
    return Evidence(untried={lever: remark(topic, **values)})


def failed(lever: str, reading: Reading) -> Evidence:
    why = reading.error.strip().partition("\n")[0]
    return untried(lever, "experiment failed", why=why) + Evidence(broken=frozenset([lever]))


def did_not_repeat(lever: str) -> Evidence:
    return untried(lever, "did not repeat") + Evidence(unexplained=True)


def set_aside(lever: str, other: str) -> Evidence:
    return untried(lever, "confounded", other=other) + Evidence(confounded={lever: other})
