"""Walk two pieces of unpacked content side by side, and yield the places where they differ."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._hashing.encode import encode
from .._hashing.keyed import Keyed
from .._hashing.wire import Entries, Members, Record

Path = tuple[Any, ...]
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


def walk(old: Any, new: Any, path: Path = ()) -> Iterator[Leaf | Cells]:
    if isinstance(old, Keyed | np.ndarray) and _alike(old, new):
        if len((cells := _cells(old, new, path)).where):
            yield cells
    elif isinstance(old, tuple) and isinstance(new, tuple):
        yield from walk(dict(enumerate(old)), dict(enumerate(new)), path)
    elif isinstance(old, dict | Entries) and isinstance(new, dict | Entries):
        olds, news = _by_content(old.items()), _by_content(new.items())
        for code, (key, _) in (olds | news).items():
            was, now = (side[code][1] if code in side else ABSENT for side in (olds, news))
            yield from walk(was, now, (*path, key))
    elif isinstance(old, Members) and isinstance(new, Members):
        olds, news = (_by_content((member, None) for member in side.items) for side in (old, new))
        gone = [member for code, (member, _) in olds.items() if code not in news]
        come = [member for code, (member, _) in news.items() if code not in olds]
        yield from (Leaf(path, member, ABSENT) for member in gone)
        yield from (Leaf(path, ABSENT, member) for member in come)
    elif _opens(old) and _opens(new) and old.name == new.name:
        yield from walk(dict(old.fields), dict(new.fields), path)
    elif encode(old, None) != encode(new, None):
        yield Leaf(path, old, new)


def _by_content(pairs: Iterable[tuple[Any, Any]]) -> dict[tuple[bytes, int], tuple[Any, Any]]:
    """Pairs by the stream of their key, and by how many earlier keys had that stream.

    Python holds 1, 1.0 and True for one key, and two objects of equal content for two.
    """
    found, earlier = {}, Counter[bytes]()
    for key, item in pairs:
        code = encode(key, None)
        found[code, earlier[code]] = key, item
        earlier[code] += 1
    return found


def unequal(old: Any, new: Any) -> NDArray[np.bool_] | None:
    """Which cells differ, as the digest sees it; None unless both are arrays of one build."""
    if not (isinstance(old, Keyed | np.ndarray) and _alike(old, new)):
        return None
    was, now, _ = _comparable(old, new)
    return _mask(was, now)


def spell_path(root: str, path: Path) -> str:
    text = root
    for step in path:
        if isinstance(step, str) and step.isidentifier():
            text += f".{step}" if text else step
        else:
            text += f"[{spell(step)}]"
    return text


def spell(value: object, limit: int = 80) -> str:
    """One short line for any unpacked value."""
    match value:
        case Record("#absent"):
            text = "(absent)"
        case Record("#enum", fields):
            parts = dict(fields)
            text = f"{parts['type']}.{parts['name'] or parts['value']}"
        case Record(name, fields):
            inner = ", ".join(f"{key}={spell(item, 24)}" for key, item in fields[:8])
            text = f"{name.lstrip('#')}({inner})"
        case Keyed():
            text = f"names of shape {value.ids.shape}"
        case np.ndarray():
            kind = {"b": "booleans", "f": f"float{8 * value.itemsize}"}.get(value.dtype.kind)
            text = f"{kind or 'integers'} of shape {value.shape}"
        case tuple():
            text = "[" + ", ".join(spell(item, 24) for item in value[:20]) + "]"
        case dict() | Entries():
            text = f"a mapping of {len(value.items())}"
        case Members(items):
            text = f"a set of {len(items)}"
        case int() if value.bit_length() > 256:
            text = hex(value)
        case _:
            text = repr(value)
    return text if len(text) <= limit else text[: limit - 3] + "..."


def jsonable(value: object) -> object:
    finite = isinstance(value, float) and math.isfinite(value)
    small = isinstance(value, int) and value.bit_length() <= 64
    return value if finite or small or value is None or isinstance(value, str) else spell(value)


def _opens(value: object) -> bool:
    return isinstance(value, Record) and value.name not in ("#enum", "#absent")


def _alike(old: Keyed | NDArray[Any], new: object) -> bool:
    if isinstance(old, Keyed):
        return isinstance(new, Keyed) and old.ids.shape == new.ids.shape
    if not isinstance(new, np.ndarray) or old.shape != new.shape:
        return False
    return bool(old.dtype == new.dtype or (old.dtype.kind in "iu" and new.dtype.kind in "iu"))


def _comparable(old: Any, new: Any) -> tuple[NDArray[Any], NDArray[Any], list[str] | None]:
    if not isinstance(old, Keyed):
        if old.dtype != new.dtype and np.result_type(old, new).kind == "f":
            return old.astype(object), new.astype(object), None  # No type holds both exactly.
        return old, new, None
    index = {name: i for i, name in enumerate(sorted(map(str, {*old.palette, *new.palette})))}
    was, now = (
        np.array([index[str(name)] for name in side.palette], np.int32).take(side.ids)
        for side in (old, new)
    )
    return np.asarray(was), np.asarray(now), list(index)


def _mask(was: NDArray[Any], now: NDArray[Any]) -> NDArray[np.bool_]:
    if was.dtype.kind == "f":  # By bits: unpacked NaNs are all alike, and -0.0 is not 0.0.
        was, now = was.view(f"<u{was.itemsize}"), now.view(f"<u{now.itemsize}")
    return np.asarray(was != now, dtype=np.bool_)


def _cells(old: Any, new: Any, path: Path) -> Cells:
    was, now, names = _comparable(old, new)
    mask = _mask(was, now)
    return Cells(path, np.argwhere(mask), was[mask], now[mask], names)
