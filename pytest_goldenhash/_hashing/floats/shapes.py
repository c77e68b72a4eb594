"""Finds the values and the columns in the records that stand for tables, images and arrays."""

from collections.abc import Callable
from typing import Any

from ..stream.wire import Record

# By the name of a record, the field that holds its values. The others hold labels and shapes.
DATA = {
    "#animation": "frames",
    "#image": "colours",
    "#labelled": "data",
    "#masked": "data",
    "#objects": "items",
    "#series": "data",
    "#sparse": "values",
    "#variable": "data",
}
_COLUMNS = {"#frame": "data", "#table": "columns", "#structured": "columns", "#dataset": "data"}


def data_field(record: Record) -> str:
    """Return the name of the field in which a record keeps its values, as opposed to its labels.

    For an unknown kind of record it is "#items", which the record may not have.
    """
    return DATA.get(record.name, "#items")


def is_table(value: object) -> bool:
    return isinstance(value, Record) and value.name in _COLUMNS


def map_columns(
    table: Record, change: Callable[[Any, Any], object], plain: Callable[[Any], Any] = lambda x: x
) -> Record:
    """Return a copy of a table with `change(name, column)` in place of each column.

    `table` is a data frame or the like, converted to a `Record`. `plain` converts its pandas index
    to one too. A table whose columns are only a reference to a shared list is returned unchanged.
    """
    fields: dict[str, Any] = dict(table.fields)
    columns = fields[where := _COLUMNS[table.name]]
    if not isinstance(columns, list | tuple | dict):
        return table
    if isinstance(columns, dict):
        fields[where] = {name: change(name, column) for name, column in columns.items()}
    elif table.name == "#frame":
        labels = _labels(fields["columns"], plain) or range(len(columns))
        fields[where] = [change(*pair) for pair in zip(labels, columns, strict=True)]
    else:
        fields[where] = [(name, change(name, column)) for name, column in columns]
    return Record(table.name, tuple(fields.items()))


def _labels(index: object, plain: Callable[[Any], Any]) -> Any:
    """Return the labels of a pandas index, which the function `plain` converts to a `Record`.

    Returns None if the record holds a `Reference` in place of the list of labels.
    """
    fields = dict(getattr(plain(index), "fields", ()))
    if "#items" in fields:
        return _labels(fields["#items"], plain)
    return labels if isinstance(labels := fields.get("labels"), list | tuple) else None


def columns_of(table: Record) -> list[tuple[Any, Any]]:
    """Return a `(name, column)` pair for each column of a table's record."""
    found: list[tuple[Any, Any]] = []
    map_columns(table, lambda name, column: found.append((name, column)))
    return found
