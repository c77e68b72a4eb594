"""Walks an old and a new output side by side, and yields the places where they differ.

An old and a new object that are first met at the same path are taken for the same object. That path
is their *home*, and they are compared there. Anywhere else it only matters that both sides lead to
the same home.
"""

import heapq
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count, zip_longest
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._hashing.encode import encode
from .._hashing.rules import Bounds
from .._hashing.stream.keyed import Keyed
from .._hashing.stream.wire import Entries, Members, Record, record
from .._system.secrets import masked
from .grids import Column, by_labels, characters, is_writing, map_lines, named_cells, shape_of
from .spelling import InText, Path, link, member, shortened, spell
from .unfold import ATOMS, SHARED, Linked, held, parts_of

_LONG = 64
_LONGEST_SECRET = 4096
_FEW_BYTES = 16  # A report can show so many whole.
_SHORT_TEXT = re.compile(".{0,40}")  # A report can show it whole.
_ID_NAMES = ("id", "uid", "unique_id", "_id", "name", "key", "uuid")
# What a step costs. Cheaper homes are given first, so `units[3]` is one and `selected` is not.
_TO_AN_ITEM, _TO_A_SET, _TO_AN_ATTRIBUTE = 1, 2, 3
ABSENT = Record("#absent", ())


class Leaf(NamedTuple):
    """One difference between two outputs: its path, the old value and the new value."""

    path: Path
    was: object
    now: object


class Cells(NamedTuple):
    """The cells that differ between two arrays of one shape, with their old and new values.

    For arrays of names, `was` and `now` hold indices into `names`.
    """

    path: Path
    where: NDArray[np.intp]  # One row of indices for each cell.
    was: NDArray[Any]
    now: NDArray[Any]
    names: list[str] | None = None
    labels: Sequence[Any] | None = None  # For the column of a table: its rows'.
    among: NDArray[Any] | None = None  # The whole new array.
    shape: tuple[int, ...] = ()
    in_text: bool = False  # `where` holds a line and a column.


Found = Leaf | Cells


def walk(old: Any, new: Any) -> Iterator[Found]:
    return _Walk().run(old, new)


