"""Carries out checks in the process that runs the tests, now or once the fixtures are gone."""

from collections.abc import Generator
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import pytest

from .._baseline.model import Baseline
from .._baseline.reading import Corrupt, parse
from .._check.model import Check, Context
from .._check.observe import Decision, observe
from .._check.verdict import Verdict
from .._report.check_report import CheckReport, decompress
from .._report.files import report_of
from .._report.text import report as text_of
from .._rerun.messages import Target
from .._result import GoldenHashFailure, Result
from .._system.collector import without_collections
from .._system.fake_files import real_files
from .._system.secrets import note_environment
from . import attachments
from .nodes import plain_id
from .project import project_of
from .settings import SETTINGS, WORKER
from .setups import any_holds_something, is_within_a_setup
from .worker import Worker

if TYPE_CHECKING:
    from .follow_up import FollowUp


class Checker:
    """It becomes a plugin when a test first asks for the fixture."""

    def __init__(self, config: pytest.Config) -> None:
        self._config, self._project = config, project_of(config)
        self._worker = cast(Worker, config.pluginmanager.get_plugin(WORKER))
        self._has_waiting = False
        # Captures are written when the run ends. Until then, checks that verify see them here.
        self._pending: dict[str, Baseline] = {}
        self._captured_by: dict[str, list[str]] = {}
        self._rows = dict(config.stash[SETTINGS].earlier_rows)

    @cached_property
    def _follow_up(self) -> "FollowUp":
        with without_collections():  # So many new objects would set off a search of all memory.
            from .follow_up import FollowUp

        return FollowUp(self._config, self._project)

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
            self._follow_up.expect_capture(target)
        context = Context(
            target.test.nodeid,
            self._worker.attempt,
            ordinal,
            earlier=tuple(self._worker.started)[:-1],
            modules_at_setup=self._worker.modules_at_setup,
            pending=self._pending.get(relative),
            earlier_rows=self._earlier_rows(relative),
        )
        decision, waits = observe(check, project, context), False
        if not isinstance(decision, Decision):
            decision, waits = self._follow_up.decide(decision, target, is_live)
            self._has_waiting |= waits
        if decision.verdict.passed and decision.file is not None:
            self._pending[relative] = decision.file
            self._captured_by.setdefault(context.nodeid, []).append(relative)
        # Allure takes files only while the test runs.
        report = report_of(decision, with_files=not waits or attachments.allure_is_on(self._config))
        attachments.to_allure(self._config, report)
        self._send(report._replace(is_provisional=True, artifacts={}) if waits else report, context)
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
        is_due = report.when == "teardown" and self._has_waiting
        if is_due and not any_holds_something(self._worker.fixtures):
            self._conclude_waiting(item)
        return report

    @real_files()
    def _conclude_waiting(self, item: pytest.Item) -> None:
        if cancel_timer := getattr(item.ihook, "pytest_timeout_cancel_timer", None):
            cancel_timer(item=item)  # The test is over, and the checks may be those of others.
        self._has_waiting = False
        for exam, decision, late in self._follow_up.conclude_waiting():
            if late:
                self._forget_captures(exam.context.nodeid)
            self._send(report_of(decision)._replace(fails_late=late), exam.context)

    def _forget_captures(self, nodeid: str) -> None:
        """Drop what a test captured, since it has failed or starts again."""
        for relative in self._captured_by.pop(nodeid, ()):
            self._pending.pop(relative, None)

    def _send(self, check: CheckReport, context: Context) -> None:
        if check.rows is not None and check.relative is not None:
            self._rows.setdefault(check.relative, check.rows)
        self._worker.outbox.append(check._replace(attempt=context.attempt, ordinal=context.ordinal))

    def _earlier_rows(self, relative: str) -> Baseline | None:
        if relative in self._rows:
            text = b"".join(decompress(self._rows[relative])).decode()
            with suppress(Corrupt):
                return parse(text.splitlines(), len(text))
        return None
