"""Finding what carried state from one chunk or run to the next.

A snapshot copies what the generator and its modules hold. Later, the parts that changed can be put
back; one is a carrier if putting it back gives the unaffected output again.
"""

import contextlib
import copy
import pickle
import random
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from types import FrameType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

from .pins import frames

_DEPTH = 4


class _Part(NamedTuple):
    changed: Callable[[], bool]
    undo: Callable[[], object]


class Snapshot:
    def __init__(self, subject: object) -> None:
        self.parts: dict[str, _Part] = {}
        self.visited: dict[int, object] = {}
        self.owners: list[tuple[str, Any, set[str]]] = []
        if subject is not None:
            self._inside(type(subject).__name__, subject, _DEPTH)
        for module in list(sys.modules.values()):
            filename = getattr(module, "__dict__", {}).get("__file__")
            if filename and _watched(filename) and not frames.installed_as(filename):
                self._module(module)
        self._generator("the state of the random module", random.getstate, random.setstate)
        if numpy_random := sys.modules.get("numpy.random"):
            self._generator(
                "the state of numpy.random", numpy_random.get_state, numpy_random.set_state
            )
        # Copying every installed module would take long, so each waits until its code runs.
        sys.setprofile(self._on_call)

    def undo(self, names: Sequence[str]) -> list[str]:
        """Put back the named parts, or all. Returns the name of every part that had changed."""
        sys.setprofile(None)
        changed = {name: part.undo for name, part in self.parts.items() if part.changed()}
        for label, owner, before in self.owners:
            for name in _attributes(owner).keys() - before:
                changed[f"{label}.{name}"] = partial(delattr, owner, name)
        for name in names or changed:
            with contextlib.suppress(Exception):  # A part that cannot be put back is not named.
                changed[name]()
        return list(changed)

    def _on_call(self, frame: FrameType, event: str, argument: object) -> None:
        if event == "call" and frames.watched(frame) and not _importing(frame):
            self._module(sys.modules.get(frame.f_globals.get("__name__", "")))

    def _module(self, module: ModuleType | None) -> None:
        if module is not None and self._is_new(module):
            self._attributes(module.__name__.rpartition(".")[2], module, _DEPTH)

    def _is_new(self, value: object) -> bool:
        new = id(value) not in self.visited
        self.visited[id(value)] = value
        return new

    def _generator(self, label: str, get: Callable[[], Any], put: Callable[[Any], object]) -> None:
        state = get()
        self.parts[label] = _Part(lambda: _pickled(get()) != _pickled(state), partial(put, state))

    def _attributes(self, label: str, owner: Any, depth: int) -> None:
        attributes = _attributes(owner)
        self.owners.append((label, owner, set(attributes)))
        put = setattr if isinstance(owner, type | ModuleType) else object.__setattr__
        for name, value in attributes.items():
            get = partial(lambda name: _attributes(owner).get(name), name)
            self._slot(f"{label}.{name}", value, get, partial(put, owner, name), depth)

    def _slot(
        self, label: str, value: Any, get: Callable[[], Any], put: Callable[[Any], Any], depth: int
    ) -> None:
        if self._inside(label, value, depth - 1) or id(value) in self.visited:
            self.parts.setdefault(label, _Part(lambda: get() is not value, partial(put, value)))
            return
        try:
            before, saved = _pickled(value), copy.deepcopy(value)
        except Exception:
            return  # Locks, files and the like.

        def undo() -> None:
            put(value if _refill(value, saved) else saved)

        self.parts[label] = _Part(lambda: _pickled(get()) != before, undo)
        if isinstance(value, dict | list | set | deque):
            self.visited[id(value)] = value  # Another name for it is not another carrier.

    def _inside(self, label: str, value: Any, depth: int) -> bool:
        """Take in the parts of a value that has named parts. False for plain data."""
        if isinstance(value, ModuleType):
            return True
        if isinstance(value, staticmethod | classmethod | MethodType):
            owner = getattr(value, "__self__", None)
            self._inside(type(owner).__name__, owner, depth)
            return self._inside(label, value.__func__, depth) or True
        if hasattr(type(value), "cache_clear"):
            size = value.cache_info().currsize
            changed = _Part(lambda: value.cache_info().currsize != size, value.cache_clear)
            if self._is_new(value):
                self.parts[f"the cache of {value.__qualname__}"] = changed
            return True
        kind = value if isinstance(value, type) else type(value)
        if isinstance(value, FunctionType):
            if _watched(value.__code__.co_filename) and depth > 0 and self._is_new(value):
                outer = value.__qualname__.partition(".<locals>")[0]
                for name, held, get, put in _held_by(value):
                    self._slot(f"{name} in {outer}", held, get, put, depth)
            return True
        home = getattr(sys.modules.get(kind.__module__), "__file__", None)
        if not home or not _watched(home) or isinstance(value, dict | list | set | random.Random):
            return isinstance(value, type)
        if depth > 0 and self._is_new(value):
            self._attributes(kind.__name__ if value is kind else label, value, depth)
            for base in kind.__mro__:
                self._inside(base.__name__, base, _DEPTH)
        return True


def _watched(filename: str) -> bool:
    return frames.role(filename) is frames.Role.WATCHED


def _importing(frame: FrameType | None) -> bool:
    while frame is not None and frames.watched(frame):
        if frame.f_code.co_name == "<module>":
            return True
        frame = frame.f_back
    return False


def _attributes(owner: Any) -> dict[str, Any]:
    found = dict(getattr(owner, "__dict__", {}))
    for name in getattr(type(owner), "__slots__", ()):
        if hasattr(owner, name):
            found[name] = getattr(owner, name)
    return {
        name: value
        for name, value in found.items()
        if isinstance(value, FunctionType) or not name.startswith("__")
    }


def _held_by(function: FunctionType) -> Iterator[tuple[str, Any, Any, Any]]:
    """The variables of enclosing functions, and default arguments."""
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # Not assigned yet.
            get = partial(getattr, cell, "cell_contents")
            yield name, cell.cell_contents, get, partial(setattr, cell, "cell_contents")
    arguments = function.__code__.co_varnames[: function.__code__.co_argcount]
    for name, default in zip(arguments[::-1], (function.__defaults__ or ())[::-1], strict=False):
        yield f"the default of {name}", default, partial(lambda x: x, default), lambda _: None


def _pickled(value: object) -> bytes | None:
    """Bytes that change when the value does. They are only compared, never loaded."""
    try:
        if isinstance(value, dict):  # A defaultdict's factory is often a lambda.
            value = list(value.items())
        return pickle.dumps(value)
    except Exception:
        return None


def _refill(value: Any, saved: Any) -> bool:
    """Restore in place where possible, since other names may refer to the same object."""
    if isinstance(value, dict | set):
        value.clear()
        value.update(saved)
    elif isinstance(value, list | deque | bytearray):
        value.clear()
        value.extend(saved)
    elif isinstance(value, random.Random):
        value.setstate(saved.getstate())
    else:
        return False
    return True
