"""Serialises a value that holds objects, as tables of the objects and references into the tables.

Each top-level field has a table, of the objects that a breadth-first walk first meets through it.
So a change in one field leaves the numbers in the others as they were.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, groupby, islice
from operator import add
from typing import Any

from ..._system.collector import without_collections
from ..stream import wire
from ..stream.wire import MAX_OBJECTS, TAGGED_COUNT, Record
from ..values.contents import (
    LISTS,
    MEMBER,
    SETS,
    Pairs,
    TooDeep,
    TooLarge,
    UnreadablePart,
    ValueContents,
)
from ..values.layouts import KeyTemplate, record_layout
from ..values.tree import BULK, Bodies
from .ranking import remaining_objects
from .sketch import Objects, ReferringEncoder

_MOST_MADE = 200_000
ROOT = ""  # The owner of the table whose first entry is the value itself.
_Unordered = tuple[str, Any, int]  # A set or a mapping of objects, with its owner and its number.


class _Unnumbered(Exception):
    """An object or long container has no reference number yet, and none may be assigned now."""


class GraphEncoder(ReferringEncoder):
    """Serialises a value whose objects may be shared or form cycles. Each is written only once."""

    def __init__(self, contents: ValueContents, bodies: Bodies | None, *, containers: bool) -> None:
        super().__init__(Objects(contents, containers=containers), bodies)
        self.tables: dict[str, list[bytes]] = defaultdict(list)
        self.owner = ROOT  # Whose table takes the objects that are met now.
        self.references: dict[int, bytes] = {}  # By the id of an object or a long container.
        self._kept: list[object] = []  # So that no other object takes one of those ids.
        # Numbered and not yet written: by owner, each object with its number.
        self._unwritten: dict[str, list[tuple[Any, int]]] = defaultdict(list)
        self._unordered: list[_Unordered] = []  # Written last.
        self._is_closed = False  # Whether nothing more may be numbered.
        self._by_stream: dict[bytes, bytes] = {}
        self._classes: dict[tuple[Any, ...], KeyTemplate | None] = {}

    @without_collections()
    def fields(self, value: Any) -> tuple[bytes, list[tuple[str, bytes]]]:
        """Return a value's whole canonical bytes, and each top-level field's name and bytes."""
        value, plain = self.contents.resolved(value)
        self.refer(value)
        named = type(plain) is dict or (isinstance(plain, Record) and plain.of_attributes)
        parts = self._root_fields(plain) if named and not self.objects.is_unordered(plain) else []
        self._write_levels()
        self._write_settled()
        if self._unordered:
            self._write_unordered()
        self._require_content()
        pieces = [b"r", wire.text(wire.GRAPH), TAGGED_COUNT.pack(b"d", len(self.tables))]
        for owner in sorted(self.tables, key=wire.text):
            table = self.tables[owner]
            pieces += [wire.text(owner), TAGGED_COUNT.pack(b"l", len(table)), *table]
        whole = b"".join(pieces)
        if not parts:
            return whole, [(ROOT, whole)]
        owned = [*self.tables.items()][1:]
        return whole, parts + [(owner, wire.counted(b"l", table)) for owner, table in owned]

    def refer(self, value: object) -> bytes:
        """Return the bytes that stand for an object: its top-level field's name and a number.

        An object that is met for the first time gets the next number, and is serialised later.
        """
        if (reference := self.references.get(id(value))) is None:
            if self._is_closed:
                raise _Unnumbered
            table = self.tables[self.owner]
            reference = self.references[id(value)] = wire.reference(self.owner, len(table))
            self._unwritten[self.owner].append((value, len(table)))
            table.append(b"")
            self._kept.append(value)
            if len(self._kept) > MAX_OBJECTS:
                raise TooLarge
        return reference

    def column(self, items: Sequence[Any], depth: int = 0) -> Iterable[bytes]:
        if type(items[0]) in self.kinds:
            known: list[Any] = list(map(self.references.get, map(id, items)))
            return known if all(known) else map(self.value, items)
        return super().column(items, depth)

    def long(self, container: object) -> bytes:
        """Serialise a long list, set or mapping only once, and return the bytes of a reference.

        Equal containers get one reference, whether or not they are one object. With a tolerance,
        only the very same container does.
        """
        if id(container) not in self.references:
            if self._is_closed:
                raise _Unnumbered
            data = self.inline(container)
            # With a tolerance, whether two are equal to the last bit must not count either.
            if data not in self._by_stream or self.contents.rules.tolerance:
                table = self.tables[self.owner]
                self._by_stream[data] = wire.reference(self.owner, len(table))
                table.append(data)
            self.references[id(container)] = self._by_stream[data]
            self._kept.append(container)
        return self.references[id(container)]

    def _root_fields(self, plain: Any) -> list[tuple[str, bytes]]:
        """Serialise the outermost dict or record, and return each field's name and bytes.

        An object is stored with the first field that holds it, and the longest containers go first.
        So one that is both in a list `units` and in a field `selected` is stored with `units`.
        """
        if not self.objects.has_identity(self._kept[0], plain):
            del self.references[id(self._kept[0])]
        self._unwritten.clear()
        found = [(self.keys.value(key), key, item) for key, item in self.contents.parts(plain)]
        parts = []
        for data, key, item in sorted(found, key=lambda f: (-self._length(f[2]), f[0])):
            self.owner = wire.field_name(key)
            parts.append((self.owner, data + self.value(item)))
        head = b"" if type(plain) is dict else b"r" + wire.text(plain.name)
        self.tables[ROOT][0] = head + wire.counted(b"d", sorted(data for _, data in parts))
        return parts

    def _length(self, item: object) -> int:
        plain = self.contents.plain(item)
        return len(self.contents.parts(plain)) if type(plain) in (*LISTS, dict) else 0

    def _write_levels(self) -> None:
        """Serialise, breadth first, the objects only referred to so far, and all they hold."""
        while self._unwritten:
            if self.objects.containers and self.contents.made_containers > _MOST_MADE:
                raise TooDeep  # It seems to make new parts for as long as it is asked.
            level, self._unwritten = self._unwritten, defaultdict(list)
            for owner, entries in level.items():
                self.owner = owner
                keys, groups = list(map(self._layout_key, entries)), defaultdict(list)
                for key, entry in zip(keys, entries, strict=True):
                    groups[key].append(entry)
                # These are lazy, so the objects are still written in their order.
                streams = {key: self._streams(key, group) for key, group in groups.items()}
                table = self.tables[owner]
                for key, (_, number) in zip(keys, entries, strict=True):
                    table[number] = next(streams[key])

    def _layout_key(self, entry: tuple[Any, int]) -> tuple[Any, ...]:
        """Return a key that is equal for objects of one class with the same attribute names.

        `entry` is `(object, reference number)`. The key is empty if the object holds more than
        attributes, as a list subclass does.
        """
        kind = type(value := entry[0])
        has_layout = kind in self.kinds or self.objects.is_just_attributes(value)
        return (kind, *getattr(value, "__dict__", ())) if has_layout else ()

    def _streams(self, key: tuple[Any, ...], entries: list[tuple[Any, int]]) -> Iterator[bytes]:
        values, numbers = zip(*entries, strict=True)
        if key and key not in self._classes:
            self._classes[key] = record_layout(values[0], self.contents)
        if shared := self._classes.get(key):
            with suppress(AttributeError):  # One of them has an empty slot.
                rows = list(map(shared.read, values))
                if len(rows) >= BULK:
                    return iter(self.filled(shared.template, rows))
                return (shared.template % tuple(map(self.value, row)) for row in rows)
        return map(self._stream, values, numbers)

    def _stream(self, value: object, number: int) -> bytes:
        plain = value if type(value) is dict else self.contents.plain(value)
        if self.objects.is_unordered(plain):
            self._unordered.append((self.owner, plain, number))
            return b""
        return self.inline(plain)

    def _write_settled(self) -> None:
        """Serialise the postponed sets and mappings that hold no object without a reference number.

        Their order of iteration cannot affect the numbering. The rest stay in `self._unordered`.
        """
        waiting, self._unordered, self._is_closed = self._unordered, [], True
        for _, group in groupby(waiting, lambda entry: (entry[0], type(entry[1]) in SETS)):
            entries = list(group)
            try:
                self._write_members(entries, [self.contents.parts(p) for _, p, _ in entries])
            except _Unnumbered:
                self.open.clear()
                self._unordered += entries
        self._is_closed = False

    def _write_unordered(self) -> None:
        """Serialise the sets and mappings that were put off because their keys hold objects.

        Objects that only they lead to are first given reference numbers, in an order that does not
        depend on the order of iteration.
        """
        starts = [(owner, plain) for owner, plain, _ in self._unordered]
        for owner, value in remaining_objects(starts, self.objects, self.references):
            self.owner = owner
            self.refer(value)
        self._write_levels()

        def place(pair: tuple[object, object]) -> list[tuple[bytes, list[bytes]]]:
            sketches = (self.objects.sketcher.sketch(part) for part in pair if part is not MEMBER)
            return [(data, [self.references[id(value)] for value in met]) for data, met in sketches]

        for entry in self._unordered:
            self.owner = entry[0]
            self._write_members([entry], [sorted(self.contents.parts(entry[1]), key=place)])

    def _write_members(self, entries: Sequence[_Unordered], members: Sequence[Pairs]) -> None:
        """Serialise several sets, or several mappings, in one pass, into `self.tables`.

        Each of `entries` is `(table name, container, index in the table)`, and `members` has the
        `(key, item)` pairs of each container.
        """
        is_set = type(entries[0][1]) in SETS
        flat = list(chain.from_iterable(chain.from_iterable(members)))
        items = iter(self.each(flat[1::2]))
        parts = items if is_set else map(add, self.each(flat[::2]), items)
        for (owner, _, number), pairs in zip(entries, members, strict=True):
            streams = sorted(islice(parts, len(pairs)))
            self.tables[owner][number] = wire.counted(b"e" if is_set else b"d", streams)

    def _require_content(self) -> None:
        """Raise UnreadablePart if the value's only instances are bare `object()`s, with no content.

        Raises TooDeep if it is just built-in containers nested too deeply, with no cycle or
        sharing.
        """
        kinds = set(map(type, self._kept))
        if object in kinds and kinds <= {object, list, tuple, dict, set, frozenset}:
            raise UnreadablePart(TypeError("a bare object"))
        if self.objects.containers and not self._has_shared_or_named_parts():
            raise TooDeep

    def _has_shared_or_named_parts(self) -> bool:
        plains, sketch = list(map(self.contents.plain, self._kept)), self.objects.sketcher.sketch
        named = any(isinstance(plain, Record) for plain in plains)
        return named or sum(len(sketch(plain, whole=True)[1]) for plain in plains) >= len(plains)
