"""Turns the findings of a search for nondeterminism into lines of a report."""

from collections.abc import Iterator

from .._check.verdict import Subject, Verdict
from .._explain.findings import Cause, NamedSite
from .._system.secrets import Public
from .commands import STRESS, pytest_command
from .lines import TextLine
from .remarks import listed, remark_lines, say, wording


def finding_lines(verdict: Verdict) -> Iterator[TextLine]:
    stability, subject = verdict.stability, verdict.subject
    findings = stability.findings
    for cause in findings.causes:
        yield from _cause_lines(cause, verdict)
    unknown = stability.varies and not findings.causes
    if unknown and not verdict.awaits_children:
        yield "cause", "not found in the time allowed" if findings.unreached else "unknown"
    if findings.cleared and (stability.stressed or unknown):
        yield "tried", ", ".join(findings.cleared)
    if stability.stressed:
        yield from (
            ("untried", f"{lever} ({say(why, subject)})") for lever, why in findings.untried
        )
    if findings.unreached:
        yield "untried", f"{', '.join(findings.unreached)} (out of time; see --goldenhash-budget)"
    if findings.leads:
        yield "leads", f"{', '.join(findings.leads)} (runs differ there; it may be harmless)"
    yield from remark_lines(findings.remarks, subject)
    if verdict.awaits_children and not verdict.passed:
        yield "note", "other processes look further after the last test"


def proof(cause: Cause, subject: Subject) -> str:
    """Return the evidence for a cause of nondeterminism, as one line."""
    parts = [say(part, subject) for part in cause.proof]
    text = "".join(part if part.startswith(",") else f"; {part}" for part in parts)[2:]
    return Public(f"shown for {cause.shown_for}: {text}" if cause.shown_for else text)


def command(cause: Cause, subject: Subject) -> str:
    """Return the pytest command line that reproduces this cause of nondeterminism in the check."""
    return pytest_command(subject.places, [STRESS], *cause.earlier_tests, subject.nodeid)


def _cause_lines(cause: Cause, verdict: Verdict) -> Iterator[TextLine]:
    subject, tolerated = verdict.subject, cause.factor in verdict.stability.tolerate
    said = wording(cause.lever, cause.aspect)
    yield "cause", Public(f"{cause.factor}{' (tolerated)' if tolerated else ''}: {said['summary']}")
    parts = [f"carried by {listed(cause.carriers)}"] if cause.carriers else []
    if cause.earlier_tests:
        parts.append(f"left behind by {listed(cause.earlier_tests)}")
    parts += map(_site, (*cause.sites, *cause.traced))
    # A child process that has yet to run may still find a program's line.
    if parts or not (subject.has_lines or verdict.awaits_children):
        yield "site", "; ".join(parts) or "inside the program, where no line can be named"
    for site in (site for site in cause.sites if site.seeded):
        marked = (
            f"{at} (last to have a seed)" if at == site.seeded else at for at in site.callers[::-1]
        )
        yield "chain", " > ".join([*marked, site.line])
    if not tolerated:
        yield "proof", proof(cause, subject)
        yield "fix", Public(said["fix"])
        if subject.nodeid:
            yield "rerun", command(cause, subject)


def _site(site: NamedSite) -> str:
    made = f"made at {site.made}, " if site.made else ""
    callers = (
        f", called from {', from '.join(site.callers)}" if site.callers and not site.seeded else ""
    )
    return made + f"{site.subject} {site.verb} at {site.line}".lstrip() + callers
