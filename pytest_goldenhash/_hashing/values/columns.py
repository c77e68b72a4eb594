"""Reads the columns of Arrow, Polars and pandas that would lose content as numpy arrays.

Each reader returns None if the conversion to numpy keeps everything, so that such a column hashes
as the same array does.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..stream.wire import Record, record
from .attributes import package_of

# Writers add these keys for themselves. The first holds the versions of libraries.
_BOOKKEEPING = (b"pandas", b"ARROW:schema", b"PARQUET:field_id")


def named_columns(table: Any, names: Sequence[Any]) -> list[tuple[Any, Any]]:
    """Return a `(name, column)` pair for each of `names` in an Arrow, Polars or similar table.

    A Polars column's own name is cleared, so that the name is hashed only once.
    """
    match package_of(type(table)):
        case "pyarrow":  # Its names may repeat.
            return list(zip(names, table.columns, strict=True))
        case "polars":
            return [(name, table[name].alias("")) for name in names]
    return [(name, table[name]) for name in names]


def _column(items: object, **details: object) -> Record:
    given = {name: part for name, part in details.items() if part is not None}
    return record("#column", **given, **{"#items": items})


def _objects(cells: list[Any]) -> Any:
    return np.fromiter(cells, object, len(cells))


def arrow_table(table: Any) -> Record | None:
    """Convert an Arrow table to a `Record` to hash, or return None if it is only named columns.

    A record is needed if the table has metadata, non-nullable fields, or rows but no columns.
    """
    if table.num_rows and not table.num_columns:
        return record("#table", columns=[], rows=table.num_rows)
    notes = [(field.name, found) for field in table.schema if (found := _field_notes(field))]
    metadata = _metadata(table.schema)
    if not (notes or metadata):
        return None
    columns = named_columns(table, table.column_names)
    return record("#table", columns=columns, fields=notes, metadata=metadata)


def _metadata(holder: Any) -> dict[bytes, bytes]:
    return {key: text for key, text in (holder.metadata or {}).items() if key not in _BOOKKEEPING}


def _field_notes(field: Any) -> dict[str, object]:
    notes = {"required": not field.nullable, "metadata": _metadata(field)}
    return {name: note for name, note in notes.items() if note}


def arrow_column(column: Any) -> Record | None:
    """Return an Arrow column's cells and type as a record, or None if a numpy array loses none."""
    chunks = getattr(column, "chunks", [column])
    if _arrow_converts(column.type, chunks):
        return None
    cells = column.to_pylist() if _is_pythonic(column.type) else list(map(_arrow_cell, column))
    categories = _arrow_categories(column.type, chunks)
    return _column(_objects(cells), type=_arrow_type(column.type), categories=categories)


def _arrow_converts(kind: Any, chunks: list[Any], *, nested: bool = False) -> bool:
    """Tell whether an Arrow column of type `kind` becomes a numpy array without loss.

    `chunks` are the column's pieces. `nested` says that the column holds the items of a column of
    lists.
    """
    import pyarrow as pa

    nulls, name = sum(chunk.null_count for chunk in chunks), _arrow_type(kind)
    has_values = sum(map(len, chunks)) > nulls
    if name == "text":
        return True
    if pa.types.is_integer(kind):
        return not nulls
    if pa.types.is_floating(kind):  # Only a whole column gets a mask of its nulls.
        return not (nested and nulls)
    if pa.types.is_timestamp(kind):
        return kind.tz is None
    if pa.types.is_date32(kind) or pa.types.is_duration(kind):
        return True
    if pa.types.is_boolean(kind):
        return has_values or not nulls
    if name == "bytes" or pa.types.is_decimal(kind):
        return has_values
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        inner = [chunk.flatten() for chunk in chunks]
        return has_values and _arrow_converts(kind.value_type, inner, nested=True)
    if pa.types.is_dictionary(kind):
        is_plain = name == "text categories" and not (nested or nulls)
        return is_plain and _arrow_categories(kind, chunks) is None
    return False


