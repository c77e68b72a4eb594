"""Guesses which attributes of objects were added, removed or renamed between two outputs.

A guess proves nothing, so `_explain/layout.py` tests it against the baseline. No class is guessed
to be renamed: its name stands for its behaviour, and no content can tell a renamed Wolf from a
Bear.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

from .._hashing.encode import digest
from .._hashing.stream.wire import Entries, Members, Record
from .unfold import ATOMS, Linked, held, parts_of, unpacked, view

_MOST_ITEMS = 200  # So many items of a container, and instances of a class, are evidence enough.
_DEPTHS = (1, 2, 3, 5, 8)  # Two values are compared down to each of these.
_PASSES = 12  # Each pass can follow the attributes that the one before has matched.
Shapes = Mapping[
    str, set[frozenset[str]]
]  # By class: each set of attributes that it was seen with.
Pairs = list[tuple[Any, Any]]


class Renaming(NamedTuple):
    owner: str  # It is the name of the attribute's class.
    was: str | None  # It is None for what was added.
    now: str | None  # It is None for what was removed.


@dataclass(frozen=True)
class Relayout:
    """A guess at which attributes of the user's classes were added, removed or renamed."""

    renamings: tuple[Renaming, ...] = ()
    arrived: frozenset[str | None] = frozenset()  # The attributes that some class has gained.

    def joined(self, more: "Relayout") -> "Relayout":
        """Return this guess at changed attributes combined with another, `more`.

        An attribute that moved to another class no longer counts as removed.
        """
        arrived, both = self.arrived | more.arrived, (*self.renamings, *more.renamings)
        return Relayout(tuple(r for r in both if r.now or r.was not in arrived), arrived)

    @cached_property
    def old_names(self) -> dict[tuple[str, str], str | None]:
        return {(each.owner, each.now): each.was for each in self.renamings if each.now}

    @cached_property
    def removed(self) -> set[tuple[str, str | None]]:
        return {(each.owner, each.was) for each in self.renamings if each.now is None}

    def as_before(self, record: Record) -> Record:
        """Return a stored object with its attributes' old names, and without those added since."""
        owner = record.name
        fields = ((self.old_names.get((owner, key), key), item) for key, item in record.fields)
        return type(record)(owner, tuple((key, item) for key, item in fields if key is not None))

    def without_removed(self, record: Record) -> Record:
        kept = (pair for pair in record.fields if (record.name, pair[0]) not in self.removed)
        return replace(record, fields=tuple(kept))


def shapes(*contents: object) -> Shapes:
    """Return, by class name, the sets of attribute names that the stored objects have."""
    found, todo = defaultdict[str, set[frozenset[str]]](set), list(contents)
    for value in todo:
        parts = parts_of(value) or ()
        if isinstance(value, Record):
            parts = [*(fields := dict(parts)).values()]
            found[value.name].add(frozenset(fields))
        todo += [part for part in parts if type(part) not in ATOMS]
    return {name: seen for name, seen in found.items() if Record(name, ()).of_attributes}


def guess(
    samples: Sequence[tuple[bytes, bytes]], lies_on_class: Callable[[str, str], bool]
) -> Relayout:
    """Guess which attributes were added, removed or renamed between old and new outputs.

    `samples` has `(old, new)` pairs of serialised output. Attributes are matched by their values.
    `lies_on_class(owner, name)` tells whether the class named `owner` now has a default for that
    attribute.
    """
    old, new = (shapes(*map(unpacked, side)) for side in zip(*samples, strict=True))
    if old == new:
        return Relayout()
    matcher = _Matcher(old, new, lies_on_class)
    tops, found = [(view(was), view(now)) for was, now in samples], Relayout()
    for _ in range(_PASSES):
        if found == (found := matcher.refine(tops, found)):
            break
    return found


