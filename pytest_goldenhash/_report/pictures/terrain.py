"""A world of blocks, seen from above."""

from collections.abc import Mapping
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..._baseline.extent import Key, point
from ..._changes.census import ground_of, highest, is_air
from ..._changes.grids import BIOME_STEP
from ..._changes.scene import Scene
from ..._changes.walk import unequal
from ..._hashing.stream.keyed import Keyed
from ..meaning import ground_text
from .figure import Figure, Frame, PanelRow, legible
from .paint import BIOME, HIDDEN, LESS, MORE, REPLACED, SAME, UNKNOWN, Names, changes
from .tiles import Tiles, first_chunk, tiles

_LABELS = {
    MORE: "columns with higher ground",
    LESS: "columns with lower ground",
    REPLACED: "columns with another top",
    HIDDEN: "columns with a buried change",
    BIOME: "columns with only another biome",
}


class _Surface(NamedTuple):
    height: NDArray[Any]  # The index of each column's highest block, or -1.
    top: NDArray[Any]  # That block, numbered.


def map_figure(scene: Scene) -> Figure | None:
    blocks = tiles(scene, itemgetter("blocks"))
    if blocks is None:
        return None
    names, frame = Names(), blocks.frame()
    old, new = (
        {key: _Surface(top := heights(grid), _pick(grid, top, names)) for key, grid in side.items()}
        for side in (blocks.old if blocks.compared else {}, blocks.new)
    )
    biomes = {
        key: _per_block(_biome_cells(scene, key).any(axis=1), blocks) for key in blocks.compared
    }
    marks = blocks.marks(
        {key: _marks(blocks, key, old[key], new[key], biomes[key]) for key in biomes}
    )
    before, after = (_join(blocks, side) for side in (old, new))
    visible = marks >= REPLACED
    flat, legend = names.paint(frame, [before.top, after.top], visible)
    lit = [p * _light(frame, side) for p, side in zip(flat, (before, after), strict=True)]
    backdrop = np.where(frame.sample(after.top == UNKNOWN)[..., None], 130, lit[1])
    changed = changes(frame, marks, _LABELS, backdrop)
    at = (
        scene.first.at
        if scene.first and scene.first.in_world and first_chunk(scene) in blocks.compared
        else None
    )
    first = at and (at[0], at[2], f"{scene.ringed}, at {legible(point(at), 28)}")
    rows = [blocks.row(frame, (lit, legend), changed, first=first)]
    notes = list(blocks.notes(scene.captions))
    if scene.ground:
        notes.append(f"The ground, in the whole check: {ground_text(scene.ground)}.")
    if common := names.commonest(before.top[visible], after.top[visible]):
        notes.append(f"Top blocks that changed, in columns: {common}.")
    if any(columns.any() for columns in biomes.values()):
        biome_row, common = _biome_row(scene, blocks, biomes, new)
        rows.append(biome_row)
        notes.append(f"Biomes that changed, in columns: {common}.")
    return Figure("The terrain from above", notes, rows)


def heights(layer: Keyed) -> NDArray[Any]:
    """Return the index of each column's highest block, or -1."""
    return highest(np.array([not is_air(name) for name in layer.palette]).take(layer.ids))


def _pick(layer: Keyed, level: NDArray[Any], names: Names) -> NDArray[np.int32]:
    return names.number(layer, np.take_along_axis(layer.ids, level[:, None], 1)[:, 0])


def _join(blocks: Tiles, side: Mapping[Key, _Surface]) -> _Surface:
    return _Surface(
        blocks.join({key: surface.height for key, surface in side.items()}, np.nan, np.float32),
        blocks.join({key: surface.top for key, surface in side.items()}, UNKNOWN, np.int32),
    )


def _light(frame: Frame, surface: _Surface) -> NDArray[Any]:
    """Slopes that face north-west are lighter, which makes relief show."""
    height = surface.height
    slope = sum(np.diff(height, axis=axis, prepend=height.take([0], axis)) for axis in (0, 1))
    steps = np.nan_to_num(frame.sample(np.asarray(slope))).clip(-3, 3)
    return np.asarray(1 + 0.06 * steps)[..., None]


def _marks(
    blocks: Tiles, key: Key, old: _Surface, new: _Surface, biome: NDArray[np.bool_]
) -> NDArray[Any]:
    cells = unequal(blocks.old[key], blocks.new[key])
    rise = ground_of(blocks.new[key]) - ground_of(blocks.old[key])
    other_top = (new.top != old.top) | (new.height != old.height)
    rules = {
        MORE: rise > 0,
        LESS: rise < 0,
        REPLACED: other_top,
        HIDDEN: cells.any(1),
        BIOME: biome,
    }
    return np.select(list(rules.values()), list(rules), SAME)


def _biome_cells(scene: Scene, key: Key) -> NDArray[np.bool_]:
    return unequal(scene.old[key]["biomes"], scene.new[key]["biomes"])


def _per_block(plane: ArrayLike, blocks: Tiles) -> NDArray[Any]:
    return np.repeat(plane, BIOME_STEP, 0).repeat(BIOME_STEP, 1)[
        : blocks.shape[0], : blocks.shape[2]
    ]


def _biome_row(
    scene: Scene, blocks: Tiles, columns: Mapping[Key, Any], surfaces: Mapping[Key, _Surface]
) -> tuple[PanelRow, str]:
    """Each column's biome at the surface; or where it changed, if that is at another height."""
    names, frame = Names(), blocks.frame()
    levels = {
        key: surface.height[::BIOME_STEP, ::BIOME_STEP] // BIOME_STEP
        for key, surface in surfaces.items()
    }
    for key in columns:
        cells = _biome_cells(scene, key)
        at_surface = np.take_along_axis(cells, levels[key][:, None], 1)[:, 0]
        levels[key] = np.where(at_surface | ~cells.any(axis=1), levels[key], highest(cells))
    planes = []
    for side, known in ((scene.old, blocks.old), (scene.new, blocks.new)):
        picked = (_pick(side[k]["biomes"], levels.get(k, np.array([[-1]])), names) for k in known)
        spread = {key: _per_block(plane, blocks) for key, plane in zip(known, picked, strict=True)}
        planes.append(blocks.join(spread, UNKNOWN, np.int32))
    marks = blocks.marks({key: moved * BIOME for key, moved in columns.items()})
    moved = marks == BIOME
    content = names.paint(frame, planes, moved)
    changed = changes(frame, marks, {BIOME: "columns with another biome"})
    common = names.commonest(planes[0][moved], planes[1][moved])
    return blocks.row(frame, content, changed, subject=": biomes"), common
