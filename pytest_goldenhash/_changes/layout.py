"""Guesses which classes and attributes were added, removed or renamed between two sides.

A guess proves nothing. `_explain/layout.py` tests it against the baseline.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from .._hashing.encode import digest
from .._hashing.stream.keyed import Keyed
from .._hashing.stream.wire import Entries, Members, Record
from .rebuild import Rebuilt, as_objects

_MOST_ITEMS = 200  # So many items of a container, and instances of a class, are evidence enough.
_DEPTHS = (1, 2, 3, 5, 8)  # Two values are compared down to each of these.
_PASSES = 12  # Each pass can follow the attributes that the one before has matched.
Shapes = Mapping[str, set[str]]  # The attributes that each class was seen to have.
Pairs = list[tuple[Any, Any]]


@dataclass(frozen=True)
class Renaming:
    owner: str | None  # It is the old name of the attribute's class, or None for a class itself.
    was: str | None  # It is None for what was added.
    now: str | None  # It is None for what was removed.


@dataclass(frozen=True)
class Relayout:
    renamings: tuple[Renaming, ...] = ()
    arrived: frozenset[str | None] = frozenset()  # The attributes that some class has gained.

    def joined(self, more: "Relayout") -> "Relayout":
        """Return both. An attribute that went to another class is not taken for removed."""
        arrived, both = self.arrived | more.arrived, (*self.renamings, *more.renamings)
        return Relayout(tuple(r for r in both if r.now or r.was not in arrived), arrived)

    @cached_property
    def old_names(self) -> dict[tuple[str | None, str | None], str | None]:
        return {(each.owner, each.now): each.was for each in self.renamings if each.now}

    @cached_property
    def removed(self) -> set[tuple[str | None, str | None]]:
        return {(each.owner, each.was) for each in self.renamings if each.now is None}

    def old_class(self, name: str) -> str:
        return self.old_names.get((None, name)) or name

    def as_before(self, record: Record) -> Record:
        """Give one of today's records its old names, and leave out what was added."""
        if record.name == "#name":  # It is a class, or one of its methods.
            name = ".".join(map(self.old_class, str(record.fields[0][1]).split(".")))
            return replace(record, fields=(("name", name),))
        owner = self.old_class(record.name)
        fields = ((self.old_names.get((owner, key), key), item) for key, item in record.fields)
        return type(record)(owner, tuple((key, item) for key, item in fields if key is not None))

    def without_removed(self, record: Record) -> Record:
        kept = (pair for pair in record.fields if (record.name, pair[0]) not in self.removed)
        return replace(record, fields=tuple(kept))


def shapes(*contents: object) -> Shapes:
    """Return the classes in unpacked content, with their attributes."""
    found, todo = defaultdict[str, set[str]](set), list(contents)
    while todo:
        if isinstance(value := todo.pop(), Record):
            if value.of_attributes:
                found[value.name].update(dict(value.fields))
            todo += dict(value.fields).values()
        elif isinstance(value, tuple | Members):
            todo += value if isinstance(value, tuple) else value.items
        elif isinstance(value, dict | Entries):
            todo += value.items()
    return dict(found)


def guess(samples: Pairs, is_gone: Callable[[str, str], bool]) -> Relayout:
    """Match the names of unpacked old and new content by the values that stand under them.

    `is_gone(old, new)` says that the code which defines the class `new` no longer has `old`.
    """
    old, new = (shapes(*side) for side in zip(*samples, strict=True))
    if old == new:
        return Relayout()
    pairs = product(old.keys() - new.keys(), new.keys() - old.keys())
    matcher = _Matcher(old, new, {pair for pair in pairs if is_gone(*pair)})
    tops, found = [(as_objects(was), as_objects(now)) for was, now in samples], Relayout()
    for _ in range(_PASSES):
        if found == (found := matcher.refine(tops, found)):
            break
    return found


