"""What can be drawn of a layer, as an array or a `Keyed`."""

from typing import Any

import numpy as np

from ..._changes.grids import characters, flattened, is_image, map_lines, named_cells
from ..._hashing.stream.keyed import Keyed, from_names
from ..._hashing.stream.wire import Record
from .tiles import shape_of

_LEAST_LIST = 4  # Narrower lists of lists are more likely points or records than a grid.
_OPAQUE = 255


def grid_of(value: object, axes: str | None) -> tuple[Any, str] | None:
    """With 2 or 3 dimensions, and what it is: "text", "image", or "" for a plain grid.

    An image has one number for each pixel.
    """
    if isinstance(value, Record) and value.name == "#image":
        value = dict(value.fields)["colours"]
    if (lines := map_lines(value)) and (
        isinstance(value, str) or _is_large(len(lines), len(lines[0]))
    ):
        return characters(lines), "text"
    if isinstance(value, np.ndarray) and is_image(value.shape, value, axes):
        pixels = np.full((*value.shape[:2], 4), _OPAQUE, np.uint8)
        pixels[..., : value.shape[2]] = value
        return pixels.view("<u4")[..., 0], "image"
    value = named_cells(value) or _from_lists(value)
    if isinstance(value, np.ndarray) and value.dtype.kind == "b":
        value = Keyed(value.astype(np.uint8), ["False", "True"])
    numbers = isinstance(value, np.ndarray) and value.dtype.kind in "iuf"
    drawable = (numbers or isinstance(value, Keyed)) and len(shape_of(value)) in (2, 3)
    return (value, "") if drawable and 0 not in shape_of(value) else None


def transposed(grid: Any, order: list[int]) -> Any:
    if isinstance(grid, Keyed):
        return Keyed(grid.ids.transpose(order), grid.palette)
    return grid.transpose(order)


def _is_large(*sides: int) -> bool:
    return min(sides) >= _LEAST_LIST


def _from_lists(value: object) -> object:
    cells, shape = flattened(value)
    kinds = set(map(type, cells))
    if len(shape) > 1 and _is_large(*shape) and kinds in ({str}, {bool}, {int}, {float}):
        array = np.array(cells, object if kinds == {str} else None).reshape(shape)
        return from_names(array) if kinds == {str} else array
    return value
