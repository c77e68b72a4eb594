"""Results for machines: the JSON file and GitHub annotations."""

import json
from collections.abc import Iterable
from typing import Any

from .._changes.diff import Change
from .._changes.walk import jsonable
from .._diagnosis.model import Cause
from .._result import Record, Verdict

MAX_CHANGES = 50


def entry(verdict: Verdict, nodeid: str) -> dict[str, Any]:
    """The controller fills in the paths, since it is the one that writes the files."""
    basics, comparison = verdict.basics, verdict.comparison
    keys, system, fields = basics.suspects, basics.system, basics.fields
    if comparison is not None:
        keys, where = comparison.keys, comparison.divergence
        system, fields = where.system, where.fields
    elif verdict.status != "unstable":
        keys, system, fields = (), None, ()
    elif not keys:
        keys = list(dict.fromkeys(c.key for c in verdict.findings.causes if c.key is not None))
    changes = verdict.diff.sample[:MAX_CHANGES] if verdict.diff is not None else []
    return {
        "nodeid": nodeid,
        "name": verdict.name,
        "kind": verdict.kind,
        "status": verdict.status,
        "baseline": None,
        "combined": verdict.combined,
        "chunks": [list(key) for key in keys] if verdict.kind == "world" else [],
        "tick": keys[0][0] if keys and verdict.kind == "simulation" else None,
        "system": system,
        "fields": list(fields),
        "changes": [_change(change) for change in changes],
        "causes": [cause_entry(cause) for cause in verdict.findings.causes],
        "artifacts": [],
    }


def cause_entry(cause: Cause) -> dict[str, Any]:
    return {
        "factor": cause.factor,
        "sites": list(cause.sites),
        "evidence": cause.evidence,
        "command": cause.command,
    }


def json_file(records: Iterable[Record]) -> Iterable[bytes]:
    """One check to a line, which keeps a long list of chunks from taking four lines for each."""
    yield b'{"version": 1, "checks": ['
    for index, record in enumerate(records):
        yield (b",\n" if index else b"\n") + json.dumps(record.entry).encode()
    yield b"\n]}\n"


def annotation(text: str, file: str, line: int | None) -> str:
    """A GitHub workflow command. Its escapes keep users' text from starting another."""

    def data(value: str) -> str:
        return value.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")

    properties = {"file": file, "line": line, "title": "goldenhash: " + text.partition(":")[0]}
    listed = ",".join(
        f"{key}={data(str(value)).replace(':', '%3A').replace(',', '%2C')}"
        for key, value in properties.items()
        if value is not None
    )
    return f"::error {listed}::{data(text)}"


def _change(change: Change) -> dict[str, Any]:
    return {
        "layer": change.layer,
        "at": [jsonable(step) for step in change.at],
        "was": jsonable(change.was),
        "now": jsonable(change.now),
        **({} if change.chunk is None else {"chunk": list(change.chunk)}),
    }
