"""The state of a search for why a check's output varies: the check, and a round of experiments."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import CodeType
from typing import Any, Self

from ..._baseline.extent import Key
from ..._remark import Remark, remark
from ..._runtimes.experiment import Plan, Reading, Released, Run, afresh
from ..._runtimes.lever import Blamed, Lever, Stage, Variables, variables_of
from ..._runtimes.pins.frames import Site
from ..._runtimes.pins.pin import Pinning
from ..._runtimes.pins.setting import Setting
from ..._runtimes.runtime import RUNTIMES, Runtime
from ..._sources.source import Source
from ..findings import Cause, Repeatability
from ..original import Original
from .trials import Evidence, Lab, Trial, When

_CHEAP = 0.25  # Seconds. A longer check is cut down to the keys that are known to differ.


@dataclass(frozen=True)
class Case:
    """A check whose output varies or mismatches for a reason yet to be found, and what is known."""

    original: Original
    root: Path  # Sites inside it are shown relative to it.
    repeats: Repeatability = Repeatability()  # noqa: RUF009 (it is frozen)
    stress: bool = False
    earlier: tuple[str, ...] = ()  # The other tests that ran before this one in this process.
    imported: Collection[str] = ()  # The modules that were loaded since the test began.
    ran: Sequence[CodeType] = ()  # The functions that this process saw running.

    @property
    def source(self) -> Source:
        return self.original.source

    @property
    def seen(self) -> Mapping[Key, str]:
        """Return the hashes, by chunk or tick, that the check got in the test's own process."""
        return self.original.rows

    @property
    def expected(self) -> Mapping[Key, str]:
        """Return the baseline's hashes by chunk or tick.

        The result is {} if there is no baseline, or it was captured with other settings.
        """
        old = self.original.old
        return old if old and old.identity.items() <= self.original.rows.identity.items() else {}

    @property
    def suspects(self) -> Sequence[Key]:
        """Return the chunks or ticks that are known to vary or mismatch, the likeliest first."""
        return list(dict.fromkeys([*self.repeats.suspects, *self.original.mismatched]))

    @property
    def known(self) -> tuple[Cause, ...]:
        """Return the causes that experiments in the test's own process have already proved."""
        return self.repeats.causes

    @property
    def varied(self) -> bool:
        """Tell whether two runs were seen to disagree before the search began."""
        return self.repeats.varied

    @property
    def tolerate(self) -> frozenset[str]:
        return self.original.tolerate

    @property
    def runtime(self) -> Runtime:
        return RUNTIMES[self.source.runtime]

    @property
    def every_key(self) -> tuple[Key, ...]:
        return tuple(self.source.extent.in_order()[: len(self.seen) or None])  # It may end early.

    @property
    def first_keys(self) -> tuple[Key, ...]:
        """Return the chunks or ticks for the first experiments: all, or a part if that is slow."""
        return self.keys_within(_CHEAP)

    def keys_within(self, seconds: float) -> tuple[Key, ...]:
        """Return the chunks or ticks near the first that differs, about `seconds` worth of them.

        All are returned if the check is that quick anyway, if none is known to differ, or under
        --goldenhash-stress. If the check tolerates dependence on order, all up to that first one
        are returned.
        """
        if self.stress or self.original.seconds <= seconds or not self.suspects:
            return self.every_key
        if "order" in self.tolerate:  # Only the scan's own order gives the scan's rows.
            return self.every_key[: self.every_key.index(self.suspects[0]) + 1]
        return tuple(self.source.extent.near(self.suspects[0], seconds / self.original.seconds))

    @property
    def is_costly(self) -> bool:
        """Tell whether reruns are so slow that the search must make few.

        Code that runs outside the test's process always counts as slow. The result is always False
        under --goldenhash-stress, which asks for a full search.
        """
        is_long = self.original.seconds * len(self.first_keys) > _CHEAP * len(self.every_key)
        return not self.stress and (is_long or not self.runtime.in_process)


class ControlVaries(Exception):
    """Raised when runs with all nondeterminism held fixed still differ, so experiments are void."""


