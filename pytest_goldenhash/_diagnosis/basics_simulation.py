"""Quick experiments on a simulation: does it repeat, and does it survive a save and a load?"""

from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from .._baseline.comparison import diverge
from .._baseline.extent import Key, Ticks
from .._baseline.model import Baseline
from .._changes.diff import Diff
from .._hashing.packing import try_pack, unpack
from .._sources.awaiting import call
from .._sources.simulation import Simulation
from .._sources.source import Aborted, Output, aborted, always, build, never
from .basics import Basics, Trial
from .model import Cause


def repeats(simulation: Simulation, traced: Baseline, *, first: Key | None = None) -> Basics:
    """Before a capture, or after a mismatch whose `first` differing tick is given."""
    pair = None if first is None else _side_by_side(simulation, traced)
    if first is not None and pair is None:
        return Basics(first, Trial(True))
    # Two instances may only be disturbing each other, as when `make` seeds a global generator.
    # That is no proof that a run on its own varies.
    strays = (_stray(simulation.run(simulation.build(), never), traced) for _ in range(2))
    stray = next(filter(None, strays), None) if first is not None else next(strays)
    if stray is None:
        note = "two instances stepped side by side disagree, though each repeats when run alone"
        return Basics(first, Trial(True), notes=(note,) if pair else ())
    key = stray.key
    found = _varied(simulation, key, traced[key], stray.row, f"tick {key[0]} differs between runs")
    pair = pair or _side_by_side(simulation, traced)
    if pair is None or pair.repeat is None or pair.repeat.diff is None:
        return found
    return replace(pair, suspects=list(dict.fromkeys([key, *pair.suspects])))


def restores(simulation: Simulation, traced: Baseline) -> Basics:
    """Runs that pause, save and load must equal the unbroken run to its end."""
    ticks = simulation.ticks
    # Uneven fractions, so that a pause does not fall in step with something periodic.
    for pause in sorted({1, ticks * 23 // 100 + 1, ticks * 61 // 100 + 1, ticks - 1}):
        if not 0 <= pause < ticks:
            continue
        resumed = _resumed(simulation, pause, run_on=True)
        stray = _stray(simulation.run(resumed, never, start=pause + 1), traced)
        if stray is None:
            continue
        key = stray.key
        now = try_pack(simulation.state_of(resumed), simulation.decimals)
        controls = [simulation.outputs([key], always)[0] for _ in range(2)]
        if any(control.row != traced[key] for control in controls):
            found = repeats(simulation, traced)
            other = next(control.row for control in controls if control.row != traced[key])
            summary = f"tick {key[0]} differs between runs"
            return found if found.varied else _varied(simulation, key, traced[key], other, summary)
        summary = f"a run saved and loaded at tick {pause} differs from tick {key[0]} on"
        found = _varied(simulation, key, traced[key], stray.row, summary)
        evidence = f"unbroken runs agree; paused at tick {pause}, tick {key[0]} differs"
        evidence += f" in {', '.join(found.fields)}" if found.fields else ""
        at_once = _resumed(simulation, pause, run_on=False)
        if _stray(simulation.run(at_once, never, start=pause + 1), traced) is None:
            cause = Cause(
                "restore",
                "what save returns shares live objects with the simulation",
                f"{evidence}, but only if the saved simulation runs on before the load",
                fix="have save copy all that a step changes, as copy.deepcopy does",
                key=key,
            )
        else:
            cause = Cause(
                "restore",
                "save and load lose some of the state",
                evidence,
                fix="save everything that a step reads, random generators and counters included",
                key=key,
            )
        trial = Trial(False, _diff(controls[0].content, now))
        return replace(found, repeat=Trial(True), fresh=trial, causes=(cause,), content=now)
    return Basics()


def _resumed(simulation: Simulation, pause: int, *, run_on: bool) -> object:
    """With `run_on`, the saved simulation goes to its end before the load, as in a rollback."""
    assert simulation.save is not None
    assert simulation.load is not None
    sim = simulation.build()
    deque(simulation.run(sim, never, stop=pause), maxlen=0)
    try:
        data = call(simulation.save, sim)
        if run_on:
            unhashed = replace(simulation, extent=Ticks(simulation.ticks, simulation.ticks))
            deque(unhashed.run(sim, never, start=pause + 1), maxlen=0)
        # As a new process would: whatever `make` sets globally no longer holds the paused run's
        # values. Without reset(), which might delete what was just saved.
        build(simulation.make, simulation.seed, None)
        loaded = call(simulation.load, data)
        if loaded is None:
            raise Aborted("load returned None instead of the simulation")
    except Exception as error:
        raise aborted(f"save and load at tick {pause}", error, (pause,)) from error
    return loaded


def _stray(outputs: Iterable[Output], traced: Baseline) -> Output | None:
    return next((output for output in outputs if output.row != traced[output.key]), None)


def _side_by_side(simulation: Simulation, traced: Baseline) -> Basics | None:
    """In step, both states are at hand when they part, so none has to be kept along the way."""
    sims = simulation.build(), build(simulation.make, simulation.seed, None)
    try:
        for one, other in zip(*(simulation.run(sim, never) for sim in sims), strict=True):
            summary = f"tick {one.key[0]} differs between runs"
            if one.row != other.row:
                was, now = (try_pack(simulation.state_of(sim), simulation.decimals) for sim in sims)
                found = _varied(simulation, one.key, one.row, other.row, summary)
                return replace(found, repeat=Trial(False, _diff(was, now)), content=was)
            if one.row != traced[one.key]:
                return _varied(simulation, one.key, traced[one.key], one.row, summary)
    except Aborted:
        return Basics()  # The two cannot live at once; runs one after the other will decide.
    return None


def _varied(simulation: Simulation, key: Key, one: str, other: str, summary: str) -> Basics:
    where = diverge(one, other, contiguous=simulation.extent.has(key[0] - 1))
    return Basics(
        key,
        Trial(False),
        varied=True,
        summary=summary,
        suspects=[key],
        system=where.system,
        fields=where.fields,
    )


def _diff(old: bytes | None, new: bytes | None) -> Diff | None:
    with suppress(Exception):  # The verdict stands without it.
        diff = Diff()
        diff.add_state("state", unpack(old or b""), unpack(new or b""))
        return diff
    return None
