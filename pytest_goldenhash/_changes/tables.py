"""Data frames and series by column and row label, which is how their users know them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._hashing.stream.keyed import Keyed
from .._hashing.stream.wire import Entries, Record, record


@dataclass(frozen=True, eq=False)
class Column:
    labels: tuple[Any, ...]
    data: Any  # Unpacked.

    @property
    def is_array(self) -> bool:
        return isinstance(self.data, Keyed | np.ndarray)

    def by_label(self) -> object:
        cells: Any = self.data
        if isinstance(cells, Keyed):
            cells = [cells.palette[index] for index in cells.ids.tolist()]
        elif isinstance(cells, np.ndarray):
            cells = cells.tolist()
        elif "items" in (fields := dict(cells.fields)):
            cells = fields["items"]
        else:  # Times or complex numbers: a record of arrays.
            parts = {n: part.tolist() for n, part in fields.items() if isinstance(part, np.ndarray)}
            rows = zip(*parts.values(), strict=True)
            cells = [record(cells.name, **fields | dict(zip(parts, r, strict=True))) for r in rows]
        return Entries(tuple(zip(self.labels, cells, strict=False)))


def by_labels(old: Any, new: Any) -> tuple[Any, Any]:
    """Two tables as mappings of columns; any other pair as it is."""
    if not (isinstance(old, Record) and isinstance(new, Record) and old.name == new.name):
        return old, new
    if old.name not in ("#frame", "#series"):
        return old, new
    was, now = dict(old.fields), dict(new.fields)
    return _table(was, now), _table(now, was)


def _table(fields: dict[str, Any], other: dict[str, Any]) -> Entries:
    rows = _labels(fields["index"])
    pairs: list[tuple[object, object]]
    if "columns" in fields:
        columns = zip(_labels(fields["columns"]), fields["data"], strict=True)
        pairs = [(name, Column(rows, data)) for name, data in columns]
    else:
        pairs = [("#items", Column(rows, fields["data"])), ("name", fields["name"])]
    for axis in fields.keys() & {"index", "columns"}:
        mine, theirs = _labels(fields[axis]), _labels(other[axis])
        # Labels that came or went show in the cells. What is left is their order, and their names.
        reordered = len(mine) == len(theirs) and sorted(map(repr, mine)) == sorted(
            map(repr, theirs)
        )
        empty = not rows or not len(pairs)
        rest = dict(fields[axis].fields) | ({} if reordered or empty else {"labels": None})
        pairs.append((record("#member", name=axis), rest))
    return Entries(tuple(pairs))


def _labels(index: Record) -> tuple[Any, ...]:
    labels: Any = dict(index.fields)["labels"]
    return tuple(labels)
