"""Finding a line by value: the first whose result differs between two runs, for equal inputs."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from time import monotonic
from typing import NamedTuple

from .._baseline.extent import Key
from .factor import Factor
from .pins.site import Line, Site
from .pins.trace import SKIPPED, Parting, Tracing, partings
from .search_state import Search
from .trials import Outcome, OutOfTime, Trial

_ROUNDS, _MOST_ORIGINS, _MOST_LEADS = 4, 4, 3
# Two runs can agree by chance. Beyond the fewest, pairs are tried only for so many seconds.
_FEWEST_PAIRS, _MOST_PAIRS, _PAIRS_SECONDS = 4, 16, 3.0
_VERB = "first differs"
_recordings = count()


class Located(NamedTuple):
    sites: Sequence[Site]
    key: Key | None
    proof: str


def add_line(search: Search, factor: Factor, trial: Trial) -> None:
    """For a cause with no site: the line at which this trial leaves the control."""
    if found := locate(search, search.trial(), trial, alike=False):
        search.add_sites(factor, found.sites, found.proof)


def locate(
    search: Search, one: Trial, other: Trial, *, alike: bool = True, deep: bool = True
) -> Located | None:
    """The lines that are shown to make the two trials differ. Any others go to `search.leads`.

    Unless the trials are `alike`, a difference may lie ready in what the first line is given.
    Unless `deep`, the first call that is shown to do it will do.
    """
    best = None
    with suppress(OutOfTime):  # A call is named first, and then a line within it.
        for found, key in _ever_deeper(search, one, other):
            origins = [parting for parting in found if parting.is_origin][:_MOST_ORIGINS]
            best = _proved(search, one, other, origins or ([] if alike else found[:1]), key) or best
            if best and not deep:
                break
    if best is not None:
        search.leads = []
    return best


def _ever_deeper(
    search: Search, one: Trial, other: Trial
) -> Iterator[tuple[list[Parting], Key | None]]:
    """Where the logs part, each time with more of what ran within those lines."""
    tracing, logged = Tracing(), -1
    for _ in range(_ROUNDS):
        pair = _differing(search, replace(one, tracing=tracing), replace(other, tracing=tracing))
        if pair is None or logged == len(pair[0].log):
            return
        found, logged = partings(pair[0].log, pair[1].log), len(pair[0].log)
        origins = [parting.entry for parting in found if parting.is_origin][:_MOST_ORIGINS]
        leads = [entry.lines for entry in origins or [parting.entry for parting in found]]
        if leads or not search.leads:
            chosen = leads[:_MOST_LEADS] or [pair[0].check_line]
            search.leads = [Site(_VERB, lines) for lines in chosen if lines]
        yield found, pair[0].runs[-1].first_difference(pair[1].rows)
        unseen = {name for origin in origins for name in origin.unseen}
        if origins and not unseen:
            return
        times = tracing.times * (10 if SKIPPED in unseen or not origins else 1)
        tracing = Tracing(tuple(sorted({*tracing.followed, *unseen} - {SKIPPED})), times)


def _proved(
    search: Search, one: Trial, other: Trial, origins: list[Parting], key: Key | None
) -> Located | None:
    if direct := next((origin for origin in origins if origin.is_output), None):
        guilty, proof = [direct], "given equal inputs, that line returns other output"
    else:
        groups = (g for g in _groups(origins) if _replays(search, one, other, _lines(g)))
        guilty, proof = next(groups, []), "replaying that line's results makes runs agree"
    sites = [Site(_VERB, origin.entry.lines) for origin in guilty]
    return Located(sites, key, proof) if sites else None


def _groups(origins: list[Parting]) -> Iterator[list[Parting]]:
    """Each alone, and then each two."""
    yield from ([origin] for origin in origins)
    yield from ([a, b] for index, a in enumerate(origins) for b in origins[index + 1 :])


def _lines(group: Sequence[Parting]) -> tuple[Line, ...]:
    return tuple(origin.entry.lines[0] for origin in group)


def _differing(search: Search, one: Trial, other: Trial) -> list[Outcome] | None:
    for trials in _pairs(search, one, other):
        pair = search.runner.run(*map(search.again, trials))
        if any(outcome.error for outcome in pair):
            return None
        if pair[0].rows != pair[1].rows:
            return pair
    return None


def _pairs(search: Search, one: Trial, other: Trial) -> Iterator[tuple[Trial, Trial]]:
    until = monotonic() + _PAIRS_SECONDS
    for tried in range(_MOST_PAIRS):
        if tried >= _FEWEST_PAIRS and monotonic() > until:
            break
        yield one, other
    if search.varying is not None and search.runner.copies and not one.fresh:
        yield replace(one, fresh=True), replace(other, fresh=True)  # Copies share their addresses.


def _replays(search: Search, one: Trial, other: Trial, lines: tuple[Line, ...]) -> bool:
    """Whether each of two differing runs is repeated by a run that is given its results there."""
    files = [str(Path(search.runner.cache, f"effects{next(_recordings)}")) for _ in range(2)]
    recording = [Tracing(lines=lines, record=file) for file in files]
    pair = _differing(
        search, replace(one, tracing=recording[0]), replace(other, tracing=recording[1])
    )
    if pair is None:
        return False
    replays = [
        replace(trial, tracing=Tracing(lines=lines, replay=file))
        for trial, file in zip((other, one), files, strict=True)
    ]
    # Where few outputs are possible, chance could pass for a replay.
    outputs = {tuple(outcome.rows.values()) for outcome in search.runner.outcomes.values()}
    for _ in range(1 if len(outputs) > 5 else 4):
        again = search.runner.run(*map(search.again, replays))
        if [outcome.rows for outcome in again] != [outcome.rows for outcome in pair]:
            return False
    return True
