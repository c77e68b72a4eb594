"""The report of one check: the verdict first, the evidence next, the next step last."""

from collections.abc import Iterable, Iterator, Sequence

from .._baseline.extent import Row, count
from .._diagnosis.factor import Cause
from .._diagnosis.repeatability import Repeat
from .._record import CheckRecord
from .._result import Since, Turnover, Verdict
from .changes import diff_rows, sample_lines

_LINE = 400
_HEADLINE = 2000  # A refusal lists its places there, with the `exclude=` to paste.
_TRACEBACK = 40


def printable(text: str, limit: int | None = _LINE) -> str:
    """Users' text on one line, with nothing that a terminal or a CI log would act on."""
    cut = text if limit is None or len(text) <= limit else text[:limit] + "..."
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in cut)


def layout(headline: str, rows: Iterable[Row], next_step: Row | None = None) -> str:
    return "\n".join([printable(headline), *_lines(rows, next_step)])


def _lines(rows: Iterable[Row], next_step: Row | None) -> Iterator[str]:
    """A label that repeats is shown once. An empty label makes a line of its own."""
    last = None
    for label, text in rows:
        shown = printable(label) if label != last else ""
        whole = printable(text, None if label in ("rerun", "files") else _LINE)
        yield f"  {shown:<8} {whole}" if label else f"  {whole}"
        last = label
    if next_step is not None:
        yield f"  {next_step[0]}: {printable(next_step[1], None)}"


def report(verdict: Verdict) -> str:
    return "\n".join([headline(verdict), *body(verdict)])


def body(verdict: Verdict) -> list[str]:
    return list(_lines(_rows(verdict), verdict.next_step))


def title(verdict: Verdict) -> str:
    return f"{verdict.status.upper()} {printable(verdict.name, 120)}"


def headline(verdict: Verdict) -> str:
    return printable(f"{title(verdict)}: {outcome(verdict)}", _HEADLINE)


def brief(verdict: Verdict) -> str:
    """One line that tells it from other checks of its name."""
    line = headline(verdict)
    if verdict.since is not None:
        line = f"{title(verdict)}: {change(verdict, verdict.since)}"
    return f"{line}  [{printable(verdict.place)}]" if verdict.place else line


def change(verdict: Verdict, since: Since) -> str:
    moved = (
        verdict.extent.headline(since.comparison)
        if since.comparison
        else "the two baselines cannot be compared"
    )
    return printable(f"changed since {since.revision}: {moved}")


def tally(records: Sequence[CheckRecord]) -> str:
    """The outcome of a run."""
    if not records:
        return "no checks ran"
    total, failed = count(len(records), "check"), sum(not r.verdict.passed for r in records)
    changed = sum(record.verdict.since is not None for record in records)
    said = f"{failed:,} of {total} failed" if failed else f"{total} passed"
    return f"{said}, {changed:,} with a changed baseline" if changed else said


def turnover_lines(turnover: Turnover | None, most: int) -> Iterator[str]:
    if turnover is None:
        return
    if turnover.problem:
        yield printable(f"nothing was compared with {turnover.revision}: {turnover.problem}")
    for what, paths in (("new", turnover.new), ("deleted", turnover.deleted)):
        yield from (printable(f"{what} since {turnover.revision}: {p}") for p in paths[:most])
        if len(paths) > most:
            yield f"and {len(paths) - most:,} more {what}"


def outcome(verdict: Verdict) -> str:
    if verdict.passed:
        path = f"  {verdict.path}" if verdict.path else ""
        return f"{verdict.size or verdict.extent.size()}, {(verdict.combined or '')[:12]}{path}"
    if verdict.problem or verdict.comparison is None:
        return verdict.problem
    unstable = "; the output is UNSTABLE" if verdict.varies else ""
    return verdict.extent.headline(verdict.comparison) + unstable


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


def repeat_result(repeat: Repeat) -> str:
    return f"{repeat.name} {'STABLE' if repeat.stable else 'UNSTABLE'}"


def _rows(verdict: Verdict) -> Iterator[Row]:
    yield from verdict.evidence
    if verdict.comparison is not None:
        yield from verdict.extent.where(verdict.comparison)
    elif verdict.status == "unstable":
        yield from (("system", name) for name in [verdict.reruns.system] if name)
        yield from (("fields", ", ".join(f)) for f in [verdict.reruns.fields] if f)
    if verdict.diff is not None:
        yield from diff_rows(verdict.diff)
    if (since := verdict.since) is not None:
        yield "", change(verdict, since)
        yield from verdict.extent.where(since.comparison) if since.comparison else ()
        yield from diff_rows(since.diff) if since.diff else ()
        yield from since.notes
    lines = verdict.details.rstrip().splitlines()
    if len(lines) > _TRACEBACK:
        lines[_TRACEBACK // 4 : -3 * _TRACEBACK // 4] = ["  ..."]
    yield from (("", f"| {line}") for line in lines)
    machine = [part for part in verdict.drift if part[0] in verdict.other_machine]
    yield from drift_rows(machine)
    if not verdict.passed:
        yield from _repeat_rows(verdict)
    yield from finding_rows(verdict)
    yield from drift_rows([part for part in verdict.drift if part not in machine], verdict.same)
    yield from verdict.notes
    yield from (("files", path) for path in verdict.files)


def _repeat_rows(verdict: Verdict) -> Iterator[Row]:
    repeats = verdict.reruns.repeats
    said = list(map(repeat_result, repeats))
    conclusion = ""
    if verdict.status == "mismatch" and not verdict.varies:
        if verdict.findings.reproducible:
            said.append("another process STABLE")
            conclusion = ": it repeats here" if verdict.is_noise else ": a real change"
            if verdict.other_machine:
                other = " and ".join(verdict.other_machine)
                conclusion = f": it repeats here, but the other {other} may be the cause"
        elif said and not verdict.findings.causes:
            conclusion = ": no sign of nondeterminism in this process"
    if said:
        yield "", ", ".join(said) + conclusion
    if diff := next((r.diff for r in repeats if r.diff is not None and r.diff.layers), None):
        yield from (("varies", line) for line in sample_lines(diff, 3, "against"))
    yield from (("note", note) for note in verdict.reruns.notes)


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
    if findings.leads:
        yield "leads", f"{', '.join(findings.leads)} (runs differ there; it may be harmless)"
    yield from (("audit", hazard) for hazard in findings.audit)
    yield from (("warning", warning) for warning in findings.warnings)
    yield from (("note", note) for note in findings.notes)
