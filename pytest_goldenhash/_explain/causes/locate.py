"""Traces two runs to find the first line of code that gives other results for equal inputs."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from time import monotonic
from typing import NamedTuple

from ..._remark import remark
from ..._rerun.rerunner import OutOfTime
from ..._runtimes.experiment import SKIPPED, Entry, Reading, Tracing
from ..._runtimes.pins.frames import Line, Site
from ..._system.processes import new_folder
from ..findings import Cause
from .round import Round
from .sites import name_sites
from .trials import Evidence, Probing, Trial, proved

_DEPTHS, _MOST_ORIGINS, _MOST_LEADS = 4, 4, 3
# Two runs can agree by chance. Beyond the fewest, pairs are tried only for so many seconds.
_FEWEST_PAIRS, _MOST_PAIRS, _PAIRS_SECONDS = 4, 16, 3.0
_VERB = "first differs"


class Parting(NamedTuple):
    """A line of code that set or returned different values, or branched otherwise, in two runs."""

    entry: Entry
    is_origin: bool  # It was given the same in both, and no line within it differed.
    is_output: bool  # What it returns is what was hashed.


def locate(
    round: Round, cause: Cause, trials: tuple[Trial, Trial], *, deep: bool = True
) -> Probing:
    """Trace two runs line by line, to find the lines of code that make their outputs differ.

    A suspect line gives different results for equal inputs. If there is none and the two `trials`
    are set up differently, the first line that differs is suspect. Yields suspects as hints, and
    then `cause` with those proved to change the output. With `deep`, the search goes on into the
    functions that a proved line calls.
    """
    best, has_leads, alike = None, bool(round.found.leads), trials[0] == trials[1]
    if not round.case.runtime.in_process:
        return
    with suppress(OutOfTime):  # A call is named first, and then a line within it.
        for found, pair in _ever_deeper(round, trials):
            origins = [parting for parting in found if parting.is_origin][:_MOST_ORIGINS]
            if found or not has_leads:
                differing = [parting.entry.lines for parting in origins or found]
                leads = differing[:_MOST_LEADS] or [pair[0].check_line]
                has_leads = any(leads)
                yield Evidence(leads=tuple(Site(_VERB, lines) for lines in leads if lines))
            keyed = cause._replace(key=cause.key or pair[0].runs[-1].first_difference(pair[1].rows))
            if not origins and not alike:
                origins = found[:1]
            best = _proved(round, keyed, trials, origins) or best
            if best and not deep:
                break
    if best is not None:
        yield proved(best) + Evidence(leads=())


def _ever_deeper(
    round: Round, trials: tuple[Trial, Trial]
) -> Iterator[tuple[list[Parting], list[Reading]]]:
    """Trace two runs, and yield the lines that differ together with the two runs' results.

    Each of up to four passes reruns the `trials`, and traces one call deeper.
    """
    tracing, logged = Tracing(), -1
    for _ in range(_DEPTHS):
        pair = _differing(round, [replace(trial, tracing=tracing) for trial in trials])
        if pair is None or logged == len(pair[0].log):
            return
        found, logged = _partings(pair[0].log, pair[1].log), len(pair[0].log)
        yield found, pair
        origins = [parting.entry for parting in found if parting.is_origin][:_MOST_ORIGINS]
        unseen = {name for origin in origins for name in origin.unseen}
        if origins and not unseen:
            return
        times = tracing.times * (10 if SKIPPED in unseen or not origins else 1)
        tracing = Tracing(tuple(sorted({*tracing.followed, *unseen} - {SKIPPED})), times)


def _partings(one: Sequence[Entry], other: Sequence[Entry]) -> list[Parting]:
    """Return the lines of code whose results differ in two traces, until the runs' paths part."""
    found: dict[Line, Parting] = {}
    latest = -1
    for index, (a, b) in enumerate(zip(one, other, strict=False)):
        if a.lines != b.lines:
            break
        if a.effect != b.effect:
            is_origin = a.given == b.given and latest < a.start
            found.setdefault(a.lines[0], Parting(a, is_origin, _is_output(one, other, index)))
            latest = index
    return list(found.values())


def _is_output(one: Sequence[Entry], other: Sequence[Entry], index: int) -> bool:
    for position in range(index, min(len(one), len(other))):
        a, b = one[position], other[position]
        if not (a.returns and a.effect != b.effect and a.given == b.given):
            return not a.lines
    return False


def _proved(
    round: Round, cause: Cause, trials: tuple[Trial, Trial], origins: list[Parting]
) -> Cause | None:
    guilty, topic = [origin for origin in origins if origin.is_output][:1], "line is the output"
    if not guilty:
        twos = ([a, b] for index, a in enumerate(origins) for b in origins[index + 1 :])
        groups = (*([origin] for origin in origins), *twos)
        guilty, topic = next((g for g in groups if _replays(round, trials, g)), []), "replayed"
    sites = name_sites([Site(_VERB, origin.entry.lines) for origin in guilty], round.case.root)
    return cause._replace(traced=sites, proof=(*cause.proof, remark(topic))) if sites else None


def _differing(round: Round, trials: Sequence[Trial]) -> list[Reading] | None:
    """Rerun two experiments until their outputs differ, and return that pair of results.

    Returns None if a run fails, or if they still agree after a limited number of tries.
    """
    until = monotonic() + _PAIRS_SECONDS
    attempts = (trials for n in range(_MOST_PAIRS) if n < _FEWEST_PAIRS or monotonic() <= until)
    # Forks share their addresses, so new processes get the last try.
    forked = round.found.varying is not None and round.lab.forks and not trials[0].fresh
    last_try = [[replace(trial, fresh=True) for trial in trials]] if forked else []
    for attempt in chain(attempts, last_try):
        pair = round.anew(*attempt)
        if any(reading.error for reading in pair):
            return None
        if pair[0].rows != pair[1].rows:
            return pair
    return None


def _replays(round: Round, trials: tuple[Trial, Trial], origins: Sequence[Parting]) -> bool:
    """Tell whether two differing runs swap outputs if the lines `origins` swap their results.

    The `trials` are rerun to record those results, and then again, each with the other's.
    """
    lines: tuple[Line, ...] = tuple(origin.entry.lines[0] for origin in origins)
    files = [str(new_folder() / "effects") for _ in trials]
    recording, replaying = (
        [
            replace(t, tracing=Tracing(lines=lines, file=f, replays=replays))
            for t, f in zip(order, files, strict=True)
        ]
        for order, replays in ((trials, False), (trials[::-1], True))
    )
    if (pair := _differing(round, recording)) is None:
        return False
    # Where few outputs are possible, chance could pass for a replay.
    return all(
        [reading.rows for reading in round.anew(*replaying)] == [reading.rows for reading in pair]
        for _ in range(1 if len(round.lab.outputs) > 5 else 4)
    )
