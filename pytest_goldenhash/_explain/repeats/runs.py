"""Runs a simulation again in the test's own process, and finds the first tick that differs."""

from collections.abc import Sequence
from contextlib import AbstractContextManager

from ..._baseline.extent import Key
from ..._remark import remark
from ..._sources.source import Instance, Output, always
from ..findings import Repeat, Repeatability
from ..original import Original


def run_again(original: Original) -> Repeatability:
    """Run a simulation again, and report whether it repeats the check's own run.

    Before a capture, it runs once in full. After a mismatch, it runs twice, as far as the last tick
    that differs from the baseline.
    """
    simulation, mismatched = original.source, original.mismatched
    keys = original.scan_up_to(max(mismatched)) if mismatched else None
    strays = (first_stray(original, simulation.open(), keys) for _ in range(2 if keys else 1))
    if (stray := next(filter(None, strays), None)) is None:
        return Repeatability(next(iter(mismatched), None), (Repeat("repeat runs", True),))
    # The scan seldom kept this tick's content, so a later run stands in for it if that differs too.
    with simulation.open() as instance:
        other = next(instance.produce([stray.key], always), stray)
    if other.row == stray.row or original.compare("repeat runs", other, stray).diff is None:
        other = original.output(stray.key)
    return difference(original, other, stray)


def first_stray(
    original: Original, opening: AbstractContextManager[Instance], keys: Sequence[Key] | None = None
) -> Output | None:
    """Run a simulation, and return its first tick's output that differs from `original`.

    `opening` creates the simulation, and `keys` limits the ticks. Returns None if all agree.
    """
    traced = original.scanned.baseline
    with opening as instance:
        return next((o for o in instance.produce(keys, traced.get) if o.row != traced[o.key]), None)


def difference(original: Original, other: Output, stray: Output) -> Repeatability:
    """Return a report that a simulation varies, with the diff of `other` and `stray` at one tick.

    `stray` is some run's output at the first tick where it differs from `original`. The system (a
    stage of the tick) at fault is found from those two, since the run that gave `other` may have
    differed at an earlier tick.
    """
    key = stray.key
    return Repeatability(
        key,
        (original.compare("repeat runs", other, stray),),
        varied=True,
        summary=remark("differs between runs", key=key),
        suspects=(key,),
        divergence=original.source.extent.diverge(key, original.rows[key], stray.row),
    )
