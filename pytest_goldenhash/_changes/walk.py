"""Walk two pieces of unpacked content side by side, and yield the places where they differ."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._hashing.encode import encode
from .._hashing.stream.keyed import Keyed
from .._hashing.stream.wire import SCALARS, Entries, Members, Record, record
from .._system.secrets import masked
from .grids import Column, by_labels, characters, map_lines, named_cells
from .spelling import InText, Path

_LONG = 64
_SHORT_TEXT = re.compile(".{0,40}")  # A report can show it whole.
ABSENT = Record("#absent", ())


class Leaf(NamedTuple):
    path: Path
    was: object
    now: object


class Cells(NamedTuple):
    """The differing cells of two arrays of one shape; `was` and `now` index `names`, if any."""

    path: Path
    where: NDArray[np.intp]  # One row of indices for each cell.
    was: NDArray[Any]
    now: NDArray[Any]
    names: list[str] | None = None
    labels: Sequence[Any] | None = None  # For the column of a table: its rows'.
    size: float = 0  # For floats: the largest finite magnitude in the whole new array.
    shape: tuple[int, ...] = ()
    in_text: bool = False  # `where` holds a line and a column.


Found = Leaf | Cells


def walk(
    old: Any, new: Any, path: Path = (), walked: dict[Any, object] | None = None
) -> Iterator[Found]:
    """Yield what differs. `walked` holds the long containers met so far, which may be shared."""
    walked = {} if walked is None else walked
    if type(old) in (tuple, dict) and len(old) >= _LONG:
        if (id(old), id(new)) in walked:
            return
        walked[id(old), id(new)] = old, new
    old, new = by_labels(old, new)
    if (before := named_cells(old)) and (after := named_cells(new)) and _alike(before, after):
        old, new = before, after
    if _alike(old, new):
        if len((cells := _cells(old, new, path)).where):
            yield cells
    elif isinstance(old, Column) and isinstance(new, Column):
        if _code(old.labels) == _code(new.labels) and _alike(old.data, new.data):
            for found in walk(old.data, new.data, path, walked):
                yield found._replace(labels=new.labels) if isinstance(found, Cells) else found
        else:
            yield from walk(old.by_label(), new.by_label(), path, walked)
    elif isinstance(old, tuple) and isinstance(new, tuple):
        for index, (was, now) in enumerate(zip_longest(old, new, fillvalue=ABSENT)):
            yield from walk(was, now, (*path, index), walked)
    elif isinstance(old, dict | Entries) and isinstance(new, dict | Entries):
        olds, news = _by_content(old.items()), _by_content(new.items())
        for code, (key, _) in (olds | news).items():
            was, now = (side[code][1] if code in side else ABSENT for side in (olds, news))
            yield from walk(was, now, (*path, key), walked)
    elif isinstance(old, Members) and isinstance(new, Members):
        yield from _members(old, new, path)
    elif opens(old) and opens(new) and old.name == new.name:
        yield from walk(dict(old.fields), dict(new.fields), path, walked)
    elif isinstance(old, Column) or isinstance(new, Column):
        yield Leaf(path, *(side.data if isinstance(side, Column) else side for side in (old, new)))
    elif type(old) is type(new) is str:
        yield from [_texts(old, new, path)] if old != new else ()
    elif _code(old) != _code(new):
        yield Leaf(path, old, new)


def _texts(old: str, new: str, path: Path) -> Found:
    """Return the characters that differ if the texts line up, or else the place where they part."""
    if masked(new) != new:  # The old side may hold yesterday's secret, which we cannot recognise.
        return Leaf(path, "***", masked(new))
    if _SHORT_TEXT.fullmatch(old) and _SHORT_TEXT.fullmatch(new):
        return Leaf(path, old, new)
    lines = old.split("\n"), new.split("\n")
    if list(map(len, lines[0])) == list(map(len, lines[1])) and (
        len(lines[0]) == 1 or map_lines(old)
    ):
        return _cells(characters(lines[0]), characters(lines[1]), path)._replace(in_text=True)
    same = next(n for n, (a, b) in enumerate(zip_longest(old, new)) if a != b)
    at = InText(old.count("\n", 0, same) + 1, same - old.rfind("\n", 0, same))
    return Leaf((*path, at), old[same : same + 20], new[same : same + 20])


def _members(old: Members, new: Members, path: Path) -> Iterator[Found]:
    """A record that went is compared with the one that came and is most like it."""
    olds, news = (_by_content((member, None) for member in side.items) for side in (old, new))
    gone = [member for code, (member, _) in olds.items() if code not in news]
    come = [member for code, (member, _) in news.items() if code not in olds]
    for member in gone:
        alike = [n for n, other in enumerate(come[:_LONG]) if _likeness(member, other)]
        if alike:
            other = come.pop(max(alike, key=lambda n: _likeness(member, come[n])))
            yield from walk(member, other, (*path, record("#member", name=member.name.lstrip("#"))))
        else:
            yield Leaf(path, member, ABSENT)
    yield from (Leaf(path, ABSENT, member) for member in come)


def _likeness(one: Any, other: Any) -> int:
    """0 unless they are records of one name; then 1, and 1 more for each equal field."""
    if not (opens(one) and opens(other) and one.name == other.name):
        return 0
    mine, theirs = ({(name, _code(item)) for name, item in side.fields} for side in (one, other))
    return 1 + len(mine & theirs)


def _code(value: object) -> bytes:
    scalar = SCALARS.get(type(value))
    return scalar(value) if scalar else encode(value).data


def _by_content(pairs: Iterable[tuple[Any, Any]]) -> dict[tuple[bytes, int], tuple[Any, Any]]:
    """Pairs by the stream of their key, and by how many earlier keys had that stream.

    Python holds 1, 1.0 and True for one key, and two objects of equal content for two.
    """
    found, earlier = {}, Counter[bytes]()
    for key, item in pairs:
        code = _code(key)
        found[code, earlier[code]] = key, item
        earlier[code] += 1
    return found


def unequal(old: Any, new: Any) -> NDArray[np.bool_]:
    """Return which cells of two arrays of one shape differ. Of two types, none hashes alike."""
    return _mask(*_comparable(old, new)[:2]) if _alike(old, new) else np.ones(new.shape, np.bool_)


def within(was: NDArray[Any], now: NDArray[Any], atol: float) -> NDArray[np.bool_]:
    """Which cells are floats that moved by less than `atol`."""
    if was.dtype.kind != "f":
        return np.zeros(was.shape, np.bool_)
    with np.errstate(all="ignore"):
        return np.asarray(np.abs(was.astype(np.float64) - now) < atol)


def opens(value: object) -> bool:
    """Whether it is a record whose fields are shown one by one."""
    return isinstance(value, Record) and value.name not in ("#enum", "#absent", "#link", "#name")


def _alike(old: object, new: object) -> bool:
    """Tell whether both are arrays whose cells can be compared."""
    if isinstance(old, Keyed):
        return isinstance(new, Keyed) and old.ids.shape == new.ids.shape
    if not (isinstance(old, np.ndarray) and isinstance(new, np.ndarray) and old.shape == new.shape):
        return False
    return bool(old.dtype == new.dtype or (old.dtype.kind in "iu" and new.dtype.kind in "iu"))


def _comparable(old: Any, new: Any) -> tuple[NDArray[Any], NDArray[Any], list[str] | None]:
    if not isinstance(old, Keyed):
        if old.dtype != new.dtype and np.result_type(old, new).kind == "f":
            return old.astype(object), new.astype(object), None  # No type holds both exactly.
        return old, new, None
    names = sorted(map(str, {*old.palette, *new.palette}))
    index = {name: i for i, name in enumerate(names)}
    was, now = (
        np.array([index[str(name)] for name in side.palette], np.int32).take(side.ids)
        for side in (old, new)
    )
    return np.asarray(was), np.asarray(now), names


def _mask(was: NDArray[Any], now: NDArray[Any]) -> NDArray[np.bool_]:
    if was.dtype.kind == "f":  # By bits: unpacked NaNs are all alike, and -0.0 is not 0.0.
        was, now = was.view(f"<u{was.itemsize}"), now.view(f"<u{now.itemsize}")
    return np.asarray(was != now, dtype=np.bool_)


def _cells(old: Any, new: Any, path: Path) -> Cells:
    was, now, names = _comparable(old, new)
    mask = _mask(was, now)
    floats = now.dtype.kind == "f" and mask.any()
    size = float(np.abs(now).max(where=np.isfinite(now), initial=0)) if floats else 0
    return Cells(path, np.argwhere(mask), was[mask], now[mask], names, size=size, shape=mask.shape)