class _Matcher:
    def __init__(self, old: Shapes, new: Shapes, renamable: set[tuple[str, str]]) -> None:
        self._old, self._new, self._renamable = old, new, renamable
        self._signs: dict[tuple[int, int], int] = {}

    def refine(self, tops: Pairs, known: Relayout) -> Relayout:
        aligned = self._aligned(tops, known)
        classes = {name: name for name in sorted(self._old.keys() & self._new.keys())}
        for was, now in sorted(self._renamable & {*aligned}, key=lambda p: (-len(aligned[p]), p)):
            if now not in classes.values():
                classes.setdefault(was, now)
        found = [Renaming(None, was, now) for was, now in classes.items() if was != now]
        for was, now in classes.items():
            found += self._attributes(was, now, aligned[was, now][:_MOST_ITEMS])
        gained = (self._new[name] for name in self._new.keys() - classes.values())
        return Relayout(tuple(found), frozenset(r.now for r in found if not r.was).union(*gained))

    def _aligned(self, tops: Pairs, known: Relayout) -> dict[tuple[str, str], Pairs]:
        """Return the attributes of objects that stand in the same place, by their two classes."""
        found, todo, met = defaultdict[tuple[str, str], Pairs](list), list(tops), set()
        for was, now in todo:
            if id(was) in met or _kind(was) != _kind(now):
                continue
            met.add(id(was))
            if isinstance(was, Rebuilt):
                found[type(was).__name__, type(now).__name__].append((vars(was), vars(now)))
                record = known.as_before(Record(type(now).__name__, tuple(vars(now).items())))
                todo += [(vars(was)[key], item) for key, item in record.fields if key in vars(was)]
            else:
                todo += zip(self._items(was), self._items(now), strict=False)
        return found

    def _attributes(self, owner: str, today: str, instances: Pairs) -> Iterator[Renaming]:
        """Pair what a class lost with what it gained, the best likeness first.

        Values of one kind are paired even if they differ. Otherwise a rename could hide a change.
        """
        lost, gained = (
            sorted(name for name in one - other if not name.startswith("#"))
            for one, other in (
                (self._old[owner], self._new[today]),
                (self._new[today], self._old[owner]),
            )
        )
        scores = {pair: self._likeness(*pair, instances) for pair in product(lost, gained)}
        for was, now in sorted(scores, key=lambda pair: -scores[pair]):
            if scores[was, now] >= 0 and was in lost and now in gained:
                lost.remove(was)
                gained.remove(now)
                yield Renaming(owner, was, now)
        yield from (Renaming(owner, name, None) for name in lost)
        yield from (Renaming(owner, None, name) for name in gained)

    def _likeness(self, was: str, now: str, instances: Pairs) -> float:
        """Return how often two attributes agree, or -1 if they hold different kinds of thing."""
        pairs = [(old[was], new[now]) for old, new in instances if was in old and now in new]
        if pairs and not any(self._are_akin(*pair) for pair in pairs):
            return -1
        score = SequenceMatcher(None, was, now).ratio() / 2  # The names only settle a tie.
        for depth in _DEPTHS:
            olds, news = ([self._sign(pair[side], depth) for pair in pairs] for side in (0, 1))
            # The members of sets may be paired wrongly, so agreement in any order counts too.
            score += sum(map(int.__eq__, olds, news)) + (Counter(olds) & Counter(news)).total()
        return score + sum(_kind(old) == _kind(new) for old, new in pairs)

    def _are_akin(self, was: object, now: object) -> bool:
        classes = type(was).__name__, type(now).__name__
        if isinstance(was, Rebuilt) and isinstance(now, Rebuilt):
            return classes[0] == classes[1] or classes in self._renamable
        return was is None or now is None or _kind(was) == _kind(now)

    def _items(self, value: Any) -> Sequence[Any]:
        """Return what a container holds, in an order that no renaming changes."""
        if isinstance(value, dict):
            return [part for key in self._sorted(value) for part in (key, value[key])]
        if isinstance(value, set | frozenset):
            return self._sorted(value)
        return value[:_MOST_ITEMS] if isinstance(value, list | tuple) else ()

    def _sorted(self, members: Any) -> list[Any]:
        def place(member: Any) -> list[str]:
            parts = vars(member).values() if isinstance(member, Rebuilt) else [member]
            return sorted(repr(part) for part in parts if _kind(part) in (float, str, bool, tuple))

        return sorted(members, key=place)[:_MOST_ITEMS]

    def _sign(self, value: Any, depth: int) -> int:
        """Return a hash of the value down to a depth, in which names of attributes do not count."""
        if (id(value), depth) not in self._signs:
            sign: object = _kind(value)
            if isinstance(value, Rebuilt | set | frozenset | dict | list | tuple):
                parts = vars(value).values() if isinstance(value, Rebuilt) else self._items(value)
                signs = [self._sign(part, depth - 1) for part in parts if depth]
                sign = sign, *(signs if isinstance(value, list | tuple) else sorted(signs))
            else:
                sign = digest(value) if isinstance(value, np.ndarray | Keyed) else repr(value)
            self._signs[id(value), depth] = hash(sign)
        return self._signs[id(value), depth]


def _kind(value: object) -> type:
    return Rebuilt if isinstance(value, Rebuilt) else float if type(value) is int else type(value)
