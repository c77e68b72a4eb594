"""Defines the byte format that is hashed: its tags, its scalars and its record types."""

import struct
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import repeat
from operator import add
from typing import Any

import numpy as np

COUNT = struct.Struct("<Q")
TAGGED_COUNT = struct.Struct("<cQ")
TAGGED_INT = struct.Struct("<cq")
TAGGED_FLOAT = struct.Struct("<cd")
NAN = b"f\x00\x00\x00\x00\x00\x00\xf8\x7f"
MAX_DEPTH = 200  # An object that is reduced first, such as a dataclass, counts as two levels.
MAX_OBJECTS = 2_000_000
LONG = 16  # In a graph, a container of so many items is written once, however many hold it.
GRAPH = "#graph"
_OF_ATTRIBUTES = ("#namespace", "#chunk", "#function", "#method")


@dataclass(frozen=True)
class Record:
    """A type's name with named fields. Dataclasses, enums and the like are hashed in this form.

    The names of built-in kinds of record, such as `#enum`, start with `#`, which no class name
    does.
    """

    name: str
    fields: tuple[tuple[str, object], ...]

    @property
    def of_attributes(self) -> bool:
        """Whether the fields are an object's attributes, and not parts of a type like an enum.

        `exclude=` applies only to such records. Even in those, a field whose name starts with `#`
        was added by the encoder.
        """
        return self.name in _OF_ATTRIBUTES or not self.name.startswith("#")


class ObjectRecord(Record):
    """The class name and attributes of an object whose identity counts in the hash.

    Two references to one such object hash differently from two equal objects.
    """


@dataclass(frozen=True)
class Reference:
    """A link to an object, in data that was read back from canonical bytes.

    The object is entry `number` of the table named `owner`. The tables are the fields of the
    outermost record, whose name is GRAPH.
    """

    owner: str
    number: int


@dataclass(frozen=True)
class Members:
    """A set that was read back from canonical bytes. Its members may be equal or unhashable."""

    items: tuple[object, ...]


@dataclass(frozen=True)
class Entries:
    """A deserialised mapping, kept as pairs because its keys are equal or unhashable."""

    pairs: tuple[tuple[object, object], ...]

    def items(self) -> tuple[tuple[object, object], ...]:
        return self.pairs


def text(value: str) -> bytes:
    """Return the canonical bytes of a text: a tag, its length in bytes, and its UTF-8."""
    data = value.encode("utf-8", "surrogatepass")
    return TAGGED_COUNT.pack(b"s", len(data)) + data


def texts(values: Iterable[str]) -> Iterator[bytes]:
    """Return the canonical bytes (tag, length, UTF-8) of each text, quickly for many texts."""
    data = list(map(str.encode, values, repeat("utf-8"), repeat("surrogatepass")))
    sizes = list(map(len, data))
    heads = {size: TAGGED_COUNT.pack(b"s", size) for size in set(sizes)}
    return map(add, map(heads.__getitem__, sizes), data)


def counted(tag: bytes, parts: Collection[bytes]) -> bytes:
    """Return the canonical bytes of a container: `tag`, the number of parts, and their bytes."""
    return b"".join([TAGGED_COUNT.pack(tag, len(parts)), *parts])


def record(title: str, /, **fields: object) -> Record:
    return Record(title, tuple(fields.items()))


def reference(owner: str, number: int) -> bytes:
    return TAGGED_COUNT.pack(b"o", number) + _owner_text(owner)


_owner_text = lru_cache(maxsize=256)(text)


def field_name(key: object) -> str:
    """Return the name under which a baseline file lists a top-level key of a value.

    Text and integers of up to 64 bits are spelled out. Any other key, and "", is named "...".
    """
    if isinstance(key, str):
        return str.__str__(key) or "..."
    if isinstance(key, (int, np.integer)) and abs(int(key)) < 1 << 64:
        return str(int(key))
    return "..."


@lru_cache(maxsize=1024)
def array_header(code: str, shape: tuple[int, ...]) -> bytes:
    """Return the bytes that give an array's cell type, such as "f8", and its shape.

    They are hashed apart from the cells, since BLAKE3 is fastest on input that is aligned to its
    blocks.
    """
    return struct.pack(f"<c2s{len(shape) + 1}Q", b"a", code.encode(), len(shape), *shape)


def integer(value: int) -> bytes:
    if -(1 << 63) <= value < 1 << 63:
        return TAGGED_INT.pack(b"i", value)
    size = value.bit_length() // 8 + 1
    return TAGGED_COUNT.pack(b"I", size) + value.to_bytes(size, "little", signed=True)


def real(value: float) -> bytes:
    return TAGGED_FLOAT.pack(b"f", value) if value == value else NAN


SCALARS: dict[type, Callable[[Any], bytes]] = {
    type(None): {None: b"N"}.__getitem__,
    bool: (b"F", b"T").__getitem__,
    int: integer,
    str: text,
    bytes: lambda value: TAGGED_COUNT.pack(b"b", len(value)) + value,
}
ATOMS = frozenset([*SCALARS, float])
