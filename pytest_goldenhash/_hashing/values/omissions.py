"""What the digest's rules leave out of an object, in words for a warning.

Counting these things now would change the digests of released baselines.
"""

from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping, Sequence, Set, Sized
from enum import Enum
from typing import Any

from ..stream.wire import Record
from .attributes import attributes, is_library, slots

_HOW = "to count {}, give the class a __goldenhash__() method that returns all its content"


def omissions(value: Any, plain: object, is_content: Callable[[object], bool]) -> Iterator[str]:
    """`plain` is what `value` was reduced to. `is_content` says if an attribute only holds that."""
    name = type(value).__name__
    if isinstance(value, Enum):
        return
    if isinstance(value, OrderedDict) and len(value) > 1:
        yield f"the order of {name} is not checked; to count it, use list(mapping.items())"
    elif (
        isinstance(value, Set)
        and isinstance(value, Sequence)
        and type(plain) is not list
        and len(value) > 1
    ):
        yield f"the order of {name} is not checked; to count it, use list(members)"
    if isinstance(value, Mapping) and isinstance(plain, dict) and len(plain) < len(value):
        yield f"repeated keys of {name} are not checked; to count them, use list(mapping.items())"
    if isinstance(plain, Record) and plain.name in (name, "#namespace", "#chunk"):
        return  # Every attribute is among its fields.
    lost = [key for key, item in data_attributes(value).items() if not is_content(item)]
    if len(lost) == 1:
        yield f"the attribute {lost[0]} of {name} is not checked; {_HOW.format('it')}"
    elif lost:
        listed = ", ".join(sorted(lost)[:8])
        yield f"the attributes {listed} of {name} are not checked; {_HOW.format('them')}"


def data_attributes(value: object) -> dict[str, object]:
    """Without those that a library keeps for its own purposes."""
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
