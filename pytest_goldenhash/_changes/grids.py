"""Grids: content that is one in all but its type, and where its cells lie in the world."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._baseline.extent import Key
from .._hashing.stream.keyed import Keyed, from_names
from .._hashing.stream.wire import Record
from .spelling import spell

_ASSUMED = {2: "xz", 3: "xyz"}


def axes_of(dimensions: int, axes: str | None) -> str | None:
    """The letters of an array's leading axes. Any further axis holds a cell's channels."""
    if dimensions not in _ASSUMED or axes is None:
        return _ASSUMED.get(dimensions)
    return axes.replace("y", "") if len(axes) > dimensions else axes


def in_world(where: NDArray[np.intp], shape: tuple[int, ...], axes: str, key: Key) -> NDArray[Any]:
    """Rows of indices as rows of coordinates, with x first."""
    letters = sorted(axes)
    tiled = "xyz" if len(key) == 3 else "xz" if len(axes) == 3 else letters
    chunk = dict(zip(tiled, key, strict=True))
    columns = [where[:, axes.index(a)] + chunk.get(a, 0) * shape[axes.index(a)] for a in letters]
    return np.stack(columns, axis=1)


def named_cells(value: object) -> Keyed | None:
    """A grid of enums, with or without gaps of None, as a grid of their names."""
    if isinstance(value, Record) and value.name == "#objects":
        fields: dict[str, Any] = dict(value.fields)
        cells, shape = fields["items"], fields["shape"]
    elif _begins_with_an_enum(value):
        cells, shape = flattened(value)
    else:
        return None
    is_enum = [isinstance(cell, Record) and cell.name == "#enum" for cell in cells]
    if len(shape) < 2 or not any(is_enum):
        return None
    if not all(enum or cell is None for cell, enum in zip(cells, is_enum, strict=True)):
        return None
    return from_names(np.array([spell(cell) for cell in cells], object).reshape(shape))


def _begins_with_an_enum(value: object) -> bool:
    while type(value) is tuple and value:
        value = value[0]
    return value is None or (isinstance(value, Record) and value.name == "#enum")


def flattened(value: object) -> tuple[list[Any], tuple[int, ...]]:
    """The cells of evenly nested tuples, and their shape."""
    cells: list[Any] = [value]
    shape: list[int] = []
    while all(type(cell) is tuple and len(cell) == len(cells[0]) > 0 for cell in cells):
        shape.append(len(cells[0]))
        cells = [item for cell in cells for item in cell]
    return cells, tuple(shape)


def characters(lines: list[str]) -> Keyed:
    """Indexed [line, column]. Short lines are filled up with `(nothing)`."""
    codes = np.full((len(lines), max(map(len, lines))), -1, np.int32)
    for number, line in enumerate(lines):
        codes[number, : len(line)] = np.frombuffer(line.encode("utf-32-le", "surrogatepass"), "<i4")
    found, ids = np.unique(codes, return_inverse=True)
    names = ["(nothing)" if code < 0 else repr(chr(code)) for code in found.tolist()]
    return Keyed(ids.reshape(codes.shape), names)


def map_lines(value: object) -> list[str] | None:
    """The lines of a text, or the strings of a list, if they are even enough to be a map."""
    if isinstance(value, str):
        lines = value.removesuffix("\n").split("\n")
    elif type(value) is tuple and value and all(type(line) is str for line in value):
        lines = list(value)
    else:
        return None
    width = max(map(len, lines))
    # Lines may have lost their trailing spaces; a list of words has no such excuse.
    even = 2 * sum(map(len, lines)) if isinstance(value, str) else min(map(len, lines)) * len(lines)
    return lines if len(lines) > 1 and width > 1 and even >= width * len(lines) else None


def chunk_of(value: object) -> dict[str, Any] | None:
    """The `min_y` and the layers of a `Chunk` that is one part of the content."""
    return dict(value.fields) if isinstance(value, Record) and value.name == "#chunk" else None


def is_image(shape: tuple[int, ...], cells: Any, axes: str | None) -> bool:
    """Whether the last axis is taken for the channels of RGB or RGBA pixels, given some `cells`."""
    if len(shape) != 3 or min(shape[:2]) <= 4 or cells.dtype != np.uint8 or len(axes or "") == 3:
        return False
    # Chunks of ids are often 4 deep, but hold nothing as large as an opaque alpha.
    return shape[2] == 3 or (shape[2] == 4 and int(cells.max(initial=0)) > 127)
