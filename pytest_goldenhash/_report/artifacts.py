"""Builds a finished check's report, with its proposed baseline, diagnosis file and pictures."""

import base64
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from blake3 import blake3

from .._baseline.baseline import Baseline, Proposal
from .._baseline.writing import render
from .._changes.diff import SAMPLE
from .._changes.dump import dump_changes
from .._changes.scene import Sides
from .._changes.unfold import forget_views, view
from .._check.observation import Decision, Observation
from .._check.verdict import Verdict
from .._remark import remark
from .._system.best_effort import best_effort, swallow
from .._system.secrets import masked
from .allowance import PictureAllowance
from .cause_lines import finding_lines
from .change_lines import diff_lines, sample_lines
from .check_report import CheckReport, Dumps, compress, decompress
from .lines import layout
from .meaning import change_lines
from .remarks import remark_lines
from .text import drift_lines, headline, repeat_result

MAX_DUMP = 200_000  # Lines for each layer.
_WHAT_WAS_COMPARED = {
    "repeat-generation": " generated twice in a row",
    "fresh state": " after reset, against the scan",
    "after other use": " of the same code, against the scan",
    "repeat runs": "",
    "save and load": ", against the unbroken run",
    "another process": ", against this one",
}


def report_of(
    decision: Decision, allowance: PictureAllowance, earlier: CheckReport | None = None
) -> CheckReport:
    """Return a finished check's report, holding the compressed content of the files to write.

    Pictures are drawn if `allowance` admits the check. `earlier` is the report made during the
    test, whose files are reused if they still apply.
    """
    verdict, observed, file = decision.verdict, decision.observed, decision.file
    if observed is None:
        return CheckReport(verdict)
    original, artifacts, dumps = observed.original, {}, None
    scene = decision.scene if decision.scene and decision.scene.has_a_grid else None
    if scene is not None and not allowance.admits(verdict):
        scene, verdict = None, verdict._replace(remarks=(*verdict.remarks, remark("no pictures")))
    try:
        for ending, text in _artifacts(decision, observed, earlier):
            artifacts[ending] = text
        if scene is not None:
            from .pictures import pictures  # The drawing library loads slowly.

            artifacts |= {ending: compress([png]) for ending, png in pictures(scene).items()}
    except Exception as error:  # A failure to make an artifact must not change the verdict.
        failure = remark("file failed", why=swallow(error))
        verdict = verdict._replace(remarks=(*verdict.remarks, failure))
    forget_views()
    if observed.check.deep and original.scanned.contents:
        packed = {
            "_".join(map(str, key)): base64.b64encode(data).decode()
            for key, data in original.scanned.contents.items()
        }
        ending = ".deep-verify" if verdict.status in ("mismatch", "unstable") else ".deep"
        dumps = Dumps(ending, original.scanned.layout.min_y, packed)
    stability = verdict.stability._replace(repeats=verdict.stability.repeats.without_content())
    endings = tuple(artifacts)
    if dumps:
        endings += (dumps.ending,)
    shares_edges = original.source.rules.tolerance is not None and verdict.status != "match"
    return CheckReport(
        verdict._replace(stability=stability, endings=endings),
        fingerprint=fingerprint(original.rows),
        artifacts=artifacts,
        dumps=dumps,
        capture=compress(render(file)) if file and verdict.passed else None,
        rows=compress(render(original.rows)) if shares_edges else None,
        may_replace=observed.check.mode == "capture",
    )


def fingerprint(baseline: Baseline) -> str:
    """Return one digest of the baseline's hashes and its identity, such as its name and seed."""
    text = ascii((baseline.combined, sorted(baseline.identity.items())))
    return blake3(text.encode()).hexdigest()


def _artifacts(
    decision: Decision, observed: Observation, earlier: CheckReport | None
) -> Iterator[tuple[str, str]]:
    """Yield the name suffix and compressed content of each file that the check leaves.

    Those are the proposed baseline, the diagnosis, and any pictures reused from `earlier`.
    """
    verdict, scene = decision.verdict, decision.scene
    if decision.file is not None and not verdict.passed:
        proposed = replace(decision.file, proposal=_proposal(verdict, observed.original.old))
        yield ".new", compress(render(proposed))
    if scene is None and earlier is not None and earlier.verdict.status == verdict.status:
        yield from _brought_up_to_date(earlier, verdict)
        return
    if verdict.status in ("mismatch", "unstable"):
        yield _diagnosis(verdict, observed, scene.contents if scene else None)


