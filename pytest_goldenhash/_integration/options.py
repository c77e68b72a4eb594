"""The keyword arguments that checks share, with their types and defaults."""

import inspect
import os
from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from typing import Any, Generic, TypedDict, TypeVar, cast

from .._diagnosis.factor import FactorName
from .._gate.model import Mode

FilePath = str | os.PathLike[str]
Made = TypeVar("Made")  # What `make` returns.
Method = TypeVar("Method", bound=Callable[..., Any])


class Options(TypedDict, total=False):
    """Of every check that has a baseline."""

    name: str | None
    decimals: int | None
    mode: Mode | None
    stress: bool
    tolerate: Iterable[FactorName] | FactorName


class GeneratedOptions(Options, total=False):
    """Of every check that runs the user's code itself."""

    reset: Callable[[], object] | None
    pack: FilePath | None
    meta: Mapping[str, object] | None


class SimulationOptions(GeneratedOptions, Generic[Made], total=False):
    """Those whose types do not depend on whether there are `inputs`."""

    seed: int
    ticks: int
    every: int
    state: Callable[[Made], object] | None
    systems: Callable[[Made], Any] | None
    save: Callable[[Made], object] | None
    load: Callable[[Any], object] | None
    close: Callable[[Made], object] | None


_DEFAULTS: Options = {"stress": False, "tolerate": ()}  # All others default to None.


def sharing(options: type) -> Callable[[Method], Method]:
    """Make a method's `**options` act as keyword parameters: listed, checked and with defaults."""

    def decorate(method: Method) -> Method:
        signature = inspect.signature(method)
        *own, rest = signature.parameters.values()
        defaults = {name: _DEFAULTS.get(name) for name in options.__annotations__}
        shared = [inspect.Parameter(n, rest.KEYWORD_ONLY, default=v) for n, v in defaults.items()]
        signature = signature.replace(parameters=[*own, *shared])

        @wraps(method)
        def call(*args: Any, **given: Any) -> Any:
            __tracebackhide__ = True
            for name in given.keys() - signature.parameters.keys():
                raise TypeError(f"{method.__name__}() got an unexpected keyword argument {name!r}")
            return method(*args, **defaults | given)

        vars(call)["__signature__"] = signature
        return cast(Method, call)

    return decorate
