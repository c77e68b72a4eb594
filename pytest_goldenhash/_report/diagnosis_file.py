"""The diagnosis file: the report at full length, then a dump of the first differing output."""

from collections.abc import Iterable, Iterator
from itertools import islice

from .._changes.diff import SAMPLE
from .._check.verdict import Verdict
from .causes import finding_lines
from .changes import diff_lines, sample_lines, where_lines
from .lines import layout
from .remarks import remark_lines
from .text import drift_lines, headline, repeat_result

MAX_DUMP = 200_000  # Lines for each layer.
_WHAT_WAS_COMPARED = {
    "repeat-generation": " generated twice in a row",
    "fresh state": " after reset, against the scan",
    "repeat runs": "",
    "save and load": ", against the unbroken run",
    "another process": ", against this one",
}


def full_report(verdict: Verdict) -> str:
    subject, repeats = verdict.subject, verdict.stability.repeats
    lines = [("baseline", subject.places.shown(subject.baseline))] if subject.baseline else []
    if verdict.comparison is not None:
        lines += where_lines(subject.extent, verdict.comparison)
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


def diagnosis_file(verdict: Verdict, place: str, dumps: Iterable[tuple[str, Iterator[str]]]) -> str:
    parts = [full_report(verdict)]
    for title, lines in dumps:
        kept = list(islice(lines, MAX_DUMP))
        cut = [f"(cut at {MAX_DUMP:,} lines)"] if next(lines, None) is not None else []
        parts.append("\n".join([f"dump of {place}{title}", *kept, *cut, ""]))
    return "\n".join(parts)
