"""The generators that torch and numba share with the whole process.

Native code draws from them, so there is no function to hook. They are seeded instead, when the test
begins and before each `make`. A seed that the user's code sets comes later, and wins.
"""

import ctypes
import sys
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from ..lever import Lever
from ..pins.imports import on_import
from ..pins.pin import Pin, Scopes
from ..tracing.watch import watch

_FIRST_SEED = 0x601D_0000


class _Generator(NamedTuple):
    seed: Callable[[int], object]
    position: Callable[[], object]  # It changes with each draw.
    is_seeded_by_user: Callable[[], bool] = lambda: False


def _torch(module: Any) -> list[_Generator]:
    shared = module.default_generator
    return [
        _Generator(
            shared.manual_seed,
            lambda: shared.get_state().numpy().tobytes(),
            lambda: shared.initial_seed() >> 8 != _FIRST_SEED >> 8,
        )
    ]


def _numba(module: Any) -> list[_Generator]:
    """Compiled code has its own `random` and `numpy.random`."""
    helpers = module._helperlib
    states = helpers.rnd_get_py_state_ptr(), helpers.rnd_get_np_state_ptr()
    return [
        _Generator(partial(helpers.rnd_seed, at), partial(ctypes.string_at, at, 8)) for at in states
    ]


_LIBRARIES = {"torch": _torch, "numba": _numba}
_loaded: list[str] = []


def _generators() -> list[_Generator]:
    return [generator for name in _loaded for generator in _LIBRARIES[name](sys.modules[name])]


def _install(pin: Pin) -> None:
    seeded: list[object] = []  # The positions just after the last seeding.

    def positions() -> list[object]:
        return [generator.position() for generator in _generators()]

    def imported(name: str) -> None:
        _loaded.append(name)
        for generator in _LIBRARIES[name](sys.modules[name]):
            generator.seed(_FIRST_SEED + pin.setting)
            seeded.append(generator.position())
            if watch.on:
                watch.follow("drawn", generator.position)

    def reseed() -> None:
        if positions() != seeded and Scopes.builds:  # By the test, before the check.
            pin.was_used = lambda: True
        for generator in _generators():
            if Scopes.builds or not generator.is_seeded_by_user():
                generator.seed(_FIRST_SEED + pin.setting)
        seeded[:] = positions()
        watch.disregard()

    for name in _LIBRARIES:
        on_import(name, partial(imported, name))
    pin.on_start.append(reseed)
    pin.was_used = lambda: positions() != seeded


def _watch() -> None:
    for generator in _generators():
        watch.follow("drawn", generator.position)
    watch.start()


LEVER = Lever(
    "global-rng",
    part="torch and numba",
    install=_install,
    watch=_watch,
    invents=True,
    unhooked=True,
)