class _Walk:
    def __init__(self) -> None:
        self._homes: dict[Linked, tuple[int, Path]] = {}  # Each is numbered.
        self._waiting: list[tuple[int, int, int, Any, Any, Path]] = []  # A heap, by cost.
        self._cost, self._numbers = 0, count()
        self._walked: dict[tuple[int, int], object] = {}  # Long containers, which may be shared.

    def run(self, old: Any, new: Any) -> Iterator[Found]:
        yield from self._objects(old, new, ())
        while self._waiting:
            self._cost, _, _, was, now, path = heapq.heappop(self._waiting)
            if not self._are_one(was, now):
                yield from self._objects(was, now, path)

    def _are_one(self, old: Any, new: Any) -> bool:
        return type(old) is type(new) is Linked and self._homes.get(old, 0) is self._homes.get(new)

    def _objects(self, old: Any, new: Any, path: Path) -> Iterable[Found]:
        """Return the differences between two values at `path`, comparing each object only once.

        If either value is an object that was met before, the one difference gives the path at which
        it was first met.
        """
        objects = [side for side in (old, new) if type(side) is Linked]
        if links := {id(s): link(self._homes[s][1]) for s in objects if s in self._homes}:
            return [Leaf(path, links.get(id(old), old), links.get(id(new), new))]
        path = shortened(path, objects[-1]) if objects else path
        self._homes.update(dict.fromkeys(objects, (next(self._numbers), path)))
        return self._values(held(old), held(new), path)

    def _parts(self, parts: Iterable[Any], path: Path, size: int = 0) -> Iterator[Found]:
        """Yield the differences in `parts`, which are `(step, old, new)` triples below `path`.

        Pairs of objects are queued, to be compared later at their shortest path. `size` is the
        container's length, or 0 for attributes: of two equal paths, the longer container's wins.
        """
        for step, old, new in parts:
            kind = type(old)  # Equal floats may still be zeros of two signs.
            if kind is type(new) and kind in ATOMS and old == new and (old or kind is not float):
                continue
            if kind is not Linked and type(new) is not Linked:
                yield from self._values(old, new, (*path, step))
            elif not self._are_one(old, new):
                cost = _TO_AN_ITEM if size else _TO_AN_ATTRIBUTE
                if kind is Linked and old.name == SHARED:
                    cost = _TO_A_SET
                place = self._cost + cost, -size, next(self._numbers)
                heapq.heappush(self._waiting, (*place, old, new, (*path, step)))

    def _values(self, old: Any, new: Any, path: Path) -> Iterable[Found]:
        if type(old) is type(new) is str:
            return [_texts(old, new, path)] if old != new else ()
        if type(old) is type(new) is bytes and old != new and max(len(old), len(new)) > _FEW_BYTES:
            at = _first_difference(old, new)
            return [Leaf((*path, at), _excerpt(old, at), _excerpt(new, at))]
        if type(old) in ATOMS and type(new) in ATOMS:
            return [Leaf(path, old, new)] if self._code(old) != self._code(new) else ()
        if type(old) in (tuple, dict) and len(old) >= _LONG:
            if (id(old), id(new)) in self._walked:
                return ()
            self._walked[id(old), id(new)] = old, new
        if (before := named_cells(old)) and (after := named_cells(new)) and _alike(before, after):
            old, new = before, after
        if type(old) is type(new) is tuple:
            pairs = enumerate(zip_longest(old, new, fillvalue=ABSENT))
            return self._parts(((n, was, now) for n, (was, now) in pairs), path, len(new) or 1)
        if opens(old) and opens(new) and old.name == new.name:
            if tables := by_labels(old, new):
                return self._mappings(*tables, path)
            return self._parts(_by_name(dict(old.fields), dict(new.fields)), path)
        if isinstance(old, dict | Entries) and isinstance(new, dict | Entries):
            return self._mappings(old, new, path)
        if isinstance(old, Members) and isinstance(new, Members):
            return self._members(old.items, new.items, path)
        if _alike(old, new):
            return [cells] if len((cells := _cells(old, new, path)).where) else ()
        if isinstance(old, Column) and isinstance(new, Column):
            if self._code(old.labels) == self._code(new.labels) and _alike(old.data, new.data):
                cells = _cells(old.data, new.data, path)._replace(labels=new.labels)
                return [cells] if len(cells.where) else ()
            return self._mappings(old.by_label(), new.by_label(), path)
        old, new = (side.data if isinstance(side, Column) else side for side in (old, new))
        return [Leaf(path, old, new)] if self._code(old) != self._code(new) else ()

    def _mappings(self, old: Any, new: Any, path: Path) -> Iterator[Found]:
        size, kinds = len(new.items()) or 1, {type(k) for m in (old, new) for k, _ in m.items()}
        if kinds <= {str} and type(old) is type(new) is dict:
            return self._parts(_by_name(old, new), path, size)
        if not kinds <= ATOMS and any(_holds_objects(k) for m in (old, new) for k, _ in m.items()):
            entries = (
                [k if v is None else record("#entry", key=k, value=v) for k, v in side.items()]
                for side in (old, new)
            )
            return self._members(next(entries), next(entries), path)
        olds, news = (_numbered(m.items(), lambda pair: self._code(pair[0])) for m in (old, new))
        parts = (
            (key, *(side[code][1] if code in side else ABSENT for side in (olds, news)))
            for code, (key, _) in (olds | news).items()
        )
        return self._parts(parts, path, size)

    def _members(self, old: Sequence[Any], new: Sequence[Any], path: Path) -> Iterator[Found]:
        """Yield the differences between two sets, pairing members by an attribute such as `id`.

        Without such an attribute, each member that has gone is paired with the most similar new
        one.
        """
        if identify := _identifier(old, new):
            named = [{member(identify(one)): one for one in side} for side in (old, new)]
            yield from self._parts(_by_name(*named), path, len(new) or 1)
            return
        olds, news = (_numbered(side, lambda one: self._code(one, 1)) for side in (old, new))
        come = [one for code, one in news.items() if code not in olds]
        for code, one in olds.items():
            other = news.get(code, ABSENT)
            if other is ABSENT:
                scores = [self._likeness(one, new) for new in come[:_LONG]]
                if any(scores):
                    other = come.pop(scores.index(max(scores)))
            if other is ABSENT:
                yield Leaf(path, one, ABSENT)
            elif type(one) not in ATOMS:
                step = member(one.name.lstrip("#") if isinstance(one, Record) else "member")
                yield from self._parts([(step, one, other)], path, len(new))
        yield from (Leaf(path, ABSENT, one) for one in come)

    def _likeness(self, one: Any, other: Any) -> int:
        """Score two stored objects: 1 plus their number of equal fields, or 0 if types differ."""
        if not (opens(one) and opens(other) and one.name == other.name):
            return 0
        mine, theirs = ({self._code(field, 1) for field in side.fields} for side in (one, other))
        return 1 + len(mine & theirs)

    def _code(self, value: Any, depth: int = 0) -> object:
        """Return a hashable key that is equal for equal values.

        It includes the attributes of `depth` levels of objects; deeper ones count by class alone.
        An old and a new object that the walk has paired get the same key, whatever they hold.
        """
        if type(value) in ATOMS:
            return type(value), repr(value) if type(value) is float else value
        if type(value) is Linked and (value in self._homes or not depth):
            return value.name, self._homes[value][0] if value in self._homes else None
        if (parts := parts_of(value)) is None:
            return encode(value).data
        kind = value.name if isinstance(value, Record) else type(value)
        return kind, *(self._code(part, depth - (type(value) is Linked)) for part in parts)


