"""Reads the types that baseline files before the format `goldenhash v4` hashed only in part.

Each reader returns None for a value that the older conversion reads without loss, so that such a
value has the same digest in every format.
"""

import datetime
import gc
import io
import os
from collections import OrderedDict
from collections.abc import Callable, Iterable
from functools import lru_cache
from pathlib import Path, PurePath
from typing import Any

import numpy as np

from ..rules import Rules, Seen
from ..stream.wire import ObjectRecord, Record, record
from . import columns, images
from .attributes import attributes, bases, is_written_in_python, package_of
from .libraries import INTERNALS, STATE, labelled
from .objects import content

_ATTRS_HASH = "_attrs_cached_hash"  # It depends on the hash seed.
_PLAIN_INDEXES = ("PandasIndex", "PandasMultiIndex")
Reader = Callable[[Any], object]


class Trimmed(dict[str, object]):
    """A dict with extra items, in `dropped`, that are hashed only for baselines before v4."""

    def __init__(self, kept: dict[str, object], dropped: dict[str, object]) -> None:
        super().__init__(kept)
        self.dropped = dropped


def refuse_a_path(output: object, rules: Rules, seen: Seen) -> None:
    """Raise TypeError if the whole output of the code under test is a path to a file.

    A path is hashed by its name, so a change in the file would go unnoticed. Baseline files before
    `goldenhash v4` allow it.
    """
    is_only_a_name = isinstance(output, PurePath) and not isinstance(output, Path)
    if isinstance(output, os.PathLike) and not is_only_a_name:
        seen.new_in_v4.add("Path")
        if not rules.before_v4:
            raise TypeError(
                "a path counts only by its name, so a changed file would pass; give "
                "pytest_goldenhash.files(path) for its content, or str(path) for its name"
            )


def revised(value: Any, rules: Rules, seen: Seen) -> object:
    """Convert a value whose hash changed in baseline format v4, such as an animated image.

    Returns None if the caller should use the general conversion: for other values, and when `rules`
    ask for an older format. The changed type's name is added to `seen.new_in_v4`.
    """
    kind: type = type(value)
    if kind is Trimmed:
        seen.new_in_v4.update(value.dropped)
        return {**value, **value.dropped} if rules.before_v4 else dict(value)
    if (read := _reader(kind)) is None:
        return None
    try:
        if (
            read is images.pillow_image
            and rules.tolerance is not None
            and rules.tolerance.reaches_pixels
        ):
            read = images.tolerated_image
        if (found := read(value)) is None:
            return None
    except Exception as error:
        if not rules.before_v4:
            why = str(error).strip().partition("\n")[0][:160]
            raise TypeError(f"cannot read this {kind.__name__} ({why})") from None
    seen.new_in_v4.add(kind.__name__)
    return None if rules.before_v4 else found


def without_cached_hash(value: object, plain: object, rules: Rules, seen: Seen) -> object:
    """Return `plain`, the fields read from `value`, without the hash that the attrs library caches.

    It is kept if `rules` ask for a baseline format before v4. Either way, `seen` notes the class.
    """
    if not (isinstance(plain, Record) and hasattr(type(value), "__attrs_attrs__")):
        return plain
    kept = tuple(pair for pair in plain.fields if pair[0] != _ATTRS_HASH)
    if len(kept) == len(plain.fields):
        return plain
    seen.new_in_v4.add(type(value).__name__)
    return plain if rules.before_v4 else type(plain)(plain.name, kept)


@lru_cache(maxsize=1024)
def _reader(kind: type) -> Reader | None:
    for base in bases(kind):
        if base in _READERS:
            return _READERS[base]
    is_opaque = hasattr(kind, "__array__") and not is_written_in_python(kind)
    return _native_array if is_opaque and not issubclass(kind, _CONTAINERS) else None


