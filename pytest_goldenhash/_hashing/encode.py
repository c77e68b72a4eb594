"""The canonical byte stream of a value, and its digest."""

import reprlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from math import isnan
from typing import Any

import numpy as np
from blake3 import blake3

from . import keyed, numbers, wire
from .columns import column
from .omissions import omissions
from .reduce import is_numeric, reduce
from .wire import MAX_DEPTH, SCALARS, TAGGED_COUNT, TAGGED_FLOAT, Entries, Members, Record

_BULK = 8  # From this length on, a list of one type is encoded a column at a time.


def digest(value: object, *, decimals: int | None = None) -> str:
    """64 hex digits that depend on the content of `value` and on nothing else."""
    return blake3(encode(value, numbers.check_decimals(decimals))).hexdigest()


def encode(
    value: object,
    decimals: int | None,
    root: str = "value",
    arrays: dict[bytes, bytes] | None = None,
    omitted: set[str] | None = None,
) -> bytes:
    """An array's body appears in the stream as a hash; `arrays` collects the bodies by hash.

    `omitted` collects what the rules leave out of the objects that are met.
    """
    try:
        return _Encoder(decimals, arrays, omitted).value(value)
    except _Refusal as refusal:
        raise refusal.at(root) from None


def encode_fields(
    value: object, decimals: int | None, root: str, omitted: set[str] | None = None
) -> tuple[bytes, dict[str, bytes]]:
    """The stream of a value, and the part of it that each top-level field accounts for.

    A value without fields has the one field "".
    """
    encoder = _Encoder(decimals, None, omitted)
    with _rooted(root):
        for _ in range(MAX_DEPTH):
            if encoder.handler(value) is not None:
                break
            value = encoder.reduced(value)
        if type(value) is Record and not value.name.startswith("#"):
            head, pairs, style = b"r" + wire.text(value.name), value.fields, _attribute
        elif type(value) is dict:
            head, pairs, style = b"", tuple(value.items()), _subscript
        else:
            whole = encoder.value(value)
            return whole, {"": whole}
        encoder.enter(value)
        entries = sorted(zip(encoder.entries(pairs, style), pairs, strict=True), key=lambda e: e[0])
    fields: dict[str, list[bytes]] = {}
    for entry, (key, _) in entries:
        fields.setdefault(_field_name(key), []).append(entry)
    head += TAGGED_COUNT.pack(b"d", len(entries))
    whole = b"".join([head, *(entry for entry, _ in entries)])
    return whole, {name: b"".join(parts) for name, parts in fields.items()}


def left_out(value: object, plain: object) -> Iterator[str]:
    """What is lost when `value` is hashed as `plain`."""

    def is_content(attribute: object) -> bool:
        try:
            return encode(attribute, None) == encode(plain, None)
        except (TypeError, ValueError):
            return False

    return omissions(value, plain, is_content)


def _field_name(key: object) -> str:
    """Keys with no portable spelling share a name: the name goes into the baseline."""
    if isinstance(key, str):
        return str.__str__(key) or "..."
    if isinstance(key, (int, np.integer)) and abs(int(key)) < 1 << 64:
        return str(int(key))
    return "..."


class _Refusal(Exception):
    """Gathers the path to the offending object on its way out, so that success pays nothing."""

    def __init__(self, error: Exception) -> None:
        self.error = error
        self.steps: list[str] = []

    def at(self, root: str) -> Exception:
        steps = self.steps[::-1]
        path = "".join(steps if len(steps) <= 12 else [*steps[:10], "..."])
        kind = TypeError if isinstance(self.error, TypeError) else ValueError
        return kind(f"{root}{path}: {self.error}")


@contextmanager
def _rooted(root: str) -> Iterator[None]:
    try:
        yield
    except _Refusal as refusal:
        raise refusal.at(root) from None


def _subscript(key: object) -> str:
    return f'["{key}"]' if isinstance(key, str) else f"[{reprlib.repr(key)}]"


def _attribute(key: object) -> str:
    return f".{key}"


