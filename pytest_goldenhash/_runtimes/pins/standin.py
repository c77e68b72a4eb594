"""Replacing a function so that code which stores, compares or pickles it cannot tell."""

import operator
import pkgutil
import sys
from collections.abc import Callable
from typing import Any


class StandIn(staticmethod):  # type: ignore[type-arg]
    """Like a built-in function, and unlike a Python one, it is not bound when kept in a class."""

    def __new__(cls, function: Callable[..., Any], *_: object) -> "StandIn":
        return super().__new__(cls, function)  # type: ignore[call-arg]

    def __init__(self, function: Callable[..., Any], real: Any, home: str, name: str) -> None:
        super().__init__(function)
        vars(self).update(
            real=real, __module__=home, __name__=name, __qualname__=name, __doc__=real.__doc__
        )

    def __get__(self, instance: object, owner: type | None = None) -> "StandIn":
        return self

    def __getattr__(self, name: str) -> Any:
        return getattr(self.real, name)

    def __eq__(self, other: object) -> bool:
        return other is self or bool(other == self.real)

    def __hash__(self) -> int:
        return int(self.real.__hash__())

    def __repr__(self) -> str:
        return repr(self.real)

    def __reduce__(self) -> tuple[Any, ...]:
        # Not by name: pickle is native code, to which a module may show the real function.
        return operator.getitem, (_Namespace(self.__module__), self.__name__)

    def __copy__(self) -> "StandIn":
        return self


class _Namespace:
    """Pickles as the variables of a module."""

    def __init__(self, module: str) -> None:
        self.module = module

    def __reduce__(self) -> tuple[Any, ...]:
        return pkgutil.resolve_name, (f"{self.module}:__dict__",)


def replace(module: str, name: str, function: Callable[..., Any]) -> StandIn:
    home = sys.modules[module]
    standin = StandIn(function, getattr(home, name), module, name)
    setattr(home, name, standin)
    return standin
