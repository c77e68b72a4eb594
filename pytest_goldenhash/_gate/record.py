"""Turn a decision into its record, with the files that it leaves."""

import base64
from dataclasses import replace

from .._baseline.model import Baseline
from .._baseline.writing import render
from .._changes.unfold import view
from .._hashing.encode import digest
from .._record import CheckRecord, Dumps, squeeze
from .._report.diagnosis_file import diagnosis_file
from .._sources.scan import Scan
from .check import Decision
from .model import Check, Context


def record_of(decision: Decision, check: Check, context: Context, ordinal: int) -> CheckRecord:
    verdict, scanned = decision.verdict, decision.scanned
    record = CheckRecord(verdict, context.nodeid, ordinal, check.relative)
    record.may_replace = check.mode == "capture"
    if decision.capture is not None:
        record.capture = squeeze(render(decision.capture))
    if decision.proposal is not None:
        record.files[".new"] = squeeze(render(decision.proposal))
    differs = verdict.status in ("mismatch", "unstable")
    if scanned is not None:
        record.fingerprint = fingerprint(scanned.baseline)
        if check.source.rules.atol is not None and verdict.status != "match":
            record.rows = squeeze(render(scanned.baseline))
        if check.deep and scanned.contents:
            chunks = {
                "_".join(map(str, key)): base64.b64encode(content).decode()
                for key, content in scanned.contents.items()
            }
            record.dumps = Dumps(
                ".deep-verify" if differs else ".deep", scanned.layout.min_y, chunks
            )
    if scanned is not None and (differs or verdict.since):
        try:
            record.files |= _diagnosis(decision, check, scanned) if differs else {}
            if decision.scene is not None:
                from .._report.pictures import pictures

                record.files |= {e: squeeze([png]) for e, png in pictures(decision.scene).items()}
        except Exception as error:  # The verdict stands, whatever becomes of its illustration.
            note = ("note", f"a file could not be made: {type(error).__name__}: {error}")
            verdict = replace(verdict, notes=[*verdict.notes, note])
    record.verdict = replace(verdict, files=[context.leftover(check, e) for e in record.endings])
    return record


def fingerprint(baseline: Baseline) -> str:
    return digest([baseline.combined, baseline.identity])


def _diagnosis(decision: Decision, check: Check, scanned: Scan) -> dict[str, str]:
    verdict, extent = decision.verdict, check.source.extent
    key = verdict.reruns.key or (verdict.differing or extent.in_order())[0]
    packed = scanned.contents.get(key, decision.content if verdict.reruns.key == key else None)
    dumps = () if packed is None else check.source.dumps(key, view(packed), scanned.layout)
    file = diagnosis_file(verdict, extent.describe(key), dumps)
    return {f".diag-{extent.tag(key)}.txt": squeeze([file.encode(errors="backslashreplace")])}
