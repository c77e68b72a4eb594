"""One module for each factor, or part of one."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import TYPE_CHECKING

from ..factor import FACTORS, Factor
from ..plan import Plan

if TYPE_CHECKING:  # These load numpy, and a child imports every factor before it pins numpy.
    from ..repeatability import Reruns
    from ..search_state import Search


@dataclass(frozen=True, kw_only=True)
class ProbedFactor(Factor):
    """One that pins cannot hold, or not wholly, and that has experiments of its own."""

    probe: "Callable[[Search, Factor], None]"  # Runs trials in children, within the budget.
    probe_here: "Callable[[Reruns], None] | None" = None  # In this process, whatever the budget.

    # For variant 1 or 2: steps whose runs all give the usual rows if the factor plays no part.
    # They let one process clear every factor at once.
    survey: "Callable[[Search, int], Plan]" = lambda search, variant: ()


@cache
def every_lever() -> tuple[Factor, ...]:
    found = [import_module(f"{__name__}.{module.name}").FACTOR for module in iter_modules(__path__)]
    return tuple(sorted(found, key=lambda factor: (FACTORS.index(factor.name), factor.part)))


def every_factor() -> tuple[Factor, ...]:
    return tuple(factor for factor in every_lever() if not factor.part)
