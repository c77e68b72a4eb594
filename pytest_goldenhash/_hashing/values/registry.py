"""Classes that say for themselves what their content is, or for which the user has said it."""

from collections.abc import Callable
from operator import methodcaller
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")
REGISTERED: dict[type, Callable[[Any], object]] = {}
_BASIC = (object, type(None), bool, int, float, str, bytes, list, tuple, dict, set, frozenset)
_OWN_METHOD = methodcaller("__goldenhash__")


def register(cls: type[T], function: Callable[[T], object]) -> None:
    """Hash each instance of `cls`, and of its subclasses, as `function(instance)`."""
    if not isinstance(cls, type):
        raise TypeError(f"cls must be a class, not a {type(cls).__name__} instance")
    if not callable(function):
        raise TypeError(f"function must be callable, not a {type(function).__name__}")
    if cls in (*_BASIC, np.ndarray) or cls.__module__.startswith("pytest_goldenhash."):
        raise ValueError(f"the digest of {cls.__name__} is fixed; register a subclass of it")
    REGISTERED[cls] = function


def declared_content(kind: type) -> Callable[[Any], object] | None:
    """The function that gives an instance's content: that of the nearest class that has one."""
    for base in kind.__mro__ if REGISTERED else ():
        if base in REGISTERED:
            return REGISTERED[base]
        if "__goldenhash__" in vars(base):
            break
    return _OWN_METHOD if hasattr(kind, "__goldenhash__") else None
