"""The runtimes in which the user's code can run, and what diagnosis can do in each."""

from dataclasses import dataclass

from . import native, python
from .lever import FACTORS, FactorName, Lever


@dataclass(frozen=True)
class Runtime:
    own_levers: tuple[Lever, ...] = ()
    out_of_reach: tuple[FactorName, ...] = ()  # The factors that no lever moves in it.
    can_trace: bool = False  # Its lines can be followed, and its state put back.
    shares_instance: bool = False  # A check's threads call one generator, so they can race.

    @property
    def levers(self) -> list[Lever]:
        """Return its own levers and Python's, since the test itself is always Python."""
        every = (*python.LEVERS, *self.own_levers)
        return sorted(every, key=lambda lever: (FACTORS.index(lever.factor), lever.part))


RUNTIMES = {
    "python": Runtime(can_trace=True, shares_instance=True),
    "native": Runtime(
        native.LEVERS, ("global-rng", "entropy", "clock", "hash-seed", "listing-order", "gc")
    ),
}
LEVERS = {lever.name: lever for runtime in RUNTIMES.values() for lever in runtime.levers}
