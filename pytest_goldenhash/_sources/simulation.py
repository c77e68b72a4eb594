"""Runs a simulation tick by tick and hashes its state. In a generator, each `yield` is a tick."""

import inspect
from collections import deque
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

from .._baseline.baseline import Baseline
from .._baseline.extent import Key
from .._baseline.states import END, State, stages, state_row, systems_row
from .._baseline.ticks import Ticks
from .._hashing.rules import Seen
from .._remark import Remark, remark
from .aborting import Aborted, aborted, call_or_abort
from .idling import IdleWatch
from .inputs import InputLog
from .managed import closed
from .parallel import call
from .source import Instance, Output, Outputs, Source, Wanted, never

_LONG_RUN = 10  # In fewer ticks, it is no surprise if only the first changes the state.
System = tuple[str, Callable[..., object]]  # Its name, and a function that may take the events.
# The tick that was last loaded, and the output of a later one.
Replayed = tuple[int | None, Output]


@dataclass(eq=False)
class Episode:
    """Wraps a Python generator so that it runs as a simulation: each `yield` is a tick's state."""

    generator: Any
    latest: object = None  # What it yielded last.
    returned: object = None

    def advance(self, events: object = None) -> bool:
        """Send `events` to the generator, keep its yield in `latest`, and return False if it ended.

        Raise Aborted if the generator yields None, or ends without ever yielding.
        """
        try:
            if inspect.isasyncgen(self.generator):
                self.latest = call(self.generator.asend, events)
            else:
                self.latest = self.generator.send(events)
        except (StopIteration, StopAsyncIteration) as end:
            if self.latest is None:
                raise Aborted("the generator ended before its first `yield`") from None
            self.returned = getattr(end, "value", None)
            return False
        if self.latest is None:
            raise Aborted("the generator yielded None; yield the state")
        return True

    def close(self) -> None:
        """Close the generator, which runs its `finally` blocks."""
        call(getattr(self.generator, "aclose", None) or self.generator.close)


