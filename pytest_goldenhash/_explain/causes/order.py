"""Looks for chunks that depend on which came before, or that race on a shared generator."""

import math
import random
from collections.abc import Generator, Mapping, Sequence

from ..._baseline.extent import Key
from ..._remark import remark
from ..._rerun.shrink import smallest
from ..._runtimes.experiment import Plan, Step, afresh
from ..findings import Cause
from .round import Round
from .sites import blame_carriers
from .trials import Evidence, Probing, did_not_repeat, failed, proved, set_aside, untried

ORDER = "order"
THREADS = "threads"
_MOST_CHUNKS, _RACES = 48, 3


def survey_orders(round: Round, setting: int) -> Plan:
    """Return runs in other orders. A function's seeds go backwards in setting 2, which is fresh."""
    any_order = round.case.source.extent.any_order
    orders = _orders(round) or [round.keys, round.keys[:: -1 if any_order else 1]]
    return sum(map(afresh, orders[:1] if setting == 1 else orders[1:]), ())


def probe_orders(round: Round) -> Probing:
    if not (orders := _orders(round)):
        yield untried(ORDER, "needs chunks")
    if round.surveyed or not orders:
        return
    known = [cause.key for cause in round.case.known if cause.factor == ORDER]
    for key in {*known} & {*round.keys} if round.case.is_costly and not round.found.causes else ():
        if key and (yield from _shrink(round, key, round.keys[::-1], confirmations=0)):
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
                yield set_aside(ORDER, other)
            if other or (yield from _shrink(round, key, order)):
                return
            yield did_not_repeat(ORDER)
        if reading.error:
            yield failed(ORDER, reading)


def _orders(round: Round) -> list[Sequence[Key]]:
    """Return two orders of all the chunks, and then short runs."""
    source, keys = round.case.source, round.keys
    if not (source.extent.any_order and source.has_instance) or len(keys) < 2:
        return []
    alone = [key for key in round.case.suspects[:2] if key in keys] or keys[-2:]
    shuffled = random.Random(0).sample(keys, len(keys))
    return [keys[::-1], shuffled, *([key] for key in alone), [alone[0]] * 2]


def _shrink(
    round: Round, key: Key, other_order: Sequence[Key], confirmations: int = 2
) -> Generator[Evidence, None, bool]:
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
    if not disturb(first) or not round.confirms(
        round.trial(afresh([*first, key])), alone, times=confirmations
    ):
        return False
    topic = "one comes first" if len(first) == 1 else "several come first"
    proof = remark("differs the second time" if first == [key] else topic, key=key, first=first)
    yield proved(cause := Cause(ORDER, key, (proof,)))
    stages = (Step("build"),), (Step("run", tuple(first)),), (Step("run", (key,)),)
    yield from blame_carriers(round, cause, stages, {key: own_row})
    return True


def survey_races(round: Round, setting: int) -> Plan:
    called_for = round.case.stress or round.case.source.threads > 1
    wanted = setting == 2 and called_for and _can_race(round)
    return _races(round, round.keys[:_MOST_CHUNKS], _RACES) if wanted else ()


def probe_races(round: Round) -> Probing:
    found, threaded = round.found, round.case.source.threads > 1
    if not _can_race(round) or THREADS in found.causes:
        return
    if not threaded and not round.case.stress:
        yield untried(THREADS, "one thread")
    elif round.surveyed:
        return
    elif not found.suspects("order"):
        yield from _race(round, round.keys[:_MOST_CHUNKS], [round.control.rows])
    elif threaded and "order" in found.causes:
        # Threads reorder chunks. Two chunks have two orders, and any third result is a race.
        pair = round.keys[:2]
        serial = round.run(round.trial(afresh(pair)), round.trial(afresh(pair[::-1])))
        if not (yield from _race(round, pair, [reading.rows for reading in serial])):
            yield set_aside(THREADS, "order")
    else:
        yield set_aside(THREADS, "order" if "order" in found.causes else found.confounded["order"])


def _can_race(round: Round) -> bool:
    source, shares = round.case.source, round.case.runtime.in_process
    return shares and source.extent.any_order and source.has_instance and len(round.keys) > 1


def _races(round: Round, keys: tuple[Key, ...], times: int) -> Plan:
    threads = min(len(keys), max(4, min(round.case.source.threads, 16)))
    return (Step("build"), Step("race", keys, threads)) * times


def _race(
    round: Round, keys: tuple[Key, ...], serial: list[Mapping[Key, str]]
) -> Generator[Evidence, None, bool]:
    """Race the keys, and return whether that gives what no serial order does."""
    plan = _races(round, keys, 1 if round.found.suspects("shared-state") else _RACES)
    known, witnessed = any(cause.factor == THREADS for cause in round.case.known), 0
    for attempt in range(4):
        (reading,) = round.anew(round.trial(plan))
        odd = [run for run in reading.runs if all(map(run.first_difference, serial))]
        if not odd:
            if reading.error:
                yield failed(THREADS, reading)
            if not (witnessed or (known and attempt == 0)):
                return False
            continue
        if other := round.confounder(odd[0]):
            yield set_aside(THREADS, other)
            return False
        # The same chunks, one by one as they finished, must give a serial result.
        (replay,) = round.anew(round.trial(afresh(odd[0].rows)))
        if replay.error or all(map(replay.runs[0].first_difference, serial)):
            yield set_aside(THREADS, "order") + Evidence(unexplained=True)
            return False
        witnessed += 1
        if witnessed + known > 1 and (key := odd[0].first_difference(serial[0])):
            yield proved(Cause(THREADS, key, (remark("raced", key=key, threads=plan[-1].number),)))
            return True
    if witnessed:
        yield did_not_repeat(THREADS)
    return False
