"""Gives a canonical order to objects that are reached only through sets and mapping keys.

The order depends only on the objects' content and links. Stored digests depend on every choice made
here, so none may change.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

from ..stream.wire import MAX_OBJECTS
from ..values.contents import SETS, TooLarge
from .sketch import Objects

_MEMBER = 0  # The kind of an edge from a set. Those from anything else are numbered from 1.
Edges = Sequence[Sequence[tuple[int, int]]]  # From each vertex: the edge's kind, and its end.
Shape = tuple[tuple[int, tuple[tuple[int, int], ...]], ...]
_DEEPEST = 150
_EFFORT = 3_000_000, 40  # Steps allowed: for any graph, and for each vertex and end of an edge.


def remaining_objects(
    starts: Sequence[tuple[str, Any]], objects: Objects, references: Mapping[int, bytes]
) -> list[tuple[str, Any]]:
    """List, in a canonical order, the objects that still need a reference number.

    They are those that `starts` lead to, unless their `id` is in `references`. `starts` has
    `(top-level field's name, set or mapping)` pairs. Returns `(field's name, object)` pairs, with
    the name from the first start that leads to the object.
    """
    graph = _LinkGraph(objects, references)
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


class _LinkGraph:
    """A directed graph of the objects not yet serialised, built to find a canonical order.

    There is a vertex for each starting set or mapping, each object, and each member of a set or
    mapping that holds an object without being one. A vertex's *colour* is a sort key made from its
    content, without the objects that it links to.
    """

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
        """Set a vertex's edges and sort key from `plain`, the container or record it stands for.

        `rank` begins the sort key: `(0, n)` for the nth set or mapping that the search starts from,
        and `(1, 0)` for an object. Vertices are added for what `plain` links to.
        """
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
        """Return a vertex's `(sort key, edges)`, from its bytes and `met`, the objects it links to.

        An object that has a reference number already becomes part of the sort key. Any other gets
        an edge, `(its place in met from 1, its vertex)`, and a new vertex if it has none.
        """
        known = tuple([self.references.get(id(value), b"") for value in met])
        edges = []
        for place, (value, reference) in enumerate(zip(met, known, strict=True), 1):
            if not reference:
                if id(value) not in self.vertices:
                    self.vertices[id(value)] = self.add(value)
                    self.waiting.append(self.vertices[id(value)])
                edges.append((place, self.vertices[id(value)]))
        return (data, known), edges


class TooRegular(Exception):
    """A graph is so symmetric that ordering its vertices canonically would take too long."""


def ranked(colours: Sequence[Any], edges: Edges) -> list[int]:
    """Return a directed graph's vertices in an order that does not depend on their numbering.

    Vertices are indices into `colours`, their sort keys, and `edges`, their `(kind, end)` pairs.
    Symmetric vertices may swap places. Raises TooRegular if the search would take too long.
    """
    return _VertexSorter(edges).order(dict(enumerate(colours)), thorough=True, depth=0)


class _VertexSorter:
    """Searches for a canonical order of a graph's vertices, within a limit of effort."""

    def __init__(self, edges: Edges) -> None:
        self.links: list[list[tuple[int, int]]] = [[] for _ in edges]  # Both ways.
        for start, outgoing in enumerate(edges):
            for kind, end in outgoing:
                self.links[start].append((2 * kind, end))
                self.links[end].append((2 * kind + 1, start))
        self.effort = _EFFORT[0] + _EFFORT[1] * sum(1 + len(links) for links in self.links)

    def order(self, colours: Mapping[int, Any], thorough: bool, depth: int) -> list[int]:
        """Return the vertices that are keys of `colours`, sorted by colour and then by their links.

        Unless `thorough`, a remaining tie is broken arbitrarily, so the order may not be canonical.
        `depth` counts the recursion.
        """
        if len(set(colours.values())) == len(colours):
            return sorted(colours, key=colours.__getitem__)
        self.effort -= sum(1 + len(self.links[vertex]) for vertex in colours)
        if self.effort < 0 or depth > _DEEPEST:
            raise TooRegular
        cells = self._refined(colours)
        sizes = Counter(cells.values())
        groups = list(self._connected({vertex for vertex in cells if sizes[cells[vertex]] > 1}))
        if groups and len(groups[0]) == len(cells):
            smallest = min(sizes, key=lambda cell: (sizes[cell], cell))
            return self._break_tie(cells, smallest, thorough, depth + 1)
        orders = [self.order({v: cells[v] for v in group}, thorough, depth + 1) for group in groups]
        orders.sort(key=lambda order: self._shape(order, cells))
        places = {
            vertex: (n, at) for n, order in enumerate(orders) for at, vertex in enumerate(order)
        }
        return sorted(cells, key=lambda vertex: (cells[vertex], places.get(vertex)))

    def _break_tie(self, cells: dict[int, int], tied: int, thorough: bool, depth: int) -> list[int]:
        """Return the vertices in a canonical order when their links cannot tell some apart.

        `cells` gives each vertex's equivalence class. Each vertex of the class `tied` is put first
        in turn, and the order whose description of the graph sorts lowest is kept. Unless
        `thorough`, only one vertex is tried.
        """
        found: dict[Shape, list[int]] = {}
        tried: list[int] = []
        # Each vertex has the set of those that a symmetry maps it to: one stands for all.
        alike = {vertex: {vertex} for vertex in cells}
        for first in (vertex for vertex in cells if cells[vertex] == tied):
            if not alike[first].isdisjoint(tried):
                continue
            marked = {vertex: (cell, vertex != first) for vertex, cell in cells.items()}
            if not thorough:
                return self.order(marked, False, depth)
            # A hasty order is enough to show a symmetry.
            attempts = (False, True) if found else (True,)
            for carefully in attempts:
                order = self.order(marked, carefully, depth)
                if (shape := self._shape(order, cells)) in found:
                    for one, other in zip(order, found[shape], strict=True):
                        small, large = sorted([alike[one], alike[other]], key=len)
                        if small is not large:
                            large |= small
                            alike.update(dict.fromkeys(small, large))
                    break
            else:
                found[shape] = order
                tried.append(first)
        return found[min(found)]

    def _refined(self, colours: Mapping[int, Any]) -> dict[int, int]:
        """Partition the vertices by colour and by their edges, and return each vertex's class.

        Classes are split until the vertices of each have like edges to every class, as in
        Hopcroft's partition refinement. A class is named by its first position in sorted order.
        """
        cells: dict[int, set[int]] = {}
        starts: dict[int, int] = {}
        for _, group in groupby(sorted(colours, key=colours.__getitem__), colours.__getitem__):
            cell = cells[len(starts)] = set(group)
            starts.update(dict.fromkeys(cell, len(starts)))
        queue, queued = deque(cells), set(cells)
        while queue and len(cells) < len(starts):
            queued.remove(splitter := queue.popleft())
            kinds = defaultdict(list)
            for vertex in cells[splitter]:
                for kind, other in self.links[vertex]:
                    if other in starts and len(cells[starts[other]]) > 1:
                        kinds[other].append(kind)
            touched: dict[int, dict[tuple[int, ...], set[int]]] = defaultdict(dict)
            for vertex, met in kinds.items():
                touched[starts[vertex]].setdefault(tuple(sorted(met)), set()).add(vertex)
            for start in sorted(touched):
                parts = [part for _, part in sorted(touched[start].items())]
                cells[start].difference_update(*parts)
                parts = [cells[start], *parts] if cells[start] else parts
                spared, at = None if start in queued else max(parts, key=len), start
                for part in parts:
                    cells[at] = part
                    if at != start:
                        starts.update(dict.fromkeys(part, at))
                    if part is not spared and at not in queued:
                        queue.append(at)
                        queued.add(at)
                    at += len(part)
        return starts

    def _connected(self, vertices: set[int]) -> Iterator[list[int]]:
        while vertices:
            group = [vertices.pop()]
            for vertex in group:
                for _, other in self.links[vertex]:
                    if other in vertices:
                        vertices.remove(other)
                        group.append(other)
            yield group

    def _shape(self, order: Sequence[int], cells: Mapping[int, int]) -> Shape:
        """Return a sortable description of the subgraph on `order`, for comparing two orders.

        For each vertex it has the equivalence class from `cells`, and the links, whose other ends
        are named by position in `order`.
        """
        place = {vertex: at for at, vertex in enumerate(order)}
        return tuple(
            (cells[v], tuple(sorted([(kind, place[w]) for kind, w in self.links[v] if w in place])))
            for v in order
        )
