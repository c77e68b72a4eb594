"""Searches for causes in rounds of experiments, each with more pins, until one explains it."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from ..._rerun.rerunner import OutOfTime, Rerunner
from ..._runtimes.lever import Lever
from ..._runtimes.pins.hashes import ID_TAKEN
from ..._runtimes.pins.pinning import Pinning
from ..._runtimes.python.entropy import PID_READ
from ..._system.processes import temporary_folder
from ..findings import Findings
from .case import Case
from .conclusion import conclude
from .experiments import Experimenter
from .ran import hazards, imported_by_the_same_packages, worth_preloading
from .round import Round
from .trials import Lab, Method

_WIDENINGS = 5  # The steps that `_widened` lists.


def find_causes(case: Case, rerunner: Rerunner) -> Findings:
    ran, levers = {code.co_filename for code in case.ran}, _levers(case)
    if case.only_elsewhere:  # That is often a set which a package made as it was imported.
        ran |= imported_by_the_same_packages(case.imported, ran)
    preload = worth_preloading(case.imported, ran, even_ran=not case.only_elsewhere)
    # `reset` clears something outside the process, which two children would fight over.
    side_by_side = case.source.reset is None and not rerunner.exclusive
    method = Method(case.source.known, side_by_side, preload=tuple(preload * case.varied))
    # A value was computed before we could see which files ran.
    wide = case.stress or case.source.make is None
    pinning = Pinning(reach="installed packages" if wide else "no further")
    with temporary_folder() as folder:
        lab = Lab(rerunner, folder, method, [lever.name for lever in levers], ran)
        best = Experimenter(Round(case, lab, case.first_keys, levers, pinning))
        with suppress(OutOfTime):
            best.run(surveying=not case.varied)
            for step in range(_WIDENINGS):
                if (wider := _widened(best.round, step)) is None:
                    continue
                try:
                    wider.run(surveying=False, varied=best.round.found.varying)
                finally:  # What it found before time ran out counts too.
                    best = wider if _is_better(wider.round, best.round) else best
            best.follow_values()
    findings = conclude(best.round)
    if findings.reproducible is False and not findings.causes:
        return replace(findings, remarks=(*hazards(case.ran, case.root), *findings.remarks))
    return findings


def _widened(round: Round, step: int) -> Experimenter | None:
    """Return a round with more keys or pins, if this step is called for and the check bears it."""
    case, found, control = round.case, round.found, round.control
    # Nothing moved in a part of the run, though the whole was seen to vary.
    quiet = found.tried and case.varied and not (found.causes or case.known or found.varying)
    verbs = {
        s.verb for sites in [*control.touched.values(), *control.early.values()] for s in sites
    }
    steps: list[tuple[object, dict[str, Any]]] = [
        (quiet and len(round.keys) < len(case.every_key), {}),
        (found.unexplained and verbs & {ID_TAKEN, PID_READ}, {"made_up": True}),
        (found.needs_more_pins, {"reach": "installed packages"}),
        (found.unexplained, {"last_resorts": True}),
        (found.unexplained, {"reach": "everything"}),
    ]
    is_called_for, pins = steps[step]
    keys, pinning = round.keys if pins else case.every_key, round.pinning._replace(**pins)
    wider = Round(case, round.lab, keys, round.levers, pinning, round.pin_error)
    return Experimenter(wider) if is_called_for and not wider.one(wider.trial()).error else None


def _is_better(wider: Round, narrower: Round) -> bool:
    ended = wider.found.varying or wider.keys != narrower.keys
    return bool(wider.found.causes or (ended and not narrower.found.causes))


def _levers(case: Case) -> tuple[Lever, ...]:
    """Return the levers to try. What nearly all code has counts only under stress or a mismatch."""
    all_count = case.stress or (case.expected and not case.varied)
    return tuple(v for v in case.runtime.levers if all_count or v.last_resort or not v.ubiquitous)
