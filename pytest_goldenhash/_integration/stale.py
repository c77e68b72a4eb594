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
from .._baseline.model import Baseline, escape, unescape
from .._baseline.reading import Corrupt, read
from .._gate.model import Places
from .._record import CheckRecord
from . import commands
from .leftovers import Leftovers
from .state import RunState

_NARROWING = ("keyword", "markexpr", "deselect", "ignore", "ignore_glob", "lf", "stepwise")
_SKIPPED = ("node_modules", "site-packages", "__pycache__")
_DRY = ("collectonly", "setuponly", "setupplan")
_MAX_LISTED = 20


def review(
    state: RunState,
    session: pytest.Session,
    records: list[CheckRecord],
    leftovers: Leftovers,
    *,
    whole: bool,
) -> tuple[list[str], list[str]]:
    """Lines for the summary, and the files proven stale. --goldenhash-prune deletes those."""
    places = commands.places(state)
    if why := _incomplete(state, session) if whole else "the run stopped early":
        asked = {"nothing was pruned": state.settings.prune}
        asked["stale baselines were not looked for"] = state.settings.stale_fails
        return [f"{what}: {why}" for what in asked if asked[what]], []
    used = {naming.without_variant(str(record.relative).lower()) for record in records}
    missing = {r.verdict.combined: r.baseline for r in records if r.verdict.status == "missing"}
    evidence = _Evidence(state, records, failed=bool(session.testsfailed))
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
        elif doubt is None and state.settings.prune:
            lines.append(_prune(places, leftovers, path))
        else:
            unused.append(f"unused {shown}" + (f" (kept: {doubt})" if doubt else " (stale)"))
            deletable += [shown] if doubt is None else []
    if len(unused) > _MAX_LISTED and state.config.get_verbosity() <= 0:
        unused[_MAX_LISTED:] = [f"and {len(unused) - _MAX_LISTED:,} more unused (-v lists them)"]
    if deletable:
        command = commands.pytest_command(state.config, None, ["--goldenhash-prune"], [])
        unused.append(f"to delete the stale ones: {command}")
    nothing = ["nothing was pruned: every baseline is in use"] if state.settings.prune else []
    return [*lines, *unused] or nothing, deletable


def _prune(places: Places, leftovers: Leftovers, path: Path) -> str:
    try:
        path.unlink()
        leftovers.clear(path.relative_to(places.golden).as_posix(), dumps=True)
    except OSError as error:
        return f"could not prune {places.shown(path)}: {error.strerror}"
    return f"pruned {places.shown(path)}"


def _incomplete(state: RunState, session: pytest.Session) -> str | None:
    config = state.config
    if any(getattr(config.option, name, None) for name in _DRY) or not state.outcomes:
        return "no test ran"
    if state.narrowed or any(getattr(config.option, name, None) for name in _NARROWING):
        return "some tests were deselected"
    if state.broken_collection or len(state.outcomes) < session.testscollected:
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
    """Whether or not pytest would collect them."""
    patterns = [pattern.rpartition("/")[2] for pattern in config.getini("python_files")]
    for folder, folders, names in os.walk(config.rootpath):
        folders[:] = [name for name in folders if not name.startswith(".") and name not in _SKIPPED]
        for name in names:
            if name.endswith(".py") and any(fnmatch.fnmatch(name, p) for p in patterns):
                yield Path(folder, name)


class _Evidence:
    def __init__(self, state: RunState, records: list[CheckRecord], *, failed: bool) -> None:
        self.state, self.failed, self.places = state, failed, commands.places(state)
        self.root, self.golden = self.places.root, self.places.golden
        self.outcomes = {escape(test): outcome for test, outcome in state.outcomes.items()}
        self.names = {escape(record.verdict.name) for record in records}

    def doubt(self, path: Path, baseline: Baseline) -> str | None:
        """Why the file may still be needed; None if it is proven stale."""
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
        if outcome is None and (why := self._may_exist(owner)):
            return why
        return self._may_be_shared(name) if path.parent == self.golden else None

    def _in_its_place(self, path: Path, baseline: Baseline, owner: str) -> bool:
        name = unescape(baseline.identity["name"])
        module = None if path.parent == self.golden else naming.split_nodeid(unescape(owner))[0]
        return self.golden / naming.relative_path(name, baseline.identity, module) == path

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
        """An explicit name belongs to the whole suite, so any test that did not run may use it."""
        quoted = [f"{mark}{name}{mark}".encode() for mark in "'\""]
        if self.state.skipped_golden:
            return "a skipped test may share its name"
        for file, text in self._sources.items():
            if file not in self._ran and (b"goldenhash" in text or any(q in text for q in quoted)):
                return f"{self.places.shown(file)} did not run, and may share its name"
        spelled = any(q in text for text in self._sources.values() for q in quoted)
        return "a test still spells its name" if spelled and name not in self.names else None

    @cached_property
    def _ran(self) -> set[Path]:
        return {self.root / naming.split_nodeid(test)[0] for test in self.state.outcomes}

    @cached_property
    def _sources(self) -> dict[Path, bytes]:
        return {f: f.read_bytes() for f in _test_files(self.state.config) if f.is_file()}


def _mentions(source: bytes, name: str) -> bool:
    return re.search(rb"(?<!\w)" + re.escape(name.encode()) + rb"(?!\w)", source) is not None
