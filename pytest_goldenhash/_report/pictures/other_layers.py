"""Draws grids other than a `Chunk`'s blocks and biomes: heatmaps, maps of names, and images."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ..._baseline.extent import count
from ..._changes.grids import axes_of, grid_of, shape_of
from ..._changes.scene import Scene
from ..._changes.walk import unequal, walk
from ..._hashing.stream.keyed import Keyed
from .colours import RAMP, rgb
from .figure import (
    CARD_SIDE,
    SIDE,
    SWATCH,
    Axis,
    Card,
    Figure,
    Frame,
    LegendEntry,
    PanelRow,
    legible,
)
from .paint import LESS, MORE, REPLACED, SAME, Drawing, Pixels, swatch
from .sheet import card, chunks_to_show, colours_for, sheet_notes
from .tiles import Tiles, in_view, only_at, rearranged, tiles
from .tolerated import scene_to_draw

_LABELS = {MORE: "cells higher", LESS: "cells lower", REPLACED: "NaN, sign of zero or type"}
_OFF_SCALE = (
    ("NaN", np.isnan, rgb("e868d8")),
    ("+inf", np.isposinf, rgb("ffffff")),
    ("-inf", np.isneginf, rgb("7a1500")),
)
MAX_LAYERS = 4
_MOST_KINDS = 24  # Integers with no more values than this are taken for ids, not for amounts.
_DARK = 64  # An image with no value as high as this, such as a grid of small codes, looks black.
_ASSUMED = {
    2: '[x, z]; if it is [row, column], pass axes="zx"',
    3: '[x, y, z], with y up; if not, pass axes=, as in "zyx"',
}


def _heatmaps(layer: Tiles, frame: Frame) -> Drawing:
    compared = {key: _compare(layer.old[key], layer.new[key]) for key in layer.compared}
    gaps = layer.join({key: gap for key, (_, gap) in compared.items()}, 0, np.float64)
    finite = np.isfinite(gaps)
    largest = float(gaps.max(where=finite, initial=0))
    kind = "difference" if finite.all() else "finite difference"
    summary = ""
    if largest:
        summary = f"The largest {kind} is {largest:.4g}; smaller ones have paler marks."
    marks, strength = (
        layer.marks(lambda k: compared[k][0]),
        np.where(finite, gaps / (largest or 1), 1),
    )
    return Drawing(*_sides(layer, frame), marks, _LABELS, summary, strength)


def _compare(old: NDArray[Any], new: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return two arrays: each cell's kind of change, such as `MORE`, and the size of its change."""
    moved, higher, lower = unequal(old, new), new > old, new < old
    with np.errstate(all="ignore"):
        if "f" in (old.dtype.kind, new.dtype.kind):
            gap = np.abs(new.astype(np.float64) - old)
        else:  # Floats would lose a small step between large integers; wrapping keeps it exact.
            was, now = old.astype(np.uint64), new.astype(np.uint64)
            gap = np.where(higher, now - was, was - now)
    marks = np.select([higher, lower, moved], np.array([MORE, LESS, REPLACED], np.uint8), SAME)
    return marks, np.where(higher | lower, gap, 0)


def _sides(layer: Tiles, frame: Frame) -> tuple[list[Pixels], list[LegendEntry]]:
    """Return the old and the new heatmap, on one colour scale, and their legend."""
    arrays = [*layer.old.values(), *layer.new.values()]
    finite = (array[np.isfinite(array)] for array in arrays)
    ends = [end.item() for part in finite if part.size for end in (part.min(), part.max())]
    low, high = min(ends, default=0), max(ends, default=0)
    legend = [_scale(low, high)] if ends else []
    sides = [frame.sample(layer.join(side, low, np.float64)) for side in (layer.old, layer.new)]
    pixels = [_ramp(_fraction(side, low, high)) for side in sides]
    for label, test, colour in _OFF_SCALE:
        if any(test(array).any() for array in arrays):
            legend.append(LegendEntry(swatch(colour), label))
            for side, painted in zip(sides, pixels, strict=True):
                painted[test(side)] = colour
    return pixels, legend


def _fraction(values: NDArray[Any], low: float, high: float) -> NDArray[Any]:
    if float(low) == float(high):
        return np.full(values.shape, 0.5)
    size = float(max(abs(low), abs(high)))  # Dividing first keeps the span from overflowing.
    bottom, top = low / size, high / size
    return np.asarray((np.nan_to_num(values / size, posinf=0, neginf=0) - bottom) / (top - bottom))


def _ramp(fraction: NDArray[Any]) -> Pixels:
    stops = np.linspace(0, 1, len(RAMP))
    return np.stack(
        [np.interp(fraction, stops, part) for part in zip(*RAMP, strict=True)], -1
    ).astype(np.uint8)


