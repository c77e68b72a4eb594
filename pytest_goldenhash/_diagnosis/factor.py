"""The interface behind which every factor stands."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import TYPE_CHECKING

from . import factors

if TYPE_CHECKING:
    from .lab import Lab
    from .pins.pin import Pin

Settings = Mapping[str, str | None]


@dataclass(frozen=True)
class Factor:
    """Something besides the seed that output may depend on, and the levers that move it.

    A factor is released in numbered variants. Variant 0 is the pinned state, and every variant
    repeats exactly, so that a finding can be confirmed.
    """

    name: str
    summary: str
    fix: str
    rank: int  # Lower is cheaper or likelier, and is tried earlier.
    # Lever 1, in the child: hook the functions through which the factor enters.
    install: "Callable[[Pin], None] | None" = None
    # Lever 2: the environment variables of a variant. None removes one.
    settings: Callable[[int], Settings] | None = None
    # Lever 3, in the parent: experiments of the factor's own, which report to the lab.
    probe: "Callable[[Lab, Factor], None] | None" = None
    gaps: Callable[[], Sequence[str]] = tuple  # The parts that this platform cannot try, and why.
    lever: str = "releasing it"  # What a release does, for the proof.
    summaries: Mapping[str, str] | None = None  # A sharper summary, by what happens at the site.
    # The pin makes values up, so two runs that ask for them in another order may differ by that.
    invents: bool = False
    chancy: bool = False  # A variant may give the pinned output by luck, so more are tried.
    repeats: bool = True  # False if a variant's output may differ from run to run.
    # True if nearly every program has it, so that it is blamed for a mismatch only when some
    # variant brings the baseline back.
    ubiquitous: bool = False


@cache
def every_factor() -> tuple[Factor, ...]:
    """The `FACTOR` of each module in `factors`, by rank."""
    names = [module.name for module in iter_modules(factors.__path__)]
    found = [import_module(f"{factors.__name__}.{name}").FACTOR for name in names]
    return tuple(sorted(found, key=lambda factor: factor.rank))
