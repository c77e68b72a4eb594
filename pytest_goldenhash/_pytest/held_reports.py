"""Holds a test's reports back until its verdict is final, so that it is counted once.

The terminal and the session get them in time, so that progress shows and -x works. If a pass later
turns into a failure, the terminal takes the pass back. JUnit and other plugins see only the end.
"""

import re
from dataclasses import dataclass
from typing import Any

import pytest
from pluggy import HookImpl

from .._report.text import report as text_of
from .._system.fake_files import real_files
from . import attachments
from .run_log import Attempt, RunLog
from .settings import SETTINGS, WORKER

_IN_TIME = ("terminalreporter", "terminalprogress", "session", "stepwiseplugin", WORKER)
_UNEXPECTED_PASS = "[XPASS(strict)]"


@dataclass
class _Held:
    report: pytest.TestReport
    attempt: Attempt
    listeners: list[HookImpl]
    shown_as: str | None = None  # The outcome that those in `_IN_TIME` have seen.


class HeldReports:
    def __init__(self, config: pytest.Config, log: RunLog) -> None:
        self._config, self._log = config, log
        self._held: dict[str, list[_Held]] = {}  # By node id.
        self._listeners: list[HookImpl] | None = None

    def takes_over(self, listeners: list[HookImpl]) -> bool:
        """Tell whether this call of the hook is our own, and if so choose who hears it."""
        chosen, self._listeners = self._listeners, None
        if chosen is not None:
            listeners[:] = chosen
        return chosen is not None

    def hold(self, report: pytest.TestReport, attempt: Attempt, listeners: list[HookImpl]) -> None:
        """Keep the report from these listeners, for now."""
        self._held.setdefault(attempt.nodeid, []).append(_Held(report, attempt, listeners[:]))
        listeners.clear()

    def review(self, nodeid: str, *, at_the_end: bool = False) -> None:
        """Send on those of a test's reports that are due."""
        if not (held := self._held.get(nodeid)):
            return
        _fail_late(held)
        last = held[-1].report
        if at_the_end or not self._may_change(self._log.tests[nodeid]):
            for each in self._held.pop(nodeid):
                _reword(each.report, each.attempt)
                attachments.to_report(self._config, each.report, each.attempt.checks.values())
                self._send(each, to_all=True)
        elif last.when == "teardown" or (last.failed and not _is_unexpected_pass(last)):
            for each in held:
                self._send(each, to_all=False)

    @real_files()
    def release_all(self) -> None:
        for nodeid in list(self._held):
            self.review(nodeid, at_the_end=True)

    def _may_change(self, attempts: list[Attempt]) -> bool:
        """Tell whether a later part of the run may yet fail this test, or reword its failure."""
        checks = [check for attempt in attempts for check in attempt.checks.values()]
        if any(check.is_provisional for check in checks):
            return True
        if attempts[-1].outcome == "failed":
            return False
        writes = self._config.stash[SETTINGS].mode in ("capture", "auto")
        # A retry may differ from an earlier attempt, and another test from one that shares a name.
        return len(attempts) > 1 or any(c.capture or (writes and c.is_named) for c in checks)

    def _send(self, held: _Held, *, to_all: bool) -> None:
        report, is_news = held.report, held.shown_as != held.report.outcome
        terminal: Any = self._config.pluginmanager.get_plugin("terminalreporter")
        if is_news and held.shown_as is not None and terminal is not None:
            for category, reports in list(terminal.stats.items()):
                reports[:] = [other for other in reports if other is not report]
                if not reports:
                    del terminal.stats[category]
        held.shown_as = report.outcome
        self._listeners = [
            each for each in held.listeners if (is_news if each.plugin_name in _IN_TIME else to_all)
        ]
        self._config.hook.pytest_runtest_logreport(report=report)


def _is_unexpected_pass(report: pytest.TestReport) -> bool:
    return isinstance(report.longrepr, str) and report.longrepr.startswith(_UNEXPECTED_PASS)


def _fail_late(held: list[_Held]) -> None:
    """Turn the main report of each attempt into the failure that its test did not raise."""
    calls_last = sorted(held, key=lambda each: each.report.when == "call")
    for attempt, report in {each.attempt: each.report for each in calls_last}.items():
        if not attempt.late or hasattr(report, "goldenhash_late"):
            continue
        vars(report)["goldenhash_late"] = True
        text = "\n\n".join(map(text_of, attempt.late.values()))
        if _is_unexpected_pass(report) or (report.passed and hasattr(report, "wasxfail")):
            report.outcome, report.longrepr = "skipped", text
            vars(report).setdefault("wasxfail", "")
        elif report.failed and hasattr(report.longrepr, "addsection"):
            report.longrepr.addsection("goldenhash", text)  # type: ignore[union-attr]
        elif not report.failed:
            report.outcome, report.longrepr = "failed", text
            vars(report).pop("wasxfail", None)
            vars(report)["goldenhash_raised"] = None


def _reword(report: pytest.TestReport, attempt: Attempt) -> None:
    """Put a check's final report in place of the message that its test raised."""
    if (verdict := attempt.revised.get(getattr(report, "goldenhash_raised", 0))) is None:
        return
    failure: Any = report.longrepr
    text = f"pytest_goldenhash.GoldenHashFailure: {text_of(verdict)}"
    entries: Any = getattr(getattr(failure, "reprtraceback", None), "reprentries", ())
    lines: list[str] = entries[-1].lines if entries else []
    if margin := re.search(r"(?m)^E +", "\n".join(lines)):
        source = [line for line in lines if not line.startswith("E ")]
        entries[-1].lines = [*source, *(margin.group() + line for line in text.splitlines())]
        failure.reprcrash.message = text
    else:  # This style of traceback does not mark the message's lines.
        report.longrepr = text
