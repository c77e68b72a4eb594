"""Narrows a list down with few experiments."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")

_MOST_NEEDED = 3


def culprits(
    items: Sequence[T],
    move: Callable[[list[list[T]]], list[bool]],
    likelihood: Callable[[T], int] = lambda _: 0,
) -> Iterator[list[T]]:
    """Yield each item that moves the hash alone, given that all of them together do.

    `move` tries several groups at once. A group that moves the hash while neither of its halves
    does comes out whole.
    """
    if len(items) == 1:
        yield list(items)
        return
    ranked = sorted(items, key=likelihood, reverse=True)
    likeliest = sum(likelihood(item) == likelihood(ranked[0]) for item in ranked)
    cut = likeliest if likeliest < len(ranked) else len(ranked) // 2
    halves = [ranked[:cut], ranked[cut:]]
    guilty = [half for half, moved in zip(halves, move(halves), strict=True) if moved]
    if not guilty:
        yield ranked
    for half in guilty:
        yield from culprits(half, move, likelihood)


def smallest(items: Sequence[T], enough: Callable[[list[T]], bool]) -> list[T]:
    """Return a few items that are enough, given that all are. The likeliest should come first."""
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
