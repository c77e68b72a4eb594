"""Factors that no pin can hold, and that have experiments of their own instead."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from .factor import Factor

if TYPE_CHECKING:  # These load numpy, and a child imports every factor before it pins numpy.
    from .repeatability import Reruns
    from .search_state import Search


@dataclass(frozen=True, kw_only=True)
class ProbedFactor(Factor):
    probe: "Callable[[Search, Factor], None]"  # Runs trials in children, within the budget.
    probe_here: "Callable[[Reruns], None] | None" = None  # In this process, whatever the budget.
