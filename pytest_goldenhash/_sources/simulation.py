"""A simulation, traced tick by tick."""

from collections import deque
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Any

from .._baseline.extent import Key
from .._baseline.model import Baseline
from .._baseline.states import State, hash_state, state_row, systems_row
from .._baseline.ticks import Ticks
from .._hashing.packing import try_pack
from .awaiting import call
from .idling import IdleWatch, refuse_generator_function
from .inputs import InputLog
from .source import Aborted, Output, Source, Wanted, aborted, closed, never


@dataclass(frozen=True, kw_only=True)
class Simulation(Source):
    root = "state"

    extent: Ticks
    step: Callable[..., object] | None = None
    state: Callable[[Any], object] | None = None
    systems: Callable[[Any], Any] | None = None
    inputs: InputLog | None = None
    save: Callable[[Any], object] | None = None
    load: Callable[[Any], object] | None = None

    @contextmanager
    def open(self) -> Iterator["Running"]:
        with self._built() as sim:
            yield Running(self, sim)

    @property
    def restorable(self) -> bool:
        return self.save is not None

    @contextmanager
    def resumed(self, pause: int, *, run_on: bool) -> Iterator["Running"]:
        """Saved after tick `pause`, and loaded. With `run_on` the original runs on first."""
        assert self.save is not None
        assert self.load is not None
        with ExitStack() as stack:
            first = stack.enter_context(self.open())
            deque(first.produce([(pause,)]), maxlen=0)
            try:
                data = call(self.save, first.subject)
                if run_on:
                    unhashed = replace(self, extent=Ticks(self.extent.ticks, self.extent.ticks))
                    deque(Running(unhashed, first.subject, pause + 1).produce(), maxlen=0)
                # Build another, as a new process would, so that what `make` sets globally no longer
                # holds the paused run's values. Without reset(), which might delete the saved game.
                other = stack.enter_context(replace(self, reset=None).open())
                loaded = call(self.load, data)
                if loaded is None:
                    raise Aborted("load returned None instead of the simulation")
            except Exception as error:
                raise aborted(f"save and load at tick {pause}", error, (pause,)) from error
            if loaded is not first.subject and loaded is not other.subject:
                stack.enter_context(closed(loaded, self.close))
            yield Running(self, loaded, pause + 1)

    def warnings(self, baseline: Baseline) -> list[str]:
        first = baseline[0,][:64]
        if len(baseline) == 1 or not all(row.startswith(first) for row in baseline.values()):
            return []
        return [
            "the state is the same at every hashed tick, so this proves nothing of the step; "
            "does state return what the step changes?"
        ]

    def state_of(self, sim: Any) -> object:
        state = call(self.state, sim) if self.state is not None else call(_method(sim, "state"))
        if state is None:
            raise Aborted("the state is None; is a `return` missing?")
        return state


@dataclass
class Running:
    source: Simulation
    subject: Any
    next_tick: int = 0

    def produce(
        self, keys: Sequence[Key] | None = None, wanted: Wanted = never
    ) -> Generator[Output, None, None]:
        """Runs on from `next_tick` to the last of the keys."""
        extent, chosen = self.source.extent, set(keys or ())
        start, (stop,) = self.next_tick, max(chosen, default=(extent.ticks,))
        watch = IdleWatch(self.source.state_of, self.source.decimals)
        for tick in range(start, stop + 1):
            given = keys is None or (tick,) in chosen
            try:
                output = self._tick(tick, wanted if given else never, watch)
            except (Exception, SystemExit) as error:
                raise aborted(f"tick {tick}", error, (tick,)) from error
            self.next_tick = tick + 1
            if given and output is not None:
                yield output
        if (start, stop) == (0, extent.ticks):
            watch.finish(every_tick=extent.every == 1)

    def packed_state(self) -> bytes | None:
        return try_pack(self.source.state_of(self.subject), self.source.decimals)

    def _tick(self, tick: int, wanted: Wanted, watch: IdleWatch) -> Output | None:
        """State is hashed as soon as it is read, so it may be live and mutable."""
        source, sim = self.source, self.subject
        hashed = source.extent.has(tick)
        omitted: set[str] = set()
        stages = []

        def advance(name: str, function: Callable[..., object], *args: object) -> None:
            refuse_generator_function(function, name)
            events = () if source.inputs is None else (source.inputs.events(tick),)
            watch.stepped(name, sim, call(function, *args, *events))

        def read(after: str | None) -> tuple[object, State]:
            value = source.state_of(sim)
            state = hash_state(value, source.decimals, "state", omitted if source.warns else None)
            watch.saw(after, value, state)
            return value, state

        if tick and source.systems is not None:
            for name, system in _named(source.systems(sim)):
                try:
                    advance(f"the system {name}", system)
                except Exception as error:
                    raise aborted(f"system {name}", error) from error
                if hashed:
                    value, state = read(f"the system {name}")
                    stages.append((name, state))
        elif tick and source.step is not None:
            advance("the step", source.step, sim)
        elif tick:
            advance("the step", _method(sim, "step"))
        if not hashed:
            return None
        if stages:
            row = systems_row(stages)
        else:
            value, state = read("the step" if tick else None)
            row = state_row(state)
        content = None if wanted((tick,)) in (None, row) else try_pack(value, source.decimals)
        return Output((tick,), row, content, omitted=omitted)


def _method(sim: object, name: str) -> Callable[..., object]:
    method: Callable[..., object] | None = getattr(sim, name, None)
    if not callable(method):
        kind = type(sim).__name__
        raise Aborted(f"{kind} has no method {name}(); pass {name}=, a function of the simulation")
    return method


def _named(systems: Any) -> list[tuple[str, Callable[..., object]]]:
    """Callables, (name, callable) pairs, or a mapping of name to callable."""
    if isinstance(systems, set | frozenset):
        raise Aborted("systems= returned a set, which has no order")
    found = []
    for entry in systems.items() if isinstance(systems, Mapping) else systems:
        if callable(entry):
            inner = getattr(entry, "func", entry)  # functools.partial has no name of its own.
            entry = getattr(inner, "__name__", type(inner).__name__), entry
        if not (isinstance(entry, tuple | list) and len(entry) == 2 and callable(entry[1])):
            raise Aborted("systems= must return callables, or (name, callable) pairs")
        found.append((str(entry[0]), entry[1]))
    if not found:
        raise Aborted("systems= returned no system, so the simulation would never move")
    return found
