"""Turn packed content into the tree that reports show.

The stream lists objects in tables. Here each stands at one place that leads to it, its *home*,
and every other reference to it is a link that names that place.
"""

import heapq
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from .._hashing.packing import unpack
from .._hashing.stream.wire import GRAPH, Entries, Members, Record, Reference, record
from .spelling import Path, spell, spell_path

_DEEPEST = 40  # Steps. An object that lies deeper has its home at the top, under its number.
_ID_NAMES = ("id", "uid", "unique_id", "_id", "name", "key", "uuid")


# A report asks for the same two sides several times, and a large state takes seconds to read.
unpacked = lru_cache(maxsize=2)(unpack)


@lru_cache(maxsize=2)
def view(packed: bytes) -> Any:
    content = unpacked(packed)
    if isinstance(content, dict):  # The layers of a chunk are hashed one by one.
        return {name: _unfolded(layer) for name, layer in content.items()}
    return _unfolded(content)


def _unfolded(value: object) -> object:
    return _Graph(value).tree() if isinstance(value, Record) and value.name == GRAPH else value


class _Graph:
    def __init__(self, graph: Record) -> None:
        tables: dict[str, Any] = dict(graph.fields)
        self.raw = {Reference(o, n): entry for o in tables for n, entry in enumerate(tables[o])}
        self.entries = {at: self._keyed(entry) for at, entry in self.raw.items()}
        self.places = {at: list(_references(entry)) for at, entry in self.entries.items()}
        # Long containers of plain data have no identity, and are shown wherever they are held.
        self.plain: dict[Reference, object] = {}
        self.homes: dict[Reference, int | None] = {}  # The id of the reference that is its home.
        self.names: dict[Reference, str] = {}

    def tree(self) -> object:
        root = Reference("", 0)
        for at, entry in self.entries.items():  # What a container holds comes before it.
            if not isinstance(entry, Record) and all(p[1] in self.plain for p in self.places[at]):
                self.plain[at] = self._built(entry)
        self._find_homes(root)
        top = self._built(self.entries[root])
        deep = [at for at, home in self.homes.items() if home is None and at != root]
        beside: dict[object, object] = {_numbered(at): self._built(self.entries[at]) for at in deep}
        return {"#items": top, **beside} if deep else top

    def _find_homes(self, root: Reference) -> None:
        """The nearest place; but an item of a long list is a better home than an attribute."""
        holders = Counter(child for places in self.places.values() for _, child, _ in places)
        heap: list[tuple[int, int, int, Reference, str, int]] = [(0, 0, 0, root, "", 0)]
        pushed = 0
        while heap:
            cost, _, _, at, name, depth = heapq.heappop(heap)
            if at in self.homes:
                continue
            self.homes[at] = id(at) if 0 < depth <= _DEEPEST else None
            self.names[at] = name if depth <= _DEEPEST else spell_path("", (_numbered(at),))
            for path, child, size in self.places[at]:
                if child not in self.homes and child not in self.plain:
                    step, pushed = 1 if size or holders[child] == 1 else 3, pushed + 1
                    below = spell_path(self.names[at], path) if depth <= _DEEPEST else ""
                    heapq.heappush(
                        heap, (cost + step, -size, pushed, child, below, depth + len(path))
                    )

    def _built(self, value: Any) -> object:
        match value:
            case Reference() if value in self.plain:
                return self.plain[value]
            case Reference() if self.homes.get(value) == id(value):
                return self._built(self.entries[value])
            case Reference():
                return record("#link", to=self.names.get(value) or "the top")
            case Record(name, fields):
                return Record(name, tuple((key, self._built(item)) for key, item in fields))
            case tuple():
                return tuple(map(self._built, value))
            case Members(items):
                return Members(tuple(map(self._built, items)))
            case dict():
                return {key: self._built(item) for key, item in value.items()}
            case Entries(pairs):
                return Entries(tuple((key, self._built(item)) for key, item in pairs))
        return value

    def _keyed(self, entry: Any) -> object:
        """A set of objects, or a mapping from them, as a mapping from their ids or names."""
        if not isinstance(entry, Members | dict | Entries):
            return entry
        pairs = [(k, None) for k in entry.items] if isinstance(entry, Members) else entry.items()
        keys = [key for key, _ in pairs]
        if not any(True for key in keys for _ in _references(key)):
            return entry
        members = [k if v is None else record("#entry", key=k, value=v) for k, v in pairs]
        names = _identifiers([self.raw[k] if isinstance(k, Reference) else k for k in keys])
        if names is None:
            return Members(tuple(members))
        return {record("#member", name=n): member for n, member in zip(names, members, strict=True)}


def _identifiers(members: Sequence[object]) -> list[str] | None:
    """`id=3` for each, if they have such an attribute and it tells them apart."""
    fields = [dict(member.fields) if isinstance(member, Record) else {} for member in members]
    for name in _ID_NAMES:
        values = [found.get(name) for found in fields]
        if all(type(value) in (int, str) for value in values) and len(set(values)) == len(values):
            return [f"{name}={spell(value, 1000)}" for value in values]
    return None


def _numbered(at: Reference) -> Record:
    return record("#member", name=f"{at.owner} object {at.number}".strip())


def _references(
    value: Any, path: Path = (), size: int = 0
) -> Iterator[tuple[Path, Reference, int]]:
    """Each with the path to it, and the length of the list or mapping that holds it."""
    match value:
        case Reference():
            yield path, value, size
        case Record(_, fields):
            for name, item in fields:
                yield from _references(item, (*path, name))
        case tuple() | dict() | Entries():
            pairs = list(enumerate(value) if isinstance(value, tuple) else value.items())
            for key, item in pairs:
                yield from _references(item, (*path, key), len(pairs))
        case Members(items):
            for number, item in enumerate(items, 1):
                yield from _references(item, (*path, record("#member", name=f"member {number}")))