@dataclass(frozen=True, kw_only=True)
class Simulation(Source):
    """Builds, steps, hashes, saves and loads the user's simulation, for `check_simulation`."""

    root = "state"
    snapshots_can_be_live: ClassVar[bool] = True  # A snapshot may share the live objects.

    extent: Ticks
    step: Callable[..., object] | None = None
    state: Callable[[Any], object] | None = None
    systems: Callable[[Any], Any] | None = None
    until: Callable[[Any], object] | None = None
    inputs: InputLog | list[Any] | None = None  # A list has one entry for each tick.
    save: Callable[[Any], object] | None = None
    load: Callable[[Any], object] | None = None
    rollback: int | None = None  # So many ticks are undone and run again, at every tick.

    @contextmanager
    def open(self) -> Iterator["Running"]:
        with super().open() as built:
            sim = built.subject
            is_generator = inspect.isgenerator(sim) or inspect.isasyncgen(sim)
            if not is_generator or self.step or self.state or self.systems:
                yield Running(self, sim)
                return
            with closed(Episode(sim), Episode.close) as episode:
                if self.restorable:
                    raise Aborted("a generator cannot be saved and loaded; drop save= and load=")
                yield Running(self, episode)

    @property
    def restorable(self) -> bool:
        return self.save is not None

    @contextmanager
    def resumed(self, pause: int, *, run_on: bool) -> Iterator["Running"]:
        """Run to tick `pause`, save, load, and yield the loaded run, ready for the next tick.

        With `run_on`, the saved simulation first runs to its end, which spoils a snapshot that
        shares objects with it.
        """
        with ExitStack() as stack:
            first = stack.enter_context(self.open())
            deque(first.produce([(pause,)]), maxlen=0)
            try:
                data = self.saved(first.subject)
                if run_on and self.snapshots_can_be_live:
                    unhashed = replace(self, extent=Ticks(self.extent.ticks, self.extent.ticks))
                    deque(Running(unhashed, first.subject, pause + 1).produce(), maxlen=0)
                # Build another, as a new process would, so that what `make` sets globally no longer
                # holds the paused run's values. Without reset(), which might delete the saved game.
                other = stack.enter_context(replace(self, reset=None).open())
                loaded = self.loaded(data, other.subject)
            except Exception as error:
                raise aborted(f"save and load at tick {pause}", error) from error
            if loaded is not first.subject and loaded is not other.subject:
                stack.enter_context(closed(loaded, self.close))
            yield Running(self, loaded, pause + 1)

    def rolled_back(self, last: int, wanted: Wanted) -> Generator[Replayed, None, None]:
        """Run to tick `last` as rollback netcode does: at each tick, load an old state and replay.

        The state is that of `rollback` ticks ago. Yields (tick of the latest load or None, output)
        for every tick that is run; `wanted` says which outputs keep their data. Each snapshot is
        loaded only once, since `load` may return the very object that it was given.
        """
        assert self.rollback is not None
        final = min(last + 1, self.extent.ticks)  # A run that ends early has one more row.
        snapshots: dict[int, Any] = {}

        def run_to(stop: int, loaded_at: int | None) -> Iterator[Replayed]:
            for tick in range(running.next_tick, stop + 1):
                yield from ((loaded_at, output) for output in running.produce([(tick,)], wanted))
                if tick < last:
                    snapshots[tick] = call_or_abort(f"save at tick {tick}", self.saved, sim)

        with self.open() as running, ExitStack() as closing_the_loaded:
            sim = made = running.subject
            for pause in range(last):
                stop = min(pause + self.rollback, final)
                yield from run_to(stop, pause - 1 if pause else None)
                where = f"load of tick {pause}, at tick {stop}"
                undone, sim = sim, call_or_abort(where, self.loaded, snapshots.pop(pause), sim)
                if sim is not undone and sim is not made:
                    with closing_the_loaded.pop_all():  # This closes the one that was undone.
                        closing_the_loaded.enter_context(closed(sim, self.close))
                running = Running(self, sim, pause + 1)
                yield from run_to(stop, pause)

    def saved(self, sim: Any) -> Any:
        """Call the user's `save(sim)`, and return its result, the snapshot that `load` will get.

        The result is not copied, so it may share objects with the running simulation.
        """
        assert self.save is not None
        return call(self.save, sim)

    def loaded(self, snapshot: Any, sim: Any) -> Any:
        """Load a snapshot with the user's `load`, and return the simulation that replaces `sim`."""
        assert self.load is not None
        if (loaded := call(self.load, snapshot)) is None:
            raise Aborted("load returned None instead of the simulation")
        return loaded

    def systems_of(self, sim: Any) -> Sequence[System]:
        """Return the (name, function) pairs that make up the next tick, or () if it is one step."""
        return () if self.systems is None else _named(self.systems(sim))

    def expect(self, sim: Any, ticks: range) -> None:
        """Announce the coming ticks to `sim`, so that an external program can work ahead.

        The caller may stop early. For a simulation in Python this does nothing.
        """

    def require_proof(self, baseline: Baseline) -> None:
        if len(baseline) == 1 or _changes(_state_rows(baseline)):
            return
        if not self.extent.last_tick(baseline.rows):
            raise Aborted("the run ends at tick 0, so a baseline would prove nothing of the step")
        raise Aborted(
            "the state is the same at every hashed tick, so a baseline would prove nothing of the "
            "step; does state return what the step changes?"
        )

    def warnings(self, baseline: Baseline) -> list[Remark]:
        later, last = _state_rows(baseline)[1:], self.extent.last_tick(baseline.rows)
        if last < _LONG_RUN or len(later) < 2 or _changes(later):
            return super().warnings(baseline)
        return [remark("state at rest", tick=self.extent.every), *super().warnings(baseline)]

    def events(self, tick: int) -> tuple[object, ...]:
        """Return the extra arguments for this tick's step: a copy of its inputs, or none.

        The inputs are copied because the step may consume them.
        """
        if self.inputs is None or not tick:
            return ()
        if isinstance(self.inputs, InputLog):
            return (self.inputs.events(tick),)
        return (deepcopy(self.inputs[tick - 1]),)

    def state_of(self, sim: Any) -> object:
        if isinstance(sim, Episode):
            return sim.latest
        if (state := call(_method(sim, "state", self.state))) is None:
            raise Aborted("the state is None; is a `return` missing?")
        return state


