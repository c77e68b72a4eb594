"""Chooses the few candidates whose traits, such as names and lines of code, are worth the most.

Each candidate has an amount of each of its traits. A table says what every total amount of a trait
is worth, and a choice is worth the sum over all traits. The arithmetic is in integers and ties go
to the earlier candidate, so every machine chooses alike.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

PLENTY = 64  # A greater total of one trait is worth no more than this one.


class Amounts(NamedTuple):
    """The traits of one candidate's output, such as block names, and how much of each it has."""

    traits: NDArray[np.int32]  # Rows of the table of worth.
    amounts: NDArray[np.uint8]  # Each is from 1 to `PLENTY`.


def joined(candidates: Sequence[Amounts]) -> Amounts:
    """Return the traits and amounts of the candidates, one after another."""
    return Amounts._make(map(np.concatenate, zip(*candidates, strict=True)))


class Choice:
    """Holds some of the `candidates`, and tracks what each of the others would add to their worth.

    `worth[trait, total]` is the worth of having that total amount of the trait, up to `PLENTY`.
    `is_news` marks the traits that count as something new when the choice lacks them.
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
        self._totals = np.zeros(len(worth), np.int64)
        for index in self.chosen:
            self._totals[candidates[index].traits] += candidates[index].amounts
        traits, amounts = joined(candidates)
        owners = np.arange(len(candidates)).repeat([len(each.traits) for each in candidates])
        self._gains = np.zeros(len(candidates), np.int64)
        np.add.at(self._gains, owners, self._gain(traits, self._totals[traits], amounts))
        # Sorted by trait, so that the candidates which have a trait lie in one slice.
        order = traits.astype(np.min_scalar_type(len(worth))).argsort(kind="stable")
        self._owners, self._amounts = owners[order], amounts[order]
        self._bounds = traits[order].searchsorted(np.arange(len(worth) + 1)).tolist()

    def total_worth(self) -> int:
        return int(self._worth[np.arange(len(self._worth)), self._totals.clip(max=PLENTY)].sum())

    def fill(self, size: int) -> None:
        """Add the candidate that adds the most, again and again, until `size` or all are chosen."""
        while len(self.chosen) < min(size, len(self._candidates)):
            self.chosen.append(self._best(self._gains.copy()))
            self._count(self.chosen[-1], 1)

    def improve(self, *, only_for_news: bool = False) -> bool:
        """Swap each chosen candidate for one that adds more, and tell whether any was swapped.

        With `only_for_news`, a newcomer must also have something new.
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
        """Return a mask of the candidates that have something new to the choice."""
        found = np.zeros(len(self._candidates), np.bool_)
        for trait in np.flatnonzero(self._is_news & (self._totals == 0)).tolist():
            found[self._owners[self._bounds[trait] : self._bounds[trait + 1]]] = True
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
        traits, old, new = traits[matters], old[matters, None], new[matters, None]
        rows, any_amount = traits[:, None], np.arange(PLENTY + 1)
        changes = self._gain(rows, new, any_amount) - self._gain(rows, old, any_amount)
        for trait, change in zip(traits.tolist(), changes, strict=True):
            holders = slice(self._bounds[trait], self._bounds[trait + 1])
            self._gains[self._owners[holders]] += change.take(self._amounts[holders])

    def _gain(
        self, traits: NDArray[np.integer], totals: NDArray[np.int64], amounts: NDArray[np.integer]
    ) -> NDArray[np.int64]:
        """Return how much more each trait is worth once its amount is added to its total."""
        after = self._worth[traits, np.minimum(totals + amounts, PLENTY)]
        gain: NDArray[np.int64] = after - self._worth[traits, np.minimum(totals, PLENTY)]
        return gain
