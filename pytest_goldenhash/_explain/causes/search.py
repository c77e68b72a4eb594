"""Searches for why a check's output varies, in rounds of experiments, and sums up the best.

A round *pins* (holds fixed) sources of nondeterminism such as the clock, and then varies them. Each
further round pins more of them, or generates more chunks or ticks.
"""

import os
import platform
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ..._remark import Remark, remark
from ..._rerun.rerunner import OutOfTime, Rerunner
from ..._runtimes.agents.build import agent_for
from ..._runtimes.barrier.freedom import Freedom
from ..._runtimes.experiment import Pins, Reading
from ..._runtimes.languages import language_of
from ..._runtimes.lever import FACTORS, Blamed, Lever, Reaction, Stage, factor_of
from ..._runtimes.pins.frames import Role, installed_as, is_own, is_watched, name_line, role
from ..._runtimes.pins.pin import SETS, Pinning
from ..._runtimes.programs import PROCESSORS
from ..._runtimes.python.entropy import PID_READ
from ..._runtimes.python.hashes import ID_TAKEN
from ..._runtimes.runtime import LEVERS
from ..._sources.programs import Program
from ..findings import Cause, Findings
from .experiments import Experimenter, unpinned
from .hazards import hazards
from .round import Case, Round
from .trials import Evidence, Lab, Probing, set_aside, untried
from .variables import variables_worth_naming

# These too make runs in one process differ, which can look like `order` or `threads`.
_MIMICS = {"order", "shared-state", "uninitialized", "threads", "gc", "impure-call"}
_COMPILERS = [("numba",), ("llvmlite",)]  # Following their lines would take most of the budget.
_WIDENINGS = 5  # The steps that `_widened` lists.
_UNPINNED_RUNS = 6  # A coin falls alike in so many more runs once in 64 times.
_HEAD_START = 4  # Seconds. The pinned clock starts so far back, and so never shows the future.


def _summed_up(round: Round) -> Findings:
    """Return the findings of a round of experiments: causes, and what was ruled out or untried."""
    case, found = round.case, sum(_unpinned(round), round.found)
    causes = _known(round, found) | dict(found.causes)
    for name in _disturbed(causes, case.tolerate):
        found += set_aside(name, "address")
        del causes[name]
    if found.unexplained and {cause.factor for cause in causes.values()} <= case.tolerate:
        # Something else varies too. Listing only tolerated causes would let the check pass.
        found, causes = sum((untried(name, "not the whole story") for name in causes), found), {}
    blamed = {cause.factor for cause in causes.values()}
    varies = found.unexplained or blamed - case.tolerate or (case.varied and not causes)
    left_out = LEVERS.keys() - {lever.name for lever in round.levers}
    others = [name for name in FACTORS if name not in {*blamed, *left_out, "impure-call"}]
    possible = [name for name in others if name not in found.untried]
    cleared = tuple(name for name in possible if name in found.tried)
    reasons = [
        (n, found.untried[n]) for n in sorted(found.untried, key=_rank) if factor_of(n) in others
    ]
    tried = (lever for lever in round.levers if lever.factor in cleared)
    gaps = [(v.factor, remark(gap)) for v in tried for gap, is_met in v.needs if not is_met()]
    leads = (name_line(site.lines[0], case.root) for site in found.leads or ())
    return Findings(
        causes=tuple(_in_its_language(causes[name], case) for name in sorted(causes, key=_rank)),
        reproducible=False if varies else found.reproducible or None,
        cleared=cleared,
        unreached=tuple(name for name in possible if name not in cleared),
        untried=(*reasons, *gaps),
        leads=tuple(dict.fromkeys(leads)),
        remarks=tuple(_remarks(round, found, has_cause=bool(causes))),
        failure=found.failure,
    )


def _in_its_language(cause: Cause, case: Case) -> Cause:
    """Return the cause, tagged with the language of the external program that it lies in.

    The tag, `aspect`, selects the report's wording. Any other cause is returned unchanged.
    """
    inside = {lever.name for lever in (*case.runtime.served, *case.runtime.of_the_system)}
    if not isinstance(case.source.make, Program) or cause.lever not in inside - {PROCESSORS.name}:
        return cause
    return cause._replace(aspect=language_of(case.source.make.executables))


def _rank(lever: str) -> tuple[int, str]:
    return [*map(str, FACTORS)].index(factor_of(lever)), lever


def _disturbed(causes: dict[str, Cause], tolerate: frozenset[str]) -> list[str]:
    """Return the names of the causes that may be mere side effects of memory addresses.

    If the output depends on addresses, varying anything else can shift them and so look like a
    cause. A cause that was narrowed to a line of code is never listed. The list is empty if
    "address" is in `tolerate`, the causes that the user accepts.
    """
    fragile = {
        name for name in causes if name in LEVERS and LEVERS[name].reaction is Reaction.FRAGILE
    }
    if not fragile or "address" in tolerate:
        return []
    is_placed = any(cause.sites for cause in causes.values() if cause.factor == "address")
    return [n for n, cause in causes.items() if not cause.sites and (is_placed or n not in fragile)]


