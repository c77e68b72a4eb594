"""Turn a verdict into its record, with the files that it leaves."""

import base64
from dataclasses import replace

from .._baseline.extent import Region
from .._baseline.model import Baseline
from .._baseline.writing import render
from .._hashing.encode import digest
from .._hashing.packing import unpack
from .._report import machine, text
from .._report.changes import count
from .._report.diagnosis_file import diagnosis_file, ending
from .._result import Record, Scene, Verdict, squeeze
from .._sources.scan import Scan
from .._sources.source import Source
from .model import Check, Context


def make(
    verdict: Verdict,
    check: Check,
    context: Context,
    scanned: Scan | None = None,
    *,
    capture: Baseline | None = None,
    new: Baseline | None = None,
    scene: Scene | None = None,
) -> Record:
    try:
        machine.entry(verdict, context.nodeid), text.report(verdict)
    except Exception as error:  # The verdict stands without its diffs.
        note = ("note", f"the diff could not be shown: {type(error).__name__}: {error}")
        basics = replace(verdict.basics, repeat=None, fresh=None)
        verdict = replace(verdict, diff=None, basics=basics, notes=[*verdict.notes, note])
    files: dict[str, str] = {}
    dumps = None
    if new is not None:
        if verdict.varies:
            factors = ", ".join(cause.factor for cause in verdict.findings.causes)
            new = replace(new, proposal=replace(new.proposal, unstable=factors or "cause unknown"))
        files[".new"] = squeeze(render(new))
    if scanned is not None:
        min_y = scanned.layout.min_y if scanned.layout else None
        try:
            if verdict.status in ("mismatch", "unstable"):
                files |= _diagnosis(verdict, scanned, min_y)
            if scene is not None:
                from .._report.pictures import pictures

                files |= {end: squeeze([png]) for end, png in pictures(scene).items()}
        except Exception as error:  # The verdict stands, whatever becomes of its illustration.
            note = ("note", f"a file could not be made: {type(error).__name__}: {error}")
            verdict = replace(verdict, notes=[*verdict.notes, note])
        if check.deep:
            chunks = {
                f"{x}_{z}": base64.b64encode(c).decode() for (x, z), c in scanned.contents.items()
            }
            folder = ".deep-verify" if verdict.status in ("mismatch", "unstable") else ".deep"
            dumps = {"ending": folder, "min_y": min_y, "chunks": chunks}
    extent = check.source.extent
    record = Record(
        machine.entry(verdict, context.nodeid),
        "",
        context.ordinal,
        check.relative,
        None if scanned is None else fingerprint(scanned.baseline),
        [*extent.center, extent.radius] if isinstance(extent, Region) else None,
        files,
        dumps,
        None if capture is None else squeeze(render(capture)),
        check.mode == "capture",
    )
    paths = [shown(check, context, end) for end in record.endings]
    return replace(record, text=text.report(replace(verdict, files=paths)))


def fingerprint(baseline: Baseline) -> str:
    return digest([baseline.combined, baseline.identity])


def shown(check: Check, context: Context, end: str) -> str:
    return context.places.shown(context.places.artifacts / f"{check.relative}{end}")


def extent_words(source: Source) -> str:
    if isinstance(source.extent, Region):
        return count(len(source.extent), "chunk")
    return count(source.extent.ticks, "tick") if source.kind == "simulation" else "1 value"


def _diagnosis(verdict: Verdict, scanned: Scan, min_y: int | None) -> dict[str, str]:
    basics = verdict.basics
    if verdict.comparison is not None:
        key = verdict.comparison.keys[0]
    else:
        moved = (cause.key for cause in verdict.findings.causes if cause.key is not None)
        extent = scanned.baseline.extent
        key = basics.key or next(moved, extent.center if isinstance(extent, Region) else (0,))
    packed = scanned.contents.get(key, basics.content if basics.key == key else None)
    content = None if packed is None else unpack(packed)
    file = diagnosis_file(verdict, key, content, min_y)
    return {ending(verdict.kind, key): squeeze([file.encode(errors="backslashreplace")])}
