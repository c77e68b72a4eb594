"""Recognises grids, images and tables in stored output, and finds their cells' coordinates."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._baseline.extent import Key
from .._hashing.stream.keyed import Keyed, from_names
from .._hashing.stream.wire import Entries, Record, record
from .._system.secrets import masked
from .spelling import member, spell

BIOME_STEP = 4
LEAST_LIST = 4  # Narrower lists of lists are more likely points or records than a grid.
_OPAQUE = 255
_WORD, _RUN = re.compile(r"\w{2,}"), re.compile(r"(.)\1\1")
_MOST_TILES, _WIDEST_WORD, _SAMPLED = 6, 8, 10_000  # Characters.
_ASSUMED = {2: "xz", 3: "xyz"}


def axes_of(dimensions: int, axes: str | None) -> str | None:
    """Return the letters, such as "xz", that name the axes of a 2D or 3D array, or else None.

    `axes` is what the user gave, and defaults to "xz" or "xyz". A 2D array drops the "y" of three
    letters. A 3D array with two letters has a cell's channels on its last axis.
    """
    if dimensions not in _ASSUMED or axes is None:
        return _ASSUMED.get(dimensions)
    return axes.replace("y", "") if len(axes) > dimensions else axes


def in_world(where: NDArray[np.intp], shape: tuple[int, ...], axes: str, key: Key) -> NDArray[Any]:
    """Convert array indices within a chunk to world coordinates, one row for each cell, x first.

    `where` has the indices, and `key` is the chunk's coordinates. `shape` is the array's shape, and
    `axes` has a letter for each of its axes.
    """
    letters = sorted(axes)
    tiled = letters  # The axes along which the chunks lie side by side.
    if len(key) == 3:
        tiled = ["x", "y", "z"]
    elif len(axes) == 3:
        tiled = ["x", "z"]
    chunk = dict(zip(tiled, key, strict=True))
    columns = [where[:, axes.index(a)] + chunk.get(a, 0) * shape[axes.index(a)] for a in letters]
    return np.stack(columns, axis=1)


def lowest_y(key: Key, layers: Any, layout: Any) -> int | None:
    """Return the world height of a `Chunk`'s lowest block, or None if the output is no `Chunk`.

    That is `layout.min_y`, which all the chunks share, unless the chunk's coordinates, `key`, are
    `(x, y, z)`. Then it is `layers["min_y"]` or, if that is 0, y times the height of a chunk.
    """
    is_stacked = len(key) == 3 and layout.size
    floor: int | None = layers["min_y"] or key[1] * layout.size[1] if is_stacked else layout.min_y
    return floor


def named_cells(value: Any) -> Keyed | None:
    """Convert a grid of enum members, which may hold None too, to an array of their names.

    Returns None for any other value.
    """
    first = value
    while type(first) is tuple and first:
        first = first[0]
    if getattr(value, "name", None) == "#objects":
        cells, shape = map(dict(value.fields).__getitem__, ("items", "shape"))
    else:  # The first cell spares most lists a full search.
        cells, shape = flattened(value) if first is None or _is_enum(first) else ([], ())
    filled = [cell for cell in cells if cell is not None]
    if len(shape) < 2 or not filled or not all(map(_is_enum, filled)):
        return None
    return from_names(np.array(list(map(spell, cells)), object).reshape(shape))


def _is_enum(value: object) -> bool:
    return isinstance(value, Record) and value.name == "#enum"


def as_grid(value: object) -> Any:
    """Convert a map drawn in text, or nested lists of numbers, names or enums, to an array.

    Names, enums and characters give a `Keyed`. Any other value, such as lists of unequal lengths,
    is returned unchanged.
    """
    if lines := isinstance(value, str) and map_lines(value):
        return characters(lines)
    cells, shape = flattened(value)
    kinds = set(map(type, cells)) if len(shape) > 1 and min(shape) >= LEAST_LIST else None
    if kinds == {str}:
        return from_names(np.array(cells, object).reshape(shape))
    if kinds in ({bool}, {int}, {float}):
        return np.array(cells).reshape(shape)
    return named_cells(value) or value


def grid_of(value: object, axes: str | None) -> tuple[Any, str] | None:
    """Return a value as `(2D or 3D array, kind)` for drawing, or None if it cannot be drawn.

    The kind is "text" for ASCII art, "image" for one RGBA integer per pixel, "greys" for an image
    of over 8 bits, or "" otherwise. If `axes` names three axes, as "xyz" does, a bare array is
    never taken for an image.
    """
    if isinstance(value := bare(value), Record) and value.name == "#image":
        return _pixels(dict(value.fields)["colours"])
    if (lines := map_lines(value)) and (
        isinstance(value, str) or min(len(lines), len(lines[0])) >= LEAST_LIST
    ):
        return characters(lines), "text"
    if isinstance(value, np.ndarray) and is_image(value.shape, value, axes):
        return _pixels(value)
    value = as_grid(value)
    if isinstance(value, np.ndarray) and value.dtype.kind == "b":
        value = Keyed(value.astype(np.uint8), ["False", "True"])
    numbers = isinstance(value, np.ndarray) and value.dtype.kind in "iuf"
    drawable = (numbers or isinstance(value, Keyed)) and len(shape_of(value)) in (2, 3)
    return (value, "") if drawable and 0 not in shape_of(value) else None


def _pixels(colours: Any) -> tuple[Any, str] | None:
    if colours.dtype != np.uint8:  # Deep greys have no colours of their own.
        return (colours, "greys") if colours.size and colours.ndim == 2 else None
    if (colours := np.atleast_3d(colours)).shape[2] < 3:  # Greys, perhaps with an alpha.
        colours = colours[..., [0, 0, *range(colours.shape[2])]]
    pixels = np.full((*colours.shape[:2], 4), _OPAQUE, np.uint8)
    pixels[..., : colours.shape[2]] = colours
    return (pixels.view("<u4")[..., 0], "image") if colours.size else None


def bare(value: Any) -> Any:
    """Return the plain array in a stored instance of an array subclass, without its attributes.

    Any `Record` whose "#items" field is an array or a record is unwrapped so. Any other value is
    returned unchanged.
    """
    while isinstance(value, Record) and "#items" in (fields := dict(value.fields)):
        if not isinstance(fields["#items"], Record | Keyed | np.ndarray):
            break
        value = fields["#items"]
    return value


def parts_to_draw(layers: Mapping[str, Any]) -> dict[str, Any]:
    """Return an output's named parts, with each animation split into frames `name-0`, `name-1`...

    If the `layers` are really the fields of one image, its "colours" array is wrapped in an
    `#image` record, so that it is drawn as pixels.
    """
    if layers.keys() in (
        {"colours", "indices"},
        {"colours", "mode"},
    ):  # The value may be one image.
        colours = layers["colours"]
        if isinstance(colours, np.ndarray) and colours.shape[2:] in ((), (2,), (3,), (4,)):
            return {**layers, "colours": record("#image", colours=colours)}
    found: dict[str, Any] = {}
    for name, layer in layers.items():
        is_animated = isinstance(inner := bare(layer), Record) and inner.name == "#animation"
        frames: Any = ()
        if is_animated:
            frames = dict(inner.fields)["frames"]
        elif name == "frames":
            frames = layer
        if type(frames) is tuple and frames and getattr(frames[0], "name", "") == "#image":
            found |= {f"{name}-{number}": frame for number, frame in enumerate(frames)}
        else:
            found[name] = layer
    return found


def shape_of(layer: Any) -> tuple[int, ...]:
    return tuple((layer.ids if isinstance(layer, Keyed) else layer).shape)


def flattened(value: object) -> tuple[list[Any], tuple[int, ...]]:
    """Return the innermost items of evenly nested tuples in a flat list, and the nested shape."""
    cells: list[Any] = [value]
    shape: list[int] = []
    while all(type(cell) is tuple and len(cell) == len(cells[0]) > 0 for cell in cells):
        shape.append(len(cells[0]))
        cells = [item for cell in cells for item in cell]
    return cells, tuple(shape)


def characters(lines: list[str]) -> Keyed:
    """Convert lines of text to a grid of their characters, indexed `[line, column]`.

    Short lines are filled up with the name `(nothing)`.
    """
    codes = np.full((len(lines), max(map(len, lines))), -1, np.int32)
    for number, line in enumerate(lines):
        codes[number, : len(line)] = np.frombuffer(line.encode("utf-32-le", "surrogatepass"), "<i4")
    found, ids = np.unique(codes, return_inverse=True)
    names = ["(nothing)" if code < 0 else repr(chr(code)) for code in found.tolist()]
    return Keyed(ids.reshape(codes.shape), names)


def map_lines(value: object) -> list[str] | None:
    """Return the lines of a text or tuple of strings, if they look like a map drawn in ASCII art.

    Returns None if they differ much in length, read like prose or code, or hold a secret.
    """
    if isinstance(value, str):
        lines = value.removesuffix("\n").split("\n")
    elif type(value) is tuple and value and all(type(line) is str for line in value):
        lines = list(value)
    else:
        return None
    width = max(map(len, lines))
    # Lines may have lost their trailing spaces; a list of words has no such excuse.
    even = 2 * sum(map(len, lines)) if isinstance(value, str) else min(map(len, lines)) * len(lines)
    is_map = len(lines) > 1 and width > 1 and even >= width * len(lines)
    is_map = is_map and not (is_writing(lines) or _is_csv(lines))
    return lines if is_map and masked(text := "\n".join(lines)) == text else None


def _is_csv(lines: list[str]) -> bool:
    """Tell whether lines of unequal lengths all have the same number of commas, or the like."""
    counts = ({line.count(separator) for line in lines} for separator in ",;\t")
    return len(set(map(len, lines))) > 1 and any(len(n) == 1 and 0 not in n for n in counts)


def is_writing(lines: list[str]) -> bool:
    """Tell whether lines of text look like prose, code or a table, and not an ASCII-art map.

    A map is mostly punctuation, or runs of one letter, or has few different letters.
    """
    is_block = len(lines) > 1 and {len(line) for line in lines} == {len(lines[0])}
    if is_block and len(lines[0]) >= _WIDEST_WORD and all(map(str.isalnum, lines)):
        return False
    text = "\n".join(lines)[:_SAMPLED]
    letters = "".join(word for word in _WORD.findall(text) if not _RUN.search(word))
    return len(set(letters)) > _MOST_TILES and 3 * len(letters) > len("".join(text.split()))


def chunk_of(value: object) -> dict[str, Any] | None:
    """Return a stored `Chunk`'s `min_y`, blocks and so on as a dict, or None for other values."""
    return dict(value.fields) if isinstance(value, Record) and value.name == "#chunk" else None


