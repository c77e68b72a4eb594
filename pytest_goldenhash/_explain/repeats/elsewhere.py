"""Repeats a check in other processes, on a later date and in other orders.

This is a capture's proof. We cannot know in which order the test's own process holds a set. But if
that order reaches the output, a child that sorts every set and one that reverses it cannot both
agree with that process. The same goes for a folder's files, and the results of threads.
"""

import os
from contextlib import suppress

from ..._baseline.extent import Key
from ..._remark import remark
from ..._rerun.jobs import Contents, Experiment
from ..._rerun.messages import Conditions, Failed
from ..._rerun.rerunner import Rerunner
from ..._runtimes.agents.build import agent_for
from ..._runtimes.experiment import Pins, Plan, Reading, Released, Step, afresh, second
from ..._runtimes.lever import AHEAD, factor_of
from ..._runtimes.pins.pin import Pinning
from ..._runtimes.programs import ADDRESS, IDENTITY_HASHES, SALT, THREADS
from ..._runtimes.runtime import LEVERS
from ..._sources.programs import Program
from ..._sources.programs.process import RESEED
from ..._sources.source import Aborted, Source
from ..._system.fake_files import files_of_the_test
from ..findings import Repeatability
from .model import MOST_SUSPECTS, Original

_HASH_SEED = "2" if os.environ.get("PYTHONHASHSEED") == "1" else "1"
_ORDERS = ["hash-seed", "address", "listing-order", "threads"]
_ORDERS += [lever.name for lever in (IDENTITY_HASHES, SALT, ADDRESS, THREADS)]
_CLOCKS = [name for name in LEVERS if factor_of(name) == "clock"]
_SOME = 25  # Chunks or ticks.
_UNPINNED = Conditions(env=(("PYTHONHASHSEED", _HASH_SEED),), process="shared")


def _pinned(order: int) -> Conditions:
    settings = dict.fromkeys(_CLOCKS, AHEAD) | dict.fromkeys(_ORDERS, order)
    pinning, released = Pinning(reach="all but frameworks"), Released(tuple(settings.items()))
    return _UNPINNED._replace(pins=Pins(pinning, tuple(settings), released=released))


SECOND_PROCESS, _REVERSED = _pinned(0), _pinned(1)


def run_elsewhere(
    original: Original, rerunner: Rerunner, conditions: Conditions = SECOND_PROCESS
) -> Reading:
    source, released = original.source, conditions.pins.released if conditions.pins else Released()
    known = source.known.only(original.scanned.baseline)
    job = Experiment(_plan(source), released, agent_for(source), known=known)
    answer = rerunner.one(job, conditions)
    return Reading(error=answer.reason) if isinstance(answer, Failed) else answer


def _plan(source: Source) -> Plan:
    some = tuple(source.extent.in_order()[:_SOME])
    # Pins do not reach a scan's worker processes, so a part of it is run serially too.
    plan = afresh(()) if source.serial() == source else (*afresh(some), Step("scan"))
    reseeds = isinstance(source.make, Program) and RESEED in source.make.greeting
    return (*second(some, 1), *plan) if reseeds else plan


def repeat_elsewhere(original: Original, found: Repeatability, rerunner: Rerunner) -> Repeatability:
    ours, conditions = original.scanned.baseline, SECOND_PROCESS

    def differing(reading: Reading) -> list[Key]:
        pairs = (pair for run in reading.runs for pair in run.rows.items())
        return list(dict.fromkeys(key for key, row in pairs if ours.get(key) != row))

    reading = run_elsewhere(original, rerunner)
    sites = reading.sites_of(_ORDERS)
    if (sites or {*reading.used} & {*_ORDERS}) and not (reading.error or differing(reading)):
        reading = run_elsewhere(original, rerunner, conditions := _REVERSED)
    if reading.error:
        found = found._replace(pin_error=reading.error)
        if (reading := run_elsewhere(original, rerunner, conditions := _UNPINNED)).error:
            return found._replace(unproved=reading.error)
    if not (keys := differing(reading)):
        return found._replace(pin_error=found.pin_error or reading.agent_error)
    lines = (line for site in sites for line in (site.lines[0], site.made) if line)
    is_serial = original.source.serial() == original.source
    return found._replace(
        key=keys[0],
        varied=True,
        in_one_order=is_serial,
        causes=tuple(cause for cause in found.causes if cause.factor != "order" or not is_serial),
        only_elsewhere=True,
        was_reversed=conditions is _REVERSED,
        hashing_files=tuple({file for file, _ in lines}),
        summary=remark("differs elsewhere", key=keys[0]),
        suspects=tuple(keys[:MOST_SUSPECTS]),
    )


def show_difference(
    original: Original, found: Repeatability, key: Key, rerunner: Rerunner
) -> Repeatability:
    """Add a diff of the key's content here against its content in the second process."""
    source, ours = original.source, original.output(key)
    job = Contents((key,), in_order=True, known=source.known.only([key]))
    theirs = rerunner.one(job, _REVERSED if found.was_reversed else SECOND_PROCESS)
    if isinstance(theirs, Failed) or not theirs:
        return found
    if ours.content is None and not rerunner.exclusive:  # Otherwise its fixtures are gone by now.
        with suppress(Aborted), files_of_the_test(), source.serial().open() as instance:
            *_, ours = instance.produce(original.scan_up_to(key), {key: ""}.get)
    if ours.key != key or ours.row == theirs[0].row:
        return found
    repeats = *found.repeats, original.compare("another process", ours, theirs[0])
    where = source.extent.diverge(key, ours.row, theirs[0].row)
    return found._replace(key=key, repeats=repeats, divergence=where)
