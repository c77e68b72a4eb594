"""The jobs that a child process can be asked to do, once its test has reached the check."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeVar

from .._baseline.baseline import Baseline
from .._baseline.extent import Key
from .._runtimes import child
from .._runtimes.barrier.barrier import barrier
from .._runtimes.experiment import Agent, Plan, Reading, Released, Tracing
from .._runtimes.footprint import OF_THIS_CHILD, Footprint
from .._runtimes.plan_runner import PlanRunner
from .._runtimes.tracing.tracer import Tracer
from .._sources.edges import KnownRows
from .._sources.scanning import Scan, scan
from .._sources.source import Output, Source, fresh_rows
from .._system.fake_files import files_of_the_test

Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Job(Generic[Answer]):
    """A task that a child process performs on the code under test, giving an `Answer`."""

    known: KnownRows = field(default_factory=KnownRows, kw_only=True)

    def begin(self) -> Callable[[Source], Answer]:
        """Prepare the child before the test's setup, and return a function that does the job.

        That function is called with the code under test, once the test reaches its check.
        """
        return files_of_the_test()(self.perform)

    def perform(self, source: Source) -> Answer:
        raise NotImplementedError


class AllRows(Job[list[str]]):
    """A job that runs the whole check, and returns a short hash of each chunk, tick or seed."""

    def perform(self, source: Source) -> list[str]:
        return scan(source, "").baseline.marks()


class SavedAt(Job[float]):
    """A job that returns when the saved world that a check reads was last written."""

    def perform(self, source: Source) -> float:
        world: Any = source.make
        return float(world.saved_at())


@dataclass(frozen=True)
class Contents(Job[list[Output]]):
    """A job that generates the chunks, ticks or seeds in `keys`, and returns their data."""

    keys: tuple[Key, ...]
    in_order: bool = False  # The keys that the scan has before them are produced too.
    released: Released | None = None  # In a pinned child, the settings for this job.

    def begin(self) -> Callable[[Source], list[Output]]:
        if self.released is not None:
            child.draw_afresh(os.urandom(16))
            child.begin(self.released, made_up=False, placebo=0, watch="")
        return super().begin()

    def perform(self, source: Source) -> list[Output]:
        chosen, order = dict.fromkeys(self.keys, ""), list(self.keys)
        if self.in_order:
            order = list(source.extent.in_order())
            order = order[: 1 + max(map(order.index, chosen.keys() & order), default=0)]
        with source.serial().open() as instance:
            made = instance.produce(order, chosen.get)
            return [Output(each.key, each.row, each.content) for each in made if each.content]


@dataclass(frozen=True)
class Rescan(Job[Scan]):
    """A job that runs the whole check, and compares its output with the baseline `expected`.

    `relabel`, if given, renames classes and fields in the output before it is hashed.
    """

    __eq__, __hash__ = object.__eq__, object.__hash__
    expected: Baseline
    relabel: Callable[[Any], Any] | None = None

    def perform(self, source: Source) -> Scan:
        source = replace(source, rules=replace(source.rules, relabel=self.relabel))
        return scan(source, "", expected=self.expected, ask_again=False)


@dataclass(frozen=True, eq=False)
class OldScan(Job[tuple[Scan, list[str]]]):
    """A job that does `rescan` in old code, and also returns the files that it took from today.

    Those are the files outside the project that the test read, and that this run had written.
    """

    __eq__, __hash__ = object.__eq__, object.__hash__
    rescan: Rescan

    def begin(self) -> Callable[[Source], tuple[Scan, list[str]]]:
        perform, earlier = self.rescan.begin(), len(barrier.fresh_reads)
        return lambda source: (perform(source), barrier.fresh_reads[earlier:])


@dataclass(frozen=True)
class Trace(Job[Footprint]):
    """A job that generates output, and returns the functions and files that were used for it.

    `keys` are the chunks, ticks or seeds to generate, or None for all. The child process must have
    been started with recording on.
    """

    keys: tuple[Key, ...] | None
    watched: tuple[str, ...]  # A program might read these.

    def perform(self, source: Source) -> Footprint:
        with OF_THIS_CHILD.watching(self.watched if source.program else ()):
            fresh_rows(source.serial(), self.keys)
        return OF_THIS_CHILD.footprint()


@dataclass(frozen=True)
class Experiment(Job[Reading]):
    """A job that runs the code under test as `plan` says, with nondeterminism controlled.

    The sources of nondeterminism in `released`, such as the clock, vary. The others are held fixed.
    """

    plan: Plan
    released: Released = field(default_factory=Released)
    agent: Agent | None = None
    made_up: bool = False  # As in `Pinning`.
    placebo: int = 0
    watch: str = ""  # The lever whose `watch` is on.
    tracing: Tracing | None = None
    secret: bytes = b""  # It replaces that of the child's pins, to give other random numbers.

    def begin(self) -> Callable[[Source], Reading]:
        if self.secret:
            child.draw_afresh(self.secret)
        child.begin(self.released, self.made_up, self.placebo, self.watch)
        if tracer := self.tracing and Tracer(self.tracing):
            tracer.start()
        return lambda source: PlanRunner(source, self.agent, tracer).follow(self.plan)
