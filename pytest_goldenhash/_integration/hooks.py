"""The hooks of one pytest process. What loads numpy is imported only once a check has run."""

import os
import sys
from collections.abc import Generator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import pytest

from .._system.fake_files import real_files
from .child_run import CHILD_RUN
from .state import RunState, may_use_fixture, plain_id

if TYPE_CHECKING:
    from .ledger import Ledger


class Hooks:
    def __init__(self, state: RunState) -> None:
        self.state, self.config = state, state.config
        self._setups = 0
        self._failing: dict[tuple[str, object], str] = {}
        self._ledger: Ledger | None = None

    @property
    def ledger(self) -> "Ledger":
        if self._ledger is None:
            from .ledger import Ledger

            self._ledger = Ledger(self.state)
        return self._ledger

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        """A remote worker runs in some other folder, but its reports are read here."""
        with suppress(ValueError):  # On another drive.
            node.workerinput["goldenhash_cwd"] = os.path.relpath(
                self.state.cwd, self.config.rootpath
            )

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        if "goldenhash" in getattr(item, "fixturenames", ()):
            item.add_marker("goldenhash")

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self.state.broken_collection |= report.failed

    @pytest.hookimpl(wrapper=True)
    def pytest_collection_modifyitems(
        self, items: list[pytest.Item]
    ) -> Generator[None, None, None]:
        before = len(items)
        yield
        self.state.narrowed = len(items) < before

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        if self.state.started[-1:] != [plain_id(nodeid)]:  # A rerun is not an earlier test.
            self.state.started.append(plain_id(nodeid))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        self._setups += 1
        self.state.modules_at_setup = len(sys.modules)
        self.state.attempt = f"{os.getpid()}.{self._setups}"
        self.state.forget_captures(item.nodeid)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_teardown(self) -> Generator[None, None, None]:
        try:
            return (yield)
        finally:
            while self.state.after_test:
                self.state.after_test.pop()()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, Any, Any]:
        report = yield
        if self.state.narrowed and not self.state.controller:
            report.goldenhash_narrowed = True  # The controller sees no deselection itself.
        if report.skipped and may_use_fixture(item):
            report.goldenhash_skipped = True
        if self.state.has_checked:
            report.goldenhash_attempt = self.state.attempt
            report.goldenhash_records = self.state.unsent[:]
            if call.excinfo is not None and call.excinfo.typename == "GoldenHashFailure":
                report.goldenhash_raised = True
            if not report.passed:
                self.state.forget_captures(item.nodeid)
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if sent := getattr(report, "goldenhash_records", None):
            self.state.unsent = [record for record in self.state.unsent if record not in sent]
        if not self.state.controller or hasattr(report, "goldenhash_late"):
            return
        nodeid = plain_id(report.nodeid)
        test = nodeid, getattr(report, "worker_id", None)
        self.state.narrowed |= hasattr(report, "goldenhash_narrowed")
        self.state.skipped_golden |= hasattr(report, "goldenhash_skipped")
        if report.when == "setup":
            self._failing.pop(test, None)
        # Any other outcome, such as "rerun", says that another attempt follows.
        if (report.failed or report.skipped) and self._failing.get(test) != "failed":
            self._failing[test] = report.outcome
        outcome = self._failing.get(test, "passed")
        if report.when == "teardown" or outcome != "passed":
            self.state.outcomes[nodeid] = outcome
        if CHILD_RUN in self.config.stash:
            self.config.stash[CHILD_RUN].note(report, test, outcome)
        elif self._ledger is not None or sent:
            self.ledger.note(report, test, outcome)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        # This is the last moment at which a failing report reaches the terminal, JUnit and HTML.
        try:
            result = yield
        except BaseException as error:
            # -x and --maxfail stop a run in good order. After Ctrl-C nothing is written.
            orderly = session.shouldfail or session.shouldstop or "xdist" in type(error).__module__
            if self._ledger is not None and orderly:
                with real_files():
                    self._ledger.settle(session, whole=False)
            raise
        settings = self.state.settings
        if self._writes_files() and (self._ledger or settings.prune or settings.stale_fails):
            self.ledger.settle(session, whole=True)
        return result

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        settings = self.state.settings
        if self._writes_files() and (settings.json or settings.reports or self._ledger):
            with real_files():
                self.ledger.finish()
            # Another plugin may have made something else of the reports that we logged.
            if self.ledger.failed_late and session.exitstatus == pytest.ExitCode.OK:
                session.exitstatus = pytest.ExitCode.TESTS_FAILED

    @pytest.hookimpl(wrapper=True, tryfirst=True, specname="pytest_terminal_summary")
    def pytest_before_the_failures(self, terminalreporter: Any) -> Generator[None, None, None]:
        if self._ledger is not None:
            from .summary import shorten_failures

            shorten_failures(self._ledger, terminalreporter)
        return (yield)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._ledger is not None or self.state.notes:
            from .summary import summarise

            summarise(self.ledger, terminalreporter)

    def _writes_files(self) -> bool:
        return self.state.controller and CHILD_RUN not in self.config.stash
