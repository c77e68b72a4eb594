"""The report of one check: the verdict first, the evidence next, the next step last."""

from collections.abc import Iterable, Iterator, Sequence

from .._diagnosis.basics import Trial
from .._diagnosis.model import Cause
from .._result import PASSING, Verdict
from .changes import Row, diff_rows, sample_lines
from .where import where_headline, where_rows

_LINE = 400
_TRACEBACK = 40


def printable(text: str, limit: int | None = _LINE) -> str:
    """Users' text on one line, with nothing that a terminal or a CI log would act on."""
    cut = text if limit is None or len(text) <= limit else text[:limit] + "..."
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in cut)


def layout(headline: str, rows: Iterable[Row], next_step: Row | None = None) -> str:
    """A label that repeats is shown once. An empty label makes a line of its own."""
    lines, last = [printable(headline)], None
    for label, text in rows:
        shown = printable(label) if label != last else ""
        whole = printable(text, None if label in ("rerun", "files") else _LINE)
        lines.append(f"  {shown:<8} {whole}" if label else f"  {whole}")
        last = label
    if next_step is not None:
        lines.append(f"  {next_step[0]}: {printable(next_step[1], None)}")
    return "\n".join(lines)


def report(verdict: Verdict) -> str:
    return layout(headline(verdict), _rows(verdict), verdict.next_step)


def headline(verdict: Verdict) -> str:
    name = printable(verdict.name, 120)
    if verdict.status in PASSING:
        short = (verdict.combined or "")[:12]
        path = f"  {verdict.path}" if verdict.path else ""
        return f"{verdict.status.upper()} {name}: {verdict.extent}, {short}{path}"
    problem = verdict.problem
    if verdict.comparison is not None:
        problem = where_headline(verdict.kind, verdict.comparison)
        problem += "; the output is UNSTABLE" if verdict.varies else ""
    return f"{verdict.status.upper()} {name}: {problem}"


def cause_rows(cause: Cause, *, tolerated: bool = False) -> Iterator[Row]:
    yield "cause", f"{cause.factor}{' (tolerated)' if tolerated else ''}: {cause.summary}"
    if cause.where or cause.sites:
        yield "site", cause.where or ", ".join(cause.sites)
    if not tolerated:
        yield "proof", cause.evidence
        yield from (("fix", text) for text in [cause.fix] if text)
        yield from (("rerun", text) for text in [cause.command] if text)


def drift_rows(drift: Sequence[tuple[str, str, str]], same: Sequence[str] = ()) -> Iterator[Row]:
    yield from ((key, "unchanged since the capture") for key in same)
    for key, was, now in drift:
        if key in ("pack", "inputs") and "none" not in (was, now):
            yield key, "changed since the capture"
        elif key in ("pack", "inputs"):
            yield key, "given only at the capture" if now == "none" else "not given at the capture"
        else:
            yield key.removeprefix("meta."), f"{was} at the capture, {now} now"


def word(trial: Trial) -> str:
    return "STABLE" if trial.stable else "UNSTABLE"


def _rows(verdict: Verdict) -> Iterator[Row]:
    if verdict.comparison is not None:
        yield from where_rows(verdict.kind, verdict.comparison)
    elif verdict.status == "unstable":
        yield from (("system", name) for name in [verdict.basics.system] if name)
        yield from (("fields", ", ".join(f)) for f in [verdict.basics.fields] if f)
    if verdict.diff is not None:
        yield from diff_rows(verdict.diff, verdict.kind)
    lines = verdict.details.rstrip().splitlines()
    if len(lines) > _TRACEBACK:
        lines[_TRACEBACK // 4 : -3 * _TRACEBACK // 4] = ["  ..."]
    yield from (("", f"| {line}") for line in lines)
    if verdict.status not in PASSING:
        yield from _trial_rows(verdict)
    yield from finding_rows(verdict)
    yield from drift_rows(verdict.drift, verdict.same)
    yield from verdict.notes
    yield from (("files", path) for path in verdict.files)


def _trial_rows(verdict: Verdict) -> Iterator[Row]:
    basics, world = verdict.basics, verdict.kind == "world"
    labels = ("repeat-generation", "fresh state") if world else ("repeat runs", "save and load")
    trials = [(n, t) for n, t in zip(labels, (basics.repeat, basics.fresh), strict=True) if t]
    said = [f"{label} {word(trial)}" for label, trial in trials]
    conclusion = ""
    if verdict.status == "mismatch" and not verdict.varies:
        if verdict.findings.reproducible:
            said.append("another process STABLE")
            conclusion = ": a real change"
        elif said and not verdict.findings.causes:
            conclusion = ": no sign of nondeterminism in this process"
    if said:
        yield "", ", ".join(said) + conclusion
    for _, trial in trials:
        if trial.diff is not None and trial.diff.layers:
            lines = sample_lines(trial.diff, verdict.kind, 3, "against")
            yield from (("varies", line) for line in lines)
            break
    yield from (("note", note) for note in basics.notes)


def finding_rows(verdict: Verdict) -> Iterator[Row]:
    findings = verdict.findings
    for cause in findings.causes:
        yield from cause_rows(cause, tolerated=cause.factor in verdict.tolerate)
    if verdict.varies and not findings.causes:
        yield "cause", "not found in the time allowed" if findings.unreached else "unknown"
    if findings.cleared and (verdict.stressed or (verdict.varies and not findings.causes)):
        yield "tried", ", ".join(findings.cleared)
    if verdict.stressed:
        yield from (("untried", factor) for factor in findings.unavailable)
    if findings.unreached:
        yield "untried", f"{', '.join(findings.unreached)} (out of time; see --goldenhash-budget)"
    yield from (("note", note) for note in findings.notes)
