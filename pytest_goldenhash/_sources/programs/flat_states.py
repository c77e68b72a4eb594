"""Hashes a program's state straight from its reply, if the state is flat.

A flat state is an object of arrays and numbers, with perhaps a few texts or short lists.
It gets the same digests as decoding and `hash_state` would give, in a fraction of the time.
"""

import math
import re
import struct
from collections.abc import Sequence
from functools import lru_cache
from operator import attrgetter
from typing import Any

import numpy as np
from blake3 import blake3

from ..._baseline.states import MAX_FIELDS, State, word
from ..._hashing.encode import encode
from ..._hashing.stream import numbers, wire
from .replies import ProgramReply, array_layout, decode

# A field with the bracket or comma before it. Its value is only delimited here, and is read later.
_FIELD = re.compile(
    rb'(?:\A\{|(?!\A),)[ \n]*"([^"\\$\0-\x1f][^"\\\0-\x1f]*+)": *'
    rb'(\{[^{}]*+\}|[-+.\w]++|"[^"\\]*+"|\[[^][{}]*+\])[ \n]*'
)
_NUMBER = re.compile(rb"-?(?:0|[1-9]\d{0,30})((?:\.\d+)?(?:[eE][-+]?\d+)?)")
_INTEGERS = {f"{kind}{size}": np.dtype(f"<{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)}
_SCALARS = wire.SCALARS | {float: wire.real}


class _NotFlatError(ValueError):
    pass


class _Field:
    """One field of the state, with its encoded bytes and short digest from the latest reply."""

    def __init__(self, name: str) -> None:
        self.name, self.key = name, wire.text(name)
        self.text = self.stream = b""  # The JSON of its value, and the stream of name and value.
        self.array: _Array | None = None
        self.cells: bytes | None = None
        self.short = ""


class FlatHasher:
    """Hashes a simulation's states straight from an external program's replies, without decoding.

    A state must be a flat object of mostly arrays and numbers. A field that has not changed since
    the last reply is not hashed again.
    """

    def __init__(self) -> None:
        self._is_flat = True
        self._take_names([])

    def state(self, reply: ProgramReply) -> State | None:
        """Return the digests of the state in a reply, or None if the caller must decode it instead.

        That is so if the state is invalid, or is not one JSON object of mostly arrays and numbers.
        After one such reply, the result is always None.
        """
        if self._is_flat:
            try:
                return self._hash(*reply)
            except (ValueError, RecursionError, struct.error):
                self._is_flat = False
        return None

    def _hash(self, text: bytes, raw: bytes) -> State:
        pieces = _FIELD.split(text)
        if pieces.pop().rstrip(b" \r\n") != b"}" or not pieces or any(pieces[::3]):
            raise _NotFlatError
        if pieces[1::3] != self._names:
            if not _is_mostly_numbers(pieces[2::3]):
                raise _NotFlatError
            self._take_names(pieces[1::3])
        used = 0
        for field, value in zip(self._fields, pieces[2::3], strict=True):
            if value != field.text:
                field.text, field.cells = value, None
                field.array = _array_of(value) if b'"$array"' in value else None
            array = field.array
            cells = raw[used : (used := used + array.size)] if array else b""
            if used > len(raw):
                raise _NotFlatError
            if cells != field.cells:
                field.cells = cells
                field.stream = field.key + (array.stream(cells) if array else _plain_stream(value))
                field.short = blake3(field.stream).digest(4).hex()
        if used != len(raw):
            raise _NotFlatError
        whole = self._head + b"".join([field.stream for field in self._in_stream])
        return State(blake3(whole).hexdigest(), {name: field.short for name, field in self._in_row})

    def _take_names(self, names: list[bytes]) -> None:
        fields = [_Field(name.decode()) for name in names]
        in_row = {word(field.name): field for field in sorted(fields, key=attrgetter("name"))}
        if len(fields) > MAX_FIELDS or len(in_row) < len(fields):
            raise _NotFlatError
        self._names, self._fields, self._in_row = names, fields, in_row.items()
        self._in_stream = sorted(fields, key=attrgetter("key"))
        self._head = wire.TAGGED_COUNT.pack(b"d", len(fields))


class _Array:
    """Turns the raw bytes of numeric arrays of one dtype and shape into the bytes to hash."""

    def __init__(self, dtype: "np.dtype[Any]", shape: Sequence[int]) -> None:
        self._dtype, self._shape, self._count = dtype, tuple(shape), math.prod(shape)
        self.size = self._count * dtype.itemsize  # In bytes.
        self._header = wire.array_header(f"{dtype.kind}{dtype.itemsize}", self._shape)
        self._high_bytes = slice(dtype.itemsize - 1, None, dtype.itemsize)
        self.stream = self._of_any  # It turns an array's cells into its stream.
        if self.size and dtype.kind in "iu":
            self.stream = self._of_integers
        elif dtype.kind == "f" and dtype.itemsize > 2:
            self.stream = self._of_floats

    def _of_floats(self, cells: bytes) -> bytes:
        # Only a float with one of these high bytes can be a NaN, whose bits must be made canonical.
        if 0x7F in (high_bytes := cells[self._high_bytes]) or 0xFF in high_bytes:
            return self._of_any(cells)
        return self._header + blake3(cells).digest()

    def _of_integers(self, cells: bytes) -> bytes:
        array = np.frombuffer(cells, self._dtype)
        # On a small array, `argmin` and `argmax` take a fifth of the time of `min` and `max`.
        code = numbers.narrowest_code(array.item(array.argmin()), array.item(array.argmax()))
        body = array.astype(_INTEGERS[code]).tobytes()
        return wire.array_header(code, self._shape) + blake3(body).digest()

    def _of_any(self, cells: bytes) -> bytes:
        return encode(np.frombuffer(cells, self._dtype).reshape(self._shape)).data


@lru_cache(maxsize=1024)
def _array_of(text: bytes) -> _Array:
    return _Array(*array_layout(text))


def _is_mostly_numbers(values: Sequence[bytes]) -> bool:
    """Tell whether these JSON values have at least as many `$array` objects as other non-numbers.

    Those others are slower to decode one by one, and the arrays must make up for that.
    """
    arrays = sum(b'"$array"' in value for value in values)
    numbers = sum(bool(_NUMBER.fullmatch(value)) for value in values)
    return len(values) - arrays - numbers <= arrays


def _plain_stream(text: bytes) -> bytes:
    """Return the bytes that are hashed for a JSON value other than an array."""
    if number := _NUMBER.fullmatch(text):
        return wire.real(float(text)) if number[1] else wire.integer(int(text))
    value = decode(text, b"")
    scalar = _SCALARS.get(type(value))
    return scalar(value) if scalar else encode(value).data
