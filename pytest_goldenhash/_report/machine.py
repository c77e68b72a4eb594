"""Results for machines: the JSON file and GitHub annotations."""

import json
from collections.abc import Iterable
from typing import Any

from .._changes.diff import Change
from .._record import CheckRecord
from .._result import Verdict
from .text import report, title

MAX_CHANGES = 50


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
        "artifacts": record.artifacts,
    }


def json_file(records: Iterable[CheckRecord]) -> Iterable[bytes]:
    """One check to a line, which keeps a long list of chunks from taking four lines for each."""
    yield b'{"version": 1, "checks": ['
    for index, record in enumerate(records):
        yield (b",\n" if index else b"\n") + json.dumps(entry(record)).encode()
    yield b"\n]}\n"


def annotation(verdict: Verdict, file: str, line: int | None) -> str:
    """A GitHub workflow command. Its escapes keep users' text from starting another."""

    def data(value: str) -> str:
        return value.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")

    properties = {"file": file, "line": line, "title": f"goldenhash: {title(verdict)}"}
    listed = ",".join(
        f"{key}={data(str(value)).replace(':', '%3A').replace(',', '%2C')}"
        for key, value in properties.items()
        if value is not None
    )
    return f"::error {listed}::{data(report(verdict))}"


def _change(change: Change) -> dict[str, Any]:
    found = {"layer": change.layer, "at": change.at, "was": change.was, "now": change.now}
    return found if change.chunk is None else found | {"chunk": change.chunk}
