"""Looks for a reason to keep a baseline that a complete run did not use."""

import fnmatch
import re
import sys
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import pytest

from .._baseline import naming
from .._baseline.baseline import Baseline, escape, unescape
from .._check.places import Places, relative
from .homes import declared_homes, is_overridden, python_files
from .possible_checks import could_use
from .run_log import RunLog
from .settings import SETTINGS

# A module that uses one of these may make up its tests' names as it is imported.
_MAKES_NAMES = re.compile(rb"(?<![\w.])(?:(?:globals|locals|vars)\(\)|(?:setattr|exec)\()")


def files_of_tests(config: pytest.Config) -> Iterator[Path]:
    """Yield the project's test files by pytest's `python_files` setting, collected or not."""
    patterns = [pattern.rpartition("/")[2] for pattern in config.getini("python_files")]
    for file in python_files(config.rootpath):
        if any(fnmatch.fnmatch(file.name, pattern) for pattern in patterns):
            yield file


class StaleEvidence:
    """Judges whether a test may still need an unused baseline, by the run's log and test source."""

    def __init__(self, session: pytest.Session, log: RunLog, folders: set[Places]) -> None:
        self._config, self._has_failures = session.config, session.testsfailed > 0
        self._log, self._folders = log, folders
        self._places = session.config.stash[SETTINGS].places
        self._root = self._places.root
        subjects = (check.verdict.subject for _, check in log.made())
        self._names_in_use = {(subject.places.golden, escape(subject.name)) for subject in subjects}

    def doubt(self, path: Path, baseline: Baseline) -> str | None:
        """Return why an unused baseline may still be needed, or None if it is safe to delete."""
        owner = unescape(baseline.provenance.get("test", ""))
        name, file = unescape(baseline.identity.get("name", "")), naming.split_nodeid(owner)[0]
        own, shared = (naming.relative_path(name, baseline.identity, each) for each in (file, None))
        writers = [
            each for each in self._folders if path in (each.golden / own, each.golden / shared)
        ]
        if not (owner and writers) or path.is_symlink():
            return "no test of this plugin wrote it here"
        if "variant" in baseline.identity:
            return "it is a variant, which another machine may use"
        if self._has_failures:  # That includes a module that could not be collected.
            return "the run had failures"
        if baseline.provenance.get("platform", "").partition("-")[0] != sys.platform:
            return "it was captured on another platform"
        golden = max(each.golden for each in writers)
        # Several homes may share a golden folder, and the file does not say which is its test's.
        for base in sorted({each.base for each in writers} | self._homes_that_may_use(golden)):
            nodeid = relative(base / file, self._root) + owner.removeprefix(file)
            if why := self._doubt_of_test(nodeid, base, golden, baseline):
                return why
        return self._may_be_shared(golden, escape(name)) if path == golden / shared else None

    def _homes_that_may_use(self, golden: Path) -> set[Path]:
        if is_overridden(self._config):
            return set(self._homes)
        return {home for home, folder in self._homes.items() if folder in (golden, None)}

    def _doubt_of_test(
        self, nodeid: str, base: Path, golden: Path, baseline: Baseline
    ) -> str | None:
        """Return why the test `nodeid` may still need the unused baseline, or None if it cannot.

        The baseline lies in the folder `golden`, and names its test by a path relative to `base`.
        """
        module, test = naming.split_nodeid(nodeid)
        file, names = self._root / module, test.partition("[")[0].split("::")
        if not (attempts := self._log.tests.get(nodeid)):
            return self._may_exist(file, names, golden)
        if not attempts[-1].passed:
            return f"its test was {attempts[-1].outcome}"
        subjects = [check.verdict.subject for check in attempts[-1].checks.values()]
        if subjects and self._has_moved(subjects[0].places, base, golden):
            return None
        if self._could_use(file, names, baseline):
            return "its test could use it under other conditions"
        return None

    def _has_moved(self, now: Places, base: Path, golden: Path) -> bool:
        """Tell whether a conftest.py now puts a test's baselines elsewhere than its unused one.

        Only a `goldenhash_dir` that is a string literal counts. `now` has the test's present
        folders. The unused baseline lies in `golden`, and names its test by a path relative to
        `base`.
        """
        is_fixed = now.home is not None and self._homes.get(now.home) == now.golden
        return (
            is_fixed
            and not is_overridden(self._config)
            and (now.base, now.golden) != (base, golden)
        )

    def _could_use(self, file: Path, names: list[str], baseline: Baseline) -> bool:
        above = (up / "conftest.py" for up in file.parents if up.is_relative_to(self._root))
        conftests = [conftest.read_bytes() for conftest in above if conftest.is_file()]
        source = file.read_bytes() if file.is_file() else b""
        return could_use(source, names, baseline.identity, conftests)

    def _may_exist(self, file: Path, names: list[str], golden: Path) -> str | None:
        """Return why a test that did not run may still exist, or None if it is surely gone.

        `names` are its classes and function, and `golden` is the folder of its baseline.
        """
        if not golden.resolve().is_relative_to(self._root.resolve()):
            return "its test may belong to another project"
        if not file.is_file():
            # It may have moved out of sight, or count from the rootdir of a project within ours.
            namesake = any(path.name == file.name for path in self._sources.keys() - self._ran)
            return "a module of its test's name did not run" if namesake else None
        if file not in self._ran:
            return "its test's module did not run"
        # It may be inherited or imported from another file, so look for its name everywhere.
        sources = [file.read_bytes()]
        is_inherited = len(names) > 1 and _mentions(sources[0], names[0])
        if is_inherited or b"import *" in sources[0]:
            sources += self._sources.values()
        if _MAKES_NAMES.search(sources[0]) or any(_mentions(text, names[-1]) for text in sources):
            return "its test may exist with other parameters or on another machine"
        return None

    def _may_be_shared(self, golden: Path, name: str) -> str | None:
        """Return why another test may still use the baseline `name` in `golden`, or None."""
        quoted = [f"{mark}{name}{mark}".encode() for mark in "'\""]
        if self._log.skipped_golden:
            return "a skipped test may share its name"
        for file, text in self._sources.items():
            if file not in self._ran and (b"goldenhash" in text or any(q in text for q in quoted)):
                return f"{self._places.shown(file)} did not run, and may share its name"
        is_spelled = any(q in text for text in self._sources.values() for q in quoted)
        is_in_use = (golden, name) in self._names_in_use
        return "a test still spells its name" if is_spelled and not is_in_use else None

    @cached_property
    def _homes(self) -> dict[Path, Path | None]:
        return declared_homes(self._places)

    @cached_property
    def _ran(self) -> set[Path]:
        """Return the files of the tests that ran."""
        return set(map(self._places.test_file, self._log.tests))

    @cached_property
    def _sources(self) -> dict[Path, bytes]:
        """Map each test file of the project, collected or not, to its content."""
        return {file: file.read_bytes() for file in files_of_tests(self._config) if file.is_file()}


def _mentions(source: bytes, name: str) -> bool:
    return re.search(rb"(?<!\w)" + re.escape(name.encode()) + rb"(?!\w)", source) is not None