def _native_array(value: Any) -> object:
    """Convert an array-like written in C to an `ndarray` subclass, such as a masked array.

    Returns None if it gives an ordinary `ndarray`, which the general conversion reads. Raises
    TypeError if it has no dtype and shape, array interface or buffer, so may hold more than cells.
    """
    described = hasattr(value, "dtype") and hasattr(value, "shape")
    if not (described or hasattr(value, "__array_interface__") or _has_a_buffer(value)):
        raise TypeError("it has no dtype and shape, so an array may not be all of it")
    array = np.asanyarray(value)  # It may be masked, or have a unit.
    return None if type(array) is np.ndarray else array


def _array_subclass(array: Any) -> Record | None:
    """Return a record of an `ndarray` subclass that has an attribute named like numpy's own.

    The general conversion would skip such an attribute, for example `mode`, as an internal of
    `memmap` or a masked array. Returns None if there is none.
    """
    found = attributes(array)
    mistaken = [(name, found[name]) for name in INTERNALS["numpy"].split() if name in found]
    if not mistaken:
        return None
    return ObjectRecord(type(array).__name__, (*mistaken, ("#items", content(array)[0])))


def _has_a_buffer(value: Any) -> bool:
    try:
        memoryview(value).release()
    except (TypeError, BufferError):
        return False
    return True


def _is_plain_array(data: object) -> bool:
    """Tell whether `data` is exactly an `ndarray`, or a Dask array that computes to one."""
    return type(getattr(data, "_meta", data)) is np.ndarray


def _lazy(value: Any) -> object:
    return None if _is_plain_array(value) or not hasattr(value, "__array__") else value.compute()


def _stored(value: Any) -> Record | None:
    """Convert an HDF5 dataset or group to a `Record` of its cells or members and its `attrs`.

    Returns None if `attrs`, its metadata, is empty: the general conversion then loses nothing.
    """
    if not value.attrs:
        return None
    items = value[()] if hasattr(value, "shape") else dict(value.items())
    return record("#stored", attrs=dict(value.attrs), **{"#items": items})


def _cells(variable: Any) -> object:
    """Return the array that an xarray variable wraps, keeping its unit, time zone or categories."""
    return variable.values if _converts(variable) else variable.data


def _converts(variable: Any) -> bool:
    """Tell whether an xarray variable's `values`, a plain numpy array, keep all of its data."""
    kind, data = variable.dtype, variable.data
    if package_of(type(data)) != "pandas":
        return _is_plain_array(data)
    if hasattr(kind, "tz") or hasattr(kind, "pyarrow_dtype"):
        return False
    missing = data.isna()  # Among numbers, a missing cell becomes a NaN.
    if hasattr(kind, "categories"):
        return not (missing.any() or STATE["pandas", "Categorical"](data, None))
    return bool(kind.kind == "O" or not missing.any() or (kind.kind == "b" and not missing.all()))


def _variable(variable: Any) -> object:
    return None if _converts(variable) else variable.data


def _labelled(value: Any) -> Record | None:
    """Convert a `DataArray` or `Dataset` to a `Record` that keeps its indexes and exact cell types.

    Returns None if the general conversion, which reads plain numpy arrays, loses nothing.
    """
    is_dataset = hasattr(type(value), "data_vars")
    variables = value.variables.values() if is_dataset else [value, *value.coords.values()]
    indexes: dict[object, object] = {}
    for name in value.coords:
        index = value.xindexes.get(name)
        if index is not None and type(index).__name__ not in _PLAIN_INDEXES:
            indexes[name] = index  # It may hold a frame of reference.
        elif (index is not None) != (name in value.dims) and "Multi" not in type(index).__name__:
            indexes[name] = index is not None
    # A coordinate with one of these names made the older rules take the whole for a table.
    is_mistaken = hasattr(value, "columns") or hasattr(value, "column_names")
    if not (indexes or is_mistaken) and all(map(_converts, variables)):
        return None
    found = labelled(value, _cells)
    return Record(found.name, (*found.fields, ("indexes", indexes))) if indexes else found


