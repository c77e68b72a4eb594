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
from ..._changes.grids import shape_of
from ..._changes.scene import Scene
from ..._changes.walk import unequal
from ..._hashing.stream.keyed import Keyed
from .figure import Axis, Frame, PanelRow
from .paint import SAME, UNCOMPARED, Drawing, commonest, paint_names, row

# Past either of these, fewer chunks are drawn. The first allows 17 by 17 of Minecraft's.
_MAX_CELLS = 32 << 20
_MAX_COLUMNS = 2 << 20
_MAX_SIDE = 136  # That leaves four pixels for each chunk.


def rearranged(grid: Any, how: Callable[..., Any], *arguments: Any) -> Any:
    """Apply a numpy function to the cells of an array or a `Keyed`."""
    if isinstance(grid, Keyed):
        return Keyed(how(grid.ids, *arguments), grid.palette)
    return how(grid, *arguments)


@dataclass(frozen=True)
class Tiles:
    """A rectangle of chunks. `old` and `new` hold the layer where it is known and fits."""

    xs: Sequence[int]  # Each is a range, unless the chunks lie far apart.
    zs: Sequence[int]
    old: Mapping[Key, Any]
    new: Mapping[Key, Any]
    differing: frozenset[Key]
    misfits: bool  # Some content is known, but is of another shape or kind.

    @property
    def shape(self) -> tuple[int, ...]:
        """Return that of one chunk: x comes first and z last."""
        return shape_of(next(iter(self.new.values())))

    @property
    def compared(self) -> list[Key]:
        """The differing chunks with both sides."""
        return sorted(self.differing & self.old.keys() & self.new.keys())

    def frame(self, across: str = "x", down: str = "z") -> Frame:
        return Frame(_axis(across, self.xs, self.shape[0]), _axis(down, self.zs, self.shape[-1]))

    def mapped(self, how: Callable[[Key, Any], Any]) -> "Tiles":
        new = {key: how(key, grid) for key, grid in self.new.items()}
        old = {k: new[k] if g is self.new.get(k) else how(k, g) for k, g in self.old.items()}
        return replace(self, old=old, new=new)

    def within(self, xs: Sequence[int], zs: Sequence[int]) -> "Tiles":
        inside = set[Key](product(xs, zs))
        old, new = (
            {key: side[key] for key in side if key in inside} for side in (self.old, self.new)
        )
        return Tiles(xs, zs, old, new, self.differing & inside, self.misfits)

    def cut(self, axis: int, at: int) -> "Tiles":
        return self.mapped(lambda _, grid: rearranged(grid, np.take, at, axis))

    def join(self, planes: Mapping[Key, Any], fill: object, dtype: DTypeLike) -> NDArray[Any]:
        """One [x, z] array from an array or a number for each chunk."""
        width, depth = self.shape[0], self.shape[-1]
        whole = np.full((len(self.xs), width, len(self.zs), depth), fill, dtype)
        for (x, z), plane in planes.items():
            whole[self.xs.index(x), :, self.zs.index(z)] = plane
        return whole.reshape(len(self.xs) * width, -1)

    def marks(self, mark: Callable[[Key], Any]) -> NDArray[np.uint8]:
        """Join the marks. A chunk whose hash is as it was is unchanged, even if it is unknown."""
        compared = {key: mark(key) for key in self.compared}
        return self.join(dict.fromkeys(self.differing, UNCOMPARED) | compared, SAME, np.uint8)

    def unequal(self, key: Key) -> NDArray[np.bool_]:
        return unequal(self.old[key], self.new[key])

    def draw_names(self, frame: Frame, marks: NDArray[Any], labels: Mapping[int, str]) -> Drawing:
        """Draw a plane of names, whose chunks each have a palette of their own."""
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
        return Drawing(*paint_names(frame, [old, new], names, changed), marks, labels, summary)

    def row(
        self, frame: Frame, drawing: Drawing, first: Any = None, *, outlined: bool = True
    ) -> PanelRow:
        """Call `paint.row` with what is unknown, and the outlines of the chunks that differ."""
        sides = (self.old, self.new) if self.compared else (self.new,)
        unknown = [self.join(dict.fromkeys(side, False), True, np.bool_) for side in sides]
        (width, depth), is_several = self.shape, len(self.xs) * len(self.zs) > 1
        keys = sorted(self.differing) if outlined and is_several else []
        outlines = [frame.box(x * width, z * depth, width, depth) for x, z in keys]
        return row(frame, drawing, unknown, outlines, first)

    def notes(self, *, tiled: bool) -> Iterator[str]:
        lacking = len(self.differing) - len(self.compared)
        is_whole = isinstance(self.xs, range) and isinstance(self.zs, range)
        shown = len(self.xs) * len(self.zs) if is_whole else len({*self.new, *self.differing})
        if tiled:
            share = f"{len(self.differing):,} of the {count(shown, 'chunk')}"
            yield f"The hash differs in {share} shown. North is up."
        if not is_whole:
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


def tiles(scene: Scene, read: Callable[[Mapping[str, Any]], Any]) -> Tiles | None:
    """`read` gives the layer from a chunk's content, or None if that cannot be drawn."""
    old, new = ({key: read(side[key]) for key in side} for side in (scene.old, scene.new))
    drawable = [key for key in sorted(scene.differing) if new.get(key) is not None]
    if not drawable:
        return None
    first = first_chunk(scene)
    focus = first if first is not None and first in drawable else drawable[0]
    model, shape = new[focus], shape_of(new[focus])
    old, new = (
        {
            k: grid
            for k, grid in side.items()
            if type(grid) is type(model) and shape_of(grid) == shape
        }
        for side in (old, new)
    )
    misfits = len(old) + len(new) < len(scene.old) + len(scene.new)
    wanted, every = (
        {*old, *new, *scene.differing},
        Tiles((), (), old, new, scene.differing, misfits),
    )
    for side in range(
        min(_MAX_SIDE, math.isqrt(_MAX_COLUMNS // (shape[0] * shape[-1])) or 1), 0, -1
    ):
        xs, zs = (_around(focus[axis], {key[axis] for key in wanted}, side) for axis in (0, 1))
        if len(wanted.intersection(product(xs, zs))) * math.prod(shape) <= _MAX_CELLS:
            break
    shown = every.within(xs, zs)
    # If the old side is not shown, it must not reach the legend.
    return shown if shown.compared else replace(shown, old={})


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
