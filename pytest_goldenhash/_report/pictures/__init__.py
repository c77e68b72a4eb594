"""What a mismatch looks like: before, after, and the changes between them."""

from dataclasses import replace

from PIL.Image import Image

from ..._baseline.naming import safe
from ..._changes.grids import chunk_of
from ..._changes.scene import OF_CHUNKS, Scene
from ..._changes.walk import walk
from .figure import Figure, PanelRow, png
from .layers import layer_figures
from .paint import TITLES
from .section import section_figure
from .terrain import map_figure


def pictures(scene: Scene) -> dict[str, bytes]:
    """PNG files by their ending; none if nothing in the scene can be drawn."""
    own = ("blocks", "biomes") if scene.min_y is not None else ()
    figures = {}
    if (terrain := scene if own else _of_a_chunk_within(scene)) is not None:
        drawn = {".map.png": map_figure(terrain), ".section.png": section_figure(terrain)}
        figures = {ending: figure for ending, figure in drawn.items() if figure is not None}
    figures |= {f".layer-{safe(name)}.png": figure for name, figure in layer_figures(scene, own)}
    return {ending: png(_titled(figure, scene)) for ending, figure in figures.items()}


def _of_a_chunk_within(scene: Scene) -> Scene | None:
    """The scene of the first layer or field that is a `Chunk`, and that may have changed."""
    for name, layer in next(iter(scene.new.values()), {}).items():
        if (chunk := chunk_of(layer)) is None:
            continue
        old, new = (
            {key: found for key in side if (found := chunk_of(side[key].get(name)))}
            for side in (scene.old, scene.new)
        )
        same = {
            k for k in scene.differing & old.keys() & new.keys() if not any(walk(old[k], new[k]))
        }
        if differing := scene.differing - same:
            first = (c for c in scene.changes if c.in_world and c.layer.startswith(f"{name}."))
            within = replace(scene, old=old, new=new, differing=differing, min_y=chunk["min_y"])
            change = next(first, None)
            change = change and replace(change, layer=change.layer.rpartition(".")[2])
            return replace(within, first=change, captions=OF_CHUNKS)
    return None


def _titled(figure: Figure, scene: Scene) -> Figure:
    """With the scene's own words for its two sides."""

    def panels(row: PanelRow) -> list[tuple[str, Image]]:
        sides = zip(TITLES, (*scene.sides, TITLES[2]), row.panels, strict=False)
        return [(title.replace(usual, own, 1), image) for usual, own, (title, image) in sides]

    return replace(figure, rows=[replace(row, panels=panels(row)) for row in figure.rows])
