"""Runs one round of experiments on why a check's output varies.

It holds every source of nondeterminism fixed, and then varies each, and the order of generation.
"""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from ..._baseline.extent import Key
from ..._remark import remark
from ..._rerun.rerunner import OutOfTime
from ..._runtimes.barrier.freedom import Freedom
from ..._runtimes.experiment import Reading, Run, Step, afresh
from ..._runtimes.lever import FACTORS, Blamed, Lever, Stage, variables_of
from ..._runtimes.pins.pin import Pinning
from ..._runtimes.pins.setting import Setting
from ..._runtimes.programs import PROCESSORS
from ..findings import Cause
from ..scheduling import ORDER, THREADS
from . import earlier_tests, order, shared_state
from .control import prove_control, prove_fresh_control, with_control
from .locate import locate
from .release import try_releasing
from .round import ControlVaries, Release, Round
from .sites import mends
from .trials import Evidence, Probing, Trial, proved, untried

# Pins cannot hold these factors, or not wholly, so each has experiments of its own.
_PROBES = {
    shared_state.FACTOR: shared_state.probe,
    ORDER: order.probe_orders,
    THREADS: order.probe_races,
    earlier_tests.FACTOR: earlier_tests.probe,
}
# Earlier tests need no steps, since a survey compares with this process, which ran them.
_SURVEYS = {
    shared_state.FACTOR: shared_state.survey,
    ORDER: order.survey_orders,
    THREADS: order.survey_races,
}
# By chance, so many strays would all fall on one side of the pairs once in 64 times.
_STRAYS, _MOST_PAIRS = 6, 60
_LONG, _FEWEST = 1.0, 25  # Seconds, and keys.
_BRIEF = 0.05  # Seconds.
_ORDERS, _EXTREMES = (Setting.REVERSED, Setting.SHUFFLED), (Setting.LOW, Setting.HIGH)
_FURTHER = (*_EXTREMES, Setting.FIFTH, Setting.SIXTH, Setting.SEVENTH, Setting.EIGHTH)


