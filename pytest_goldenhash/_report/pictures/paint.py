"""Paints the panels for before, after and changes, and the legends that explain them."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from .colours import Colour, colours, plain, rgb
from .figure import INK, PAPER, SIDE, SWATCH, Box, Frame, LegendEntry, PanelRow, legible

Pixels = NDArray[Any]  # [row, column, channel], from 0 to 255.

# A mark is a cell's kind of change. Where cells share a pixel, the highest mark is drawn.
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
_DOTS = rgb("ffffff"), rgb("54545c")
_BLANK = np.zeros((SWATCH, SWATCH, 3)), np.ones((SWATCH, SWATCH), np.bool_)
_MAX_ENTRIES, _MAX_ENTRIES_OF_CARD = 18, 6
_DOT = 7  # Pixels across the smallest mark, when marks are few.
_MAX_OUTLINES = 12  # More outlines would hide the changes that they point out.


@dataclass(frozen=True)
class Drawing:
    """The old and new pixels of one 2D view, with a code for each cell's kind of change."""

    sides: Sequence[Pixels]
    legend: Sequence[LegendEntry]
    marks: NDArray[np.uint8]
    labels: Mapping[int, str]  # What each mark means.
    summary: str = ""  # It says what changed most.
    strength: NDArray[Any] | None = None  # From 0 to 1 for each cell; weaker marks are paler.
    has_backdrop: bool = False  # The marks lie over a pale copy of the new side.


def paint_names(
    frame: Frame,
    sides: Sequence[NDArray[Any]],
    names: Sequence[str],
    changed: NDArray[np.bool_],
    shared: Mapping[str, Colour] | None,
) -> tuple[list[Pixels], list[LegendEntry]]:
    """Return the pixels of an old and a new grid of names, such as block types, and a legend.

    The cells of both `sides` index `names`. The legend lists the names in `changed` cells first,
    then others by area, up to a limit. `shared` has the colours, if several drawings share them.
    """
    sampled = [frame.sample(side) for side in sides]
    area = np.bincount(np.ravel(sampled), minlength=len(names))
    weight = area / area.sum() + np.bincount(
        np.ravel([s[changed] for s in sides]), None, len(names)
    )
    ranking = defaultdict[str, float](float)
    for number in (np.flatnonzero(weight[1:]) + 1).tolist():
        ranking[plain(names[number])] += weight[number]
    chosen = shared or colours(ranking)
    ranked = sorted(ranking, key=lambda name: (-ranking[name], name))
    most = _MAX_ENTRIES if frame.side == SIDE else _MAX_ENTRIES_OF_CARD
    legend = [LegendEntry(swatch(chosen[name]), legible(name, 32)) for name in ranked[:most]]
    if len(ranked) > most:
        legend.append(LegendEntry(None, f"and {len(ranked) - most:,} more"))
    table = np.array([chosen.get(plain(name), INK) for name in names], np.uint8)
    return [table.take(side, axis=0) for side in sampled], legend


def commonest(was: NDArray[Any], now: NDArray[Any], names: Sequence[str], most: int = 3) -> str:
    """Return a phrase for the commonest changes between two grids, such as "stone to air (12)".

    The cells of `was` and `now` are indexes into `names`. Up to `most` changes are named.
    """
    pairs = Counter(zip(was[was != now].tolist(), now[was != now].tolist(), strict=True))
    said = [f"{transition(names[a], names[b])} ({n:,})" for (a, b), n in pairs.most_common(most)]
    return ", ".join(said) + (", and others" if len(pairs) > most else "")


