"""Renders results for CI: the JSON report, GitHub annotations, and a Markdown summary."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from .._baseline.extent import Divergence, Extent, Key, count
from .._changes.diff import Difference
from .._check.verdict import Verdict
from .._explain.findings import Edit, Explanation
from .._system.secrets import Public, masked_data
from .cause_lines import command, proof
from .check_report import CheckReport
from .edit_lines import edit_json, edit_text
from .lines import code, fenced, printable
from .meaning import meaning_json
from .text import body, brief, headline, report, title
from .whole_run import (
    NORMAL_ENDING,
    Ending,
    Turnover,
    by_family,
    stale_lines,
    tally,
    turnover_lines,
)

MAX_CHANGES = 50
_MAX_ANNOTATION = 4096
MAX_BYTES = 65_000  # A comment may have 65,536 characters, and a job's summary more.
_MAX_LISTED = 40


def entry(verdict: Verdict) -> dict[str, Any]:
    """Return one check's entry in the JSON report."""
    subject, stability, since = verdict.subject, verdict.stability, verdict.since
    where = (verdict.comparison or stability.repeats).divergence
    causes = [
        {
            "factor": c.factor,
            "sites": c.lines,
            "evidence": proof(c, subject),
            "command": command(c, subject),
        }
        for c in stability.findings.causes
    ]
    edits = [edit_json(edit) for edit in verdict.blame.edits] if verdict.blame else []
    return {
        "nodeid": subject.nodeid,
        "name": subject.name,
        "kind": subject.extent.kind,
        "status": verdict.status,
        "conclusion": verdict.conclusion,
        "baseline": subject.baseline and subject.places.portable(subject.baseline),
        "combined": verdict.combined,
        **_differences(subject.extent, verdict.differing, verdict.mismatch),
        "system": None if verdict.passed else where.system,
        "fields": [] if verdict.passed else list(where.fields),
        "causes": causes,
        "holds": verdict.holds if verdict.passed else None,
        "leads": stability.findings.leads,
        "edits": [] if since else edits,
        "changed_since": since and _since(subject.extent, since) | {"edits": edits},
        "artifacts": [subject.places.portable(subject.artifact(end)) for end in verdict.endings],
    }


def _since(extent: Extent, since: Explanation) -> dict[str, Any]:
    """Return the JSON fields that say how a check's output has changed since a git revision.

    `extent` is the check's chunks, ticks or seeds, and `since` names the revision and the change.
    """
    keys = since.comparison.keys if since.comparison else []
    where = since.comparison.divergence if since.comparison else Divergence()
    conclusion: str | None = since.conclusion
    if since.comparison and not keys:
        conclusion = "undecided" if since.new_keys else None
    return {
        "revision": since.revision,
        "conclusion": conclusion,
        **_differences(extent, keys, since),
        "system": where.system,
        "fields": list(where.fields),
    }


def _differences(extent: Extent, keys: Sequence[Key], change: Explanation | None) -> dict[str, Any]:
    sample = change.diff.sample[:MAX_CHANGES] if change and change.diff else []
    return {
        "chunks": [],
        "tick": None,
        **extent.json_fields(keys),
        "changes": masked_data([*map(_change, sample)]),
        **masked_data(meaning_json(change)),
    }


def json_file(checks: Iterable[CheckReport], turnover: Turnover | None = None) -> Iterable[bytes]:
    """Yield the JSON report in pieces. Each check takes one line, however many chunks it lists."""
    yield b'{"version": 1, "checks": ['
    for index, check in enumerate(checks):
        yield (b",\n" if index else b"\n") + json.dumps(entry(check.verdict)).encode()
    yield b"\n]"
    if turnover is not None and not turnover.problem:
        files = {"new": turnover.new, "deleted": turnover.deleted}
        yield b', "baselines": ' + json.dumps(files).encode()
        for key, edits in (("unchecked", turnover.unchecked), ("unmoved", turnover.unmoved)):
            yield f', "{key}": {json.dumps([*map(edit_json, edits)])}'.encode()
    yield b"}\n"