def is_image(shape: tuple[int, ...], cells: Any, axes: str | None) -> bool:
    """Tell whether an array of this `shape` looks like RGB or RGBA pixels.

    `cells` are some of its values, and `axes` the letters that the user gave its axes, if any.
    """
    if len(shape) != 3 or min(shape[:2]) <= 4 or cells.dtype != np.uint8 or len(axes or "") == 3:
        return False
    # Chunks of ids are often 4 deep, but hold nothing as large as an opaque alpha.
    return shape[2] == 3 or (shape[2] == 4 and int(cells.max(initial=0)) > 127)


@dataclass(frozen=True, eq=False)
class Column:
    labels: tuple[Any, ...]
    data: Any  # Unpacked.

    def by_label(self) -> object:
        """Return the column as `Entries`, which pair each row's label with its cell.

        Properties of the whole column follow, under keys that print as `{type}` and the like.
        """
        cells, notes = self.data, dict[str, Any]()
        while isinstance(cells, Record) and "#items" in (fields := dict(cells.fields)):
            cells = fields.pop("#items")
            notes |= fields
        cells = _cells_of(cells)
        if (nulls := notes.pop("#nulls", None)) is not None:
            cells = [None if null else cell for cell, null in zip(cells, nulls, strict=True)]
        if notes.get("type") == "integer":  # A column without nulls does not say so.
            del notes["type"]
        beside = ((member(name.lstrip("#")), note) for name, note in notes.items())
        return Entries((*zip(self.labels, cells, strict=False), *beside))


