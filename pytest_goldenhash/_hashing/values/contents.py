"""Converts the parts of a value to plain data, and leaves out the parts that are excluded.

*Plain data* is what the encoder writes directly: scalars, lists, sets, dicts, records and arrays.
"""

from collections.abc import Callable, Collection, Sequence, Set, Sized
from enum import Enum
from functools import partial
from typing import Any

import numpy as np

from ..rules import Rules, Seen, is_step, spelled
from ..stream.keyed import Keyed
from ..stream.wire import MAX_DEPTH, SCALARS, Entries, Members, ObjectRecord, Record, Reference
from .attributes import attributes, is_library, is_standard, slots
from .editions import Trimmed, revised, without_cached_hash
from .extras import Same, same_objects, with_extras
from .libraries import ORDER
from .objects import content
from .reduce import ARRAY_HOOKS, is_numeric
from .registry import declared_content

LISTS, SETS, MAPPINGS = (list, tuple), (set, frozenset, Members), (dict, Entries)
RECORDS = (Record, ObjectRecord)
_PLAIN = {*SCALARS, float, *LISTS, *SETS, *MAPPINGS, *RECORDS, Keyed, Reference}
MEMBER = object()  # In place of a key, for the member of a set.
Pairs = Collection[tuple[Any, Any]]


class UnreadablePart(Exception):
    """Some part of a value cannot be hashed. The one argument is the error that says why.

    It carries no path to the part: `refusals.py` searches for that afterwards, to keep hashing
    quick.
    """


class TooDeep(Exception):
    """A value contains itself, or is nested more than MAX_DEPTH levels deep."""


class TooLarge(Exception):
    """A value holds more than MAX_OBJECTS objects."""


def is_plain(value: object) -> bool:
    """Tell whether a value can be serialised without conversion. Its parts are not examined."""
    return type(value) in _PLAIN or (type(value) is np.ndarray and is_numeric(value))


class ValueContents:
    """Converts the parts of the value `root` to types that can be serialised for hashing.

    It applies `rules`, such as exclusions, and notes in `seen` which of them applied. `same` tells
    whether two values have the same digest.
    """

    def __init__(self, root: object, rules: Rules, seen: Seen, same: Callable[..., bool]) -> None:
        self.rules, self.seen, self.exclude = rules, seen, rules.exclude
        self._same: Same = partial(same, rules=rules, seen=seen)
        # Unless this is set, a part is left out only for its name, so no list or set loses any.
        self.is_selective = bool(rules.exclude.paths or rules.exclude.classes or rules.relabel)
        self.made_containers = 0  # Lists and dicts that stand for something else.
        # By id. Each original is kept too, so that no other object takes its id.
        self._reduced: dict[int, tuple[object, object]] = {}
        self._dropped: dict[int, tuple[object, set[object]]] = {}  # The keys that paths lead to.
        for entry, steps in self.exclude.paths:
            self._follow(root, entry, steps)

    def reduced(self, value: object) -> object:
        """Convert a value one step towards a serialisable type, such as a dataclass to a `Record`.

        A user's `__goldenhash__` or registered function takes precedence. The result may need
        further steps. Raises UnreadablePart if the value has no content to read.
        """
        if id(value) in self._reduced:
            return self._reduced[id(value)][1]
        if (declared := declared_content(type(value))) is not None:
            return declared(value)  # An error in the user's function keeps its own traceback.
        try:
            if (plain := revised(value, self.rules, self.seen)) is None:
                plain, may_omit = content(value)
                plain = self._completed(value, plain) if may_omit else plain
            elif type(value) is Trimmed:
                return plain
            whole = with_extras(value, plain, self._same)
        except (TypeError, ValueError) as error:
            raise UnreadablePart(error) from None
        if whole is not plain:
            self.seen.tightened.add(type(value).__name__)
            plain = plain if self.rules.older else whole
        plain = without_cached_hash(value, plain, self.rules, self.seen)
        if self.rules.relabel and isinstance(plain, Record) and plain.of_attributes:
            return self.rules.relabel(plain)
        return plain

    def resolved(self, value: object) -> tuple[Any, Any]:
        """Convert a value, but not its parts, to a serialisable type. Return `(source, result)`.

        Sharing is judged by the `id` of `source`. If the result is a `Record`, that is the object
        it was read from, such as a weak reference's target; otherwise it is the result itself.
        """
        last = value
        for _ in range(MAX_DEPTH):
            if is_plain(value):
                return (last if type(value) in RECORDS else value), value
            last, value = value, self.reduced(value)
            self._reduced[id(last)] = last, value
            if type(value) in (list, dict):
                self.made_containers += 1
        raise TooDeep

    def plain(self, value: object) -> Any:
        """Convert a value to a scalar, built-in container, `Record` or array, but not its parts."""
        return self.resolved(value)[1]

    def parts(self, plain: Any) -> Pairs:
        """Return the `(key, item)` pairs of a container or `Record`, without the excluded ones.

        The key is an index for a list, a field's name for a record, and the sentinel MEMBER for a
        set. Any other value has no pairs.
        """
        pairs = _pairs(plain)
        if not self.exclude or (type(plain) in RECORDS and not plain.of_attributes):
            return pairs
        dropped = self._dropped.get(id(plain), (None, ()))[1]
        kept = []
        for key, item in pairs:
            self.seen.excluded.update(matching := self.exclude.matching(key, key, item))
            if not matching and _token(key) not in dropped:
                kept.append((key, item))
        if kept and kept[-1][0] is ORDER and len(kept) < len(pairs):
            kept[-1] = ORDER, [key for key, _ in kept[:-1]]
        return kept

    def items(self, plain: Any) -> Collection[Any]:
        """Return the items of a list or a set, without the excluded ones."""
        if self.exclude.classes or id(plain) in self._dropped:
            return [item for _, item in self.parts(plain)]
        items: Collection[Any] = plain.items if type(plain) is Members else plain
        return items

    def _completed(self, value: object, plain: object) -> object:
        """Return `plain`, the converted `value`, unchanged. A subclass adds attributes it lacks."""
        return plain

    def _follow(self, root: object, entry: str, steps: Sequence[str]) -> None:
        """Mark as excluded each part of `root` that the dotted path `entry` leads to.

        `steps` is the path, split at its dots. The part is left out of its container, even where
        that container is reached by another path.
        """
        values = [root]
        for left, step in zip(range(len(steps), 0, -1), steps, strict=True):
            holders, values = self._holders(values), []
            for holder in holders:
                found = [(key, item) for key, item in _pairs(holder) if is_step(step, key)]
                values += [item for _, item in found]
                if found and left == 1:
                    keys = self._dropped.setdefault(id(holder), (holder, set()))[1]
                    keys.update(_token(key) for key, _ in found)
                    self.seen.excluded.add(spelled(entry))

    def _holders(self, values: Sequence[object]) -> Collection[Any]:
        """Return `values` as containers or records, in which to look up an `exclude=` path's step.

        Each is returned once, and unreadable values are skipped. An object that has both attributes
        and items gives two: its record, and the container of its items.
        """
        found: dict[int, Any] = {}
        todo = list(values)
        while todo:
            try:
                plain = self.plain(todo.pop())
            except UnreadablePart:
                continue
            is_record = type(plain) in RECORDS
            if id(plain) not in found and (not is_record or plain.of_attributes):
                found[id(plain)] = plain
                if is_record:
                    todo += [item for key, item in plain.fields if key == "#items"]
        return found.values()


