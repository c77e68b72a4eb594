"""Carries out checks in the process that runs the tests, now or once the fixtures are gone."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import NamedTuple

import pytest

from .._baseline import files
from .._baseline.model import Baseline
from .._baseline.reading import Corrupt, parse
from .._baseline.store import Store
from .._check.conclude import conclude, needs_children
from .._check.examine import Decision, Examination, examine
from .._check.experiments import begin_proof, ready_to_wait
from .._check.model import Check
from .._check.project import Budget, Context, Project
from .._explain.repeats.elsewhere import SECOND_PROCESS
from .._report.check_report import CheckReport, decompress
from .._report.files import report_of
from .._report.progress import Console
from .._rerun.messages import Target, Test
from .._rerun.pool import Invocation, Pool
from .._rerun.rerunner import Rerunner
from .._system.secrets import note_environment
from . import artifacts
from .nodes import may_use_fixture, plain_id
from .settings import Settings

_WORKERS_IDENTITY = ("workerid", "workercount", "testrunuid")


def _suite(config: pytest.Config) -> Iterator[Test]:
    items = getattr(config.pluginmanager.get_plugin("session"), "items", ())
    yield from (
        Test(plain_id(item.nodeid), str(item.path)) for item in items if may_use_fixture(item)
    )


def invocation_of(config: pytest.Config, settings: Settings) -> Invocation:
    worker = getattr(config, "workerinput", {})
    return Invocation(
        f"{__package__}.child_main",
        tuple(map(str, config.invocation_params.args)),
        config.invocation_params.dir,
        config.rootpath,
        settings.environ,
        tuple(_suite(config)),
        worker.get("randomly_seed", getattr(config.option, "randomly_seed", None)),
        {key: worker[key] for key in _WORKERS_IDENTITY if key in worker},
        has_cache=hasattr(config, "cache"),
        has_coverage=config.pluginmanager.has_plugin("pytest_cov"),
    )


class _Waiting(NamedTuple):
    exam: Examination
    rerunner: Rerunner
    was_passed: bool  # That is what its test was told.


class Checker:
    def __init__(self, config: pytest.Config, settings: Settings) -> None:
        self._config, self._settings, places = config, settings, settings.places
        against, guessed = settings.against, settings.golden_is_a_guess
        repository = settings.repository(Path(test.file) for test in _suite(config))
        self.project = Project(
            places,
            self._console(),
            self._store(),
            Budget(settings.budget),
            repository,
            repository.at(against) if against else None,
            settings.blame,
            files.golden_folder_above(places.root) if guessed else None,
        )
        self.unsent: dict[int, str] = {}  # The reports, as JSON, that the controller may lack.
        self._numbers = count()
        self._waiting: list[_Waiting] = []
        # Captures are written when the run ends. Until then, checks that verify see them here.
        self._pending: dict[str, Baseline] = {}
        self._captured_by: dict[str, list[str]] = {}
        self._rows = dict(settings.earlier_rows)

    @cached_property
    def pool(self) -> Pool:
        pool = Pool(invocation_of(self._config, self._settings))
        self._config.add_cleanup(lambda: pool.end_children(shared_too=True))
        return pool

    def check(self, check: Check, target: Target, context: Context, *, is_live: bool) -> Decision:
        """Decide the check; provisionally, if children must wait for a set-up that is live."""
        project, relative = self.project, check.relative
        note_environment()
        is_new = (
            check.mode in ("capture", "auto") and not (project.places.golden / relative).exists()
        )
        if is_new and project.budget.seconds and not (check.source.reads_files or is_live):
            self.pool.child_for(target, SECOND_PROCESS)  # It does its imports during the scan.
        pending, rows = self._pending.get(relative), self._earlier_rows(relative)
        exam = examine(check, project, replace(context, pending=pending, earlier_rows=rows))
        if isinstance(exam, Decision):
            decision, waits = exam, False
        elif waits := is_live and needs_children(exam, project):
            decision = conclude(exam := ready_to_wait(exam, project), project, None)
            rerunner = self._rerunner(exam, target, exclusive=True)
            self._waiting.append(_Waiting(exam, rerunner, decision.verdict.passed))
        else:
            decision = self._conclude(exam, self._rerunner(exam, target, exclusive=False))
        if decision.verdict.passed and decision.file is not None:
            self._pending[relative] = decision.file
            self._captured_by.setdefault(context.nodeid, []).append(relative)
        # Allure takes files only while the test runs.
        report = report_of(decision, with_files=not waits or artifacts.allure_is_on(self._config))
        artifacts.to_allure(self._config, report)
        self.send(replace(report, is_provisional=True, artifacts={}) if waits else report, context)
        return replace(decision, verdict=report.verdict)

    def end_test(self, item: pytest.Item, *, may_rerun: bool) -> None:
        """Conclude the checks that have waited, if none of the user's fixtures is live any more."""
        if not (may_rerun and self._waiting):
            return
        if cancel_timer := getattr(item.ihook, "pytest_timeout_cancel_timer", None):
            cancel_timer(item=item)  # The test is over, and the checks may be those of others.
        for each in self._waiting:
            begin_proof(each.exam, self.project, each.rerunner)
        while self._waiting:
            exam, rerunner, was_passed = self._waiting.pop(0)
            final = report_of(self._conclude(exam, rerunner))
            if late := was_passed and not final.verdict.passed:
                self.forget_captures(final.nodeid)
            self.send(replace(final, fails_late=late), exam.context)
        self.pool.leave_test()

    def forget_captures(self, nodeid: str) -> None:
        """Drop what a test captured, since it has failed or starts again."""
        for relative in self._captured_by.pop(nodeid, ()):
            self._pending.pop(relative, None)

    def _rerunner(self, exam: Examination, target: Target, *, exclusive: bool) -> Rerunner:
        return Rerunner(self.pool, target, exam.observed.seconds, exclusive=exclusive)

    def _conclude(self, exam: Examination, rerunner: Rerunner) -> Decision:
        try:
            return conclude(exam, self.project, rerunner)
        finally:
            self.pool.end_children()

    def send(self, check: CheckReport, context: Context) -> None:
        if check.rows is not None and check.relative is not None:
            self._rows.setdefault(check.relative, check.rows)
        stamped = replace(check, attempt=context.attempt, ordinal=context.ordinal)
        self.unsent[next(self._numbers)] = stamped.to_json()

    def _earlier_rows(self, relative: str) -> Baseline | None:
        if relative in self._rows:
            text = b"".join(decompress(self._rows[relative])).decode()
            with suppress(Corrupt):
                return parse(text.splitlines(), len(text))
        return None

    def _store(self) -> Store | None:
        if self._settings.store is not None:
            return Store(self._settings.store)
        cache = getattr(self._config, "cache", None)
        try:
            return None if cache is None else Store(cache.mkdir("goldenhash"))
        except OSError:  # The checkout is read-only.
            return None

    def _console(self) -> Console:
        plugins = self._config.pluginmanager
        # Workers share the controller's standard error, where bars would overwrite each other.
        terminal = plugins.get_plugin("terminalreporter") if self._settings.is_controller else None

        def write(line: str) -> None:
            capture = plugins.get_plugin("capturemanager")
            with capture.global_and_fixture_disabled() if capture else nullcontext():
                if terminal is not None:
                    terminal.write(line, flush=True)
                elif sys.__stderr__ is not None:
                    os.write(sys.__stderr__.fileno(), line.encode())

        isatty = getattr(terminal, "isatty", False)  # It is a method in some versions of pytest.
        is_live = isatty() if callable(isatty) else isatty
        return Console(write, shutil.get_terminal_size().columns if is_live else None)
