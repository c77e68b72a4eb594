"""Getting pinned runs that agree, with as many pins as the code can bear."""

from collections.abc import Sequence

from .factors import ProbedFactor, every_factor
from .pins.pinning import SETS
from .plan import Plan, Step, afresh
from .release import Release
from .search_state import ControlVaries, Search
from .shrink import smallest
from .trials import Outcome, Trial, When

_LONG, _FEWEST = 1.0, 25  # Seconds, and keys.
_QUICK = 0.2  # Seconds. If a run takes less, the control gets more of them.


def survey(search: Search) -> bool:
    """Whether the output is this process's own, even with every factor released at once.

    Where no finding is expected, that clears them all in two processes.
    """
    levers, seen = search.pinned, search.case.seen
    # Luck hides a factor that is used seldom. A long run uses it often, or else early.
    long = search.case.seconds > _LONG
    some = search.keys[: max(_FEWEST, len(search.keys) // 4) if long else None]

    def plan(variant: int) -> Plan:
        probed = [factor for factor in every_factor() if isinstance(factor, ProbedFactor)]
        # The second begins with `threads`, since some races happen only on first use.
        ordered = probed if variant == 1 else probed[::-1]
        steps = sum((factor.survey(search, variant) for factor in ordered), ())
        vary = Step("vary", number=variant + 2, names=tuple(f.key for f in levers if f.may_miss))
        return *steps, vary, *afresh(some)

    def agree(outcomes: Sequence[Outcome]) -> bool:
        return not any(o.error or any(r.first_difference(seen) for r in o.runs) for o in outcomes)

    trials = [Release(search, n, "always").trial(levers, plan=plan(n), take=n) for n in (1, 2)]
    if not agree(outcomes := search.runner.run(*trials)):
        return False
    search.control = outcomes[0]
    return True


def prove_control(search: Search, *, doubted: bool) -> bool:
    """False if no child can run. It is `doubted` if it has varied with fewer pins.

    The first releases start meanwhile, since they will be needed.
    """
    runner = search.runner

    def with_first_release(trial: Trial, when: When) -> Outcome:
        release = Release(search, 1, when)
        suspects = release.suspects(search.pinned) if runner.side_by_side and not doubted else []
        return runner.run(trial, *[release.trial(suspects)] * bool(suspects))[0]

    if error := with_first_release(search.trial(), "imports").error:
        _loosen_pins(search, error)
    search.control = runner.one(search.trial())
    if search.control.error:
        return _give_up(search, search.control.error)
    if search.case.source.rules.atol is not None:  # Noise around the control is no finding.
        runner.known = runner.known.then(search.control.rows)
    search.agreeing = 2
    if runner.side_by_side:
        placebos = [with_first_release(search.again(search.trial()), "test")]
        for _ in range(4 if doubted else min(runner.durations) < _QUICK):
            if all(placebo.rows == search.control.rows for placebo in placebos):
                placebos += runner.run(search.again(search.trial()), search.again(search.trial()))
        if all(placebo.rows == search.control.rows for placebo in placebos):
            search.agreeing = 1 + len(placebos)
            return True
    # Two children may have got in each other's way, over a file or a port.
    beside_each_other, runner.side_by_side = runner.side_by_side, False
    search.control = runner.outcomes[search.trial()] = runner.one(search.again(search.trial()))
    for _ in range(5 if beside_each_other or doubted else 1):
        placebo = runner.one(search.again(search.trial()))
        if error := placebo.error or search.control.error:
            return _give_up(search, error)
        if placebo.rows != search.control.rows:
            runner.side_by_side = beside_each_other
            raise ControlVaries
    runner.outcomes = {search.trial(): search.control}
    return True


def _give_up(search: Search, error: str) -> bool:
    """A child that fails says nothing about whether the output varies."""
    search.notes.append(f"the test could not be run again in a fresh process: {error}")
    search.unavailable = {factor.name: "no fresh process" for factor in every_factor()}
    return False


def _loosen_pins(search: Search, error: str) -> None:
    """Leave out the fewest pins without which the check works."""
    runner, whole = search.runner, search.pinning

    def works(without: Sequence[str], *, on: bool = True) -> bool:
        pinning = whole._replace(without=(*whole.without, *sorted(without)), on=on)
        return not runner.one(search.trial(pinning=pinning, fresh=True)).error

    runner.preload, runner.outcomes = (), {}
    if works(()):  # It was one of our short cuts.
        runner.copies = runner.side_by_side = False
        runner.outcomes = {search.trial(): runner.one(search.trial(fresh=True))}
        return
    if not works((), on=False):
        return
    pins = [SETS, *(factor.key for factor in search.pinned if factor.install)]
    if works(pins):
        guilty = smallest(pins, works)
        search.pinning = whole._replace(without=(*whole.without, *sorted(guilty)))
    else:
        search.pinning = whole._replace(on=False)
    search.broke_with = error
    if runner.one(search.trial()).error:
        runner.copies = False
        runner.outcomes = {}
