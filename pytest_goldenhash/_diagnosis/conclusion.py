"""What a search comes to."""

from dataclasses import replace

from .factor import IN_A_PROGRAM, Cause
from .factors import every_lever
from .model import Findings
from .pins.frames import is_own
from .pins.pinning import SETS
from .search_state import Search
from .site_names import listed, name_line

_LEVERS = {factor.key: factor for factor in every_lever()}
_ONLY_IN_PYTHON = ("global-rng", "entropy", "clock", "hash-seed", "listing-order", "gc")
_UNKNOWN = (
    "runs differ whatever is pinned, so the cause is unknown; look for input from a file, "
    "a network, another process or native code"
)


def conclude(search: Search) -> Findings:
    case, notes = search.case, [*_left_out(search), *search.notes]
    causes = _known(search) | search.causes
    if search.unexplained and {cause.factor for cause in causes.values()} <= case.tolerate:
        # Something else varies too. Listing only tolerated causes would let the check pass.
        for key in causes:
            search.cannot_try(_LEVERS[key], "found and tolerated, but not the whole story")
        causes = {}
    blamed = {cause.factor for cause in causes.values()}
    if "the control varies" in search.unavailable.values() and not causes:
        notes.append(_UNKNOWN)
    if case.source.is_program:
        notes += _mark_as_a_programs(search, causes)
    if case.expected and not case.varied and not causes:
        notes += _bystanders(search)
    varies = search.unexplained or blamed - case.tolerate or (case.varied and not causes)
    others = [f.name for f in search.levers if not (f.part or f.name in {*blamed, "impure-call"})]
    possible = [name for name in others if name not in search.unavailable]
    if not search.stress:  # Only a stress report lists what could not be tried.
        notes += [
            f"{key} was not tried: {search.unavailable[key]}" for key in sorted(search.broken)
        ]
    cleared = tuple(name for name in possible if name in search.tried)
    untried = [key for key, lever in _LEVERS.items() if lever.name in others]
    unavailable = [f"{k} ({search.unavailable[k]})" for k in untried if k in search.unavailable]
    unavailable += [
        f"{f.name} {gap}" for f in search.levers if f.name in cleared for gap in f.gaps()
    ]
    leads = (name_line(line, case.root) for site in search.leads for line in site.lines[:1])
    return Findings(
        causes=tuple(causes[key] for key in _LEVERS if key in causes),
        reproducible=False if varies else search.reproducible,
        cleared=cleared,
        unreached=tuple(name for name in possible if name not in cleared),
        unavailable=tuple(unavailable),
        notes=tuple(notes),
        warnings=tuple(search.warnings),
        leads=tuple(dict.fromkeys(leads)),
    )


def _mark_as_a_programs(search: Search, causes: dict[str, Cause]) -> list[str]:
    """Returns notes."""
    for key, cause in causes.items():
        causes[key] = replace(cause, where=cause.where or IN_A_PROGRAM)
    for name in _ONLY_IN_PYTHON:
        search.cannot_try(_LEVERS[name], "no pin reaches into a program")
    return ["no line of a program can be named"] if search.unexplained and not causes else []


def _left_out(search: Search) -> list[str]:
    pinning = search.pinning
    for factor in search.levers:
        if factor.install and not (factor.variables or pinning.has(factor.key)):
            search.cannot_try(factor, "the check fails when it is pinned")
    if not pinning.has(SETS):
        search.cannot_try(_LEVERS["address"], "the check fails when its sets are pinned")
    if pinning.on and not pinning.without:
        return []
    pins = f"the pin on {listed(pinning.without)}" if pinning.on else "every pin"
    return [f"{pins} was left out, because the pinned check failed: {search.broke_with}"]


def _bystanders(search: Search) -> list[str]:
    """What the baseline may have been captured with, though we could not show it."""
    notes = [
        f"{key} moves the hash too, but no setting of it brought the baseline back"
        for key in sorted(search.bystanders)
    ]
    read = [*search.control.early.items(), *search.control.touched.items()]
    names = {s.subject for _, sites in read for s in sites if s.subject and is_own(s.lines[0][0])}
    if names:
        notes.append(f"the code reads {listed(sorted(names))} from the environment")
    return notes


def _known(search: Search) -> dict[str, Cause]:
    """The causes proved in this process, without those that another factor explains."""
    # These too make runs in one process differ, which can look like `order` or `threads`.
    mimics = {"order", "shared-state", "uninitialized", "threads", "gc", "impure-call"}
    mimicked = any(_LEVERS[key].name in mimics or _LEVERS[key].invents for key in search.causes)
    kept: dict[str, Cause] = {}
    for cause in search.case.known:
        name = cause.factor
        cleared = name in search.tried and name not in search.unavailable
        if name in ("order", "threads") and mimicked and (cleared or name in search.confounded):
            continue
        kept[name] = cause
    return kept