class _Encoder:
    __slots__ = ("arrays", "decimals", "omitted", "open", "refused")

    def __init__(
        self, decimals: int | None, arrays: dict[bytes, bytes] | None, omitted: set[str] | None
    ) -> None:
        self.omitted = omitted
        self.decimals = decimals
        self.arrays = arrays
        self.open: set[int] = set()
        self.refused = False

    def value(self, value: Any) -> bytes:
        kind = type(value)
        if scalar := SCALARS.get(kind):
            return scalar(value)
        if kind is float:
            return self.real(value)
        self.enter(value)
        handler = self.handler(value)
        data = handler(self, value) if handler else self.value(self.reduced(value))
        self.open.remove(id(value))
        return data

    def handler(self, value: Any) -> Callable[["_Encoder", Any], bytes] | None:
        if type(value) is np.ndarray:
            return _Encoder.array if is_numeric(value) else None
        return _HANDLERS.get(type(value))

    def enter(self, value: object) -> None:
        if id(value) in self.open:
            raise _Refusal(ValueError("this object contains itself, and a cycle cannot be hashed"))
        if len(self.open) >= MAX_DEPTH:
            raise _Refusal(ValueError(f"nested too deeply (the limit is {MAX_DEPTH} levels)"))
        self.open.add(id(value))

    def reduced(self, value: object) -> object:
        if hasattr(type(value), "__goldenhash__"):
            return reduce(value)  # An error in the user's method keeps its own traceback.
        try:
            plain = reduce(value)
        except (TypeError, ValueError) as error:
            raise _Refusal(error) from None
        if self.omitted is not None:
            self.omitted.update(left_out(value, plain))
        return plain

    def real(self, value: float) -> bytes:
        if isnan(value):
            return wire.NAN
        if self.decimals is not None:
            value = numbers.round_float(value, self.decimals)
        return TAGGED_FLOAT.pack(b"f", value)

    def sequence(self, items: Sequence[Any]) -> bytes:
        head = TAGGED_COUNT.pack(b"l", len(items))
        if (parts := self.bulk(items)) is not None:
            return head + b"".join(parts)
        parts = [head]
        try:
            for item in items:
                parts.append(self.value(item))
        except _Refusal as refusal:
            refusal.steps.append(f"[{len(parts) - 1}]")
            raise
        return b"".join(parts)

    def members(self, items: Iterable[Any]) -> bytes:
        try:
            parts = sorted(map(self.value, items))
        except _Refusal as refusal:
            refusal.steps.append("{a member}")
            raise
        return TAGGED_COUNT.pack(b"e", len(parts)) + b"".join(parts)

    def mapping(self, items: Mapping[Any, Any] | Entries) -> bytes:
        parts = sorted(self.entries(items.items(), _subscript))
        return TAGGED_COUNT.pack(b"d", len(parts)) + b"".join(parts)

    def record(self, record: Record) -> bytes:
        parts = sorted(self.entries(record.fields, _attribute))
        return b"".join([b"r", wire.text(record.name), TAGGED_COUNT.pack(b"d", len(parts)), *parts])

    def entries(
        self, pairs: Collection[tuple[Any, Any]], style: Callable[[Any], str]
    ) -> list[bytes]:
        if len(pairs) >= _BULK:
            keys, items = (self.bulk(side) for side in zip(*pairs, strict=True))
            if keys is not None and items is not None:
                return list(map(bytes.__add__, keys, items))
        parts = []
        for key, item in pairs:
            try:
                parts.append(self.value(key) + self.value(item))
            except _Refusal as refusal:
                refusal.steps.append(style(key))
                raise
        return parts

    def array(self, array: Any) -> bytes:
        return self.hashed(*numbers.stream(array, self.decimals))

    def names(self, layer: keyed.Keyed) -> bytes:
        try:
            header, body = keyed.stream(layer.ids, layer.palette)
        except (TypeError, ValueError) as error:
            raise _Refusal(error) from None
        return self.hashed(header, [body])

    def hashed(self, header: bytes, pieces: Iterable[Any]) -> bytes:
        hasher = blake3()
        if self.arrays is None:
            for piece in pieces:
                hasher.update(piece)
        else:
            data = b"".join(pieces)
            self.arrays[hasher.update(data).digest()] = data
        return header + hasher.digest()

    def bulk(self, items: Sequence[Any]) -> list[bytes] | None:
        """Each item's stream, or None if they are best encoded one at a time."""
        if len(items) < _BULK or self.refused:
            return None
        opened = set(self.open)
        try:
            return column(items, self.value, exact=self.decimals is None)
        except _Refusal:
            # Columns lose track of the path, so meet the error again on the ordinary way.
            self.open, self.refused = opened, True
            return None


_HANDLERS: dict[type, Callable[[_Encoder, Any], bytes]] = {
    **dict.fromkeys([*SCALARS, float], _Encoder.value),
    list: _Encoder.sequence,
    tuple: _Encoder.sequence,
    set: _Encoder.members,
    frozenset: _Encoder.members,
    Members: lambda encoder, members: encoder.members(members.items),
    dict: _Encoder.mapping,
    Entries: _Encoder.mapping,
    Record: _Encoder.record,
    keyed.Keyed: _Encoder.names,
}
