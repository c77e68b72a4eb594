"""Maps cells to pixels, lays out panels with their titles, axes and legends, and encodes them.

Cells are indexed [across, down], and pixels [row, column].
"""

import io
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from ..._system.secrets import masked

SIDE = 544  # Two pixels a block for 17 chunks of 16.
_THINNEST = 96
Box = tuple[int, int, int, int]  # Left, top, right and bottom; the last two lie just outside.
INK, FAINT, PAPER = (24, 24, 28), (84, 84, 92), (255, 255, 255)
SWATCH = 24
_TITLE, _HEADING, _TEXT, _SMALL = 34, 28, 23, 20
_EDGE, _GAP, _LINE = 24, 28, 33
_TALLEST = 1500  # Neither the notes nor a row with its legends is taller.


@dataclass(frozen=True)
class Axis:
    name: str
    start: int  # The coordinate of the first cell.
    cells: int
    upward: bool = False
    chunks: Sequence[int] = ()  # If they lie apart, the coordinates at which they start.
    skipped: int = 0  # So many cells of the data come before the first that is shown.

    def part(self, skipped: int, cells: int) -> "Axis":
        return Axis(self.name, self.start + skipped, cells, self.upward, skipped=skipped)

    def index(self, at: int) -> int:
        """Return the cell that has this coordinate."""
        if not self.chunks:
            return at - self.start
        chunk = bisect_right(self.chunks, at) - 1
        return chunk * self.cells // len(self.chunks) + at - self.chunks[chunk]

    def ticks(self, most: int) -> Sequence[int]:
        """Round coordinates: on chunk borders if the axis is long enough."""
        if self.chunks:
            return self.chunks[:: -(-len(self.chunks) // most)]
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

    def crop(self, cells: NDArray[Any]) -> NDArray[Any]:
        return cells[tuple(slice(a.skipped, a.skipped + a.cells) for a in (self.across, self.down))]

    def sample(self, cells: NDArray[Any]) -> NDArray[Any]:
        return self._upright(self.crop(cells)[np.ix_(*self._starts())])

    def pool(self, cells: NDArray[Any]) -> NDArray[Any]:
        """The largest cell under each pixel, so that scaling down loses no change."""
        cells = self.crop(cells)
        for axis, starts in enumerate(self._starts()):
            cells = np.maximum.reduceat(cells, starts, axis)
        return self._upright(cells)

    def box(self, across: int, down: int, width: int = 1, depth: int = 1) -> Box:
        """The pixels of a rectangle of cells, given in coordinates."""
        wide, high = self.size
        x, y = self.across.index(across), self.down.index(down)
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
class Entry:
    """One line of a legend."""

    swatch: Image.Image | None
    label: str
    lead: str = ""  # Stands before the swatch: the low end of a scale.


@dataclass(frozen=True)
class PanelRow:
    """Before, after and changes; or the one panel there is, with its legends beside it."""

    frame: Frame
    panels: Sequence[Image.Image]
    legend: Sequence[Entry]  # Of the content.
    marks: Sequence[Entry]  # Of the changes.
    subject: str = ""  # It follows each panel's title.


@dataclass(frozen=True)
class Figure:
    title: str
    notes: Sequence[str]
    rows: Sequence[PanelRow]


def legible(text: str, limit: int = 40) -> str:
    """Users' text, short and in ASCII, which is all that the built-in font is sure to have."""
    if len(text := masked(text)) > limit:
        text = text[:limit] + text[limit:][-limit:]
    text = text.encode("unicode_escape").decode()
    # Both ends stay: block states and generated names often differ only at the last.
    return text if len(text) <= limit else f"{text[: limit // 2]}...{text[3 - limit // 2 :]}"


def png(figure: Figure, sides: tuple[str, str]) -> bytes:
    """Draw the figure, with `sides` as the titles of the old and the new side."""
    ticks = (tick for row in figure.rows for tick in row.frame.down.ticks(8))
    left = _EDGE + 12 + max((_width(_label(tick), _SMALL) for tick in ticks), default=0)
    columns = max(2, *(len(row.panels) for row in figure.rows))
    sheet = _Sheet(left + columns * (SIDE + _GAP), _TALLEST * (1 + len(figure.rows)))
    y = sheet.paragraph(figure.title, _EDGE, _TITLE) + 4
    for note in figure.notes:
        y = sheet.paragraph(note, y, _TEXT)
    for row in figure.rows:
        y = sheet.row(row, (*sides, "Changes")[len(row.panels) == 1 :], left, y + 18)
    file = io.BytesIO()
    sheet.image.crop((0, 0, sheet.image.width, y + _EDGE // 2)).save(file, "PNG")
    return file.getvalue()


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def _label(tick: int) -> str:
    return legible(str(tick), 14)


def _width(text: str, size: int) -> int:
    return round(_font(size).getlength(text))


class _Sheet:
    """Is drawn on from the top down, and cut to its height at the end."""

    def __init__(self, width: int, height: int) -> None:
        self.image = Image.new("RGB", (width, height), PAPER)
        self._draw = ImageDraw.Draw(self.image)

    def paragraph(self, text: str, y: int, size: int) -> int:
        line = ""
        for word in text.split(" "):
            if line and _width(line + word, size) > self.image.width - 2 * _EDGE:
                self._text(line, _EDGE, y, size)
                line, y = "", y + size + 10
            line += word + " "
        self._text(line, _EDGE, y, size)
        return y + size + 10

    def row(self, row: PanelRow, titles: Sequence[str], left: int, y: int) -> int:
        top = y + _HEADING + 12
        for x, title, image in zip(count(left, SIDE + _GAP), titles, row.panels):
            self._text(title + row.subject, x, y, _HEADING)
            self._paste(image, x, top)
            self._across(row.frame, x, top + image.height)
        self._down(row.frame, left, top)
        below = top + row.frame.size[1] + _LINE + 14
        if len(row.panels) == 1:
            x = left + SIDE + _GAP
            end = self._legend(row.marks, x, top, SIDE)
            return max(below, self._legend(row.legend, x, end + _LINE // 2, SIDE))
        return max(
            self._legend(row.legend, left, below, 2 * SIDE + _GAP),
            self._legend(row.marks, left + 2 * (SIDE + _GAP), below, SIDE, flow=False),
        )

    def _text(self, text: str, x: int, y: int, size: int = _TEXT) -> None:
        self._draw.text((x, y), text, FAINT if size == _SMALL else INK, _font(size))

    def _paste(self, image: Image.Image, x: int, y: int) -> None:
        self.image.paste(image, (x, y))
        self._draw.rectangle((x - 1, y - 1, x + image.width, y + image.height), outline=FAINT)

    def _across(self, frame: Frame, x: int, y: int) -> None:
        axis, end = frame.across, x + frame.size[0]
        widest = 30 + max(_width(_label(tick), _SMALL) for tick in (axis.start, *axis.ticks(8)))
        name = end - _width(axis.name, _TEXT)
        self._text(axis.name, name, y + 6)
        for tick in axis.ticks(max(1, frame.size[0] // widest)):
            left, _, right, _ = frame.box(tick, frame.down.start)
            at, label = x + (left + right) // 2, _label(tick)
            half = _width(label, _SMALL) // 2
            self._draw.line((at, y, at, y + 6), FAINT, 2)
            if max(x, at - half) + 2 * half + 8 < name:
                self._text(label, max(x, at - half), y + 8, _SMALL)

    def _down(self, frame: Frame, x: int, y: int) -> None:
        axis = frame.down
        self._text(axis.name, x - 12 - _width(axis.name, _TEXT), y - 34)
        for tick in axis.ticks(min(8, frame.size[1] // 40)):
            _, top, _, bottom = frame.box(frame.across.start, tick)
            at, label = y + (top + bottom) // 2, _label(tick)
            self._draw.line((x - 7, at, x - 1, at), FAINT, 2)
            self._text(label, x - 12 - _width(label, _SMALL), at - 12, _SMALL)

    def _legend(
        self, entries: Sequence[Entry], left: int, y: int, room: int, *, flow: bool = True
    ) -> int:
        x = left
        for entry in entries:
            lead = _width(entry.lead, _TEXT) + 9 if entry.lead else 0
            start = lead + (entry.swatch.width + 9 if entry.swatch else 0)
            width = start + _width(entry.label, _TEXT)
            if x > left and (not flow or x + width > left + room):
                x, y = left, y + _LINE
            self._text(entry.lead, x, y)
            if entry.swatch:
                self._paste(entry.swatch, x + lead, y + 2)
            self._text(entry.label, x + start, y)
            x += width + _GAP
        return y + _LINE