def _time_of_day(value: datetime.time) -> Record | None:
    """Return a record of a time with its named zone and fold, or None if `isoformat()` suffices."""
    zone = value.tzinfo if value.utcoffset() is None else None
    if zone is None and not value.fold:
        return None
    return record("#time", text=value.isoformat(), zone=zone and _zone_name(zone), fold=value.fold)


def _moment(value: datetime.datetime) -> Record | None:
    """Return a record of a datetime and its zone's name, if dateutil read the zone from a file.

    Returns None for any other datetime.
    """
    if not hasattr(value.tzinfo, "_filename") or hasattr(value.tzinfo, "key"):
        return None
    return record("#time", text=value.isoformat(), zone=_zone_name(value.tzinfo))


def _in_order(pairs: Iterable[tuple[Any, Any]]) -> object:
    """Return a mapping's pairs as an `OrderedDict`, or None if there are too few for an order."""
    ordered = OrderedDict(pairs)
    return ordered if len(ordered) > 1 else None


def _keys_in_order(keys: Any) -> object:
    """Return keys as an `OrderedDict`, in which no tolerance reaches them, or None if under two."""
    return _in_order((key, None) for key in keys)


def _row(row: Any) -> object:
    """Return an `sqlite3.Row` as an `OrderedDict`, or as a list of pairs if a name is repeated."""
    pairs = list(zip(row.keys(), row, strict=True))
    return OrderedDict(pairs) if len(dict(pairs)) == len(pairs) else pairs


def _proxied(proxy: Any) -> object:
    """Return the items of a `MappingProxyType` in order if it shows an `OrderedDict`, or None."""
    (shown,) = gc.get_referents(proxy)
    return _in_order(shown.items()) if isinstance(shown, OrderedDict) else None


def _zone_name(zone: Any) -> str:
    file = str(getattr(zone, "_filename", "")).replace("\\", "/")
    return file.rpartition("zoneinfo/")[2] or str(zone)


# Their subclasses have rules of their own, and keep what else they hold in attributes.
_CONTAINERS = (np.generic, dict, list, tuple, set, frozenset, str, bytes, int, float)
# By the package and the name of the class, or of one of its bases. None is for no difference.
_READERS: dict[tuple[str, str], Reader | None] = {
    ("_io", "BytesIO"): io.BytesIO.getvalue,
    ("_io", "StringIO"): io.StringIO.getvalue,
    ("builtins", "mappingproxy"): _proxied,
    ("builtins", "odict_items"): _in_order,
    ("builtins", "odict_keys"): _keys_in_order,
    ("datetime", "datetime"): _moment,
    ("datetime", "time"): _time_of_day,
    ("dask", "DaskMethodsMixin"): _lazy,
    ("h5py", "HLObject"): _stored,
    ("numpy", "ndarray"): _array_subclass,
    **dict.fromkeys([("numpy", "MaskedArray"), ("numpy", "matrix"), ("numpy", "memmap")]),
    ("pandas", "ExtensionArray"): columns.pandas_column,
    ("pandas", "MultiIndex"): columns.pandas_levels,
    ("PIL", "Image"): images.pillow_image,
    ("polars", "Series"): columns.polars_column,
    ("pyarrow", "Array"): columns.arrow_column,
    ("pyarrow", "ChunkedArray"): columns.arrow_column,
    ("pyarrow", "RecordBatch"): columns.arrow_table,
    ("pyarrow", "Table"): columns.arrow_table,
    ("pyarrow", "Time64Scalar"): lambda t: record("#time", ticks=t.value, unit=t.type.unit),
    ("sortedcontainers", "SortedDict"): lambda mapping: _in_order(mapping.items()),
    ("sortedcontainers", "SortedItemsView"): _in_order,
    ("sortedcontainers", "SortedKeysView"): _keys_in_order,
    ("sqlite3", "Row"): _row,
    ("xarray", "DataArray"): _labelled,
    ("xarray", "Dataset"): _labelled,
    ("xarray", "Variable"): _variable,
    ("jax", "PRNGKeyArray"): None,
    ("jaxlib", "ArrayImpl"): None,
    ("torch", "Tensor"): None,
}
