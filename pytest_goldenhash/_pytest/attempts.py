"""The checks of each attempt of each test, and whether the attempts of a retried test agree."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import pytest

from .._report.check_report import CheckReport
from .run_log import TestOnWorker


class Attempt:
    """One run of one test."""

    def __init__(self, test: TestOnWorker, location: tuple[str, int | None, str]) -> None:
        self.test, self.nodeid, self.location = test, test.nodeid, location
        self.checks: list[CheckReport] = []
        self.revised: dict[int, CheckReport] = {}  # By ordinal: those that have changed since.
        self.raised: set[int] = set()  # The ordinals of the checks whose failure failed the test.
        self.late: dict[int, str] = {}  # By ordinal: failures that the test did not raise.
        self._outcome = "running"  # Then "failed" or "skipped"; "passed" only after its teardown.

    @property
    def outcome(self) -> str:
        return "failed" if self.late else self._outcome

    @property
    def passed(self) -> bool:
        return self.outcome == "passed"

    def adopt(self, check: CheckReport) -> None:
        self.checks.append(check)

    def revise(self, old: CheckReport, new: CheckReport) -> CheckReport:
        self.checks = [new if check is old else check for check in self.checks]
        if new.verdict is not old.verdict:
            self.revised[new.ordinal] = new
        return new

    def fail(self, ordinal: int, text: str) -> None:
        self.late[ordinal] = text


class Made(NamedTuple):
    """A check, with the attempt that made it."""

    attempt: Attempt
    check: CheckReport


class Attempts:
    def __init__(self) -> None:
        self.latest: dict[TestOnWorker, Attempt] = {}
        self.by_nodeid: dict[str, list[Attempt]] = defaultdict(list)
        self._by_token: dict[tuple[TestOnWorker, str], Attempt] = {}
        self._taken: set[tuple[Attempt, int, bool]] = set()

    def note(self, report: pytest.TestReport, test: TestOnWorker, outcome: str) -> list[Made]:
        """Return the checks that are new. Final reports may be those of earlier tests."""
        token, new = getattr(report, "goldenhash_attempt", None), []
        for check in map(CheckReport.from_json, vars(report).pop("goldenhash_checks", ())):
            attempt = self._attempt(test._replace(nodeid=check.nodeid), check.attempt, report)
            if (mark := (attempt, check.ordinal, check.is_provisional)) not in self._taken:
                self._taken.add(mark)
                if (attempt, check.ordinal, True) in self._taken and not check.is_provisional:
                    attempt.revise(
                        next(c for c in attempt.checks if c.ordinal == check.ordinal), check
                    )
                else:
                    attempt.adopt(check)
                new.append(Made(attempt, check))
        if test in self.latest:
            if token is not None or report.when == "setup":
                self._attempt(test, token or "unknown", report)
            if report.failed and (ordinal := getattr(report, "goldenhash_raised", None)):
                self.latest[test].raised.add(ordinal)
            if outcome != "passed" or report.when == "teardown":
                self.latest[test]._outcome = outcome
        return new

    def _attempt(self, test: TestOnWorker, token: str, report: pytest.TestReport) -> Attempt:
        if (test, token) not in self._by_token:
            self._by_token[test, token] = self.latest[test] = Attempt(test, report.location)
            self.by_nodeid[test.nodeid].append(self.latest[test])
        return self._by_token[test, token]

    def every_check(self) -> list[CheckReport]:
        return [check for attempt in self._by_token.values() for check in attempt.checks]

    def standing(self) -> list[Made]:
        """Return the checks of each test's last attempt, in an order that no worker changes."""
        found = [
            Made(attempt, check) for attempt in self.latest.values() for check in attempt.checks
        ]
        return sorted(found, key=lambda made: (made.check.nodeid, made.check.ordinal))

    def disagreements(self) -> Iterator[tuple[Attempt, list[Made]]]:
        """Yield the last attempt of a test, with each side of a check on which attempts differ.

        A check that failed, and that the last attempt did not make, is such a check too.
        """
        for attempts in (found for found in self.by_nodeid.values() if len(found) > 1):
            by_check: dict[object, list[Made]] = defaultdict(list)
            for made in (Made(attempt, check) for attempt in attempts for check in attempt.checks):
                by_check[made.check.ordinal, made.check.relative].append(made)
            for sides in by_check.values():
                hashes = {check.fingerprint for _, check in sides}
                outcomes = {check.verdict.passed or check.verdict.status for _, check in sides}
                dropped = sides[-1].attempt is not attempts[-1] and outcomes != {True}
                if len(hashes) > 1 or len(outcomes) > 1 or dropped:
                    yield attempts[-1], sides
