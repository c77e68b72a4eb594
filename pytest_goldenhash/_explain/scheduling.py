"""Experiments that find chunks whose content depends on the order of generation, or on threads."""

import math
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, Protocol

from .._baseline.extent import Key
from .._remark import remark
from .._rerun.shrink import smallest
from .._runtimes.experiment import Run
from .findings import Cause

ORDER, THREADS = "order", "threads"
_TRIES_AFTER_A_WITNESS = 3


class Runner(Protocol):
    """Generates chunks and returns their hashes, using a new world generator for each call."""

    def rows(self, keys: Sequence[Key]) -> Mapping[Key, str]:
        """Generate these chunks in this order, and return their hashes.

        An earlier result may be reused.
        """

    def rows_anew(self, keys: Sequence[Key]) -> Mapping[Key, str]:
        """Generate these chunks in this order, and return their hashes.

        No earlier result is reused.
        """

    def confirms(self, keys: Sequence[Key], reference: Sequence[Key]) -> bool:
        """Tell whether reruns in the orders `keys` and `reference` each repeat their own hashes."""

    def race(self, keys: Sequence[Key]) -> Sequence[Run]:
        """Generate the chunks on several threads, one or more times, and return the runs.

        Each run lists its hashes in the order of completion. Runs that match a single-threaded
        result may be left out.
        """


class OrderFault(NamedTuple):
    cause: Cause
    first: Sequence[Key]  # The fewest chunks that change the cause's chunk by coming before it.
    own_row: str  # That chunk's row when it is generated alone.


class Race(NamedTuple):
    """The result of generating chunks on several threads, and the first chunk that differed.

    "race" means that threads changed the output often enough to be sure, and "once" that they did
    so less often. "order" means that the same order of chunks changes it without threads too.
    """

    result: Literal["nothing", "once", "order", "race"]
    key: Key | None = None


def find_order_fault(runner: Runner, key: Key, order: Sequence[Key]) -> OrderFault | None:
    """Find the fewest chunks that change the chunk `key` by being generated before it.

    The candidates are those that precede it in `order`. Returns None if no such effect is
    confirmed.
    """
    own_row = runner.rows([key]).get(key)
    earlier = order[: len(order) - 1 - order[::-1].index(key)]

    def in_order(chosen: Sequence[Key]) -> list[Key]:
        return [other for other in earlier if other in chosen]

    def disturb(chosen: Sequence[Key]) -> bool:
        return runner.rows([*in_order(chosen), key]).get(key, own_row) != own_row

    if own_row is None or not earlier:
        return None
    first = in_order(smallest(sorted(earlier, key=lambda at: math.dist(at, key)), disturb))
    if not (disturb(first) and runner.confirms([*first, key], [key])):
        return None
    if first == [key]:
        proof = remark("differs the second time", key=key)
    else:
        topic = "one comes first" if len(first) == 1 else "several come first"
        proof = remark(topic, key=key, first=first)
    return OrderFault(Cause(ORDER, key, (proof,)), first, own_row)


def find_race(
    runner: Runner,
    keys: Sequence[Key],
    serial: Sequence[Mapping[Key, str]],
    *,
    tries: int,
    witnesses: int,
) -> Race:
    """Look for a race condition by generating the chunks on threads, and return the result.

    A run is suspect if its hashes match none of the single-threaded runs in `serial`. A race is
    reported once `witnesses` runs are suspect. The search gives up after `tries` runs with none.
    The result is "order" if a suspect run's order of chunks changes the hashes without threads too.
    """
    seen = 0
    for attempt in range(tries + _TRIES_AFTER_A_WITNESS):
        if attempt >= tries and not seen:
            break
        odd = next((run for run in runner.race(keys) if _is_unlike(run.rows, serial)), None)
        if odd is None:
            continue
        # The same chunks, one by one as they finished, must give a serial result.
        replay = runner.rows_anew(list(odd.rows))
        if not replay or _is_unlike(replay, serial):
            return Race("order")
        seen += 1
        if seen >= witnesses:
            return Race("race", odd.first_difference(serial[0]))
    return Race("once" if seen else "nothing")


def _is_unlike(rows: Mapping[Key, str], others: Sequence[Mapping[Key, str]]) -> bool:
    return all(map(Run(rows, {}).first_difference, others))
