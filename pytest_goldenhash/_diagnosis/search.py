"""The search for causes: pin every factor, prove the control, then release them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from .._baseline.extent import Key
from .._system.cleanup import temporary_folder
from .factor import Cause, Factor, pinned_variables
from .factors import ProbedFactor, every_factor
from .factors.earlier_tests import polluter
from .model import Case, Command, Findings, RunChild
from .plan import afresh
from .release import opening_trials, release
from .search_state import STRESS, ControlVaries, Search
from .trials import OutOfTime, Trial, TrialRunner

_FACTORS: dict[str, Factor] = {factor.name: factor for factor in every_factor()}
_PINNED = [factor for factor in every_factor() if factor.install or factor.variables]
_CHEAP = 1.0  # Seconds. A longer check is cut down to the keys that are known to differ.
_VARIANTS = (1, 2)
_FURTHER_VARIANTS = (3, 4)
_LAST_VARIANTS = (5, 6, 7, 8)
_UNKNOWN = (
    "runs differ even with every known factor pinned, so the cause is unknown; look for input from "
    "a file, a network, another process or native code, or a default repr()"
)


def find_causes(case: Case) -> Findings:
    with temporary_folder() as cache:
        runner = TrialRunner(
            case.run_child, case.deadline, str(cache), case.seconds, case.source.known
        )
        # `reset` clears something outside the process, which two children would fight over.
        runner.side_by_side = case.source.reset is None
        return _FullSearch(case, runner, _keys(case), _PINNED).findings()


def find_polluter(
    run_child: RunChild, nodeid: str, earlier: Sequence[str], deadline: float, command: Command
) -> Cause | None:
    """The earlier test that changes this check's output, if experiments show one."""
    before = tuple(dict.fromkeys(test for test in earlier if test != nodeid))
    if not before:
        return None
    # Without pins, which would give each test its own stream of a generator that they share.
    alone = Trial(afresh(()), "none", env=pinned_variables(_PINNED))
    with temporary_folder() as cache:
        runner = TrialRunner(run_child, deadline, str(cache), 0.0)
        try:
            usual = runner.one(alone).rows
            if not usual or runner.one(replace(alone, take=1)).rows != usual:
                return None
            if runner.one(replace(alone, before=before)).rows in (usual, {}):
                return None
            return polluter(runner, alone, before, command)
        except OutOfTime:
            return None


def _keys(case: Case) -> Sequence[Key]:
    if case.deadline is None or case.seconds <= _CHEAP or not case.suspects:
        return case.source.extent.in_order()[: len(case.seen) or None]  # A run may end early.
    return case.source.extent.near(case.suspects[0], _CHEAP / case.seconds)


