"""Results for machines: the JSON file and GitHub annotations."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from .._changes.diff import Change
from .._record import CheckRecord
from .._result import Since, Turnover, Verdict
from .text import body, headline, title

MAX_CHANGES = 50
_MAX_ANNOTATION = 4096


def entry(record: CheckRecord) -> dict[str, Any]:
    verdict = record.verdict
    where = verdict.reruns if verdict.comparison is None else verdict.comparison.divergence
    changes = verdict.diff.sample[:MAX_CHANGES] if verdict.diff is not None else []
    return {
        "nodeid": record.nodeid,
        "name": verdict.name,
        "kind": verdict.extent.kind,
        "status": verdict.status,
        "baseline": record.baseline,
        "combined": verdict.combined,
        **{"chunks": [], "tick": None} | verdict.extent.json_fields(verdict.differing),
        "system": None if verdict.passed else where.system,
        "fields": [] if verdict.passed else list(where.fields),
        "changes": [_change(change) for change in changes],
        "causes": [
            {"factor": c.factor, "sites": c.sites, "evidence": c.evidence, "command": c.command}
            for c in verdict.findings.causes
        ],
        "leads": verdict.findings.leads,
        "changed_since": verdict.since and _since(verdict, verdict.since),
        "artifacts": record.artifacts,
    }


def _since(verdict: Verdict, since: Since) -> dict[str, Any]:
    keys = since.comparison.keys if since.comparison else []
    changes = since.diff.sample[:MAX_CHANGES] if since.diff else []
    where: dict[str, Any] = {"chunks": [], "tick": None} | verdict.extent.json_fields(keys)
    return {"revision": since.revision, **where, "changes": list(map(_change, changes))}


def json_file(records: Iterable[CheckRecord], turnover: Turnover | None = None) -> Iterable[bytes]:
    """One check to a line, which keeps a long list of chunks from taking four lines for each."""
    yield b'{"version": 1, "checks": ['
    for index, record in enumerate(records):
        yield (b",\n" if index else b"\n") + json.dumps(entry(record)).encode()
    yield b"\n]"
    if turnover is not None and not turnover.problem:
        files = {"new": turnover.new, "deleted": turnover.deleted}
        yield b', "baselines": ' + json.dumps(files).encode()
    yield b"}\n"


def annotation(verdict: Verdict, file: str, line: int | None, more: Sequence[str] = ()) -> str:
    """A GitHub workflow command. Its escapes keep users' text from starting another.

    Lines are left out until GitHub will show it whole: first of `more`, then before the next step.
    """

    def data(value: str) -> str:
        return value.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")

    properties = {"file": file, "line": line, "title": f"goldenhash: {title(verdict)}"}
    listed = ",".join(
        f"{key}={data(str(value)).replace(':', '%3A').replace(',', '%2C')}"
        for key, value in properties.items()
        if value is not None
    )
    lines, extra = [headline(verdict), *body(verdict)], list(more)
    cut: list[str] = []
    while len(message := data("\n".join([*lines, *extra, *cut]))) > _MAX_ANNOTATION:
        cut = ["(the log has the rest)"]
        if extra:
            extra.pop()
        elif len(lines) > 1:
            del lines[max(1, len(lines) - 2)]
        else:
            lines[0] = lines[0][:1000]
    return f"::error {listed}::{message}"


def _change(change: Change) -> dict[str, Any]:
    found = {"layer": change.layer, "at": change.at, "was": change.was, "now": change.now}
    return found if change.chunk is None else found | {"chunk": change.chunk}
