"""Converts instances, native types, classes and functions to plain data for hashing."""

import copyreg
import inspect
import io
from collections import UserString
from collections.abc import Iterator
from functools import partial
from typing import Any

from ..stream.wire import ATOMS, ObjectRecord, Record, record
from .attributes import attributes, is_library, is_standard, is_written_in_python, package_of
from .libraries import library_content
from .reduce import ARRAY_HOOKS, LabelWouldBeLost, NotPlain, reduce

_USUAL_RESULTS = ATOMS | {dict, list, tuple}
_STANDARD_HANDLES = ("ctypes", "_ctypes", "mmap", "sqlite3")
_HEAP_TYPE = 1 << 9  # A flag of the types that are not built into the interpreter.


class NativeHandle(TypeError):
    """The value refers to state that native code keeps, unlike a lock or a socket."""


def content(value: Any) -> tuple[object, bool]:
    """Convert a value's outermost level for hashing, such as a deque to a list.

    Returns the result, which may need converting again, and a flag. The flag is true for a
    container, array or standard type, whose result may lack attributes that were set on it. Raises
    TypeError or ValueError if the value cannot be read.
    """
    kind: type = type(value)
    if isinstance(value, UserString) and value.data:  # As a sequence, it has no end.
        return value.data, True
    try:
        try:
            return reduce(value), True
        except Exception as error:
            if (adapter := library_content(kind)) is not None:
                return adapter(value), False
            array_like = any(hasattr(kind, hook) for hook in ARRAY_HOOKS)
            # The attributes of a library's array, such as a quantity, are not its content.
            if not isinstance(error, NotPlain) or (array_like and _is_foreign_array(kind)):
                raise
        return _object(value), False
    except Exception as error:
        if type(error) in (TypeError, ValueError, NotPlain, LabelWouldBeLost, NativeHandle):
            raise
        why = str(error).strip().partition("\n")[0][:120]
        raise TypeError(f"cannot read this {kind.__name__} ({why})") from None


def require_a_result(value: object) -> None:
    """Raise TypeError if the whole value is a class, module, function, coroutine or iterator.

    Passing one is almost surely a mistake, since only its name would be hashed and not its output.
    """
    if type(value) in _USUAL_RESULTS:
        return
    if _has_only_a_name(value) or inspect.iscoroutine(value) or _is_lazy(value):
        kind = "class" if isinstance(value, type) else type(value).__name__
        raise TypeError(f"cannot hash a {kind}; call, await or list it, and hash the result")


def _object(value: Any) -> object:
    kind: type = type(value)
    if _has_only_a_name(value):
        return record("#name", name=getattr(value, "__qualname__", None) or value.__name__)
    fields = attributes(value)
    if is_written_in_python(kind):
        return ObjectRecord(kind.__name__, tuple(fields.items()))
    refusal = TypeError(f"cannot hash an object of type {kind.__name__}")
    if isinstance(value, map | filter):  # They hand over their input, not what they would give.
        raise refusal
    try:
        reducer: Any = copyreg.dispatch_table.get(kind)
        parts = reducer(value) if reducer else value.__reduce_ex__(4)
    except Exception:
        raise (NativeHandle(*refusal.args) if _is_handle(kind) else refusal) from None
    if isinstance(parts, str):
        return record("#name", name=parts)
    _, arguments, state, items, pairs = (*parts, None, None, None)[:5]
    if type(state) is dict and all(fields.get(name, fields) is state[name] for name in state):
        state = None  # It only repeats the attributes.
    native = {"#arguments": arguments, "#state": state}
    native |= {"#items": items and list(items), "#pairs": pairs and list(pairs)}
    fields |= {name: part for name, part in native.items() if part is not None}
    return (Record if is_library(kind) else ObjectRecord)(kind.__name__, tuple(fields.items()))


def _is_handle(kind: type) -> bool:
    """Tell whether a class wraps state in native code: a pointer, a capsule or an extension's type.

    Locks, sockets and loggers do not count, since their state is no part of a result.
    """
    if kind.__name__.endswith(("Lock", "Socket", "Logger")):
        return False
    native = next(base for base in reversed(kind.__mro__) if not is_written_in_python(base))
    if package_of(native) == "builtins":  # PyO3 and SWIG may name no module of their own.
        return native.__name__ in ("PyCapsule", "SwigPyObject") or bool(
            native.__flags__ & _HEAP_TYPE
        )
    return package_of(native) in _STANDARD_HANDLES or not is_standard(native)


def _has_only_a_name(value: object) -> bool:
    if isinstance(value, type) or inspect.ismodule(value):
        return True
    # `isroutine` alone would take any instance that has a `__get__`.
    kind: type = type(value)
    return inspect.isroutine(value) and not is_written_in_python(kind) and kind is not partial


def _is_lazy(value: object) -> bool:
    if isinstance(value, io.BytesIO | io.StringIO):
        return False
    kind: type = type(value)
    lazy = isinstance(value, Iterator) or inspect.isasyncgen(value) or kind.__name__ == "partial"
    wrapper = callable(value) and hasattr(value, "__wrapped__")
    return (lazy or wrapper) and not is_written_in_python(kind) and not library_content(kind)


def _is_foreign_array(kind: type) -> bool:
    return not is_written_in_python(kind) or is_library(kind)
