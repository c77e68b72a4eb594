"""The hooks of the process that writes files and reports. It loads little until a check has run."""

from collections.abc import Generator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pytest

from .._system.fake_files import real_files
from .run_log import RunLog
from .settings import SETTINGS

if TYPE_CHECKING:
    from .held_reports import HeldReports
    from .ledger import Ledger


class Controller:
    def __init__(self, config: pytest.Config) -> None:
        self._config, self._settings = config, config.stash[SETTINGS]
        self._log = RunLog()
        self.notes: list[str] = []  # They end the summary.
        self._has_checks = False

    @cached_property
    def _ledger(self) -> "Ledger":
        from .ledger import Ledger

        return Ledger(self._settings.places, self._log)

    @cached_property
    def _held(self) -> "HeldReports":
        from .held_reports import HeldReports

        return HeldReports(self._config, self._log)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        # No hook can keep a report from other plugins, but pluggy shows a monitor its listeners.
        undo = self._config.pluginmanager.add_hookcall_monitoring(self._intercept, lambda *_: None)
        try:
            result = yield
        except BaseException as error:
            # -x and --maxfail stop a run in good order. After Ctrl-C nothing is written.
            if session.shouldfail or session.shouldstop or "xdist" in type(error).__module__:
                self._settle(session)
            raise
        else:
            self._settle(session)
            return result
        finally:
            if self._has_checks:
                self._held.release_all()
            undo()

    def _intercept(self, hook: str, listeners: Any, arguments: Mapping[str, Any]) -> None:
        if hook != "pytest_runtest_logreport":
            return
        if self._has_checks and self._held.takes_over(listeners):
            return
        attempt, news = self._log.note(arguments["report"])
        if news or any(each.checks for each in self._log.tests[attempt.nodeid]):
            self._has_checks = True
            with real_files():
                for made in news:
                    self._ledger.take(*made)
                self._held.hold(arguments["report"], attempt, listeners)
                for nodeid in dict.fromkeys([attempt.nodeid, *(c.nodeid for _, c in news)]):
                    self._held.review(nodeid)

    @real_files()
    def _settle(self, session: pytest.Session) -> None:
        if self._has_checks or self._settings.prune or self._settings.stale_fails:
            from .stale import review

            self._ledger.settle()
            self._held.release_all()
            self.notes += review(session, self._log, self._ledger)

    # By then other plugins have had each failure in full, and the terminal has yet to print them.
    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self) -> None:
        if self._has_checks or self.notes or self._settings.json or self._settings.reports:
            with real_files():
                from .publish import publish
                from .summary import Summary

                self._ledger.close()
                turnover, notes = publish(self._settings, self._log)
            if terminal := self._config.pluginmanager.get_plugin("terminalreporter"):
                summary = Summary(terminal, self._log.standing(), turnover, self.notes + notes)
                summary.shorten_failures()
                self._config.pluginmanager.register(summary)
