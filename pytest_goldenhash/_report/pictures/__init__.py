"""Draws the pictures of a mismatch: before, after, and the changes between them."""

from ..._baseline.naming import safe
from ..._changes.grids import chunk_of
from ..._changes.scene import Scene
from ..._changes.walk import walk
from .canvas import png
from .other_layers import layer_figures
from .section import section_figure
from .sheet import terrain_sheet
from .terrain import map_figure


def pictures(scene: Scene) -> dict[str, bytes]:
    """Draw the scene's old and new output. Return PNG data by file suffix, such as ".map.png".

    The result is empty if nothing can be drawn.
    """
    own = ("blocks", "biomes") if scene.min_y is not None else ()
    terrain = scene if own else _of_a_chunk_within(scene)
    figures = {}
    if terrain:
        overview = terrain_sheet if terrain.is_scattered else map_figure
        figures = {".map.png": overview(terrain), ".section.png": section_figure(terrain)}
    figures |= {f".layer-{safe(name)}.png": figure for name, figure in layer_figures(scene, own)}
    return {ending: png(figure, scene.sides) for ending, figure in figures.items() if figure}


def _of_a_chunk_within(scene: Scene) -> Scene | None:
    """Return the data for drawing a `Chunk` nested in other output, such as a state, as terrain.

    It is taken from the first top-level field that holds a `Chunk` and may differ, or is None.
    """
    for name, layer in next(iter(scene.new.values()), {}).items():
        if (chunk := chunk_of(layer)) is None:
            continue
        old, new = (
            {key: found for key in side if (found := chunk_of(side[key].get(name)))}
            for side in (scene.old, scene.new)
        )
        differing = {k for k in scene.differing if k not in new or any(walk(old.get(k), new[k]))}
        if differing:
            first = next(
                (c for c in scene.changes if c.in_world and c.layer.startswith(f"{name}.")), None
            )
            first = first and first._replace(layer=first.layer.rpartition(".")[2])
            inner = Scene(True, frozenset(differing), old, new, chunk["min_y"], first)
            return inner._replace(same=scene.places - differing, totals=scene.totals)
    return None
