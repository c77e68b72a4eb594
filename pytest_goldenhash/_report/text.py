"""Renders the text report of one check: the verdict, then the evidence, then the next step."""

import re
from collections.abc import Iterable, Iterator, Sequence

from .._check.verdict import DATA_LINES, Subject, Verdict
from .._explain.findings import Explanation, Repeat, short
from .._system.secrets import Public, masked
from .cause_lines import finding_lines
from .change_lines import sample_lines
from .commands import next_step
from .edit_lines import edit_lines
from .lines import TextLine, indented, printable
from .meaning import change_lines, summary
from .remarks import remark_lines, say

_HEADLINE = 2000  # A refusal lists its places there, with the `exclude=` to paste.
_TRACEBACK = 40
_FRAME = re.compile(r'\s*File ".*", line \d+(, in \S+)?|\S+:\d+: (in \S+|\w*)')


def report(verdict: Verdict) -> str:
    return "\n".join([headline(verdict), *body(verdict)])


def body(verdict: Verdict) -> list[str]:
    return [*indented(_lines(verdict)), *_last_line(verdict)]


def additions(told: Verdict, final: Verdict) -> str:
    """Return the report text for what was learned about a check after its test ended, or "".

    `told` is the result that the test was given, and `final` is the result at the end of the run.
    """
    known = set(_lines(told))
    lines = list(indented(line for line in _lines(final) if line not in known))
    if not lines and headline(final) == headline(told):
        return ""
    return "\n".join([headline(final), *lines, *_last_line(final)])


def _last_line(verdict: Verdict) -> list[str]:
    step = next_step(verdict)
    return [f"  {step[0]}: {printable(step[1], None)}"] if step else []


def title(verdict: Verdict) -> str:
    return f"{verdict.status.upper()} {printable(Public(verdict.subject.name), 120)}"


def headline(verdict: Verdict) -> str:
    return printable(Public(f"{title(verdict)}: {masked(outcome(verdict))}"), _HEADLINE)


def brief(verdict: Verdict) -> str:
    """Return a check's result in one line, ending in any details such as its seed in brackets.

    Those details tell apart checks that have the same name.
    """
    line = f"{title(verdict)}: {result(verdict)}" if verdict.since else headline(verdict)
    place = printable(Public(verdict.subject.place or ""))
    return f"{line}  [{place}]" if place else line


def result(verdict: Verdict) -> str:
    """Return why a check failed, or the size and hash of a pass, as a phrase for a headline.

    If the output has changed since the revision in --goldenhash-against, say that instead.
    """
    if (since := verdict.since) is None:
        return outcome(verdict)
    change = masked(summary(verdict.subject.extent, since))
    return printable(Public(f"changed since {short(since.revision)}: {change}"))


def outcome(verdict: Verdict) -> str:
    """Return the part of a check's headline that follows its status and name.

    That is why it failed or what differs or, for a pass, its size, its hash, and the baseline file
    or git revision that it was compared with.
    """
    subject = verdict.subject
    if verdict.outcome.reason is not None:
        return say(verdict.outcome.reason, subject)
    if verdict.mismatch and verdict.comparison:
        unstable = "; the output is UNSTABLE" if verdict.stability.varies else ""
        return summary(subject.extent, verdict.mismatch) + unstable
    path = f"  {subject.places.shown(subject.baseline)}" if subject.baseline else ""
    if subject.compared:
        path = f"  as at {short(subject.compared)}"
    return Public(f"{verdict.size}, {(verdict.combined or '')[:12]}{path}")


def drift_lines(
    drift: Iterable[tuple[str, str, str]], same: Sequence[str] = ()
) -> Iterator[TextLine]:
    """Yield `(label, text)` lines on what changed since the baseline was written, such as Python.

    `drift` has each changed key of the baseline's header, with its old and new value. `same` has
    the keys to report as unchanged.
    """
    yield from ((key, "unchanged since the capture") for key in same)
    for key, was, now in drift:
        if key in DATA_LINES and "none" not in (was, now):
            yield key, "changed since the capture"
        elif key in DATA_LINES:
            yield key, "given only at the capture" if now == "none" else "not given at the capture"
        else:
            yield key.removeprefix("meta."), f"{was} at the capture, {now} now"


