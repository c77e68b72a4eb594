"""Encode many items of one build a column at a time, with the loops in C.

The bytes are those that encoding each item would give. Entities as dataclasses are the main use.
"""

import dataclasses
import enum
import struct
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, repeat
from math import isnan
from operator import attrgetter
from typing import Any

from . import wire
from .attributes import field_names, slots
from .wire import SCALARS, TAGGED_COUNT, TAGGED_FLOAT, TAGGED_INT

_SHORT = 8  # A tuple shorter than this is split into columns.
_DEEPEST = 3  # Below this level items go to `encode`, which is what notices a cycle.


def column(
    items: Sequence[Any], encode: Callable[[Any], bytes], *, exact: bool, depth: int = 0
) -> list[bytes]:
    """`exact` says that floats are not rounded."""
    kinds = set(map(type, items))
    if kinds == {float} and exact and not any(map(isnan, items)):
        return list(map(TAGGED_FLOAT.pack, repeat(b"f"), items))
    if kinds == {int}:
        try:
            return list(map(TAGGED_INT.pack, repeat(b"i"), items))
        except struct.error:
            return list(map(wire.integer, items))
    if kinds == {bool}:
        return list(map(SCALARS[bool], items))
    if kinds == {str} or (len(kinds) == 1 and isinstance(items[0], enum.Enum)):
        return list(map({item: encode(item) for item in set(items)}.__getitem__, items))
    layout = _layout(items, kinds) if depth < _DEEPEST else None
    if layout is None:
        return list(map(encode, items))
    pieces: list[Iterable[bytes]] = []
    for prefix, values in layout:
        pieces += [repeat(prefix), column(values, encode, exact=exact, depth=depth + 1)]
    return list(map(b"".join, zip(*pieces, strict=False)))


def _layout(items: Sequence[Any], kinds: set[type]) -> list[tuple[bytes, Sequence[Any]]] | None:
    """Each column, after the constant bytes that come before it."""
    kind: type = type(items[0])
    if kinds <= {tuple, list}:
        size = len(items[0])
        if not 0 < size < _SHORT or set(map(len, items)) != {size}:
            return None
        prefixes = chain([TAGGED_COUNT.pack(b"l", size)], repeat(b""))
        return list(zip(prefixes, zip(*items, strict=True), strict=False))
    if len(kinds) > 1 or not _is_plain_dataclass(kind):
        return None
    names = sorted(field_names(kind), key=wire.text)
    if not names or (hasattr(items[0], "__dict__") and set().union(*map(vars, items)) - {*names}):
        return None
    keys = [wire.text(name) for name in names]
    keys[0] = b"r" + wire.text(kind.__name__) + TAGGED_COUNT.pack(b"d", len(names)) + keys[0]
    try:
        return [(k, list(map(attrgetter(n), items))) for k, n in zip(keys, names, strict=True)]
    except AttributeError:
        return None


def _is_plain_dataclass(kind: type) -> bool:
    """Not one of ours, nor one with a base, a slot or a method that changes what it stands for."""
    bases = kind.__mro__[:-1]
    ours = any(base.__module__.startswith("pytest_goldenhash.") for base in bases)
    special = ours or hasattr(kind, "__goldenhash__")
    special = special or not slots(kind).keys() <= {*field_names(kind)}
    return bool(bases) and not special and all(map(dataclasses.is_dataclass, bases))
