"""Encode many items of one build a column at a time, with the loops in C.

The bytes are those that encoding each item would give. Entities as dataclasses are the main use.
"""

import dataclasses
import enum
import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice, repeat
from math import isnan
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple, Protocol

from ..stream import wire
from ..stream.wire import SCALARS, TAGGED_COUNT, TAGGED_FLOAT, TAGGED_INT
from .attributes import field_names, slots
from .registry import declared_content

_SHORT = 8  # A list or dict shorter than this is split into columns.
_LISTS = [TAGGED_COUNT.pack(b"l", size) + b"%b" * size for size in range(_SHORT)]
_DEEPEST = 3  # Below this level items go to the encoder, which is what notices a cycle.


class Layout(NamedTuple):
    """What many mappings or records with the same keys have in common."""

    template: bytes  # Their stream, with `%b` for each value's.
    read: Callable[[Any], Sequence[Any]]  # Raises AttributeError for an attribute that is not set.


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
        return filled(_LISTS[sizes[0]], items, encoder, depth + 1)
    with suppress(AttributeError):  # A field of one of the dataclasses is not set.
        if shared := _dict_layout(items) if kinds == {dict} else _dataclass_layout(items, kinds):
            return filled(shared.template, list(map(shared.read, items)), encoder, depth + 1)
    return map(encoder.value, items)


def filled(
    template: bytes, rows: Sequence[Sequence[Any]], encoder: Encoder, depth: int = 0
) -> Iterator[bytes]:
    """Yield the template once for each row, with the streams of the row's cells put in."""
    columns = [column(cells, encoder, depth) for cells in zip(*rows, strict=True)]
    return map(template.__mod__, zip(*columns, strict=True) if columns else [()] * len(rows))


def layout(head: bytes, keys: Iterable[str], getter: Callable[..., Any] = attrgetter) -> Layout:
    """Return the layout of a mapping with these keys. A record has its name as the `head`."""
    names = sorted(keys, key=wire.text)
    head += TAGGED_COUNT.pack(b"d", len(names))
    head, *texts = (text.replace(b"%", b"%%") for text in (head, *map(wire.text, names)))
    # With fewer than two names, a getter does not return a tuple.
    read = getter(*names) if len(names) > 1 else lambda item: [getter(n)(item) for n in names]
    return Layout(head + b"".join(text + b"%b" for text in texts), read)


def _dict_layout(items: Sequence[Any]) -> Layout | None:
    keys = list(chain.from_iterable(items))
    alike = set(map(type, keys)) == {str} and len(keys) == len(items) * len(set(keys))
    return layout(b"", items[0], itemgetter) if alike and len(items[0]) < _SHORT else None


def _dataclass_layout(items: Sequence[Any], kinds: set[type]) -> Layout | None:
    kind: type = type(items[0])
    if len(kinds) > 1 or not _is_plain_dataclass(kind):
        return None
    extra = hasattr(items[0], "__dict__") and set().union(*map(vars, items)) - {*field_names(kind)}
    return None if extra else layout(b"r" + wire.text(kind.__name__), field_names(kind))


def _is_plain_dataclass(kind: type) -> bool:
    """Not one of ours, nor one with a base, a slot or a method that changes what it stands for."""
    bases = kind.__mro__[:-1]
    ours = any(base.__module__.startswith("pytest_goldenhash.") for base in bases)
    special = ours or declared_content(kind) is not None
    special = special or not slots(kind).keys() <= {*field_names(kind)}
    return bool(bases) and not special and all(map(dataclasses.is_dataclass, bases))
