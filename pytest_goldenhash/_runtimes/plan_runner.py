"""Builds and runs the code under test in a child process, following a list of `Step`s."""

import sys
import threading
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial

from .._baseline.extent import Key
from .._sources.aborting import Aborted, WrongWorld
from .._sources.programs import Program
from .._sources.source import Instance, Output, Source, fresh_rows
from .._system.fake_files import files_of_the_test
from .agents.link import Link
from .barrier.barrier import barrier
from .experiment import Agent, Reading, Run, Step
from .pins.pin import Scope, Scopes, installed, scopes, seeds_in_hand, start_all
from .python.threads import Jostle
from .runtime import RUNTIMES
from .tracing.snapshot import Snapshot
from .tracing.tracer import Tracer
from .tracing.watch import watch

_WATCH_SECONDS = 10.0


class PlanRunner:
    def __init__(self, source: Source, agent: Agent | None, tracer: Tracer | None) -> None:
        self.link: Link | None = None
        if agent and isinstance(source.make, Program):
            self.link = Link(agent, source.make, RUNTIMES[agent.runtime].served)
        self.as_asked, self.source, self.tracer = source, source.serial(), tracer
        self.places = {key: place for place, key in enumerate(source.extent.in_order())}
        self.start = scopes.current()
        # These two are by `Step.second`.
        self.built: dict[bool, tuple[Instance, Scope]] = {}
        self.closers = {False: ExitStack(), True: ExitStack()}
        self.snapshot: Snapshot | None = None
        self.runs: list[Run] = []
        self.carriers: list[str] = []

    def follow(self, plan: Sequence[Step]) -> Reading:
        error = ""
        try:
            with files_of_the_test(), self.closers[False]:
                for step in plan:
                    if step.needs_barrier and not barrier.is_confined:
                        continue
                    if step.second:  # With its other seed, it may write to other files.
                        with suppress(Aborted, WrongWorld), barrier.keeping_older_files():
                            self._take(step)
                    else:
                        self._take(step)
        except (Aborted, WrongWorld) as raised:
            error = str(raised)
        log, check_line = self.tracer.finish() if self.tracer else ([], ())
        agent_error = self.link.close() if self.link else ""
        return Reading(
            tuple(self.runs),
            error,
            {pin.name: pin.touched.copy() for pin in installed},
            {pin.name: pin.early for pin in installed},
            tuple(pin.name for pin in installed if pin.was_used()),
            tuple(self.carriers),
            tuple(watch.sites.copy()),
            tuple(log),
            check_line,
            seeds_in_hand.copy(),
            agent_error,
        )

    def _take(self, step: Step) -> None:
        if self.tracer is not None:
            self.tracer.paused = step.second
        if step.do == "scan":
            source = self.link.attached(self.as_asked) if self.link else self.as_asked
            self.runs.append(Run(fresh_rows(source), {}))
        elif step.do == "build":
            self._build(step)
        elif step.do == "vary":
            for pin in installed:
                pin.setting = step.setting if pin.name in step.names else pin.setting
        elif step.do == "mark":
            self._mark(step.names)
        elif step.do == "undo":
            assert self.snapshot is not None
            self.carriers = self.snapshot.undo(step.names)
        elif step.second in self.built:
            with self.closers[True]:  # A second instance is run only once.
                self._run(step)

    def _mark(self, watched: Sequence[str]) -> None:
        subjects = [instance.subject for instance, _ in self.built.values()]
        self.snapshot = Snapshot([*subjects, *filter(callable, vars(self.source).values())])
        for name in watched:
            watch.follow("changed", partial(self.snapshot.changes, name))
        if watched:
            watch.start(_WATCH_SECONDS)

    def _build(self, step: Step) -> None:
        self.closers[step.second].close()
        self.built.pop(step.second, None)
        source, scope = self.source, self.start
        if source.can_rebuild:
            Scopes.builds += 1
            Scopes.phase = 1
            source, scope = source.reseeded(step.number), Scope("make", start=1.0)
            scopes.enter(scope)
            start_all()
            source = self.link.attached(source, lends=step.second) if self.link else source
        self.built[step.second] = self.closers[step.second].enter_context(source.open()), scope

    def _run(self, step: Step) -> None:
        instance, scope = self.built[step.second]
        keys = step.keys or list(self.places)
        used = [self.start, scope]
        Scopes.phase = 2
        if step.do == "race":
            rows = self._race(instance, keys, step.number, used)
        elif self.source.extent.any_order:
            rows = {key: self._in_own_scope(instance, key, used) for key in keys}
        else:
            scopes.enter(scope)
            rows = {output.key: self._row(output) for output in instance.produce(keys)}
        if not step.second:
            trails = {scope.name: dict(scope.trail) for scope in used}
            self.runs.append(Run(rows, trails))

    def _in_own_scope(self, instance: Instance, key: Key, used: list[Scope]) -> str:
        scope = Scope(str(key), start=1.1 + 0.01 * self.places.get(key, 0))
        used.append(scope)
        scopes.enter(scope)
        (output,) = instance.produce([key])
        return self._row(output)

    def _row(self, output: Output) -> str:
        if self.tracer is not None:
            self.tracer.output()
        return output.row

    def _race(
        self, instance: Instance, keys: Sequence[Key], threads: int, used: list[Scope]
    ) -> dict[Key, str]:
        waiting = deque([*keys, *[None] * threads])  # Each thread ends at a None.
        rows: dict[Key, str] = {}
        together = threading.Barrier(threads)
        jostle = Jostle(len(self.runs))

        def work(_: int) -> None:
            together.wait()  # What is set up lazily can race only on its first use.
            jostle.start()
            while (key := waiting.popleft()) is not None:
                rows[key] = self._in_own_scope(instance, key, used)

        usual = sys.getswitchinterval()
        try:
            with ThreadPoolExecutor(threads) as pool:
                list(pool.map(work, range(threads)))
        finally:
            sys.setswitchinterval(usual)
        return rows  # In the order that they were finished.
