"""Chooses the few candidates whose traits, such as names and lines of code, are worth the most.

Each candidate has an amount of each of its traits. A table says what every total amount of a trait
is worth, and a choice is worth the sum over all traits. The arithmetic is in integers and ties go
to the earlier candidate, so every machine chooses alike.
"""

from collections.abc import Iterable, Sequence
from itertools import pairwise, starmap
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

PLENTY = 64  # A greater total of one trait is worth no more than this one.


class Amounts(NamedTuple):
    """The traits of one candidate's output, such as block names, and how much of each it has."""

    traits: NDArray[np.int32]  # Rows of the table of worth.
    amounts: NDArray[np.uint8]  # Each is from 1 to `PLENTY`.


def totals_of(candidates: Iterable[Amounts], size: int) -> NDArray[np.int64]:
    """Return how much the candidates have together of each of the traits, which number `size`."""
    totals = np.zeros(size, np.int64)
    for traits, amounts in candidates:
        totals[traits] += amounts
    return totals


class Choice:
    """A selection among `candidates`, built greedily to get the best score for its traits.

    A trait is a feature of output, such as a block's name. `worth[trait, total]` is the score for
    that total amount of it, up to `PLENTY`. `is_news` marks the traits whose absence alone can
    justify a swap, and `chosen` has the indices of the candidates to start with.
    """

    def __init__(
        self,
        candidates: Sequence[Amounts],
        worth: NDArray[np.int64],
        is_news: NDArray[np.bool_],
        chosen: Iterable[int] = (),
    ) -> None:
        self.chosen = list(chosen)  # Indices into `candidates`.
        self._candidates, self._worth, self._is_news = candidates, worth, is_news
        self._totals = totals_of((candidates[index] for index in self.chosen), len(worth))
        # Sorted by trait, so that the candidates which have a trait lie in one slice.
        traits, amounts = map(np.concatenate, zip(*candidates, strict=True))
        traits = traits.astype(np.min_scalar_type(len(worth)))  # Narrow integers sort sooner.
        order, sizes = traits.argsort(kind="stable"), [len(each.traits) for each in candidates]
        self._owners = np.arange(len(candidates), dtype=np.int32).repeat(sizes)[order]
        self._amounts = amounts[order]
        bounds = traits[order].searchsorted(np.arange(len(worth) + 1, dtype=traits.dtype))
        self._holders = list(starmap(slice, pairwise(bounds.tolist())))  # By trait.
        self._gains = np.zeros(len(candidates), np.int64)
        wanted = np.flatnonzero(self._totals < PLENTY)
        self._add_to_gains(wanted, self._gains_by_amount(wanted, self._totals[wanted]))

    def total_worth(self) -> int:
        return int(self._worth[np.arange(len(self._worth)), self._totals.clip(max=PLENTY)].sum())

    def fill(self, size: int) -> None:
        """Add the candidate that adds the most, again and again, until `size` or all are chosen."""
        while len(self.chosen) < min(size, len(self._candidates)):
            self.chosen.append(self._best(self._gains.copy()))
            self._count(self.chosen[-1], 1)

    def improve(self, *, only_for_news: bool = False) -> bool:
        """Swap each chosen candidate for one that scores more, and tell whether any was swapped.

        With `only_for_news`, a newcomer must also have an `is_news` trait that the selection lacks.
        """
        before, may_enter = list(self.chosen), self._with_news() | (not only_for_news)
        for place, old in enumerate(before):
            with_old = self._totals.copy(), self._gains.copy()
            self._count(old, -1)
            gains = np.where(may_enter, self._gains, -1)
            if gains[best := self._best(gains)] <= self._gains[old]:
                self._totals, self._gains = with_old
                continue
            self.chosen[place] = best
            self._count(best, 1)
            if only_for_news:
                may_enter = self._with_news()
        return self.chosen != before

    def _with_news(self) -> NDArray[np.bool_]:
        """Return a mask of the candidates that have an `is_news` trait that the selection lacks."""
        found = np.zeros(len(self._candidates), np.bool_)
        for trait in np.flatnonzero(self._is_news & (self._totals == 0)).tolist():
            found[self._owners[self._holders[trait]]] = True
        return found

    def _best(self, gains: NDArray[np.int64]) -> int:
        """Return the index of the greatest of `gains`, after setting the chosen ones' to -1."""
        gains[self.chosen] = -1
        return int(gains.argmax())

    def _count(self, index: int, sign: int) -> None:
        """Add a candidate's amounts to the totals (or subtract them), and update the gains."""
        traits, amounts = self._candidates[index]
        old = self._totals[traits]
        new = self._totals[traits] = old + sign * amounts.astype(np.int64)
        matters = np.minimum(old, new) < PLENTY
        traits, old, new = traits[matters], old[matters], new[matters]
        changes = self._gains_by_amount(traits, new) - self._gains_by_amount(traits, old)
        self._add_to_gains(traits, changes)

    def _gains_by_amount(
        self, traits: NDArray[np.integer], totals: NDArray[np.int64]
    ) -> NDArray[np.int64]:
        """Return a row for each trait, of the worth that each amount would add to its total."""
        sums = np.minimum(totals[:, None] + np.arange(PLENTY + 1), PLENTY)
        worth: NDArray[np.int64] = self._worth[traits[:, None], sums]
        return worth - worth[:, :1]

    def _add_to_gains(self, traits: NDArray[np.integer], by_amount: NDArray[np.int64]) -> None:
        """Add to the gain of each candidate that has a trait, from the trait's row, by amount."""
        for trait, row in zip(traits.tolist(), by_amount, strict=True):
            holders = self._holders[trait]
            np.add.at(self._gains, self._owners[holders], row.take(self._amounts[holders]))