def _arrow_type(kind: Any) -> str:
    """Return an Arrow type as text, without details of storage such as an integer's width."""
    import pyarrow as pa

    name = str(kind).removeprefix("large_").removesuffix("_view")
    if pa.types.is_integer(kind):
        return "integer"
    if name in ("string", "binary"):
        return "text" if name == "string" else "bytes"
    if pa.types.is_dictionary(kind):
        return f"{_arrow_type(kind.value_type)} {'ordered ' if kind.ordered else ''}categories"
    if pa.types.is_run_end_encoded(kind):
        return _arrow_type(kind.value_type)
    if isinstance(kind, pa.BaseExtensionType):
        serialise = getattr(kind, "__arrow_ext_serialize__", None)
        label = f"{kind.extension_name} {serialise()!r}" if serialise else name
        return f"{label} of {_arrow_type(kind.storage_type)}"
    if pa.types.is_map(kind):
        return f"map of {_arrow_type(kind.key_type)} to {_arrow_type(kind.item_type)}"
    if pa.types.is_struct(kind) or pa.types.is_union(kind):
        fields = (f"{f.name!r}: {_arrow_type(f.type)}{_field_notes(f) or ''}" for f in kind)
        return f"{'struct' if pa.types.is_struct(kind) else 'union'}({', '.join(fields)})"
    if pa.types.is_fixed_size_list(kind):
        return f"list of {kind.list_size} {_arrow_type(kind.value_type)}"
    return f"list of {_arrow_type(kind.value_type)}" if hasattr(kind, "value_type") else name


def _is_pythonic(kind: Any) -> bool:
    """Tell whether Arrow's quick `to_pylist()` keeps every detail of cells of this Arrow type."""
    import pyarrow as pa

    if pa.types.is_struct(kind):
        is_unique = len({field.name for field in kind}) == kind.num_fields
        return is_unique and all(_is_pythonic(field.type) for field in kind)
    if pa.types.is_list(kind):
        return _is_pythonic(kind.value_type)
    return _arrow_type(kind) in ("integer", "float", "double", "bool", "text")


def _arrow_cell(scalar: Any) -> object:
    """Return an Arrow scalar as Python numbers, text and containers, or None for a null.

    A time becomes an integer count of its unit, since Python's time types would drop nanoseconds.
    """
    import pyarrow as pa

    if scalar is None or not scalar.is_valid:
        return None
    if isinstance(scalar, pa.StructScalar):
        pairs = [(field.name, _arrow_cell(scalar[at])) for at, field in enumerate(scalar.type)]
        return dict(pairs) if len(dict(pairs)) == len(pairs) else pairs
    if isinstance(scalar, pa.ListScalar):
        return list(map(_arrow_cell, scalar.values))
    if isinstance(scalar, pa.UnionScalar):
        return scalar.type_code, _arrow_cell(scalar.value)
    if isinstance(scalar, pa.DictionaryScalar | pa.ExtensionScalar | pa.RunEndEncodedScalar):
        return _arrow_cell(scalar.value)
    if pa.types.is_interval(scalar.type):
        return tuple(scalar.value)
    return scalar.value if pa.types.is_temporal(scalar.type) else scalar.as_py()


def _arrow_categories(kind: Any, chunks: list[Any]) -> object:
    """Return the categories of a dictionary-encoded Arrow column that need hashing separately.

    That is the list of all categories if they are ordered, and otherwise the set of unused ones.
    Returns None if there are none, or if the column is not dictionary-encoded.
    """
    import pyarrow as pa

    if not pa.types.is_dictionary(kind) or not chunks:
        return None
    whole = pa.chunked_array(chunks).unify_dictionaries().combine_chunks()
    categories = list(map(_arrow_cell, whole.dictionary))
    if kind.ordered:
        return categories
    used = set(whole.indices.unique().to_pylist())
    return {cell for at, cell in enumerate(categories) if at not in used} or None


def polars_column(column: Any) -> Record | None:
    """Convert a Polars series to a record to hash, or return None if a numpy array will do.

    An array will do if the series has no name and converts without loss.
    """
    name = column.name or None
    if _polars_converts(column):
        return _column(column.alias(""), name=name) if name else None
    kind, stored = _polars_type(column.dtype)
    cells = (column if stored == column.dtype else column.cast(stored)).to_list()
    return _column(_objects(cells), type=kind, name=name)


