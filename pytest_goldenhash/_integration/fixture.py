"""The `goldenhash` fixture."""

import os
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, Unpack, get_args, overload

import pytest

from .._baseline import files, naming
from .._gate import arguments, sources
from .._gate.model import Check, Mode
from .._gate.seeds import judge_seeds
from .._hashing.encode import digest
from .._record import CheckRecord
from .._report.text import report
from .._result import GoldenHashFailure, Result
from .._sources.source import Source
from .._sources.value import Value
from .._system.fake_files import real_files
from .checker import checker_of
from .child_run import CHILD_RUN
from .options import FunctionOptions, Made, Options, WithInputs, WithoutInputs, WorldOptions, takes
from .state import STATE, plain_id

Episodes = Iterator[Any] | AsyncIterator[Any]


class GoldenHash:
    """Each method raises `GoldenHashFailure` unless its check passes."""

    def __init__(self, item: pytest.Item) -> None:
        self._item = item
        self._settings = item.config.stash[STATE].settings
        self._child = item.config.stash.get(CHILD_RUN, None)
        # They belong to the fixture, so a rerun of the test counts from the start again.
        self._checks = 0
        self._unnamed: Counter[str] = Counter()
        self._uses: Counter[str] = Counter()

    @takes(WorldOptions)
    def check_world(
        self, make: Callable[[Any], Made], **options: Unpack[WorldOptions[Made]]
    ) -> Result:
        """Generate `chunks`, or those within `radius` of `center`, with `make(seed)`."""
        __tracebackhide__ = True
        deep = arguments.flag("deep", options.get("deep", False)) or self._settings.deep
        return self._check(sources.world(make, **options), options, deep=deep)

    @overload
    def check_simulation(self, make: Callable[[Any], Episodes], **options: Any) -> Result: ...
    @overload
    def check_simulation(
        self, make: Callable[[Any], Made], **options: Unpack[WithoutInputs[Made]]
    ) -> Result: ...
    @overload
    def check_simulation(
        self, make: Callable[[Any], Made], **options: Unpack[WithInputs[Made]]
    ) -> Result: ...
    @overload
    def check_simulation(self, make: Callable[[Any], Awaitable[Any]], **options: Any) -> Result: ...
    @takes(WithInputs)
    def check_simulation(self, make: Any, **options: Any) -> Result:
        """Step `make(seed)` for `ticks` ticks, and check its state along the way."""
        __tracebackhide__ = True
        simulation = sources.simulation(make, **options)
        log = None if simulation.inputs is None else digest(simulation.inputs)
        return self._check(simulation, options, inputs=log)

    @takes(FunctionOptions)
    def check_function(
        self, function: Callable[[Any], object], **options: Unpack[FunctionOptions]
    ) -> Result:
        """Check what `function(seed)` returns for each of the `seeds`."""
        __tracebackhide__ = True
        return self._check(sources.function(function, **options), options)

    @takes(Options)
    def check_value(self, value: object, **options: Unpack[Options]) -> Result:
        """Check anything that `digest` takes."""
        __tracebackhide__ = True
        return self._check(Value(subject=value, rules=arguments.rules_of(options)), options)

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
        exclude: Iterable[str | type] = (),
    ) -> None:
        """Check that each seed repeats and that seeds differ. It needs no baseline."""
        __tracebackhide__ = True
        name, nodeid = self._test_name(), plain_id(self._item.nodeid)
        rest = {"step": step, "state": state, "close": close, "exclude": exclude}
        verdict = judge_seeds(name, make, seeds, ticks, radius, **rest)
        self._checks += 1
        if self._child is None or self._child.server is None:
            record = CheckRecord(verdict, nodeid, self._checks, fingerprint=verdict.combined)
            with real_files():
                checker_of(self._item.config).send(record)
            self._conclude(record)

    def _check(self, source: Source, options: Mapping[str, Any], **rest: Any) -> Result:
        __tracebackhide__ = True
        options = {"name": None, "mode": None, **arguments.DEFAULTS, **options}
        if options.get("variant") is not None:
            source = replace(source, variant=arguments.name_of(options["variant"], "variant"))
        with real_files():
            name, relative = self._place(options["name"], source)
        check = Check(
            source,
            name,
            relative,
            arguments.choice("mode", options["mode"], get_args(Mode)) or self._settings.mode,
            is_named=options["name"] is not None,
            forced=options["mode"] is not None,
            format=arguments.format_of(options.get("format"), source),
            pack=arguments.pack_of(options.get("pack")),
            meta=arguments.meta_of(options.get("meta")),
            stress=arguments.flag("stress", options["stress"]) or self._settings.stress,
            tolerate=arguments.factors_of(options["tolerate"]),
            **rest,
        )
        self._checks += 1
        self._uses[relative] += 1
        use = self._uses[relative]
        with real_files():
            if self._child is not None and self._child.server is not None:
                return self._child.server.meet(check, use, self._settings.golden / relative)
            record = checker_of(self._item.config).check(self._item, check, self._checks, use)
        return self._conclude(record)

    def _conclude(self, record: CheckRecord) -> Result:
        __tracebackhide__ = True
        verdict = record.verdict
        path = None if record.relative is None else self._settings.golden / record.relative
        result = Result(verdict.status, verdict.combined, path)
        # --goldenhash-workers compares counts with each other, so it can do without a baseline.
        if not (verdict.passed or (verdict.status == "missing" and self._child is not None)):
            raise GoldenHashFailure(report(verdict), result)
        return result

    def _place(self, name: str | None, source: Source) -> tuple[str, str]:
        """The check's name, and its baseline below the golden folder."""
        identity = source.identity()
        if name is not None:
            name = arguments.name_of(name)
            relative = str(naming.relative_path(name, identity, None))
            return name, files.locate(self._settings.golden, relative, name)
        ending = naming.ending(identity)
        self._unnamed[ending] += 1
        name = self._test_name() + (f"#{n}" if (n := self._unnamed[ending]) > 1 else "")
        module = os.path.relpath(self._item.path, self._item.config.rootpath).replace(os.sep, "/")
        return name, str(naming.relative_path(name, identity, module))

    def _test_name(self) -> str:
        classes = [node.name for node in self._item.listchain() if isinstance(node, pytest.Class)]
        name = ".".join([*classes, self._item.name])
        return name if len(name) <= 900 else f"{name[:800]}...{digest(name)[:16]}"
