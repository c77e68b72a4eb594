"""Two cuts through a plain 3-D array."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..._baseline.extent import count
from ..._changes.walk import unequal
from ..._hashing.stream.keyed import Keyed
from .figure import Axis, Frame
from .tiles import Tiles

_MOST_KINDS = 24  # Integers with no more values than this are taken for ids, not for amounts.


def cuts(
    layer: Tiles, letters: str, floor: int
) -> tuple[list[tuple[str, Tiles, Frame]], list[str]]:
    """The level and the upright plane in which the most cells changed, each with its title.

    `floor` counts the chunks below these.
    """
    width, height, depth = layer.shape
    masks = {key: unequal(layer.old[key], layer.new[key]) for key in layer.compared}
    moved = {key: mask for key, mask in masks.items() if mask is not None}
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
    across = Axis(letters[0], layer.xs[0] * width, len(layer.xs) * width)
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
    def plane(grid: Any) -> Any:
        if isinstance(grid, Keyed):
            return Keyed(grid.ids.take(at, axis), grid.palette)
        return grid.take(at, axis)

    old, new = (
        {places[key]: plane(side[key]) for key in side if key in places}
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
