"""Serialises data in which only content counts, and not which parts are one shared object."""

import struct
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import is_dataclass
from enum import Enum
from functools import reduce
from itertools import chain, islice, repeat
from math import isnan
from operator import add, call, iadd, is_, itemgetter, mod
from typing import Any

import numpy as np
from blake3 import blake3

from ..stream import keyed, numbers, wire
from ..stream.matrix import StreamMatrix
from ..stream.wire import ATOMS, LONG, MAX_DEPTH, SCALARS, TAGGED_COUNT, Entries, Members, Record
from .contents import Pairs, TooDeep, UnreadablePart, ValueContents, is_plain
from .layouts import KeyTemplate, dict_layout, record_layout

BULK = 8  # From this length on, a list of one type is encoded a column at a time.
MANY = 128  # From this length on, a column repays the fixed cost of numpy.
_DEEPEST_COLUMN = 3  # Below this level items are encoded one by one, which notices a cycle.
_HEADS = [TAGGED_COUNT.pack(b"l", size) for size in range(LONG)]  # Of short lists, by length.
_ATOMS_BUT_FLOAT = ATOMS - {float}
_EXACT = SCALARS | {float: wire.real}
_BOOLEANS = np.array([list(SCALARS[bool](flag)) for flag in (False, True)], np.uint8)
Bodies = dict[bytes, bytes]  # The bytes of each array's cells, by their hash.


class HoldsObjects(Exception):
    """The value holds an object that has an identity, so it must be encoded as a graph."""


