"""Turns unpacked content back into objects that refer to each other.

Each class is an empty stand-in with the original's name, so none of the user's code runs.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import Any

from .._hashing.stream.wire import GRAPH, Entries, Members, Record, Reference
from .._hashing.values.chunk import Chunk
from .grids import chunk_of

Relabel = Callable[[Record], Record]


class Rebuilt:
    """The base of the stand-ins."""

    def __repr__(self) -> str:
        return f"<{type(self).__name__} with {', '.join(map(str, vars(self))) or 'no attributes'}>"


def with_same_digest(content: object, relabel: Relabel) -> Any:
    """Return a value that hashes as the original would, had its records been relabelled."""
    return _Builder(relabel).build(content)


def as_objects(content: object) -> Any:
    """Return the content with attributes wherever the original had them."""
    return _Builder(None).build(content)


@lru_cache(maxsize=1024)
def _stand_in(name: str) -> type:
    return type(name, (Rebuilt,), {})


def chunk_from(layers: dict[str, Any], min_y: int) -> Chunk:
    chunk = Chunk(layers["blocks"], layers["biomes"], min_y)
    vars(chunk).update(layers, min_y=min_y)
    return chunk


class _Builder:
    def __init__(self, relabel: Relabel | None, graph: Record | None = None) -> None:
        self._relabel = relabel
        self._tables: dict[str, Any] = dict(graph.fields) if graph else {}
        self._made: dict[Reference, object] = {}
        # Objects are filled in afterwards, so that cycles and long chains need no recursion.
        self._empty: list[tuple[object, Record]] = []

    def build(self, content: object) -> Any:
        top = self._value(content)
        while self._empty:
            instance, record = self._empty.pop()
            vars(instance).update((name, self._value(item)) for name, item in record.fields)
        return top

    def _value(self, value: Any, *, hashable: bool = False) -> Any:
        match value:
            case Reference():
                if value not in self._made:
                    entry = self._tables[value.owner][value.number]
                    is_object = isinstance(entry, Record)
                    self._made[value] = (self._object if is_object else self._value)(entry)
                return self._made[value]
            case Record(name) if name == GRAPH:
                return _Builder(self._relabel, value).build(Reference("", 0))
            case Record() if self._relabel is not None:
                value = self._relabel(value)
                fields = ((key, self._value(item, hashable=hashable)) for key, item in value.fields)
                return Record(value.name, tuple(fields))
            case Record() if layers := chunk_of(value):
                return chunk_from(self._value(layers), layers["min_y"])
            case Record() if value.of_attributes:
                return self._object(value)
            case tuple():
                return (tuple if hashable else list)(
                    self._value(v, hashable=hashable) for v in value
                )
            case Members(items):
                members = tuple(self._value(member, hashable=True) for member in items)
                return _native(frozenset if hashable else set, members, Members)
            case dict() | Entries():
                pairs = tuple(
                    (self._value(k, hashable=True), self._value(v)) for k, v in value.items()
                )
                return _native(dict, pairs, Entries)
        return value

    def _object(self, record: Record) -> object:
        record = self._relabel(record) if self._relabel else record
        self._empty.append((instance := _stand_in(record.name)(), record))
        return instance


def _native(kind: type, items: tuple[Any, ...], otherwise: type) -> Any:
    """Return a set or a dict of the items, unless Python would refuse or merge some of them."""
    with suppress(TypeError):
        if len(made := kind(items)) == len(items):
            return made
    return otherwise(items)
