"""Draws from the generators that `random` and `numpy.random` share with the whole process."""

import pickle
import random
import sys
from collections.abc import Callable
from typing import Any

from ..lever import Lever
from ..pins import frames
from ..pins.imports import on_import
from ..pins.pin import Pin, Scopes
from ..pins.standin import replace


class _Shared:
    """One shared generator. Until the user's code seeds it, each site draws from its own stream."""

    def __init__(self, pin: Pin, make: Callable[[int], Any]) -> None:
        self.pin = pin
        self.make = make
        # The build in which the user's code seeded it. A seed does not count for later builds.
        self.seeded_in: int | None = None
        self.unseeded_states: set[int] = set()

    def method(self, generator: Any, name: str) -> Callable[..., Any]:
        def seed(*args: Any, **keywords: Any) -> Any:
            result = getattr(generator, name)(*args, **keywords)
            given = next(iter((*args, *keywords.values())), None)
            restored = name != "seed" and _mark(given) in self.unseeded_states
            if frames.chain():
                self.seeded_in = None if restored else Scopes.builds
            elif name == "seed":  # A plugin that reseeds each test has another seed in each run.
                self.seeded_in = None
            return result

        def draw(*args: Any, **keywords: Any) -> Any:
            if self.seeded_in == Scopes.builds or (touch := self.pin.touch("drawn")) is None:
                return getattr(generator, name)(*args, **keywords)
            result = getattr(self.pin.stream(touch, self.make), name)(*args, **keywords)
            if name in ("getstate", "get_state"):
                self.unseeded_states.add(_mark(result))
            return result

        return seed if name in ("seed", "setstate", "set_state") else draw

    def take_over(self, module: str, generator: Any) -> dict[str, Callable[..., Any]]:
        """Replace the module's functions that are methods of `generator`."""
        home = sys.modules[module]
        names = [name for name in home.__all__ if hasattr(generator, name)]
        methods = {name: self.method(generator, name) for name in names}
        for name, method in methods.items():
            replace(module, name, method)
        return methods


def _mark(state: object) -> int:
    return pickle.dumps(state).__hash__()


def _install(pin: Pin) -> None:
    # Libraries reach the shared generator as `random._inst` when they are given no seed.
    vars(vars(random)["_inst"]).update(
        _Shared(pin, random.Random).take_over("random", random.Random(0))
    )
    on_import("numpy.random", lambda: _install_numpy(pin))


def _install_numpy(pin: Pin) -> None:
    numpy_random = sys.modules["numpy.random"]
    shared = _Shared(pin, lambda seed: numpy_random.RandomState(numpy_random.MT19937(seed)))
    real = numpy_random.mtrand._rand
    real.seed(0)
    methods = {n: staticmethod(m) for n, m in shared.take_over("numpy.random", real).items()}
    # Libraries reach numpy's as `mtrand._rand`. It takes no attributes, so a subclass replaces it.
    twin = type("RandomState", (numpy_random.RandomState,), methods)
    numpy_random.mtrand._rand = twin(real._bit_generator)


LEVER = Lever("global-rng", install=_install, invents=True, may_miss=True)