def _unpinned(round: Round) -> Probing:
    """Yield as evidence each source of nondeterminism that could not be held fixed, and why."""
    for lever in round.levers:
        if lever.install and not (lever.variables or round.pinning.has(lever.name)):
            yield untried(lever.name, "fails pinned")
    if not round.pinning.has(SETS):
        yield untried("address", "fails with sets pinned")
    if why := round.control.agent_error:
        served = round.case.runtime.served
        usual = (lever for lever in served if lever.stage is not Stage.PROBE)
        yield from (untried(lever.factor, "no agent", why=why) for lever in usual)
    yield from (untried(name, "out of reach") for name in round.case.runtime.out_of_reach)


def _remarks(round: Round, found: Evidence, *, has_cause: bool) -> Iterator[Remark]:
    case, pinning = round.case, round.pinning
    if pinning.without and not round.pin_error:
        yield remark("pins disturb", pins=pinning.without)
    elif pinning.without or not pinning.on:
        topic = "pins left out" if pinning.on else "all pins left out"
        yield remark(topic, pins=pinning.without, why=round.pin_error)
    yield from found.remarks
    if found.failure:
        yield remark("cannot rerun", why=found.failure)
    if not has_cause and remark("control varies") in found.untried.values():
        yield remark("cause unknown")
    if (why := round.control.agent_error) and not case.stress:
        yield remark("not tried", lever="what an agent pins", why=remark("no agent", why=why))
    if not has_cause and case.expected and not case.varied:
        # The baseline may have been captured with these, though we could not show it.
        yield from (remark("bystander", lever=name) for name in sorted(found.bystanders))
        if names := variables_worth_naming(round.control.sites, case.ran):
            yield remark("reads variables", names=names)
    if not case.stress:  # A stress report lists them anyway.
        for name in sorted(found.broken):
            yield remark("not tried", lever=name, why=found.untried[name])


def _known(round: Round, found: Evidence) -> dict[str, Cause]:
    """Return, by name, the causes that were already proved in the test's own process.

    "order" and "threads" are dropped if the evidence `found` in child processes shows that another
    cause only looked like them.
    """
    # Each generator of a program is a new process, so any cause can make two of them differ.
    is_program = round.case.source.program is not None
    mimicked = any(
        is_program or factor_of(n) in _MIMICS or (n in LEVERS and LEVERS[n].invents)
        for n in found.causes
    )

    def is_explained(name: str) -> bool:
        cleared = name in found.tried and name not in found.untried
        return name in ("order", "threads") and mimicked and (cleared or name in found.confounded)

    return {cause.lever: cause for cause in round.case.known if not is_explained(cause.lever)}


def find_causes(case: Case, rerunner: Rerunner) -> Findings:
    # Other parts of the standard library are pinned only at the utmost: every test runs them.
    files = {*case.repeats.hashing_files, *(code.co_filename for code in case.ran)}
    levers = _levers(case)
    files = {file for file in files if installed_as(file)[:1] not in _COMPILERS}
    ran = frozenset(file for file in files if role(file) in (Role.WATCHED, Role.MACHINERY))
    preload = tuple(_worth_preloading(case, ran)) if case.varied else ()
    # A value was computed before we could see which files ran.
    wide = case.stress or not case.source.can_rebuild
    pinning = Pinning(reach="installed packages" if wide else "no further")
    names, epoch = tuple(lever.name for lever in levers), float(int(time.time()) - _HEAD_START)
    pins = Pins(pinning, names, epoch, os.urandom(32), ran=ran, preload=preload)
    # `reset` clears something outside the process, which two children would fight over.
    side_by_side = case.source.reset is None and rerunner.needs.freedom is Freedom.SEALED
    lab = Lab(rerunner, pins, case.source.known, agent_for(case.source), side_by_side)
    best = Experimenter(Round(case, lab, case.first_keys, levers, pinning))
    is_sure = case.varied  # Two runs with no pins were seen to differ.
    with suppress(OutOfTime):
        best.run()
        if not is_sure and _varies_for_no_cause(best.round):
            stray = _unpinned_stray(best.round)
            if stray is None:
                best = _after_a_false_alarm(best.round)
            elif stray.error:
                best.round = _accusing_nobody(best.round, "no fresh process", stray.error)
            else:
                is_sure = True
        for step in range(_WIDENINGS):
            if (wider := _widened(best.round, step)) is None:
                continue
            try:
                wider.run(narrower=best.round)
            finally:  # What it found before time ran out counts too.
                best = wider if _is_better(wider.round, best.round) else best
        best.follow_values()
    round = best.round
    if not is_sure and _varies_for_no_cause(round):  # Time ran out before unpinned runs could tell.
        round = replace(round, found=Evidence())
    findings = _summed_up(round)
    if findings.reproducible is False and not findings.causes:
        return findings._replace(remarks=(*hazards(case.ran, case.root), *findings.remarks))
    return findings