class _Matcher:
    def __init__(self, old: Shapes, new: Shapes, lies_on_class: Callable[[str, str], bool]) -> None:
        self._old, self._new, self._lies_on_class = old, new, lies_on_class
        self._signs: dict[tuple[int, int], int] = {}

    def refine(self, tops: Pairs, known: Relayout) -> Relayout:
        aligned, found = _aligned(tops, known), list[Renaming]()
        for owner in sorted(self._old.keys() & self._new.keys()):
            found += self._attributes(owner, aligned[owner][:_MOST_ITEMS])
        arrived = [
            names - frozenset[str]().union(*self._old.get(owner, ()))
            for owner, seen in self._new.items()
            for names in seen
        ]
        renamed = {each.now for each in found if each.was}
        return Relayout(tuple(found), frozenset[str | None]().union(*arrived) - renamed)

    def _only_in(self, owner: str, side: Shapes, other: Shapes) -> list[str]:
        """Return the attributes that class `owner` always has in `side`, and never in `other`.

        Each side gives the attribute names that one output's objects have, by class. An attribute
        with a default on the class is left out, since setting it is a change of value.
        """
        names = frozenset.intersection(*side[owner]).difference(*other[owner])
        return sorted(n for n in names if n[:1] != "#" and not self._lies_on_class(owner, n))

    def _attributes(self, owner: str, instances: Pairs) -> Iterator[Renaming]:
        """Yield the attributes that the class `owner` lost, gained or had renamed.

        `instances` pairs old and new objects. Lost and gained attributes are matched, the most
        alike first. Values of one kind are matched even if they differ, or a rename could hide a
        change.
        """
        lost = self._only_in(owner, self._old, self._new)
        gained = self._only_in(owner, self._new, self._old)
        scores = {pair: self._likeness(*pair, instances) for pair in product(lost, gained)}
        for was, now in sorted(scores, key=lambda pair: -scores[pair]):
            if scores[was, now] >= 0 and was in lost and now in gained:
                lost.remove(was)
                gained.remove(now)
                yield Renaming(owner, was, now)
        yield from (Renaming(owner, name, None) for name in lost)
        yield from (Renaming(owner, None, name) for name in gained)

    def _likeness(self, was: str, now: str, instances: Pairs) -> float:
        """Score how well the values of the old attribute `was` match those of the new one `now`.

        `instances` pairs old and new objects. A higher score is a better match, and -1 means that
        the two hold different kinds of value.
        """
        pairs = [(held(a[was]), held(b[now])) for a, b in instances if was in a and now in b]
        if pairs and not any(self._are_akin(*pair) for pair in pairs):
            return -1
        score = SequenceMatcher(None, was, now).ratio() / 2  # The names only settle a tie.
        for depth in _DEPTHS:
            olds, news = ([self._sign(pair[side], depth) for pair in pairs] for side in (0, 1))
            # The members of sets may be paired wrongly, so agreement in any order counts too.
            score += sum(map(int.__eq__, olds, news)) + (Counter(olds) & Counter(news)).total()
        return score + sum(_kind(old) == _kind(new) for old, new in pairs)

    def _are_akin(self, was: object, now: object) -> bool:
        if isinstance(was, Record) and isinstance(now, Record):
            return was.name == now.name
        if {type(was), type(now)} == {int, float}:  # An infinity marks a time, and never a count.
            return math.inf not in (was, now)
        return was is None or now is None or _kind(was) == _kind(now)

    def _sign(self, value: Any, depth: int) -> int:
        """Return a hash of a value and its parts down to `depth` levels, ignoring attribute names.

        At depth 0, a container or object counts only by its kind.
        """
        if (id(value), depth) not in self._signs:
            if parts_of(value) is None:
                sign: object = repr(value) if type(value) in ATOMS else digest(value)
            else:
                signs = [self._sign(part, depth - 1) for part in _items(value) if depth]
                sign = _kind(value), *(signs if isinstance(value, tuple) else sorted(signs))
            self._signs[id(value), depth] = hash(sign)
        return self._signs[id(value), depth]


def _aligned(tops: Pairs, known: Relayout) -> dict[str, Pairs]:
    """Pair the objects at the same path in old and new outputs, and return the pairs by class.

    Each pair is two dicts of attributes. `tops` has `(old, new)` pairs of whole outputs. An
    attribute that `known` lists as renamed is the same step of a path under both names.
    """
    found, todo, met = defaultdict[str, Pairs](list), list(tops), set()
    for was, now in todo:
        if id(was) in met or _kind(was) != _kind(now):
            continue
        met.add(id(was))
        if isinstance(was, Record):
            old = dict(was.fields)
            if was.name == now.name:
                found[was.name].append((old, dict(now.fields)))
            renamed = known.as_before(Record(now.name, now.fields)).fields
            todo += [(held(old[key]), held(item)) for key, item in renamed if key in old]
        else:
            todo += zip(_items(was), _items(now), strict=False)
    return found


def _items(value: object) -> list[Any]:
    """Return up to `_MOST_ITEMS` of the values that a stored container or object holds.

    A set's or a mapping's are sorted, in an order that does not depend on the names of attributes.
    """

    def place(member: object) -> list[str]:
        parts = dict(member.fields).values() if isinstance(member, Record) else [member]
        return sorted(repr(part) for part in parts if type(part) in ATOMS)

    parts = parts_of(value) or ()
    if isinstance(value, Record):
        parts = [item for _, item in parts]
    elif isinstance(value, Members):
        parts = sorted(parts, key=place)
    elif not isinstance(value, tuple):
        parts = [part for pair in sorted(parts, key=lambda p: place(p[0])) for part in pair]
    return list(map(held, parts[:_MOST_ITEMS]))


def _kind(value: object) -> type:
    return {Linked: Record, Entries: dict, int: float}.get(type(value), type(value))
