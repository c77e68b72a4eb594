"""The attempts of tests that a plugin retries, and whether they agree."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from .._record import CheckRecord

Location = tuple[str, int | None, str]
Test = tuple[str, object]  # A node id, and the xdist worker that runs it.


@dataclass
class Attempt:
    """One run of one test."""

    nodeid: str
    location: Location
    token: str
    records: list[CheckRecord] = field(default_factory=list)
    paths: list[Path] = field(default_factory=list)
    outcome: str = "running"  # Then "failed" or "skipped"; "passed" only after its teardown.
    superseded: bool = False  # By a later attempt.

    @property
    def passed(self) -> bool:
        return self.outcome == "passed"


class Attempts:
    def __init__(self) -> None:
        self.all: list[Attempt] = []
        self.latest: dict[Test, Attempt] = {}
        self._taken: set[tuple[Test, str, int]] = set()

    def note(
        self, report: pytest.TestReport, test: Test, outcome: str
    ) -> list[tuple[Attempt, CheckRecord]]:
        """Returns the report's records that no earlier report brought."""
        if report.when == "setup" and test in self.latest:
            self._current(report, test, getattr(report, "goldenhash_attempt", "unknown"))
        taken = []
        for record in map(CheckRecord.from_json, vars(report).pop("goldenhash_records", ())):
            if (mark := (test, record.attempt, record.ordinal)) not in self._taken:
                self._taken.add(mark)
                taken.append((self._current(report, test, record.attempt), record))
                taken[-1][0].records.append(record)
        if attempt := self.latest.get(test):
            attempt = self._current(
                report, test, getattr(report, "goldenhash_attempt", attempt.token)
            )
            if outcome != "passed" or report.when == "teardown":
                attempt.outcome = outcome
        return taken

    def _current(self, report: pytest.TestReport, test: Test, token: str) -> Attempt:
        earlier = self.latest.get(test)
        if earlier is None or earlier.token != token:
            if earlier is not None:
                earlier.superseded = True
            self.latest[test] = Attempt(test[0], report.location, token)
            self.all.append(self.latest[test])
        return self.latest[test]

    def disagreements(self) -> Iterator[tuple[Attempt, list[CheckRecord]]]:
        """The last attempt of a test, with the records of a check on which attempts differ.

        A check that failed, and that the last attempt did not make, is such a check too.
        """
        by_test: dict[str, list[Attempt]] = defaultdict(list)
        for attempt in self.all:
            by_test[attempt.nodeid].append(attempt)
        for attempts in (found for found in by_test.values() if len(found) > 1):
            by_check: dict[object, list[CheckRecord]] = defaultdict(list)
            for record in (record for attempt in attempts for record in attempt.records):
                by_check[record.ordinal, record.relative].append(record)
            last = attempts[-1]
            for records in by_check.values():
                hashes = {record.fingerprint for record in records}
                outcomes = {record.verdict.passed or record.verdict.status for record in records}
                dropped = records[-1].attempt != last.token and outcomes != {True}
                if len(hashes) > 1 or len(outcomes) > 1 or dropped:
                    yield last, records
