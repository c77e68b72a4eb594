"""Decides which parts of a value have an identity, and serialises with placeholders for them."""

import weakref
from collections.abc import MutableMapping, MutableSequence, MutableSet
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

import numpy as np
from blake3 import blake3

from ..stream.keyed import Keyed
from ..stream.wire import ATOMS, LONG, SCALARS, Members, ObjectRecord, Record, array_header
from ..values.attributes import field_names, intercepts_attributes, is_written_in_python, slots
from ..values.contents import LISTS, MAPPINGS, SETS, ValueContents
from ..values.layouts import dict_layout, key_kinds
from ..values.reduce import ARRAY_HOOKS
from ..values.tree import HANDLERS, Bodies, TreeEncoder

_CONTAINERS = {*LISTS, *SETS, *MAPPINGS}


class Objects:
    """Decides which parts of a value are *objects*: serialised once, and then only referred to.

    They are instances of ordinary classes, mutable dataclasses and namespaces, and the sets and
    mappings whose members or keys hold those. With `containers`, so is every list, dict and frozen
    dataclass, which lets those form cycles.
    """

    def __init__(self, contents: ValueContents, *, containers: bool) -> None:
        self.contents, self.containers = contents, containers
        self.kinds: set[type] = set()  # Classes whose every instance is just its attributes.
        # The same, but their `__getattr__` may make an array of any one instance.
        self._dynamic_kinds: set[type] = set()
        self._probed: dict[int, object] = {}  # By id: their instances that proved to be no array.
        self._unordered: dict[int, tuple[object, bool]] = {}
        # Weakly, since a cycle would keep the user's objects alive until the next collection.
        self.sketcher = Sketcher(weakref.proxy(self))

    def has_identity(self, value: Any, plain: Any) -> bool:
        """Tell whether `value` must be serialised once and referred to wherever it occurs.

        That is so for a mutable instance, for example, but not for a tuple or an array. `plain` is
        the value converted to a `Record` or a built-in container. Classes that prove to hold only
        attributes are remembered for `is_just_attributes`.
        """
        kind = type(plain)
        if kind is ObjectRecord or (kind is Record and plain.of_attributes and _is_mutable(value)):
            own: type = type(value)
            if _is_only_attributes(own, plain):
                if not hasattr(own, "__getattr__"):
                    self.kinds.add(own)
                elif own.__dictoffset__ and not (slots(own) or field_names(own)):
                    self._dynamic_kinds.add(own)  # Reading its `__dict__` never calls the hook.
            return True
        if self.containers and (kind in (list, dict) or (kind is Record and plain.of_attributes)):
            return not isinstance(value, tuple)
        return self.is_unordered(plain)

    def is_just_attributes(self, value: object) -> bool:
        """Tell whether `value` is known to be an instance that holds nothing but attributes.

        This is a quick test by class. It is false until `has_identity` has examined one instance.
        """
        if (kind := type(value)) not in self._dynamic_kinds:
            return kind in self.kinds
        with suppress(Exception):  # Reducing it will report that.
            if id(value) not in self._probed and not any(hasattr(value, h) for h in ARRAY_HOOKS):
                self._probed[id(value)] = value
        return id(value) in self._probed

    def is_unordered(self, plain: Any) -> bool:
        """Tell whether `plain` is a set or mapping whose members or keys hold objects.

        Objects here are parts whose identity counts, such as instances of the user's classes. The
        entries cannot be sorted until those objects have been given reference numbers.
        """
        kind = type(plain)
        if kind not in SETS and kind not in MAPPINGS:
            return False
        if kind in (dict, set, frozenset):
            if type(next(iter(plain), None)) in self.kinds and not self.contents.is_selective:
                return True
            if key_kinds(plain) <= ATOMS:
                return False
        if id(plain) not in self._unordered:
            self._unordered[id(plain)] = plain, True  # If it is met again meanwhile, it is so.
            keys = [pair[kind in SETS] for pair in self.contents.parts(plain)]
            self._unordered[id(plain)] = plain, any(self.sketcher.sketch(k)[1] for k in keys)
        return self._unordered[id(plain)][1]


