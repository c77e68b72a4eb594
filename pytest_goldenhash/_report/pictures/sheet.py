"""Draws chunks that lie far apart as a sheet of cards, each with small panels of one chunk."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from operator import itemgetter
from typing import Any

import numpy as np

from ..._baseline.extent import Key, count, point
from ..._changes.grids import BIOME_STEP, as_grid, shape_of
from ..._changes.scene import Scene
from ..._changes.walk import unequal
from ..._hashing.stream.keyed import Keyed
from ..._hashing.values.chunk import DEFAULT_BIOME
from .colours import Colour, colours, plain
from .figure import CARD_SIDE, Axis, Card, Figure, Frame, PanelRow, legible
from .section import from_the_side
from .terrain import biomes_from_above, biomes_of, from_above, ground_notes, heights, top_blocks
from .tiles import Tiles, first_chunk, tiles

MAX_CARDS = 12
_LEAST_HEIGHT = 16  # Of a cut, in blocks.


def terrain_sheet(scene: Scene) -> Figure | None:
    """Return a figure that shows some differing chunks one by one, or None if none is drawable.

    Each is seen from above or from the side, whichever shows more of its change.
    """
    if (blocks := tiles(scene, itemgetter("blocks"))) is None:
        return None
    chunks = {key: blocks.only(key) for key in chunks_to_show(scene, blocks)}
    shared = colours_for(chunks.values())
    cards = [_terrain_card(scene, replace(one, colours=shared), key) for key, one in chunks.items()]
    notes = [*sheet_notes(scene, blocks, cards), *ground_notes(scene)]
    return Figure("The chunks that differ", notes, cards=cards)


def chunks_to_show(scene: Scene, layer: Tiles) -> list[Key]:
    """Return the coordinates of the differing chunks to draw, at most `MAX_CARDS`.

    The chunk of the first change comes first. The rest are picked from each biome in turn, the most
    changed first.
    """
    changed = dict.fromkeys(sorted(layer.differing & layer.new.keys()), -1)
    changed |= {key: int(layer.unequal(key).sum()) for key in layer.compared}
    first = first_chunk(scene)
    turns, taken = {}, Counter[str]()
    for key in sorted(changed, key=lambda key: (key != first, -changed[key])):
        biome = _biome(scene, key)
        turns[key] = changed[key] < 0, taken[biome]  # Those with no old side come last.
        taken[biome] += 1
    return sorted(turns, key=turns.__getitem__)[:MAX_CARDS]


def card(scene: Scene, key: Key, view: str, row: PanelRow, shown: Any = ...) -> Card:
    """Return the drawn panels `row` of the chunk at `key` with a heading and a caption.

    The heading has the chunk's coordinates and biome. `view`, such as "From above", begins the
    caption. `shown` is a numpy index of the blocks in the panels, at which the biome is read.
    """
    biome = "" if _has_default_biome_only(scene) else _biome(scene, key, shown)
    heading = f"{legible(point(key))}  {biome}".strip()
    caption = f"{view}: {row.frame.across.span}, {row.frame.down.span}{row.subject}"
    marks = [entry for entry in row.marks if entry.label != "unchanged"]
    return Card(heading, legible(caption, 120), replace(row, marks=marks))


def colours_for(layers: Iterable[Tiles]) -> Mapping[str, Colour]:
    """Map each name in these layers, such as a block type, to a colour for all panels to share."""
    grids = (grid for layer in layers for grid in (*layer.old.values(), *layer.new.values()))
    return colours(
        plain(str(name)) for grid in grids if isinstance(grid, Keyed) for name in grid.palette
    )


def sheet_notes(scene: Scene, layer: Tiles, cards: Sequence[Card]) -> list[str]:
    differing, checked = scene.totals or (len(scene.differing), len(scene.places))
    apart = ", which lie apart" if differing > 1 else ""
    share = f"The hash differs in {differing:,} of {count(checked, 'chunk')}{apart}."
    if len(cards) < differing:
        share += f" This shows {len(cards)}."
    return [share, *layer.notes(tiled=False)]


def _terrain_card(scene: Scene, chunk: Tiles, key: Key) -> Card:
    """Return one chunk's captioned panels, from above or the side, whichever shows more change."""
    above = chunk.frame(side=CARD_SIDE)
    if not chunk.compared:
        return card(scene, key, "From above", from_above(scene, chunk, above)[0])
    moved = chunk.unequal(key)
    if not moved.any() and biomes_of(scene, chunk).unequal(key).any():
        row, _ = biomes_from_above(scene, replace(chunk, colours=None), above)
        return card(scene, key, "Biomes from above", row)
    width, height, depth = chunk.shape
    tall = min(height, max(width, _LEAST_HEIGHT))
    # The changed cells of each possible cut, by its lowest level and its z.
    below = np.pad(moved.sum(axis=0).cumsum(axis=0), ((1, 0), (0, 0)))
    in_cuts = below[tall:] - below[:-tall]
    if np.count_nonzero(top_blocks(chunk).unequal(key)) >= in_cuts.max():
        return card(scene, key, "From above", from_above(scene, chunk, above)[0])
    z = int(in_cuts.max(axis=0).argmax())
    lowest = _middle_of_the_best(in_cuts[:, z])
    upward = Axis("y", scene.min_y or 0, height, upward=True).part(lowest, tall)
    row = from_the_side(chunk.cut(2, z), Frame(above.across, upward, CARD_SIDE))
    row = replace(row, subject=f", z = {key[1] * depth + z}")
    return card(scene, key, "From the side", row, np.s_[:, lowest : lowest + tall, z])


