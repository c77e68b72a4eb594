"""Looks for state that `save` and `load` lose, or share with the simulation that was saved."""

from dataclasses import replace

from ..._baseline.states import END
from ..._remark import remark
from ..._sources.simulation import Simulation
from ..._sources.source import Output, always
from ..findings import Cause
from .model import Original, Repeat, Repeatability
from .ticks import difference, first_stray, run_again


def probe_restore(original: Original, found: Repeatability) -> Repeatability:
    """Check that runs which pause, save and load equal the unbroken run to its end."""
    source, traced = original.source, original.scanned.baseline
    if not (isinstance(source, Simulation) and source.save) or original.expected or found.varied:
        return found
    ticks = source.extent.last_tick(traced.rows)
    # The fractions are uneven, so that a pause does not fall in step with something periodic.
    pauses = {1, ticks * 23 // 100 + 1, ticks * 61 // 100 + 1, ticks - 1}
    for pause in sorted(pause for pause in pauses if 0 <= pause < ticks):
        if stray := first_stray(original, source.resumed(pause, run_on=True)):
            break
    else:
        return found
    key = stray.key
    for _ in range(2):
        with source.open() as instance:
            control = next(instance.produce([key], always), Output(key, END))
        if control.row != traced[key]:  # It varies with no pause, too.
            found = run_again(original, source, None)
            return found if found.varied else difference(original, original.output(key), control)
    found = difference(original, control, stray)
    fields = found.divergence.fields
    proof = remark("paused, in fields" if fields else "paused", at=pause, key=key, fields=fields)
    cause = Cause("restore", key, (proof,))
    if first_stray(original, source.resumed(pause, run_on=False)) is None:
        cause = Cause("restore", key, (proof, remark("only if run on")), aspect="shares")
    repeats = Repeat("repeat runs", True), original.compare("save and load", control, stray)
    summary = remark("restored run differs", at=pause, key=key)
    return replace(found, summary=summary, repeats=repeats).blaming(cause)
