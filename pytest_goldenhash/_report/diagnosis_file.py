"""The diagnosis file: the report at full length, then a dump of the first differing output."""

from collections.abc import Iterable, Iterator
from itertools import islice

from .._baseline.extent import Row
from .._changes.diff import SAMPLE
from .._result import Verdict
from .changes import diff_rows, sample_lines
from .text import drift_rows, finding_rows, headline, layout, repeat_result

MAX_DUMP = 200_000  # Lines for each layer.
_WHAT_WAS_COMPARED = {
    "repeat-generation": " generated twice in a row",
    "fresh state": " after reset, against the scan",
    "repeat runs": "",
    "save and load": ", against the unbroken run",
    "another process": ", against this one",
}


def full_report(verdict: Verdict) -> str:
    extent, reruns = verdict.extent, verdict.reruns
    rows: list[Row] = [("baseline", verdict.path or "")]
    if verdict.comparison is not None:
        rows += extent.where(verdict.comparison)
    rows += [*drift_rows(verdict.drift, verdict.same), *(("note", n) for n in reruns.notes)]
    parts = [layout(headline(verdict), rows)]
    for repeat in reruns.repeats:
        lines = sample_lines(repeat.diff, 4 * SAMPLE, "against") if repeat.diff else []
        place = f": {extent.describe(reruns.key)}" if reruns.key else ""
        title = repeat_result(repeat) + place + _WHAT_WAS_COMPARED[repeat.name]
        parts.append(layout(title, (("varies", line) for line in lines)))
    if found := list(finding_rows(verdict)):
        parts.append(layout("experiments", found))
    if verdict.diff is not None:
        parts.append(layout("against the baseline", diff_rows(verdict.diff, 4 * SAMPLE)))
    return "\n\n".join(parts) + "\n"


def diagnosis_file(verdict: Verdict, place: str, dumps: Iterable[tuple[str, Iterator[str]]]) -> str:
    parts = [full_report(verdict)]
    for title, lines in dumps:
        kept = list(islice(lines, MAX_DUMP))
        cut = [f"(cut at {MAX_DUMP:,} lines)"] if next(lines, None) is not None else []
        parts.append("\n".join([f"dump of {place}{title}", *kept, *cut, ""]))
    return "\n".join(parts)
