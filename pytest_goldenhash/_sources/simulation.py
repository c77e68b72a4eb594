"""A simulation, traced tick by tick."""

from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from .._baseline.extent import Key, Ticks
from .._baseline.states import State, hash_state, state_row, systems_row
from .._hashing.packing import try_pack
from .awaiting import call
from .idling import IdleWatch, refuse_generator_function
from .inputs import InputLog
from .source import Aborted, Output, Wanted, aborted, base_identity, build, never


@dataclass(frozen=True)
class Simulation:
    kind: ClassVar[str] = "simulation"

    make: Callable[[int], Any]
    seed: int
    extent: Ticks
    step: Callable[..., object] | None = None
    state: Callable[[Any], object] | None = None
    systems: Callable[[Any], Any] | None = None
    inputs: InputLog | None = None
    save: Callable[[Any], object] | None = None
    load: Callable[[Any], object] | None = None
    reset: Callable[[], object] | None = None
    decimals: int | None = None
    warns: bool = False

    @property
    def ticks(self) -> int:
        return self.extent.ticks

    def identity(self) -> dict[str, str]:
        return base_identity(
            "simulation", self.decimals, seed=self.seed, ticks=self.ticks, every=self.extent.every
        )

    def keys(self) -> Sequence[Key]:
        return list(self.extent)

    def produce(self, wanted: Wanted) -> Generator[Output, None, None]:
        yield from self.run(self.build(), wanted)

    def outputs(self, keys: Sequence[Key], wanted: Wanted) -> list[Output]:
        chosen = set(keys)
        last = max(chosen, default=(0,))[0]
        run = self.run(self.build(), lambda key: wanted(key) if key in chosen else None, stop=last)
        return [output for output in run if output.key in chosen]

    def rows(self, keys: Sequence[Key]) -> dict[Key, str]:
        return {output.key: output.row for output in self.outputs(keys, never)}

    def build(self, seed: int | None = None) -> Any:
        return build(self.make, self.seed if seed is None else seed, self.reset)

    def trace(self, sim: Any, start: int = 0) -> Iterator[tuple[Key, str]]:
        return ((output.key, output.row) for output in self.run(sim, never, start))

    def run(
        self, sim: Any, wanted: Wanted, start: int = 0, stop: int | None = None
    ) -> Iterator[Output]:
        """Ticks `start` to `stop`, of a simulation that has been through those before `start`."""
        stop = self.ticks if stop is None else stop
        watch = IdleWatch(self.state_of, self.decimals)
        for tick in range(start, stop + 1):
            try:
                output = self._tick(sim, tick, wanted, watch)
            except (Exception, SystemExit) as error:
                raise aborted(f"tick {tick}", error, (tick,)) from error
            if output is not None:
                yield output
        if (start, stop) == (0, self.ticks):
            watch.finish(every_tick=self.extent.every == 1)

    def state_of(self, sim: Any) -> object:
        state = call(self.state, sim) if self.state is not None else call(_method(sim, "state"))
        if state is None:
            raise Aborted("the state is None; is a `return` missing?")
        return state

    def _tick(self, sim: Any, tick: int, wanted: Wanted, watch: IdleWatch) -> Output | None:
        """State is hashed as soon as it is read, so it may be live and mutable."""
        hashed = self.extent.has(tick)
        omitted: set[str] = set()
        stages = []

        def advance(name: str, function: Callable[..., object], *args: object) -> None:
            refuse_generator_function(function, name)
            watch.stepped(name, sim, call(function, *args, *self._events(tick)))

        def read(after: str | None) -> tuple[object, State]:
            value = self.state_of(sim)
            state = hash_state(value, self.decimals, "state", omitted if self.warns else None)
            watch.saw(after, value, state)
            return value, state

        if tick and self.systems is not None:
            for name, system in _named(self.systems(sim)):
                try:
                    advance(f"the system {name}", system)
                except Exception as error:
                    raise aborted(f"system {name}", error) from error
                if hashed:
                    value, state = read(f"the system {name}")
                    stages.append((name, state))
        elif tick and self.step is not None:
            advance("the step", self.step, sim)
        elif tick:
            advance("the step", _method(sim, "step"))
        if not hashed:
            return None
        if stages:
            row = systems_row(stages)
        else:
            value, state = read("the step" if tick else None)
            row = state_row(state)
        keep = wanted((tick,)) not in (None, row)
        content = try_pack(value, self.decimals) if keep else None
        return Output((tick,), row, content, omitted=omitted)

    def _events(self, tick: int) -> tuple[list[Any], ...]:
        return () if self.inputs is None else (self.inputs.events(tick),)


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
