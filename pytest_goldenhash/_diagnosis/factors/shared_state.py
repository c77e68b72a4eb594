"""State in a module or class, through which one instance reaches another."""

from typing import TYPE_CHECKING

from ..factor import Factor
from ..plan import Plan, Step, afresh

if TYPE_CHECKING:
    from ..lab import Lab

_BRIEFLY = 25  # Chunks or ticks.


def _scenes(lab: "Lab") -> dict[str, tuple[Plan, Plan, Plan]]:
    """What comes before a second instance, the second instance, and what comes after it."""

    def second(shift: int, count: int | None = None) -> Plan:
        return Step("build", number=shift, second=True), Step("run", lab.keys[:count], second=True)

    build, run = afresh(lab.keys)
    scenes: dict[str, tuple[Plan, Plan, Plan]] = {
        "after a run with another seed": ((), second(1), (build, run)),
        "after an earlier run with the same seed": ((), second(0), (build, run)),
    }
    # Two live instances cannot explain a mismatch in a check that builds one. And `reset` says
    # that instances share something, which the second build would clear under the first.
    if (lab.stress or lab.case.varied) and getattr(lab.case.source, "reset", None) is None:
        between = "when one with another seed is built and run in between"
        scenes[between] = ((build,), second(1, _BRIEFLY), (run,))
    return scenes


def _probe(lab: "Lab", factor: Factor) -> None:
    if lab.case.source.kind == "value":
        lab.cannot_try(factor, "needs a world or a simulation")
        return
    scenes = _scenes(lab)
    plans = [sum(stages, ()) for stages in scenes.values()]
    # In one process, the first scene's run is the earlier run that the second scene needs.
    survey = lab.bench.one(lab.trial(plans[0] + (sum(plans[2:], ()) or afresh(lab.keys))))
    if not survey.error and all(lab.moved(run) is None for run in survey.runs):
        return
    for (when, stages), plan in zip(scenes.items(), plans, strict=True):
        outcome = lab.bench.one(lab.trial(plan))
        if outcome.error:
            lab.failed(factor, outcome)
        if (key := lab.moves(outcome)) is None:
            continue
        if lab.entangles(factor, outcome.runs[-1]):
            return
        if lab.confirms(lab.trial(plan), lab.trial()):
            lab.accuse(factor, key, f"{lab.name(key)} differs {when}, and not in a fresh process")
            lab.blame_carrier(factor, stages, lab.control.rows)
            return
    if not survey.error:
        lab.did_not_repeat(factor)


FACTOR = Factor(
    "shared-state",
    summary="state outside the instance carries over from another instance or an earlier run",
    fix="keep that state in the instance, put the seed in a cache's key, or clear it in reset=",
    rank=100,
    probe=_probe,
)
