"""Templates that speed up serialising many dicts or objects that have the same keys."""

import inspect
from collections.abc import Callable, Collection, Sequence
from functools import lru_cache
from itertools import chain
from operator import attrgetter, itemgetter
from types import MemberDescriptorType
from typing import Any, NamedTuple

from ..stream import wire
from ..stream.wire import LONG, SCALARS, TAGGED_COUNT, Record
from .attributes import intercepts_attributes, slots
from .contents import ValueContents


class KeyTemplate(NamedTuple):
    """A byte template for dicts or objects with the same keys, and a getter of their values."""

    template: bytes  # The bytes of the keys, with `%b` where each value's bytes go.
    # This returns the values in the template's order, or raises AttributeError if one is not set.
    read: Callable[[Any], Sequence[Any]]


_EXACT_KEYS = {int, str}
_STORAGE = MemberDescriptorType, type(KeyTemplate.template)  # A slot, and a named tuple's field.


def key_kinds(keys: Collection[Any]) -> set[type]:
    """Return the types of the keys or, if all keys are tuples, the types of the tuples' items."""
    kinds = set(map(type, keys))
    return set(map(type, chain.from_iterable(keys))) if kinds == {tuple} else kinds


def dict_layout(mapping: dict[Any, Any], contents: ValueContents) -> KeyTemplate | None:
    """Return a template for serialising dicts that have this one's keys.

    Returns None if the dict is long, if an entry may be excluded, or if a key could equal a key of
    another type, as 1.0 equals 1.
    """
    fits = len(mapping) < LONG and key_kinds(mapping) <= _EXACT_KEYS
    is_whole = fits and not contents.is_selective and contents.exclude.names.isdisjoint(mapping)
    return _layout(b"", tuple(mapping), itemgetter) if is_whole else None


def record_layout(sample: object, contents: ValueContents) -> KeyTemplate | None:
    """Return a template for serialising objects with the class and `__dict__` keys of `sample`.

    Returns None if such objects must be converted one by one, because `getattr` would not give
    their content.
    """
    kind: type = type(sample)
    owner, record = contents.resolved(sample)
    if owner is not sample or not isinstance(record, Record) or record.name != kind.__name__:
        return None
    names = dict(record.fields).keys()
    if contents.is_selective or slots(kind).keys() - names or intercepts_attributes(kind):
        return None
    for name in names:
        if type(name) is not str or not name.isidentifier():
            return None
        if (
            inspect.isdatadescriptor(found := getattr(kind, name, None))
            and type(found) not in _STORAGE
        ):
            return None
    kept = tuple(name for name, _ in contents.parts(record))
    return _layout(b"r" + wire.text(record.name), kept, attrgetter)


@lru_cache(maxsize=1024)
def _layout(head: bytes, keys: tuple[Any, ...], getter: Any) -> KeyTemplate:
    keys = tuple(sorted(keys, key=_stream))
    head += TAGGED_COUNT.pack(b"d", len(keys))
    head, *texts = (text.replace(b"%", b"%%") for text in (head, *map(_stream, keys)))
    template = head + b"".join(text + b"%b" for text in texts)
    if not keys:
        return KeyTemplate(template, lambda _: ())
    read = getter(*keys)  # With one key, it does not return a tuple.
    return KeyTemplate(template, read if len(keys) > 1 else lambda item: (read(item),))


def _stream(key: Any) -> bytes:
    return (
        wire.counted(b"l", [*map(_stream, key)]) if type(key) is tuple else SCALARS[type(key)](key)
    )
