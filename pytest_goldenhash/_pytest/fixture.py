"""Defines `GoldenHash`, the fixture's type, whose methods compare output with recorded hashes."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator, Mapping
from concurrent.futures import Executor
from copy import copy
from functools import wraps
from inspect import signature
from typing import TYPE_CHECKING, Any, Generic, Self, TypedDict, TypeVar, Unpack, cast, overload

import pytest

from .._baseline.baseline import Format
from .._check import sources
from .._check.options import (
    CENTER,
    RADIUS,
    SEED,
    SEEDS,
    TICKS,
    Exclude,
    FilePath,
    Inputs,
    Mode,
    Options,
    Tol,
    Tolerate,
)
from .._hashing.encode import digest
from .._result import Result
from .calls import Calls, require_a_mode
from .defaults import combined

__tracebackhide__ = True
Made = TypeVar("Made")  # What `make` returns.
Method = TypeVar("Method", bound=Callable[..., Any])
Indirect = Iterator[Any] | AsyncIterator[Any] | Awaitable[Any]  # `make` may yield or be async.
_ARGUMENTS: dict[str, tuple[str, ...]] = {}  # Those of each `check_` method, by its name.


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
    rollback: int | None
    reset: Callable[[], object] | None
    close: Callable[[Made], object] | None
    decimals: int | None
    atol: Tol
    rtol: Tol
    variant: str | None
    exclude: Exclude
    mode: Mode | None
    stress: bool
    tolerate: Tolerate
    pack: FilePath | None
    meta: Mapping[str, object] | None


class _Defaults(_Simulation[Any], total=False):
    """The keywords that `with_defaults` accepts, which are those of all the `check_` methods."""

    seeds: int | Iterable[int | str]
    radius: int
    center: tuple[int, int]
    chunks: Iterable[Iterable[int]] | None
    cover: int | None
    axes: str | None
    fold: Mapping[str, str] | None
    threads: int
    processes: int | None
    executor: Executor | None
    format: Format | None
    deep: bool
    step: Callable[..., object] | None
    inputs: Inputs


def _takes_defaults(method: Method) -> Method:
    """Wrap a `check_` method to apply `with_defaults`, and to give a hint for unknown keywords."""
    taken = _ARGUMENTS[method.__name__] = tuple(signature(method).parameters)[1:]

    @wraps(method)
    def call(self: "GoldenHash", /, *args: Any, **given: Any) -> Any:
        for name in given:
            if name not in taken:
                raise _wrong_argument(method.__name__, name)
        if not self._defaults:
            return method(self, *args, **given)
        arguments, for_this_call = combined([*self._defaults, given], taken), copy(self)
        for_this_call._defaulted = frozenset(arguments.keys() - given.keys())
        return method(for_this_call, *args, **arguments)

    return cast(Method, call)


def _wrong_argument(method: str, name: str) -> TypeError:
    from .misspellings import wrong_argument

    return wrong_argument(
        method, name, _ARGUMENTS | {"with_defaults": sorted(_Defaults.__optional_keys__)}
    )


class GoldenHash:
    """The type of the `goldenhash` fixture, whose methods compare output with its baseline.

    A check that passes returns a `Result`, and any other raises `GoldenHashFailure`. A wrong
    argument raises TypeError or ValueError.

    Args:
        item: The test that makes the checks. The fixture passes it.
    """

    def __init__(self, item: pytest.Item) -> None:
        self._calls = Calls(item)
        self._defaults: tuple[Mapping[str, Any], ...] = ()  # One for each `with_defaults`.
        self._defaulted = frozenset[str]()  # The arguments of the present call that are defaults.

    @_takes_defaults
    def check_world(
        self,
        make: Callable[[Any], Made],
        *,
        name: str | None = None,
        seed: int | str = SEED,
        radius: int = RADIUS,
        center: tuple[int, int] = CENTER,
        chunks: Iterable[Iterable[int]] | None = None,
        cover: int | None = None,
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
        atol: Tol = None,
        rtol: Tol = None,
        variant: str | None = None,
        exclude: Exclude = (),
        mode: Mode | None = None,
        stress: bool = False,
        tolerate: Tolerate = (),
        pack: FilePath | None = None,
        meta: Mapping[str, object] | None = None,
    ) -> Result:
        """Generate the chunks of a world, and compare their hashes with the baseline.

        Args:
            make: A class or function that builds a generator from a seed. The generator has
                `generate(cx, cz)`, or is callable in that way.
            name: The baseline's name, under which several tests can share it. By default the
                baseline belongs to this test.
            seed: The integer or text that is passed to `make`.
            radius: How many chunks the square reaches to each side of `center`, up to 512. With
                `cover` it bounds the candidates, and is 1,000 by default.
            center: The chunk in the middle of the square.
            chunks: The chunks to generate in place of a square, as pairs or triples. With `cover`
                they are the candidates.
            cover: Check only so many chunks. A capture picks those that cover the most content,
                from 32 candidates for each, and the baseline records which.
            axes: How plain arrays are indexed, such as "zx". It affects only reports and pictures.
            fold: Names to hash as another name, such as `{"*_leaves": "air"}`.
            threads: How many threads share one generator.
            processes: How many processes generate chunks, each with its own generator.
            executor: A `concurrent.futures.Executor` of your own that generates the chunks.
            reset: A function that clears what a fresh start cannot, such as a cache on disk.
            close: A function that is called with each thing that `make` built, once it is done
                with.
            format: "native" or "iris". By default a file keeps its format, and a new one is native.
            deep: Also dump every chunk as text.
            decimals: Round each float to so many decimal places before it is hashed.
            atol: The absolute noise to allow in floats: a number, a pair of the noise that must
                pass and the change that must fail, or a mapping from fields to those.
            rtol: The noise to allow relative to each float's size, in the same forms as `atol`.
            variant: A label that gives this kind of machine a baseline of its own.
            exclude: The names, paths or classes to leave out of the hash.
            mode: "verify", "capture" or "auto", in place of the command line's mode.
            stress: Run every experiment for nondeterminism, even if the check passes.
            tolerate: The causes of nondeterminism to accept, such as `["order"]`.
            pack: A file or folder of inputs. A mismatch says whether it has changed.
            meta: Facts to record in the baseline. They are not hashed.
        """
        options = Options(
            name=name,
            seed=seed,
            radius=radius,
            center=center,
            chunks=chunks,
            cover=cover,
            axes=axes,
            fold=fold,
            threads=threads,
            processes=processes,
            executor=executor,
            reset=reset,
            close=close,
            format=format,
            deep=deep,
            decimals=decimals,
            atol=atol,
            rtol=rtol,
            variant=variant,
            exclude=exclude,
            mode=mode,
            stress=stress,
            tolerate=tolerate,
            pack=pack,
            meta=meta,
        )
        return self._calls.check(sources.world(make, options), options, self._defaulted)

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
    @_takes_defaults
    def check_simulation(
        self,
        make: Callable[[Any], Any],
        *,
        name: str | None = None,
        seed: int | str = SEED,
        ticks: int = TICKS,
        every: int = 1,
        step: Callable[..., object] | None = None,
        inputs: Inputs = None,
        state: Callable[[Any], object] | None = None,
        systems: Callable[[Any], Any] | None = None,
        until: Callable[[Any], object] | None = None,
        save: Callable[[Any], object] | None = None,
        load: Callable[[Any], object] | None = None,
        rollback: int | None = None,
        reset: Callable[[], object] | None = None,
        close: Callable[[Any], object] | None = None,
        decimals: int | None = None,
        atol: Tol = None,
        rtol: Tol = None,
        variant: str | None = None,
        exclude: Exclude = (),
        mode: Mode | None = None,
        stress: bool = False,
        tolerate: Tolerate = (),
        pack: FilePath | None = None,
        meta: Mapping[str, object] | None = None,
    ) -> Result:
        """Step a simulation, and compare the hashes of its states with the baseline.

        Args:
            make: A class or function that builds a simulation from a seed. The simulation has
                `step()` and `state()`. A generator function that yields each state will do too.
            name: The baseline's name, under which several tests can share it. By default the
                baseline belongs to this test.
            seed: The integer or text that is passed to `make`.
            ticks: How many steps to run. A list of `inputs` sets the default.
            every: Hash the state only after every so many ticks, and at the end.
            step: A function that advances the simulation by one tick, in place of its method.
            inputs: What each step receives: an `InputLog`, its path, a mapping from ticks to
                events, or a list with an entry for each tick.
            state: A function that returns the simulation's state, in place of its method.
            systems: A function that returns the simulation's systems in order. They replace the
                step, and the state is hashed after each.
            until: A function of the simulation. The run ends after the first tick at which it is
                true.
            save: A function that returns a snapshot of the simulation.
            load: A function that builds a simulation from a snapshot. A run that was saved and
                loaded must equal the unbroken run.
            rollback: At every tick, load the state of so many ticks ago and run those ticks again.
                It needs `save` and `load`, or a program that offers them.
            reset: A function that clears what a fresh start cannot, such as a cache on disk.
            close: A function that is called with each thing that `make` built, once it is done
                with.
            decimals: Round each float to so many decimal places before it is hashed.
            atol: The absolute noise to allow in floats: a number, a pair of the noise that must
                pass and the change that must fail, or a mapping from fields to those.
            rtol: The noise to allow relative to each float's size, in the same forms as `atol`.
            variant: A label that gives this kind of machine a baseline of its own.
            exclude: The names, paths or classes to leave out of the hash.
            mode: "verify", "capture" or "auto", in place of the command line's mode.
            stress: Run every experiment for nondeterminism, even if the check passes.
            tolerate: The causes of nondeterminism to accept, such as `["order"]`.
            pack: A file or folder of inputs. A mismatch says whether it has changed.
            meta: Facts to record in the baseline. They are not hashed.
        """
        options = Options(
            name=name,
            seed=seed,
            ticks=ticks,
            every=every,
            step=step,
            inputs=inputs,
            state=state,
            systems=systems,
            until=until,
            save=save,
            load=load,
            rollback=rollback,
            reset=reset,
            close=close,
            decimals=decimals,
            atol=atol,
            rtol=rtol,
            variant=variant,
            exclude=exclude,
            mode=mode,
            stress=stress,
            tolerate=tolerate,
            pack=pack,
            meta=meta,
        )
        simulation = sources.simulation(make, options)
        log = None if simulation.inputs is None else digest(simulation.inputs)
        return self._calls.check(simulation, options, self._defaulted, inputs=log)

    @_takes_defaults
    def check_function(
        self,
        function: Callable[[Any], object],
        *,
        name: str | None = None,
        seeds: int | Iterable[int | str] = SEEDS,
        cover: int | None = None,
        reset: Callable[[], object] | None = None,
        decimals: int | None = None,
        atol: Tol = None,
        rtol: Tol = None,
        variant: str | None = None,
        exclude: Exclude = (),
        mode: Mode | None = None,
        stress: bool = False,
        tolerate: Tolerate = (),
        pack: FilePath | None = None,
        meta: Mapping[str, object] | None = None,
    ) -> Result:
        """Call a function with each seed, and compare the results' hashes with the baseline.

        Args:
            function: A function of one seed. It returns anything that `digest` takes.
            name: The baseline's name, under which several tests can share it. By default the
                baseline belongs to this test.
            seeds: The seeds, or a number N for the first N seeds from 0.
            cover: Check only so many seeds. A capture picks those that cover the most content,
                from `seeds` or else from 16 candidates for each, and the baseline records which.
            reset: A function that clears what a fresh start cannot, such as a cache on disk.
            decimals: Round each float to so many decimal places before it is hashed.
            atol: The absolute noise to allow in floats: a number, a pair of the noise that must
                pass and the change that must fail, or a mapping from fields to those.
            rtol: The noise to allow relative to each float's size, in the same forms as `atol`.
            variant: A label that gives this kind of machine a baseline of its own.
            exclude: The names, paths or classes to leave out of the hash.
            mode: "verify", "capture" or "auto", in place of the command line's mode.
            stress: Run every experiment for nondeterminism, even if the check passes.
            tolerate: The causes of nondeterminism to accept, such as `["order"]`.
            pack: A file or folder of inputs. A mismatch says whether it has changed.
            meta: Facts to record in the baseline. They are not hashed.
        """
        options = Options(
            name=name,
            seeds=seeds,
            cover=cover,
            reset=reset,
            decimals=decimals,
            atol=atol,
            rtol=rtol,
            variant=variant,
            exclude=exclude,
            mode=mode,
            stress=stress,
            tolerate=tolerate,
            pack=pack,
            meta=meta,
        )
        return self._calls.check(sources.function(function, options), options, self._defaulted)

    @_takes_defaults
    def check_value(
        self,
        value: object,
        *,
        name: str | None = None,
        decimals: int | None = None,
        atol: Tol = None,
        rtol: Tol = None,
        variant: str | None = None,
        exclude: Exclude = (),
        mode: Mode | None = None,
        stress: bool = False,
        tolerate: Tolerate = (),
    ) -> Result:
        """Compare the hash of one value with the baseline.

        Args:
            value: Anything that `digest` takes, except None.
            name: The baseline's name, under which several tests can share it. By default the
                baseline belongs to this test.
            decimals: Round each float to so many decimal places before it is hashed.
            atol: The absolute noise to allow in floats: a number, a pair of the noise that must
                pass and the change that must fail, or a mapping from fields to those.
            rtol: The noise to allow relative to each float's size, in the same forms as `atol`.
            variant: A label that gives this kind of machine a baseline of its own.
            exclude: The names, paths or classes to leave out of the hash.
            mode: "verify", "capture" or "auto", in place of the command line's mode.
            stress: Run every experiment for nondeterminism, even if the check passes.
            tolerate: The causes of nondeterminism to accept, such as `["order"]`.
        """
        options = Options(
            name=name,
            decimals=decimals,
            atol=atol,
            rtol=rtol,
            variant=variant,
            exclude=exclude,
            mode=mode,
            stress=stress,
            tolerate=tolerate,
        )
        return self._calls.check(sources.value(value, options), options, self._defaulted)

    @_takes_defaults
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
        """Check that each seed gives the same output again, and that seeds give different output.

        No baseline is used.

        Args:
            make: A class or function of the seed, as for a world, a simulation or a function.
            seeds: The seeds, or how many to try. Those include 0, a negative seed and large ones.
            ticks: How many steps a simulation runs. The default is 20.
            radius: How many chunks of a world are generated to each side of the origin. The default
                is 1.
            step: A function that advances the simulation by one tick, in place of its method.
            state: A function that returns the simulation's state, in place of its method.
            close: A function that is called with each thing that `make` built, once it is done
                with.
            exclude: The names, paths or classes to leave out of the hash.
        """
        options = Options(step=step, state=state, close=close, exclude=exclude)
        self._calls.seeds(make, options, self._defaulted, seeds, ticks, radius)

    def with_defaults(self, **options: Unpack[_Defaults]) -> Self:
        """Return a fixture with the same methods, and with these defaults for their arguments.

        A method ignores a default that it does not take. An argument of a call replaces the default
        of its name, and any default that cannot go with it: `decimals` replaces `atol`. A default
        `exclude` or tolerance may match nothing in a check.

        Args:
            options: Any keyword arguments of the `check_` methods.
        """
        for name, value in options.items():
            if name not in _Defaults.__optional_keys__:
                raise _wrong_argument("with_defaults", name)
            if isinstance(value, Iterator):
                raise TypeError(f"{name} must be a list: the first check would use up an iterator")
        require_a_mode(options.get("mode"))
        other = copy(self)  # It shares `_calls`, so that checks are numbered across the two.
        other._defaults = (*self._defaults, options)
        return other

    if not TYPE_CHECKING:  # A type checker would take any name to exist.

        def __getattr__(self, name: str) -> Any:
            if name.startswith("_"):  # Python and pytest probe for such names.
                raise AttributeError(name)
            from .misspellings import wrong_method

            raise wrong_method(name, [*_ARGUMENTS, "with_defaults"])
