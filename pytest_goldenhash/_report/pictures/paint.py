"""The pixels of the panels for before, after and changes, and the legend that explains them."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from ..._hashing.stream.keyed import Keyed
from .colours import Colour, colours, plain, rgb
from .figure import INK, PAPER, SWATCH, Box, Entry, Frame, PanelRow, legible

Pixels = NDArray[Any]  # [row, column, channel], from 0 to 255.
UNKNOWN = 0  # In an array of names.

# Marks. Where cells share a pixel the higher one shows.
SAME, UNCOMPARED, BIOME, HIDDEN, REPLACED, LESS, MORE = range(7)
MARKS = {
    SAME: rgb("e6e6e6"),
    BIOME: rgb("4fb4f0"),
    HIDDEN: rgb("f0b400"),
    REPLACED: rgb("1a1a1a"),
    LESS: rgb("1560bd"),
    MORE: rgb("c8480a"),
}
_GREY_STRIPES = rgb("ffffff"), rgb("77777f")
_LOUD_STRIPES = rgb("ffe14d"), rgb("1a1a1a")
_BLANK = np.zeros((SWATCH, SWATCH, 3)), np.ones((SWATCH, SWATCH), np.bool_)
_MAX_ENTRIES = 18
_DOT = 7  # Pixels across the smallest mark, when marks are few.
_MAX_OUTLINES = 12  # More of them would hide the marks that they are to lead the eye to.


class Names:
    """Numbers the names of one picture, so that chunks with their own palettes can be joined."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}

    def number(self, layer: Keyed, ids: NDArray[Any]) -> NDArray[np.int32]:
        """`ids` are some cells of `layer`."""
        used = np.flatnonzero(np.bincount(ids.ravel().astype(np.intp)))
        table = np.zeros(used[-1] + 1, np.int32)
        table[used] = [
            self._numbers.setdefault(str(layer.palette[i]), len(self._numbers) + 1)
            for i in used.tolist()
        ]
        return np.asarray(table[ids])

    def spelled(self) -> list[str]:
        return ["", *self._numbers]

    def paint(
        self, frame: Frame, sides: Sequence[NDArray[Any]], changed: NDArray[np.bool_] | None = None
    ) -> tuple[list[Pixels], list[Entry]]:
        """The legend leads with the names in `changed` cells, then goes by area."""
        spelled, sampled = self.spelled(), [frame.sample(side) for side in sides]
        area = sum(np.bincount(side.ravel(), minlength=len(spelled)) for side in sampled)
        weight = np.asarray(area, np.float64) / np.sum(area)
        for side in sides if changed is not None else ():
            weight += np.bincount(side[changed], minlength=len(spelled))
        shown = {i: plain(spelled[i]) for i in np.flatnonzero(weight).tolist() if i != UNKNOWN}
        chosen = colours(shown.values())
        table = np.zeros((len(spelled), 3), np.uint8)
        ranking = defaultdict[str, float](float)
        for number, name in shown.items():
            table[number] = chosen[name]
            ranking[name] += weight[number]
        ranked = sorted(ranking, key=lambda name: (-ranking[name], name))
        legend = [Entry(swatch(chosen[name]), legible(name, 32)) for name in ranked[:_MAX_ENTRIES]]
        if len(ranked) > _MAX_ENTRIES:
            legend.append(Entry(None, f"and {len(ranked) - _MAX_ENTRIES:,} more"))
        return [table.take(side, axis=0) for side in sampled], legend

    def commonest(self, was: NDArray[Any], now: NDArray[Any], most: int = 3) -> str:
        """The commonest transitions between two lists of cells, in words."""
        spelled, moved = self.spelled(), was != now
        pairs = was[moved].astype(np.int64) * len(spelled) + now[moved]
        codes, counts = np.unique(pairs, return_counts=True)
        said = []
        for at in np.argsort(-counts, kind="stable")[:most]:
            old, new = (spelled[i] for i in divmod(int(codes[at]), len(spelled)))
            said.append(f"{transition(old, new)} ({counts[at]:,})")
        return ", ".join(said) + (", and others" if len(codes) > most else "")