class Experimenter:
    """Runs one round of experiments on why a check's output varies, in child processes.

    `round` holds the evidence so far, even if time runs out.
    """

    def __init__(self, round: Round) -> None:
        self.round = round

    def run(self, narrower: Round | None = None) -> None:
        """Run the experiments, and collect their evidence in `self.round`.

        `narrower` is the round before, which held fewer things fixed or generated less.
        """
        try:
            if not (narrower or self.round.case.varied) and (surveyed := _survey(self.round)):
                self.round = surveyed
                self._probe(released=True)
                return
            for step in (with_control, prove_control):
                self.round = step(self.round, doubted=bool(narrower and narrower.found.varying))
                if error := self.round.control.error:  # That says nothing of whether it varies.
                    self._take([Evidence(failure=error)])
                    self._take(untried(name, "no fresh process") for name in FACTORS)
                    return
            if not self._blame_last_resorts():
                self._experiment()
        except ControlVaries:
            found = replace(
                self.round.found, causes={}, confounded={}, untried={}, broken=frozenset()
            )
            self.round = replace(self.round, found=found)
            self._take(untried(name, "control varies") for name in FACTORS)
            self._take([Evidence(unexplained=True, varying=self.round.trial())])

    def follow_values(self) -> None:
        """If runs differ with all nondeterminism held fixed, trace two to find the line at fault.

        The evidence is added to `self.round`.
        """
        found, cause = self.round.found, Cause("impure-call", None, (remark("differs pinned"),))
        if varying := found.varying or (
            found.unexplained and not found.causes and self.round.trial()
        ):
            self._take([Evidence(varying=varying)])
            self._take(locate(self.round, cause, (varying, varying)))
            if cause.lever in (found := self.round.found).causes:
                self.round = replace(self.round, found=replace(found, unexplained=False))

    def _take(self, probing: Iterable[Evidence]) -> bool:
        """Add each piece of evidence to the round as it comes, and tell whether there was any."""
        before = self.round
        for evidence in probing:
            self.round = self.round.plus(evidence)
        return self.round is not before

    def _blame_last_resorts(self) -> bool:
        round = self.round
        if not round.pinning.last_resorts:
            return False
        for lever in (each for each in round.levers if each.stage is Stage.LAST_RESORT):
            loose = round.trial(env=variables_of([v for v in round.levers if v != lever]))
            if loose != round.trial() and self._take(_blame_strays(round, lever, loose)):
                return True
        return False

    def _experiment(self) -> None:
        case, pinned = self.round.case, self.round.pinned
        may_miss, released = [lever for lever in pinned if lever.may_miss], False
        with suppress(OutOfTime):  # The probes still follow, since some need no child to answer.
            self._release(
                pinned, _ORDERS[:1] if case.known and case.is_costly else _ORDERS, early=True
            )
            self._take([Evidence(tried=frozenset(v.name for v in pinned) - {THREADS})])
            if case.stress or not (self.round.found.causes or (case.known and case.is_costly)):
                self._release(may_miss, _EXTREMES, early=False)
            released = True
            agrees = self.round.control.runs[0].first_difference(case.seen) is None
            self._take([Evidence(reproducible=agrees)])
        self._probe(released=released)
        found = self.round.found
        # Something differed, and nothing so far says why.
        if not (found.causes or case.known or (found.reproducible and not case.varied)):
            if PROCESSORS in pinned and PROCESSORS.name in self.round.control.used:
                threads = [lever for lever in pinned if lever.factor == THREADS]
                racing = Release(self.round, Setting.REVERSED, "test").trial(threads)
                if self._take(_blame_strays(self.round, PROCESSORS, racing)):
                    return
            self._release(may_miss, _FURTHER, early=True)
            if not self.round.found.causes:
                self._take(_judge_without_pins(self.round))

    def _release(
        self, levers: Sequence[Lever], settings: Sequence[Setting], *, early: bool
    ) -> None:
        """Vary the sources of nondeterminism `levers` in each way in `settings`, and keep evidence.

        They are varied during the test and, if `early`, then also during imports.
        """
        for index, setting in enumerate(settings):
            if setting is not Setting.REVERSED:  # That one has run beside the control.
                ahead = (Release(self.round, each, "test") for each in settings[index : index + 2])
                self.round.run(*(r.trial(found) for r in ahead if (found := r.suspects(levers))))
            self._take(try_releasing(Release(self.round, setting, "test"), levers))
        if not early:
            return
        # Each of these starts a process. Once a cause is known, one must do.
        for index, setting in enumerate(settings):
            if self.round.case.stress or not (index and self.round.found.causes):
                self._take(try_releasing(Release(self.round, setting, "imports"), levers))

    def _probe(self, *, released: bool) -> None:
        case = self.round.case
        if case.suspects or not case.source.restorable:  # It is tried in the test's own process.
            self._take([untried("restore", "not yet" if case.source.restorable else "needs save")])
        self._take([Evidence(tried=frozenset(["restore"]))])
        for factor, probe in _PROBES.items():
            blamed = {cause.factor for cause in (*self.round.found.causes.values(), *case.known)}
            is_wanted = any(cause.factor == factor for cause in case.known)
            # As the only cause, it would let a check pass whose runs differ for another reason.
            is_ruled_out = factor == ORDER and case.repeats.in_one_order and not blamed
            if factor in case.tolerate and (is_ruled_out or not (case.stress or case.varied)):
                self._take([untried(factor, "tolerated")])
                continue
            if case.is_costly and blamed - case.tolerate and not is_wanted:
                self._take([untried(factor, "ended at a cause")])
                continue
            with suppress(OutOfTime):
                self._take(probe(self.round))
                if released or factor != THREADS:
                    self._take([Evidence(tried=frozenset([factor]))])


