"""Templates for the streams of many mappings or records that have the same keys."""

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
from .contents import Contents


class Layout(NamedTuple):
    template: bytes  # The stream, with `%b` for each value's.
    read: Callable[[Any], Sequence[Any]]  # Raises AttributeError for an attribute that is not set.


_EXACT_KEYS = {int, str}
_STORAGE = MemberDescriptorType, type(Layout.template)  # A slot, and a named tuple's field.


def key_kinds(keys: Collection[Any]) -> set[type]:
    """Return the types of the keys or, if all are tuples, of their items."""
    kinds = set(map(type, keys))
    return set(map(type, chain.from_iterable(keys))) if kinds == {tuple} else kinds


def dict_layout(mapping: dict[Any, Any], contents: Contents) -> Layout | None:
    """Return None if it is long, loses a part, or has keys such as 1.0, which equals 1."""
    fits = len(mapping) < LONG and key_kinds(mapping) <= _EXACT_KEYS
    is_whole = fits and not contents.is_selective and contents.exclude.names.isdisjoint(mapping)
    return _layout(b"", tuple(mapping), itemgetter) if is_whole else None


def record_layout(sample: object, contents: Contents) -> Layout | None:
    """Return the layout of the instances that have this one's class and `__dict__` keys.

    It is None if they must be read one by one, since `getattr` would not give their content.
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
def _layout(head: bytes, keys: tuple[Any, ...], getter: Any) -> Layout:
    keys = tuple(sorted(keys, key=_stream))
    head += TAGGED_COUNT.pack(b"d", len(keys))
    head, *texts = (text.replace(b"%", b"%%") for text in (head, *map(_stream, keys)))
    # With fewer than two keys, a getter does not return a tuple.
    read = getter(*keys) if len(keys) > 1 else lambda item: [getter(key)(item) for key in keys]
    return Layout(head + b"".join(text + b"%b" for text in texts), read)


def _stream(key: Any) -> bytes:
    return (
        wire.counted(b"l", [*map(_stream, key)]) if type(key) is tuple else SCALARS[type(key)](key)
    )
