"""Looks for chunks that race each other when threads share their generator."""

from collections.abc import Generator, Mapping

from ..._baseline.extent import Key
from ..._remark import remark
from ..._runtimes.experiment import Plan, Step, afresh
from ..findings import Cause
from .evidence import Evidence, Probing, did_not_repeat, failed, proved, set_aside, untried
from .round import Round

FACTOR = "threads"
_MOST_CHUNKS, _RACES = 48, 3


def survey(round: Round, setting: int) -> Plan:
    called_for = round.case.stress or round.case.source.threads > 1
    wanted = setting == 2 and called_for and _can_race(round)
    return _races(round, round.keys[:_MOST_CHUNKS], _RACES) if wanted else ()


def probe(round: Round) -> Probing:
    found, threaded = round.found, round.case.source.threads > 1
    if not _can_race(round) or FACTOR in found.causes:
        return
    if not threaded and not round.case.stress:
        yield untried(FACTOR, "one thread")
    elif round.surveyed:
        return
    elif not found.suspects("order"):
        yield from _race(round, round.keys[:_MOST_CHUNKS], [round.control.rows])
    elif threaded and "order" in found.causes:
        # Threads reorder chunks. Two chunks have two orders, and any third result is a race.
        pair = round.keys[:2]
        serial = round.run(round.trial(afresh(pair)), round.trial(afresh(pair[::-1])))
        if not (yield from _race(round, pair, [reading.rows for reading in serial])):
            yield set_aside(FACTOR, "order")
    else:
        yield set_aside(FACTOR, "order" if "order" in found.causes else found.confounded["order"])


def _can_race(round: Round) -> bool:
    source, shares = round.case.source, round.case.runtime.shares_instance
    return shares and source.extent.any_order and source.has_instance and len(round.keys) > 1


def _races(round: Round, keys: tuple[Key, ...], times: int) -> Plan:
    threads = min(len(keys), max(4, min(round.case.source.threads, 16)))
    return (Step("build"), Step("race", keys, threads)) * times


def _race(
    round: Round, keys: tuple[Key, ...], serial: list[Mapping[Key, str]]
) -> Generator[Evidence, None, bool]:
    """Race the keys, and return whether that gives what no serial order does."""
    plan = _races(round, keys, 1 if round.found.suspects("shared-state") else _RACES)
    known, witnessed = any(cause.factor == FACTOR for cause in round.case.known), 0
    for attempt in range(4):
        (reading,) = round.anew(round.trial(plan))
        odd = [run for run in reading.runs if all(map(run.first_difference, serial))]
        if not odd:
            if reading.error:
                yield failed(FACTOR, reading)
            if not (witnessed or (known and attempt == 0)):
                return False
            continue
        if other := round.confounder(odd[0]):
            yield set_aside(FACTOR, other)
            return False
        # The same chunks, one by one as they finished, must give a serial result.
        (replay,) = round.anew(round.trial(afresh(odd[0].rows)))
        if replay.error or all(map(replay.runs[0].first_difference, serial)):
            yield set_aside(FACTOR, "order") + Evidence(unexplained=True)
            return False
        witnessed += 1
        if witnessed + known > 1 and (key := odd[0].first_difference(serial[0])):
            yield proved(Cause(FACTOR, key, (remark("raced", key=key, threads=plan[-1].number),)))
            return True
    if witnessed:
        yield did_not_repeat(FACTOR)
    return False
