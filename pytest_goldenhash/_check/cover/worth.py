"""Says what each trait of output, such as a block within a biome, is worth to a cover.

An edit to a name shows wherever the name occurs, so the first of a trait is worth the most. An
edit to a rate, such as that of a rare flower, moves only a share of the flowers. So further ones
are worth something too, and so is more of the flower's biome, where a higher rate would add one.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._sources.holdings.holding import Kind, Trait
from .choice import PLENTY

UNIT = 1 << 12  # About the worth of one more block within a biome.
# By kind, in units: the worth of the first one, and the most that any number of them adds to that.
_WORTH = {
    Kind.NAME: (1 << 32, 1.0),
    Kind.LINE: (1 << 22, 0.0),
    Kind.WORD: (1 << 12, 1.0),
    Kind.DETAIL: (0.8, 1.0),
    Kind.PAIR: (0.8, 1.0),
    Kind.STACK: (0.2, 0.2),
    Kind.BAND: (0.02, 0.02),
    Kind.AREA: (0.0, 0.0),  # An area gets its worth from the pairs that it has room for.
}
_HALF = 3  # So many of a trait are worth half as much as any number of them.
_SPARSEST = 0.1  # A block's usual rate is that which all but this share of the world reaches.
_LEAST_OWN, _MOSTLY_OWN = 0.02, 0.3  # Shares of a block's rate that are due to its biome.
_TOTALS = np.arange(PLENTY + 1)


class Appraisal(NamedTuple):
    """The score for each amount of each trait of output, and which traits can justify a swap."""

    worth: NDArray[np.int64]  # By the trait's number, and then by its total amount.
    is_news: NDArray[np.bool_]


class _Rate(NamedTuple):
    """How common a block is within a biome."""

    pair: int  # The number of the trait for the block within the biome.
    area: int  # The number of the trait for the biome's area.
    rate: float  # Patches of the block in one unit of that area.
    own: float  # The share of those patches that the block's usual rate does not explain.


def appraise(traits: Sequence[Trait], totals: Sequence[int]) -> Appraisal:
    """Score the `traits` of output, such as block names, for choosing a varied sample of it.

    A trait's number is its place in that list. `totals` has each number's amount in a fair sample
    of the world, so that a block scores little in a biome where it is no commoner than elsewhere.
    """
    kinds = np.array([trait[0] for trait in traits], np.intp)
    first, further = np.array([_WORTH[kind] for kind in Kind])[kinds].T
    rates = list(_rates(traits, totals))
    own = np.ones(len(traits))
    own[[each.pair for each in rates]] = [max(each.own, _LEAST_OWN) for each in rates]
    worth = _scaled(_TOTALS > 0, own * first) + _scaled(_saturating(_TOTALS), own * further)
    if particular := [each for each in rates if each.own > _MOSTLY_OWN]:
        _, areas, per_area, shares = map(np.array, zip(*particular, strict=True))
        np.add.at(worth, areas, _scaled(_saturating(per_area[:, None] * _TOTALS), shares))
    return Appraisal(worth, (kinds <= Kind.PAIR) & (own > _MOSTLY_OWN))


def _rates(traits: Sequence[Trait], totals: Sequence[int]) -> Iterator[_Rate]:
    """Yield the rate of each block within each biome, by the amounts in `totals`.

    An ore that is as common everywhere comes from one rule, which need not be seen in every biome.
    """
    areas: dict[str, dict[object, int]] = defaultdict(dict)
    blocks: dict[tuple[str, str, object], dict[object, int]] = defaultdict(dict)
    for number in np.flatnonzero(totals).tolist():
        kind, layer, other, name, within = traits[number]
        if kind is Kind.AREA:
            areas[layer][name] = number
        elif kind is Kind.PAIR:
            blocks[layer, other, name][within] = number
    for (_, layer, _), pairs in blocks.items():
        sizes = {biome: totals[number] for biome, number in areas[layer].items()}
        rates = {biome: totals[pairs[biome]] / sizes[biome] for biome in pairs.keys() & sizes}
        usual = _usual_rate(rates, sizes)
        for biome, rate in rates.items():
            expected = usual * sizes[biome]
            by_chance = expected + 2 * math.sqrt(expected)
            own = max(1 - by_chance / totals[pairs[biome]], 0)
            yield _Rate(pairs[biome], areas[layer][biome], rate, own)


def _usual_rate(rates: Mapping[object, float], sizes: Mapping[object, int]) -> float:
    """Return the rate that a block reaches nearly everywhere, given its rate and area by biome."""
    whole = sum(sizes.values())
    sparser = whole - sum(sizes[biome] for biome in rates)
    usual = 0.0
    for rate, size in sorted((rates[biome], sizes[biome]) for biome in rates):
        if sparser >= _SPARSEST * whole:
            break
        usual, sparser = rate, sparser + size
    return usual


def _saturating(amounts: NDArray[Any]) -> NDArray[np.float64]:
    """Return a share that rises from 0 towards 1 with each amount, ever more slowly."""
    shares: NDArray[np.float64] = amounts / (amounts + _HALF)
    return shares


def _scaled(shares: NDArray[Any], weights: NDArray[np.float64]) -> NDArray[np.int64]:
    """Return a row of `shares` for each weight, in integers, whose sums are exact in any order."""
    scaled: NDArray[np.float64] = UNIT * weights[:, None] * shares
    return scaled.astype(np.int64)
