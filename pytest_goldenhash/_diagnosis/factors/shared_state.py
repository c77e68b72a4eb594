"""State in a module or class, through which one instance reaches another."""

from typing import TYPE_CHECKING

from ..factor import Factor
from ..plan import Plan, Step, afresh
from . import ProbedFactor

if TYPE_CHECKING:
    from ..search_state import Search

_BRIEFLY = 25  # Chunks or ticks.


def _scenarios(search: "Search") -> dict[str, tuple[Plan, Plan, Plan]]:
    """What comes before a second instance, the second instance, and what comes after it."""

    def second(shift: int, count: int | None = None) -> Plan:
        return Step("build", number=shift, second=True), Step(
            "run", search.keys[:count], second=True
        )

    build, run = afresh(search.keys)
    scenarios: dict[str, tuple[Plan, Plan, Plan]] = {
        "after a run with another seed": ((), second(1), (build, run)),
        "after an earlier run with the same seed": ((), second(0), (build, run)),
    }
    # Two live instances cannot explain a mismatch in a check that builds one. And `reset` says
    # that instances share something, which the second build would clear under the first.
    source = search.case.source
    if (search.stress or search.case.varied) and source.reset is None and source.has_instance:
        between = "when one with another seed is built and run in between"
        scenarios[between] = ((build,), second(1, _BRIEFLY), (run,))
    return scenarios


def _probe(search: "Search", factor: Factor) -> None:
    if search.case.source.make is None:
        search.cannot_try(factor, "needs a world, a simulation or a function")
        return
    scenarios = _scenarios(search)
    plans = [sum(stages, ()) for stages in scenarios.values()]
    # Try all in one process first: the first scenario's run serves as the second's earlier run.
    survey = search.runner.one(search.trial(plans[0] + (sum(plans[2:], ()) or afresh(search.keys))))
    if not survey.error and all(search.moved(run) is None for run in survey.runs):
        return
    for (when, stages), plan in zip(scenarios.items(), plans, strict=True):
        outcome = search.runner.one(search.trial(plan))
        if outcome.error:
            search.failed(factor, outcome)
        if (key := search.moves(outcome)) is None:
            continue
        if search.is_confounded(factor, outcome.runs[-1]):
            return
        if search.confirms(search.trial(plan), search.trial()):
            search.accuse(
                factor, key, f"{search.name(key)} differs {when}, and not in a fresh process"
            )
            search.blame_carrier(factor, stages, search.control.rows)
            return
    if not survey.error:
        search.did_not_repeat(factor)


FACTOR = ProbedFactor(
    "shared-state",
    summary="state outside the instance carries over from another instance or an earlier run",
    fix="keep that state in the instance, put the seed in a cache's key, or clear it in reset=",
    probe=_probe,
)
