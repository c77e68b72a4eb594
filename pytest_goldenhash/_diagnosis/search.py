"""The search for causes: rounds of experiments, each with more pins, until one explains it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from .._baseline.extent import Key
from .._system.cleanup import temporary_folder
from .conclusion import conclude
from .experiments import Experiments
from .factor import Cause, Factor, pinned_variables
from .factors import entropy, every_lever
from .factors.earlier_tests import polluter
from .model import Case, Command, Findings, RunChild
from .pins.hashes import ID_TAKEN
from .pins.pinning import Pinning
from .plan import afresh
from .ran import code_that_runs, hazards, imported_by_the_same_packages, worth_preloading
from .search_state import Search
from .trials import OutOfTime, Trial, TrialRunner

_CHEAP = 0.25  # Seconds. A longer check is cut down to the keys that are known to differ.


def find_causes(case: Case) -> Findings:
    keys = _keys(case)
    with temporary_folder() as cache:
        runner = TrialRunner(
            case.run_child, case.deadline, str(cache), case.seconds, case.source.known
        )
        # `reset` clears something outside the process, which two children would fight over.
        runner.side_by_side = case.source.reset is None
        ran = code_that_runs(case.source, keys)
        runner.ran, runner.progress = {code.co_filename for code in ran}, case.progress
        if case.only_elsewhere:  # Often a set that a package made as it was imported.
            runner.ran |= imported_by_the_same_packages(case.imported, runner.ran)
        if case.varied:
            runner.preload = worth_preloading(
                case.imported, runner.ran, even_ran=not case.only_elsewhere
            )
        # A value was computed before we could see which files ran.
        wide = case.deadline is None or case.source.make is None
        pinning = Pinning(reach="installed packages" if wide else "no further")
        search = Experiments(case, runner, keys, _levers(case), pinning)
        runner.levers = [factor.key for factor in search.levers]
        with suppress(OutOfTime):
            search.run(surveying=not case.varied)
            for widen in (_all_keys, _made_up, _installed_packages, _last_resorts, _everything):
                if wider := widen(search):
                    try:
                        wider.run(surveying=False, varied=search.varying)
                    finally:  # What it found before time ran out counts too.
                        ended = wider.varying or wider.keys != search.keys
                        if wider.causes or (ended and not search.causes):
                            search = wider
            search.follow_values()
        findings = conclude(search)
    if findings.reproducible is False and not findings.causes:
        findings = replace(findings, audit=tuple(hazards(ran, case.root)))
    return findings


def _all_keys(search: Search) -> Experiments | None:
    """Nothing moved in a part of the run, though the whole was seen to vary."""
    case, keys = search.case, _every_key(search.case)
    quiet = search.tried and not (search.causes or case.known or search.varying)
    return (
        _widened(search, keys) if quiet and case.varied and len(search.keys) < len(keys) else None
    )


def _made_up(search: Search) -> Experiments | None:
    touched = [*search.control.touched.values(), *search.control.early.values()]
    taken = any(site.verb in (ID_TAKEN, entropy.PID_READ) for sites in touched for site in sites)
    return _widened(search, made_up=True) if search.unexplained and taken else None


def _installed_packages(search: Search) -> Experiments | None:
    return _widened(search, reach="installed packages") if search.needs_more_pins else None


def _last_resorts(search: Search) -> Experiments | None:
    return _widened(search, last_resorts=True) if search.unexplained else None


def _everything(search: Search) -> Experiments | None:
    return _widened(search, reach="everything") if search.unexplained else None


def _widened(search: Search, keys: Sequence[Key] = (), **pins: Any) -> Experiments | None:
    """Another search, unless its pins break the check."""
    pinning = search.pinning._replace(**pins)
    wider = Experiments(search.case, search.runner, keys or search.keys, search.levers, pinning)
    wider.broke_with = search.broke_with
    return None if search.runner.one(wider.trial()).error else wider


def _levers(case: Case) -> list[Factor]:
    """What nearly every program has can be blamed only under stress, or for a mismatch."""
    all_count = case.deadline is None or (case.expected and not case.varied)
    reaching = (f for f in every_lever() if case.source.is_program or not f.for_programs)
    return [f for f in reaching if all_count or f.last_resort or not f.ubiquitous]


def find_polluter(
    run_child: RunChild, nodeid: str, earlier: Sequence[str], deadline: float, command: Command
) -> Cause | None:
    """The earlier test that changes this check's output, if experiments show one."""
    before = tuple(dict.fromkeys(test for test in earlier if test != nodeid))
    if not before:
        return None
    # Without pins, which would give each test its own stream of a generator that they share.
    env = pinned_variables([factor for factor in every_lever() if not factor.last_resort])
    alone = Trial(afresh(()), Pinning(on=False), env=env, fresh=True)
    with temporary_folder() as cache:
        runner = TrialRunner(run_child, deadline, str(cache), 0.0)
        try:
            usual = runner.one(alone).rows
            if not usual or runner.one(replace(alone, take=1)).rows != usual:
                return None
            if runner.one(replace(alone, before=before)).rows in (usual, {}):
                return None
            return polluter(runner, alone, before, command)
        except OutOfTime:
            return None


def _every_key(case: Case) -> Sequence[Key]:
    return case.source.extent.in_order()[: len(case.seen) or None]  # A run may end early.


def _keys(case: Case) -> Sequence[Key]:
    if case.deadline is None or case.seconds <= _CHEAP or not case.suspects:
        return _every_key(case)
    return case.source.extent.near(case.suspects[0], _CHEAP / case.seconds)
