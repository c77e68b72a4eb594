"""Read many instances of one class quickly: their attributes have the same names."""

import inspect
from collections.abc import Callable, Collection
from operator import attrgetter
from typing import Any, NamedTuple

from ..stream import wire
from ..values.attributes import attributes, is_written_in_python, slots
from ..values.contents import Contents
from ..values.reduce import ARRAY_HOOKS


class RecordLayout(NamedTuple):
    template: bytes  # The record's stream, with `%b` for each attribute's.
    read: Callable[[Any], tuple[Any, ...]]  # Raises AttributeError for an empty slot.


def is_only_attributes(kind: type, sample: wire.Record) -> bool:
    """Whether every instance is just its attributes. `sample` is the record of one."""
    special = (*ARRAY_HOOKS, "__getattr__")
    return (
        is_written_in_python(kind)
        and not any(str(name).startswith("#") for name, _ in sample.fields)
        and not any("__getattribute__" in vars(base) for base in kind.__mro__[:-1])
        and not any(hasattr(kind, name) for name in special)
    )


def layout_of(value: object, contents: Contents) -> RecordLayout | None:
    """None if this instance must be read the slow way."""
    kind: type = type(value)
    exclude, found = contents.exclude, attributes(value)
    if exclude.paths or exclude.classes or not slots(kind).keys() <= found.keys():
        return None
    for name in found:
        if type(name) is not str or not name.isidentifier():
            return None
        if name not in slots(kind) and inspect.isdatadescriptor(getattr(kind, name, None)):
            return None
    kept = contents.parts(wire.Record(kind.__name__, tuple(found.items())))
    template, names = template_of(b"r" + wire.text(kind.__name__), [name for name, _ in kept])
    if len(names) > 1:
        return RecordLayout(template, attrgetter(*names))
    return RecordLayout(template, lambda other: tuple(getattr(other, name) for name in names))


def template_of(head: bytes, keys: Collection[str]) -> tuple[bytes, list[str]]:
    """The stream of a mapping with `%b` for each value, and the keys in its order."""
    names = sorted(keys, key=wire.text)
    head += wire.TAGGED_COUNT.pack(b"d", len(names))
    head, *texts = (text.replace(b"%", b"%%") for text in (head, *map(wire.text, names)))
    return head + b"".join(text + b"%b" for text in texts), names
