"""Flat layers: heatmaps of numbers, and maps of names."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from ..._changes.axes import axes_of
from ..._changes.scene import Scene
from ..._changes.walk import unequal, walk, within
from ..._hashing.keyed import Keyed, from_names
from .figure import Figure, legible
from .frame import Frame
from .heat import Drawn, heatmaps
from .paint import REPLACED, UNKNOWN, Names, changes
from .rows import joined_marks, row
from .tiles import Tiles, shape_of, tiles

MAX_LAYERS = 4
_LEAST_LIST = 4  # Narrower lists of lists are more likely points or records than a grid.


def layer_figures(scene: Scene) -> Iterator[tuple[str, Figure]]:
    """Of the layers that differ or, for all that is known, may differ."""
    names = dict.fromkeys(name for key in sorted(scene.new) for name in scene.new[key])
    figures = ((name, _figure(scene, name)) for name in _suspects(scene, list(names)))
    return islice(((name, figure) for name, figure in figures if figure), MAX_LAYERS)


def _suspects(scene: Scene, names: list[str]) -> Iterator[str]:
    both = [key for key in scene.differing if key in scene.old and key in scene.new]
    for name in names:
        pairs = [(scene.old[key].get(name), scene.new[key].get(name)) for key in both]
        if not pairs or any(_grid(new) is not None and any(walk(old, new)) for old, new in pairs):
            yield name


def _grid(value: object) -> Any:
    """A 2-D `Keyed` or array of numbers; None for anything else."""
    if isinstance(value, tuple) and all(type(line) is tuple for line in value):
        kinds = {type(cell) for line in value for cell in line}
        widths = {len(line) for line in value}
        if len(widths) == 1 and min(len(value), *widths) >= _LEAST_LIST:
            if kinds == {str}:
                value = from_names(np.array(value, object))
            elif kinds in ({bool}, {int}, {float}):
                value = np.array(value)
    if isinstance(value, np.ndarray) and value.dtype.kind == "b":
        value = Keyed(value.astype(np.uint8), ["False", "True"])
    numbers = isinstance(value, np.ndarray) and value.dtype.kind in "iuf"
    drawable = (numbers or isinstance(value, Keyed)) and len(shape_of(value)) == 2
    return value if drawable and 0 not in shape_of(value) else None


def _read(name: str, axes: str, content: Mapping[str, Any]) -> Any:
    """Indexed [across, down]."""
    grid = _grid(content.get(name))
    if grid is None or axes[0] < axes[1]:
        return grid
    return Keyed(grid.ids.T, grid.palette) if isinstance(grid, Keyed) else grid.T


def _figure(scene: Scene, name: str) -> Figure | None:
    axes = (scene.axes and axes_of(2, scene.axes)) or "".join(scene.captions.axes)
    layer = tiles(scene, partial(_read, name, axes))
    if layer is None:
        return None
    if atol := scene.atol and scene.atol.for_part(name):
        calm = {key: _without_noise(layer.old[key], layer.new[key], atol) for key in layer.compared}
        layer = replace(layer, new={**layer.new, **calm})
    # A chunk may differ in other layers alone.
    same = {key for key in layer.compared if not any(walk(layer.old[key], layer.new[key]))}
    layer = replace(layer, differing=layer.differing - same or layer.differing)
    if not layer.compared:
        layer = replace(layer, old={})  # It is not shown, so it must not reach the legend.
    frame = layer.frame(*sorted(axes))
    named = isinstance(next(iter(layer.new.values())), Keyed)
    content, changed, remarks = (_maps if named else heatmaps)(layer, frame)
    notes = [*layer.notes(scene.captions), *remarks]
    notes += [scene.captions.assumed] if scene.captions.assumed and not scene.axes else []
    if not layer.compared and not layer.misfits and any(len(c) > 1 for c in scene.new.values()):
        notes.append(f"The difference may be in another {scene.captions.part}.")
    title = f"{scene.captions.title} {legible(name)}"
    return Figure(title, notes, [row(layer, frame, content, changed)])


def _without_noise(old: Any, new: Any, atol: float) -> Any:
    alike = isinstance(new, np.ndarray) and old.dtype == new.dtype
    return np.where(within(old, new, atol), old, new) if alike else new


def _maps(layer: Tiles, frame: Frame) -> Drawn:
    names = Names()
    old, new = (
        layer.join({key: names.number(side[key], side[key].ids) for key in side}, UNKNOWN, np.int32)
        for side in (layer.old, layer.new)
    )
    cells = {key: unequal(layer.old[key], layer.new[key]) for key in layer.compared}
    marks = joined_marks(
        layer, {k: c * np.uint8(REPLACED) for k, c in cells.items() if c is not None}
    )
    moved = marks == REPLACED
    common = names.commonest(old[moved], new[moved])
    return (
        names.paint(frame, [old, new], moved),
        changes(frame, marks, {REPLACED: "cells changed"}),
        [f"Cells that changed: {common}."] if common else [],
    )