def _brought_up_to_date(earlier: CheckReport, verdict: Verdict) -> Iterator[tuple[str, str]]:
    """Yield the suffix and compressed content of each file to reuse from a check's earlier report.

    The diagnosis file's opening text is rewritten for the newer result, `verdict`. The proposed
    baseline, the `.new` file, is left out.
    """
    for ending, compressed in earlier.artifacts.items():
        if ending.startswith(".diag"):
            old_report = _encoded(full_report(earlier.verdict))
            dumps = b"".join(decompress(compressed)).removeprefix(old_report)
            yield ending, compress([_encoded(full_report(verdict)), dumps])
        elif ending != ".new":
            yield ending, compressed


def _encoded(text: str) -> bytes:
    return text.encode(errors="backslashreplace")


def _proposal(verdict: Verdict, old: Baseline | None) -> Proposal:
    """Return the extra header of a proposed baseline, the `.new` file.

    It has the hash of the `old` baseline, a summary of the changes, and why output varies, if so.
    """
    stability, changes = verdict.stability, []
    with best_effort():
        if verdict.change:
            lines = change_lines(verdict.subject.extent, verdict.change._replace(comparison=None))
            changes = [masked(text)[:400] for _, text in lines if text != "unchanged"][:12]
    factors = ", ".join(cause.factor for cause in stability.findings.causes) or "cause unknown"
    return Proposal(
        old.combined if old else "none", tuple(changes), factors if stability.varies else None
    )


def _diagnosis(verdict: Verdict, observed: Observation, sides: Sides | None) -> tuple[str, str]:
    """Return the name suffix and compressed text of a failed check's diagnosis file.

    It has the full report, then a diff and a dump of one differing chunk, tick or seed. `sides` has
    the old and new content of that one, if known.
    """
    source, scanned = observed.original.source, observed.original.scanned
    repeats = verdict.stability.repeats
    key = repeats.key or (verdict.differing or source.extent.in_order())[0]
    packed = scanned.contents.get(key) or next((s for r in repeats.repeats for s in r.sides), None)
    if sides:
        key, packed = sides.key, sides.now
    place, parts = source.extent.describe(key), [full_report(verdict)]
    # A diff of a renamed attribute would show its value, though that has not changed.
    if sides and sides.was and (verdict.change is None or verdict.change.diff):
        changes = dump_changes(
            "" if sides.layers else source.root, view(sides.was), view(sides.now)
        )
        parts += _titled(f"what differs in {place}", changes)
    if packed:
        for end, dump in source.dumps(key, view(packed), scanned.layout):
            parts += _titled(f"dump of {place}{end}", dump)
    return f".diag-{source.extent.tag(key)}.txt", compress([_encoded("\n".join(parts))])


def _titled(title: str, lines: Iterator[str]) -> list[str]:
    kept = list(islice(lines, MAX_DUMP))
    cut = [f"(cut at {MAX_DUMP:,} lines)"] if next(lines, None) is not None else []
    return [title, masked("\n".join(kept)), *cut, ""] if kept else []


def full_report(verdict: Verdict) -> str:
    """Return the detailed text on a check's changes and reruns that begins its diagnosis file."""
    subject, repeats = verdict.subject, verdict.stability.repeats
    lines = [("baseline", subject.places.shown(subject.baseline))] if subject.baseline else []
    if verdict.mismatch is not None:
        lines += change_lines(subject.extent, verdict.mismatch._replace(diff=None))
    lines += drift_lines(verdict.drift.differing, verdict.drift.same)
    parts = [layout(headline(verdict), [*lines, *remark_lines(repeats.remarks, subject)])]
    for repeat in repeats.repeats:
        sample = sample_lines(repeat.diff, 4 * SAMPLE, "against") if repeat.diff else []
        place = f": {subject.extent.describe(repeats.key)}" if repeats.key else ""
        title = repeat_result(repeat) + place + _WHAT_WAS_COMPARED[repeat.kind]
        parts.append(layout(title, (("varies", line) for line in sample)))
    if found := list(finding_lines(verdict)):
        parts.append(layout("experiments", found))
    if verdict.mismatch and verdict.mismatch.diff:
        parts.append(layout("against the baseline", diff_lines(verdict.mismatch.diff, 4 * SAMPLE)))
    return "\n\n".join(parts) + "\n"
