"""The byte stream of plain data, in which only content counts and nothing has an identity."""

import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import is_dataclass
from enum import Enum
from itertools import chain, islice, repeat
from math import isnan
from operator import add, call, is_, itemgetter
from typing import Any

import numpy as np
from blake3 import blake3

from ..stream import keyed, numbers, wire
from ..stream.wire import ATOMS, LONG, MAX_DEPTH, SCALARS, TAGGED_COUNT, Entries, Members, Record
from .contents import Contents, Pairs, TooDeep, Unreadable, is_plain
from .layouts import Layout, dict_layout, record_layout

BULK = 8  # From this length on, a list of one type is encoded a column at a time.
_LISTS = [TAGGED_COUNT.pack(b"l", size) + b"%b" * size for size in range(LONG)]
_SMALL = {number: wire.integer(number) for number in range(-1, 1024)}
_EXACT = SCALARS | {float: wire.real}
_DEEPEST_COLUMN = 3  # Below this level items are encoded one by one, which notices a cycle.
Bodies = dict[bytes, bytes]  # Those of arrays, by the hash that stands for each in the stream.


class HoldsObjects(Exception):
    """The value is a graph."""


class TreeEncoder:
    def __init__(self, contents: Contents, bodies: Bodies | None) -> None:
        self.contents, self.bodies = contents, bodies
        self.decimals = contents.rules.decimals
        self.exact = self.decimals is None  # Whether a float is written as it is.
        self.open: set[int] = set()
        # A subclass that must meet values in a fixed order sets this, and then gets a mapping's
        # values in the order of their keys.
        self.key_encoder: TreeEncoder | None = None

    @property
    def keys(self) -> "TreeEncoder":
        """What encodes keys and the members of sets."""
        return self.key_encoder or self

    def value(self, value: Any) -> bytes:
        kind = type(value)
        if scalar := SCALARS.get(kind):
            return scalar(value)
        if kind is float:
            return self.real(value)
        self.enter(value)
        data = HANDLERS[kind](self, value) if is_plain(value) else self.value(self.reduced(value))
        self.open.remove(id(value))
        return data

    def fields(self, value: Any) -> tuple[bytes, list[tuple[str, bytes]]]:
        """The start of the stream, and the rest of it by top-level field; "" if there are none."""
        if not self.has_fields(value := self.top(value)):
            return b"", [("", self.value(value))]
        self.enter(value)
        pairs = self.contents.parts(value)
        head = b"r" + wire.text(value.name) if type(value) is Record else b""
        names = [wire.field_name(key) for key, _ in pairs]
        parts = sorted(zip(names, self.entries(pairs), strict=True), key=itemgetter(1))
        return head + TAGGED_COUNT.pack(b"d", len(parts)), parts

    def top(self, value: Any) -> Any:
        for _ in range(MAX_DEPTH):
            if is_plain(value):
                break
            value = self.reduced(value)
        return value

    def has_fields(self, plain: object) -> bool:
        return type(plain) is dict or (type(plain) is Record and not plain.name.startswith("#"))

    def enter(self, value: object) -> None:
        if id(value) in self.open or len(self.open) >= MAX_DEPTH:
            raise TooDeep
        self.open.add(id(value))

    def reduced(self, value: object) -> object:
        if type(plain := self.contents.reduced(value)) is wire.ObjectRecord:
            raise HoldsObjects
        return plain

    def splits(self, kind: type) -> bool:
        """Whether many items of this kind may be taken apart into columns."""
        return not self.contents.is_selective

    def real(self, value: float) -> bytes:
        return wire.real(
            value if self.decimals is None else numbers.round_float(value, self.decimals)
        )

    def sequence(self, items: Any) -> bytes:
        items = self.contents.items(items) if self.contents.is_selective else items
        return b"".join([TAGGED_COUNT.pack(b"l", len(items)), *self.each(items)])

    def members(self, members: Any) -> bytes:
        return wire.counted(b"e", sorted(map(self.keys.value, self.contents.items(members))))

    def mapping(self, mapping: object) -> bytes:
        if type(mapping) is dict and (shared := dict_layout(mapping, self.contents)):
            return shared.template % tuple(self.each(shared.read(mapping)))
        return wire.counted(b"d", sorted(self.entries(self.contents.parts(mapping))))

    def record(self, record: Record) -> bytes:
        return b"r" + wire.text(record.name) + self.mapping(record)

    def entries(self, pairs: Pairs) -> Iterable[bytes]:
        keys, items = zip(*pairs, strict=True) if pairs else ((), ())
        if self.key_encoder is None:
            return map(add, self.each(keys), self.each(items))
        found = sorted(zip(self.keys.each(keys), items, strict=True), key=itemgetter(0))
        return map(add, map(itemgetter(0), found), self.each([item for _, item in found]))

    def each(self, items: Sequence[Any]) -> Iterable[bytes]:
        return map(self.value, items) if len(items) < BULK else self.column(items)

    def column(self, items: Sequence[Any], depth: int = 0) -> Iterable[bytes]:
        """Return what `value` would for each item, but with the loops in C.

        It is lazy, so that the parts of one item are met before those of the next.
        """
        first = items[0]
        is_atom = type(first) in (ATOMS if self.exact else SCALARS)
        if is_atom and all(map(is_, items, repeat(first))):
            return repeat(self.value(first), len(items))
        kinds = set(map(type, items))
        if kinds == {float} and self.exact and not isnan(sum(items)):
            return map(wire.TAGGED_FLOAT.pack, repeat(b"f"), items)
        if kinds == {int}:
            with suppress(KeyError):
                return list(map(_SMALL.__getitem__, items))
            with suppress(struct.error):
                return list(map(wire.TAGGED_INT.pack, repeat(b"i"), items))
        if kinds == {str} or (len(kinds) == 1 and isinstance(first, Enum)):
            return map({item: self.value(item) for item in dict.fromkeys(items)}.__getitem__, items)
        if kinds <= ATOMS and self.exact:
            return map(call, map(_EXACT.__getitem__, map(type, items)), items)
        if depth >= _DEEPEST_COLUMN or not all(map(self.splits, kinds)):
            return map(self.value, items)
        if kinds <= {tuple, list} and max(sizes := list(map(len, items))) < LONG:
            if min(sizes) == max(sizes):
                return self.filled(_LISTS[sizes[0]], items, depth + 1)
            # Their items make one column, which is then cut up.
            parts = iter(self.column(list(chain.from_iterable(items)), depth + 1))
            rows = map(tuple, map(islice, repeat(parts), sizes))
            return map(bytes.__mod__, map(_LISTS.__getitem__, sizes), rows)
        with suppress(AttributeError):  # A field of one of the dataclasses is not set.
            if len(kinds) == 1 and (shared := self._shared_layout(items)):
                return self.filled(shared.template, list(map(shared.read, items)), depth + 1)
        return map(self.value, items)

    def filled(self, template: bytes, rows: Sequence[Any], depth: int = 0) -> Iterator[bytes]:
        """Yield the template once for each row, with the streams of the row's cells put in."""
        cells, width = list(chain.from_iterable(rows)), len(rows[0])
        columns = [self.column(cells[at::width], depth) for at in range(width)]
        # What all rows have in common goes into the template once.
        common = [next(c).replace(b"%", b"%%") if type(c) is repeat else b"%b" for c in columns]
        template = template.replace(b"%%", b"%%%%") % tuple(common)
        varying = [streams for streams in columns if type(streams) is not repeat]
        return map(template.__mod__, zip(*varying, strict=True) if varying else [()] * len(rows))

    def _shared_layout(self, items: Sequence[Any]) -> Layout | None:
        """Return the layout of short dicts, dataclasses or flat named tuples, if all have it."""
        first = items[0]
        if type(first) is dict:
            fits = len(first) < BULK and set(map(type, chain.from_iterable(items))) <= {str}
            return dict_layout(first, self.contents) if fits and _have_same_keys(items) else None
        is_flat = hasattr(type(first), "_fields") and isinstance(first, tuple)
        is_flat = is_flat and ATOMS.issuperset(map(type, chain.from_iterable(items)))
        if not (is_flat or is_dataclass(type(first))):
            return None
        alike = not hasattr(first, "__dict__") or _have_same_keys(list(map(vars, items)))
        return record_layout(first, self.contents) if alike else None

    def array(self, array: Any) -> bytes:
        return self.hashed(*numbers.stream(array, self.decimals))

    def names(self, layer: keyed.Keyed) -> bytes:
        try:
            header, body = keyed.stream(layer)
        except (TypeError, ValueError) as error:
            raise Unreadable(error) from None
        return self.hashed(header, [body])

    def hashed(self, header: bytes, pieces: Iterable[Any]) -> bytes:
        hasher = blake3()
        if self.bodies is None:
            for piece in pieces:
                hasher.update(piece)
        else:
            data = b"".join(pieces)
            self.bodies[hasher.update(data).digest()] = data
        return header + hasher.digest()


def _have_same_keys(mappings: Sequence[dict[Any, Any]]) -> bool:
    return set(map(len, mappings)) == {len(set().union(*mappings))}


HANDLERS: dict[type, Callable[[TreeEncoder, Any], bytes]] = {
    **dict.fromkeys([*SCALARS, float], TreeEncoder.value),
    **dict.fromkeys([list, tuple], TreeEncoder.sequence),
    **dict.fromkeys([set, frozenset, Members], TreeEncoder.members),
    **dict.fromkeys([dict, Entries], TreeEncoder.mapping),
    **dict.fromkeys([Record, wire.ObjectRecord], TreeEncoder.record),
    wire.Reference: lambda _, reference: wire.reference(reference.owner, reference.number),
    np.ndarray: lambda encoder, array: encoder.array(array),
    keyed.Keyed: TreeEncoder.names,
}
