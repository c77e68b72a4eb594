"""The `goldenhash` fixture."""

import os
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator, Mapping
from concurrent.futures import Executor
from typing import Any, Generic, TypedDict, TypeVar, Unpack, overload

import pytest

from .._baseline.model import Format
from .._check import arguments, sources
from .._check.arguments import CENTER, RADIUS, TICKS
from .._check.model import Mode
from .._hashing.encode import digest
from .._result import Result
from .._runtimes.lever import FactorName
from .._sources.function import Value
from .._sources.inputs import InputLog
from .calls import Calls

__tracebackhide__ = True
Made = TypeVar("Made")  # What `make` returns.
FilePath = str | os.PathLike[str]
Bounds = float | tuple[float, float]
Atol = Bounds | Mapping[str, Bounds] | None
Exclude = Iterable[str | type]
Tolerate = Iterable[FactorName] | FactorName
Inputs = InputLog | Mapping[int, Iterable[Any]] | Iterable[Any] | FilePath | None
Indirect = Iterator[Any] | AsyncIterator[Any] | Awaitable[Any]  # It is not the simulation itself.


class _Simulation(TypedDict, Generic[Made], total=False):
    """The arguments that the overloads of `check_simulation` share."""

    name: str | None
    seed: int | str
    ticks: int
    every: int
    state: Callable[[Made], object] | None
    systems: Callable[[Made], Any] | None
    until: Callable[[Made], object] | None
    save: Callable[[Made], object] | None
    load: Callable[[Any], object] | None
    reset: Callable[[], object] | None
    close: Callable[[Made], object] | None
    decimals: int | None
    atol: Atol
    variant: str | None
    exclude: Exclude
    mode: Mode | None
    stress: bool
    tolerate: Tolerate
    pack: FilePath | None
    meta: Mapping[str, object] | None


class GoldenHash:
    """Each method raises `GoldenHashFailure` unless its check passes."""

    def __init__(self, item: pytest.Item) -> None:
        self._calls = Calls(item)

    def check_world(
        self,
        make: Callable[[Any], Made],
        *,
        name: str | None = None,
        seed: int | str = 1337,
        radius: int = RADIUS,
        center: tuple[int, int] = CENTER,
        chunks: Iterable[Iterable[int]] | None = None,
        axes: str | None = None,
        fold: Mapping[str, str] | None = None,
        threads: int = 1,
        processes: int | None = None,
        executor: Executor | None = None,
        reset: Callable[[], object] | None = None,
        close: Callable[[Made], object] | None = None,
        format: Format | None = None,
        deep: bool = False,
        decimals: int | None = None,
        atol: Atol = None,
        variant: str | None = None,
        exclude: Exclude = (),
        mode: Mode | None = None,
        stress: bool = False,
        tolerate: Tolerate = (),
        pack: FilePath | None = None,
        meta: Mapping[str, object] | None = None,
    ) -> Result:
        """Generate `chunks`, or those within `radius` of `center`, with `make(seed)`."""
        given = _given(locals())
        return self._calls.check(sources.world(make, **given), given)

    @overload
    def check_simulation(
        self,
        make: Callable[[Any], Indirect],
        *,
        step: Callable[..., object] | None = None,
        inputs: Inputs = None,
        **options: Unpack[_Simulation[Any]],
    ) -> Result: ...
    @overload
    def check_simulation(
        self,
        make: Callable[[Any], Made],
        *,
        step: Callable[[Made], object] | None = None,
        inputs: None = None,
        **options: Unpack[_Simulation[Made]],
    ) -> Result: ...
    @overload
    def check_simulation(
        self,
        make: Callable[[Any], Made],
        *,
        step: Callable[[Made, Any], object] | None = None,
        inputs: Inputs,
        **options: Unpack[_Simulation[Made]],
    ) -> Result: ...
    def check_simulation(
        self,
        make: Callable[[Any], Any],
        *,
        name: str | None = None,
        seed: int | str = 1337,
        ticks: int = TICKS,
        every: int = 1,
        step: Callable[..., object] | None = None,
        inputs: Inputs = None,
        state: Callable[[Any], object] | None = None,
        systems: Callable[[Any], Any] | None = None,
        until: Callable[[Any], object] | None = None,
        save: Callable[[Any], object] | None = None,
        load: Callable[[Any], object] | None = None,
        reset: Callable[[], object] | None = None,
        close: Callable[[Any], object] | None = None,
        decimals: int | None = None,
        atol: Atol = None,
        variant: str | None = None,
        exclude: Exclude = (),
        mode: Mode | None = None,
        stress: bool = False,
        tolerate: Tolerate = (),
        pack: FilePath | None = None,
        meta: Mapping[str, object] | None = None,
    ) -> Result:
        """Step `make(seed)` for `ticks` ticks, and check its state along the way."""
        given = _given(locals())
        simulation = sources.simulation(make, **given)
        log = None if simulation.inputs is None else digest(simulation.inputs)
        return self._calls.check(simulation, given, inputs=log)

    def check_function(
        self,
        function: Callable[[Any], object],
        *,
        name: str | None = None,
        seeds: Iterable[int | str] = (1337,),
        reset: Callable[[], object] | None = None,
        decimals: int | None = None,
        atol: Atol = None,
        variant: str | None = None,
        exclude: Exclude = (),
        mode: Mode | None = None,
        stress: bool = False,
        tolerate: Tolerate = (),
        pack: FilePath | None = None,
        meta: Mapping[str, object] | None = None,
    ) -> Result:
        """Check what `function(seed)` returns for each of the `seeds`."""
        given = _given(locals())
        return self._calls.check(sources.function(function, **given), given)

    def check_value(
        self,
        value: object,
        *,
        name: str | None = None,
        decimals: int | None = None,
        atol: Atol = None,
        variant: str | None = None,
        exclude: Exclude = (),
        mode: Mode | None = None,
        stress: bool = False,
        tolerate: Tolerate = (),
    ) -> Result:
        """Check anything that `digest` takes."""
        given = _given(locals())
        return self._calls.check(Value(subject=value, rules=arguments.rules_of(given)), given)

    def check_seeds(
        self,
        make: Callable[[Any], Made],
        *,
        seeds: int | Iterable[int | str] = 100,
        ticks: int | None = None,
        radius: int | None = None,
        step: Callable[[Made], object] | None = None,
        state: Callable[[Made], object] | None = None,
        close: Callable[[Made], object] | None = None,
        exclude: Exclude = (),
    ) -> None:
        """Check that each seed repeats and that seeds differ. It needs no baseline."""
        self._calls.seeds(make, _given(locals()))


def _given(names: Mapping[str, Any]) -> dict[str, Any]:
    """Return a method's keyword arguments, given its `locals()`."""
    others = "self", "make", "function", "value"
    return {name: value for name, value in names.items() if name not in others}
