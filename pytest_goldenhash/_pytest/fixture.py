"""The `goldenhash` fixture."""

import os
from collections import Counter
from collections.abc import (
    AsyncIterator,
    Awaitable,
    Callable,
    Iterable,
    Iterator,
    Mapping,
    Sequence,
)
from concurrent.futures import Executor
from dataclasses import replace
from typing import (
    TYPE_CHECKING,
    Any,
    Generic,
    NoReturn,
    Protocol,
    TypedDict,
    TypeVar,
    Unpack,
    get_args,
    overload,
)

import pytest

from .._baseline import files, naming
from .._baseline.model import Format
from .._baseline.ticks import OneValue
from .._check import arguments, sources
from .._check.arguments import CENTER, RADIUS, TICKS
from .._check.model import Check, Mode
from .._check.places import relative, without_root
from .._hashing.encode import digest
from .._rerun.messages import CheckId, Target, Test
from .._result import GoldenHashFailure, Result, Status
from .._runtimes.lever import FactorName
from .._sources.function import Value
from .._sources.inputs import InputLog
from .._sources.source import Source
from .._system.fake_files import real_files
from .nodes import plain_id
from .settings import CHECKS, SETTINGS

if TYPE_CHECKING:
    from .._check.verdict import Verdict

Made = TypeVar("Made")  # What `make` returns.
FilePath = str | os.PathLike[str]
Bounds = float | tuple[float, float]
Atol = Bounds | Mapping[str, Bounds] | None
Exclude = Iterable[str | type]
Tolerate = Iterable[FactorName] | FactorName
Inputs = InputLog | Mapping[int, Sequence[Any]] | Iterable[Any] | FilePath | None
Episodes = Iterator[Any] | AsyncIterator[Any]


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


class _Untyped(_Simulation[Any], total=False):
    """The arguments where the simulation is not what `make` returns."""

    step: Callable[..., object] | None
    inputs: Inputs


class Backend(Protocol):
    """Carries out a test's checks: the `Worker`, or in a child the `Server`."""

    def check(
        self, item: pytest.Item, check: Check, target: Target, ordinal: int
    ) -> tuple[Result, GoldenHashFailure | None]:
        """Return the result, and the failure to raise if there is one."""

    def take_seeds(self, item: pytest.Item, verdict: "Verdict", ordinal: int) -> None: ...


class GoldenHash:
    """Each method raises `GoldenHashFailure` unless its check passes."""

    def __init__(self, item: pytest.Item) -> None:
        self._item, self._settings = item, item.config.stash[SETTINGS]
        self._backend: Backend = item.config.stash[CHECKS]
        # These belong to the fixture, so a retry of the test counts from the start again.
        self._ordinal = 0
        self._earlier: list[tuple[CheckId, Status, str | None]] = []
        self._unnamed: Counter[str] = Counter()
        self._uses: Counter[str] = Counter()

    def check_world(
        self,
        make: Callable[[Any], Made],
        *,
        name: str | None = None,
        seed: int | str = 1337,
        radius: int = RADIUS,
        center: tuple[int, int] = CENTER,
        chunks: Iterable[Sequence[int]] | None = None,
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
        __tracebackhide__ = True
        given = _given(locals())
        deep = arguments.flag("deep", deep) or self._settings.deep
        return self._check(sources.world(make, **given), given, deep=deep)

    @overload
    def check_simulation(
        self, make: Callable[[Any], Episodes], **options: Unpack[_Untyped]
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
    @overload
    def check_simulation(
        self, make: Callable[[Any], Awaitable[Any]], **options: Unpack[_Untyped]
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
        __tracebackhide__ = True
        given = _given(locals())
        simulation = sources.simulation(make, **given)
        log = None if simulation.inputs is None else digest(simulation.inputs)
        return self._check(simulation, given, inputs=log)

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
        __tracebackhide__ = True
        given = _given(locals())
        return self._check(sources.function(function, **given), given)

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
        __tracebackhide__ = True
        given = _given(locals())
        return self._check(Value(subject=value, rules=arguments.rules_of(given)), given)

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
        __tracebackhide__ = True
        given = _given(locals())
        with real_files():  # Most children have no need of these.
            from .._check.seeds import judge_seeds
            from .._check.verdict import Subject
            from .._report.text import report

        subject = Subject(
            OneValue(), self._test_name(), self._settings.places, plain_id(self._item.nodeid)
        )
        verdict = judge_seeds(subject, make, **given)
        self._ordinal += 1
        with real_files():
            self._backend.take_seeds(self._item, verdict, self._ordinal)
        if not verdict.passed:
            result = Result(verdict.status, verdict.combined, None)
            self._raise(GoldenHashFailure(report(verdict), result))

    def _check(self, source: Source, given: Mapping[str, Any], **rest: Any) -> Result:
        __tracebackhide__ = True
        if given["variant"] is not None:
            source = replace(source, variant=arguments.name_of(given["variant"], "variant"))
        with real_files():
            name, path = self._place(given["name"], source)
        check = Check(
            source,
            name,
            path,
            arguments.choice("mode", given["mode"], get_args(Mode)) or self._settings.mode,
            is_named=given["name"] is not None,
            forced=given["mode"] is not None,
            format=arguments.format_of(given.get("format"), source),
            pack=arguments.pack_of(given.get("pack")),
            meta=arguments.meta_of(given.get("meta")),
            stress=arguments.flag("stress", given["stress"]) or self._settings.stress,
            tolerate=arguments.factors_of(given["tolerate"]),
            **rest,
        )
        self._ordinal += 1
        self._uses[path] += 1
        test = Test(plain_id(self._item.nodeid), str(self._item.path))
        target = Target(test, CheckId(path, self._uses[path]), tuple(self._earlier))
        with real_files():
            result, failure = self._backend.check(self._item, check, target, self._ordinal)
        self._earlier.append((target.check, result.status, result.combined))
        if failure is not None:
            self._raise(failure)
        return result

    def _raise(self, failure: GoldenHashFailure) -> NoReturn:
        __tracebackhide__ = True
        vars(failure)["goldenhash_ordinal"] = self._ordinal  # The message may be revised later.
        raise failure

    def _place(self, name: str | None, source: Source) -> tuple[str, str]:
        """Return the check's name, and its baseline's path below the golden folder."""
        identity, places = source.identity(), self._settings.places
        if name is not None:
            name = without_root(arguments.name_of(name), places.root)
            path = str(naming.relative_path(name, identity, None))
            return name, files.locate(places.golden, path, name)
        ending = naming.ending(identity)
        self._unnamed[ending] += 1
        name = self._test_name() + (f"#{n}" if (n := self._unnamed[ending]) > 1 else "")
        return name, str(
            naming.relative_path(name, identity, relative(self._item.path, places.root))
        )

    def _test_name(self) -> str:
        classes = [node.name for node in self._item.listchain() if isinstance(node, pytest.Class)]
        name = without_root(".".join([*classes, self._item.name]), self._settings.places.root)
        return name if len(name) <= 900 else f"{name[:800]}...{digest(name)[:16]}"


def _given(names: Mapping[str, Any]) -> dict[str, Any]:
    """Return a method's keyword arguments, given its `locals()`."""
    others = "self", "make", "function", "value", "__tracebackhide__"
    return {name: value for name, value in names.items() if name not in others}