def _varies_for_no_cause(round: Round) -> bool:
    """Tell whether the output varied in a way that no proved cause explains.

    It is False once a cause is proved that the check does not list in `tolerate=`.
    """
    factors = {cause.factor for cause in round.found.causes.values()}
    return round.found.unexplained and factors <= round.case.tolerate


def _unpinned_stray(round: Round) -> Reading | None:
    """Rerun the check in a few unpatched child processes, and return the first odd result.

    That is one that fails or differs from the test's own run. Returns None if all agree.
    """
    readings = (round.anew(unpinned(round))[0] for _ in range(_UNPINNED_RUNS))
    return next((each for each in readings if each.error or each.differing(round.case.seen)), None)


def _after_a_false_alarm(round: Round) -> Experimenter:
    """Redo a round whose runs differed only under the patches that hold nondeterminism fixed.

    Fixed random numbers are the usual reason, since they give each run the same "unique" name. So
    the new round leaves random numbers alone. Returns the `Experimenter` that ran it, whose
    evidence says that the check is reproducible.
    """
    pinning = round.pinning._replace(without=(*round.pinning.without, "entropy", "global-rng"))
    again = Experimenter(Round(round.case, round.lab, round.keys, round.levers, pinning))
    with suppress(OutOfTime):
        again.run()
    if _varies_for_no_cause(again.round):
        again.round = _accusing_nobody(round, "only pinned runs vary")
    again.round = again.round.plus(Evidence(reproducible=True))
    return again


def _accusing_nobody(round: Round, why: str, failure: str = "") -> Round:
    """Return `round` with its evidence discarded, and every possible cause marked as untried.

    `why` names the message that gives the reason, and `failure` is any error text.
    """
    factors = (untried(name, why) for name in FACTORS)
    return replace(round, found=sum(factors, Evidence(failure=failure)))


def _worth_preloading(case: Case, ran: frozenset[str]) -> Iterator[str]:
    """Yield the names of installed modules that a child process should import before it forks.

    They are those that the test imports as it goes, or whose files are among those that `ran`. The
    latter are left out if the output differs only between processes.
    """
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__")
        is_installed = isinstance(file, str) and is_watched(file) and not is_own(file)
        is_safe = not case.repeats.only_elsewhere if file in ran else name in case.imported
        if is_installed and is_safe:
            yield name


def _widened(round: Round, step: int) -> Experimenter | None:
    """Prepare another round of experiments, which generates more or holds more things fixed.

    For `step` 0 it generates every chunk or tick. For 1 to 4 it also fixes, in turn, object and
    process ids, installed packages, last resorts such as native thread pools, and all other code.
    Returns None if the evidence does not call for that step, or if a first run with it fails.
    """
    case, found, control = round.case, round.found, round.control
    # Nothing moved in a part of the run, though the whole was seen to vary.
    has_no_cause = found.tried and case.varied and not (found.causes or case.known)
    quiet = has_no_cause and not found.varying
    verbs = {site.verb for site in control.sites}
    steps: list[tuple[object, dict[str, Any]]] = [
        (quiet and len(round.keys) < len(case.every_key), {}),
        (found.unexplained and verbs & {ID_TAKEN, PID_READ}, {"made_up": True}),
        (found.needs_more_pins, {"reach": "installed packages"}),
        (found.unexplained or has_no_cause, {"last_resorts": True}),
        (found.unexplained, {"reach": "everything"}),
    ]
    is_called_for, pins = steps[step]
    keys = round.keys if pins else case.every_key
    pinning = round.pinning._replace(**pins)
    wider = Round(case, round.lab, keys, round.levers, pinning, round.pin_error)
    return Experimenter(wider) if is_called_for and not wider.one(wider.trial()).error else None


def _is_better(wider: Round, narrower: Round) -> bool:
    ended = wider.found.varying or wider.keys != narrower.keys
    return bool(wider.found.causes or (ended and not narrower.found.causes))


def _levers(case: Case) -> tuple[Lever, ...]:
    """Return the sources of nondeterminism to try for this check, as ways to fix and vary them.

    Environment variables and CPU maths affect much correct code. They are included only under
    --goldenhash-stress, or if the check has a baseline and its runs have not been seen to vary.
    """
    all_count = case.stress or (case.expected and not case.varied)
    old = case.original.old
    same_python = old is not None and old.provenance.get("python") == platform.python_version()
    moot = "environment (sum)" if same_python and not case.stress else ""
    levers = (lever for lever in case.runtime.levers if lever.name != moot)
    return tuple(
        lever
        for lever in levers
        if all_count or lever.stage is Stage.LAST_RESORT or lever.blamed is Blamed.ALWAYS
    )
