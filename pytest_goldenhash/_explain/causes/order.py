"""Looks for chunks that depend on which chunks came before."""

import math
import random
from collections.abc import Generator, Sequence

from ..._baseline.extent import Key
from ..._remark import remark
from ..._rerun.shrink import smallest
from ..._runtimes.experiment import Plan, Step, afresh
from ..findings import Cause
from .evidence import Evidence, Probing, did_not_repeat, failed, proved, set_aside, untried
from .round import Round
from .sites import blame_carriers

FACTOR = "order"


def survey(round: Round, setting: int) -> Plan:
    """Return runs in other orders. A function's seeds go backwards in setting 2, which is fresh."""
    any_order = round.case.source.extent.any_order
    orders = _orders(round) or [round.keys, round.keys[:: -1 if any_order else 1]]
    return sum(map(afresh, orders[:1] if setting == 1 else orders[1:]), ())


def probe(round: Round) -> Probing:
    if not (orders := _orders(round)):
        yield untried(FACTOR, "needs chunks")
    if round.surveyed or not orders:
        return
    # All orders run in one process, unless shared state would carry from one to the next.
    for batch in (
        [[order] for order in orders] if round.found.suspects("shared-state") else [orders]
    ):
        reading = round.one(round.trial(sum(map(afresh, batch), ())))
        for order, run in zip(batch, reading.runs, strict=False):
            if (key := run.first_difference(round.control.rows)) is None:
                continue
            if other := round.confounder(run):
                yield set_aside(FACTOR, other)
            if other or (yield from _shrink(round, key, order)):
                return
            yield did_not_repeat(FACTOR)
        if reading.error:
            yield failed(FACTOR, reading)


def _orders(round: Round) -> list[Sequence[Key]]:
    """Return two orders of all the chunks, and then short runs."""
    source, keys = round.case.source, round.keys
    if not (source.extent.any_order and source.has_instance) or len(keys) < 2:
        return []
    alone = [key for key in round.case.suspects[:2] if key in keys] or keys[-2:]
    shuffled = random.Random(0).sample(keys, len(keys))
    return [keys[::-1], shuffled, *([key] for key in alone), [alone[0]] * 2]


def _shrink(round: Round, key: Key, other_order: Sequence[Key]) -> Generator[Evidence, None, bool]:
    """Find the fewest chunks that change this one by coming first. Returns whether any do."""
    alone = round.trial(afresh([key]))
    own_row = round.one(alone).rows.get(key)
    order = round.keys if round.control.rows[key] != own_row else other_order
    earlier = order[: len(order) - 1 - order[::-1].index(key)]

    def sequence(chosen: Sequence[Key]) -> list[Key]:
        return [other for other in earlier if other in chosen]

    def disturb(chosen: Sequence[Key]) -> bool:
        rows = round.one(round.trial(afresh([*sequence(chosen), key]))).rows
        return rows.get(key, own_row) != own_row

    if own_row is None or not earlier:
        return False
    first = sequence(smallest(sorted(earlier, key=lambda at: math.dist(at, key)), disturb))
    if not disturb(first) or not round.confirms(round.trial(afresh([*first, key])), alone):
        return False
    topic = "one comes first" if len(first) == 1 else "several come first"
    proof = remark("differs the second time" if first == [key] else topic, key=key, first=first)
    yield proved(cause := Cause(FACTOR, key, (proof,)))
    stages = (Step("build"),), (Step("run", tuple(first)),), (Step("run", (key,)),)
    yield from blame_carriers(round, cause, stages, {key: own_row})
    return True
