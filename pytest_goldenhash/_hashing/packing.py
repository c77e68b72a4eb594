"""Serialises a value to compressed bytes, and reads it back as plain data with the same digest.

The bytes are those that are hashed, together with the cells of each array. Reading builds only
numbers, text, arrays and containers, so bytes from a cache or another machine cannot run code.
"""

import math
import struct
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from blake3 import blake3

from .._system.best_effort import best_effort
from .encode import encode
from .rules import EXACT, Rules
from .stream.keyed import Keyed, positions
from .stream.wire import COUNT, MAX_DEPTH, Entries, Members, Record, Reference, counted, text
from .values.tree import Bodies

MAX_BYTES = 256 << 20
_DEEPEST = MAX_DEPTH + 8  # The levels that are encoded by columns do not count towards the limit.
_TEXT, _count_at = ord("s"), COUNT.unpack_from
_NUMBER_AT = {ord("i"): struct.Struct("<q").unpack_from, ord("f"): struct.Struct("<d").unpack_from}
_NUMBERS = {"b1", "u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f2", "f4", "f8"}


def pack(value: object, rules: Rules = EXACT) -> bytes:
    """Serialise and compress a value, rounded and pruned as `rules` say, for `unpack` to read."""
    bodies: Bodies = {}
    return _packed(encode(value, rules, bodies=bodies).data, bodies)


def pack_layers(layers: Mapping[str, tuple[object, Rules]]) -> bytes:
    """Serialise and compress named values as one dict, which `unpack` can read back.

    `layers` maps each name to a value and the hashing rules for that value.
    """
    bodies: Bodies = {}
    parts = [text(name) + encode(*layer, bodies=bodies).data for name, layer in layers.items()]
    return _packed(counted(b"d", sorted(parts)), bodies)


def attempt(packing: Callable[..., bytes], *args: object) -> bytes | None:
    """Return the bytes from `packing(*args)`, or None if that call raises an error.

    The bytes serve only to show differences in a report, so an error must not fail the test.
    """
    with best_effort():
        return packing(*args)
    return None


def _packed(stream: bytes, bodies: Bodies) -> bytes:
    parts = [piece for key, body in bodies.items() for piece in (key, COUNT.pack(len(body)), body)]
    return zlib.compress(b"".join([COUNT.pack(len(bodies)), *parts, stream]), 1)


def unpack(packed: bytes) -> Any:
    """Return the plain data that `pack` serialised.

    Raises ValueError for bytes that `pack` did not write, or that decompress to more than
    MAX_BYTES.
    """
    with _reading(packed) as reader:
        return reader.value(0)


def digest_of(packed: bytes) -> str:
    """Return the digest of the value that `pack` serialised, without building the value.

    Raises ValueError if the bytes are damaged.
    """
    with _reading(packed) as reader:
        if any(blake3(body).digest() != key for key, body in reader.bodies.items()):
            raise ValueError("an array does not match its hash")
        return blake3(reader.data[reader.at :]).hexdigest()


@contextmanager
def _reading(packed: bytes) -> Iterator["_StreamReader"]:
    """Decompress packed bytes, and yield a reader whose next value is the packed one.

    Any error in decoding, within the `with` block too, becomes a ValueError.
    """
    try:
        inflater = zlib.decompressobj()
        reader = _StreamReader(memoryview(inflater.decompress(packed, MAX_BYTES)))
        if not inflater.eof:
            raise ValueError("it is cut short or too large")
        for _ in range(reader.count()):
            key = bytes(reader.take(32))
            reader.bodies[key] = reader.take(reader.count())
        yield reader
    except (zlib.error, struct.error, LookupError, TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"damaged content: {error}") from error


def read_stream(stream: bytes, bodies: Bodies) -> Any:
    """Parse canonical bytes back into plain data. `bodies` has each array's bytes, by hash."""
    return _StreamReader(memoryview(stream), dict(bodies)).value(0)


def _mapping(pairs: list[tuple[object, object]]) -> dict[object, object] | Entries:
    with suppress(TypeError):
        if len(mapping := dict(pairs)) == len(pairs):
            return mapping
    return Entries(tuple(pairs))


@dataclass
class _StreamReader:
    """Parses canonical bytes. `at` is the offset of the next unread byte of `data`."""

    data: memoryview
    bodies: dict[bytes, Any] = field(default_factory=dict)
    at: int = 0
    cells: int = 0

    def take(self, size: int) -> memoryview:
        if self.at + size > len(self.data):
            raise ValueError("it is cut short")
        self.at += size
        return self.data[self.at - size : self.at]

    def count(self) -> int:
        self.at += 8
        return int(_count_at(self.data, self.at - 8)[0])

    def value(self, depth: int) -> Any:
        return self.values(1, depth)[0]

    def values(self, number: int, depth: int) -> list[Any]:
        """Parse and return the next `number` values, which lie `depth` containers deep.

        A large value has millions of parts, so text and numbers are read without a further call.
        """
        if depth > _DEEPEST:
            raise ValueError("it is nested too deeply")
        data, at, found = self.data, self.at, list[Any]()
        for _ in range(number):
            tag = data[at]
            if tag == _TEXT:
                start = at + 9
                at = start + _count_at(data, at + 1)[0]
                found.append(str(data[start:at], "utf-8", "surrogatepass"))
            elif read := _NUMBER_AT.get(tag):
                found += read(data, at + 1)
                at += 9
            else:
                self.at = at + 1
                found.append(self.other(chr(tag), depth + 1))
                at = self.at
        if at > len(data):
            raise ValueError("it is cut short")
        self.at = at
        return found

    def other(self, tag: str, depth: int) -> Any:
        match tag:
            case "l":
                return tuple(self.values(self.count(), depth))
            case "d":
                flat = self.values(2 * self.count(), depth)
                return _mapping(list(zip(flat[::2], flat[1::2], strict=True)))
            case "r":
                name, fields = self.values(2, depth)
                if not isinstance(name, str) or not isinstance(fields, dict):
                    raise ValueError("a record has no name or no fields")
                return Record(name, tuple(fields.items()))
            case "o":
                number, owner = self.count(), self.value(depth)
                if not isinstance(owner, str):
                    raise ValueError("a reference names no table")
                return Reference(owner, number)
            case "N" | "T" | "F":
                return {"N": None, "T": True, "F": False}[tag]
            case "I":
                return int.from_bytes(self.take(self.count()), "little", signed=True)
            case "b":
                return bytes(self.take(self.count()))
            case "e":
                return Members(tuple(self.values(self.count(), depth)))
            case "a":
                return self.array()
        raise ValueError(f"unknown tag {tag!r}")

    def array(self) -> object:
        code = str(self.take(2), "ascii")
        shape = tuple(self.count() for _ in range(self.count()))
        body = _StreamReader(memoryview(self.bodies[bytes(self.take(32))]))
        size = math.prod(shape[:64])
        if code in _NUMBERS:
            return np.frombuffer(body.data, "<" + code).reshape(shape)
        self.cells += size  # Runs expand, and many arrays may share one body.
        if code not in ("k1", "k2", "k4") or self.cells > MAX_BYTES:
            raise ValueError(f"unknown kind of array {code!r}, or too large a one")
        names = body.values(body.count(), _DEEPEST)
        starts = positions(np.frombuffer(body.take((size + 7) // 8), np.uint8))
        ranks = np.frombuffer(body.take(len(starts) * int(code[1])), "<u" + code[1])
        if len(starts) and starts[-1] >= size:
            raise ValueError("a run starts outside its array")
        return Keyed(ranks.repeat(np.diff(starts, append=size)).reshape(shape), names)
