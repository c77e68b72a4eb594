"""The `goldenhash` fixture."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from typing import Any, Literal

import pytest

from .._baseline import files, naming
from .._gate import arguments
from .._gate.model import Check
from .._gate.seeds import judge_seeds
from .._hashing.encode import digest
from .._hashing.numbers import check_decimals
from .._result import PASSING, GoldenHashFailure, Record, Result
from .._sources.inputs import InputLog
from .._sources.source import Source
from .._sources.value import Value
from .._system.fake_files import real_files
from .run import JOB, RUN

Mode = Literal["verify", "capture", "auto"]
FilePath = str | os.PathLike[str]


class GoldenHash:
    """Each method raises `GoldenHashFailure` unless its check passes."""

    def __init__(self, item: pytest.Item) -> None:
        self._item = item
        self._run = item.config.stash[RUN]
        # They belong to the fixture, so a rerun of the test counts from the start again.
        self._checks = 0
        self._unnamed: Counter[str] = Counter()
        self._uses: Counter[str] = Counter()

    def check_world(
        self,
        make: Callable[[int], Any],
        *,
        name: str | None = None,
        seed: int = 1337,
        radius: int = 8,
        center: tuple[int, int] = (0, 0),
        threads: int = 1,
        processes: int | None = None,
        executor: Executor | None = None,
        reset: Callable[[], object] | None = None,
        pack: FilePath | None = None,
        meta: Mapping[str, object] | None = None,
        format: Literal["native", "iris"] | None = None,
        deep: bool = False,
        decimals: int | None = None,
        mode: Mode | None = None,
        stress: bool = False,
        tolerate: Iterable[str] = (),
    ) -> Result:
        """Generate the chunks within `radius` of `center` with `make(seed)`, and check them."""
        __tracebackhide__ = True
        world = arguments.world(
            make,
            seed=seed,
            radius=radius,
            center=center,
            threads=threads,
            processes=processes,
            executor=executor,
            reset=reset,
            format=format,
            decimals=decimals,
        )
        deep = arguments.flag("deep", deep) or self._run.settings.deep
        return self._check(
            world, name, mode, stress, tolerate, pack, meta, format=format, deep=deep
        )

    def check_simulation(
        self,
        make: Callable[[int], Any],
        *,
        name: str | None = None,
        seed: int = 1337,
        ticks: int = 1000,
        every: int = 1,
        step: Callable[..., object] | None = None,
        state: Callable[[Any], object] | None = None,
        systems: Callable[[Any], Any] | None = None,
        inputs: InputLog | Mapping[int, Sequence[Any]] | FilePath | None = None,
        save: Callable[[Any], object] | None = None,
        load: Callable[[Any], object] | None = None,
        reset: Callable[[], object] | None = None,
        pack: FilePath | None = None,
        meta: Mapping[str, object] | None = None,
        decimals: int | None = None,
        mode: Mode | None = None,
        stress: bool = False,
        tolerate: Iterable[str] = (),
    ) -> Result:
        """Step `make(seed)` for `ticks` ticks, and check its state along the way."""
        __tracebackhide__ = True
        simulation = arguments.simulation(
            make,
            seed=seed,
            ticks=ticks,
            every=every,
            inputs=inputs,
            decimals=decimals,
            step=step,
            state=state,
            systems=systems,
            save=save,
            load=load,
            reset=reset,
        )
        log = None if simulation.inputs is None else digest(simulation.inputs)
        return self._check(simulation, name, mode, stress, tolerate, pack, meta, inputs=log)

    def check_value(
        self,
        value: object,
        *,
        name: str | None = None,
        decimals: int | None = None,
        mode: Mode | None = None,
        stress: bool = False,
        tolerate: Iterable[str] = (),
    ) -> Result:
        """Check anything that `digest` takes."""
        __tracebackhide__ = True
        return self._check(Value(value, check_decimals(decimals)), name, mode, stress, tolerate)

    def check_seeds(
        self,
        make: Callable[[int], Any],
        *,
        seeds: int | Iterable[int] = 100,
        ticks: int | None = None,
        radius: int | None = None,
        step: Callable[..., object] | None = None,
        state: Callable[[Any], object] | None = None,
    ) -> None:
        """Check that each seed repeats and that seeds differ. It needs no baseline."""
        __tracebackhide__ = True
        verdict = judge_seeds(self._test_name(), make, seeds, ticks, radius, step, state)
        self._checks += 1
        job = self._item.config.stash.get(JOB, None)
        if job is None or not job.reruns_a_check:
            with real_files():
                record = self._run.worker.report(self._item, verdict, self._checks)
            self._conclude(record)

    def _check(
        self,
        source: Source,
        name: str | None,
        mode: str | None,
        stress: bool,
        tolerate: Iterable[str],
        pack: object = None,
        meta: object = None,
        **rest: Any,
    ) -> Result:
        __tracebackhide__ = True
        settings = self._run.settings
        with real_files():
            name, relative = self._place(name, source)
        check = Check(
            source,
            name,
            relative,
            arguments.choice("mode", mode, arguments.MODES) or settings.mode,
            forced=mode is not None,
            pack=arguments.pack_of(pack),
            meta=arguments.meta_of(meta),
            stress=arguments.flag("stress", stress) or settings.stress,
            tolerate=arguments.factors_of(tolerate),
            **rest,
        )
        self._checks += 1
        self._uses[relative] += 1
        job = self._item.config.stash.get(JOB, None)
        use = self._uses[relative]
        with real_files():
            if job is not None and job.reruns_a_check:
                return job.meet(self._item, check, use, settings.golden / relative)
            record = self._run.worker.check(self._item, check, self._checks, use)
        return self._conclude(record)

    def _conclude(self, record: Record) -> Result:
        __tracebackhide__ = True
        path = None if record.relative is None else self._run.settings.golden / record.relative
        result = Result(record.status, record.entry["combined"], path)
        # --goldenhash-workers compares counts with each other, so it can do without a baseline.
        excused = record.status == "missing" and JOB in self._item.config.stash
        if record.status not in PASSING and not excused:
            raise GoldenHashFailure(record.text, result)
        return result

    def _place(self, name: str | None, source: Source) -> tuple[str, str]:
        """The check's name, and its baseline below the golden folder."""
        identity = source.identity()
        if name is not None:
            name = arguments.name_of(name)
            relative = str(naming.relative_path(name, identity, None))
            return name, files.locate(self._run.settings.golden, relative, name)
        ending = naming.ending(identity)
        self._unnamed[ending] += 1
        name = self._test_name() + (f"#{n}" if (n := self._unnamed[ending]) > 1 else "")
        module = os.path.relpath(self._item.path, self._item.config.rootpath).replace(os.sep, "/")
        return name, str(naming.relative_path(name, identity, module))

    def _test_name(self) -> str:
        classes = [node.name for node in self._item.listchain() if isinstance(node, pytest.Class)]
        name = ".".join([*classes, self._item.name])
        return name if len(name) <= 900 else f"{name[:800]}...{digest(name)[:16]}"
