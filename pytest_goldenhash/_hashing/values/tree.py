"""The byte stream of plain data, in which only content counts and nothing has an identity."""

from collections.abc import Callable, Iterable, Sequence, Set
from math import isnan
from operator import add, itemgetter
from typing import Any

import numpy as np
from blake3 import blake3

from ..stream import keyed, numbers, wire
from ..stream.wire import MAX_DEPTH, SCALARS, TAGGED_COUNT, TAGGED_FLOAT, Entries, Members, Record
from .columns import column, dict_layout
from .contents import Contents, Pairs, TooDeep, Unreadable, is_plain

BULK = 8  # From this length on, a list of one type is encoded a column at a time.
Bodies = dict[bytes, bytes]  # Those of arrays, by the hash that stands for each in the stream.


class HoldsObjects(Exception):
    """The value is a graph."""


class TreeEncoder:
    kinds: Set[type] = frozenset()  # A tree has no references.

    def __init__(self, contents: Contents, bodies: Bodies | None) -> None:
        self.contents, self.bodies = contents, bodies
        self.decimals = contents.rules.decimals
        self.exact = self.decimals is None  # Whether a float is written as it is.
        self.excludes = bool(contents.exclude or contents.rules.relabel)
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

    def refer_to_all(self, items: Sequence[Any]) -> Iterable[bytes]:
        raise HoldsObjects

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
        return not self.excludes

    def real(self, value: float) -> bytes:
        if isnan(value):
            return wire.NAN
        if self.decimals is not None:
            value = numbers.round_float(value, self.decimals)
        return TAGGED_FLOAT.pack(b"f", value)

    def sequence(self, items: Any) -> bytes:
        items = self.contents.items(items) if self.excludes else items
        return b"".join([TAGGED_COUNT.pack(b"l", len(items)), *self.each(items)])

    def members(self, members: Any) -> bytes:
        return wire.counted(b"e", sorted(map(self.keys.value, self.contents.items(members))))

    def mapping(self, mapping: object) -> bytes:
        if type(mapping) is dict and not self.excludes and (shared := dict_layout(mapping)):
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
        return map(self.value, items) if len(items) < BULK else column(items, self)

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
