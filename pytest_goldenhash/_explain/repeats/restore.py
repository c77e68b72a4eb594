"""Checks that a simulation which is saved and loaded goes on as the unbroken run does."""

from contextlib import closing, suppress
from dataclasses import replace

from ..._baseline.extent import Key
from ..._baseline.states import END, stages, state_row
from ..._baseline.ticks import Ticks
from ..._hashing.rules import Seen
from ..._remark import Remark, remark
from ..._sources.aborting import Aborted, call_or_abort
from ..._sources.scanning import scan
from ..._sources.simulation import Simulation
from ..._sources.source import Output, always
from ..findings import Cause, Repeat, Repeatability
from ..original import Original
from .runs import difference, first_stray, run_again

_CONTROLS, _MOST_CONTROLS = 2, 8


def probe_restore(original: Original, found: Repeatability) -> Repeatability:
    """Rerun a simulation with saves and loads, and return any difference, or else `found`.

    `found` is the result of earlier repeats. Nothing is run if those varied, if the check
    mismatched its baseline, or if it cannot save and load. If variation from another cause keeps
    the check's `rollback` option from being tested, the result says so.
    """
    source = original.source
    if not (isinstance(source, Simulation) and source.restorable) or original.mismatched:
        return found
    if not found.varied:
        found = _roll_back(original, source) or _pause(original, source) or found
    if source.rollback and found.varied and not any(c.factor == "restore" for c in found.causes):
        return found._replace(caveats=(remark("rollback untried"),))
    return found


def _pause(original: Original, source: Simulation) -> Repeatability | None:
    """Rerun a simulation with a save and load at one tick, for each of a few ticks.

    Returns a report of the first difference from the unbroken run, or None.
    """
    last = source.extent.last_tick(original.rows.rows)
    # The fractions are uneven, so that a pause does not fall in step with something periodic.
    pauses = {1, last * 23 // 100 + 1, last * 61 // 100 + 1, last - 1}
    for pause in sorted(pause for pause in pauses if 0 <= pause < last):
        if stray := first_stray(original, source.resumed(pause, run_on=True)):
            summary = remark("restored run differs", at=pause, key=stray.key)
            proof = remark("paused", at=pause, key=stray.key)
            return _blamed(original, source, stray, pause, summary, proof, _CONTROLS)
    return None


def _roll_back(original: Original, source: Simulation) -> Repeatability | None:
    """Rerun a simulation that at every tick loads an earlier save and replays from there.

    Returns a report of the first difference from the unbroken run, or None if there is none or the
    check has no `rollback`. Every tick is compared, even if the baseline has only some.
    """
    if source.rollback is None:
        return None
    extent, ticks = source.extent, source.rollback
    if extent.every > 1:
        source = replace(source, extent=Ticks(extent.ticks))
        scanned = scan(source, "")
        source = source.knowing(scanned.baseline)
        original = Original(source, scanned)
    rows = original.rows
    with closing(source.rolled_back(source.extent.last_tick(rows.rows), rows.get)) as outputs:
        strays = ((at, output) for at, output in outputs if output.row != rows[output.key])
        pause, stray = next(strays, (None, None))
    if stray is None:
        return None
    if pause is None:
        summary, proof = remark("saved run differs", key=stray.key), remark("saved", key=stray.key)
    else:
        summary = remark("rolled back run differs", at=pause, key=stray.key)
        proof = remark("rolled back", ticks=ticks, key=stray.key)
    # Each tick ran that many times, so a rare fault of another kind had as many chances to show.
    controls = min(max(ticks + 1, _CONTROLS), _MOST_CONTROLS)
    found = _blamed(original, source, stray, pause, summary, proof, controls)
    # Children know only the ticks of the baseline.
    return found._replace(suspects=tuple(key for key in found.suspects if key in extent))


def _blamed(
    original: Original,
    source: Simulation,
    stray: Output,
    pause: int | None,
    summary: Remark,
    proof: Remark,
    controls: int,
) -> Repeatability:
    """Return a report that blames saving and loading for `stray`, a tick's wrong output.

    First the simulation runs `controls` times unbroken. If it differs there too, that is reported
    instead. `pause` is the tick whose save was loaded, or None if saving alone made the difference.
    `summary` is the report's headline, and `proof` its message about the experiment.
    """
    key = stray.key
    for _ in range(controls):
        control = _unbroken(original, key)
        if control.row != original.rows[control.key]:
            if (found := run_again(original)).varied:
                return found
            return difference(original, original.output(control.key), control)
    found = difference(original, control, stray)
    proofs, aspect = [proof], ""
    if fields := found.divergence.fields:
        proofs.append(remark("in fields", fields=fields))
    if pause is None:
        aspect = "save changes"
    else:
        with suppress(Aborted):  # These further runs only sharpen the report.
            if _is_live(original, source, pause):
                proofs.append(remark("only if run on"))
                aspect = "shares"
            elif lost := _lost_at_once(original, source, pause, fields):
                proofs.append(remark("lost at once", fields=lost))
    repeats = Repeat("repeat runs", True), original.compare("save and load", control, stray)
    cause = Cause("restore", key, tuple(proofs), aspect=aspect)
    return found._replace(summary=summary, repeats=repeats).blaming(cause)


def _unbroken(original: Original, last: Key) -> Output:
    """Run a simulation to tick `last` with no save, and return the output at which it stopped.

    It stops sooner at a tick that differs from `original`.
    """
    rows = original.rows

    def wanted(key: Key) -> str:
        return always(key) if key == last else rows[key]

    with original.source.open() as instance:
        outputs = instance.produce(original.scan_up_to(last), wanted)
        stops = (each for each in outputs if each.key == last or each.row != rows[each.key])
        return next(stops, Output(last, END))


def _is_live(original: Original, source: Simulation, pause: int) -> bool:
    """Tell whether a save made at tick `pause` shares state with the running simulation.

    It does if loading it gives wrong output only when the saved simulation has run on meanwhile.
    """
    return (
        source.snapshots_can_be_live
        and first_stray(original, source.resumed(pause, run_on=False)) is None
        and first_stray(original, source.resumed(pause, run_on=True)) is not None
    )


def _lost_at_once(
    original: Original, source: Simulation, pause: int, fields: tuple[str, ...]
) -> list[str]:
    """Return those `fields` that are already wrong just after a save and load at `pause`."""
    if (row := original.rows.get((pause,))) is None:
        return []
    with source.resumed(pause, run_on=False) as running:
        value = call_or_abort("state", source.state_of, running.subject)
        state = call_or_abort("state", source.hashed, (pause,), value, Seen(), -1)
    before, after = stages(row)[-1].fields, stages(state_row(state))[-1].fields
    return [name for name in fields if before.get(name) != after.get(name)]
