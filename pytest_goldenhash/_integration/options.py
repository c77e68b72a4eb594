"""The keyword arguments of the checks, with their types."""

import inspect
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from functools import wraps
from typing import Any, Generic, Required, TypedDict, TypeVar, cast

from .._baseline.model import Format
from .._diagnosis.factor import FactorName
from .._gate.arguments import DEFAULTS
from .._gate.model import Mode
from .._sources.inputs import InputLog

FilePath = str | os.PathLike[str]
Made = TypeVar("Made")  # What `make` returns.
Method = TypeVar("Method", bound=Callable[..., Any])


class Options(TypedDict, total=False):
    """Of every check that has a baseline."""

    name: str | None
    decimals: int | None
    atol: float | Mapping[str, float] | None
    variant: str | None
    exclude: Iterable[str | type]
    mode: Mode | None
    stress: bool
    tolerate: Iterable[FactorName] | FactorName


class CodeOptions(Options, total=False):
    """Of every check that runs the user's code."""

    reset: Callable[[], object] | None
    pack: FilePath | None
    meta: Mapping[str, object] | None


class FunctionOptions(CodeOptions, total=False):
    seeds: Iterable[int | str]


class MakeOptions(CodeOptions, Generic[Made], total=False):
    """Of every check that builds something with `make`."""

    seed: int | str
    close: Callable[[Made], object] | None


class WorldOptions(MakeOptions[Made], total=False):
    radius: int
    center: tuple[int, int]
    chunks: Iterable[Sequence[int]] | None
    axes: str | None
    threads: int
    processes: int | None
    executor: Executor | None
    format: Format | None
    deep: bool


class SimulationOptions(MakeOptions[Made], total=False):
    ticks: int
    every: int
    state: Callable[[Made], object] | None
    systems: Callable[[Made], Any] | None
    until: Callable[[Made], object] | None
    save: Callable[[Made], object] | None
    load: Callable[[Any], object] | None


class WithoutInputs(SimulationOptions[Made], total=False):
    step: Callable[[Made], object] | None
    inputs: None


class WithInputs(SimulationOptions[Made], total=False):
    step: Callable[[Made, Any], object] | None
    inputs: Required[InputLog | Mapping[int, Sequence[Any]] | Iterable[Any] | FilePath | None]


def takes(options: type) -> Callable[[Method], Method]:
    """Make a method's `**options` act as keyword parameters: listed, and checked by name."""

    def decorate(method: Method) -> Method:
        signature = inspect.signature(method)
        *own, rest = signature.parameters.values()
        defaults = {name: DEFAULTS.get(name) for name in options.__annotations__}
        shared = [inspect.Parameter(n, rest.KEYWORD_ONLY, default=v) for n, v in defaults.items()]
        signature = signature.replace(parameters=[*own, *shared])

        @wraps(method)
        def call(*args: Any, **given: Any) -> Any:
            __tracebackhide__ = True
            for name in given.keys() - signature.parameters.keys():
                raise TypeError(f"{method.__name__}() got an unexpected keyword argument {name!r}")
            return method(*args, **given)

        vars(call)["__signature__"] = signature
        return cast(Method, call)

    return decorate