def _middle_of_the_best(counts: Any) -> int:
    """Return the middle index of the first run of highest counts, which centres a small change."""
    start = int(counts.argmax())
    length = np.append(counts[start:] == counts[start], False).argmin()
    return start + int(length) // 2


def _biome(scene: Scene, key: Key, shown: Any = ...) -> str:
    """Return a chunk's biome, as `old to new` if that changed, or "" if no layer names one.

    For a `Chunk`, it is the biome at the changes among the blocks that the numpy index `shown`
    selects.
    """
    if scene.min_y is not None:
        names = _biomes_at_the_change(scene, key, shown)
    else:
        sides = (side[key] for side in (scene.old, scene.new) if key in side)
        names = [_commonest(as_grid(side.get("biomes", side.get("biome")))) for side in sides]
    return " to ".join(legible(plain(name), 28) for name in dict.fromkeys(names) if name)


def _biomes_at_the_change(scene: Scene, key: Key, shown: Any) -> list[str]:
    """Return the commonest [old, new] biome of a chunk's changed cells, or else [surface biome].

    Only the blocks that `shown`, a numpy index into [x, y, z], selects are compared. If none of
    them changed, the cells whose biome changed are used.
    """
    old, new = scene.old.get(key), scene.new[key]
    if old is not None and shape_of(old["blocks"]) == shape_of(new["blocks"]):
        moved = np.zeros(shape_of(new["blocks"]), np.bool_)
        moved[shown] = unequal(old["blocks"], new["blocks"])[shown]
        cells = tuple(at // BIOME_STEP for at in moved.nonzero())
        was, now = old["biomes"], new["biomes"]
        if not moved.any():
            cells = unequal(was, now).nonzero()
        if len(cells[0]):
            pairs = was.ids[cells].astype(np.intp) * len(now.palette) + now.ids[cells]
            before, after = divmod(int(np.bincount(pairs).argmax()), len(now.palette))
            return [was.palette[before], now.palette[after]]
    levels = heights(new["blocks"]).clip(0)
    x, z = np.indices(levels.shape)
    surface = new["biomes"].ids[x // BIOME_STEP, levels // BIOME_STEP, z // BIOME_STEP]
    return [_commonest(Keyed(surface, new["biomes"].palette))]


def _commonest(layer: object) -> str:
    """Return the commonest name of a layer, or "" if the layer has no names."""
    if isinstance(layer, Keyed) and layer.ids.size:
        return str(layer.palette[np.bincount(layer.ids.ravel()).argmax()])
    return layer if isinstance(layer, str) else ""


def _has_default_biome_only(scene: Scene) -> bool:
    """Tell whether every chunk is a `Chunk` with only the default biome, as if none was given."""
    contents = (*scene.old.values(), *scene.new.values())
    return scene.min_y is not None and all(
        list(content["biomes"].palette) == [DEFAULT_BIOME] for content in contents
    )
