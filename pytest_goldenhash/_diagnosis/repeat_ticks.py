"""Does a simulation repeat when it is run again?"""

from contextlib import AbstractContextManager, suppress
from dataclasses import replace

from .._baseline.extent import Key
from .._sources.simulation import Simulation
from .._sources.source import Aborted, Instance, Output, always
from .repeatability import Repeat, Repeatability, Reruns


def run_again(reruns: Reruns, simulation: Simulation, mismatch: Key | None = None) -> None:
    """Before a capture, or after a `mismatch` at that tick."""
    reruns.found = Repeatability(mismatch, Repeat("repeat runs", True))
    pair = _side_by_side(reruns, simulation) if mismatch else None
    if mismatch and pair is None:
        return
    # Two instances may only be disturbing each other, as when `make` seeds a global generator.
    # That is no proof that a run on its own varies.
    strays = (first_stray(reruns, simulation.open()) for _ in range(2 if mismatch else 1))
    if (stray := next(filter(None, strays), None)) is None:
        if pair:
            reruns.note(
                "two instances stepped side by side disagree, though each repeats when run alone"
            )
        return
    pair = _one_after_another(simulation, stray) or pair or _side_by_side(reruns, simulation)
    if not pair or reruns.compared("repeat runs", *pair).diff is None:
        pair = reruns.original(stray.key), stray
    note_difference(reruns, simulation, *pair)
    reruns.found = replace(reruns.found, suspects=list(dict.fromkeys([stray.key, pair[0].key])))


def first_stray(reruns: Reruns, opening: AbstractContextManager[Instance]) -> Output | None:
    """The first tick, with its content, at which this instance leaves the check's own run."""
    traced = reruns.scanned.baseline
    with opening as instance:
        return next((o for o in instance.produce(None, traced.get) if o.row != traced[o.key]), None)


def note_difference(reruns: Reruns, simulation: Simulation, one: Output, other: Output) -> None:
    where = simulation.extent.diverge(one.key, one.row, other.row)
    reruns.content = one.content or other.content
    reruns.found = Repeatability(
        one.key,
        reruns.compared("repeat runs", one, other),
        varied=True,
        summary=f"tick {one.key[0]} differs between runs",
        suspects=[one.key],
        system=where.system,
        fields=where.fields,
    )


def _one_after_another(simulation: Simulation, stray: Output) -> tuple[Output, ...]:
    """Two live instances may part earlier than runs do, merely by disturbing each other."""
    with simulation.open() as instance:
        other = next(instance.produce([stray.key], always), stray)
    return (other, stray) if other.row != stray.row else ()


def _side_by_side(reruns: Reruns, simulation: Simulation) -> tuple[Output, ...] | None:
    """Step two instances together, so that both states are at hand at the tick where they part.

    None if both give the check's own run. Empty if the two cannot live at once.
    """
    traced = reruns.scanned.baseline
    with suppress(Aborted), simulation.open() as a, replace(simulation, reset=None).open() as b:
        for one, other in zip(a.produce(), b.produce(), strict=True):
            if one.row != other.row:
                return one._replace(content=a.packed_state()), other._replace(
                    content=b.packed_state()
                )
            if one.row != traced[one.key]:
                return reruns.original(one.key), one
        return None
    return ()