def _cells_of(column: Any) -> list[Any]:
    if isinstance(column, Keyed):
        return [column.palette[index] for index in column.ids.tolist()]
    if isinstance(column, np.ndarray):
        return column.tolist() if column.ndim == 1 else list(column)
    if not isinstance(column, Record):
        return [column]
    fields: dict[str, Any] = dict(column.fields)
    if type(fields.get("items")) is tuple:
        return list(fields["items"])
    # Times or complex numbers are a record of arrays.
    parts = {n: _cells_of(part) for n, part in fields.items() if isinstance(part, np.ndarray)}
    rows = zip(*parts.values(), strict=True)
    if len(set(map(len, parts.values()))) != 1:
        return [column]
    return [record(column.name, **fields | dict(zip(parts, row, strict=True))) for row in rows]


def by_labels(old: Record, new: Record) -> tuple[Entries, Entries] | None:
    """Convert an old and a new table to mappings from name to column, to compare them by label.

    Both must be stored as one type, such as a pandas `DataFrame` or `Series` or an Arrow table.
    Returns None if they are not tables or series.
    """
    if old.name not in ("#frame", "#series", "#table"):
        return None
    was, now = dict(old.fields), dict(new.fields)
    read = _numbered_table if old.name == "#table" else _table
    return read(was, now), read(now, was)