def _escaped(value: str) -> str:
    return value.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def _workflow_command(level: str, message: str, **properties: object) -> str:
    """Return a GitHub workflow command, escaped so that users' text cannot start another."""
    listed = ",".join(
        f"{key}={_escaped(str(value)).replace(':', '%3A').replace(',', '%2C')}"
        for key, value in properties.items()
        if value is not None
    )
    return f"::{level} {listed}::{_escaped(message)}"


def edit_annotation(edit: Edit, file: str, verdicts: Sequence[Verdict]) -> str:
    first, last = edit.lines or (None, None)
    verb = "moved" if edit.proved else "may have moved"
    said = f"goldenhash: this edit {verb} {count(len(verdicts), 'check')}"
    lines = [
        printable(edit_text(edit)),
        *(printable(Public(brief(verdict)), 300) for verdict in verdicts[:5]),
    ]
    return _workflow_command(
        "notice", "\n".join(lines), file=file, line=first, endLine=last, title=said
    )


def annotation(verdict: Verdict, file: str, line: int | None, more: Sequence[str] = ()) -> str:
    """Return a failed check's report as a GitHub error annotation, cut to GitHub's size limit.

    `line` counts from 1, or is None if unknown. The extra lines in `more` are cut first, and the
    report's headline and closing command last.
    """
    lines, extra = [headline(verdict), *body(verdict)], list(more)
    cut: list[str] = []
    while len(_escaped(message := "\n".join([*lines, *extra, *cut]))) > _MAX_ANNOTATION:
        cut = ["(the log has the rest)"]
        if extra:
            extra.pop()
        elif len(lines) > 1:
            del lines[max(1, len(lines) - 2)]
        else:
            lines[0] = lines[0][:1000]
    return _workflow_command(
        "error", message, file=file, line=line, title=f"goldenhash: {title(verdict)}"
    )


def _change(change: Difference) -> dict[str, Any]:
    found = {"layer": change.layer, "at": change.at, "was": change.was, "now": change.now}
    return found if change.chunk is None else found | {"chunk": change.chunk}


def markdown(
    checks: Sequence[CheckReport], turnover: Turnover | None = None, ending: Ending = NORMAL_ENDING
) -> str:
    kept, room, left_out = [f"## goldenhash: {tally(checks, ending)}"], MAX_BYTES - 400, 0
    for block in _blocks(checks, turnover, ending.stale):
        if (size := len(block.encode(errors="backslashreplace")) + 2) > room:
            left_out += 1
        else:
            kept.append(block)
            room -= size
    if left_out:
        kept.append(f"{left_out:,} more sections did not fit. The HTML report has them all.")
    return "\n\n".join(kept) + "\n"


def _blocks(
    checks: Sequence[CheckReport], turnover: Turnover | None, stale: Sequence[str]
) -> Iterator[str]:
    if lines := [*stale_lines(stale, _MAX_LISTED), *turnover_lines(turnover, _MAX_LISTED)]:
        yield _listed(lines)
    notable = [r for r in checks if r.verdict.status != "match" or body(r.verdict)]
    for first, *others in by_family(sorted(notable, key=lambda check: check.verdict.passed)):
        parts = [f"### {code(brief(first.verdict))}", f"Test: {code(first.nodeid[:400])}"]
        parts.append(fenced(report(first.verdict), "text"))
        if others:
            lines = [brief(other.verdict) for other in others[:_MAX_LISTED]]
            parts += [f"And {len(others):,} more like it:", _listed(lines)]
        yield "\n\n".join(parts)
    if notable and (quiet := len(checks) - len(notable)):
        yield f"The other checks ({quiet:,}) match, with nothing to remark."


def _listed(lines: Sequence[str]) -> str:
    return "\n".join(f"- {code(line)}" for line in lines)
