"""Find the objects that only sets and keys lead to, and give them an order."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..stream.wire import MAX_OBJECTS
from ..values.contents import SETS, TooLarge
from .ranking import ranked
from .sketch import Objects

_MEMBER = 0  # The kind of an edge from a set. Those from anything else are numbered from 1.


def remaining_objects(
    starts: Sequence[tuple[str, Any]], objects: Objects, references: Mapping[int, bytes]
) -> list[tuple[str, Any]]:
    """In order, each with its owner: that of the first of the `starts` that leads to it."""
    graph = _Graph(objects, references)
    for number, (owner, plain) in enumerate(starts):
        first = len(graph.things)
        graph.describe(graph.add(None), plain, (0, number))
        while graph.waiting:
            vertex = graph.waiting.pop()
            graph.describe(vertex, objects.contents.plain(graph.things[vertex]), (1, 0))
            if len(graph.vertices) + len(references) > MAX_OBJECTS:
                raise TooLarge
        graph.owners += [owner] * (len(graph.things) - first)
    order = ranked(graph.colours, graph.edges) if graph.vertices else []
    return [(graph.owners[v], graph.things[v]) for v in order if graph.things[v] is not None]


class _Graph:
    """A vertex for each start, each object, and each member that is more than one reference."""

    def __init__(self, objects: Objects, references: Mapping[int, bytes]) -> None:
        self.objects, self.references = objects, references
        self.vertices: dict[int, int] = {}  # By the object's id.
        self.waiting: list[int] = []
        # These four are by vertex.
        self.things: list[Any] = []  # The object, if it is one.
        self.owners: list[str] = []
        self.colours: list[Any] = []
        self.edges: list[list[tuple[int, int]]] = []

    def add(self, thing: object) -> int:
        self.things.append(thing)
        self.colours.append(None)
        self.edges.append([])
        return len(self.things) - 1

    def describe(self, vertex: int, plain: Any, rank: tuple[int, int]) -> None:
        """`rank` leads the colour, and keeps starts, objects and members apart."""
        sketch = self.objects.sketcher.sketch
        if not self.objects.is_unordered(plain):
            colour, self.edges[vertex] = self._split(*sketch(plain, whole=True))
            self.colours[vertex] = rank, (colour,)
            return
        is_set, settled = type(plain) in SETS, []
        for key, item in self.objects.contents.parts(plain):
            data, met = sketch(item if is_set else (key, item))
            colour, edges = self._split(data, met)
            if not edges:
                settled.append(colour)
            elif data == b"?":
                self.edges[vertex].append((_MEMBER, edges[0][1]))
            else:
                member = self.add(None)
                self.colours[member], self.edges[member] = ((2, 0), (colour,)), edges
                self.edges[vertex].append((_MEMBER, member))
        self.colours[vertex] = rank, ((b"e" if is_set else b"d", ()), *sorted(settled))

    def _split(
        self, data: bytes, met: Sequence[object]
    ) -> tuple[tuple[bytes, tuple[bytes, ...]], list[tuple[int, int]]]:
        """A reference to a numbered object is part of the colour; another is an edge."""
        known = tuple([self.references.get(id(value), b"") for value in met])
        edges = []
        for place, (value, reference) in enumerate(zip(met, known, strict=True), 1):
            if not reference:
                if id(value) not in self.vertices:
                    self.vertices[id(value)] = self.add(value)
                    self.waiting.append(self.vertices[id(value)])
                edges.append((place, self.vertices[id(value)]))
        return (data, known), edges