class GraphContents(ValueContents):
    """Converts a value's parts for hashing, when it has cycles or objects whose identity counts.

    Unlike its base class, it turns even an ordered set of under two items into a list, and keeps an
    attribute that is a copy of a container's items. Stored digests depend on this.
    """

    def _completed(self, value: Any, plain: object) -> object:
        kind: type = type(value)
        if isinstance(value, Set) and isinstance(value, Sequence) and type(plain) in SETS:
            plain = list(value)
        if isinstance(plain, Record | Keyed) or isinstance(value, Enum) or is_standard(kind):
            return plain
        if is_library(kind) and any(hasattr(kind, hook) for hook in ARRAY_HOOKS):
            return plain
        beside = [pair for pair in _data_attributes(value).items() if not _repeats(pair[1], plain)]
        return ObjectRecord(kind.__name__, (*beside, ("#items", plain))) if beside else plain


def _pairs(plain: Any) -> Pairs:
    kind = type(plain)
    if kind in LISTS:
        return list(enumerate(plain))
    if kind in SETS:
        return [(MEMBER, member) for member in (plain.items if kind is Members else plain)]
    pairs: Pairs = ()
    if kind in MAPPINGS:
        pairs = plain.items()
    elif kind in RECORDS:
        pairs = plain.fields
    return pairs


def _token(key: object) -> object:
    """Return a hashable stand-in for a key: an `int` or `str` itself, or else `(id(key),)`."""
    return key if type(key) in (int, str) else (id(key),)


def _repeats(attribute: Any, plain: Any) -> bool:
    """Tell whether `attribute` and `plain` are two lists or two dicts of the very same objects."""
    if type(plain) not in (list, dict) or type(attribute) is not type(plain):
        return False
    return same_objects(attribute, plain)


def _data_attributes(value: object) -> dict[str, object]:
    """Return an object's attributes, except those that a library's base class sets for itself."""
    kind: type = type(value)
    libraries = [base for base in kind.__mro__ if is_library(base)]
    internal = {name for base in libraries for name in slots(base)}
    # numpy's and pandas's classes put private attributes on the instances of subclasses too.
    has_internals = kind in libraries or any(hasattr(base, "__array__") for base in libraries)
    return {
        str(name): item
        for name, item in attributes(value).items()
        if name not in internal
        and not (has_internals and (str(name).startswith("_") or _is_unset(item)))
    }


def _is_unset(item: object) -> bool:
    return item is None or (isinstance(item, Sized) and type(item) in (dict, list) and not item)
