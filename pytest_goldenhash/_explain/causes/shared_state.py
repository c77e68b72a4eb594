"""Looks for state in a module, class or file through which one run of the code affects the next."""

from collections.abc import Generator
from dataclasses import replace

from ..._baseline.extent import Key
from ..._remark import remark
from ..._runtimes.experiment import Plan, Step, afresh, second
from ..._runtimes.pins.setting import Setting
from ..._runtimes.python.file_system import RECENT_FILES
from ..findings import Cause
from .locate import locate
from .round import Release, Round
from .sites import MOST_SITES, blame_carriers, name_sites
from .trials import Evidence, Probing, did_not_repeat, failed, proved, set_aside, untried

FACTOR = "shared-state"
_BRIEFLY = 25  # Chunks or ticks.


def survey(round: Round, setting: Setting) -> Plan:
    """Return experiment steps that would expose state shared by two generators or simulations.

    The steps run an extra one before the check's own. It has another seed if `setting` is REVERSED,
    and otherwise the check's seed, except that stress mode then interleaves two of different seeds.
    There are no steps if the code under test cannot be built again.
    """
    if not round.case.source.can_rebuild:
        return ()
    if setting is Setting.REVERSED:
        return second(round.keys, 1)
    return _interleaved(round) or afresh(_enough_to_tell(round))


def probe(round: Round) -> Probing:
    source, causes = round.case.source, round.found.causes
    if not causes and (yield from _on_disk(round)):
        return
    if not source.can_rebuild:
        yield untried(FACTOR, "needs a make")
    elif drawn := [v for v in round.levers if v.name in causes and v.unhooked and v.invents]:
        yield set_aside(FACTOR, drawn[0].factor)  # Any earlier run moves such a generator on.
    elif not round.surveyed:
        earlier = {"after another seed": 1, "after the same seed": 0}
        guilty = yield from _after(round, {t: second(round.keys, n) for t, n in earlier.items()})
        if not (guilty or source.has_instance):
            guilty = yield from _among_seeds(round)
        plan = () if guilty or causes or round.case.known else _interleaved(round)
        if plan and (key := round.moves(round.one(round.trial(plan)))):
            yield Evidence(remarks=(remark("live instances", key=key),))


def _on_disk(round: Round) -> Generator[Evidence, None, bool]:
    """Look for a file left by an earlier run that changes the output, and yield it as evidence.

    A file is the cause if hiding it gives the output that the test's own process got. Returns
    whether one was found.
    """
    release, seen = Release(round, Setting.REVERSED, "test"), round.case.seen
    if (key := round.control.runs[0].first_difference(seen)) is None:
        return False
    for site in list(release.touched(RECENT_FILES))[:MOST_SITES]:
        reading = round.one(trial := release.trial([RECENT_FILES], [site]))
        agrees = reading.rows and reading.runs[0].first_difference(seen) is None
        if agrees and round.confirms(trial, round.trial(), times=1):
            proof = round.proof("released there", key, lever=RECENT_FILES.name)
            yield proved(Cause(RECENT_FILES.name, key, proof, name_sites([site], round.case.root)))
            return True
    return False


def _enough_to_tell(round: Round) -> tuple[Key, ...]:
    """Return what a short experiment should generate: the first few chunks, or every tick.

    A simulation needs every tick, since it may differ only late.
    """
    return round.keys[:_BRIEFLY] if round.case.source.extent.any_order else round.keys


def _interleaved(round: Round) -> Plan:
    """Return experiment steps that run a second generator or simulation midway through the first.

    Steps are returned only under --goldenhash-stress, and not for a check of a plain function. Nor
    are they if the check has a `reset` function, which would clear what the first one needs.
    """
    source = round.case.source
    if not (round.case.stress and source.reset is None and source.has_instance):
        return ()
    first, *rest = _enough_to_tell(round)
    begun = Step("build"), Step("run", (first,))  # A generator function does nothing before that.
    # The second could overwrite a file that the first has put aside, and means to put back.
    meanwhile = (step._replace(needs_barrier=True) for step in second(round.keys[:_BRIEFLY], 1))
    return *begun, *meanwhile, Step("run", tuple(rest) or (first,))


def _among_seeds(round: Round) -> Generator[Evidence, None, bool]:
    """Run the seeds backwards, to find state that a function carries from one to the next.

    Yields the evidence, and returns whether such state was found.
    """
    backwards = round.keys[::-1]
    if (key := round.moves(round.one(round.trial(afresh(backwards))))) is None:
        return False
    if (alone := round.one(round.trial(afresh([key])))).error:
        return False
    order = round.keys if round.moves(alone) else backwards
    others = {"after other seeds": second(order[: order.index(key)], 0)}
    return (yield from _after(replace(round, keys=(key,), control=alone), others))


def _after(round: Round, earlier: dict[str, Plan]) -> Generator[Evidence, None, bool]:
    """Run the check after each of the `earlier` runs, and yield evidence if its output changes.

    Each value of `earlier` is the steps of one such run, and its key names the message to report if
    that run is to blame. Returns whether one was.
    """
    run = afresh(round.keys)
    trials = [round.trial(steps + run) for steps in earlier.values()]
    for topic, trial, reading in zip(earlier, trials, round.run(*trials), strict=True):
        if reading.error:
            yield failed(FACTOR, reading)
        if (key := round.moves(reading)) is None:
            continue
        other = round.confounder(reading.runs[-1])
        if other or not round.confirms(trial, round.trial()):
            yield set_aside(FACTOR, other) if other else did_not_repeat(FACTOR)
            return False
        yield proved(cause := Cause(FACTOR, key, (remark(topic, key=key),)))
        stages = (), earlier[topic], run
        if not (yield from blame_carriers(round, cause, stages, round.control.rows)):
            yield from locate(round, cause, (round.trial(), trial))  # Native code holds it.
        return True
    return False
