"""Encode many items of one build a column at a time, with the loops in C.

The bytes are those that encoding each item would give. Entities as dataclasses are the main use.
"""

import dataclasses
import enum
import struct
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, islice, repeat
from math import isnan
from operator import attrgetter, itemgetter
from typing import Any, Protocol

from ..stream import wire
from ..stream.wire import SCALARS, TAGGED_COUNT, TAGGED_FLOAT, TAGGED_INT
from .attributes import field_names, slots
from .registry import declared_content

_SHORT = 8  # A list or dict shorter than this is split into columns.
_LISTS = [TAGGED_COUNT.pack(b"l", size) + b"%b" * size for size in range(_SHORT)]
_DEEPEST = 3  # Below this level items go to the encoder, which is what notices a cycle.
Columns = list[tuple[bytes, Sequence[Any]]]  # Each column, after the bytes that come before it.


class Encoder(Protocol):
    exact: bool

    def value(self, value: Any) -> bytes: ...
    def splits(self, kind: type) -> bool: ...


def column(items: Sequence[Any], encoder: Encoder, depth: int = 0) -> Iterable[bytes]:
    """It is lazy, so that the encoder meets the parts of one item before those of the next."""
    kinds = set(map(type, items))
    if kinds == {float} and encoder.exact and not any(map(isnan, items)):
        return map(TAGGED_FLOAT.pack, repeat(b"f"), items)
    if kinds == {int}:
        try:
            return list(map(TAGGED_INT.pack, repeat(b"i"), items))
        except struct.error:
            return map(wire.integer, items)
    if kinds == {bool}:
        return map(SCALARS[bool], items)
    if kinds == {str} or (len(kinds) == 1 and isinstance(items[0], enum.Enum)):
        return map({item: encoder.value(item) for item in dict.fromkeys(items)}.__getitem__, items)
    if depth >= _DEEPEST or not all(map(encoder.splits, kinds)):
        return map(encoder.value, items)
    if kinds <= {tuple, list} and max(sizes := list(map(len, items))) < _SHORT:
        if min(sizes) < max(sizes):  # Their items make one column, which is then cut up.
            parts = iter(column(list(chain.from_iterable(items)), encoder, depth + 1))
            rows = map(tuple, map(islice, repeat(parts), sizes))
            return map(bytes.__mod__, map(_LISTS.__getitem__, sizes), rows)
        layout = _list_layout(items)
    else:
        layout = _dict_layout(items) if kinds == {dict} else _dataclass_layout(items, kinds)
    if not layout:
        return map(encoder.value, items)
    pieces: list[Iterable[bytes]] = []
    for prefix, values in layout:
        pieces += [repeat(prefix), column(values, encoder, depth + 1)]
    return map(b"".join, zip(*pieces, strict=False))


def _list_layout(items: Sequence[Any]) -> Columns:
    prefixes = chain([TAGGED_COUNT.pack(b"l", len(items[0]))], repeat(b""))
    return list(zip(prefixes, zip(*items, strict=True), strict=False))


def _dict_layout(items: Sequence[Any]) -> Columns:
    keys = list(chain.from_iterable(items))
    alike = set(map(type, keys)) == {str} and len(keys) == len(items) * len(set(keys))
    return (
        _named_columns(items, b"", items[0], itemgetter) if alike and len(items[0]) < _SHORT else []
    )


def _named_columns(
    items: Sequence[Any], head: bytes, names: Iterable[str], getter: Callable[[str], Any]
) -> Columns:
    names = sorted(names, key=wire.text)
    keys = [wire.text(name) for name in names]
    keys[0] = head + TAGGED_COUNT.pack(b"d", len(names)) + keys[0]
    return [(key, list(map(getter(name), items))) for key, name in zip(keys, names, strict=True)]


def _dataclass_layout(items: Sequence[Any], kinds: set[type]) -> Columns:
    kind: type = type(items[0])
    if len(kinds) > 1 or not _is_plain_dataclass(kind):
        return []
    names = field_names(kind)
    if not names or (hasattr(items[0], "__dict__") and set().union(*map(vars, items)) - {*names}):
        return []
    try:
        return _named_columns(items, b"r" + wire.text(kind.__name__), names, attrgetter)
    except AttributeError:
        return []


def _is_plain_dataclass(kind: type) -> bool:
    """Not one of ours, nor one with a base, a slot or a method that changes what it stands for."""
    bases = kind.__mro__[:-1]
    ours = any(base.__module__.startswith("pytest_goldenhash.") for base in bases)
    special = ours or declared_content(kind) is not None
    special = special or not slots(kind).keys() <= {*field_names(kind)}
    return bool(bases) and not special and all(map(dataclasses.is_dataclass, bases))
