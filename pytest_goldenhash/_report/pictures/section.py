"""A world of blocks, cut from west to east through the first change."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import product
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._baseline.extent import Key, count, point
from ..._changes.census import is_air
from ..._changes.grids import BIOME_STEP
from ..._changes.scene import Scene
from ..._changes.walk import unequal
from . import paint
from .figure import Axis, Figure, Frame, legible
from .paint import UNKNOWN, Names, changes, row, transition
from .terrain import heights
from .tiles import Tiles, first_chunk, tiles

# Cells across and up: at the least, and at the most, which leaves 8 pixels for each.
_LEAST, _MOST, _MARGIN = (34, 22), (68, 68), 6
_LABELS = {
    paint.MORE: "blocks added",
    paint.LESS: "blocks removed",
    paint.REPLACED: "blocks replaced",
    paint.BIOME: "blocks in another biome",
}


def section_figure(scene: Scene) -> Figure | None:
    blocks = tiles(scene, itemgetter("blocks"))
    if blocks is None or scene.min_y is None or (found := _first(scene, blocks)) is None:
        return None
    layer, key, (x, y, z) = found
    offset = key[0] - blocks.xs.index(key[0])  # The cut ends where the chunks lie apart.
    blocks = replace(blocks, xs=[cx for rank, cx in enumerate(blocks.xs) if cx - rank == offset])
    names, (width, _, depth) = Names(), blocks.shape
    old, new = (
        _cut(
            blocks,
            {k: side[k][layer] for k in known if k[1] == key[1] and k[0] in blocks.xs},
            layer,
            z,
            names,
        )
        for side, known in ((scene.old, blocks.old), (scene.new, blocks.new))
    )
    marks = _marks(blocks, key[1], old, new, layer, names)
    column = (key[0] - blocks.xs[0]) * width + x
    at = key[0] * width + x, scene.min_y + y, key[1] * depth + z
    change = transition(*(names.spelled()[side[column, y]] for side in (old, new)))
    step = max(scene.ground.rose, scene.ground.fell) if scene.ground else 0
    across, up = _crop(marks > paint.UNCOMPARED, (column, y), step)
    frame = Frame(
        Axis("x", blocks.xs[0] * width + across.start, across.stop - across.start),
        Axis("y", scene.min_y + up.start, up.stop - up.start, upward=True),
    )
    old, new, marks = old[across, up], new[across, up], marks[across, up]
    moved = marks > paint.UNCOMPARED
    pixels, legend = names.paint(frame, [old, new], moved)
    backdrop = np.where(frame.sample(new == UNKNOWN)[..., None], 130, pixels[1])
    changed, unknown = changes(frame, marks, _LABELS, backdrop), [old == UNKNOWN, new == UNKNOWN]
    panels = row(frame, (pixels, legend), unknown, changed, (*at[:2], scene.ringed))
    cover = heights(blocks.new[key])[x, z] - y
    buried = f", {count(int(cover), 'block')} below the surface" if cover > 0 else ""
    lead = (
        f"The ground moved most, by {count(step, 'block')}, with" if step else "The first change is"
    )
    notes = [f"{lead} {change} at {legible(point(at), 60)}{buried}."]
    if np.count_nonzero(moved) > 1:
        notes.append(f"In this cut: {names.commonest(old[moved], new[moved])}.")
    return Figure(f"The {layer} from the side, cut at z = {at[2]}", notes, [panels])


def _first(scene: Scene, blocks: Tiles) -> tuple[str, Key, list[int]] | None:
    """Its layer, its chunk, and its place within that; the scene's own, if that is in view."""
    first, key = scene.first, first_chunk(scene)
    if first and first.in_world and key is not None and key in blocks.compared:
        corner = key[0] * blocks.shape[0], scene.min_y, key[1] * blocks.shape[2]
        return first.layer, key, [at - low for at, low in zip(first.at, corner, strict=True)]
    for key, (layer, step) in product(blocks.compared, (("blocks", 1), ("biomes", BIOME_STEP))):
        if len(places := np.argwhere(unequal(scene.old[key][layer], scene.new[key][layer]))):
            return layer, key, (places[0] * step).tolist()
    return None


def _cut(blocks: Tiles, side: Mapping[Key, Any], layer: str, z: int, names: Names) -> NDArray[Any]:
    """[x, y] along one row of chunks, a cell for each block."""
    width, height, _ = blocks.shape
    step = BIOME_STEP if layer == "biomes" else 1
    whole = np.full((len(blocks.xs), width, height), UNKNOWN, np.int32)
    for (x, _), content in side.items():
        plane = names.number(content, content.ids[:, :, z // step])
        whole[x - blocks.xs[0]] = plane.repeat(step, 0).repeat(step, 1)[:width, :height]
    return whole.reshape(-1, height)


def _marks(
    blocks: Tiles, z: int, old: NDArray[Any], new: NDArray[Any], layer: str, names: Names
) -> NDArray[np.uint8]:
    air = np.array([is_air(name) for name in names.spelled()])
    differs = np.repeat([(x, z) in blocks.differing for x in blocks.xs], blocks.shape[0])
    unknown = (old == UNKNOWN) | (new == UNKNOWN)
    rules = {
        paint.UNCOMPARED: unknown & differs[:, None],
        paint.SAME: unknown | (old == new),
        paint.BIOME: np.full(old.shape, layer == "biomes"),
        paint.MORE: air[old] & ~air[new],
        paint.LESS: air[new] & ~air[old],
    }
    return np.select(list(rules.values()), list(rules), paint.REPLACED).astype(np.uint8)


def _crop(moved: NDArray[np.bool_], first: tuple[int, int], step: int) -> list[slice]:
    """Close in on the first change. Take in those near it, and the `step` cells below it."""
    where = np.argwhere(moved)
    near = where[(abs(where - first) <= np.array(_MOST) // 2 - _MARGIN).all(axis=1)]
    near = np.vstack([near, (first[0], max(0, first[1] - step))])
    spans = []
    for axis, length in enumerate(moved.shape):
        low, high = int(near[:, axis].min()), int(near[:, axis].max()) + 1
        size = min(length, _MOST[axis] + axis * step, max(_LEAST[axis], high - low + 2 * _MARGIN))
        start = max(0, min((low + high - size) // 2, length - size))
        spans.append(slice(start, start + size))
    return spans
