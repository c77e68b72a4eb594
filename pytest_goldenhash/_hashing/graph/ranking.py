"""Put the vertices of a graph in an order that depends on nothing but its colours and edges.

Objects that only sets lead to have no order of their own, and get this one. Digests depend on
every choice made here, so none may change.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

Edges = Sequence[Sequence[tuple[int, int]]]  # From each vertex: the edge's kind, and its end.
Shape = tuple[tuple[int, tuple[tuple[int, int], ...]], ...]
_DEEPEST = 150
_EFFORT = 3_000_000, 40  # Steps allowed: for any graph, and for each vertex and end of an edge.


class TooRegular(Exception):
    """Telling the vertices apart would take too long."""


def ranked(colours: Sequence[Any], edges: Edges) -> list[int]:
    """Where two orders are possible, they give the same graph."""
    return _Ranking(edges).order(dict(enumerate(colours)), thorough=True, depth=0)


class _Ranking:
    def __init__(self, edges: Edges) -> None:
        self.links: list[list[tuple[int, int]]] = [[] for _ in edges]  # Both ways.
        for start, outgoing in enumerate(edges):
            for kind, end in outgoing:
                self.links[start].append((2 * kind, end))
                self.links[end].append((2 * kind + 1, start))
        self.effort = _EFFORT[0] + _EFFORT[1] * sum(1 + len(links) for links in self.links)

    def order(self, colours: Mapping[int, Any], thorough: bool, depth: int) -> list[int]:
        """Of the vertices in `colours`. Unless `thorough`, a tie goes to whichever comes first."""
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
        """Put each vertex of a cell first in turn, and keep the order with the lowest shape."""
        found: dict[Shape, list[int]] = {}
        tried: list[int] = []
        alike = _Classes()  # Vertices that a symmetry maps to each other: one stands for all.
        for first in (vertex for vertex in cells if cells[vertex] == tied):
            if any(alike.leader(first) == alike.leader(other) for other in tried):
                continue
            marked = {vertex: (cell, vertex != first) for vertex, cell in cells.items()}
            if not thorough:
                return self.order(marked, False, depth)
            # A hasty order is enough to show a symmetry.
            for carefully in (False, True) if found else (True,):
                order = self.order(marked, carefully, depth)
                if (shape := self._shape(order, cells)) in found:
                    alike.join(order, found[shape])
                    break
            else:
                found[shape] = order
                tried.append(first)
        return found[min(found)]

    def _refined(self, colours: Mapping[int, Any]) -> dict[int, int]:
        """Split the vertices into cells until those of a cell have like edges to every cell.

        Each vertex gets the position at which its cell starts. This is Hopcroft's method.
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
        """The graph among these vertices, with each named by its place in the order."""
        place = {vertex: at for at, vertex in enumerate(order)}
        return tuple(
            (cells[v], tuple(sorted([(kind, place[w]) for kind, w in self.links[v] if w in place])))
            for v in order
        )


class _Classes:
    def __init__(self) -> None:
        self._parents: dict[int, int] = {}

    def leader(self, vertex: int) -> int:
        parents = self._parents
        while (parent := parents.get(vertex, vertex)) != vertex:
            parents[vertex] = parents.get(parent, parent)
            vertex = parents[vertex]
        return vertex

    def join(self, these: Sequence[int], those: Sequence[int]) -> None:
        for one, other in zip(these, those, strict=True):
            self._parents[self.leader(one)] = self.leader(other)