def _striped(
    pixels: Pixels, unknown: NDArray[np.bool_], stripes: tuple[Colour, Colour]
) -> Image.Image:
    """Return the pixels as an image, with stripes where the content is unknown."""
    pixels = pixels.clip(0, 255).astype(np.uint8)
    rows, columns = unknown.nonzero()
    pixels[rows, columns] = np.array(stripes, np.uint8)[(rows + columns) % 12 // 9]
    return Image.fromarray(pixels)


def _dotted(image: Image.Image, where: NDArray[np.bool_]) -> Image.Image:
    """Return the image with dots on blank paper over the pixels that `where` masks."""
    pixels, (rows, columns) = np.array(image), where.nonzero()
    is_dot = (rows % 8 < 2) & (columns % 8 < 2)
    pixels[rows, columns] = np.array(_DOTS, np.uint8)[is_dot.astype(np.intp)]
    return Image.fromarray(pixels)


def transition(old: str, new: str) -> str:
    """Return "old to new" for two blocks, showing `[properties]` only if nothing else differs."""
    if plain(old) != plain(new):
        old, new = plain(old), plain(new)
    return " to ".join(legible(name.removeprefix("minecraft:"), 48) for name in (old, new))


def swatch(colour: Colour) -> Image.Image:
    return Image.new("RGB", (SWATCH, SWATCH), colour)


def _changes(
    frame: Frame, drawing: Drawing, backdrop: Pixels | None, gaps: NDArray[np.bool_]
) -> tuple[Image.Image, list[LegendEntry]]:
    """Return an image that colours each cell by its kind of change, and a legend with counts.

    Unchanged cells show a pale `backdrop`, if given. The cells that `gaps` masks are not counted.
    """
    marks, strength = drawing.marks, drawing.strength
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
    counts = np.bincount(frame.crop(marks)[~frame.crop(gaps)], minlength=MORE + 1)
    legend = [
        LegendEntry(swatch(MARKS[mark]), f"{label}: {counts[mark]:,}")
        for mark, label in drawing.labels.items()
        if counts[mark]
    ]
    if counts[UNCOMPARED]:
        legend.append(
            LegendEntry(_striped(*_BLANK, _LOUD_STRIPES), "in a differing chunk, but not compared")
        )
    if counts[SAME]:
        legend.append(LegendEntry(swatch(MARKS[SAME]), "unchanged"))
    return _striped(pixels, unknown & ~marked, _LOUD_STRIPES), legend


def _highlight(
    images: Sequence[Image.Image], shape: str, boxes: Sequence[Box], label: str
) -> LegendEntry:
    """Draw a "rectangle" or "ellipse" on the images around each box. Return its legend entry.

    The outline is dark on light, so that it shows on any terrain.
    """
    sample, width = swatch(MARKS[SAME]), 3 if shape == "ellipse" else 2
    for image, (left, top, right, bottom) in [
        *product(images, boxes),
        (sample, (3, 3, SWATCH - 3, SWATCH - 3)),
    ]:
        for colour, grow, thickness in ((PAPER, width, 2 * width), (INK, 1, width)):
            corners = left - grow, top - grow, right + grow - 1, bottom + grow - 1
            getattr(ImageDraw.Draw(image), shape)(corners, outline=colour, width=thickness)
    return LegendEntry(sample, label)


def _spread(pixels: NDArray[Any], reach: int) -> NDArray[Any]:
    """Return for each pixel the largest value within `reach` of it."""
    for _ in range(2):
        padded = np.pad(pixels, ((reach, reach), (0, 0)))
        pixels = np.max([padded[at : at + len(pixels)] for at in range(2 * reach + 1)], axis=0).T
    return pixels


def row(
    frame: Frame,
    drawing: Drawing,
    unknown: Sequence[NDArray[np.bool_]],
    gaps: NDArray[np.bool_],
    outlines: Sequence[Box],
    first: tuple[int, int, str] | None,
) -> PanelRow:
    """Return the images of `drawing` for before, after and changes, with their legends.

    `unknown` has a mask of the cells of unknown content for the old side and one for the new. With
    only the new side's mask, only that side is drawn. `gaps` masks the cells with no chunk,
    `outlines` has the pixel boxes of differing chunks, and `first` is a cell to circle, as
    `(across, down, label)`.
    """
    hidden, changed = list(map(frame.sample, unknown)), len(unknown) == 2
    sides = zip(drawing.sides[-len(hidden) :], hidden, strict=True)
    images, legend = [_striped(*side, _GREY_STRIPES) for side in sides], [*drawing.legend]
    marks: list[LegendEntry] = []
    if np.any(hidden):
        legend.append(LegendEntry(_striped(*_BLANK, _GREY_STRIPES), "content unknown"))
    if changed:
        backdrop = np.where(hidden[1][..., None], 130, drawing.sides[1])
        image, marks = _changes(frame, drawing, backdrop if drawing.has_backdrop else None, gaps)
        images.append(image)
    if (empty := frame.sample(gaps)).any():
        images = [_dotted(image, empty) for image in images]
        marks.append(LegendEntry(_dotted(swatch(PAPER), _BLANK[1]), "no chunk to compare"))
    if outlines and (len(outlines) <= _MAX_OUTLINES or not changed):
        marks.append(_highlight(images[-1:], "rectangle", outlines, "a chunk that differs"))
    if first is not None:
        left, top, right, bottom = frame.box(*first[:2])
        x, y = (left + right) // 2, (top + bottom) // 2
        reach = max(13, round(0.75 * max(right - left, bottom - top)) + 5)
        marks.append(
            _highlight(images, "ellipse", [(x - reach, y - reach, x + reach, y + reach)], first[2])
        )
    return PanelRow(frame, images, legend, marks)
