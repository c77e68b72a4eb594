"""The hooks of a process that runs tests. Nothing here loads numpy until a test makes a check."""

import os
import sys
from collections.abc import Generator
from typing import TYPE_CHECKING, Any

import pytest

from .._result import GoldenHashFailure, Result
from .._system.fake_files import real_files
from .nodes import may_use_fixture, plain_id
from .settings import Settings
from .setups import LiveSetups

if TYPE_CHECKING:
    from .._check.model import Check
    from .._check.project import Context
    from .._check.verdict import Verdict
    from .._rerun.messages import Target
    from .checker import Checker


class Worker:
    """Tells the checker where the run stands, and puts its reports on pytest's own."""

    def __init__(self, config: pytest.Config, settings: Settings) -> None:
        self._config, self._settings = config, settings
        self._checker: Checker | None = None
        self._live = LiveSetups()
        config.pluginmanager.register(self._live)
        self._started: dict[str, None] = {}
        self._setups = self._modules_at_setup = 0
        self._narrowed = False

    @property
    def checker(self) -> "Checker":
        if self._checker is None:
            from .checker import Checker

            self._checker = Checker(self._config, self._settings)
        return self._checker

    def check(
        self, item: pytest.Item, check: "Check", target: "Target", ordinal: int
    ) -> tuple[Result, GoldenHashFailure | None]:
        from .._report.text import report

        context, is_live = self._context(item, ordinal), self._live.surround(item)
        decision = self.checker.check(check, target, context, is_live=is_live)
        verdict, sides = decision.verdict, decision.scene.contents if decision.scene else None
        # --goldenhash-workers compares counts with each other, so it can do without a baseline.
        excused = verdict.status == "missing" and self._config.option.goldenhash_child
        result = Result(verdict.status, verdict.combined, verdict.subject.baseline)
        if verdict.passed or excused:
            return result, None
        return result, GoldenHashFailure(report(verdict), result, sides)

    def take_seeds(self, item: pytest.Item, verdict: "Verdict", ordinal: int) -> None:
        from .._report.check_report import CheckReport
        from .artifacts import to_allure

        check = CheckReport(verdict, fingerprint=verdict.combined)
        self.checker.send(check, self._context(item, ordinal))
        to_allure(self._config, check)

    def _context(self, item: pytest.Item, ordinal: int) -> "Context":
        from .._check.project import Context

        earlier = tuple(self._started)[:-1]
        return Context(
            plain_id(item.nodeid), self._attempt, ordinal, earlier, self._modules_at_setup
        )

    @property
    def _attempt(self) -> str:
        return f"{os.getpid()}.{self._setups}"

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        if "goldenhash" in getattr(item, "fixturenames", ()):
            item.add_marker("goldenhash")

    @pytest.hookimpl(wrapper=True)
    def pytest_collection_modifyitems(
        self, items: list[pytest.Item]
    ) -> Generator[None, None, None]:
        before = len(items)
        yield
        self._narrowed = len(items) < before

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        self._setups, self._modules_at_setup = self._setups + 1, len(sys.modules)
        self._started.pop(nodeid := plain_id(item.nodeid), None)  # A retry is no earlier test.
        self._started[nodeid] = None
        if self._checker is not None:
            self._checker.forget_captures(nodeid)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, Any, Any]:
        report = yield
        if self._narrowed:
            report.goldenhash_narrowed = True  # The controller of xdist sees no deselection.
        if report.skipped and may_use_fixture(item):
            report.goldenhash_skipped = True
        if (checker := self._checker) is None:
            return report
        if call.when == "teardown":
            with real_files():
                checker.end_test(item, may_rerun=not self._live.fixtures)
        if not report.passed:
            checker.forget_captures(plain_id(item.nodeid))
        if call.excinfo and (ordinal := getattr(call.excinfo.value, "goldenhash_ordinal", None)):
            report.goldenhash_raised = ordinal
        # Plain data on a report is the one channel that survives a worker's crash. A plugin that
        # retries may swallow reports, so checks ride on each until one has been logged.
        report.goldenhash_attempt = self._attempt
        report.goldenhash_checks, report.goldenhash_sent = (
            [*checker.unsent.values()],
            [*checker.unsent],
        )
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        for number in getattr(report, "goldenhash_sent", ()) if self._checker else ():
            self.checker.unsent.pop(number, None)
