"""Establishes the *control*: a run with every source of nondeterminism held still, which repeats.

Later experiments vary one source, and are compared with it.
"""

from collections.abc import Sequence
from dataclasses import replace

from ..._rerun.shrink import smallest
from ..._runtimes.experiment import Reading
from ..._runtimes.pins.pin import SETS
from ..._runtimes.pins.setting import Setting
from .round import ControlVaries, Release, Round
from .trials import Trial, When

_QUICK = 0.2  # Seconds. If a run takes less, the control gets more of them.
_MORE_FORKS = 8


def with_control(round: Round, *, doubted: bool) -> Round:
    """Run the check with all nondeterminism held still, and return `round` with the result added.

    The result becomes `round.control`. Patches that hold nondeterminism still are turned off if
    they break the check. `doubted` says that an earlier such run did not repeat.
    """
    if error := _beside_first_release(round, round.trial(), "imports", doubted).error:
        round = _with_fewer_pins(round, error)
    return replace(round, control=round.one(round.trial()), agreeing=2)


def prove_control(round: Round, *, doubted: bool) -> Round:
    """Repeat the run that holds all nondeterminism still, and raise ControlVaries if it differs.

    It is repeated more often if `doubted`, which says that an earlier such run did not repeat.
    Returns the updated round, whose `control` holds the error if a child process failed.
    """
    lab, trial, rows = round.lab, round.trial(), round.control.rows
    if round.case.source.rules.tolerance is not None:  # Noise around the control is no finding.
        lab.known = lab.known.then(rows)
    is_quick = min(lab.rerunner.durations, default=0) < _QUICK and not round.case.is_costly
    if was_side_by_side := lab.side_by_side:
        placebos = [_beside_first_release(round, lab.again(trial), "test", doubted)]
        further_pairs = 1 if is_quick else 0
        if doubted:
            further_pairs = 4
        for _ in range(further_pairs):
            if all(placebo.rows == rows for placebo in placebos):
                placebos += round.anew(trial, trial)
        if all(placebo.rows == rows for placebo in placebos):
            return replace(round, agreeing=1 + len(placebos))
    # Two children may have got in each other's way, over a file or a port.
    lab.take_turns()
    (control,) = round.anew(trial)
    repeats = 5 if was_side_by_side or doubted else 1
    for _ in range(repeats):
        (placebo,) = round.anew(trial)
        if error := placebo.error or control.error:
            return replace(round, control=Reading(error=error))
        if placebo.rows != control.rows:
            lab.side_by_side = was_side_by_side
            raise ControlVaries
    return replace(round, control=control)


def prove_fresh_control(round: Round) -> None:
    """Rerun the check in a new process, all nondeterminism held still, to see that it repeats.

    Raises ControlVaries if it differs from `round.control`. The earlier repeats may have been
    forks, which share their memory addresses and more. If forks alone agree, `round.lab` stops
    forking.
    """
    lab, (fresh,) = round.lab, round.anew(round.trial(fresh=True))
    if fresh.error or fresh.rows == round.control.rows:
        return
    # If forks differ among themselves too, nothing is gained by doing without them.
    forks = (round.anew(round.trial())[0] for _ in range(_MORE_FORKS))
    lab.forks = lab.forks and any(fork.rows != round.control.rows for fork in forks)
    raise ControlVaries


def _beside_first_release(round: Round, trial: Trial, when: When, doubted: bool) -> Reading:
    """Run `trial` and return its result, while a second process runs the next experiment.

    That experiment varies the likely sources of nondeterminism in the phase `when`, and its result
    is cached. It is skipped if `doubted`, which says that an earlier unvaried run did not repeat.
    """
    first = Release(round, Setting.REVERSED, when)
    has_room = round.lab.side_by_side and not doubted
    suspects = first.suspects(round.pinned) if has_room else []
    return round.run(trial, first.trial(suspects))[0] if suspects else round.one(trial)


def _with_fewer_pins(round: Round, error: str) -> Round:
    """Find which patches make the check fail, and return the round with just those turned off.

    The patches hold nondeterminism still, and `error` is how the check failed under them. This runs
    child processes, and may turn off preloading, forks and parallel runs in `round.lab`.
    """
    lab, whole = round.lab, round.pinning

    def works(without: Sequence[str], *, on: bool = True) -> bool:
        pinning = whole._replace(without=(*whole.without, *sorted(without)), on=on)
        return not lab.one(round.trial(pinning=pinning, fresh=True)).error

    lab.pins = lab.pins._replace(preload=())
    if works(()):  # One of our short cuts broke it.
        lab.forks = False
        lab.take_turns()
        return round
    if not works((), on=False):
        return round
    pins, pinning = [SETS, *(v.name for v in round.pinned if v.install)], whole._replace(on=False)
    if works(pins):
        pinning = whole._replace(without=(*whole.without, *sorted(smallest(pins, works))))
    round = replace(round, pinning=pinning, pin_error=error)
    lab.forks &= not round.one(round.trial()).error
    return round
