"""Defines `KnownRows`: what must be taken from a baseline to reproduce its digests."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple, Self

from .._baseline.baseline import VERSIONS
from .._baseline.extent import Key


class KnownRows(NamedTuple):
    """Recorded digests of each chunk, tick or seed, to reuse for output within their tolerance.

    It also carries the baseline's format version, and the chunks or seeds that `cover=` chose.
    """

    tables: tuple[Mapping[Key, str], ...] = ()  # The first that fits is taken.
    # Take a row only if it is as good as a new one: its edges must lie clear of today's values.
    clear: bool = False
    version: int = VERSIONS["native"]  # Of the format whose rules are to hash the output.
    chosen: tuple[Key, ...] = ()  # The keys of a cover. With none, a source keeps those it has.

    def at(self, key: Key) -> list[str]:
        return [row for table in self.tables if (row := table.get(key)) is not None]

    def then(self, rows: Mapping[Key, str]) -> Self:
        """Return a copy with the recorded digests `rows` added, to be tried after its own."""
        return self._replace(tables=(*self.tables, rows))

    def only(self, keys: Iterable[Key]) -> Self:
        """Return a picklable copy that keeps the recorded digests of only these chunks or ticks."""
        wanted = list(keys) if self.tables else []
        tables = tuple({k: table[k] for k in wanted if k in table} for table in self.tables)
        return self._replace(tables=tables)

    def __hash__(self) -> int:
        return len(self.tables)