@dataclass
class Running(Instance):
    """A simulation that has been built, with the tick that it will run next."""

    source: Simulation
    next_tick: int = 0
    has_ended: bool = False  # `until` was true after the latest tick.

    def produce(self, keys: Sequence[Key] | None = None, wanted: Wanted = never) -> Outputs:
        """Run the simulation, and yield the hashed state at each tick of `keys` (default all)."""
        extent, chosen = self.source.extent, set(keys or ())
        start, (stop,) = self.next_tick, max(chosen, default=(extent.ticks,))
        watch = IdleWatch(self.source.state_of, lambda v: self.source.hashed((0,), v, Seen()))

        def if_chosen(key: Key) -> str | None:
            return wanted(key) if key in chosen else None

        stop = min(stop, extent.ticks)
        self.source.expect(self.subject, range(start, stop + 1))
        while (tick := self.next_tick) <= stop:
            self.next_tick += 1
            try:
                output = self._tick(tick, wanted if keys is None else if_chosen, watch)
            except (Exception, SystemExit) as error:
                raise aborted(f"tick {tick}", error) from error
            if output is not None and (keys is None or output.key in chosen):
                yield output
        if start == 0 and self.next_tick > extent.ticks:
            watch.finish(every_tick=extent.every == 1)

    def _tick(self, tick: int, wanted: Wanted, watch: IdleWatch) -> Output | None:
        """Run one tick, and return its output, or None if this tick is not hashed.

        State is hashed as soon as it is read, so it may be live and mutable.
        """
        source, sim, seen = self.source, self.subject, Seen()
        after_each: list[tuple[str, State]] = []

        def read(after: str) -> tuple[object, State]:
            value = source.state_of(sim)
            state = source.hashed((tick,), value, seen, len(after_each))
            watch.saw(after, value, state)
            return value, state

        if self.has_ended or (isinstance(sim, Episode) and not sim.advance(*source.events(tick))):
            return self._last_row(tick - 1, wanted)
        if tick and (systems := source.systems_of(sim)):
            for name, system in systems:
                try:
                    watch.step(f"the system {name}", system, sim, *source.events(tick))
                except Exception as error:
                    raise aborted(f"system {name}", error) from error
                if source.extent.has(tick):
                    value, state = read(f"the system {name}")
                    after_each.append((name, state))
        elif tick and not isinstance(sim, Episode):
            watch.step("the step", _method(sim, "step", source.step), sim, *source.events(tick))
        output = None
        if source.extent.has(tick):
            if not after_each:
                value, state = read("the step")
            row = systems_row(after_each) if after_each else state_row(state)
            output = Output((tick,), row, source.packed((tick,), row, value, wanted), seen=seen)
        judged = sim.latest if isinstance(sim, Episode) else sim
        self.has_ended = source.until is not None and bool(call(source.until, judged))
        return output

    def _last_row(self, last: int, wanted: Wanted) -> Output:
        """Mark the run as over, and return a final output that says it ended early, at tick `last`.

        That output has the digests of a Python generator's return value, if any, or else of the
        last state if it was not yet hashed. `wanted` says whether to keep that data too.
        """
        source, key = self.source, (self.source.extent.after(last),)
        self.next_tick = source.extent.ticks + 1
        value = self.subject.returned if isinstance(self.subject, Episode) else None
        if value is None and source.extent.has(last):
            return Output(key, f"{END}{last}")
        value = source.state_of(self.subject) if value is None else value
        output = source.output(key, value, wanted)
        return output._replace(row=f"{output.row} {END}{last}")


def _state_rows(baseline: Baseline) -> list[str]:
    return [baseline[key] for key in baseline if baseline.has_content(key)]


def _changes(rows: Sequence[str]) -> bool:
    """Tell whether the state differs between any two of these ticks, or of their systems."""
    if len({row[:64] for row in rows}) > 1:
        return True
    return len({frozenset(stage.fields.items()) for row in rows for stage in stages(row)}) > 1


def _method(sim: object, name: str, given: Callable[..., object] | None) -> Callable[..., object]:
    """Return the function `given` bound to `sim`, or else the method of `sim` with this name."""
    method = getattr(sim, name, None) if given is None else partial(given, sim)
    if not callable(method):
        kind = type(sim).__name__
        raise Aborted(f"{kind} has no method {name}(); pass {name}=, a function of the simulation")
    return method


def _named(systems: Any) -> list[System]:
    """Return (name, callable) pairs for systems given as callables, as pairs or as a mapping."""
    if isinstance(systems, set | frozenset):
        raise Aborted("systems= returned a set, which has no order")
    found = []
    entries = systems.items() if isinstance(systems, Mapping) else systems
    for entry in entries:
        if callable(entry):
            inner = getattr(entry, "func", entry)  # functools.partial has no name of its own.
            entry = getattr(inner, "__name__", type(inner).__name__), entry
        if not (isinstance(entry, tuple | list) and len(entry) == 2 and callable(entry[1])):
            raise Aborted("systems= must return callables, or (name, callable) pairs")
        found.append((str(entry[0]), entry[1]))
    if not found:
        raise Aborted("systems= returned no system, so the simulation would never move")
    return found
