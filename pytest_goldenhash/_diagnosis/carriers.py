"""Naming the state that carries a fault from one chunk or run to the next, and its lines."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from .._baseline.extent import Key
from .factor import Factor
from .plan import Plan, Step
from .shrink import smallest
from .site_names import listed, one_for_each_line

if TYPE_CHECKING:  # These load numpy, and a child imports every factor before it pins numpy.
    from .search_state import Search
    from .trials import Outcome

_MOST_LINES = 2  # Often one puts a value there and the next alters it. Later ones add little.


def blame_carriers(
    search: "Search", factor: Factor, stages: tuple[Plan, Plan, Plan], rows: Mapping[Key, str]
) -> bool:
    """Name the variables that carry a fault from the second stage of a plan to the third.

    They are those that, put back as they were before the second stage, give `rows` again.
    """
    if search.case.source.is_program:
        return False
    before, culprit, after = stages

    def undoing(carriers: Sequence[str]) -> "Outcome":
        undo = Step("undo", names=tuple(carriers))
        return search.runner.one(search.trial((*before, Step("mark"), *culprit, undo, *after)))

    everything = undoing(())
    if not (everything.carriers and everything.rows == rows):
        return False
    carriers = smallest(everything.carriers, lambda few: undoing(few).rows == rows)
    cause, names = search.causes[factor.key], listed(carriers)
    evidence = f"{cause.evidence}; putting back {names} undoes that"
    search.causes[factor.key] = replace(cause, where=f"carried by {names}", evidence=evidence)
    watching = search.trial((*before, Step("mark", names=tuple(carriers)), *culprit))
    search.add_sites(factor, one_for_each_line(search.runner.one(watching).watched)[:_MOST_LINES])
    return True