def _survey(round: Round) -> Round | None:
    """Try to rule out all sources of nondeterminism, by varying them at once in two processes.

    Returns the round with all of them ruled out, or None if they need a closer look. After a
    mismatch, only the second process varies environment variables and CPU maths. Much correct code
    depends on those, so a change there is ignored unless it gives the baseline's hashes.
    """
    case, levers = round.case, round.pinned
    # Luck hides a factor that is used seldom. A long run uses it often, or else early.
    some = round.keys
    if case.original.seconds > _LONG:
        some = some[: max(_FEWEST, len(some) // 4)]
    surveys = [survey for factor, survey in _SURVEYS.items() if factor not in case.tolerate]
    # After a mismatch, all runs but one need only show that the first difference repeats.
    brief = replace(round, keys=case.keys_within(_BRIEF))

    def trial(
        setting: Setting, steps: Iterable[Step], later: Setting, last: Sequence[Key]
    ) -> Trial:
        """Return an experiment that runs `steps`, and then generates the chunks or ticks `last`.

        Nondeterminism is varied as `setting` says for the first part, and as `later` for the
        second.
        """
        vary = Step("vary", names=tuple(v.name for v in levers if v.may_miss), setting=later)
        plan, take = (*steps, vary, *afresh(last)), int(setting)
        common = {}
        if not case.stress:  # The first survey leaves these as they are, and the second moves them.
            moved = Setting.SHUFFLED if setting is Setting.REVERSED else Setting.REVERSED
            common = {v.name: moved for v in levers if v.blamed is not Blamed.ALWAYS}
        if case.is_costly:
            plan = afresh(round.keys)
            if setting is Setting.REVERSED:
                setting = Setting.LOW  # It also changes the date.
        return Release(round, setting, "always", common).trial(levers, plan=plan, take=take)

    steps = (step for survey in surveys for step in survey(brief, Setting.REVERSED))
    first = trial(Setting.REVERSED, steps, Setting.LOW, some)
    # The second begins with `threads`, since some races happen only on first use.
    steps = (step for survey in reversed(surveys) for step in survey(brief, Setting.SHUFFLED))
    second = trial(Setting.SHUFFLED, steps, Setting.HIGH, min(some, brief.keys, key=len))

    def agrees(reading: Reading) -> bool:
        return not (reading.error or any(run.first_difference(case.seen) for run in reading.runs))

    plain, other = round.run(first, second)
    cleared = Evidence(tried=frozenset(lever.name for lever in round.levers), reproducible=True)
    surveyed = replace(round, control=plain, surveyed=True).plus(cleared)
    if agrees(plain) and agrees(other):
        return surveyed
    # With several that matter, one could hide that another brings the baseline back.
    meant = other.sites_of(
        lever.name for lever in levers if lever.blamed is Blamed.ONLY_IF_IT_MENDS
    )
    is_alone = not any(site.subject in os.environ or not site.subject for site in meant)
    is_steady = not (other.error or any(run.first_difference(other.rows) for run in other.runs))
    if agrees(plain) and is_alone and is_steady and not (case.stress or mends(surveyed, second)):
        return surveyed
    return None


def _blame_strays(round: Round, lever: Lever, loose: Trial) -> Probing:
    """Yield a source of nondeterminism as a cause, if runs agree only while it is held fixed.

    `loose` is the experiment that leaves the source `lever` free. It is run many times, each beside
    a run that holds the source. Raises ControlVaries if `loose` fails or the held runs differ. Once
    the source is proved, tracing looks for the line at fault, and all other causes are marked as
    untried.
    """
    runs: list[Run] = []
    strays = 0
    while strays < _STRAYS:
        if len(runs) >= (_MOST_PAIRS if strays else _MOST_PAIRS // 4):
            return
        unheld, held = round.anew(loose, round.trial())
        if unheld.error or held.rows != round.control.rows:
            raise ControlVaries
        runs += unheld.runs
        strays = len(runs) - max(Counter(tuple(run.rows.values()) for run in runs).values())
    prove_fresh_control(round)
    key = next(filter(None, (run.first_difference(runs[0].rows) for run in runs)))
    topic = "held" if lever.stage is Stage.LAST_RESORT else "one at a time"
    agreeing = round.agreeing + len(runs)
    proof = remark(topic, runs=agreeing, key=key, lever=lever.name)
    yield proved(cause := Cause(lever.name, key, (proof,), aspect=topic))
    yield from (untried(name, "ended at a cause") for name in FACTORS)
    # The place to seed a library or limit its threads is where it is called.
    yield from locate(round, cause, (loose, loose), deep=False)


def unpinned(round: Round) -> Trial:
    """Return an experiment that runs the check in a new process, with no patches or sandbox."""
    return round.trial(pinning=Pinning(on=False), env=(), fresh=True, freedom=Freedom.PLAIN)


def _judge_without_pins(round: Round) -> Probing:
    bare = unpinned(round)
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
