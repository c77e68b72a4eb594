"""A simulation, traced tick by tick."""

from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from .._baseline.extent import Key, Ticks
from .._baseline.states import hash_state, state_row, systems_row
from .._hashing.packing import pack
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
        for tick in range(start, (self.ticks if stop is None else stop) + 1):
            try:
                output = self._tick(sim, tick, wanted)
            except (Exception, SystemExit) as error:
                raise aborted(f"tick {tick}", error, (tick,)) from error
            if output is not None:
                yield output

    def state_of(self, sim: Any) -> object:
        state = self.state(sim) if self.state is not None else _method(sim, "state")()
        if state is None:
            raise Aborted("the state is None; is a `return` missing?")
        return state

    def _tick(self, sim: Any, tick: int, wanted: Wanted) -> Output | None:
        """State is hashed as soon as it is read, so it may be live and mutable."""
        hashed = self.extent.has(tick)
        stages = []
        if tick and self.systems is not None:
            for name, system in _named(self.systems(sim)):
                try:
                    system(*self._events(tick))
                except Exception as error:
                    raise aborted(f"system {name}", error) from error
                if hashed:
                    state = self.state_of(sim)
                    stages.append((name, hash_state(state, self.decimals, "state")))
        elif tick and self.step is not None:
            self.step(sim, *self._events(tick))
        elif tick:
            _method(sim, "step")(*self._events(tick))
        if not hashed:
            return None
        if stages:
            row = systems_row(stages)
        else:
            state = self.state_of(sim)
            row = state_row(hash_state(state, self.decimals, "state"))
        keep = wanted((tick,)) not in (None, row)
        return Output((tick,), row, pack(state, self.decimals) if keep else None)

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