class ReferringEncoder(TreeEncoder):
    """A base for serialisers that write a placeholder for each object whose identity counts.

    Subclasses choose the placeholder.
    """

    def __init__(self, objects: Objects, bodies: Bodies | None) -> None:
        super().__init__(objects.contents, bodies)
        self.objects, self.kinds = objects, objects.kinds
        self._simple = not self.contents.is_selective and not objects.containers
        self.key_encoder = TreeEncoder(objects.contents, bodies)
        self._arrays: dict[int, tuple[object, bytes]] = {}  # By id: each is hashed once.
        self._records: dict[int, object] = {}  # By id: objects that are read as a record.

    def refer(self, value: object) -> bytes:
        raise NotImplementedError

    def long(self, container: object) -> bytes:
        raise NotImplementedError

    def value(self, value: Any) -> bytes:
        kind = type(value)
        if kind in self.kinds:
            return self.refer(value)
        if scalar := SCALARS.get(kind):
            return scalar(value)
        if kind is float:
            return self.real(value)
        if id(value) in self._records:  # Such as a generator that every agent holds.
            return self.refer(value)
        plain = value
        if not self._simple or kind not in (list, tuple, dict):
            if self.objects.is_just_attributes(value):
                return self.refer(value)
            value, plain = self.contents.resolved(value)
            if self.objects.has_identity(value, plain):
                if isinstance(plain, Record):
                    self._records[id(value)] = value
                return self.refer(value)
        elif kind is dict and (shared := dict_layout(value, self.contents)):  # It is a short cut.
            self.enter(value)
            data = shared.template % tuple(self.each(shared.read(value)))
            self.open.remove(id(value))
            return data
        elif kind is dict and self.objects.is_unordered(value):
            return self.refer(value)
        if type(plain) in _CONTAINERS and _size(self.contents, plain) >= LONG:
            return self.long(plain)
        if type(plain) in (np.ndarray, Keyed):
            return self.cells(plain)
        return self.inline(plain)

    def inline(self, plain: object) -> bytes:
        """Serialise a container, record or array itself, instead of a placeholder for it."""
        self.enter(plain)
        data = HANDLERS[type(plain)](self, plain)
        self.open.remove(id(plain))
        return data

    def cells(self, array: object) -> bytes:
        """Return the canonical bytes of an array, hashing each array only once."""
        if id(array) not in self._arrays:
            self._arrays[id(array)] = array, self.inline(array)
        return self._arrays[id(array)][1]

    def splits(self, kind: type) -> bool:
        return self._simple and (
            kind in (list, dict) or issubclass(kind, tuple) or _is_frozen(kind)
        )


class Sketcher(ReferringEncoder):
    """Makes sort keys: a value's bytes, with `?` for each nested object whose identity counts."""

    def __init__(self, objects: Objects) -> None:
        super().__init__(objects, None)
        # With a tolerance, floats go last and in their numeric order, so noise seldom moves a rank.
        self._floats_last = self.contents.rules.tolerance is not None
        self.exact = self.exact and not self._floats_last
        self._met: list[object] = []
        self._floats: list[bytes] = []
        self._long: dict[int, tuple[object, bytes, list[object], list[bytes]]] = {}

    def sketch(self, value: object, *, whole: bool = False) -> tuple[bytes, list[object]]:
        """Serialise `value` with `?` for each object whose identity counts, and list those objects.

        With `whole`, the value itself is written out even if it is such an object.
        """
        data, met, floats = self._apart(value, whole)
        return b"".join([data, *floats]), met

    def refer(self, value: object) -> bytes:
        self._met.append(value)
        return b"?"

    def long(self, container: object) -> bytes:
        if id(container) not in self._long:
            data, met, floats = self._apart(container, whole=True)
            self._long[id(container)] = container, b"h" + blake3(data).digest(), met, floats
        _, data, met, floats = self._long[id(container)]
        self._met += met
        self._floats += floats
        return data

    def real(self, value: float) -> bytes:
        return self.cells(np.array(value)) if self._floats_last else super().real(value)

    def cells(self, array: Any) -> bytes:
        if not self._floats_last or type(array) is Keyed or array.dtype.kind != "f":
            return super().cells(array)
        bits = np.where(np.isnan(array), np.nan, array).astype(np.float64).ravel().view(np.int64)
        self._floats.append((bits ^ (bits >> 63 | np.int64(-(1 << 63)))).astype(">i8").tobytes())
        return array_header(f"f{array.itemsize}", array.shape)

    def _apart(self, value: object, whole: bool) -> tuple[bytes, list[object], list[bytes]]:
        outer, self._met, self._floats = (self._met, self._floats), [], []
        try:
            return self.inline(value) if whole else self.value(value), self._met, self._floats
        finally:
            self._met, self._floats = outer


def _size(contents: ValueContents, container: Any) -> int:
    if contents.is_selective or (type(container) in MAPPINGS and contents.exclude):
        return len(contents.parts(container))
    return len(container.items if type(container) is Members else container)


def _is_only_attributes(kind: type, sample: Record) -> bool:
    """Tell whether a class's instances hold only attributes: no items, array or native data.

    `sample` has the fields that were read from one instance.
    """
    return (
        is_written_in_python(kind)
        and not any(str(name).startswith("#") for name, _ in sample.fields)
        and not intercepts_attributes(kind)
        and not any(hasattr(kind, name) for name in ARRAY_HOOKS)
    )


def _is_frozen(kind: type) -> bool:
    """Tell whether a class is a frozen dataclass with `eq`, so that it is hashed by value."""
    options = getattr(kind, "__dataclass_params__", None)
    return options is not None and bool(options.frozen and options.eq)


def _is_mutable(value: object) -> bool:
    if hasattr(type(value), "__dataclass_fields__"):
        return not _is_frozen(type(value))
    return isinstance(value, SimpleNamespace | MutableSequence | MutableMapping | MutableSet)
