"""What a mismatch looks like: before, after, and the changes between them."""

from dataclasses import replace

from PIL.Image import Image

from ..._baseline.naming import safe
from ..._changes.scene import Scene
from .figure import Figure, PanelRow, png
from .layers import layer_figures
from .rows import TITLES
from .section import section_figure
from .terrain import map_figure


def pictures(scene: Scene) -> dict[str, bytes]:
    """PNG files by their ending; none if nothing in the scene can be drawn."""
    if scene.min_y is None:
        figures = {f".layer-{safe(name)}.png": figure for name, figure in layer_figures(scene)}
    else:
        drawn = {".map.png": map_figure(scene), ".section.png": section_figure(scene)}
        figures = {ending: figure for ending, figure in drawn.items() if figure is not None}
    return {ending: png(_titled(figure, scene)) for ending, figure in figures.items()}


def _titled(figure: Figure, scene: Scene) -> Figure:
    """With the scene's own words for its two sides."""

    def panels(row: PanelRow) -> list[tuple[str, Image]]:
        sides = zip(TITLES, (*scene.sides, TITLES[2]), row.panels, strict=False)
        return [(title.replace(usual, own, 1), image) for usual, own, (title, image) in sides]

    return replace(figure, rows=[replace(row, panels=panels(row)) for row in figure.rows])