class _FullSearch(Search):
    def findings(self) -> Findings:
        try:
            if self._prove_control():
                self._experiment()
        except OutOfTime:
            pass
        except ControlVaries:
            self.causes.clear()
            self.confounded.clear()
            self.unavailable = dict.fromkeys(_FACTORS, "the control varies")
            self.notes.append(_UNKNOWN)
            self.unexplained = True
        causes = self._known() | self.causes
        if self.unexplained and causes.keys() <= self.case.tolerate:
            # Something else varies too. Listing only tolerated causes would let the check pass.
            for name in causes:
                self.cannot_try(_FACTORS[name], "found and tolerated, but not the whole story")
            causes = {}
        if self.case.expected and not self.case.varied:
            self.notes += [
                f"{name} moves the hash too, but no setting of it brought the baseline back"
                for name in sorted(self.bystanders - causes.keys())
            ]
        intolerable = causes.keys() - self.case.tolerate
        if self.unexplained or intolerable or (self.case.varied and not causes):
            self.reproducible = False
        others = [factor.name for factor in every_factor() if factor.name not in causes]
        possible = [name for name in others if name not in self.unavailable]
        if not self.stress:  # Only a stress report lists what could not be tried.
            self.notes += [
                f"{n} was not tried: {self.unavailable[n]}" for n in others if n in self.broken
            ]
        cleared = tuple(name for name in possible if name in self.tried)
        unavailable = [f"{n} ({self.unavailable[n]})" for n in others if n not in possible]
        unavailable += [f"{name} {gap}" for name in cleared for gap in _FACTORS[name].gaps()]
        return Findings(
            causes=tuple(causes[name] for name in _FACTORS if name in causes),
            reproducible=self.reproducible,
            cleared=cleared,
            unreached=tuple(name for name in possible if name not in cleared),
            unavailable=tuple(unavailable),
            notes=tuple(self.notes),
        )

    def _prove_control(self) -> bool:
        """Get pinned runs that agree, with as many pins as the code can bear."""
        runner = self.runner
        # The first runs alone: it fills the bytecode cache, and shows which pins are reached.
        if error := runner.one(self.trial()).error:
            self._loosen_pins(error)
        self.control, self.agreeing = runner.one(self.trial()), 2
        if self.control.error:
            return self._give_up(self.control.error)
        if self.case.source.rules.atol is not None:  # Noise around the control is no finding.
            runner.known = runner.known.then(self.control.rows)
        repeats = 1
        if runner.side_by_side:
            opening = opening_trials(self, _PINNED, _VARIANTS)
            if runner.run(self.again(self.trial()), *opening)[0].rows == self.control.rows:
                return True
            # Two children may have got in each other's way, over a file or a port.
            runner.side_by_side, repeats = False, 5
            runner.outcomes = {self.trial(): self.control}
        for _ in range(repeats):
            placebo = runner.one(self.again(self.trial()))
            if placebo.error:
                return self._give_up(placebo.error)
            if placebo.rows != self.control.rows:
                raise ControlVaries
        return True

    def _give_up(self, error: str) -> bool:
        """A child that fails says nothing about whether the output varies."""
        self.notes.append(f"the test could not be run again in a fresh process: {error}")
        self.unavailable = dict.fromkeys(_FACTORS, "no fresh process")
        return False

    def _loosen_pins(self, error: str) -> None:
        if self.runner.one(self.trial(pinning="none")).error:
            return
        self.pinning = "all but sets"
        if self.runner.one(self.trial()).error:
            self.pinning = "none"
            for factor in _PINNED:
                if not (factor.variables or isinstance(factor, ProbedFactor)):
                    self.cannot_try(factor, "the check fails when it is pinned")
        left_out = "every pin" if self.pinning == "none" else "the pin on sets"
        self.notes.append(f"{left_out} was left out, because the pinned check failed: {error}")

    def _experiment(self) -> None:
        """Probes are called even when time has run out, since some need no child to answer."""
        may_miss = [factor for factor in _PINNED if factor.may_miss]
        released = False
        with suppress(OutOfTime):
            release(self, _PINNED, _VARIANTS)
            self.tried.update(f.name for f in _PINNED if not isinstance(f, ProbedFactor))
            reached = [factor for factor in may_miss if self.control.touched.get(factor.name)]
            release(self, reached, _FURTHER_VARIANTS)
            released = True
            self.reproducible = self.matches_this_process() or None
        for factor in every_factor():
            if isinstance(factor, ProbedFactor):
                with suppress(OutOfTime):
                    factor.probe(self, factor)
                    if released or factor not in _PINNED:
                        self.tried.add(factor.name)
        # Something differed, and nothing so far says why.
        if not (self.causes or self.case.known or (self.reproducible and not self.case.varied)):
            release(self, may_miss, _LAST_VARIANTS)
            if not self.causes:
                self._judge_without_pins()

    def _judge_without_pins(self) -> None:
        bare = self.trial(pinning="none", env=())
        first, second = self.runner.run(self.again(bare), self.again(bare))
        if first.error or second.error:
            return
        if first.rows != second.rows:
            self.unexplained = True
            self.notes.append("pinned runs agree and others do not, but no release showed why")
        elif first.runs[0].first_difference(self.case.seen) is None:
            self.reproducible = True
        elif self.keys == tuple(self.case.source.extent.in_order())[: len(self.keys)]:
            self.unexplained = True
            self.notes.append(
                "fresh processes agree with each other but not with this one; look for something "
                "that was imported or set here before the check"
            )
        else:
            self.unexplained = True
            self.notes.append(
                "a part of the world gives other hashes than the whole scan did; "
                f"{STRESS} searches all of it"
            )

    def _known(self) -> dict[str, Cause]:
        """The causes proved in this process, without those that another factor explains."""
        # These too make runs in one process differ, which can look like `order` or `threads`.
        mimics = {"order", "shared-state", "uninitialized", "threads"}
        mimicked = any(name in mimics or _FACTORS[name].invents for name in self.causes)
        kept: dict[str, Cause] = {}
        for cause in self.case.known:
            name = cause.factor
            cleared = name in self.tried and name not in self.unavailable
            if name in ("order", "threads") and mimicked and (cleared or name in self.confounded):
                continue
            kept[name] = cause
        return kept
