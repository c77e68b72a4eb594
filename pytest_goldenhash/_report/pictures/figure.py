"""Defines the parts of a figure, and maps the cells of a grid of data to a panel's pixels.

Cells are indexed [across, down], and pixels [row, column].
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ..._system.secrets import masked

SIDE = 544  # Two pixels a block for 17 chunks of 16.
CARD_SIDE = 176  # Three panels of a card are as wide as one of a map.
_THINNEST = 96
Box = tuple[int, int, int, int]  # Left, top, right and bottom; the last two lie just outside.
INK, FAINT, PAPER = (24, 24, 28), (84, 84, 92), (255, 255, 255)
SWATCH = 24


@dataclass(frozen=True)
class Axis:
    """One axis of a panel: its name, and the range of cells that it shows."""

    name: str
    start: int  # The coordinate of the first cell.
    cells: int
    upward: bool = False
    skipped: int = 0  # So many cells of the data come before the first that is shown.

    def part(self, skipped: int, cells: int) -> "Axis":
        return Axis(self.name, self.start + skipped, cells, self.upward, skipped=skipped)

    @property
    def span(self) -> str:
        """Return the axis in words, as in `x 16 to 31`."""
        return f"{self.name} {self.start} to {self.start + self.cells - 1}"

    def ticks(self, most: int) -> Sequence[int]:
        """Return at most `most` coordinates for tick marks, all multiples of one power of two."""
        step = next(2**n for n in count() if self.cells <= most * 2**n)
        return range(-(-self.start // step) * step, self.start + self.cells, step)


@dataclass(frozen=True)
class Frame:
    """The rectangle of a data grid that one panel shows, and the mapping of its cells to pixels."""

    across: Axis
    down: Axis
    side: int = SIDE  # Pixels along the longer axis.

    @property
    def size(self) -> tuple[int, int]:
        scale = self.side / max(self.across.cells, self.down.cells)
        if scale >= 4:
            scale = int(scale)  # Cells this large would look uneven otherwise.
        width, height = (max(_THINNEST, round(a.cells * scale)) for a in (self.across, self.down))
        return width, height

    def crop(self, cells: NDArray[Any]) -> NDArray[Any]:
        return cells[tuple(slice(a.skipped, a.skipped + a.cells) for a in (self.across, self.down))]

    def sample(self, cells: NDArray[Any]) -> NDArray[Any]:
        """Return the grid `cells` cropped and resampled to the panel's pixels, as [row, column]."""
        return self._upright(self.crop(cells)[np.ix_(*self._starts())])

    def pool(self, cells: NDArray[Any]) -> NDArray[Any]:
        """Return the grid `cells` cropped and scaled to the panel's pixels by taking maximums.

        Each pixel gets the largest value under it, so that scaling down loses no change.
        """
        cells = self.crop(cells)
        for axis, starts in enumerate(self._starts()):
            cells = np.maximum.reduceat(cells, starts, axis)
        return self._upright(cells)

    def box(self, across: int, down: int, width: int = 1, depth: int = 1) -> Box:
        """Return the pixel box (left, top, right, bottom) of `width` by `depth` cells.

        `across` and `down` are the axis coordinates of the first cell.
        """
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


@dataclass(frozen=True)
class LegendEntry:
    """One item of a picture's legend: a sample of a colour or pattern, if any, and its label."""

    swatch: Image.Image | None
    label: str
    lead: str = ""  # Stands before the swatch: the low end of a scale.


@dataclass(frozen=True)
class PanelRow:
    """A row of images with their legends: before, after and changes, or only after."""

    frame: Frame
    panels: Sequence[Image.Image]
    legend: Sequence[LegendEntry]  # Of the content.
    marks: Sequence[LegendEntry]  # Of the changes.
    subject: str = ""  # It follows each panel's title.


@dataclass(frozen=True)
class Card:
    """The small captioned panels of one chunk, in a figure that draws chunks one by one."""

    heading: str
    caption: str
    row: PanelRow


@dataclass(frozen=True)
class Figure:
    title: str
    notes: Sequence[str]
    rows: Sequence[PanelRow] = ()
    cards: Sequence[Card] = ()


def legible(text: str, limit: int = 40) -> str:
    """Return the text with secrets masked, in ASCII, and with its middle cut out to fit `limit`."""
    if len(text := masked(text)) > limit:
        text = text[:limit] + text[limit:][-limit:]
    text = text.encode("unicode_escape").decode()
    # Both ends stay: block states and generated names often differ only at the last.
    return text if len(text) <= limit else f"{text[: limit // 2]}...{text[3 - limit // 2 :]}"
