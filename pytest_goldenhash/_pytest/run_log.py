"""What became of each test. A baseline is called stale only if this shows that all of them ran."""

from typing import NamedTuple

import pytest

from .nodes import plain_id


class TestOnWorker(NamedTuple):
    nodeid: str
    worker: object  # It is None without xdist.


class RunLog:
    def __init__(self) -> None:
        self.outcomes: dict[str, str] = {}
        self.narrowed = self.skipped_golden = self.broken_collection = False
        self._failing: dict[TestOnWorker, str] = {}

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self.broken_collection |= report.failed

    def note(self, report: pytest.TestReport) -> tuple[TestOnWorker, str]:
        """Return the report's test, and its outcome so far."""
        test = TestOnWorker(plain_id(report.nodeid), getattr(report, "worker_id", None))
        self.narrowed |= hasattr(report, "goldenhash_narrowed")
        self.skipped_golden |= hasattr(report, "goldenhash_skipped")
        if report.when == "setup":
            self._failing.pop(test, None)
        # Any other outcome, such as "rerun", says that another attempt follows.
        if (report.failed or report.skipped) and self._failing.get(test) != "failed":
            self._failing[test] = report.outcome
        outcome = self._failing.get(test, "passed")
        if report.when == "teardown" or outcome != "passed":
            self.outcomes[test.nodeid] = outcome
        return test, outcome