def _striped(
    pixels: Pixels, unknown: NDArray[np.bool_], stripes: tuple[Colour, Colour]
) -> Image.Image:
    """Return the pixels as an image, with stripes where the content is unknown."""
    pixels = pixels.clip(0, 255).astype(np.uint8)
    rows, columns = unknown.nonzero()
    pixels[rows, columns] = np.array(stripes, np.uint8)[(rows + columns) % 12 // 9]
    return Image.fromarray(pixels)


def transition(old: str, new: str) -> str:
    """Properties are spelled out only when nothing else tells the two apart."""
    if plain(old) != plain(new):
        old, new = plain(old), plain(new)
    return " to ".join(legible(name.removeprefix("minecraft:"), 48) for name in (old, new))


def swatch(colour: Colour) -> Image.Image:
    return Image.new("RGB", (SWATCH, SWATCH), colour)


def changes(
    frame: Frame,
    marks: NDArray[np.uint8],
    labels: dict[int, str],
    backdrop: Pixels | None = None,
    strength: NDArray[Any] | None = None,
) -> tuple[Image.Image, list[Entry]]:
    """Marks over a pale copy of `backdrop`. `strength`, from 0 to 1, fades the weaker ones."""
    pooled = frame.pool(marks)
    unknown = pooled == UNCOMPARED
    force = None if strength is None else frame.pool(strength)
    cell = min(frame.size[0] / frame.across.cells, frame.size[1] / frame.down.cells)
    if cell < _DOT and np.count_nonzero(pooled > UNCOMPARED) < pooled.size / 200:
        reach = int(_DOT - cell + 1) // 2
        pooled = _spread(np.where(unknown, SAME, pooled), reach)
        force = None if force is None else _spread(force, reach)
    table = np.array([MARKS.get(mark, MARKS[SAME]) for mark in range(MORE + 1)], np.float32)
    pixels, marked = table.take(pooled, axis=0), pooled > UNCOMPARED
    if force is not None:
        pixels += (255 - pixels) * (0.55 * (1 - force) * (pooled >= LESS))[..., None]
    if backdrop is not None:
        pale = 205 + backdrop @ np.array([0.06, 0.11, 0.02], np.float32)
        pixels = np.where(marked[..., None], pixels, pale[..., None])
    counts = [np.count_nonzero(marks == mark) for mark in range(MORE + 1)]
    legend = [
        Entry(swatch(MARKS[mark]), f"{label}: {counts[mark]:,}")
        for mark, label in labels.items()
        if counts[mark]
    ]
    if counts[UNCOMPARED]:
        legend.append(
            Entry(_striped(*_BLANK, _LOUD_STRIPES), "in a differing chunk, but not compared")
        )
    if counts[SAME]:
        legend.append(Entry(swatch(MARKS[SAME]), "unchanged"))
    return _striped(pixels, unknown & ~marked, _LOUD_STRIPES), legend


def _highlight(
    images: Sequence[Image.Image], shape: str, boxes: Sequence[Box], label: str
) -> Entry:
    """Draw the shape around each box, dark on light so that it shows on any terrain."""
    sample, width = swatch(MARKS[SAME]), 3 if shape == "ellipse" else 2
    for image, (left, top, right, bottom) in [
        *product(images, boxes),
        (sample, (3, 3, SWATCH - 3, SWATCH - 3)),
    ]:
        for colour, grow, thickness in ((PAPER, width, 2 * width), (INK, 1, width)):
            corners = left - grow, top - grow, right + grow - 1, bottom + grow - 1
            getattr(ImageDraw.Draw(image), shape)(corners, outline=colour, width=thickness)
    return Entry(sample, label)


def _spread(pixels: NDArray[Any], reach: int) -> NDArray[Any]:
    for _ in range(2):
        padded = np.pad(pixels, ((reach, reach), (0, 0)))
        pixels = np.max([padded[at : at + len(pixels)] for at in range(2 * reach + 1)], axis=0).T
    return pixels


def row(
    frame: Frame,
    content: tuple[Sequence[Any], Sequence[Entry]],
    unknown: Sequence[NDArray[np.bool_]],
    changed: tuple[Image.Image, Sequence[Entry]] | None,
    first: tuple[int, int, str] | None = None,
    outlines: Sequence[Box] = (),
    subject: str = "",
) -> PanelRow:
    """Lay out both sides and their changes; or the new side alone, if nothing was compared.

    `content` is the pixels of both sides, and `first` is a cell to ring, with its label.
    """
    sides = list(zip(content[0], map(frame.sample, unknown), strict=True))[changed is None :]
    images, legend = [_striped(*side, _GREY_STRIPES) for side in sides], list(content[1])
    if any(hidden.any() for _, hidden in sides):
        legend.append(Entry(_striped(*_BLANK, _GREY_STRIPES), "content unknown"))
    images, marks = ([*images, changed[0]], list(changed[1])) if changed else (images, [])
    if outlines and (len(outlines) <= _MAX_OUTLINES or not changed):
        marks.append(_highlight(images[-1:], "rectangle", outlines, "a chunk that differs"))
    if first is not None:
        left, top, right, bottom = frame.box(*first[:2])
        x, y = (left + right) // 2, (top + bottom) // 2
        reach = max(13, round(0.75 * max(right - left, bottom - top)) + 5)
        marks.append(
            _highlight(images, "ellipse", [(x - reach, y - reach, x + reach, y + reach)], first[2])
        )
    return PanelRow(frame, images, legend, marks, subject)
