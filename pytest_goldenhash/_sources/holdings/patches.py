"""Counts the patches of each name in a grid: in all, within another grid's names, and on others.

A patch is one piece of a name, such as a flower, a tree's crown or a vein of ore. It is counted by
its corner, which is a cell that differs from the cell before it on every axis. A large piece, such
as a layer of soil, counts as several.
"""

import math
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._hashing.stream.keyed import positions

_WHOLE_AREA = 16  # The units in which a name's share of a grid is measured.
_LARGEST_PATCH = 12  # In cells.
_MOST_COUNTED = 1 << 14  # With more possible pairs of names, sorting is quicker than counting.
Pairs = list[tuple[str, str, int]]  # Two names, and a number of patches that is at least 1.


class Patches:
    """Counts the patches (small clumps of cells, such as ore veins) of each name in a grid.

    The flattened grid is given as runs of equal cells. `bits` marks each run's first cell, and
    `ranks` has each run's index in `names`.
    """

    def __init__(
        self, shape: tuple[int, ...], names: Sequence[str], bits: NDArray[Any], ranks: NDArray[Any]
    ) -> None:
        self.shape, self.size, self.names = shape, math.prod(shape), names
        self._ranks, self._starts = ranks.astype(np.intp), positions(bits)
        lengths = np.concatenate((self._starts[1:], [self.size])) - self._starts
        self._cells = ranks.repeat(lengths)
        # By axis: the rank of the cell before each run, wrapping around at the grid's edges.
        self._before = [
            self._cells.take(self._starts - math.prod(shape[axis + 1 :]))
            for axis in range(len(shape) - 1)
        ]
        self._masks: dict[tuple[int, ...], NDArray[np.bool_]] = {}  # What `_inner` has returned.
        is_corner = np.ones(len(ranks), np.bool_)
        for length, before in zip(shape, self._before, strict=False):
            if length > 1:
                is_corner &= before != ranks
        # A run weighs its length, and a corner adds more than the whole grid's cells. So `divmod`
        # splits a sum of weights into corners and cells, and one `bincount` serves for both.
        self._corner_weight = self.size + 1
        self._weights = lengths + is_corner * float(self._corner_weight)

    @cached_property
    def counts(self) -> list[int]:
        """Return how many patches each of `names` has."""
        return list(self._counted(self._ranks, len(self.names), self._weights).values())

    @cached_property
    def areas(self) -> list[int]:
        """Return the share of the grid that each of `names` takes, in sixteenths, rounded up."""
        sizes = np.bincount(self._cells).tolist()
        return [-(-_WHOLE_AREA * size // self.size) for size in sizes]

    def within(self, coarse: "Patches") -> Pairs:
        """Count the patches of each name, such as a block's, within each name of a `coarse` grid.

        The grids span the same space, with equally many axes. Coarse cells that a border may cross
        are left out, since their blocks may be those of the next biome.
        """
        places = _coarser_cells(self.shape, coarse.shape).take(self._starts)
        if self.shape not in coarse._masks:
            coarse._masks[self.shape] = coarse._inner(self.shape)
        is_inner = coarse._masks[self.shape].take(places)
        return self._pairs(coarse.names, coarse._cells.take(places), is_inner)

    def stacked(self) -> tuple[Pairs, int]:
        """Return (upper name, lower name, patches) for the names stacked in a grid [x, y, z].

        The second result is the greatest y at which a run of equal cells starts: the terrain's top.
        """
        heights = _coordinates(self.shape, 1).take(self._starts)
        return self._pairs(self.names, self._before[1], heights > 0), int(heights.max())

    def _inner(self, fine: tuple[int, ...]) -> NDArray[np.bool_]:
        """Return a mask of the cells that have the same name as the next cell along both x and z.

        Those are the first and last axes. One is skipped unless it has several cells, but fewer
        than in `fine`, the shape of the grid that is laid over this one.
        """
        cells = self._cells.reshape(self.shape)
        is_inner = np.ones(self.shape, np.bool_)
        for axis in (0, -1):
            if self.shape and 1 < self.shape[axis] < fine[axis]:
                along, marks = cells.swapaxes(axis, 0), is_inner.swapaxes(axis, 0)
                marks[:-1] &= marks[1:] & (along[:-1] == along[1:])
                marks[-1] = False
        return is_inner

    def _pairs(
        self, others: Sequence[str], other_ranks: NDArray[Any], among: NDArray[np.bool_]
    ) -> Pairs:
        """Count the patches (clumps of equal cells) for each pair of names, such as ore and biome.

        The arrays have an entry for each run of equal cells. `other_ranks` has the index in
        `others` of its biome or of the block below it, and `among` says whether to count it.
        """
        names, size = self.names, len(others)
        codes = self._ranks * size + other_ranks
        counted = self._counted(codes, len(names) * size, self._weights * among)
        return [(names[code // size], others[code % size], n) for code, n in counted.items()]

    def _counted(self, codes: NDArray[np.intp], most: int, weights: NDArray[Any]) -> dict[int, int]:
        """Group the runs of equal cells by their `codes`, and return each code's number of patches.

        Codes are below `most`, and come out sorted. `weights` packs each run's length and whether
        it begins a patch; a run of weight 0 is left out.
        """
        distinct = None
        if most > _MOST_COUNTED:
            distinct, codes = np.unique(codes, return_inverse=True)
        sums = np.bincount(codes, weights).astype(np.int64)
        places = sums.nonzero()[0]
        found, counts = places if distinct is None else distinct[places], {}
        for code, total in zip(found.tolist(), sums[places].tolist(), strict=True):
            corners, cells = divmod(total, self._corner_weight)
            counts[code] = max(corners, math.ceil(cells / _LARGEST_PATCH))
        return counts


def patches_of(
    shape: tuple[int, ...], names: Sequence[str], bits: NDArray[Any], ranks: NDArray[Any]
) -> Patches:
    """Return `Patches(shape, names, bits, ranks)`, or a cached one for a grid of one name."""
    return _uniform(shape, names[0]) if len(names) == 1 else Patches(shape, names, bits, ranks)


@lru_cache(maxsize=256)
def _uniform(shape: tuple[int, ...], name: str) -> Patches:
    return Patches(shape, [name], np.ones(1, np.uint8), np.zeros(1, np.uint8))


@lru_cache(maxsize=4)
def _coarser_cells(fine: tuple[int, ...], coarse: tuple[int, ...]) -> NDArray[Any]:
    """Map each flat index of a `fine` grid to the index of the same place in a `coarse` one."""
    axes = [np.arange(size) * other // size for size, other in zip(fine, coarse, strict=True)]
    return np.ravel(np.ravel_multi_index(np.ix_(*axes), coarse)).astype(np.int32)


@lru_cache(maxsize=4)
def _coordinates(shape: tuple[int, ...], axis: int) -> NDArray[Any]:
    """Return the coordinate along `axis` of every cell of a grid, as a flat array."""
    return np.broadcast_to(np.indices(shape, np.int32, sparse=True)[axis], shape).ravel()
