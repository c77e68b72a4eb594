"""Finds checks whose results disagree, between retries of a test or tests that share a baseline."""

from collections import defaultdict
from collections.abc import Iterator

from .._check.decide import disputed
from .._check.verdict import Outcome
from .._remark import remark
from .._report.check_report import CheckReport
from .run_log import Attempt, Made, RunLog

Ruling = tuple[Attempt, CheckReport, Outcome]  # A check, with the outcome that overrules its own.
ATTEMPTS_DISAGREE = remark("attempts disagree")


def between_attempts(log: RunLog) -> Iterator[Ruling]:
    """Yield `(attempt, check, failing outcome)` for checks whose results differ between retries.

    Both the hash and the status are compared. A check also fails if it failed in one attempt and
    did not run in the last. A retry that passes therefore cannot hide an earlier result.
    """
    for attempts in (attempts for attempts in log.tests.values() if len(attempts) > 1):
        for key in dict.fromkeys(key for attempt in attempts for key in attempt.checks):
            sides = [(each, each.checks[key]) for each in attempts if key in each.checks]
            if len({check.verdict.subject.places.golden for _, check in sides}) > 1:
                continue  # Under --pyargs, tests of two packages can have one id.
            hashes = {check.fingerprint for _, check in sides}
            outcomes = {check.verdict.passed or check.verdict.status for _, check in sides}
            evidence = [remark("attempt", hash=_hash(c), status=c.verdict.status) for _, c in sides]
            if dropped := key not in attempts[-1].checks:
                evidence.append(remark("no attempt"))
                sides.append((attempts[-1], sides[-1][1]))
            if len(hashes) > 1 or len(outcomes) > 1 or (dropped and outcomes != {True}):
                outcome = disputed(ATTEMPTS_DISAGREE, evidence)
                yield from ((*made, outcome) for made in sides)


def between_tests(log: RunLog) -> Iterator[Ruling]:
    """Yield `(attempt, check, failing outcome)` for checks of one baseline whose hashes differ.

    This applies only if one of those checks would write the baseline.
    """
    claims: dict[str, list[Made]] = defaultdict(list)
    for attempt, check in log.standing():
        # A failure that its test caught, or that is marked as expected, disputes nothing.
        meant = attempt.outcome == "failed" or (attempt.passed and check.verdict.passed)
        if meant and check.relative is not None and check.fingerprint is not None:
            claims[check.verdict.subject.places.key(check.relative)].append((attempt, check))
    for rivals in claims.values():
        checks = [check for _, check in rivals]
        # A test that holds one output to another has already failed, and said what differs.
        if len({attempt for attempt, _ in rivals}) == 1 and any(c.verdict.mismatch for c in checks):
            continue
        if len({c.fingerprint for c in checks}) > 1 and any(c.capture for c in checks):
            evidence = [remark("rival", hash=_hash(c), test=c.nodeid) for c in checks[:10]]
            extents = [check.verdict.subject.extent for check in checks]
            chose_apart = extents[0].cover and any(each != extents[0] for each in extents)
            evidence.append(remark("rivals chose apart" if chose_apart else "make rivals agree"))
            outcome = disputed(remark("rivals disagree"), evidence)
            yield from ((*made, outcome) for made in rivals)


def _hash(check: CheckReport) -> str:
    return check.verdict.combined or "no hash:"
