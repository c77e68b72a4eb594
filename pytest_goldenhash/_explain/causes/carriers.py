"""Names the state that carries a fault from one chunk or run to the next, and its lines."""

from collections.abc import Generator, Mapping, Sequence
from dataclasses import replace

from ..._baseline.extent import Key
from ..._remark import remark
from ..._rerun.shrink import smallest
from ..._runtimes.experiment import Reading
from ..._runtimes.plan import Plan, Step
from ..findings import Cause
from .evidence import Evidence, proved
from .round import Round
from .site_names import name_sites, one_for_each_line

_MOST_LINES = 2  # Often one puts a value there and the next alters it. Later ones add little.


def blame_carriers(
    round: Round, cause: Cause, stages: tuple[Plan, Plan, Plan], rows: Mapping[Key, str]
) -> Generator[Evidence, None, bool]:
    """Name the variables that carry a fault from the second stage of a plan to the third.

    They are those that, put back as they were before the second stage, give `rows` again.
    Returns whether there are any.
    """
    before, culprit, after = stages

    def undoing(carriers: Sequence[str]) -> Reading:
        undo = Step("undo", names=tuple(carriers))
        return round.one(round.trial((*before, Step("mark"), *culprit, undo, *after)))

    if not (round.case.runtime.can_trace and undoing(()).carriers and undoing(()).rows == rows):
        return False
    carriers = tuple(smallest(undoing(()).carriers, lambda few: undoing(few).rows == rows))
    proof = *cause.proof, remark("putting back", carriers=carriers)
    yield proved(cause := replace(cause, carriers=carriers, proof=proof))
    watched = round.one(round.trial((*before, Step("mark", names=carriers), *culprit))).watched
    lines = name_sites(one_for_each_line(watched)[:_MOST_LINES], round.case.root)
    yield proved(replace(cause, traced=lines))
    return True
