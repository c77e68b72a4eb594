"""Detects steps that never take effect, as opposed to a simulation that is merely at rest."""

import inspect
from collections.abc import Callable
from numbers import Number
from types import AsyncGeneratorType, GeneratorType

import numpy as np

from .._baseline.states import State
from .aborting import Aborted
from .parallel import call

_SCALARS = (Number, str, bytes, np.generic)


def _never_runs(name: str) -> Aborted:
    return Aborted(
        f"{name} gives a generator, whose body never runs; "
        "wrap it in a function that runs it, as in `lambda sim: list(sim.step())`"
    )


class IdleWatch:
    """Detects a simulation's step that returns a generator or a new state, and changes nothing.

    What a step returns is suspect only until the state is seen to change.
    """

    def __init__(
        self, state_of: Callable[[object], object], hashed: Callable[[object], State]
    ) -> None:
        self._state_of, self._hashed = state_of, hashed
        self._first: State | None = None
        self._latest: str | None = None  # The digest before the coming step, if it was hashed.
        self._state_type: type | None = None
        self._suspects: dict[str, Aborted] = {}  # By the name of the step or system.
        self._generators: set[str] = set()  # Steps that wrap a generator function, as lambdas can.
        self._effective: set[str] = set()  # Steps after which the state had changed.

    def step(
        self, name: str, function: Callable[..., object], sim: object, *events: object
    ) -> None:
        """Call `function(*events)`, the step `name` of the simulation `sim`, and check its result.

        A generator or a new state is noted for `finish`. A generator function raises Aborted at
        once.
        """
        if (returned := call(function, *events)) is None:
            return
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise _never_runs(name)
        if name in self._effective or name in self._suspects:
            return
        if isinstance(returned, GeneratorType | AsyncGeneratorType | map):
            self._suspects[name] = _never_runs(name)
            if getattr(returned, "__name__", "<genexpr>") != "<genexpr>":
                self._generators.add(name)
        elif not self._effective:
            parts = returned if type(returned) is tuple and len(returned) <= 8 else ()
            if any(self._is_new_state(sim, part) for part in (returned, *parts)):
                self._suspects[name] = Aborted(
                    f"{name} returns a new state, and the old one never changes; keep the state in "
                    "a holder that the step updates, as in `make=lambda seed: [start(seed)], "
                    "step=lambda box: box.append(advance(box.pop())), state=lambda box: box[0]`"
                )

    def saw(self, after: str, value: object, state: State) -> None:
        """Note whether the step or system named `after` changed the simulation's state.

        `value` is the state as it was read afterwards, and `state` has its digests.
        """
        if self._first is None:
            self._first, self._state_type = state, type(value)
        elif state.digest != self._latest:
            self._effective.add(after)
        self._latest = state.digest

    def finish(self, *, every_tick: bool) -> None:
        """Raise Aborted if a step returned a generator or a new state, but changed nothing.

        Call this at the end of the run. `every_tick` says that every tick was hashed. Only then is
        one idle system (a named part of the step) caught while others change the state.
        """
        for name, refusal in self._suspects.items():
            idle_generator = every_tick and name in self._generators - self._effective
            if idle_generator or not self._effective:
                raise refusal

    def _is_new_state(self, sim: object, candidate: object) -> bool:
        if candidate is None or candidate is sim or self._first is None:
            return False
        if type(candidate) in (list, dict, tuple) and not candidate:
            return False  # No events, say.
        if isinstance(candidate, _SCALARS) and type(candidate) is not type(sim):
            return False  # A count, a reward or a flag.
        try:
            is_state = type(candidate) is self._state_type is not type(sim)
            value = candidate if is_state else self._state_of(candidate)
            state = self._hashed(value)
        except Exception:
            return False
        alike = state.fields.keys() == self._first.fields.keys() or type(candidate) is type(sim)
        return alike and state.digest != self._first.digest
