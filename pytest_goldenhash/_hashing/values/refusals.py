"""Builds the error for a value that cannot be hashed, with the path to each part at fault."""

import reprlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..rules import spelled
from ..stream import keyed
from ..stream.wire import MAX_OBJECTS, SCALARS, Record
from .contents import LISTS, MAPPINGS, MEMBER, RECORDS, TooDeep, UnreadablePart, ValueContents
from .objects import NativeHandle
from .reduce import LabelWouldBeLost

_MOST = 12  # Places in one message.
_LONGEST = 8  # Steps in a path to exclude.
_WHOLE = ("value", "state", "events")  # Any other root is the name of one of a chunk's layers.
_ADVICE = "give the class a __goldenhash__() method or register() a function for it"


class _Place(NamedTuple):
    """One step in the path to a part of a value, linked to the steps before it by `parent`."""

    parent: "_Place | None"
    text: str  # The step as Python spells it, such as `.name` or `[3]`.
    step: str  # The step as a path in `exclude` spells it; empty if such a path skips it.
    named: bool = False  # It is an attribute or a key, not an index.
    sealed: bool = False  # It is a field of one of our own records, which `exclude` cannot match.
    is_key: bool = False  # It leads to a mapping's key. A path in `exclude` follows only the items.


_Group = list[tuple[list[_Place], Exception]]  # The path to each of some parts, and its error.


def refusal(value: object, contents: ValueContents, root: str, cause: Exception) -> Exception:
    """Return an error that names up to 12 unhashable parts of `value`, and says what to do.

    `contents` reads the parts, and `root` is the value's name in the message. `cause`, the error
    that stopped the encoder, is reported if the search finds no such part.
    """
    found = list(_unreadable(value, contents, root))
    if not found:
        return type(cause)(f"{root}: {cause}")
    # The places that differ only in their indices are named once.
    groups: dict[tuple[str, bool], _Group] = {}
    for place, error in found:
        if len(groups) > _MOST:
            break
        path = _path(place)
        by_path = _can_follow(path)
        entry = _pattern(path) if by_path else _nearest_name(path)
        groups.setdefault((entry, by_path), []).append((path, error))
    said = []
    for (path, error), *others in list(groups.values())[:_MOST]:
        texts = [place.text for place in path]
        where = "".join(texts if len(texts) <= 12 else [*texts[:6], "...", *texts[-4:]])
        said.append(f"{where}{f' and {len(others):,} more' if others else ''}: {error}")
    message = "; ".join(said) + ("; and others" if len(groups) > _MOST else "")
    if not isinstance(found[0][1], TypeError):
        return ValueError(message)
    if any(isinstance(error, NativeHandle) for _, error in found):
        how = "return them from state=" if root == "state" else "check them in place of the object"
        return TypeError(
            f"{message}; an object's real state lies behind its native handle, so excluding the "
            f"handle would check nothing of that state; read the values that matter, such as "
            f"positions, and {how}, or {_ADVICE}; exclude only a handle whose state does not "
            f"matter, such as a window's"
        )
    if any(isinstance(error, LabelWouldBeLost) for _, error in found):
        return TypeError(
            f"{message}; {_ADVICE}, which returns both the numbers and their label; excluding it "
            f"would leave the numbers unchecked"
        )
    return TypeError(f"{message}; {_exclusion_advice(groups, contents)}")


def _exclusion_advice(groups: dict[tuple[str, bool], _Group], contents: ValueContents) -> str:
    """Return advice on unhashable parts: an `exclude=` if one would work, or to define their hash.

    `groups` has the parts, keyed by the entry that would exclude them and by whether that is a path
    rather than a bare name. The entries that `contents` already excludes are listed too.
    """
    entries, reach = [], ""
    for (entry, by_path), group in groups.items():
        if by_path:
            entries += _entries(entry, group)
        else:
            entries.append(entry)
            reach = " (a bare name is left out at every depth)"
    if not all(entries):
        return _ADVICE
    listed = dict.fromkeys([*contents.exclude.entries(), *map(spelled, entries)])
    return f"pass exclude=[{', '.join(listed)}]{reach}, or {_ADVICE}"