def repeat_result(repeat: Repeat) -> str:
    return f"{repeat.kind} {'STABLE' if repeat.is_stable else 'UNSTABLE'}"


def _lines(verdict: Verdict) -> Iterator[TextLine]:
    subject, change, drift = verdict.subject, verdict.change, verdict.drift
    yield from remark_lines(verdict.outcome.evidence, subject)
    if verdict.since:
        yield "", result(verdict)
    yield from edit_lines(verdict)
    if verdict.status == "captured":
        for label, against in verdict.merged:
            yield "against", f"{label}, a side of the merge{'' if against else ': no hash moved'}"
            if against:
                yield from _replaced_lines(against, subject)
    if change and verdict.status == "captured":
        yield from _replaced_lines(change, subject)
    elif change:
        yield from change_lines(subject.extent, change)
        yield from remark_lines(change.numbers, subject)
    elif verdict.status == "unstable":
        where = verdict.stability.repeats.divergence
        if where.system:
            yield "system", where.system
        if where.fields:
            yield "fields", ", ".join(where.fields)
    lines = verdict.outcome.details.rstrip().splitlines()
    if len(lines) > _TRACEBACK:
        lines[_TRACEBACK // 4 : -3 * _TRACEBACK // 4] = ["  ..."]
    for line in lines:
        yield "", Public(f"| {line if _FRAME.fullmatch(line) else masked(line)}")
    yield from drift_lines(part for part in drift.differing if part[0] in drift.of_machine)
    if not verdict.passed:
        yield from _repeat_lines(verdict)
    yield from finding_lines(verdict)
    yield from drift_lines((p for p in drift.differing if p[0] not in drift.of_machine), drift.same)
    yield from remark_lines(verdict.remarks, subject)
    if change and verdict.status != "captured":
        yield from remark_lines(change.remarks, subject)
    yield from (("files", subject.places.shown(subject.artifact(end))) for end in verdict.endings)


def _replaced_lines(change: Explanation, subject: Subject) -> Iterator[TextLine]:
    """Yield `(label, text)` lines on how a new baseline differs from the one that it replaces."""
    if change.comparison is None or change.is_rebased:
        yield from remark_lines(change.remarks, subject)
    if change.comparison is not None:
        yield "moved", summary(subject.extent, change)
        yield from change_lines(subject.extent, change, brief=True)
        yield from remark_lines(change.numbers, subject)


def _repeat_lines(verdict: Verdict) -> Iterator[TextLine]:
    """Yield lines on whether the output stayed the same when the check was run again."""
    stability, conclusion = verdict.stability, ""
    repeats = stability.repeats.repeats
    said = list(map(repeat_result, repeats))
    if (
        verdict.mismatch
        and verdict.conclusion != "layout"
        and verdict.status == "mismatch"
        and not stability.varies
    ):
        if stability.findings.reproducible:
            said.append("another process STABLE")
            noise = verdict.mismatch.noise
            is_noise = noise and noise.starts_small and verdict.may_be_noise
            conclusion = ": it repeats here" if is_noise else ": a real change"
            if (other := " and ".join(verdict.drift.of_machine)) and not verdict.edit_is_proved:
                conclusion = f": it repeats here, but the other {other} may be the cause"
        elif not stability.findings.causes:
            conclusion = ": no sign of nondeterminism in this process"
    if said:
        yield "", ", ".join(said) + conclusion
    if diff := next((r.diff for r in repeats if r.diff is not None and r.diff.layers), None):
        yield from (("varies", line) for line in sample_lines(diff, 3, "against"))
    yield from remark_lines(stability.repeats.remarks, verdict.subject)
