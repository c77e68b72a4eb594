"""State in a module or class, through which one instance reaches another."""

from typing import TYPE_CHECKING

from ..._baseline.extent import Key
from ..carriers import blame_carriers
from ..factor import Factor
from ..plan import Plan, Step, afresh
from . import ProbedFactor

if TYPE_CHECKING:
    from ..search_state import Search

_BRIEFLY = 25  # Chunks or ticks.


def _second(keys: tuple[Key, ...], shift: int) -> Plan:
    return Step("build", number=shift, second=True), Step("run", keys, second=True)


def _enough_to_tell(search: "Search") -> tuple[Key, ...]:
    """A world shows a disturbance in its first chunks. A simulation may do so only later."""
    return search.keys[:_BRIEFLY] if search.case.source.extent.any_order else search.keys


def _interleaved(search: "Search") -> Plan:
    """Two live instances. `reset` says that the second build would clear what the first needs."""
    source = search.case.source
    if not (search.stress and source.reset is None and source.has_instance):
        return ()
    first, *rest = _enough_to_tell(search)
    begun = Step("build"), Step("run", (first,))  # A generator function does nothing before that.
    return *begun, *_second(search.keys[:_BRIEFLY], 1), Step("run", tuple(rest) or (first,))


def _survey(search: "Search", variant: int) -> Plan:
    """The first comes before a whole run, and the second after one."""
    if search.case.source.make is None:
        return ()
    if variant == 1:
        return _second(search.keys, 1)
    return _interleaved(search) or afresh(_enough_to_tell(search))


def _probe(search: "Search", factor: Factor) -> None:
    if search.case.source.make is None:
        search.cannot_try(factor, "needs a world, a simulation or a function")
    elif drawn := [f for f in search.levers if f.key in search.causes and f.unhooked and f.invents]:
        search.set_aside(factor, drawn[0].name)  # Any earlier run moves such a generator on.
    elif not search.surveyed:
        keys = search.keys
        earlier = {
            "after a run with another seed": _second(keys, 1),
            "after an earlier run with the same seed": _second(keys, 0),
        }
        _after(search, factor, earlier)
        if factor.name not in search.causes and not search.case.source.has_instance:
            _among_seeds(search, factor)
        plan = () if search.causes or search.case.known else _interleaved(search)
        if plan and (key := search.moves(search.runner.one(search.trial(plan)))):
            search.warnings.append(
                f"{search.name(key)} differs if a second instance is built and run while the "
                "first is alive; one at a time is sound"
            )


def _among_seeds(search: "Search", factor: Factor) -> None:
    """The seeds of a function have no instance in common, so their order must not matter."""
    backwards = search.keys[::-1]
    if (key := search.moves(search.runner.one(search.trial(afresh(backwards))))) is None:
        return
    alone = search.runner.one(search.trial(afresh([key])))
    if not alone.error:
        order = search.keys if search.moves(alone) else backwards
        with search.narrowed((key,), alone):
            _after(search, factor, {"after other seeds": _second(order[: order.index(key)], 0)})


def _after(search: "Search", factor: Factor, earlier: dict[str, Plan]) -> None:
    from ..locate import add_line  # It loads numpy, so not before the pins.

    run = afresh(search.keys)
    trials = [search.trial(steps + run) for steps in earlier.values()]
    outcomes = search.runner.run(*trials)
    for (when, steps), trial, outcome in zip(earlier.items(), trials, outcomes, strict=True):
        if outcome.error:
            search.failed(factor, outcome)
        if (key := search.moves(outcome)) is None:
            continue
        if search.is_confounded(factor, outcome.runs[-1]):
            return
        if not search.confirms(trial, search.trial()):
            search.did_not_repeat(factor)
            return
        search.accuse(factor, key, f"{search.name(key)} differs {when}, and not in a fresh process")
        carried = blame_carriers(search, factor, ((), steps, run), search.control.rows)
        if not (carried or search.case.source.is_program):
            add_line(search, factor, trial)  # Native code holds it.
        return


FACTOR = ProbedFactor(
    "shared-state",
    summary="state outside the instance carries over from an earlier run",
    fix="keep that state in the instance, put the seed in a cache's key, or clear it in reset=",
    probe=_probe,
    survey=_survey,
)