def _numbered_table(fields: dict[str, Any], other: dict[str, Any]) -> Entries:
    """Convert the `fields` of a stored Arrow or Polars table to a mapping from name to column.

    `other` has the fields of the table that it is compared with. The order of the columns becomes
    an entry too, if both tables have the same ones.
    """
    names, others = ([name for name, _ in side["columns"]] for side in (fields, other))
    pairs: list[tuple[object, object]] = [
        (name, Column(tuple(range(_length(data))), data)) for name, data in fields["columns"]
    ]
    # Names that came or went show in the cells. What is left is their order.
    if sorted(map(repr, names)) == sorted(map(repr, others)):
        pairs.append((member("columns"), tuple(names)))
    pairs += [(member(name), part) for name, part in fields.items() if name != "columns"]
    return Entries(tuple(pairs))


def _length(column: Any) -> int:
    cells = bare(column)
    return shape_of(cells)[0] if isinstance(cells, Keyed | np.ndarray) else len(_cells_of(cells))


def _index_fields(index: Record) -> dict[str, Any]:
    """Return a stored pandas index's names and labels, with any attributes set on it."""
    fields: dict[str, Any] = dict(index.fields)
    inner = fields.pop("#items", None)
    return fields if inner is None else fields | dict(inner.fields)


def _table(fields: dict[str, Any], other: dict[str, Any]) -> Entries:
    axes = fields.keys() & {"index", "columns"}
    labels, others = (
        {a: tuple(_index_fields(side[a])["labels"]) for a in axes} for side in (fields, other)
    )
    rows = labels["index"]
    pairs: list[tuple[object, object]]
    if "columns" in fields:
        columns = zip(labels["columns"], fields["data"], strict=True)
        pairs = [(name, Column(rows, data)) for name, data in columns]
    else:
        pairs = [("#items", Column(rows, fields["data"])), ("name", fields["name"])]
    for axis in sorted(axes):
        # Labels that came or went show in the cells. What is left is their order, and their names.
        reordered = sorted(map(repr, labels[axis])) == sorted(map(repr, others[axis]))
        rest = _index_fields(fields[axis])
        if rows and pairs and not reordered:
            rest["labels"] = None
        pairs.append((member(axis), rest))
    return Entries(tuple(pairs))
