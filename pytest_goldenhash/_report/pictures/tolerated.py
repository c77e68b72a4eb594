"""Removes the differences that a check's tolerance allows from the grids of a picture."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..._changes.grids import as_grid, bare, parts_to_draw
from ..._changes.scene import Scene
from ..._changes.walk import within
from ..._hashing.rules import Bounds, Tolerance
from ..._hashing.stream.wire import Record, record
from ..._sources.source import SINGLE


def scene_to_draw(scene: Scene) -> Scene:
    """Return a copy of the old and new output with the differences within its tolerance removed.

    A new number that is close enough is replaced by the old one. Animations are split into frames.
    """
    old, new = ({k: parts_to_draw(v) for k, v in side.items()} for side in (scene.old, scene.new))
    if (tolerance := scene.atol) is not None:
        for key in scene.differing & old.keys() & new.keys():
            was, now = old[key], new[key]
            for name in was.keys() & now.keys():
                field = _field_of(name, scene.new[key], tolerance)
                if bounds := tolerance.bounds(field):
                    is_named = field in tolerance.names
                    was[name], now[name] = _without_noise(was[name], now[name], bounds, is_named)
    return scene._replace(old=old, new=new)


def _field_of(part: str, layers: Mapping[str, Any], tolerance: Tolerance) -> str:
    """Return the name under which to look up the tolerance of the grid or image called `part`.

    `layers` has the output's fields by name. A frame such as `walk-3` belongs to the field `walk`.
    """
    if SINGLE in tolerance.names and SINGLE not in layers:  # The output is one image or the like.
        return SINGLE
    return part if part in layers else part.rpartition("-")[0]  # A frame ends in its number.


def _without_noise(old: Any, new: Any, bounds: Bounds, integers: bool) -> tuple[Any, Any]:
    """Return an old and a new grid or image, made equal wherever they are within `bounds`.

    `bounds` is a tolerance for floats and pixels, and for other integers too if `integers` is true.
    """
    was, now = as_grid(bare(old)), as_grid(bare(new))
    if all(isinstance(side, Record) and side.name == "#image" for side in (was, now)):
        was, now = (dict(side.fields)["colours"] for side in (was, now))
        was, now = _without_noise(was, now, bounds, integers=True)
        return record("#image", colours=was), record("#image", colours=now)
    if not (isinstance(was, np.ndarray) and isinstance(now, np.ndarray) and was.shape == now.shape):
        return old, new
    if was.dtype != now.dtype and np.result_type(was, now).kind not in "iu":
        return old, new
    return was, np.where(within(was, now, bounds, integers=integers), was, now)
