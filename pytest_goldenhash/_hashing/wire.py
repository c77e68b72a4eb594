"""The smallest pieces of the canonical byte stream, shared by its writers and its reader."""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

COUNT = struct.Struct("<Q")
TAGGED_COUNT = struct.Struct("<cQ")
TAGGED_INT = struct.Struct("<cq")
TAGGED_FLOAT = struct.Struct("<cd")
NAN = b"f\x00\x00\x00\x00\x00\x00\xf8\x7f"
MAX_DEPTH = 200  # An object that is reduced first, such as a dataclass, counts as two levels.


@dataclass(frozen=True)
class Record:
    """Named fields under a type name: dataclasses, enums and the like all reduce to this.

    The names of built-in kinds start with `#`, which no class name does.
    """

    name: str
    fields: tuple[tuple[str, object], ...]


@dataclass(frozen=True)
class Members:
    """A set as it is read back. Its members may be equal to each other, or have no hash."""

    items: tuple[object, ...]


@dataclass(frozen=True)
class Entries:
    """A mapping as it is read back, when a dict would refuse or merge some of its keys."""

    pairs: tuple[tuple[object, object], ...]

    def items(self) -> tuple[tuple[object, object], ...]:
        return self.pairs


def text(value: str) -> bytes:
    data = value.encode("utf-8", "surrogatepass")
    return TAGGED_COUNT.pack(b"s", len(data)) + data


@lru_cache(maxsize=1024)
def array_header(code: str, shape: tuple[int, ...]) -> bytes:
    """It stays out of the body's hash: BLAKE3 is fastest on input that starts on its own blocks."""
    return struct.pack(f"<c2s{len(shape) + 1}Q", b"a", code.encode(), len(shape), *shape)


def integer(value: int) -> bytes:
    if -(1 << 63) <= value < 1 << 63:
        return TAGGED_INT.pack(b"i", value)
    size = value.bit_length() // 8 + 1
    return TAGGED_COUNT.pack(b"I", size) + value.to_bytes(size, "little", signed=True)


SCALARS: dict[type, Callable[[Any], bytes]] = {
    type(None): lambda _: b"N",
    bool: (b"F", b"T").__getitem__,
    int: integer,
    str: text,
    bytes: lambda value: TAGGED_COUNT.pack(b"b", len(value)) + value,
}
