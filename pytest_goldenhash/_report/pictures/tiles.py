"""One layer of a scene: what can be drawn of its chunks, where they lie, and cuts through them."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..._baseline.chunks import WINDOW
from ..._baseline.extent import Key, count
from ..._changes.grids import (
    LEAST_LIST,
    characters,
    flattened,
    grid_of_names,
    is_image,
    map_lines,
)
from ..._changes.scene import Captions, Scene
from ..._changes.walk import unequal
from ..._hashing.stream.keyed import Keyed
from ..._hashing.stream.wire import Record
from .figure import Axis, Frame, PanelRow
from .paint import SAME, UNCOMPARED, row

_OPAQUE = 255
# Past either of these, fewer chunks are drawn. The first allows 17 by 17 of Minecraft's.
_MAX_CELLS = 32 << 20
_MAX_COLUMNS = 2 << 20
_MAX_SIDE = 136  # That leaves four pixels for each chunk.
_MOST_KINDS = 24  # Integers with no more values than this are taken for ids, not for amounts.


def grid_of(value: object, axes: str | None) -> tuple[Any, str] | None:
    """With 2 or 3 dimensions, and what it is: "text", "image", or "" for a plain grid.

    An image has one number for each pixel.
    """
    if isinstance(value, Record) and value.name == "#image":
        value = dict(value.fields)["colours"]
    if (lines := map_lines(value)) and (
        isinstance(value, str) or min(len(lines), len(lines[0])) >= LEAST_LIST
    ):
        return characters(lines), "text"
    if isinstance(value, np.ndarray) and is_image(value.shape, value, axes):
        pixels = np.full((*value.shape[:2], 4), _OPAQUE, np.uint8)
        pixels[..., : value.shape[2]] = value
        return pixels.view("<u4")[..., 0], "image"
    value = grid_of_names(value) or _from_lists(value)
    if isinstance(value, np.ndarray) and value.dtype.kind == "b":
        value = Keyed(value.astype(np.uint8), ["False", "True"])
    numbers = isinstance(value, np.ndarray) and value.dtype.kind in "iuf"
    drawable = (numbers or isinstance(value, Keyed)) and len(shape_of(value)) in (2, 3)
    return (value, "") if drawable and 0 not in shape_of(value) else None


def rearranged(grid: Any, how: Callable[..., Any], *arguments: Any) -> Any:
    """Apply a numpy function to the cells of an array or a `Keyed`."""
    if isinstance(grid, Keyed):
        return Keyed(how(grid.ids, *arguments), grid.palette)
    return how(grid, *arguments)


def _from_lists(value: object) -> object:
    cells, shape = flattened(value)
    kinds = set(map(type, cells))
    if len(shape) > 1 and min(shape) >= LEAST_LIST and kinds in ({bool}, {int}, {float}):
        return np.array(cells).reshape(shape)
    return value


@dataclass(frozen=True)
class Tiles:
    """A rectangle of chunks. `old` and `new` hold the layer where it is known and fits."""

    xs: Sequence[int]  # Each is a range, unless the chunks lie far apart.
    zs: Sequence[int]
    shape: tuple[int, ...]  # Of one chunk: x comes first and z last.
    old: Mapping[Key, Any]
    new: Mapping[Key, Any]
    differing: frozenset[Key]
    misfits: bool  # Some content is known, but is of another shape or kind.

    @property
    def compared(self) -> list[Key]:
        """The differing chunks with both sides."""
        return sorted(key for key in self.differing if key in self.old and key in self.new)

    @property
    def is_whole(self) -> bool:
        return isinstance(self.xs, range) and isinstance(self.zs, range)

    def frame(self, across: str = "x", down: str = "z") -> Frame:
        return Frame(_axis(across, self.xs, self.shape[0]), _axis(down, self.zs, self.shape[-1]))

    def join(self, planes: Mapping[Key, Any], fill: object, dtype: DTypeLike) -> NDArray[Any]:
        """One [x, z] array from an array or a number for each chunk."""
        width, depth = self.shape[0], self.shape[-1]
        whole = np.full((len(self.xs), width, len(self.zs), depth), fill, dtype)
        for (x, z), plane in planes.items():
            whole[self.xs.index(x), :, self.zs.index(z)] = plane
        return whole.reshape(len(self.xs) * width, -1)

    def marks(self, compared: Mapping[Key, Any]) -> NDArray[np.uint8]:
        """Join the marks. A chunk whose hash is as it was is unchanged, even if it is unknown."""
        return self.join(dict.fromkeys(self.differing, UNCOMPARED) | dict(compared), SAME, np.uint8)

    def row(
        self, frame: Frame, content: Any, changed: Any, *, outlined: bool = True, **options: Any
    ) -> PanelRow:
        """Call `paint.row` with what is unknown, and the outlines of the chunks that differ."""
        unknown = [self.join(dict.fromkeys(s, False), True, np.bool_) for s in (self.old, self.new)]
        width, depth = self.shape[0], self.shape[-1]
        if outlined and len(self.xs) * len(self.zs) > 1:
            corners = ((x * width, z * depth) for x, z in sorted(self.differing))
            options["outlines"] = [self.frame().box(*at, width, depth) for at in corners]
        return row(frame, content, unknown, changed if self.compared else None, **options)

    def notes(self, captions: Captions, *, with_lead: bool = True) -> Iterator[str]:
        lacking = len(self.differing) - len(self.compared)
        shown = count(
            len(self.xs) * len(self.zs) if self.is_whole else len({*self.new, *self.differing}),
            "chunk",
        )
        if with_lead:
            yield captions.lead.format(differing=len(self.differing), shown=shown)
        if not self.is_whole:
            yield "The chunks lie apart, and are drawn side by side."
        if self.misfits:
            yield "What has another shape or kind than the new side cannot be drawn or compared."
        elif not self.compared:
            yield "The old side is unknown, so this cannot show what changed, only how it is now."
        elif lacking:
            yield f"One side is unknown for {count(lacking, 'differing chunk')}."


def _axis(name: str, chunks: Sequence[int], size: int) -> Axis:
    starts = () if isinstance(chunks, range) else [chunk * size for chunk in chunks]
    return Axis(name, chunks[0] * size, len(chunks) * size, chunks=starts)


def shape_of(layer: Any) -> tuple[int, ...]:
    return tuple((layer.ids if isinstance(layer, Keyed) else layer).shape)


def tiles(scene: Scene, read: Callable[[Mapping[str, Any]], Any]) -> Tiles | None:
    """`read` gives the layer from a chunk's content, or None if that cannot be drawn."""
    old, new = ({key: read(side[key]) for key in side} for side in (scene.old, scene.new))
    drawable = [key for key in sorted(scene.differing) if new.get(key) is not None]
    if not drawable:
        return None
    first = first_chunk(scene)
    focus = first if first is not None and first in drawable else drawable[0]
    model, shape = new[focus], shape_of(new[focus])
    wanted = {*old, *new, *scene.differing}
    for side in range(
        max(1, min(_MAX_SIDE, math.isqrt(_MAX_COLUMNS // (shape[0] * shape[-1])))), 0, -1
    ):
        xs, zs = (_around(focus[axis], {key[axis] for key in wanted}, side) for axis in (0, 1))
        inside = wanted.intersection(product(xs, zs))
        if len(inside) * math.prod(shape) <= _MAX_CELLS:
            break

    def fits(key: Key, layer: Any) -> bool:
        return key in inside and type(layer) is type(model) and shape_of(layer) == shape

    was, now = ({k: layer for k, layer in side.items() if fits(k, layer)} for side in (old, new))
    misfits = len(was) + len(now) < len(inside & old.keys()) + len(inside & new.keys())
    return Tiles(xs, zs, shape, was, now, scene.differing & inside, misfits)


def first_chunk(scene: Scene) -> Key | None:
    first = scene.first
    if first is None or scene.min_y is None or not first.in_world:
        return first.chunk and (first.chunk[0], first.chunk[-1]) if first else None
    width, _, depth = shape_of(next(iter(scene.new.values()))["blocks"])
    return first.at[0] // width, first.at[2] // depth


def _around(middle: int, wanted: set[int], most: int) -> Sequence[int]:
    """Return so many coordinates near `middle`. Gaps are closed if they would take much room."""
    whole, ordered = range(min(wanted), max(wanted) + 1), sorted(wanted)
    every = whole if len(whole) <= max(2 * WINDOW + 1, len(wanted)) else ordered
    start = max(0, min(every.index(middle) - most // 2, len(every) - most))
    return every[start : start + most]


def cuts(
    layer: Tiles, letters: str, floor: int
) -> tuple[list[tuple[str, Tiles, Frame]], list[str]]:
    """The level and the upright plane in which the most cells changed, each with its title.

    `floor` counts the chunks below these.
    """
    width, height, depth = layer.shape
    moved = {key: unequal(layer.old[key], layer.new[key]) for key in layer.compared}
    by_level = sum((mask.sum(axis=(0, 2)) for mask in moved.values()), np.zeros(height, int))
    by_slice = np.zeros((len(layer.zs), depth), int)
    for (_, cz), mask in moved.items():
        by_slice[layer.zs.index(cz)] += mask.sum(axis=(0, 1))
    y = int(by_level.argmax()) if moved else height // 2
    row, z = divmod(int(by_slice.argmax()), depth) if moved else (len(layer.zs) // 2, depth // 2)
    cz, bottom = layer.zs[row], floor * height
    level = _cut(layer, {key: key for key in {*layer.old, *layer.new, *layer.differing}}, 1, y)
    in_row = {(cx, cz): (cx, 0) for cx in layer.xs}
    upright = replace(_cut(layer, in_row, 2, z), zs=range(1))
    across = _axis(letters[0], layer.xs, width)
    planes = [
        (f", {letters[1]} = {bottom + y}", level, level.frame(letters[0], letters[2])),
        (
            f", {letters[2]} = {cz * depth + z}",
            upright,
            Frame(across, Axis(letters[1], bottom, height, upward=True)),
        ),
    ]
    total = count(int(by_level.sum()), "cell")
    notes = [f"{total} changed in all. The two cuts are those that hold the most."] if moved else []
    return [plane for plane in planes if plane[1].new], notes


def _cut(layer: Tiles, places: dict[Any, Any], axis: int, at: int) -> Tiles:
    old, new = (
        {places[key]: rearranged(side[key], np.take, at, axis) for key in side if key in places}
        for side in (layer.old, layer.new)
    )
    planes = [*old.values(), *new.values()]
    if planes and all(isinstance(p, np.ndarray) and p.dtype.kind in "iu" for p in planes):
        kinds = np.unique(planes)
        if len(kinds) <= _MOST_KINDS:
            names = list(map(str, kinds.tolist()))
            old, new = (
                {key: Keyed(np.searchsorted(kinds, ids), names) for key, ids in side.items()}
                for side in (old, new)
            )
    shape = tuple(size for index, size in enumerate(layer.shape) if index != axis)
    differing = frozenset(places[key] for key in layer.differing if key in places)
    return replace(layer, shape=shape, old=old, new=new, differing=differing)