def _unreadable(
    value: object, contents: ValueContents, root: str
) -> Iterator[tuple[_Place, Exception]]:
    """Yield the position of each part of `value` that cannot be hashed, with the reason.

    The search is breadth first, so that each part is reported by its shortest path.
    """
    top = _Place(None, root, "" if root in _WHOLE else root.removeprefix("."), root not in _WHOLE)
    queue: list[tuple[object, _Place, bool]] = [(value, top, False)]
    seen: set[int] = set()
    for item, place, in_object in queue:
        try:
            plain = contents.plain(item)
            if type(plain) is keyed.Keyed:
                keyed.stream(plain)
            if type(item) is object and not in_object:
                raise UnreadablePart(TypeError("cannot hash an object of type object"))
        except UnreadablePart as error:
            yield place, error.args[0]
            continue
        except (TypeError, ValueError) as error:
            yield place, error
            continue
        except TooDeep:
            continue
        if id(plain) in seen or len(queue) > 4 * MAX_OBJECTS:
            continue
        seen.add(id(plain))
        inner = in_object or type(plain) in RECORDS
        for key, part in contents.parts(plain):
            is_key = type(plain) in MAPPINGS and type(key) not in SCALARS
            if type(part) not in SCALARS and type(part) is not float:
                queue.append((part, _below(place, plain, key), inner))
            if is_key:
                queue.append((key, _Place(place, "{a key}", "*", is_key=True), inner))


def _below(parent: _Place, holder: object, key: object) -> _Place:
    if key is MEMBER:
        return _Place(parent, "{a member}", "*")
    if type(holder) in RECORDS:
        sealed = isinstance(holder, Record) and not holder.of_attributes
        if key == "#items":
            return _Place(parent, "", "", sealed=sealed)
        return _Place(parent, f".{str(key).lstrip('#')}", str(key), named=True, sealed=sealed)
    if isinstance(key, str):
        return _Place(parent, f'["{key[:40]}"]', key or "*", named=bool(key))
    step = str(key) if type(holder) in LISTS or type(key) is int else "*"
    return _Place(parent, f"[{reprlib.repr(key)}]", step)


def _path(place: _Place) -> list[_Place]:
    """Return the steps from the whole value down to `place`, or the last 200 of them."""
    path = [place]
    while path[-1].parent is not None and len(path) < 200:
        path.append(path[-1].parent)
    return path[::-1]


def _can_follow(path: Sequence[_Place]) -> bool:
    """Tell whether a short dotted path in `exclude=` can lead to the last of these steps."""
    is_blocked = any(place.sealed for place in path) or any(place.is_key for place in path[:-1])
    return not is_blocked and len(path) <= _LONGEST and "." not in path[-1].step


def _nearest_name(path: Sequence[_Place]) -> str:
    """Return the last attribute name or text key on a path, for use as an entry of `exclude=`.

    Returns "" if there is none, or if the path goes on into a mapping's key or into the fields of a
    type such as a data frame. Excluding the name would then leave out a whole mapping or table.
    """
    for place in reversed(path):
        if place.sealed or place.is_key:
            break
        if place.named and not place.step.startswith("#"):  # The encoder added such a field.
            return place.step
    return ""


def _pattern(path: Sequence[_Place]) -> str:
    """Return a path as an entry for `exclude=`, with `*` in place of each index."""
    steps = [place for place in path if place.step]
    if len(steps) == 1 and steps[0].named:
        return steps[0].step
    return ".".join(p.step if p.named and "." not in p.step else "*" for p in steps)


def _entries(pattern: str, group: _Group) -> list[str]:
    """Return the entries for `exclude=` that leave out a group of unhashable parts.

    `group` has each part's path and error, and `pattern` is the dotted path that matches them all,
    which is usually the only entry. A final `*` would also exclude a list's other items, so up to
    four parts are named one by one instead.
    """
    if not pattern.endswith("*") or len(group) > 4:
        return [pattern]
    return list(dict.fromkeys(pattern[:-1] + (path[-1].step or "*") for path, _ in group))
