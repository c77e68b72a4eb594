"""Finds the few items of a list that cause an effect, with as few experiments as possible."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import TypeVar

T = TypeVar("T")

_MOST_NEEDED = 3


def culprits(
    items: Sequence[T],
    moves: Callable[[list[T]], bool],
    likelihood: Callable[[T], int] = lambda _: 0,
) -> Iterator[list[T]]:
    """Search `items` by bisection, and yield each item that causes an effect, as a list of one.

    `moves(group)` tells whether a group causes the effect, which all the items together must do. A
    group that causes it while neither of its halves does is yielded whole. `likelihood(item)` is
    higher for likelier causes. The unlikely half is tried first, since clearing it saves a test.
    """
    if len(items) == 1:
        if moves(list(items)):
            yield list(items)
        return
    ranked = sorted(items, key=likelihood, reverse=True)
    likeliest = sum(likelihood(item) == likelihood(ranked[0]) for item in ranked)
    cut = likeliest if likeliest < len(ranked) else len(ranked) // 2
    halves = [ranked[:cut], ranked[cut:]] if moves(ranked[cut:]) else [ranked[:cut]]
    guilty = (half for half in halves if len(halves) == 1 or moves(half))
    found = (group for half in guilty for group in culprits(half, moves, likelihood))
    if first := next(found, None) or (moves(list(items)) and ranked):
        yield from chain([first], found)


def smallest(items: Sequence[T], enough: Callable[[list[T]], bool]) -> list[T]:
    """Return a small subset of `items` for which `enough` is true, given that it is true for all.

    The search is quickest if the likeliest items come first. If more than three items are needed,
    it stops, and also returns all that it has not ruled out.
    """
    needed: list[T] = []
    rest = list(items)
    while rest and not (needed and enough(needed)):
        if len(needed) == _MOST_NEEDED:  # Sheer number matters, as when a cache overflows.
            return rest + needed
        too_few, plenty, count = 0, len(rest), 1
        while plenty - too_few > 1:
            if enough(rest[:count] + needed):
                plenty = count
            else:
                too_few = count
            count = min(3 * too_few, (too_few + plenty) // 2)
        needed.insert(0, rest[plenty - 1])
        rest = rest[: plenty - 1]
    return needed
