"""Converts containers, arrays and standard value types to the few types that the encoder writes."""

import dataclasses
import datetime
import enum
from collections import deque
from collections.abc import Callable, Mapping, Sequence, Set, ValuesView
from decimal import Decimal
from fractions import Fraction
from pathlib import PurePath
from types import SimpleNamespace
from typing import Any
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from ..stream.keyed import Keyed, from_names, holds_names
from ..stream.wire import Members, Record, record
from .attributes import attributes, bases, beyond
from .chunk import Chunk, chunk_layers
from .columns import named_columns

ARRAY_HOOKS = ("__array__", "__array_interface__", "__array_struct__")
_BASES = (dict, list, tuple, set, frozenset, deque)
_LABELS = ("coords", "unit", "units", "palette", "tz")


class NotPlain(TypeError):
    """The value is no container, array or standard value type. It may be readable as an object."""


class LabelWouldBeLost(NotPlain):
    """The value is an array whose numbers mean nothing without a label, such as their unit."""


def reduce(value: Any) -> object:
    """Convert a container, array or standard value one step towards types that the encoder writes.

    For example, a named tuple becomes a record of its fields. Raises NotPlain for any other value.
    """
    kind: type = type(value)
    if isinstance(value, Keyed):
        names, extras = Keyed(value.ids, value.palette), beyond(Keyed, value)
        return Record(kind.__name__, (*extras.items(), ("#items", names))) if extras else names
    if isinstance(value, Chunk):
        return record("#chunk", min_y=value.min_y, **chunk_layers(value))
    if isinstance(value, enum.Enum):
        member = "" if isinstance(value, enum.Flag) else value.name
        return record("#enum", type=kind.__name__, name=member, value=value.value)
    if has_counted_attributes(value):
        found = attributes(value)
        if isinstance(value, _BASES):
            found["#items"] = next(base(value) for base in _BASES if isinstance(value, base))
        return Record(kind.__name__, tuple(found.items()))
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return Record(kind.__name__, tuple(zip(value._fields, value, strict=True)))
    if isinstance(value, np.generic):
        return _numpy_scalar(value)
    for base, content in _STANDARD.items():
        if isinstance(value, base):
            return content(value)
    from_pandas = any(package == "pandas" for package, _ in bases(kind))
    if from_pandas and (table := _pandas(value)) is not None:
        return table
    if any(hasattr(value, hook) for hook in ARRAY_HOOKS) and not isinstance(value, type):
        return _array_like(value)
    if isinstance(value, Mapping):
        return dict(value.items())
    if isinstance(value, Set):
        try:
            return frozenset(value)
        except TypeError:  # A view of pairs, as `dict.items()` is, may hold what has no hash.
            return Members(tuple(value))
    if isinstance(value, Sequence | deque | ValuesView):
        return list(value)
    raise NotPlain(f"cannot hash an object of type {kind.__name__}")


def is_numeric(array: NDArray[Any]) -> bool:
    return array.dtype.kind in "biuf" and array.itemsize <= 8


def has_counted_attributes(value: object) -> bool:
    """Tell whether a value is a dataclass, or a built-in container with attributes set on it."""
    return dataclasses.is_dataclass(type(value)) or (
        isinstance(value, _BASES) and bool(attributes(value))
    )


def _duration(value: Any) -> Record:
    whole = (value.days * 86_400 + value.seconds) * 10**6 + value.microseconds
    return record("#duration", nanoseconds=whole * 1000 + getattr(value, "nanoseconds", 0))


_STANDARD: dict[Any, Callable[[Any], object]] = {
    str: str.__str__,
    int: int.__int__,
    float: float.__float__,
    bytes | bytearray: bytes,
    memoryview: lambda v: bytes(v) if v.format == "B" and v.ndim == 1 else np.asarray(v),
    complex: lambda v: record("#complex", real=v.real, imag=v.imag),
    Fraction: lambda v: record("#fraction", numerator=v.numerator, denominator=v.denominator),
    Decimal: lambda v: record("#decimal", **v.as_tuple()._asdict()),
    datetime.date | datetime.time: lambda v: record("#time", text=v.isoformat()),
    datetime.timedelta: _duration,
    UUID: lambda v: record("#uuid", text=str(v)),
    PurePath: lambda v: record("#path", text=v.as_posix()),
    SimpleNamespace: lambda v: Record("#namespace", tuple((vars(v) | attributes(v)).items())),
}


def _numpy_scalar(value: np.generic) -> object:
    if value.dtype.kind in "mM" or value.dtype.names is not None:
        return np.asarray(value)
    if isinstance(value, np.longdouble | np.clongdouble):
        return _array(np.asarray(value))
    return value.item()


def _array_like(value: Any) -> object:
    if type(value) is np.ndarray:
        return _array(value)
    if isinstance(value, np.ma.MaskedArray):
        # What lies under the mask is not content, and is often uninitialised.
        mask = np.ma.getmaskarray(value)
        if value.dtype.names is not None:
            return _columns(value)
        return record("#masked", mask=mask, data=np.ma.getdata(value)[~mask])
    columns = getattr(value, "column_names", getattr(value, "columns", None))
    if columns is not None:
        return record("#table", columns=named_columns(value, columns))
    for label in _LABELS:
        if getattr(value, label, None) is not None:
            kind = type(value).__name__
            raise LabelWouldBeLost(f"hashing this {kind} as an array would drop its {label}")
    return np.asarray(value)


def _array(array: NDArray[Any]) -> object:
    kind = array.dtype.kind
    if array.dtype.names is not None:
        return _columns(array)
    if holds_names(array):
        return from_names(array)
    if kind in "OTSV":
        return record("#objects", shape=array.shape, items=array.ravel().tolist())
    if kind in "mM":
        unit, count = np.datetime_data(array.dtype)
        title = "#datetime64" if kind == "M" else "#timedelta64"
        return record(title, unit=unit, count=count, ticks=array.astype(np.int64))
    if kind == "c" and array.itemsize <= 16:
        return record("#complex", real=array.real, imag=array.imag)
    raise TypeError(f"cannot hash {array.dtype}, which is not portable; convert it to float64")


def _columns(array: NDArray[Any]) -> Record:
    columns = {name: array[name] for name in array.dtype.names or ()}
    return record("#structured", shape=array.shape, columns=columns)


def _pandas(value: Any) -> object:
    import pandas as pd

    if value is pd.NA:
        return record("#missing")
    if isinstance(value, pd.DataFrame):
        data = [column.array for _, column in value.items()]
        return record("#frame", columns=value.columns, index=value.index, data=data)
    if isinstance(value, pd.Series):
        return record("#series", name=value.name, index=value.index, data=value.array)
    if isinstance(value, pd.Index):
        return record("#index", names=list(value.names), labels=value.tolist())
    if isinstance(value, pd.api.extensions.ExtensionArray):
        # A numpy view of any other kind would round large integers or drop a time zone.
        native = type(value) is pd.arrays.NumpyExtensionArray
        return value.to_numpy() if native else value.to_numpy(dtype=object)
    if isinstance(value, pd.Interval):
        return record("#interval", left=value.left, right=value.right, closed=value.closed)
    return None