class TreeEncoder:
    """Serialises a value to the canonical bytes whose hash is the value's digest.

    It cannot write cycles, or objects whose identity counts. `contents` converts each part to a
    type that it can write. An array's cells appear in the result as a hash; if `bodies` is given,
    their bytes are stored in it under that hash.
    """

    def __init__(self, contents: ValueContents, bodies: Bodies | None) -> None:
        self.contents, self.bodies = contents, bodies
        self.decimals = contents.rules.decimals
        self.exact = self.decimals is None  # Whether a float is written as it is.
        self.open: set[int] = set()  # The ids of the containers around the current part.
        self.max_depth = MAX_DEPTH
        # A subclass that must meet values in a fixed order sets this, and then gets a mapping's
        # values in the order of their keys.
        self.key_encoder: TreeEncoder | None = None

    @property
    def keys(self) -> "TreeEncoder":
        """The encoder for mapping keys and set members: `self`, unless a subclass set another."""
        return self.key_encoder or self

    def value(self, value: Any) -> bytes:
        """Return the canonical bytes of any value.

        Raises HoldsObjects, TooDeep or UnreadablePart.
        """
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
        """Return a value's canonical bytes as a header and each top-level field's name and bytes.

        Unless it is a dict or of a user's class, it has an empty header and one field, named "".
        """
        if not self.has_fields(value := self.top(value)):
            return b"", [("", self.value(value))]
        self.enter(value)
        keys, items = _unzipped(self.contents.parts(value))
        head = b"r" + wire.text(value.name) if type(value) is Record else b""
        head += TAGGED_COUNT.pack(b"d", len(keys))
        entries, kinds = self.entries(keys, items), set(map(type, keys))
        if kinds == {tuple}:  # All tuples have the same field name, so they make one field.
            return head, [(wire.field_name(()), b"".join(sorted(entries)))]
        are_names = kinds == {str} and "" not in keys
        names = keys if are_names else map(wire.field_name, keys)
        return head, sorted(zip(names, entries, strict=True), key=itemgetter(1))

    def top(self, value: Any) -> Any:
        """Return a value with its outermost level converted to a type that can be serialised."""
        for _ in range(MAX_DEPTH):
            if is_plain(value):
                break
            value = self.reduced(value)
        return value

    def has_fields(self, plain: object) -> bool:
        """Tell whether `plain` is a dict or a user class's `Record`, so is hashed by field."""
        return type(plain) is dict or (type(plain) is Record and not plain.name.startswith("#"))

    def enter(self, value: object) -> None:
        """Add a container to those being serialised. Raises TooDeep on a cycle or if too deep."""
        if id(value) in self.open or len(self.open) >= self.max_depth:
            raise TooDeep
        self.open.add(id(value))

    def reduced(self, value: object) -> object:
        """Convert a value one step towards the types that the encoder writes directly.

        Raises HoldsObjects if the value is an object whose identity counts.
        """
        if type(plain := self.contents.reduced(value)) is wire.ObjectRecord:
            raise HoldsObjects
        return plain

    def splits(self, kind: type) -> bool:
        """Tell whether many items of this type may be serialised in bulk, one field at a time."""
        return not self.contents.is_selective

    def real(self, value: float) -> bytes:
        return wire.real(
            value if self.decimals is None else numbers.round_float(value, self.decimals)
        )

    def sequence(self, items: Any) -> bytes:
        items = self.contents.items(items) if self.contents.is_selective else items
        streams = self.each(items)
        joined = streams.joined() if type(streams) is StreamMatrix else b"".join(streams)
        return TAGGED_COUNT.pack(b"l", len(items)) + joined

    def members(self, members: Any) -> bytes:
        return wire.counted(b"e", sorted(map(self.keys.value, self.contents.items(members))))

    def mapping(self, mapping: object) -> bytes:
        if type(mapping) is dict and (shared := dict_layout(mapping, self.contents)):
            return shared.template % tuple(self.each(shared.read(mapping)))
        return wire.counted(b"d", sorted(self.entries(*_unzipped(self.contents.parts(mapping)))))

    def record(self, record: Record) -> bytes:
        return b"r" + wire.text(record.name) + self.mapping(record)

    def entries(self, keys: Sequence[Any], items: Sequence[Any]) -> Iterable[bytes]:
        """Return the canonical bytes of a mapping's entries: each key's, followed by its item's."""
        if self.key_encoder is None:
            return map(add, self.each(keys), self.each(items))
        found = sorted(zip(self.keys.each(keys), items, strict=True), key=itemgetter(0))
        return map(add, map(itemgetter(0), found), self.each([item for _, item in found]))

    def each(self, items: Sequence[Any]) -> Iterable[bytes]:
        """Return the canonical bytes of each item, lazily."""
        return map(self.value, items) if len(items) < BULK else self.column(items)

    def column(self, items: Sequence[Any], depth: int = 0) -> Iterable[bytes]:
        """Return the canonical bytes of each of many items, in bulk if the items are alike.

        The result is lazy, so that the parts of one item are met before those of the next. `depth`
        counts the levels of containers that were taken apart to get these items.
        """
        first = items[0]
        atoms = ATOMS if self.exact else _ATOMS_BUT_FLOAT
        if type(first) in atoms and all(map(is_, items, repeat(first))):
            return repeat(self.value(first), len(items))
        kinds = set(map(type, items))
        if kinds <= atoms:
            return self._scalars(items, kinds)
        if len(kinds) == 1 and isinstance(first, Enum):
            return map({item: self.value(item) for item in dict.fromkeys(items)}.__getitem__, items)
        if depth >= _DEEPEST_COLUMN or not all(map(self.splits, kinds)):
            return self.irregular(items)
        if kinds <= {tuple, list} and max(sizes := set(map(len, items))) < LONG:
            if len(sizes) == 1:
                return self.filled(_HEADS[len(first)] + b"%b" * len(first), items, depth + 1)
            return self.ragged(items, depth)
        with suppress(AttributeError):  # A field of one of the dataclasses is not set.
            if len(kinds) == 1 and (shared := self._shared_layout(items)):
                return self.filled(shared.template, list(map(shared.read, items)), depth + 1)
        return self.irregular(items)

    def ragged(self, rows: Sequence[Any], depth: int) -> Iterable[bytes]:
        """Return the canonical bytes of each of many short lists or tuples of unequal lengths.

        `depth` counts the levels of containers that were taken apart to get these rows.
        """
        sizes = list(map(len, rows))
        # Their items make one column, which is then cut up.
        parts = iter(self.column(_flattened(rows), depth + 1))
        cut = map(b"".join, map(islice, repeat(parts), sizes))
        return map(add, map(_HEADS.__getitem__, sizes), cut)

    def irregular(self, items: Sequence[Any]) -> Iterable[bytes]:
        """Return the canonical bytes of each item, for items too unlike to serialise in bulk."""
        return map(self.value, items)

    def mixed_scalars(self, items: Sequence[Any]) -> Iterable[bytes]:
        """Return the canonical bytes of each of many scalars of any types, without rounding."""
        return map(call, map(_EXACT.__getitem__, map(type, items)), items)

    def filled(self, template: bytes, rows: Sequence[Any], depth: int = 0) -> Iterable[bytes]:
        """Return `template % row` for each row, with the row's items serialised to bytes first.

        `depth` counts the levels of containers that were taken apart to get those items.
        """
        items, width = _flattened(rows), len(rows[0])
        columns = [self.column(items[at::width], depth) for at in range(width)]
        # What all rows have in common goes into the template once.
        common = [next(c).replace(b"%", b"%%") if type(c) is repeat else b"%b" for c in columns]
        template = template.replace(b"%%", b"%%%%") % tuple(common)
        varying = [streams for streams in columns if type(streams) is not repeat]
        if not varying:
            return [template % ()] * len(rows)
        matrices = [streams for streams in varying if type(streams) is StreamMatrix]
        if len(matrices) == len(varying):
            return StreamMatrix.of_template(template, matrices)
        return map(mod, repeat(template), zip(*varying, strict=True))

    def _scalars(self, items: Sequence[Any], kinds: set[type]) -> Iterable[bytes]:
        """Return the canonical bytes of each scalar, unrounded.

        `kinds` is the set of their types.
        """
        is_long = len(items) >= MANY
        if kinds == {float} and not isnan(sum(items)):
            if is_long:
                return StreamMatrix.of_numbers(b"f", "d", items)
            return map(wire.TAGGED_FLOAT.pack, repeat(b"f"), items)
        if kinds == {int}:
            with suppress(struct.error):  # One of them takes more than 64 bits.
                if is_long:
                    return StreamMatrix.of_numbers(b"i", "q", items)
                return list(map(wire.TAGGED_INT.pack, repeat(b"i"), items))
        if kinds == {bool} and is_long:
            return StreamMatrix(_BOOLEANS.take(np.frombuffer(bytes(items), np.uint8), axis=0))
        if kinds == {str}:
            distinct = set(items)
            if is_long and 2 * len(distinct) > len(items):
                return wire.texts(items)
            return map({item: wire.text(item) for item in distinct}.__getitem__, items)
        return self.mixed_scalars(items)

    def _shared_layout(self, items: Sequence[Any]) -> KeyTemplate | None:
        """Return one template that serialises all the items, or None if they are not alike enough.

        They must be short dicts with the same text keys, dataclasses, or named tuples of scalars.
        """
        first = items[0]
        if type(first) is dict:
            fits = len(first) < BULK and _have_same_keys(items)
            fits = fits and set(map(type, chain.from_iterable(items))) <= {str}
            return dict_layout(first, self.contents) if fits else None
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
            raise UnreadablePart(error) from None
        return self.hashed(header, [body])

    def hashed(self, header: bytes, pieces: Iterable[Any]) -> bytes:
        """Return an array's canonical bytes: `header`, then the hash of its data in `pieces`.

        The data is also stored under that hash in `self.bodies`, unless that is None.
        """
        hasher = blake3()
        if self.bodies is None:
            for piece in pieces:
                hasher.update(piece)
        else:
            data = b"".join(pieces)
            self.bodies[hasher.update(data).digest()] = data
        return header + hasher.digest()


def _flattened(rows: Iterable[Sequence[Any]]) -> list[Any]:
    """Return the items of all the rows as one list, sooner than `chain` would."""
    return reduce(iadd, rows, [])


def _unzipped(pairs: Pairs) -> tuple[list[Any], list[Any]]:
    return list(map(itemgetter(0), pairs)), list(map(itemgetter(1), pairs))


def _have_same_keys(mappings: Sequence[dict[Any, Any]]) -> bool:
    size = len(mappings[0])
    return all(map(size.__eq__, map(len, mappings))) and len(set().union(*mappings)) == size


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
