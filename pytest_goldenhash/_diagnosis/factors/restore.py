"""State that `save` and `load` lose, or share with the simulation that was saved."""

from dataclasses import replace
from typing import TYPE_CHECKING

from ..factor import Factor
from . import ProbedFactor

if TYPE_CHECKING:
    from ..repeatability import Reruns
    from ..search_state import Search


_SHARES = "what save returns shares live objects with the simulation"
_COPY = "have save copy all that a step changes, as copy.deepcopy does"


def _probe_here(reruns: "Reruns") -> None:
    """Runs that pause, save and load must equal the unbroken run to its end."""
    # These load numpy, so not before the pins.
    from ..._baseline.states import END
    from ..._sources.simulation import Simulation
    from ..._sources.source import Output, always
    from ..repeat_ticks import first_stray, note_difference, run_again
    from ..repeatability import Repeat

    source, traced = reruns.source, reruns.scanned.baseline
    if not (isinstance(source, Simulation) and source.restorable):
        return
    if reruns.expected or reruns.found.varied:
        return
    ticks = source.extent.last_tick(traced.rows)
    # Uneven fractions, so that a pause does not fall in step with something periodic.
    pauses = {1, ticks * 23 // 100 + 1, ticks * 61 // 100 + 1, ticks - 1}
    for pause in sorted(pause for pause in pauses if 0 <= pause < ticks):
        if stray := first_stray(reruns, source.resumed(pause, run_on=True)):
            break
    else:
        return
    key = stray.key
    for _ in range(2):
        with source.open() as instance:
            control = next(instance.produce([key], always), Output(key, END))
        if control.row != traced[key]:  # It varies with no pause, too.
            run_again(reruns, source)
            if not reruns.found.varied:
                note_difference(reruns, source, Output(key, traced[key]), control)
            return
    note_difference(reruns, source, control, stray)
    evidence = f"unbroken runs agree; paused at tick {pause}, tick {key[0]} differs"
    evidence += f" in {', '.join(reruns.found.fields)}" if reruns.found.fields else ""
    cause = FACTOR.cause(key, evidence)
    if first_stray(reruns, source.resumed(pause, run_on=False)) is None:
        evidence += ", but only if the saved simulation runs on before the load"
        cause = replace(cause, summary=_SHARES, evidence=evidence, fix=_COPY)
    reruns.content = stray.content
    summary = f"a run saved and loaded at tick {pause} differs from tick {key[0]} on"
    repeat, fresh = Repeat("repeat runs", True), reruns.compared("save and load", control, stray)
    reruns.found = replace(reruns.found, summary=summary, repeat=repeat, fresh=fresh)
    reruns.accuse(cause)


def _probe(search: "Search", factor: Factor) -> None:
    """Children add nothing to `_probe_here`; this only says when the factor was left untried."""
    if not search.case.source.restorable:
        search.cannot_try(factor, "needs a simulation with save and load")
    elif search.case.suspects:
        search.cannot_try(factor, "is tried once the unbroken run is right")


FACTOR = ProbedFactor(
    "restore",
    summary="save and load lose some of the state",
    fix="save everything that a step reads, random generators and counters included",
    probe=_probe,
    probe_here=_probe_here,
)
