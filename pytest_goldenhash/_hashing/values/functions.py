"""What a function holds beside its name: a receiver, cells and defaults."""

import inspect
import linecache
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache, reduce
from types import CodeType, FunctionType, ModuleType
from typing import Any

from ..stream.wire import ObjectRecord, Record
from .libraries import global_generator

# From Python 3.12 on these are no scopes of their own, and so are in no name.
_COMPREHENSIONS = re.compile(r"<(list|set|dict)comp>\.")


def function_content(value: Any) -> Record | None:
    """Return None for what counts by its name alone, as all that lies on a module or class does."""
    if not inspect.isroutine(value):
        return None
    name = _COMPREHENSIONS.sub("", getattr(value, "__qualname__", None) or value.__name__)
    if type(value) is FunctionType:
        parts = {} if _lies_on_a_module(value) else _closure(value)
        return ObjectRecord("#function", (("#name", name), *parts.items())) if parts else None
    parts, receiver = {}, getattr(value, "__self__", None)
    if isinstance(receiver, type):  # The name tells only which class defines a class method.
        parts = {} if name.startswith(f"{receiver.__qualname__}.") else {"self": receiver}
    elif not isinstance(receiver, ModuleType | None) and not global_generator(receiver):
        parts = {"self": receiver}
    inner = getattr(value, "__func__", None) or getattr(value, "__wrapped__", None)
    if inner and not _lies_on(receiver, inner) and not _is_found_by_name(value):
        parts |= {"function": inner} if function_content(inner) else {}
    return Record("#method", (("#name", name), *parts.items())) if parts else None


def _lies_on(receiver: object, function: Any) -> bool:
    owner = receiver if isinstance(receiver, type) else type(receiver)
    found = getattr(owner, getattr(function, "__name__", ""), None)
    return getattr(found, "__func__", found) is function


def _lies_on_a_module(function: FunctionType) -> bool:
    """The code keeps its own name under a decorator. Our pins stand in for a module's functions."""
    ours = str(function.__globals__.get("__name__")).startswith("pytest_goldenhash.")
    return ours or "<" not in function.__code__.co_qualname or _is_found_by_name(function)


def _is_found_by_name(function: Any) -> bool:
    with suppress(AttributeError, KeyError):
        module: Any = sys.modules[function.__module__]
        return reduce(getattr, function.__qualname__.split("."), module) is function
    return False


def _closure(function: FunctionType) -> dict[str, object]:
    code = function.__code__
    arguments = reversed(code.co_varnames[: code.co_argcount])
    parts = dict(zip(arguments, reversed(function.__defaults__ or ()), strict=False))
    parts |= function.__kwdefaults__ or {}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # The variable is not set yet.
            parts[name] = cell.cell_contents
    parts |= {f"#{name}" if name in parts else name: part for name, part in vars(function).items()}
    number = _number(code.co_filename, code)
    return parts | {"#number": number} if number else parts


@lru_cache(maxsize=4096)
def _number(file: str, code: CodeType) -> int:
    """Return how many functions of the same name come before this one in its source file.

    That tells two lambdas apart. Bytecode would too, but it differs between Python versions.
    """
    name, place = _COMPREHENSIONS.sub("", code.co_qualname), _place(code)
    places = sorted({at for other, at in _functions_in(file) if other == name})
    return places.index(place) if place in places else 0


def _place(code: CodeType) -> tuple[int, int]:
    """Return the first line, and for a lambda, which may share it, the column where it ends."""
    ends = [end or 0 for *_, end in code.co_positions()] if code.co_name == "<lambda>" else [0]
    return code.co_firstlineno, max(ends)


@lru_cache(maxsize=256)
def _functions_in(file: str) -> list[tuple[str, tuple[int, int]]]:
    def below(code: CodeType) -> Iterator[CodeType]:
        for inner in code.co_consts:
            if type(inner) is CodeType:
                yield from (inner, *below(inner))

    with suppress(SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
        module = compile("".join(linecache.getlines(file)), file, "exec", dont_inherit=True)
        return [(_COMPREHENSIONS.sub("", c.co_qualname), _place(c)) for c in below(module)]
    return []
