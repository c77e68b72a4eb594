"""One search in progress: the pinned control, and what has been proved against it."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from typing import Any

from .._baseline.extent import Key
from .factor import Cause, Factor, pinned_variables
from .model import Case
from .pins.pinning import Pinning
from .pins.site import Site
from .plan import Plan, afresh
from .site_names import listed, name_sites
from .trials import Outcome, Run, Trial, TrialRunner

STRESS = "--goldenhash-stress"
_MORE_COPIES = 8


class ControlVaries(Exception):
    """Runs that should agree do not, so no experiment means anything."""


class Search:
    """The *control* is a run with every factor pinned. Each trial changes one thing in it."""

    def __init__(
        self,
        case: Case,
        runner: TrialRunner,
        keys: Sequence[Key],
        levers: Sequence[Factor],
        pinning: Pinning,
    ) -> None:
        self.case, self.runner, self.levers, self.pinning = case, runner, levers, pinning
        self.keys = tuple(keys)
        self.stress = case.deadline is None
        self.surveyed = False  # Everything was released at once, and nothing moved.
        self.control = Outcome()
        self.agreeing = 0  # Pinned runs that gave the control's rows.
        self.causes: dict[str, Cause] = {}  # These and the following are by `Factor.key`.
        self.unavailable: dict[str, str] = {}
        self.broken: set[str] = set()  # Factors whose experiment failed.
        # Factors that could not be judged, each with the other factor that may explain its result.
        self.confounded: dict[str, str] = {}
        self.unexplained = False  # The hash moved, and no one factor could be held to it.
        self.bystanders: set[str] = set()  # Factors that move the hash, but not to the baseline.
        self.notes: list[str] = []
        self.warnings: list[str] = []
        self.leads: list[Site] = []
        self.tried: set[str] = set()
        self.reproducible: bool | None = None
        self.varying: Trial | None = None  # One that gives another output each time.
        self.broke_with = ""  # The error for which some pins were left out.
        self.needs_more_pins = False  # A cause has no site, which wider pins might give.

    @property
    def pinned(self) -> list[Factor]:
        """The levers that can be released."""
        return [f for f in self.levers if f.variables or (f.install and self.pinning.has(f.key))]

    def trial(self, plan: Plan | None = None, **changes: Any) -> Trial:
        """The control, with another plan or with changes."""
        env = pinned_variables(
            [f for f in self.levers if self.pinning.last_resorts or not f.last_resort]
        )
        control = Trial(plan or afresh(self.keys), self.pinning, env=env)
        return replace(control, **changes)

    def again(self, trial: Trial) -> Trial:
        return replace(trial, take=next(self.runner.takes))

    def up_to(self, last: Key) -> AbstractContextManager[None]:
        """Within the block, end every run at this key."""
        keys = self.keys[: self.keys.index(last) + 1]
        run = replace(self.control.runs[0], rows={key: self.control.rows[key] for key in keys})
        return self.narrowed(keys, replace(self.control, runs=(run,)))

    @contextmanager
    def narrowed(self, keys: tuple[Key, ...], control: Outcome) -> Iterator[None]:
        whole = self.keys, self.control
        self.keys = keys
        self.control = self.runner.outcomes[self.trial()] = control
        try:
            yield
        finally:
            self.keys, self.control = whole

    def moved(self, run: Run) -> Key | None:
        """The first key at which the run differs from the control."""
        return run.first_difference(self.control.rows)

    def matches_this_process(self) -> bool:
        return self.control.runs[0].first_difference(self.case.seen) is None

    def moves(self, outcome: Outcome) -> Key | None:
        return None if outcome.error else self.moved(outcome.runs[-1])

    def confirms(
        self, trial: Trial, reference: Trial, *, times: int = 2, exactly: bool = True
    ) -> bool:
        """Whether a trial and the one it differed from each give their output again."""
        first, standard = self.runner.run(trial, reference)
        for _ in range(times):
            repeat, check = self.runner.run(self.again(trial), self.again(reference))
            if check.error or repeat.error:
                return False
            if check.rows != standard.rows:
                raise ControlVaries
            self.agreeing += reference == self.trial()
            if repeat.rows == standard.rows or (exactly and repeat.rows != first.rows):
                return False
        return True

    def prove_fresh_control(self) -> None:
        """Copies of one process share more than the pins hold, such as its addresses."""
        fresh = self.runner.one(self.again(self.trial(fresh=True)))
        if fresh.error or fresh.rows == self.control.rows:
            return
        # If copies differ among themselves too, nothing is gained by doing without them.
        copies = (self.runner.one(self.again(self.trial())) for _ in range(_MORE_COPIES))
        if self.runner.copies and all(copy.rows == self.control.rows for copy in copies):
            self.runner.copies = False
        raise ControlVaries

    def did_not_repeat(self, factor: Factor) -> None:
        self.unexplained = True
        self.cannot_try(factor, "the output changed once, but not again in the same way")

    def is_confounded(self, factor: Factor, run: Run) -> bool:
        """Whether the run may differ because of a pin, and so proves nothing about `factor`.

        Some pins make values up. If code that depends on them asks for them in another order than
        in the control, as a lazily filled cache does, it gets other values.
        """
        usual = self.control.runs[0].trails
        for other in self.pinned:
            if other.invents and other.key in self.causes.keys() | self.broken:
                pairs = ((trail, usual.get(scope, {})) for scope, trail in run.trails.items())
                if other.unhooked or any(a.get(other.key) != b.get(other.key) for a, b in pairs):
                    self.set_aside(factor, other.name)
                    return True
        return False

    def set_aside(self, factor: Factor, other: str) -> None:
        self.confounded[factor.name] = other
        self.cannot_try(factor, f"cannot be told from {other} until that is fixed")

    def cannot_try(self, factor: Factor, reason: str) -> None:
        self.unavailable.setdefault(factor.key, reason)

    def failed(self, factor: Factor, outcome: Outcome) -> None:
        self.broken.add(factor.key)
        self.cannot_try(factor, f"the experiment failed: {outcome.error.strip().splitlines()[0]}")

    def accuse(self, factor: Factor, key: Key, evidence: str, **details: Any) -> None:
        """Record a cause, or replace it with a sharper one."""
        command = self.case.command([STRESS], [])
        self.causes[factor.key] = replace(factor.cause(key, evidence), command=command, **details)

    def add_sites(self, factor: Factor, sites: Sequence[Site], evidence: str = "") -> None:
        cause = self.causes[factor.key]
        named, where = name_sites(sites, self.case.root)
        self.causes[factor.key] = replace(
            cause,
            sites=tuple(dict.fromkeys(cause.sites + named)),
            where="; ".join(filter(None, [cause.where, where])),
            evidence="; ".join(filter(None, [cause.evidence, evidence])),
        )

    def proof(self, lever: str, key: Key) -> str:
        pins = "every factor" + (
            f" but {listed(self.pinning.without)}" if self.pinning.without else ""
        )
        control = f"with {pins} pinned" if self.pinning.on else "with no pins"
        return f"{control}, {self.agreeing} runs agree; {lever} alone changes {self.name(key)}"

    def name(self, key: Key) -> str:
        return self.case.source.extent.describe(key)
