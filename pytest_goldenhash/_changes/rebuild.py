"""Turns stored output back into values like those that the user's code gave.

Each class is an empty stand-in with the original's name, so none of the user's code runs.
"""

from contextlib import suppress
from functools import cache
from typing import Any

from .._hashing.stream.wire import Entries, Members, Record
from .._hashing.values.chunk import Chunk
from .grids import chunk_of
from .unfold import Graph, Relabel, held


class Rebuilt:
    """The base of the empty classes that stand in for the user's classes in restored output."""

    def __repr__(self) -> str:
        return f"<{type(self).__name__} with {', '.join(map(str, vars(self))) or 'no attributes'}>"


def with_same_digest(content: object, relabel: Relabel) -> Any:
    """Turn deserialised output into a value that can be hashed again, after `relabel` rewrites it.

    `relabel` is given each `Record`, which is an object's class name and attributes, and may rename
    attributes, say. If it changes nothing, the value has the digest of the original output.
    """
    return Graph({}, relabel).linked(content)


def as_objects(content: object) -> Any:
    """Turn stored output into lists, sets, dicts and stand-in objects that have real attributes."""
    made: dict[int, object] = {}
    empty: list[Record] = []  # They are filled in afterwards, so that cycles need no recursion.

    def build(value: Any, sequence: type = list) -> Any:
        match value := held(value):
            case Record() if value.of_attributes:
                if id(value) not in made:
                    made[id(value)] = object.__new__(
                        Chunk if chunk_of(value) else _class(value.name)
                    )
                    empty.append(value)
                return made[id(value)]
            case tuple():
                return sequence(build(item, sequence) for item in value)
            case Members(members):
                return _native(set, tuple(build(one, tuple) for one in members), Members)
            case dict() | Entries():
                pairs = tuple((build(key, tuple), build(item)) for key, item in value.items())
                return _native(dict, pairs, Entries)
        return value

    top = build(content)
    for record in empty:
        vars(made[id(record)]).update((name, build(item)) for name, item in record.fields)
    return top


@cache
def _class(name: str) -> type:
    return type(name, (Rebuilt,), {})


def _native(kind: type, items: tuple[Any, ...], otherwise: type) -> Any:
    """Return the set or dict `kind(items)`, or `otherwise(items)` if that fails or loses items."""
    with suppress(TypeError):
        if len(made := kind(items)) == len(items):
            return made
    return otherwise(items)
