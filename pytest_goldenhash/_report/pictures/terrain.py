"""Draws a world of blocks as seen from above."""

from dataclasses import replace
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._baseline.extent import Key, point
from ..._changes.census import cells_that, grounds_of, highest, is_air, sure_rise
from ..._changes.grids import BIOME_STEP
from ..._changes.scene import Scene
from ..._hashing.stream.keyed import Keyed
from ..meaning import ground_text
from .figure import Figure, Frame, PanelRow, legible
from .paint import BIOME, HIDDEN, LESS, MORE, REPLACED, SAME
from .tiles import Tiles, first_chunk, in_view, rearranged, tiles

_LABELS = {  # A column gets the first that applies.
    MORE: "columns with higher ground",
    LESS: "columns with lower ground",
    REPLACED: "columns with another top",
    HIDDEN: "columns with a buried change",
    BIOME: "columns with only another biome",
}


def map_figure(scene: Scene) -> Figure | None:
    if (every := tiles(scene, itemgetter("blocks"))) is None:
        return None
    blocks, ring = in_view(scene, every), None
    if scene.first and scene.first.in_world and first_chunk(scene) in blocks.compared:
        x, _, z = scene.first.at
        ring = x, z, f"{scene.ringed}, at {legible(point(scene.first.at), 28)}"
    row, summary = from_above(scene, blocks, blocks.frame(), ring)
    rows, notes = [row], [*blocks.notes(tiled=True), *ground_notes(scene)]
    if summary:
        notes.append(f"Top blocks that changed, in columns: {summary}.")
    biomes = biomes_of(scene, blocks)
    if any(biomes.unequal(key).any() for key in blocks.compared):
        row, summary = biomes_from_above(scene, blocks, blocks.frame())
        rows.append(replace(row, subject=": biomes"))
        notes.append(f"Biomes that changed, in columns: {summary}.")
    return Figure("The terrain from above", notes, rows)


def ground_notes(scene: Scene) -> list[str]:
    if scene.ground is None:
        return []
    return [f"The ground, in the whole check: {ground_text(scene.ground)}."]


def from_above(
    scene: Scene, blocks: Tiles, frame: Frame, ring: tuple[int, int, str] | None = None
) -> tuple[PanelRow, str]:
    """Draw the terrain's top blocks from above. Return the panels, and the main changes in words.

    `frame` is the area to show. `ring` is a column of blocks to circle, as `(x, z, label)`.
    """
    biomes, levels = biomes_of(scene, blocks), blocks.mapped(lambda _, grid: heights(grid))
    tops = top_blocks(blocks)

    def mark(key: Key) -> NDArray[Any]:
        rise = sure_rise(*grounds_of(blocks.old[key], blocks.new[key]))
        other_top = tops.unequal(key) | levels.unequal(key)
        other_biome = per_block(biomes.unequal(key).any(1), tops)
        rules = [rise > 0, rise < 0, other_top, blocks.unequal(key).any(1), other_biome]
        return np.select(rules, list(_LABELS), SAME)

    drawing = tops.draw_names(frame, tops.marks(mark), _LABELS)
    lights = (_light(frame, levels.join(s, np.nan, np.float32)) for s in (levels.old, levels.new))
    lit = [pixels * light for pixels, light in zip(drawing.sides, lights, strict=True)]
    return tops.row(frame, replace(drawing, sides=lit, has_backdrop=True), ring), drawing.summary


def biomes_from_above(scene: Scene, blocks: Tiles, frame: Frame) -> tuple[PanelRow, str]:
    """Draw a map of the biomes in `frame`. Return the panels, and the main changes in words."""
    biomes = biomes_of(scene, blocks)
    plane = _biome_map(biomes, blocks.mapped(lambda _, grid: heights(grid)))
    marks = plane.marks(lambda key: per_block(biomes.unequal(key).any(1), plane) * BIOME)
    drawing = plane.draw_names(frame, marks, {BIOME: "columns with another biome"})
    return plane.row(frame, drawing), drawing.summary


def top_blocks(blocks: Tiles) -> Tiles:
    return blocks.mapped(lambda _, grid: _pick(grid, heights(grid)))


def heights(layer: Keyed) -> NDArray[Any]:
    """Return an [x, z] array of the y index of each column's highest non-air block, or -1."""
    return highest(~cells_that(is_air, layer))


def biomes_of(scene: Scene, blocks: Tiles) -> Tiles:
    old = {key: scene.old[key]["biomes"] for key in blocks.old}
    return replace(blocks, old=old, new={key: scene.new[key]["biomes"] for key in blocks.new})


def per_block(plane: Any, blocks: Tiles) -> Any:
    """Return one chunk's coarse 2D grid of biomes, stretched to the shape of a grid of `blocks`."""
    return rearranged(
        plane, lambda ids: ids[np.ix_(*(np.arange(n) // BIOME_STEP for n in blocks.shape))]
    )


def _pick(layer: Keyed, level: NDArray[Any]) -> Keyed:
    """Return an [x, z] grid with the cell of each column of `layer` at the height in `level`."""
    return Keyed(np.take_along_axis(layer.ids, level[:, None], 1)[:, 0], layer.palette)


def _light(frame: Frame, height: NDArray[Any]) -> NDArray[Any]:
    """Return a brightness multiplier for each pixel, so that north-west slopes look lighter."""
    slope = sum(np.diff(height, axis=axis, prepend=height.take([0], axis)) for axis in (0, 1))
    steps = np.nan_to_num(frame.sample(np.asarray(slope))).clip(-3, 3)
    return np.asarray(1 + 0.06 * steps)[..., None]


def _biome_map(biomes: Tiles, levels: Tiles) -> Tiles:
    """Return each chunk's 2D map of the biomes at the surface, whose heights are in `levels`.

    Where a column changed only at other heights, the biome at its highest change is used.
    """

    def plane(key: Key, grid: Keyed) -> Any:
        level = (levels.new if key in levels.new else levels.old)[key]
        level = level[::BIOME_STEP, ::BIOME_STEP] // BIOME_STEP
        if key in biomes.old and key in biomes.new:
            cells = biomes.unequal(key)
            at_surface = np.take_along_axis(cells, level[:, None], 1)[:, 0]
            level = np.where(at_surface | ~cells.any(axis=1), level, highest(cells))
        return per_block(_pick(grid, level), levels)

    return biomes.mapped(plane)
