"""Baselines that nothing used, and which of those are proven stale.

Unused is not stale: a test can be hidden from a run in many ways that leave no trace in it.
"""

import fnmatch
import os
import re
import sys
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import pytest

from .._baseline import naming
from .._baseline.extent import count
from .._baseline.model import Baseline, escape, unescape
from .._baseline.reading import Corrupt, read
from .._check.places import Places
from .._report.check_report import CheckReport
from .._report.commands import pytest_command
from .._report.lines import layout
from .ledger import Ledger
from .nodes import log_test
from .possible_checks import could_use
from .run_log import RunLog

_NARROWING = ("keyword", "markexpr", "deselect", "ignore", "ignore_glob", "lf", "stepwise")
_SKIPPED = ("node_modules", "site-packages", "__pycache__")
_DRY = ("collectonly", "setuponly", "setupplan")
_MAX_LISTED = 20


def review(session: pytest.Session, log: RunLog, ledger: Ledger, *, whole: bool) -> None:
    """List the unused baselines in the summary. Stale ones are pruned or fail the run, if asked."""
    lines, stale = _unused(session, log, ledger, whole=whole)
    ledger.add_notes(lines)
    if stale and ledger.settings.stale_fails:
        text = layout(
            f"STALE: no test uses {count(len(stale), 'baseline')}", (("", line) for line in lines)
        )
        nodeid, location = f"{stale[0]}::stale", (stale[0], None, "stale baselines")
        log_test(session.config.hook, nodeid, location, outcome="failed", longrepr=text)


def _unused(
    session: pytest.Session, log: RunLog, ledger: Ledger, *, whole: bool
) -> tuple[list[str], list[str]]:
    """Return lines for the summary, and the files that are proven stale and were not pruned."""
    places, settings, checks = ledger.places, ledger.settings, ledger.attempts.every_check()
    if why := _incomplete(session, log) if whole else "the run stopped early":
        asked = {"nothing was pruned": settings.prune}
        asked["stale baselines were not looked for"] = settings.stale_fails
        return [f"{what}: {why}" for what in asked if asked[what]], []
    used = {naming.without_variant(str(check.relative).lower()) for check in checks}
    missing = {
        c.verdict.combined: places.portable(places.golden / str(c.relative))
        for c in checks
        if c.verdict.status == "missing"
    }
    evidence = _Evidence(session, log, places, checks)
    lines, unused, deletable = [], [], []
    for path in sorted(places.golden.rglob(f"*{naming.SUFFIX}")):
        relative = path.relative_to(places.golden).as_posix().lower()
        if naming.without_variant(relative) in used or not path.is_file():
            continue
        try:
            baseline = read(path)
        except Corrupt:
            baseline = None
        doubt = "it cannot be read" if baseline is None else evidence.doubt(path, baseline)
        shown = places.shown(path)
        if baseline is not None and baseline.combined in missing:
            lines.append(f"unused {shown}: same hashes as the missing {missing[baseline.combined]}")
        elif doubt is None and settings.prune:
            lines.append(_prune(ledger, path))
        else:
            unused.append(f"unused {shown}" + (f" (kept: {doubt})" if doubt else " (stale)"))
            deletable += [shown] if doubt is None else []
    if len(unused) > _MAX_LISTED and session.config.get_verbosity() <= 0:
        unused[_MAX_LISTED:] = [f"and {len(unused) - _MAX_LISTED:,} more unused (-v lists them)"]
    if deletable:
        command = pytest_command(places, ["--goldenhash-prune"])
        unused.append(f"to delete the stale ones: {command}")
    nothing = ["nothing was pruned: every baseline is in use"] if settings.prune else []
    return [*lines, *unused] or nothing, deletable


def _prune(ledger: Ledger, path: Path) -> str:
    places = ledger.places
    try:
        path.unlink()
        ledger.artifacts.clear(path.relative_to(places.golden).as_posix(), dumps=True)
    except OSError as error:
        return f"could not prune {places.shown(path)}: {error.strerror}"
    return f"pruned {places.shown(path)}"


def _incomplete(session: pytest.Session, log: RunLog) -> str | None:
    config = session.config
    if any(getattr(config.option, name, None) for name in _DRY) or not log.outcomes:
        return "no test ran"
    if config.option.goldenhash_mode == "compare":
        return "this mode uses no baselines"
    if log.narrowed or any(getattr(config.option, name, None) for name in _NARROWING):
        return "some tests were deselected"
    if log.broken_collection or len(log.outcomes) < session.testscollected:
        return "some tests did not run"
    root = config.rootpath
    asked = [Path(os.path.abspath(config.invocation_params.dir / arg)) for arg in config.args]
    suite = [
        path for entry in config.getini("testpaths") for path in root.glob(entry.strip("./") or "*")
    ]
    if root in asked or (suite and all(any(p.is_relative_to(a) for a in asked) for p in suite)):
        return None
    # Paths that between them hold every test file leave nothing out either.
    if all(any(file.is_relative_to(path) for path in asked) for file in _test_files(config)):
        return None
    return "the run was limited to some paths"