def _polars_converts(column: Any, *, nested: bool = False) -> bool:
    """Tell whether a Polars series becomes a numpy array without loss.

    `nested` says that the series holds the items of a series of lists.
    """
    import polars as pl

    kind, nulls = column.dtype, int(column.null_count())
    has_values: bool = len(column) > nulls
    if kind in (pl.String, pl.Categorical, pl.Date, pl.Duration, pl.Object):
        return True
    if kind.is_integer():
        return not nulls and "128" not in str(kind)
    if kind.is_float():  # Only a whole column gets a mask of its nulls.
        return not (nested and nulls)
    if kind == pl.Datetime:
        return kind.time_zone is None
    if kind == pl.Boolean:
        return has_values or not nulls
    if kind in (pl.Binary, pl.Decimal):
        return has_values
    if kind == pl.List and has_values:
        inner = column.filter(column.list.len() > 0).explode()
        return _polars_converts(inner, nested=True)
    if kind == pl.Array and has_values and not nulls:
        return _polars_converts(column.explode(), nested=True)
    return False


def _polars_type(kind: Any) -> tuple[str, Any]:
    """Return a Polars type as text, and the type to cast to so that `to_list()` loses nothing."""
    import polars as pl

    if kind == pl.Struct:
        fields = {field.name: _polars_type(field.dtype) for field in kind.fields}
        spelled = ", ".join(f"{name!r}: {text}" for name, (text, _) in fields.items())
        return f"struct({spelled})", pl.Struct({name: to for name, (_, to) in fields.items()})
    if kind == pl.List:
        text, inner = _polars_type(kind.inner)
        return f"list of {text}", pl.List(inner)
    if kind == pl.Array:
        text, inner = _polars_type(kind.inner)
        return f"list of {kind.size} {text}", pl.Array(inner, kind.size)
    if kind == pl.Enum:
        return f"enum of {kind.categories.to_list()}", kind
    if kind.is_temporal():
        details = (getattr(kind, name, None) for name in ("time_unit", "time_zone"))
        return " ".join([kind.base_type().__name__, *filter(None, details)]), pl.Int64
    if kind == pl.Decimal:
        return f"Decimal {kind.scale}", kind
    if kind in (pl.String, pl.Categorical):
        return "text", kind
    return "integer" if kind.is_integer() else str(kind), kind


def pandas_column(column: Any) -> object:
    """Return a pandas extension array's exact content, or None if `to_numpy()` loses nothing."""
    import pandas as pd

    kind = column.dtype
    if isinstance(kind, pd.ArrowDtype) and kind.kind == "O":  # Lists, structs and times of day.
        return arrow_column(column.__arrow_array__())
    if isinstance(kind, pd.CategoricalDtype):
        return _if_rounded(_taken(kind.categories, column.codes), column)
    if isinstance(kind, pd.SparseDtype):
        cells = [kind.fill_value] * len(column)
        for at, cell in zip(column.sp_index.indices, column.sp_values, strict=True):
            cells[at] = cell
        return _if_rounded(cells, column)
    if type(column) is pd.arrays.NumpyExtensionArray or kind.kind in "OU":
        return None
    if len(column) and not pd.isna(column[0]):  # That spares most columns a search.
        return None
    if not column.isna().all():
        return None
    zone = getattr(kind, "tz", None)  # No cell is there to show the type.
    return _column(column.to_numpy(dtype=object), type=kind.kind, zone=zone and str(zone))


def pandas_levels(index: Any) -> Record | None:
    """Return a `MultiIndex`'s names and exact labels, if `tolist()` would turn integers to floats.

    That happens when some labels are missing. Returns None for any other index.
    """
    levels = zip(index.levels, index.codes, strict=True)
    if not any(of.dtype.kind in "iu" and -1 in codes and codes.max() >= 0 for of, codes in levels):
        return None
    labels = list(zip(*map(_taken, index.levels, index.codes), strict=True))
    return record("#index", names=list(index.names), labels=labels)


def _taken(labels: Any, codes: Any) -> list[Any]:
    """Return `labels[code]` for each code, and NaN for the code -1, which marks a missing label."""
    cells: list[Any] = _objects([*labels.tolist(), np.nan])[codes].tolist()
    return cells


def _if_rounded(cells: list[Any], column: Any) -> object:
    """Return `cells` as an array if `column.to_numpy(dtype=object)` turns an integer to a float.

    `cells` are the exact values of the pandas column. Returns None if the conversion keeps every
    integer.
    """
    pairs = zip(cells, column.to_numpy(dtype=object), strict=True)
    is_lossy = any(isinstance(a, int | np.integer) and isinstance(b, float) for a, b in pairs)
    return _objects(cells) if is_lossy else None
