"""The hooks of the process that writes files and reports. It loads little until a check has run."""

from collections.abc import Generator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pytest

from .._check.places import relative
from .._system.fake_files import real_files
from .run_log import RunLog
from .settings import Settings

if TYPE_CHECKING:
    from .held_reports import HeldReports
    from .ledger import Ledger


class Controller:
    def __init__(self, config: pytest.Config, settings: Settings) -> None:
        self._config, self._settings = config, settings
        self._log = RunLog()
        config.pluginmanager.register(self._log)
        self._ledger: Ledger | None = None

    @property
    def ledger(self) -> "Ledger":
        if self._ledger is None:
            from .ledger import Ledger

            self._ledger = Ledger(self._settings)
        return self._ledger

    @cached_property
    def _held(self) -> "HeldReports":
        from .held_reports import HeldReports

        return HeldReports(self._config, self.ledger)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        """Tell a worker where the user is. A remote one runs in some other folder."""
        places = self._settings.places
        node.workerinput["goldenhash_cwd"] = relative(places.cwd, places.root)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        # No hook can keep a report from other plugins, but pluggy shows a monitor its listeners.
        undo = self._config.pluginmanager.add_hookcall_monitoring(self._intercept, lambda *_: None)
        try:
            result = yield
        except BaseException as error:
            # -x and --maxfail stop a run in good order. After Ctrl-C nothing is written.
            orderly = session.shouldfail or session.shouldstop or "xdist" in type(error).__module__
            if self._ledger is not None and orderly:
                self._settle(session, whole=False)
            raise
        else:
            if self._ledger or self._settings.prune or self._settings.stale_fails:
                self._settle(session, whole=True)
            return result
        finally:
            if self._ledger is not None:
                with real_files():
                    self._held.release_all()
            undo()

    def _intercept(self, hook: str, listeners: Any, arguments: Mapping[str, Any]) -> None:
        if hook != "pytest_runtest_logreport" or (
            self._ledger and self._held.takes_over(listeners)
        ):
            return
        report = arguments["report"]
        test, outcome = self._log.note(report)
        if self._ledger is None and not getattr(report, "goldenhash_checks", None):
            return
        with real_files():
            concerned = self.ledger.note(report, test, outcome)
            if attempt := self.ledger.attempts.latest.get(test):
                self._held.hold(report, attempt, listeners)
            for each in (test, *sorted(concerned - {test}, key=str)):
                self._held.review(each)

    def _settle(self, session: pytest.Session, *, whole: bool) -> None:
        from .stale import review

        with real_files():
            self.ledger.settle()
            self._held.release_all()
            review(session, self._log, self.ledger, whole=whole)

    def pytest_sessionfinish(self) -> None:
        if self._settings.json or self._settings.reports or self._ledger:
            with real_files():
                self.ledger.finish()

    @pytest.hookimpl(wrapper=True, tryfirst=True, specname="pytest_terminal_summary")
    def pytest_before_the_failures(self, terminalreporter: Any) -> Generator[None, None, None]:
        if self._ledger is not None:
            from .summary import shorten_failures

            shorten_failures(self._ledger, terminalreporter)
        return (yield)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._ledger is not None:
            from .summary import summarise

            summarise(self._ledger, terminalreporter)
