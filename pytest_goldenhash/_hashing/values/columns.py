"""Encode many items of one build a column at a time, with the loops in C.

The bytes are those that encoding each item would give. Entities as dataclasses are the main use.
"""

import dataclasses
import enum
import struct
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence, Set
from contextlib import suppress
from functools import lru_cache
from itertools import chain, islice, repeat
from math import isnan
from operator import attrgetter, call, is_, itemgetter
from typing import Any, NamedTuple, Protocol

from ..stream import wire
from ..stream.wire import ATOMS, LONG, SCALARS, TAGGED_COUNT, TAGGED_FLOAT, TAGGED_INT
from .attributes import field_names, slots
from .registry import declared_content

_SHORT = 8  # A list or dict shorter than this is split into columns.
_LISTS = [TAGGED_COUNT.pack(b"l", size) + b"%b" * size for size in range(_SHORT)]
_EXACT = SCALARS | {float: wire.real}
_DEEPEST = 3  # Below this level items go to the encoder, which is what notices a cycle.


class Layout(NamedTuple):
    """What many mappings or records with the same keys have in common."""

    template: bytes  # Their stream, with `%b` for each value's.
    read: Callable[[Any], Sequence[Any]]  # Raises AttributeError for an attribute that is not set.


class Encoder(Protocol):
    exact: bool
    kinds: Set[type]  # Classes whose instances are written as references.

    def refer_to_all(self, items: Sequence[Any]) -> Iterable[bytes]: ...
    def value(self, value: Any) -> bytes: ...
    def splits(self, kind: type) -> bool: ...


def column(items: Sequence[Any], encoder: Encoder, depth: int = 0) -> Iterable[bytes]:
    """It is lazy, so that the encoder meets the parts of one item before those of the next."""
    if _is_constant(items) and (encoder.exact or type(items[0]) is not float):
        return repeat(encoder.value(items[0]), len(items))
    if (kinds := set(map(type, items))) <= encoder.kinds:
        return encoder.refer_to_all(items)
    if kinds == {float} and encoder.exact and not isnan(sum(items)):
        return map(TAGGED_FLOAT.pack, repeat(b"f"), items)
    if kinds == {int}:
        try:
            return list(map(TAGGED_INT.pack, repeat(b"i"), items))
        except struct.error:
            return map(wire.integer, items)
    if kinds == {str} or (len(kinds) == 1 and isinstance(items[0], enum.Enum)):
        return map({item: encoder.value(item) for item in dict.fromkeys(items)}.__getitem__, items)
    if kinds <= ATOMS and encoder.exact:
        return map(call, map(_EXACT.__getitem__, map(type, items)), items)
    if depth >= _DEEPEST or not all(map(encoder.splits, kinds)):
        return map(encoder.value, items)
    if kinds <= {tuple, list} and max(sizes := list(map(len, items))) < _SHORT:
        if min(sizes) < max(sizes):  # Their items make one column, which is then cut up.
            parts = iter(column(list(chain.from_iterable(items)), encoder, depth + 1))
            rows = map(tuple, map(islice, repeat(parts), sizes))
            return map(bytes.__mod__, map(_LISTS.__getitem__, sizes), rows)
        return filled(_LISTS[sizes[0]], items, len(items), encoder, depth + 1)
    with suppress(AttributeError):  # A field of one of the dataclasses is not set.
        read = _shared_layout if kinds == {dict} else _record_layout
        if len(kinds) == 1 and (shared := read(items)):
            return filled(shared.template, map(shared.read, items), len(items), encoder, depth + 1)
    return map(encoder.value, items)


def _is_constant(items: Sequence[Any]) -> bool:
    return type(items[0]) in ATOMS and all(map(is_, items, repeat(items[0])))


def filled(
    template: bytes, rows: Iterable[Sequence[Any]], size: int, encoder: Encoder, depth: int = 0
) -> Iterator[bytes]:
    """Yield the template for each of `size` rows, with the streams of the row's cells put in."""
    cells = list(chain.from_iterable(rows))
    width = len(cells) // size
    columns = [column(cells[at::width], encoder, depth) for at in range(width)]
    # What all rows have in common goes into the template once.
    common = tuple(next(c).replace(b"%", b"%%") if type(c) is repeat else b"%b" for c in columns)
    template = template.replace(b"%%", b"%%%%") % common
    varying = [streams for streams in columns if type(streams) is not repeat]
    return map(template.__mod__, zip(*varying, strict=True) if varying else repeat((), size))


@lru_cache(maxsize=1024)
def layout(name: str | None, keys: tuple[Any, ...], getter: Any = itemgetter) -> Layout:
    """Return the layout of a record of this name or, with None, of a mapping.

    A key is text, an integer or a tuple of those. With no `getter`, values are read by place.
    """
    streams = sorted((_key(key), key if getter else at) for at, key in enumerate(keys))
    head = (b"" if name is None else b"r" + wire.text(name)) + TAGGED_COUNT.pack(b"d", len(keys))
    head, *texts = (text.replace(b"%", b"%%") for text in (head, *(text for text, _ in streams)))
    wanted, getter = [key for _, key in streams], getter or itemgetter
    # With fewer than two names, a getter does not return a tuple.
    read = getter(*wanted) if len(keys) > 1 else lambda item: [getter(n)(item) for n in wanted]
    return Layout(head + b"".join(text + b"%b" for text in texts), read)


def _key(key: Any) -> bytes:
    return wire.counted(b"l", [*map(_key, key)]) if type(key) is tuple else SCALARS[type(key)](key)


def key_kinds(keys: Collection[Any]) -> set[type]:
    """Return the types of the keys or, if all are tuples, of their items."""
    kinds = set(map(type, keys))
    return set(map(type, chain.from_iterable(keys))) if kinds == {tuple} else kinds


def dict_layout(mapping: dict[Any, Any]) -> Layout | None:
    """Return None for a long one, or one whose keys may equal others with another stream."""
    fits = len(mapping) < LONG and key_kinds(mapping) <= {int, str}
    return layout(None, tuple(mapping)) if fits else None


def _shared_layout(items: Sequence[Any]) -> Layout | None:
    keys = list(chain.from_iterable(items))
    alike = set(map(type, keys)) <= {str} and len(keys) == len(items) * len(set(keys))
    return layout(None, tuple(items[0])) if alike and len(items[0]) < _SHORT else None


def _record_layout(items: Sequence[Any]) -> Layout | None:
    kind: Any = type(items[0])
    if is_named_tuple(kind) and ATOMS.issuperset(map(type, chain.from_iterable(items))):
        return layout(kind.__name__, kind._fields, None)
    if not _is_plain_dataclass(kind):
        return None
    extra = hasattr(items[0], "__dict__") and set().union(*map(vars, items)) - {*field_names(kind)}
    return None if extra else layout(kind.__name__, field_names(kind), attrgetter)


def is_named_tuple(kind: type) -> bool:
    """Tell whether it is one that can hold nothing but its fields."""
    plain = kind.__bases__ == (tuple,) and not kind.__dictoffset__ and not declared_content(kind)
    return plain and hasattr(kind, "_fields") and hasattr(kind, "_field_defaults")


def _is_plain_dataclass(kind: type) -> bool:
    """Not one of ours, nor one with a base, a slot or a method that changes what it stands for."""
    bases = kind.__mro__[:-1]
    ours = any(base.__module__.startswith("pytest_goldenhash.") for base in bases)
    special = ours or declared_content(kind) is not None
    special = special or not slots(kind).keys() <= {*field_names(kind)}
    return bool(bases) and not special and all(map(dataclasses.is_dataclass, bases))
