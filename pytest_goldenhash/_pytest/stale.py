"""Finds the baselines that no check used, and lists or prunes those that are proven stale.

An unused baseline may still be needed: a test can be left out of a run without any trace.
"""

import os
from pathlib import Path

import pytest

from .._baseline import naming
from .._baseline.extent import count
from .._baseline.reading import Corrupt, read
from .._check.places import Places
from .._check.verdict import Verdict
from .._report.commands import pytest_command
from .._report.lines import layout
from .._runtimes.pins.frames import installed_as
from .._system.secrets import Public
from .homes import at_home, declared_homes, homes_among, is_overridden
from .ledger import Ledger
from .nodes import log_test
from .run_log import UNFINISHED, RunLog
from .settings import SETTINGS
from .stale_evidence import StaleEvidence, files_of_tests

_NARROWING = ("keyword", "markexpr", "deselect", "ignore", "ignore_glob", "lf", "stepwise")
_DRY = ("collectonly", "setuponly", "setupplan")
_MAX_LISTED = 20


def review(session: pytest.Session, log: RunLog, ledger: Ledger) -> list[str]:
    """Look for baseline files that no check used, and return lines for the terminal summary.

    Those that no test can still need are deleted with --goldenhash-prune, or reported as a failed
    test with --goldenhash-stale=fail. Nothing is looked for if the run may have left tests out.
    """
    settings = session.config.stash[SETTINGS]
    if why := _incomplete(session, log):
        lines = [f"nothing was pruned: {why}"] if settings.prune else []
        if settings.stale_fails:
            lines.append(f"stale baselines were not looked for: {why}")
        return lines
    lines, stale = _unused(session, log, ledger)
    if stale and settings.stale_fails:
        log.stale = stale
        headline = f"STALE: no test uses {count(len(stale), 'baseline')}"
        text = layout(headline, (("", Public(line)) for line in lines))
        nodeid, location = f"{stale[0]}::stale", (stale[0], None, "stale baselines")
        log_test(session.config.hook, nodeid, location, outcome="failed", longrepr=text)
    if settings.prune and not lines:
        return ["nothing was pruned: every baseline is in use"]
    return lines


def _unused(session: pytest.Session, log: RunLog, ledger: Ledger) -> tuple[list[str], list[str]]:
    """Find the unused baselines and, with --goldenhash-prune, delete those that no test can need.

    Return lines for the summary, and the paths of such files that are left for the user to delete.
    """
    settings, verdicts = session.config.stash[SETTINGS], [c.verdict for _, c in log.made()]
    places, folders = settings.places, _folders(session.config, log)
    missing = {
        verdict.combined: places.portable(verdict.subject.baseline)
        for verdict in verdicts
        if verdict.status == "missing" and verdict.subject.baseline
    }
    evidence = StaleEvidence(session, log, folders)
    lines, unused, deletable = [], [], []
    for path, its_places in _unused_files(folders, verdicts):
        try:
            baseline = read(path)
        except Corrupt:
            baseline = None
        doubt = "it cannot be read" if baseline is None else evidence.doubt(path, baseline)
        shown = places.shown(path)
        if baseline is not None and baseline.combined in missing:
            lines.append(f"unused {shown}: same hashes as the missing {missing[baseline.combined]}")
        elif doubt is None and settings.prune:
            try:
                ledger.prune(path, its_places)
                lines.append(f"pruned {shown}")
            except OSError as error:
                lines.append(f"could not prune {shown}: {error.strerror}")
        elif doubt is None:
            unused.append(f"unused {shown} (stale)")
            deletable.append(shown)
        else:
            unused.append(f"unused {shown} (kept: {doubt})")
    if len(unused) > _MAX_LISTED and session.config.get_verbosity() <= 0:
        unused[_MAX_LISTED:] = [f"and {len(unused) - _MAX_LISTED:,} more unused (-v lists them)"]
    if deletable:
        command = pytest_command(places, ["--goldenhash-prune"])
        unused.append(f"to delete the stale ones: {command}")
    return [*lines, *unused], deletable


def _folders(config: pytest.Config, log: RunLog) -> set[Places]:
    """Return a `Places` for the default folder of baselines, and for each that a conftest sets."""
    settings = config.stash[SETTINGS]
    run = settings.places
    found = {run, *(check.verdict.subject.places for _, check in log.made())}
    if is_overridden(config):
        return found
    if settings.prune or settings.stale_fails:  # Only then is it worth a walk of the project.
        homes = declared_homes(run)
    else:
        files = map(run.test_file, {nodeid.partition("::")[0] for nodeid in log.tests})
        homes = homes_among({up for f in files for up in f.parents if up.is_relative_to(run.root)})
    return found | {at_home(run, home, golden) for home, golden in homes.items() if golden}


def _unused_files(folders: set[Places], verdicts: list[Verdict]) -> list[tuple[Path, Places]]:
    """Return each baseline file that no check used, with the innermost of `folders` to hold it.

    A file counts as used if a check used a path that differs only in case or in its `variant=`.
    """

    def spelling(path: object) -> str:
        return naming.without_variant(os.path.normpath(str(path)).lower())

    subjects = (verdict.subject for verdict in verdicts)
    used = {spelling(each.places.key(each.relative)) for each in subjects if each.relative}
    by_golden = {places.golden: places for places in folders}
    found = {
        path: by_golden[golden]
        for golden in sorted(by_golden)
        for path in golden.rglob(f"*{naming.SUFFIX}")
        if spelling(path) not in used and path.is_file()
    }
    return sorted(found.items())


def _incomplete(session: pytest.Session, log: RunLog) -> str | None:
    """Return why the run may have left tests out, or None if it ran the whole suite."""
    config = session.config
    if any(getattr(config.option, name, None) for name in _DRY) or not log.tests:
        return "no test ran"
    if config.option.goldenhash_mode == "compare":
        return "this mode uses no baselines"
    if log.narrowed or any(getattr(config.option, name, None) for name in _NARROWING):
        return "some tests were deselected"
    finished = sum(attempts[-1].outcome != UNFINISHED for attempts in log.tests.values())
    if finished < session.testscollected:
        return "some tests did not run"
    folders = {check.verdict.subject.places for _, check in log.made()}
    if any(each.ids_from or installed_as(f"{each.base}/conftest.py") for each in folders):
        return "the tests ran from an installed package, or from outside the project"
    root = config.rootpath
    asked = [Path(os.path.abspath(config.invocation_params.dir / arg)) for arg in config.args]
    listed = [p for glob in config.getini("testpaths") for p in root.glob(glob.strip("./") or "*")]
    # Paths that between them hold every test file leave nothing out either.
    for suite in (listed or [root], files_of_tests(config)):
        if all(any(part.is_relative_to(path) for path in asked) for part in suite):
            return None
    return "the run was limited to some paths"
