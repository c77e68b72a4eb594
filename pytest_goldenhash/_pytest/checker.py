"""Carries out checks in the process that runs the tests, now or once the fixtures are gone."""

from collections.abc import Generator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, cast

import pytest

from .._baseline.model import Baseline
from .._baseline.reading import Corrupt, parse
from .._check.conclude import conclude, needs_children
from .._check.examine import Decision, Examination, examine
from .._check.experiments import begin_proof
from .._check.model import Check
from .._check.project import Context
from .._check.verdict import Verdict
from .._report.check_report import CheckReport, decompress
from .._report.files import report_of
from .._report.text import report as text_of
from .._rerun.messages import Target
from .._rerun.pool import Pool
from .._rerun.rerunner import Rerunner
from .._result import GoldenHashFailure, Result
from .._system.fake_files import real_files
from .._system.secrets import note_environment
from . import attachments
from .nodes import plain_id
from .project import pool_of, project_of
from .settings import SETTINGS, WORKER
from .setups import any_holds_something, is_within_a_setup
from .worker import Worker


class _Waiting(NamedTuple):
    exam: Examination
    rerunner: Rerunner
    was_passed: bool  # That is what its test was told.


class Checker:
    """It becomes a plugin when a test first asks for the fixture."""

    def __init__(self, config: pytest.Config) -> None:
        self._config, self._project = config, project_of(config)
        self._worker = cast(Worker, config.pluginmanager.get_plugin(WORKER))
        self._waiting: list[_Waiting] = []
        # Captures are written when the run ends. Until then, checks that verify see them here.
        self._pending: dict[str, Baseline] = {}
        self._captured_by: dict[str, list[str]] = {}
        self._rows = dict(config.stash[SETTINGS].earlier_rows)

    @cached_property
    def _pool(self) -> Pool:
        return pool_of(self._config)

    def check(
        self, item: pytest.Item, check: Check, target: Target, ordinal: int
    ) -> tuple[Result, GoldenHashFailure | None]:
        """Decide the check; provisionally, if children must wait for a set-up that is live."""
        project, relative = self._project, check.relative
        is_live = is_within_a_setup(item, self._worker.fixtures)
        note_environment()
        may_write = check.mode in ("capture", "auto")
        is_new = may_write and not (project.places.golden / relative).exists()
        if is_new and project.budget.seconds and not (check.source.reads_files or is_live):
            from .._explain.repeats.elsewhere import SECOND_PROCESS

            self._pool.child_for(target, SECOND_PROCESS)  # It does its imports during the scan.
        context = Context(
            target.test.nodeid,
            self._worker.attempt,
            ordinal,
            earlier=tuple(self._worker.started)[:-1],
            modules_at_setup=self._worker.modules_at_setup,
            pending=self._pending.get(relative),
            earlier_rows=self._earlier_rows(relative),
        )
        exam = examine(check, project, context)
        if isinstance(exam, Decision):
            decision, waits = exam, False
        else:
            waits = is_live and needs_children(exam, project)
            rerunner = Rerunner(self._pool, target, exam.observed.seconds, exclusive=waits)
            if waits:
                decision = conclude(exam, project, None)
                self._waiting.append(_Waiting(exam, rerunner, decision.verdict.passed))
            else:
                decision = self._conclude(exam, rerunner)
        if decision.verdict.passed and decision.file is not None:
            self._pending[relative] = decision.file
            self._captured_by.setdefault(context.nodeid, []).append(relative)
        # Allure takes files only while the test runs.
        report = report_of(decision, with_files=not waits or attachments.allure_is_on(self._config))
        attachments.to_allure(self._config, report)
        self._send(replace(report, is_provisional=True, artifacts={}) if waits else report, context)
        verdict, sides = report.verdict, decision.scene.contents if decision.scene else None
        result = Result(verdict.status, verdict.combined, verdict.subject.baseline)
        # --goldenhash-workers compares counts with each other, so it can do without a baseline.
        if verdict.passed or (verdict.status == "missing" and self._config.option.goldenhash_child):
            return result, None
        return result, GoldenHashFailure(text_of(verdict), result, sides)

    def take_seeds(self, verdict: Verdict, ordinal: int) -> None:
        report = CheckReport(verdict, self._worker.attempt, ordinal, verdict.combined)
        attachments.to_allure(self._config, report)
        self._worker.outbox.append(report)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        self._forget_captures(plain_id(item.nodeid))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, Any]:
        report = yield
        if not report.passed:
            self._forget_captures(plain_id(item.nodeid))
        is_due = report.when == "teardown" and self._waiting
        if is_due and not any_holds_something(self._worker.fixtures):
            self._conclude_waiting(item)
        return report

    @real_files()
    def _conclude_waiting(self, item: pytest.Item) -> None:
        if cancel_timer := getattr(item.ihook, "pytest_timeout_cancel_timer", None):
            cancel_timer(item=item)  # The test is over, and the checks may be those of others.
        for each in self._waiting:
            begin_proof(each.exam, self._project, each.rerunner)
        while self._waiting:
            exam, rerunner, was_passed = self._waiting.pop(0)
            final = report_of(self._conclude(exam, rerunner))
            if late := was_passed and not final.verdict.passed:
                self._forget_captures(final.nodeid)
            self._send(replace(final, fails_late=late), exam.context)
        self._pool.leave_test()

    def _conclude(self, exam: Examination, rerunner: Rerunner) -> Decision:
        try:
            return conclude(exam, self._project, rerunner)
        finally:
            self._pool.end_children()

    def _forget_captures(self, nodeid: str) -> None:
        """Drop what a test captured, since it has failed or starts again."""
        for relative in self._captured_by.pop(nodeid, ()):
            self._pending.pop(relative, None)

    def _send(self, check: CheckReport, context: Context) -> None:
        if check.rows is not None and check.relative is not None:
            self._rows.setdefault(check.relative, check.rows)
        self._worker.outbox.append(replace(check, attempt=context.attempt, ordinal=context.ordinal))

    def _earlier_rows(self, relative: str) -> Baseline | None:
        if relative in self._rows:
            text = b"".join(decompress(self._rows[relative])).decode()
            with suppress(Corrupt):
                return parse(text.splitlines(), len(text))
        return None
