"""Arranges one layer of many chunks, such as their blocks, side by side so that it can be drawn."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..._baseline.extent import Key, count
from ..._changes.grids import shape_of
from ..._changes.scene import Scene
from ..._changes.walk import unequal
from ..._hashing.stream.keyed import Keyed
from .colours import Colour
from .figure import SIDE, Axis, Frame, PanelRow
from .paint import SAME, UNCOMPARED, Drawing, commonest, paint_names, row

# Past either of these, fewer chunks are drawn. The first allows 17 by 17 of Minecraft's.
_MAX_CELLS = 32 << 20
_MAX_COLUMNS = 2 << 20
_MAX_SIDE = 136  # That leaves four pixels for each chunk.


def rearranged(grid: Any, how: Callable[..., Any], *arguments: Any) -> Any:
    """Return `how(grid, *arguments)`. For a `Keyed`, apply it to the ids and keep the palette."""
    if isinstance(grid, Keyed):
        return Keyed(how(grid.ids, *arguments), grid.palette)
    return how(grid, *arguments)


@dataclass(frozen=True)
class Tiles:
    """The old and new grids of one layer, such as the blocks, for a rectangle of chunks.

    `old` and `new` map a chunk's (x, z) to its grid, and hold only the grids that can be drawn.
    """

    xs: range
    zs: range
    old: Mapping[Key, Any]
    new: Mapping[Key, Any]
    differing: frozenset[Key]
    places: frozenset[Key]  # Every chunk that was generated, whether or not its content is known.
    misfits: bool  # Some content is known, but is of another shape or kind.
    colours: Mapping[str, Colour] | None = None  # Of names, if other drawings share them.

    @property
    def shape(self) -> tuple[int, ...]:
        """Return the shape of one chunk: x comes first and z last."""
        return shape_of(next(iter(self.new.values())))

    @property
    def compared(self) -> list[Key]:
        """Return the coordinates of the differing chunks whose old and new grids are both known."""
        return sorted(self.differing & self.old.keys() & self.new.keys())

    def frame(self, across: str = "x", down: str = "z", side: int = SIDE) -> Frame:
        width, depth = self.shape[0], self.shape[-1]
        return Frame(
            Axis(across, self.xs[0] * width, len(self.xs) * width),
            Axis(down, self.zs[0] * depth, len(self.zs) * depth),
            side,
        )

    def mapped(self, how: Callable[[Key, Any], Any]) -> "Tiles":
        """Return a copy in which each old and new grid is replaced by `how(key, grid)`."""
        new = {key: how(key, grid) for key, grid in self.new.items()}
        old = {k: new[k] if g is self.new.get(k) else how(k, g) for k, g in self.old.items()}
        return replace(self, old=old, new=new)

    def within(self, xs: range, zs: range) -> "Tiles":
        inside = frozenset[Key]((x, z) for x, z in self.places if x in xs and z in zs)
        old, new = (
            {key: side[key] for key in side if key in inside} for side in (self.old, self.new)
        )
        differing = self.differing & inside
        return replace(self, xs=xs, zs=zs, old=old, new=new, differing=differing, places=inside)

    def only(self, key: Key) -> "Tiles":
        return self.within(only_at(key[0]), only_at(key[1]))

    def cut(self, axis: int, at: int) -> "Tiles":
        """Return a copy in which each chunk is reduced to its slice at index `at` along `axis`."""
        return self.mapped(lambda _, grid: rearranged(grid, np.take, at, axis))

    def join(self, planes: Mapping[Key, Any], fill: object, dtype: DTypeLike) -> NDArray[Any]:
        """Return one [x, z] array of all chunks, from an array or a number for each in `planes`.

        A chunk that `planes` lacks is filled with `fill`.
        """
        width, depth = self.shape[0], self.shape[-1]
        whole = np.full((len(self.xs), width, len(self.zs), depth), fill, dtype)
        for (x, z), plane in planes.items():
            whole[self.xs.index(x), :, self.zs.index(z)] = plane
        return whole.reshape(len(self.xs) * width, -1)

    def marks(self, mark: Callable[[Key], Any]) -> NDArray[np.uint8]:
        """Return an [x, z] array of each cell's kind of change, such as `MORE`, across all chunks.

        `mark(key)` returns that array for one differing chunk. A differing chunk that lacks its old
        or new grid is `UNCOMPARED`. Any other chunk is `SAME`, even if its content is unknown.
        """
        compared = {key: mark(key) for key in self.compared}
        return self.join(dict.fromkeys(self.differing, UNCOMPARED) | compared, SAME, np.uint8)

    def unequal(self, key: Key) -> NDArray[np.bool_]:
        return unequal(self.old[key], self.new[key])

    def draw_names(self, frame: Frame, marks: NDArray[Any], labels: Mapping[int, str]) -> Drawing:
        """Return a drawing of these 2D grids of names, such as block types, with a colour for each.

        `marks` has each cell's kind of change, and `labels` the legend's text for each kind.
        """
        numbers: dict[str, int] = {}  # 0 is for what is unknown.

        def numbered(_: Key, grid: Keyed) -> NDArray[Any]:
            used, ids = np.unique(grid.ids, return_inverse=True)
            found = [numbers.setdefault(str(grid.palette[n]), len(numbers) + 1) for n in used]
            return np.take(found, ids).reshape(grid.ids.shape)

        plane, changed = self.mapped(numbered), np.zeros(marks.shape, np.bool_)
        old, new = (self.join(side, 0, np.int32) for side in (plane.old, plane.new))
        frame.crop(changed)[:] = frame.crop((old != new) & (marks > UNCOMPARED))
        names = ["", *numbers]
        summary = commonest(old[changed], new[changed], names)
        return Drawing(
            *paint_names(frame, [old, new], names, changed, self.colours), marks, labels, summary
        )

    def row(
        self, frame: Frame, drawing: Drawing, first: Any = None, *, outlined: bool = True
    ) -> PanelRow:
        """Return the before, after and changes panels of `drawing`, with unknown content striped.

        If no differing chunk has both sides, there is only the after panel. `first` is a cell to
        circle, as `(across, down, label)`. `outlined` draws boxes around the differing chunks.
        """
        sides = (self.old, self.new) if self.compared else (self.new,)
        unknown = [self._mask(self.places.difference(side)) for side in sides]
        (width, depth), is_several = self.shape, len(self.xs) * len(self.zs) > 1
        keys = sorted(self.differing) if outlined and is_several else []
        outlines = [frame.box(x * width, z * depth, width, depth) for x, z in keys]
        return row(frame, drawing, unknown, ~self._mask(self.places), outlines, first)

    def _mask(self, keys: frozenset[Key]) -> NDArray[np.bool_]:
        return self.join(dict.fromkeys(keys, True), False, np.bool_)

    def notes(self, *, tiled: bool) -> Iterator[str]:
        """Yield a figure's sentences on what cannot be drawn or compared.

        If `tiled`, the figure is a map of chunks, and a first sentence says how many differ.
        """
        lacking = len(self.differing) - len(self.compared)
        if tiled:
            share = f"{len(self.differing):,} of the {count(len(self.places), 'chunk')}"
            yield f"The hash differs in {share} shown. North is up."
        if self.misfits:
            yield "What has another shape or kind than the new side cannot be drawn or compared."
        elif not self.compared:
            yield "The old side is unknown, so this cannot show what changed, only how it is now."
        elif lacking:
            yield f"One side is unknown for {count(lacking, 'differing chunk')}."


def only_at(coordinate: int) -> range:
    return range(coordinate, coordinate + 1)


def tiles(scene: Scene, read: Callable[[Mapping[str, Any]], Any]) -> Tiles | None:
    """Return the old and new grids of one layer, or None if no differing chunk can be drawn.

    `read` takes a chunk's content and returns that layer's grid, or None if it cannot be drawn.
    """
    old, new = ({key: read(side[key]) for key in side} for side in (scene.old, scene.new))
    drawable = [key for key in sorted(scene.differing) if new.get(key) is not None]
    if not drawable:
        return None
    model = new[_focus(scene, drawable)]
    shape = shape_of(model)
    old, new = (
        {
            k: grid
            for k, grid in side.items()
            if type(grid) is type(model) and shape_of(grid) == shape
        }
        for side in (old, new)
    )
    misfits = len(old) + len(new) < len(scene.old) + len(scene.new)
    places = scene.places
    xs, zs = (range(min(axis), max(axis) + 1) for axis in zip(*places, strict=True))
    return Tiles(xs, zs, old, new, scene.differing, places, misfits)


def in_view(scene: Scene, layer: Tiles) -> Tiles:
    """Return the layer cropped to the chunks around the first change, to limit a picture's size.

    The old grids are dropped if no differing chunk that is left has both an old and a new grid.
    """
    shape = layer.shape
    x, z = _focus(scene, layer.compared or sorted(layer.differing & layer.new.keys()))
    longest = min(_MAX_SIDE, math.isqrt(_MAX_COLUMNS // (shape[0] * shape[-1])) or 1)
    for side in range(longest, 0, -1):
        shown = layer.within(_around(x, layer.xs, side), _around(z, layer.zs, side))
        if len(shown.places) * math.prod(shape) <= _MAX_CELLS:
            break
    # If the old side is not shown, it must not reach the legend.
    return shown if shown.compared else replace(shown, old={})


def _focus(scene: Scene, keys: Sequence[Key]) -> Key:
    """Return the coordinates of the first change's chunk if among `keys`, or else `keys[0]`."""
    first = first_chunk(scene)
    return first if first is not None and first in keys else keys[0]


def first_chunk(scene: Scene) -> Key | None:
    """Return the (x, z) of the chunk with the change to point out, or None if unknown.

    That is the first change or, if the terrain's height changed, the place where it changed most.
    """
    first = scene.first
    if first is None:
        return None
    if scene.min_y is None or not first.in_world:
        return first.chunk and (first.chunk[0], first.chunk[-1])
    width, _, depth = shape_of(next(iter(scene.new.values()))["blocks"])
    return first.at[0] // width, first.at[2] // depth


def _around(middle: int, every: range, most: int) -> range:
    """Return a slice of `every` with at most `most` items, centred on `middle` where possible."""
    start = max(0, min(every.index(middle) - most // 2, len(every) - most))
    return every[start : start + most]
