"""Chunks that depend on which chunks came before."""

import math
import random
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..._baseline.extent import Key, point
from ..carriers import blame_carriers
from ..factor import Factor
from ..plan import Plan, Step, afresh
from ..shrink import smallest
from ..site_names import listed
from . import ProbedFactor

if TYPE_CHECKING:
    from ..repeatability import Reruns
    from ..search_state import Search


def _probe_here(reruns: "Reruns") -> None:
    key, order = reruns.found.key, reruns.other_order
    if key is None or not order or not (reruns.found.varied and reruns.source.has_instance):
        return
    if (other := reruns.steady_row(key, order)) is None:
        return
    name, alone = reruns.source.extent.describe(key), list(order) == [key]
    if reruns.steady_row(key) not in (None, other):
        how = "alone on a fresh generator" if alone else "with the scan reversed"
        evidence = f"{name} repeats in the scan's order, and repeats {how}, but the two differ"
        reruns.accuse(FACTOR.cause(key, evidence))
    elif alone and reruns.steady_row(key, [key, key]) not in (None, other):
        reruns.accuse(FACTOR.cause(key, f"{name} differs when it is generated a second time"))


def _orders(search: "Search") -> list[Sequence[Key]]:
    """Two orders of all the chunks, and then short runs."""
    source = search.case.source
    if not (source.extent.any_order and source.has_instance) or len(search.keys) < 2:
        return []
    shuffled = random.Random(0).sample(search.keys, len(search.keys))
    alone = [key for key in search.case.suspects[:2] if key in search.keys] or search.keys[-2:]
    return [search.keys[::-1], shuffled, *([key] for key in alone), [alone[0]] * 2]


def _survey(search: "Search", variant: int) -> Plan:
    """The seeds of a function go backwards in the second, where nothing has run before them."""
    any_order = search.case.source.extent.any_order
    orders = _orders(search) or [search.keys, search.keys[:: -1 if any_order else 1]]
    return sum(map(afresh, orders[:1] if variant == 1 else orders[1:]), ())


def _probe(search: "Search", factor: Factor) -> None:
    if not (orders := _orders(search)):
        search.cannot_try(factor, "needs a world of several chunks")
    if search.surveyed or not orders:
        return
    # All orders run in one process, unless shared state would carry from one to the next.
    apart = "shared-state" in search.causes.keys() | search.confounded.keys()
    for batch in [[order] for order in orders] if apart else [orders]:
        outcome = search.runner.one(search.trial(sum(map(afresh, batch), ())))
        for order, run in zip(batch, outcome.runs, strict=False):
            if (key := search.moved(run)) is None:
                continue
            if search.is_confounded(factor, run) or _shrink(search, factor, key, order):
                return
            search.did_not_repeat(factor)
        if outcome.error:
            search.failed(factor, outcome)


def _shrink(search: "Search", factor: Factor, key: Key, other_order: Sequence[Key]) -> bool:
    alone = search.trial(afresh([key]))
    own_row = search.runner.one(alone).rows.get(key)
    order = search.keys if search.control.rows[key] != own_row else other_order
    earlier = order[: len(order) - 1 - order[::-1].index(key)]

    def sequence(chosen: Sequence[Key]) -> list[Key]:
        return [other for other in earlier if other in chosen]

    def disturb(chosen: Sequence[Key]) -> bool:
        outcome = search.runner.one(search.trial(afresh([*sequence(chosen), key])))
        return outcome.rows.get(key, own_row) != own_row

    if own_row is None or not earlier:
        return False
    nearest = sorted(earlier, key=lambda at: math.dist(at, key))
    first = sequence(smallest(nearest, disturb))
    if not disturb(first) or not search.confirms(search.trial(afresh([*first, key])), alone):
        return False
    names = listed([point(other) for other in first])
    when = f"{names} {'comes' if len(first) == 1 else 'come'} first"
    if first == [key]:
        when = "it is generated a second time"
    search.accuse(factor, key, f"{search.name(key)} differs when {when}")
    stages = (Step("build"),), (Step("run", tuple(first)),), (Step("run", (key,)),)
    blame_carriers(search, factor, stages, {key: own_row})
    return True


FACTOR = ProbedFactor(
    "order",
    summary="a chunk depends on which chunks were generated before it",
    fix="compute each chunk from the seed and its coordinates alone: seed a generator for each "
    "chunk, and let a cache hold only what can be computed again",
    probe=_probe,
    survey=_survey,
    probe_here=_probe_here,
)
