"""Runs a simulation again."""

from contextlib import AbstractContextManager, suppress
from dataclasses import replace

from ..._baseline.extent import Key
from ..._remark import remark
from ..._sources.simulation import Simulation
from ..._sources.source import Aborted, Instance, Output, always
from .model import Original, Repeat, Repeatability


def run_again(original: Original, simulation: Simulation, mismatch: Key | None) -> Repeatability:
    """Repeat the run before a capture, or after a `mismatch` at that tick."""
    stable = Repeatability(mismatch, (Repeat("repeat runs", True),))
    pair = _side_by_side(original, simulation) if mismatch else None
    if mismatch and pair is None:
        return stable
    # Two instances may only be disturbing each other, as when `make` seeds a global generator.
    # That is no proof that a run on its own varies.
    strays = (first_stray(original, simulation.open()) for _ in range(2 if mismatch else 1))
    if (stray := next(filter(None, strays), None)) is None:
        return stable.remarking(remark("disturb side by side")) if pair else stable
    pair = _one_after_another(simulation, stray) or pair or _side_by_side(original, simulation)
    if not pair or original.compare("repeat runs", *pair).diff is None:
        pair = original.output(stray.key), stray
    suspects = tuple(dict.fromkeys([stray.key, pair[0].key]))
    return replace(difference(original, *pair), suspects=suspects)


def first_stray(original: Original, opening: AbstractContextManager[Instance]) -> Output | None:
    """Return the first tick, with its content, at which an instance leaves the check's own run."""
    traced = original.scanned.baseline
    with opening as instance:
        return next((o for o in instance.produce(None, traced.get) if o.row != traced[o.key]), None)


def difference(original: Original, one: Output, other: Output) -> Repeatability:
    return Repeatability(
        one.key,
        (original.compare("repeat runs", one, other),),
        varied=True,
        summary=remark("differs between runs", key=one.key),
        suspects=(one.key,),
        divergence=original.source.extent.diverge(one.key, one.row, other.row),
    )


def _one_after_another(simulation: Simulation, stray: Output) -> tuple[Output, ...]:
    """Get a second output from a later run, since two live instances may disturb each other."""
    with simulation.open() as instance:
        other = next(instance.produce([stray.key], always), stray)
    return (other, stray) if other.row != stray.row else ()


def _side_by_side(original: Original, simulation: Simulation) -> tuple[Output, ...] | None:
    """Step two instances together, so that both states are at hand at the tick where they part.

    Returns None if both give the check's own run, and nothing if the two cannot live at once.
    """
    traced = original.scanned.baseline
    with suppress(Aborted), simulation.open() as a, replace(simulation, reset=None).open() as b:
        for one, other in zip(a.produce(), b.produce(), strict=True):
            if one.row != other.row:
                first = one._replace(content=a.packed_state())
                return first, other._replace(content=b.packed_state())
            if one.row != traced[one.key]:
                return original.output(one.key), one
        return None
    return ()