def _scale(low: float, high: float) -> LegendEntry:
    """Return the legend's colour bar for values from `low` to `high`."""
    if low == high:
        return LegendEntry(swatch(RAMP[len(RAMP) // 2]), str(low))
    ends = [f"{end:.4g}" for end in (low, high)]
    if isinstance(low, int) or ends[0] == ends[1]:
        ends = [str(low), str(high)]
    bar = _ramp(np.tile(np.linspace(0, 1, 200), (SWATCH, 1)))
    return LegendEntry(Image.fromarray(bar), ends[1], lead=ends[0])


def layer_figures(scene: Scene, without: Sequence[str] = ()) -> Iterator[tuple[str, Figure]]:
    """Yield the name and figure of each grid in the output that differs, or may differ.

    At most `MAX_LAYERS` are drawn, and the names in `without` are skipped.
    """
    scene = scene_to_draw(scene)
    shown = [scene.new[key] for key in sorted(scene.differing) if key in scene.new]
    both = [key for key in scene.differing if key in scene.old and key in scene.new]

    def may_differ(name: str) -> bool:
        return not both or any(
            any(walk(scene.old[k].get(name), scene.new[k].get(name))) for k in both
        )

    room = MAX_LAYERS
    for name in dict.fromkeys(name for layers in shown for name in layers if name not in without):
        found = next(
            filter(None, (grid_of(layers.get(name), scene.axes) for layers in shown)), None
        )
        if room and found and may_differ(name) and (figure := _figure(scene, name, *found)):
            room -= 1
            yield name, figure


def _figure(scene: Scene, name: str, model: Any, kind: str) -> Figure | None:
    """Return the before-and-after figure of the output's grid `name`, or None if not drawable.

    `model` is one chunk's copy of that grid. `kind` is "text" for characters, "image" for RGBA
    pixels, "greys" for a greyscale image that is not 8-bit, or "" for any other array.
    """
    dimensions = len(shape_of(model))
    if kind:
        usual = "zx"
    elif dimensions == 2:
        usual = "xz"
    else:
        usual = "xyz"
    axes = usual if kind == "text" else axes_of(dimensions, scene.axes or usual) or usual
    if len(axes) != dimensions:
        return None

    def read(content: Mapping[str, Any]) -> Any:
        """Return a chunk's grid `name`, indexed [across, down] or [x, y, z].

        Return None if it is missing, or differs from the grid being drawn in its number of
        dimensions or its kind, such as text or an image.
        """
        grid, its_kind = grid_of(content.get(name), scene.axes) or (None, None)
        if its_kind != kind or len(shape_of(grid)) != dimensions:
            return None
        return rearranged(grid, np.transpose, [axes.index(letter) for letter in sorted(axes)])

    if (layer := tiles(scene, read)) is None:
        return None
    rows: list[PanelRow] = []
    cards: list[Card] = []
    if scene.is_scattered:
        layer = _only_this_layer(layer)
        cards = _cards(layer, scene, kind)
        notes = sheet_notes(scene, layer, cards)
    else:
        layer = _only_this_layer(in_view(scene, layer))
        rows, summary = _rows(layer, scene, kind)
        notes = [*layer.notes(tiled=scene.tiled), *filter(None, [summary])]
    if scene.tiled and not (scene.axes or kind):
        notes.append(f"The array is taken to be {_ASSUMED[dimensions]}.")
    elif not (scene.tiled or kind or dimensions == 3):
        notes.insert(0, "Element [i, j] is drawn i across and j down.")
    if not layer.compared and not layer.misfits and any(len(c) > 1 for c in scene.new.values()):
        notes.append(f"The difference may be in another {'layer' if scene.tiled else 'field'}.")
    if scene.tiled:
        noun = "Layer"
    elif kind in ("image", "greys"):
        noun = "Image"
    else:
        noun = "Array"
    return Figure(f"{noun} {legible(name)}", notes, rows, cards)


def _cards(layer: Tiles, scene: Scene, kind: str) -> list[Card]:
    """Return a captioned set of small panels for each of a few differing chunks, seen from above.

    Numbers get a colour scale for each chunk, while names share their colours. `kind` is "text",
    "image", "greys", or "" for a plain grid.
    """
    shown = chunks_to_show(scene, layer)
    layer, cards = replace(layer, colours=colours_for(map(layer.only, shown))), []
    for key in shown:
        (row, *_), _ = _rows(layer.only(key), scene, kind, CARD_SIDE)
        cards.append(card(scene, key, "From above", row))
    return cards


def _only_this_layer(layer: Tiles) -> Tiles:
    """Return a copy of one layer's grids that does not list as differing the chunks equal in it.

    Such chunks differ only in other layers. If no chunk would be left, all stay listed.
    """
    same = {key for key in layer.compared if not any(walk(layer.old[key], layer.new[key]))}
    return replace(layer, differing=layer.differing - same or layer.differing)


def _rows(layer: Tiles, scene: Scene, kind: str, side: int = SIDE) -> tuple[list[PanelRow], str]:
    """Return the rows of before-and-after panels for a layer, and a sentence on its changes.

    `kind` is "text", "image", "greys", or "" for a plain grid. `side` is a panel's size in pixels.
    """
    if len(layer.shape) == 3:
        return _cuts(layer, "xyz" if scene.tiled or scene.axes else "ijk", scene.floor, side)
    frame = layer.frame(side=side) if scene.tiled else layer.frame("i", "j")
    if kind and not scene.tiled:
        first, down = (1, "line") if kind == "text" else (0, "row")
        frame = Frame(Axis("column", first, layer.shape[0]), Axis(down, first, layer.shape[1]))
    drawing = _images(layer, frame) if kind == "image" else _draw(layer, frame)
    return [layer.row(frame, drawing)], drawing.summary


def _cuts(layer: Tiles, letters: str, floor: int, side: int) -> tuple[list[PanelRow], str]:
    """Draw the horizontal and the vertical slice of a 3D layer in which the most cells changed.

    Return a row of panels for each, and a summary. `letters` names the axes, as in "xyz". `floor`
    is the layer's y position, counted in chunks, and `side` is a panel's size in pixels.
    """
    (_, height, depth), by_level, by_slice = layer.shape, Counter[int](), Counter[int]()
    for key in layer.compared:
        moved = layer.unequal(key)
        by_level.update(dict(enumerate(moved.sum(axis=(0, 2)).tolist())))
        by_slice.update(dict(enumerate(moved.sum(axis=(0, 1)).tolist(), key[1] * depth)))
    y = max(by_level, key=by_level.__getitem__, default=height // 2)
    middle = min(layer.differing & layer.new.keys())[1] * depth + depth // 2
    z = max(by_slice, key=by_slice.__getitem__, default=middle)
    level, upright = layer.cut(1, y), layer.within(layer.xs, only_at(z // depth)).cut(2, z % depth)
    above = level.frame(letters[0], letters[2], side)
    up = Axis(letters[1], floor * height, height, upward=True)
    planes = [
        (f", {letters[1]} = {up.start + y}", _as_ids(level), above),
        (f", {letters[2]} = {z}", _as_ids(upright), Frame(above.across, up, side)),
    ]
    rows = [
        replace(plane.row(frame, _draw(plane, frame), outlined=False), subject=subject)
        for subject, plane, frame in planes
    ]
    if not by_level:
        return rows, ""
    total = count(by_level.total(), "cell")
    return rows, f"{total} changed in all. The two cuts are those that hold the most."


def _as_ids(layer: Tiles) -> Tiles:
    """Return a grid of integers as one of names, so that each value is coloured as a category.

    A layer with over `_MOST_KINDS` distinct integers, or with other values, is returned unchanged.
    """
    planes = [*layer.old.values(), *layer.new.values()]
    is_whole = all(isinstance(p, np.ndarray) and p.dtype.kind in "iu" for p in planes)
    if not is_whole or len(kinds := np.unique(planes)) > _MOST_KINDS:
        return layer
    return layer.mapped(lambda _, ids: Keyed(np.searchsorted(kinds, ids), list(map(str, kinds))))


def _draw(layer: Tiles, frame: Frame) -> Drawing:
    if not isinstance(next(iter(layer.new.values())), Keyed):
        return _heatmaps(layer, frame)
    marks = layer.marks(lambda key: layer.unequal(key) * REPLACED)
    drawing = layer.draw_names(frame, marks, {REPLACED: "cells changed"})
    return replace(drawing, summary=drawing.summary and f"Cells that changed: {drawing.summary}.")


def _images(layer: Tiles, frame: Frame) -> Drawing:
    """Return the old and new RGBA image in `layer`, drawn over white, with changed pixels marked.

    If both images are nearly black, each colour channel is brightened.
    """
    old, new = (layer.join(side, 0, "<u4") for side in (layer.old, layer.new))
    brightest = np.maximum(_channels(old), _channels(new))[..., :3].max(axis=(0, 1))
    gain, legend = np.ones(3), []
    if 0 < brightest.max() < _DARK:
        gain = 255 / brightest.clip(1)
        legend = [LegendEntry(None, f"brightened: no value is over {brightest.max()}")]

    def pixels(packed: NDArray[Any]) -> Any:
        rgba = _channels(frame.sample(packed)).astype(np.float32)
        return 255 + (rgba[..., :3] * gain - 255) * rgba[..., 3:] / 255  # Over white.

    sides = [pixels(old), pixels(new)]
    marks = layer.marks(lambda key: layer.unequal(key) * REPLACED)
    return Drawing(sides, legend, marks, {REPLACED: "pixels changed"}, has_backdrop=True)


def _channels(packed: NDArray[Any]) -> NDArray[np.uint8]:
    """Split each 32-bit pixel into its red, green, blue and alpha, along a new last axis."""
    return np.ascontiguousarray(packed)[..., None].view(np.uint8)