def _by_name(old: dict[Any, Any], new: dict[Any, Any]) -> list[tuple[Any, Any, Any]]:
    return [(name, old.get(name, ABSENT), new.get(name, ABSENT)) for name in old | new]


def _numbered(items: Iterable[Any], code: Callable[[Any], object]) -> dict[object, Any]:
    """Return the items in a dict, under `(code(item), n)` for the nth item that has that code."""
    found, earlier = dict[object, Any](), Counter[object]()
    for item in items:
        earlier[key := code(item)] += 1
        found[key, earlier[key]] = item
    return found


def _holds_objects(value: object) -> bool:
    return type(value) is Linked or any(map(_holds_objects, parts_of(value) or ()))


def _identifier(*sides: Sequence[Any]) -> Callable[[Any], str] | None:
    """Find an attribute, such as `id`, that tells apart the members within each of the `sides`.

    Returns a function that labels a member by it, as in `id=3`, or None if there is no such
    attribute.
    """

    def attribute(one: Any, name: str) -> object:
        fields = dict(one.fields) if isinstance(one, Record) and one.name != "#enum" else {}
        return (
            attribute(fields["key"], name) if fields and one.name == "#entry" else fields.get(name)
        )

    for name in _ID_NAMES:
        values = ([attribute(one, name) for one in side] for side in sides)
        if all({*map(type, ids)} <= {int, str} and len({*ids}) == len(ids) for ids in values):
            return lambda one: f"{name}={spell(attribute(one, name), 1000)}"
    return None


def _texts(old: str, new: str, path: Path) -> Found:
    """Return the difference between two unequal texts at `path`.

    It holds both texts if they are short, the changed characters if they are ASCII-art maps, and
    otherwise an excerpt from the first character that differs. If the new text holds a secret, it
    is given masked, and the old one as "***".
    """
    if masked(new) != new:  # The old side may hold yesterday's secret, which we cannot recognise.
        return Leaf(path, "***", masked(new))
    if _SHORT_TEXT.fullmatch(old) and _SHORT_TEXT.fullmatch(new):
        return Leaf(path, old, new)
    lines = old.split("\n"), new.split("\n")
    is_map = (len(lines[0]) == 1 and not is_writing(lines[0])) or map_lines(old)
    if is_map and list(map(len, lines[0])) == list(map(len, lines[1])):
        return _cells(characters(lines[0]), characters(lines[1]), path)._replace(in_text=True)
    same = _first_difference(old, new)
    at = InText(old.count("\n", 0, same) + 1, same - old.rfind("\n", 0, same))
    return Leaf((*path, at), old[same : same + 20], new[same : same + 20])


def _excerpt(data: bytes, start: int) -> bytes:
    """Return a few bytes from `start` on, or `***` if they may be a part of a secret."""
    around = data[max(start - _LONGEST_SECRET, 0) : start + _LONGEST_SECRET].decode("latin-1")
    return data[start : start + _FEW_BYTES] if masked(around) == around else b"***"


def _first_difference(old: Sequence[object], new: Sequence[object]) -> int:
    return next(n for n, (a, b) in enumerate(zip_longest(old, new)) if a != b)


def unequal(old: Any, new: Any) -> NDArray[np.bool_]:
    """Return a mask of the cells that differ between two arrays of one shape.

    If their types cannot be compared, all cells count as different.
    """
    if _alike(old, new):
        return _mask(*_comparable(old, new)[:2])
    return np.ones(shape_of(new), np.bool_)


def within(
    was: NDArray[Any], now: NDArray[Any], bounds: Bounds, *, integers: bool = False
) -> NDArray[np.bool_]:
    """Return a mask that is true where `now` is within the tolerance `bounds` of `was`.

    The mask is all false unless `was` holds floats, or holds integers and `integers` is true.
    """
    if integers and was.dtype.kind in "iu":
        was = np.where(np.abs(was.astype(np.float64)) < 2**53, was, np.nan)
    if was.dtype.kind != "f":
        return np.zeros(was.shape, np.bool_)
    with np.errstate(all="ignore"):
        wide = was.astype(np.float64)
        gap, allowed = np.abs(wide - now), bounds.noise_at(np.abs(wide))
        is_near = gap <= allowed if bounds.absolute.is_plain else gap < allowed
        return np.asarray(is_near & np.isfinite(gap))


def opens(value: object) -> bool:
    """Tell whether a value is a `Record` that reports should compare and list field by field.

    Enum members, names of functions or classes, and the markers for an absent or already shown
    value are shown whole instead.
    """
    return isinstance(value, Record) and value.name not in ("#enum", "#absent", "#link", "#name")


def _alike(old: object, new: object) -> bool:
    """Tell whether two values are arrays of one shape, with types that compare cell by cell."""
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
    return Cells(path, np.argwhere(mask), was[mask], now[mask], names, among=now, shape=mask.shape)