def _test_files(config: pytest.Config) -> Iterator[Path]:
    """Yield the files that are named as tests are, whether or not pytest would collect them."""
    patterns = [pattern.rpartition("/")[2] for pattern in config.getini("python_files")]
    for folder, folders, names in os.walk(config.rootpath):
        folders[:] = [name for name in folders if not name.startswith(".") and name not in _SKIPPED]
        for name in names:
            if name.endswith(".py") and any(fnmatch.fnmatch(name, p) for p in patterns):
                yield Path(folder, name)


class _Evidence:
    def __init__(
        self, session: pytest.Session, log: RunLog, places: Places, checks: list[CheckReport]
    ) -> None:
        self.config, self.failed = session.config, session.testsfailed
        self.log, self.places = log, places
        self.root, self.golden = self.places.root, self.places.golden
        self.outcomes = {escape(test): outcome for test, outcome in log.outcomes.items()}
        self.names = {escape(check.verdict.subject.name) for check in checks}

    def doubt(self, path: Path, baseline: Baseline) -> str | None:
        """Return why the file may still be needed, or None if it is proven stale."""
        owner, name = baseline.provenance.get("test"), baseline.identity.get("name", "")
        if owner is None or path.is_symlink() or not self._in_its_place(path, baseline, owner):
            return "no test of this plugin wrote it here"
        if "variant" in baseline.identity:
            return "it is a variant, which another machine may use"
        if self.failed:
            return "the run had failures"
        if baseline.provenance.get("platform", "").partition("-")[0] != sys.platform:
            return "it was captured on another platform"
        if (outcome := self.outcomes.get(owner)) not in (None, "passed"):
            return f"its test was {outcome}"
        if outcome == "passed" and self._could_use(owner, baseline):
            return "its test could use it under other conditions"
        if outcome is None and (why := self._may_exist(owner)):
            return why
        return self._may_be_shared(name) if path.parent == self.golden else None

    def _in_its_place(self, path: Path, baseline: Baseline, owner: str) -> bool:
        name = unescape(baseline.identity["name"])
        module = None if path.parent == self.golden else naming.split_nodeid(unescape(owner))[0]
        return self.golden / naming.relative_path(name, baseline.identity, module) == path

    def _could_use(self, owner: str, baseline: Baseline) -> bool:
        file, test = naming.split_nodeid(unescape(owner))
        if not (path := self.root / file).is_file():
            return True
        above = (
            folder / "conftest.py" for folder in path.parents if folder.is_relative_to(self.root)
        )
        conftests = [conftest.read_bytes() for conftest in above if conftest.is_file()]
        names = test.partition("[")[0].split("::")
        return could_use(path.read_bytes(), names, baseline.identity, conftests)

    def _may_exist(self, owner: str) -> str | None:
        if not self.golden.resolve().is_relative_to(self.root.resolve()):
            return "its test may belong to another project"
        file, test = naming.split_nodeid(unescape(owner))
        names = test.partition("[")[0].split("::")
        if not (self.root / file).is_file():
            # It may have moved out of sight, or count from the rootdir of a project within ours.
            hidden = (path for path in self._sources if path not in self._ran)
            namesake = any(path.name == Path(file).name for path in hidden)
            return "a module of its test's name did not run" if namesake else None
        if self.root / file not in self._ran:
            return "its test's module did not run"
        # It may be inherited or imported from another file, so look for its name everywhere.
        source = (self.root / file).read_bytes()
        inherited = len(names) > 1 and _mentions(source, names[0])
        elsewhere = inherited or b"import *" in source
        sources = self._sources.values() if elsewhere else ()
        if names and any(_mentions(text, names[-1]) for text in [source, *sources]):
            return "its test may exist with other parameters or on another machine"
        return None

    def _may_be_shared(self, name: str) -> str | None:
        """Return why a test that did not run may use this name, which the whole suite shares."""
        quoted = [f"{mark}{name}{mark}".encode() for mark in "'\""]
        if self.log.skipped_golden:
            return "a skipped test may share its name"
        for file, text in self._sources.items():
            if file not in self._ran and (b"goldenhash" in text or any(q in text for q in quoted)):
                return f"{self.places.shown(file)} did not run, and may share its name"
        spelled = any(q in text for text in self._sources.values() for q in quoted)
        return "a test still spells its name" if spelled and name not in self.names else None

    @cached_property
    def _ran(self) -> set[Path]:
        return {self.root / naming.split_nodeid(test)[0] for test in self.log.outcomes}

    @cached_property
    def _sources(self) -> dict[Path, bytes]:
        return {f: f.read_bytes() for f in _test_files(self.config) if f.is_file()}


def _mentions(source: bytes, name: str) -> bool:
    return re.search(rb"(?<!\w)" + re.escape(name.encode()) + rb"(?!\w)", source) is not None
