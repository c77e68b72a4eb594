"""Adds a container's hidden state to its items: its attributes, a deque's `maxlen`, and the like.

Baseline files before the format `goldenhash v3` did not hash this state.
"""

from collections import OrderedDict, deque
from collections.abc import Callable, Mapping, Sequence, Set, Sized
from enum import Enum
from functools import cached_property, lru_cache
from operator import is_
from typing import Any

from ..stream.wire import Members, ObjectRecord, Record, record
from .attributes import attributes, bases, is_standard, package_of, slots
from .functions import function_content
from .libraries import INTERNALS, STATE, global_generator

Same = Callable[[object, object], bool]  # Tells whether two values have one digest.
_KEPT_HASHES = ("_hash", "_cached_hash")  # They depend on the hash seed.


def with_extras(value: Any, plain: Any, same: Same) -> object:
    """Return `plain`, the converted `value`, plus lost state such as a deque's `maxlen`.

    Returns the very same `plain` if nothing was lost. A closure or method gains the data that it
    carries, and a global random generator is cut to its name. `same(a, b)` compares digests, to
    skip an attribute that only repeats the container's items.
    """
    kind: type = type(value)
    if isinstance(plain, Record) and plain.name == "#name":
        return function_content(value) or plain
    if type(plain) is ObjectRecord and (name := global_generator(value)):
        return record("#name", name=name)
    readers, has_attributes = _plan(kind)
    if not (readers or has_attributes):
        return plain
    named = isinstance(plain, Record) and plain.of_attributes
    fields = dict(plain.fields) if named else {"#items": plain}
    items = whole = fields.get("#items")
    state = {
        k: part for read in readers for k, part in read(value, items).items() if part is not None
    }
    own = own_attributes(value) if has_attributes else {}
    lacking = {
        name: item
        for name, item in own.items()
        if name not in fields and not _only_stores(item, items, same)
    }
    if type(items) in (frozenset, Members) and isinstance(value, Sequence) and len(value) > 1:
        whole = list(value)
    elif type(items) is dict and state:  # It stays a mapping, so that its keys stay fields.
        whole, state = items | {_unused(key, items): part for key, part in state.items()}, {}
    if not (lacking or state) and (whole is items or not named):
        return plain if whole is items else whole
    fields |= lacking | state
    if whole is not items:
        fields["#items"] = whole
    if named:
        return type(plain)(plain.name, tuple(fields.items()))
    return (ObjectRecord if lacking else Record)(kind.__name__, tuple(fields.items()))


def own_attributes(value: object) -> dict[str, object]:
    """Return an object's attributes and cached properties, without a known library's internals."""
    kind: type = type(value)
    internal, is_known = _internals(kind)
    return {
        str(name): item
        for name, item in attributes(value, cached=True).items()
        if name not in internal and not (is_known and str(name).startswith("_"))
    }


@lru_cache(maxsize=1024)
def _internals(kind: type) -> tuple[frozenset[str], bool]:
    """Return the names of the attributes that a class's library bases set for their own purposes.

    The second result tells whether the class itself is from a known library, so that all its
    private attributes are internal too.
    """
    names = set(_KEPT_HASHES)
    for base in filter(_is_known, kind.__mro__):
        names.update(INTERNALS.get(package_of(base), "").split(), slots(base))
        names.update(name for name, part in vars(base).items() if type(part) is cached_property)
    return frozenset(names), _is_known(kind) and kind.__module__ != "collections"


def _is_known(kind: type) -> bool:
    return package_of(kind) in INTERNALS or is_standard(kind)


@lru_cache(maxsize=1024)
def _plan(kind: type) -> tuple[list[Callable[[Any, Any], Mapping[str, object]]], bool]:
    """Return the functions that read a class's extra state, such as `maxlen`, and a flag.

    The flag tells whether the instances can have attributes that should be hashed.
    """
    readers = [STATE[base] for base in bases(kind) if base in STATE]
    has_room = bool(kind.__dictoffset__ or slots(kind).keys() - _internals(kind)[0])
    # An enum's members lie on their class, and an opened image's attributes describe its file.
    skipped = ("PIL", "ImageFile") in bases(kind) or issubclass(kind, Enum)
    if issubclass(kind, Mapping):
        readers.append(_repeated_keys)
    return readers, has_room and not skipped


def _unused(key: str, items: Mapping[Any, Any]) -> str:
    return _unused(f"#{key}", items) if key in items else key


def _only_stores(attribute: Any, items: Any, same: Same) -> bool:
    """Tell whether an attribute of a container just repeats its `items`, so need not be hashed.

    `same(a, b)` tells whether two values have the same digest.
    """
    if items is None or attribute is items:
        return items is not None
    if not isinstance(attribute, Sized) or type(items) in (int, float):
        return False
    if type(items) in (list, frozenset) and isinstance(attribute, Mapping):  # An ordered set.
        held = [key for key, part in attribute.items() if part is None]
        return len(attribute) == len(held) and same_objects(held, items)
    if type(items) is dict and type(attribute) is dict:
        return same_objects(attribute, items)
    in_order = type(items) is list or (type(items) is frozenset and len(items) < 2)
    if in_order and type(attribute) in (list, tuple, deque):
        return same_objects(attribute, items) or same(attribute, items)
    return same(attribute, items)


def same_objects(these: Any, those: Any) -> bool:
    """Tell whether two containers hold the very same objects, in order unless `those` is a set."""
    if type(these) is type(those) is dict:
        these, those = [*these, *these.values()], [*those, *those.values()]
    if isinstance(those, Set):
        return set(map(id, these)) == set(map(id, those))
    return len(these) == len(those) and all(map(is_, these, those))


def _repeated_keys(value: Any, items: Any) -> Mapping[str, object]:
    """Return `{"#pairs": all its entries}` if a mapping has several values for a key, else `{}`.

    `items` is the mapping `value` converted to a dict, which keeps only one value for each key.
    """
    if type(items) is not dict or type(value).items in (dict.items, OrderedDict.items):
        return {}
    # A subclass of dict may store a list for each key, and show only its first item.
    if isinstance(value, dict):
        shown = same_objects(dict.values(value), items.values())
        return {} if shown or not dict.__len__(value) else {"#pairs": dict(dict.items(value))}
    pairs = list(value.items())
    return {"#pairs": pairs} if len(pairs) > len(items) else {}
