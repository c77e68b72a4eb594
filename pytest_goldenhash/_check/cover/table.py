"""Records the traits of each candidate's output, such as block names, without the output."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from ..._baseline.extent import Key
from ..._sources.holdings.holding import Holding, Kind, Line, Trait
from ..._sources.holdings.inventory import Inventory
from .choice import PLENTY, Amounts, totals_of
from .worth import Appraisal, appraise

_MOST_TRAITS = 1 << 14  # Of one kind. It bounds the memory that a search takes.


class Table:
    """Numbers the traits of output, such as block names, and keeps each candidate's amounts."""

    def __init__(self) -> None:
        self.inventory = Inventory()
        self.pioneers: dict[Line, Key] = {}  # The first candidate that ran each line.
        self.amounts: dict[Key, Amounts] = {}
        self._numbers: dict[Trait, int] = {}
        self._numbered = Counter[Kind]()

    def add(self, key: Key, holding: Holding) -> None:
        self.inventory.add(holding)
        for line in holding.new_lines:
            self.pioneers.setdefault(line, key)
        found = holding.amounts
        numbers = list(map(self._numbers.get, found))
        if None in numbers:
            self._number([trait for trait in found if trait not in self._numbers])
            found = {trait: found[trait] for trait in found if trait in self._numbers}
            numbers = list(map(self._numbers.get, found))
        amounts = np.minimum(np.fromiter(found.values(), np.int64), PLENTY)
        self.amounts[key] = Amounts(np.array(numbers, np.int32), amounts.astype(np.uint8))

    def with_line(self, key: Key) -> Amounts:
        """Return a candidate's amounts, with a trait for a line of code that no other one runs."""
        line = Kind.LINE, "", "", key, None
        number = self._numbers.setdefault(line, len(self._numbers))
        traits, amounts = self.amounts[key]
        return Amounts(np.append(traits, np.int32(number)), np.append(amounts, np.uint8(1)))

    def totals(self, keys: Sequence[Key]) -> NDArray[np.int64]:
        """Return how much of each trait these candidates have together, by the trait's number."""
        return totals_of((self.amounts[key] for key in keys), len(self._numbers))

    def appraise(self, sample: NDArray[np.int64]) -> Appraisal:
        """Return what each trait is worth, given the `totals` of a fair `sample` of the candidates.

        Strings that seem to be ids or free text are worthless, since they differ in every output.
        """
        traits, free = list(self._numbers), self.inventory.free_text()
        found = appraise(traits, sample.tolist())
        for number, (kind, *layers, _, _) in enumerate(traits):
            if kind in (Kind.WORD, Kind.DETAIL) and not free.isdisjoint(layers):
                found.worth[number], found.is_news[number] = 0, False
        return found

    def of_kinds(self, *kinds: Kind) -> NDArray[np.bool_]:
        """Return a mask of the traits that are of these kinds, by their numbers."""
        return np.array([trait[0] in kinds for trait in self._numbers], np.bool_)

    def varying_words(self) -> set[str]:
        """Return the layers that have several different strings outside grids, but not free text.

        A layer with only one string is left out, since that may be a setting.
        """
        varying = {layer for layer, words in self.inventory.words.items() if len(words) > 1}
        return varying - self.inventory.free_text()

    def _number(self, traits: Iterable[Trait]) -> None:
        for trait in sorted(traits, key=repr):  # The same ones are left out under any hash seed.
            if self._numbered[trait[0]] < _MOST_TRAITS:
                self._numbered[trait[0]] += 1
                self._numbers[trait] = len(self._numbers)
