"""Chunks that depend on which chunks came before."""

import random
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..factor import Factor
from ..plan import Key, Step, afresh
from ..shrink import smallest
from ..words import coordinates, listed

if TYPE_CHECKING:
    from ..lab import Lab


def _probe(lab: "Lab", factor: Factor) -> None:
    if lab.case.source.kind != "world" or len(lab.keys) < 2:
        lab.cannot_try(factor, "needs a world of several chunks")
        return
    shuffled = random.Random(0).sample(lab.keys, len(lab.keys))
    alone = [key for key in lab.case.suspects[:2] if key in lab.keys] or lab.keys[-2:]
    orders = [lab.keys[::-1], shuffled, *([key] for key in alone), [alone[0]] * 2]
    # Runs can share a process unless each leaves something behind for the next.
    apart = "shared-state" in lab.causes.keys() | lab.entangled.keys()
    for batch in [[order] for order in orders] if apart else [orders]:
        outcome = lab.bench.one(lab.trial(sum(map(afresh, batch), ())))
        for order, run in zip(batch, outcome.runs, strict=False):
            if (key := lab.moved(run)) is None:
                continue
            if lab.entangles(factor, run) or _shrink(lab, factor, key, order):
                return
            lab.did_not_repeat(factor)
        if outcome.error:
            lab.failed(factor, outcome)


def _shrink(lab: "Lab", factor: Factor, key: Key, other_order: Sequence[Key]) -> bool:
    alone = lab.trial(afresh([key]))
    own_row = lab.bench.one(alone).rows.get(key)
    order = lab.keys if lab.control.rows[key] != own_row else other_order
    earlier = order[: len(order) - 1 - order[::-1].index(key)]

    def sequence(chosen: Sequence[Key]) -> list[Key]:
        return [other for other in earlier if other in chosen]

    def disturb(chosen: Sequence[Key]) -> bool:
        outcome = lab.bench.one(lab.trial(afresh([*sequence(chosen), key])))
        return outcome.rows.get(key, own_row) != own_row

    if own_row is None or not earlier:
        return False
    nearest = sorted(earlier, key=lambda at: (at[0] - key[0]) ** 2 + (at[1] - key[1]) ** 2)
    first = sequence(smallest(nearest, disturb))
    if not disturb(first) or not lab.confirms(lab.trial(afresh([*first, key])), alone):
        return False
    names = listed([coordinates(other) for other in first])
    when = f"{names} {'comes' if len(first) == 1 else 'come'} first"
    if first == [key]:
        when = "it is generated a second time"
    lab.accuse(factor, key, f"{lab.name(key)} differs when {when}")
    stages = (Step("build"),), (Step("run", tuple(first)),), (Step("run", (key,)),)
    lab.blame_carrier(factor, stages, {key: own_row})
    return True


FACTOR = Factor(
    "order",
    summary="a chunk depends on which chunks were generated before it",
    fix="compute each chunk from the seed and its coordinates alone: seed a generator for each "
    "chunk, and let a cache hold only what can be computed again",
    rank=110,
    probe=_probe,
)
