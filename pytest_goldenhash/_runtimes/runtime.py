"""The runtimes in which the user's code can run, and what diagnosis can do in each."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from pkgutil import iter_modules

from . import python
from .lever import FACTORS, FactorName, Lever
from .programs import AGENTS, HEAP, IDENTITY_HASHES, LAYOUT, PROCESSORS

_MODULES = [
    import_module(f".{each.name}", python.__name__) for each in iter_modules(python.__path__)
]


@dataclass(frozen=True)
class Runtime:
    own_levers: Sequence[Lever] = ()
    out_of_reach: tuple[FactorName, ...] = ()  # The factors that no lever moves in it.
    can_trace: bool = False  # Its lines can be followed, and its state put back.
    shares_instance: bool = False  # A check's threads call one generator, so they can race.

    @property
    def levers(self) -> list[Lever]:
        """Return its own levers and Python's, since the test itself is always Python."""
        every = [*(lever for module in _MODULES for lever in module.LEVERS), *self.own_levers]
        return sorted(every, key=lambda lever: (FACTORS.index(lever.factor), lever.part))


_MANAGED: tuple[FactorName, ...] = ("listing-order", "uninitialized", "gc")
RUNTIMES = {
    "python": Runtime(can_trace=True, shares_instance=True),
    "native": Runtime(
        [*AGENTS["native"].values(), LAYOUT, HEAP, PROCESSORS],
        ("global-rng", "hash-seed", "listing-order", "gc"),
    ),
    "node": Runtime([*AGENTS["node"].values(), PROCESSORS], _MANAGED),
    "jvm": Runtime([*AGENTS["jvm"].values(), IDENTITY_HASHES, PROCESSORS], _MANAGED),
}
LEVERS = {lever.name: lever for runtime in RUNTIMES.values() for lever in runtime.levers}
