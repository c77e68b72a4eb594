"""From cells to pixels. Cells are indexed [across, down], and pixels [row, column]."""

from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

SIDE = 544  # Two pixels a block for 17 chunks of 16.
_THINNEST = 96
Box = tuple[int, int, int, int]  # Left, top, right and bottom; the last two lie just outside.


@dataclass(frozen=True)
class Axis:
    name: str
    start: int  # The coordinate of the first cell.
    cells: int
    upward: bool = False

    def ticks(self, most: int) -> range:
        """Round coordinates: on chunk borders if the axis is long enough."""
        step = next(2**n for n in count() if self.cells <= most * 2**n)
        return range(-(-self.start // step) * step, self.start + self.cells, step)


@dataclass(frozen=True)
class Frame:
    across: Axis
    down: Axis

    @property
    def size(self) -> tuple[int, int]:
        scale = SIDE / max(self.across.cells, self.down.cells)
        if scale >= 4:
            scale = int(scale)  # Cells this large would look uneven otherwise.
        width, height = (max(_THINNEST, round(a.cells * scale)) for a in (self.across, self.down))
        return width, height

    def sample(self, cells: NDArray[Any]) -> NDArray[Any]:
        return self._upright(cells[np.ix_(*self._starts())])

    def pool(self, cells: NDArray[Any]) -> NDArray[Any]:
        """The largest cell under each pixel, so that scaling down loses no change."""
        for axis, starts in enumerate(self._starts()):
            cells = np.maximum.reduceat(cells, starts, axis)
        return self._upright(cells)

    def box(self, across: int, down: int, width: int = 1, depth: int = 1) -> Box:
        """The pixels of a rectangle of cells, given in coordinates."""
        wide, high = self.size
        x, y = across - self.across.start, down - self.down.start
        left, right = (-(-at * wide // self.across.cells) for at in (x, x + width))
        top, bottom = (-(-at * high // self.down.cells) for at in (y, y + depth))
        if self.down.upward:
            top, bottom = high - bottom, high - top
        return left, top, right, bottom

    def _starts(self) -> list[NDArray[np.int64]]:
        axes = zip((self.across, self.down), self.size, strict=True)
        return [np.arange(pixels, dtype=np.int64) * axis.cells // pixels for axis, pixels in axes]

    def _upright(self, cells: NDArray[Any]) -> NDArray[Any]:
        return cells.T[::-1] if self.down.upward else cells.T
