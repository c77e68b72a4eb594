"""The pytest hooks of the main process, which writes every baseline and report.

Most imports wait until a check runs.
"""

from collections.abc import Generator
from functools import cached_property
from typing import TYPE_CHECKING

import pytest

from .._system.fake_files import real_files
from .nodes import log_test
from .relay import INBOX
from .run_log import RunLog
from .settings import SETTINGS

if TYPE_CHECKING:
    from .ledger import Ledger


class Controller:
    """A pytest plugin that gathers every check's report, then writes baselines and reports."""

    def __init__(self, config: pytest.Config) -> None:
        self._config, self._settings = config, config.stash[SETTINGS]
        self._log, self._inbox = RunLog(), config.stash[INBOX]
        self._inbox.read_here()
        self.notes: list[str] = []  # These lines are printed at the end of the summary.
        self._has_checks = False

    @cached_property
    def _ledger(self) -> "Ledger":
        from .ledger import Ledger

        return Ledger(self._settings.places, self._log)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> Generator[None]:
        """Record the checks sent with a test report, write their files, and attach those to it."""
        attempt, news = self._log.note(report, self._inbox.from_tests)
        self._inbox.from_tests.clear()
        if news or attempt.checks:
            self._has_checks = True
            with real_files():
                from . import attachments

                for made in news:
                    self._ledger.take(*made)
                attachments.to_report(self._config, report, attempt.checks.values())
        return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        try:
            result = yield
        except BaseException as error:
            # -x and --maxfail stop a run in good order. After Ctrl-C nothing is written.
            is_ctrl_c = type(error) is KeyboardInterrupt
            has_stopped = (
                session.shouldfail or session.shouldstop or "xdist" in type(error).__module__
            )
            self._end_the_run(session, is_interrupted=is_ctrl_c or not has_stopped)
            raise
        self._end_the_run(session, is_interrupted=False)
        return result

    @real_files()
    def _end_the_run(self, session: pytest.Session, *, is_interrupted: bool) -> None:
        """Take in the results of child processes, write baselines, and look for unused baselines.

        Checks that failed after their test ended are reported as failures. If `is_interrupted`,
        only the results are taken in and those failures reported.
        """
        if not (self._has_checks or self._settings.prune or self._settings.stale_fails):
            return
        if is_interrupted:
            self._inbox.interrupt()
        for made in self._log.match(self._inbox.take()):
            self._ledger.take(*made)
        if is_interrupted:
            self._report_late_failures()
            return
        from .stale import review

        self._ledger.settle()
        self._report_late_failures()
        self.notes += review(session, self._log, self._ledger)

    def _report_late_failures(self) -> None:
        """Report as failed each test that had not failed, but whose check failed after it ended."""
        from .._report.text import report as text_of
        from . import attachments

        for attempt in dict.fromkeys(attempt for attempt, _ in self._log.standing()):
            if attempt.late and attempt.reported != "failed":
                checks = attempt.late_failures
                text = "\n\n".join(text_of(check.verdict) for check in checks)
                attachments.to_allure_apart(self._config, attempt.nodeid, text, checks)
                call = {"outcome": "failed", "longrepr": text, "goldenhash_raised": None}
                log_test(self._config.hook, attempt.nodeid, attempt.location, **call)
                attempt.told.update(
                    {place: attempt.checks[place].verdict for place in attempt.late}
                )

    # This runs after other plugins have read the failures, and before the terminal prints them.
    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self._has_checks or self.notes or self._settings.json or self._settings.reports:
            with real_files():
                from .publish import publish
                from .summary import Summary

                self._ledger.close()
                # A plugin may have rewritten a failure, or a test may have called `pytest.exit`.
                if session.exitstatus == 0 and any(each.late for each, _ in self._log.standing()):
                    session.exitstatus = pytest.ExitCode.TESTS_FAILED
                has_failed = session.exitstatus not in (0, pytest.ExitCode.NO_TESTS_COLLECTED)
                turnover, notes = publish(self._settings, self._log, has_failed)
            if terminal := self._config.pluginmanager.get_plugin("terminalreporter"):
                summary = Summary(terminal, self._log.standing(), turnover, self.notes + notes)
                summary.prepare_failures()
                self._config.pluginmanager.register(summary)
