"""What a mismatch looks like: before, after, and the changes between them."""

from ..._baseline.naming import safe
from ..._changes.scene import Scene
from .figure import png
from .layers import layer_figures
from .section import section_figure
from .terrain import map_figure


def pictures(scene: Scene) -> dict[str, bytes]:
    """PNG files by their ending; none if nothing in the scene can be drawn."""
    if scene.min_y is None:
        figures = {f".layer-{safe(name)}.png": figure for name, figure in layer_figures(scene)}
        return {ending: png(figure) for ending, figure in figures.items()}
    drawn = {".map.png": map_figure(scene), ".section.png": section_figure(scene)}
    return {ending: png(figure) for ending, figure in drawn.items() if figure is not None}