@dataclass(frozen=True)
class Round:
    """One round of experiments on why a check's output varies: its setup and its evidence so far.

    `pinning` says which sources of nondeterminism, such as the clock, are held fixed. `control` is
    the result of the run with all of them fixed, with which each experiment is compared.
    """

    case: Case
    lab: Lab
    keys: tuple[Key, ...]
    levers: tuple[Lever, ...]
    pinning: Pinning
    pin_error: str = ""  # Some pins were left out because of this error.
    control: Reading = field(default_factory=Reading)
    agreeing: int = 0  # So many pinned runs gave the control's rows.
    surveyed: bool = False  # Everything was released at once, and nothing moved.
    found: Evidence = field(default_factory=Evidence)

    def plus(self, evidence: Evidence) -> Self:
        return replace(self, found=self.found + evidence)

    @property
    def pinned(self) -> list[Lever]:
        """Return the sources of nondeterminism that this round holds fixed, and so can vary."""
        held = (v for v in self.levers if v.variables or (v.install and self.pinning.has(v.name)))
        return [lever for lever in held if lever.stage is not Stage.PROBE]

    def trial(self, plan: Plan | None = None, **changes: Any) -> Trial:
        """Describe a run of the check with all nondeterminism held fixed, without starting it.

        `plan` replaces its steps, and `changes` replace other fields of the returned `Trial`.
        """
        held = [
            lever
            for lever in self.levers
            if self.pinning.last_resorts or lever.stage is not Stage.LAST_RESORT
        ]
        control = Trial(plan or afresh(self.keys), self.pinning, env=variables_of(held))
        return replace(control, **changes)

    def run(self, *trials: Trial) -> list[Reading]:
        known = {self.trial(): self.control} if self.control.runs else {}
        new = [trial for trial in trials if trial not in known]
        known |= zip(new, self.lab.run(*new), strict=True)
        return [known[trial] for trial in trials]

    def one(self, trial: Trial) -> Reading:
        return self.run(trial)[0]

    def anew(self, *trials: Trial) -> list[Reading]:
        """Run each experiment again in a child process, bypassing the cache, and return results."""
        return self.lab.run(*map(self.lab.again, trials))

    def up_to(self, last: Key) -> Self:
        """Return a copy of the round whose experiments stop after the chunk or tick `last`."""
        keys = self.keys[: self.keys.index(last) + 1]
        run = self.control.runs[0]._replace(rows={key: self.control.rows[key] for key in keys})
        return replace(self, keys=keys, control=self.control._replace(runs=(run,)))

    def moves(self, reading: Reading) -> Key | None:
        """Return the first chunk or tick at which an experiment's result differs from `control`.

        Only its last run counts. Returns None if that agrees, or if the experiment failed.
        """
        return None if reading.error else reading.runs[-1].first_difference(self.control.rows)

    def confirms(
        self, trial: Trial, reference: Trial, *, times: int = 2, exactly: bool = True
    ) -> bool:
        """Rerun two experiments `times` times, and tell whether `trial` still differs each time.

        With `exactly`, it must also repeat its own first output. Raises ControlVaries if
        `reference`, with which it is compared, does not repeat.
        """
        first, standard = self.run(trial, reference)
        for _ in range(times):
            repeat, check = self.anew(trial, reference)
            if check.error or repeat.error:
                return False
            if check.rows != standard.rows:
                raise ControlVaries
            if repeat.rows == standard.rows or (exactly and repeat.rows != first.rows):
                return False
        return True

    def confounder(self, run: Run) -> str | None:
        """Return the name of another known cause that may explain why `run` differs, or None.

        Holding a cause such as random numbers fixed means making values up. Code that asks for them
        in another order than in the control run, as a lazily filled cache does, gets other values.
        The run then proves nothing.
        """
        usual = self.control.runs[0].trails
        for other in self.pinned:
            if other.invents and other.name in self.found.causes.keys() | self.found.broken:
                pairs = ((trail, usual.get(scope, {})) for scope, trail in run.trails.items())
                if other.unhooked or any(a.get(other.name) != b.get(other.name) for a, b in pairs):
                    return other.factor
        return None

    def proof(self, topic: str, key: Key, **values: object) -> tuple[Remark, ...]:
        """Return two messages for a report, which say how a cause was proved.

        The first says how many unvaried runs agreed. The second says what changed the chunk or tick
        `key`. `topic` names its template, and `values` fill that in.
        """
        if self.pinning.without:
            held = "pinned but"
        elif self.pinning.on:
            held = "pinned"
        else:
            held = "unpinned"
        control = remark(held, runs=self.agreeing, without=self.pinning.without)
        return control, remark(topic, key=key, **values)


@dataclass(frozen=True)
class Release:
    """Builds experiments that vary chosen sources of nondeterminism, and hold the rest fixed.

    `setting` says how they are varied, such as reversed or shuffled.
    """

    round: Round
    setting: Setting
    when: When  # Only a release in the test itself can do without a new process.
    exceptions: Mapping[str, Setting] = field(default_factory=dict)  # By lever.

    def trial(
        self, levers: Sequence[Lever], sites: Sequence[Site] | None = None, **changes: Any
    ) -> Trial:
        """Return an experiment, not yet run, that varies the sources of nondeterminism `levers`.

        With `sites`, they vary only at those lines of code, and environment variables stay as they
        are.
        """
        chosen = {lever: self.exceptions.get(lever.name, self.setting) for lever in levers}
        pairs = (pair for lever in levers for pair in variables_of([lever], chosen[lever]))
        variables = dict(pairs) if sites is None and self.when != "test" else {}
        settings = tuple(sorted((lever.name, setting) for lever, setting in chosen.items()))
        return self.round.trial(
            released=Released(settings, None if sites is None else tuple(sorted(sites, key=repr))),
            when=self.when,
            env=self.environment(variables),
            fresh=self.when != "test",
            **changes,
        )

    def touched(self, lever: Lever) -> dict[Site, int]:
        control = self.round.control
        early = control.early.get(lever.name, {}) if self.when != "test" else {}
        late = control.touched.get(lever.name, {}) if self.when != "imports" else {}
        return {**early, **late}

    def environment(self, variables: Variables) -> tuple[tuple[str, str | None], ...]:
        return tuple({**dict(self.round.trial().env), **variables}.items())

    def suspects(self, levers: Sequence[Lever]) -> list[Lever]:
        """Return those of the sources of nondeterminism `levers` that are worth varying at all.

        In the test, they are those that the code may have used. During imports all are, except that
        those which can only explain a mismatch may be left out if runs already differ.
        """
        round, case = self.round, self.round.case
        if self.when == "imports":
            blamable = case.stress or round.pinning.last_resorts or not case.varied
            return [lever for lever in levers if blamable or lever.blamed is Blamed.ALWAYS]
        return self.could_matter(levers)

    def could_matter(self, levers: Sequence[Lever]) -> list[Lever]:
        """Return the sources of nondeterminism that the code used, or may have used unobserved.

        Those already proved to be causes are left out.
        """

        def acts_unseen(lever: Lever) -> bool:
            if self.when == "test":
                return lever.name in self.round.control.used
            return bool(lever.variables) or (lever.unhooked and lever.invents)

        others = (lever for lever in levers if lever.name not in self.round.found.causes)
        return [lever for lever in others if self.touched(lever) or acts_unseen(lever)]
