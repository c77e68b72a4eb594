"""Records the outcome of each attempt of each test, and the checks that the attempt made."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import pytest

from .._system.fake_files import real_files
from .nodes import is_of_a_subtest, plain_id

if TYPE_CHECKING:
    from .._check.verdict import Outcome, Verdict
    from .._report.check_report import CheckReport

UNFINISHED = "did not finish"
Place = tuple[int, str | None]  # A check's ordinal and baseline, which identify it in its test.


@dataclass(eq=False)
class Attempt:
    """The record of one run of one test: its outcome and its checks. A retry gets a new record."""

    nodeid: str
    worker: object  # It is None without xdist.
    token: str
    location: tuple[str, int | None, str]
    is_last: bool = True  # Its worker has not tried the test again.
    reported: str = UNFINISHED  # It becomes "failed", "skipped" or, after teardown, "passed".
    checks: dict[Place, "CheckReport"] = field(default_factory=dict)  # The latest report of each.
    told: dict[Place, "Verdict"] = field(default_factory=dict)  # The verdicts that the test got.
    late: set[Place] = field(default_factory=set)  # These checks were failed after the test.

    @property
    def outcome(self) -> str:
        return "failed" if self.late and self.is_last else self.reported

    @property
    def passed(self) -> bool:
        return self.outcome == "passed"

    @property
    def late_failures(self) -> list["CheckReport"]:
        return [check for place, check in self.checks.items() if place in self.late]

    def put(self, check: "CheckReport") -> None:
        """Store the check's report over any earlier one.

        If the check passed during the test and fails in this report, it is recorded as a late
        failure.
        """
        place = check.ordinal, check.relative
        if self.told.setdefault(place, check.verdict).passed and not check.verdict.passed:
            self.late.add(place)
        self.checks[place] = check

    def overrule(self, check: "CheckReport", outcome: "Outcome") -> None:
        """Give the check this failing outcome, drop its new baseline, and mark the test as failed.

        Its proposed baseline (`.new`) is dropped too, and the test's other baselines go unwritten.
        """
        check = check._replace(verdict=check.verdict.overruled(outcome), is_unproved=False)
        self.put(without_proposal(check)._replace(capture=None))
        self.late.add((check.ordinal, check.relative))


Made = tuple[Attempt, "CheckReport"]  # A check, with the attempt that made it.


class RunLog:
    """The attempts of every test in a run, built up from pytest's reports."""

    def __init__(self) -> None:
        self.tests: dict[str, list[Attempt]] = defaultdict(list)  # In the order of their starts.
        self.narrowed = self.skipped_golden = False
        self.stale: list[str] = []  # The unused baselines for which the run was failed.

    def note(
        self, report: pytest.TestReport, beside: Sequence["CheckReport"] = ()
    ) -> tuple[Attempt, list[Made]]:
        """Record a pytest report and the check reports that came with it.

        Return the test's attempt, and an `(attempt, check)` pair for each check that is new. Checks
        come from `beside` and from `report.goldenhash_checks`, which is removed. They may belong to
        earlier tests.
        """
        self.narrowed |= hasattr(report, "goldenhash_narrowed")
        self.skipped_golden |= hasattr(report, "goldenhash_skipped")
        news = []
        for check in map(_parsed, [*vars(report).pop("goldenhash_checks", ()), *beside]):
            attempt = self._attempt(check.nodeid, check.attempt, report)
            if (check.ordinal, check.relative) not in attempt.checks:
                attempt.put(check)
                news.append((attempt, check))
        # A report that no worker made, such as that of a crash, has no token.
        nodeid, token = plain_id(report.nodeid), getattr(report, "goldenhash_attempt", "")
        if token or not self.tests[nodeid]:
            attempt = self._attempt(nodeid, token, report)
        else:
            attempt = self.tests[nodeid][-1]
        # Any other outcome, such as "rerun", says that another attempt follows.
        is_skipped = report.skipped and not is_of_a_subtest(report)
        is_final = is_skipped or (report.passed and report.when == "teardown")
        if report.failed or (is_final and attempt.reported == UNFINISHED):
            attempt.reported = report.outcome
        return attempt, news

    def match(self, later: Sequence["str | CheckReport"]) -> list[Made]:
        """Return `(attempt, check)` for each report in `later`, with the attempt that made it.

        `later` holds the reports, or their JSON, as updated by reruns after the last test. Those of
        an unknown attempt are left out.
        """
        return [
            (attempt, check)
            for check in map(_parsed, later)
            for attempt in self.tests.get(check.nodeid, ())
            if attempt.token == check.attempt
        ]

    def _attempt(self, nodeid: str, token: str, report: pytest.TestReport) -> Attempt:
        """Return the record of one run of a test on the report's xdist worker, adding it if new.

        `token` is the string that tells the runs of a retried test apart.
        """
        worker = getattr(report, "worker_id", None)
        earlier = [each for each in self.tests[nodeid] if each.worker == worker]
        if known := next((each for each in earlier if each.token == token), None):
            return known
        for each in earlier:
            each.is_last = False
        self.tests[nodeid].append(Attempt(nodeid, worker, token, report.location))
        return self.tests[nodeid][-1]

    def made(self) -> list[Made]:
        """Return `(attempt, check)` for every check, even of retried attempts, by test id."""
        attempts = (attempt for nodeid in sorted(self.tests) for attempt in self.tests[nodeid])
        return [(attempt, check) for attempt in attempts for check in attempt.checks.values()]

    def standing(self) -> list[Made]:
        """Return `(attempt, check)` for each check in the last attempt of each test."""
        return [(attempt, check) for attempt, check in self.made() if attempt.is_last]


def amended(check: "CheckReport", **changes: Any) -> "CheckReport":
    """Return a copy of the check's report, with these fields of its `verdict` replaced."""
    return check._replace(verdict=check.verdict._replace(**changes))


def without_proposal(check: "CheckReport") -> "CheckReport":
    """Return the report without its proposed baseline, the `.new` file, so nobody can accept it."""
    if ".new" not in check.verdict.endings:
        return check
    endings = tuple(ending for ending in check.verdict.endings if ending != ".new")
    artifacts = {ending: text for ending, text in check.artifacts.items() if ending != ".new"}
    return amended(check, endings=endings)._replace(artifacts=artifacts)


def _parsed(sent: "str | CheckReport") -> "CheckReport":
    if not isinstance(sent, str):
        return sent
    with real_files():
        from .._report.check_report import CheckReport  # It loads numpy.

        return CheckReport.from_json(sent)
