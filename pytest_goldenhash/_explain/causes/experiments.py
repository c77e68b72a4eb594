"""Carries out one round: proves the control, then releases and reorders."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from ..._remark import remark
from ..._rerun.rerunner import OutOfTime
from ..._runtimes.experiment import Plan, Step, afresh
from ..._runtimes.lever import FACTORS, Lever
from ..._runtimes.pins.pin import Pinning
from ..findings import Cause
from . import earlier_tests, order, shared_state
from .control import prove_control, prove_fresh_control, with_control
from .locate import locate
from .release import release
from .round import ControlVaries, Round, Setting
from .trials import Evidence, Probing, Trial, proved, untried

# Pins cannot hold these factors, or not wholly, so each has experiments of its own.
_PROBES = {
    shared_state.FACTOR: shared_state.probe,
    order.ORDER: order.probe_orders,
    order.THREADS: order.probe_races,
    earlier_tests.FACTOR: earlier_tests.probe,
}
# Earlier tests need no steps, since a survey compares with this process, which ran them.
_SURVEYS = (shared_state.survey, order.survey_orders, order.survey_races)
_LONG, _FEWEST = 1.0, 25  # Seconds, and keys.


class Experimenter:
    """Adds up what the probes yield. `round` holds all of it, even if time runs out."""

    def __init__(self, round: Round) -> None:
        self.round = round

    def run(self, *, surveying: bool, varied: Trial | None = None) -> None:
        """Run the round. `varied` is the control of one with fewer pins, if that did not repeat."""
        try:
            if surveying and (surveyed := _survey(self.round)):
                self.round = surveyed
                self._probe(released=True)
                return
            for step in (with_control, prove_control):
                self.round = step(self.round, doubted=varied is not None)
                if error := self.round.control.error:  # That says nothing of whether it varies.
                    self._take([Evidence(remarks=(remark("cannot rerun", why=error),))])
                    self._take(untried(name, "no fresh process") for name in FACTORS)
                    return
            if not (varied and self._take(_blame_pools(self.round, varied))):
                self._experiment()
        except ControlVaries:
            found = replace(self.round.found, causes={}, confounded={}, untried={})
            self.round = replace(self.round, found=found)
            self._take(untried(name, "control varies") for name in FACTORS)
            self._take([Evidence(unexplained=True, varying=self.round.trial())])

    def follow_values(self) -> None:
        """If runs still differ with everything pinned, trace two and find where they part."""
        found, cause = self.round.found, Cause("impure-call", None, (remark("differs pinned"),))
        if varying := found.varying or (
            found.unexplained and not found.causes and self.round.trial()
        ):
            self._take([Evidence(varying=varying)])
            self._take(locate(self.round, cause, (varying, varying)))
            if cause.lever in (found := self.round.found).causes:
                self.round = replace(self.round, found=replace(found, unexplained=False))

    def _take(self, probing: Iterable[Evidence]) -> bool:
        """Add each piece as it comes, and return whether there was any."""
        before = self.round
        for evidence in probing:
            self.round = self.round.plus(evidence)
        return self.round is not before

    def _experiment(self) -> None:
        case, pinned = self.round.case, self.round.pinned
        may_miss, released = [lever for lever in pinned if lever.may_miss], False
        with suppress(OutOfTime):  # The probes still follow, since some need no child to answer.
            self._release(pinned, (1, 2), early=True)
            self._take([Evidence(tried=frozenset(v.name for v in pinned) - {order.THREADS})])
            if case.stress or not self.round.found.causes:
                self._release(may_miss, (3, 4), early=False)
            released = True
            agrees = self.round.control.runs[0].first_difference(case.seen) is None
            self._take([Evidence(reproducible=agrees)])
        self._probe(released=released)
        found = self.round.found
        # Something differed, and nothing so far says why.
        if not (found.causes or case.known or (found.reproducible and not case.varied)):
            self._release(may_miss, (3, 4, 5, 6, 7, 8), early=True)
            if not self.round.found.causes:
                self._take(_judge_without_pins(self.round))

    def _release(self, levers: Sequence[Lever], numbers: Sequence[int], *, early: bool) -> None:
        for index, number in enumerate(numbers):
            if number > 1:  # The first setting has run beside the control.
                ahead = (Setting(self.round, each, "test") for each in numbers[index : index + 2])
                self.round.run(*(s.trial(found) for s in ahead if (found := s.suspects(levers))))
            self._take(release(Setting(self.round, number, "test"), levers))
        # Each of these starts a process. Once a cause is known, one must do.
        for index, number in enumerate(numbers if early else ()):
            if self.round.case.stress or not (index and self.round.found.causes):
                self._take(release(Setting(self.round, number, "imports"), levers))

    def _probe(self, *, released: bool) -> None:
        case = self.round.case
        if case.suspects or not case.source.restorable:  # It is tried in the test's own process.
            self._take([untried("restore", "not yet" if case.source.restorable else "needs save")])
        self._take([Evidence(tried=frozenset(["restore"]))])
        for factor, probe in _PROBES.items():
            with suppress(OutOfTime):
                self._take(probe(self.round))
                if released or factor != order.THREADS:
                    self._take([Evidence(tried=frozenset([factor]))])


def _survey(round: Round) -> Round | None:
    """Release every factor at once, in two processes. If both agree with ours, all are clear."""
    levers, seen = round.pinned, round.case.seen
    # Luck hides a factor that is used seldom. A long run uses it often, or else early.
    some = round.keys[: max(_FEWEST, len(round.keys) // 4) if round.case.seconds > _LONG else None]

    def plan(number: int) -> Plan:
        # The second begins with `threads`, since some races happen only on first use.
        surveys = _SURVEYS if number == 1 else _SURVEYS[::-1]
        steps = [step for survey in surveys for step in survey(round, number)]
        vary = Step("vary", number=number + 2, names=tuple(v.name for v in levers if v.may_miss))
        return *steps, vary, *afresh(some)

    readings = round.run(
        *(Setting(round, n, "always").trial(levers, plan=plan(n), take=n) for n in (1, 2))
    )
    if any(each.error or any(run.first_difference(seen) for run in each.runs) for each in readings):
        return None
    cleared = Evidence(tried=frozenset(lever.name for lever in round.levers), reproducible=True)
    return replace(round, control=readings[0], surveyed=True).plus(cleared)


def _blame_pools(round: Round, varied: Trial) -> Probing:
    """Blame native thread pools, if holding them to one thread is what made the control repeat."""
    if varied.pinning != round.pinning._replace(last_resorts=False):
        return
    runs = [reading.runs[0] for reading in round.anew(*[varied] * 4) if not reading.error]
    if varied == round.trial() or len({tuple(run.rows.values()) for run in runs}) < 3:
        return  # It varies too seldom for that to be sure.
    prove_fresh_control(round)
    key = next(filter(None, (run.first_difference(runs[0].rows) for run in runs)))
    proof = remark("pools held", runs=round.agreeing, key=key)
    yield proved(cause := Cause("threads (native pools)", key, (proof,)))
    yield from (untried(name, "ended at a cause") for name in FACTORS)
    # The place to limit a library's threads is where it is called.
    yield from locate(round, cause, (varied, varied), deep=False)


def _judge_without_pins(round: Round) -> Probing:
    bare = round.trial(pinning=Pinning(on=False), env=(), fresh=True)
    first, second = round.anew(bare, bare)
    if first.error or second.error:
        return
    if first.rows != second.rows:
        yield Evidence(unexplained=True, varying=bare, remarks=(remark("only pinned agree"),))
    elif first.runs[0].first_difference(round.case.seen) is None:
        yield Evidence(reproducible=True)
    else:
        is_whole = round.keys == round.case.every_key[: len(round.keys)]
        why = remark("only this process differs" if is_whole else "a part differs")
        yield Evidence(unexplained=True, remarks=(why,))
