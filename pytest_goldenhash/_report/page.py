"""Renders the results of a run as one HTML page, which needs no script and no network."""

import base64
import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from importlib import resources
from typing import Any
from xml.etree.ElementTree import Element, tostring

import numpy as np
from numpy.typing import NDArray

from .._baseline.chunks import Chunks
from .._baseline.extent import Extent
from .._changes.census import Count
from .._changes.diff import Difference
from .._changes.spelling import spell_path
from .._check.verdict import Subject, Verdict
from .._explain.findings import Cause, Explanation, short
from .._system.secrets import Public
from . import text
from .artifacts import full_report
from .cause_lines import proof
from .check_report import CheckReport, decompress
from .chunk_maps import chunk_map
from .edit_lines import edit_lines
from .lines import printable
from .machine import MAX_CHANGES
from .markup import Child, code, pre, table, tag
from .meaning import count_text, counts_all, ground_text, leading, name_text
from .whole_run import NORMAL_ENDING, Ending, Turnover, stale_lines, tally, turnover_lines

MAX_PICTURE_BYTES = 32 << 20  # For the whole page: a browser must still be able to open it.
_MAX_OPEN_CHANGES = 12
_MEANINGS = {
    "match": "The output matches its baseline, but that baseline has changed.",
    "mismatch": "The output is not what it was when the baseline was captured.",
    "missing": "There is no baseline to compare the output with.",
    "wrong-world": "The two sides are not of the same world, so nothing was compared.",
    "corrupt": "The baseline file cannot be read as it is, so nothing was compared.",
    "aborted": "The check did not get to its end, and no baseline was written.",
    "unstable": "Runs that should give the same output did not, so no baseline can hold it.",
}
_PICTURES = {
    ".map.png": "The terrain from above",
    ".section.png": "A cut through the change",
}


def page(
    checks: Sequence[CheckReport], turnover: Turnover | None = None, ending: Ending = NORMAL_ENDING
) -> str:
    style = resources.files(__package__).joinpath("page.css").read_text("utf-8")
    allowed = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    policy = (
        f"default-src 'none'; img-src data:; style-src 'sha256-{allowed}'; "
        "base-uri 'none'; form-action 'none'"
    )
    # Failures lead, then checks whose baseline has changed. Each of these gets a section.
    ordered = sorted(checks, key=lambda r: (r.verdict.passed, r.verdict.since is None))
    detailed = [check for check in ordered if check.verdict.since or not check.verdict.passed]
    lines = [*stale_lines(ending.stale, 1000), *turnover_lines(turnover, 1000)]
    files = [tag("li", code(line)) for line in lines]
    title = f"goldenhash: {tally(checks, ending)}"
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=policy),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", title),
        tag("link", rel="icon", href="data:,"),  # Or a browser asks the server for one.
        tag("style", style),
    )
    body = tag(
        "body",
        tag("h1", title),
        *_overview(ordered),
        tag("ul", *files) if files else None,
        *_sections(detailed),
    )
    markup = tostring(tag("html", head, body, lang="en"), "unicode", method="html")
    return f"<!DOCTYPE html>\n{markup}\n"


def _overview(checks: Sequence[CheckReport]) -> Iterator[Element]:
    if not checks:
        yield tag("p", "No test in this run made a check with the goldenhash fixture.")
        return
    statuses = Counter(check.verdict.status for check in checks)
    if len(statuses) > 1:
        yield tag("p", ", ".join(f"{n:,} {status}" for status, n in sorted(statuses.items())))
    rows: list[list[Child]] = []
    names = Counter(check.verdict.subject.name for check in checks)
    for number, check in enumerate(checks, 1):
        verdict = check.verdict
        subject, plain = verdict.subject, verdict.passed and not verdict.since
        place = f" ({subject.place})" if names[subject.name] > 1 and subject.place else ""
        name = printable(Public(subject.name + place), 160)
        link = name if plain else tag("a", name, href=f"#failure-{number}")
        remarks = text.body(verdict) if plain else []
        result = text.result(verdict)
        said = tag("div", printable(result), pre("\n".join(remarks)) if remarks else None)
        rows.append([_badge(verdict), link, code(Public(check.nodeid)), said])
    yield table(["Status", "Check", "Test", "Result"], rows)


def _sections(checks: Sequence[CheckReport]) -> Iterator[Element]:
    room = MAX_PICTURE_BYTES
    for number, check in enumerate(checks, 1):
        endings = [ending for ending in check.artifacts if ending.endswith(".png")]
        room -= sum(len(check.artifacts[ending]) for ending in endings)
        full = tag("p", "This page has no room for more pictures; the report names their files.")
        pictures = [full] if endings and room < 0 else [_picture(check, end) for end in endings]
        yield tag("section", *_section(check, pictures), id=f"failure-{number}")


def _section(check: CheckReport, pictures: Sequence[Element]) -> Iterator[Child]:
    verdict = check.verdict
    since, name = verdict.since, printable(Public(verdict.subject.name), 120)
    yield tag("h2", _badge(verdict), f" {name}: {printable(text.result(verdict))}")
    yield tag("p", _MEANINGS.get(verdict.status), " Test: ", code(Public(check.nodeid)))
    if edits := [(label, code(line)) for label, line in edit_lines(verdict)]:
        yield tag("h3", "Which edit moved it")
        yield table([], edits)
    if verdict.change:
        yield from _meaning(verdict.subject.extent, verdict.change)
    if causes := [_cause(cause, verdict.subject) for cause in verdict.stability.findings.causes]:
        yield tag("h3", "What makes the output vary")
        yield table(["Factor", "Site", "Evidence"], causes)
    yield from pictures
    yield tag("h3", "Report")
    chunks = None
    differing = since.comparison.keys if since and since.comparison else verdict.differing
    if isinstance(verdict.subject.extent, Chunks) and differing:
        other = (
            f"that of {printable(Public(short(since.revision)), 40)}" if since else "the baseline"
        )
        meaning = "seen to differ" if verdict.status == "unstable" else f"differs from {other}"
        chunks = chunk_map(verdict.subject.extent, differing, meaning)
    yield tag("div", chunks, pre(text.report(verdict)), class_="report")
    if verdict.change and (diff := verdict.change.diff):
        rows = [_change(change) for change in diff.sample[:MAX_CHANGES]]
        summary = tag("summary", f"A sample of the changes ({len(rows)})")
        shown = {"open": ""} if len(rows) <= _MAX_OPEN_CHANGES or not pictures else {}
        yield tag("details", summary, table(["Where", "Before", "After"], rows), **shown)
    if any(ending.startswith(".diag-") for ending in check.artifacts):
        yield tag("details", tag("summary", "The full diagnosis"), pre(full_report(verdict)))


def _meaning(extent: Extent, change: Explanation) -> Iterator[Element]:
    """Yield HTML on how the terrain's height changed, and on the names whose counts changed most.

    The names are block types or the like. `extent` is the check's chunks, ticks or seeds.
    """
    if change.ground and change.ground.columns:
        cliff = "A saved world gets such steps between its old and its new chunks."
        yield tag("h3", "The ground")
        yield tag("p", f"It {ground_text(change.ground)}. {cliff}")
    if change.census and (counts := leading(change.census, 12)):
        yield tag("h3", "The counts that changed most (by height: grey before, orange after)")
        is_whole = counts_all(extent, change.census)
        yield tag("div", *(_count_figure(each, is_whole) for each in counts), class_="census")


def _count_figure(each: Count, is_whole: bool) -> Element:
    """Return an HTML figure of the old and new count of one name, such as a block type.

    If counts by height are known, it plots the old as a grey area and the new as a line. `is_whole`
    says that the counts stand for all the output, so the caption may give a percentage.
    """
    counts = count_text(each, is_whole=is_whole)
    caption = tag("figcaption", code(name_text(each)), tag("br"), counts)
    if not each.by_height:
        return tag("figure", caption)
    heights, *sides = np.transpose(each.by_height)
    most, low, high = np.max(sides), heights[0], heights[-1]
    down = 4 + 120 * (high - heights) / max(1, high - low)

    def points(counts: NDArray[Any]) -> str:
        curve = zip(40 + 140 * counts / most, down, strict=True)
        return " ".join(f"{x:.0f},{y:.1f}" for x, y in [(40, 124), *curve, (40, 4)])

    was, now = map(points, sides)
    labels = ((f"y {high}", 36, 12), (f"y {low}", 36, 124), (f"{most:,} in a level", 184, 140))
    plot = tag(
        "svg",
        tag("polygon", points=was, class_="was"),
        tag("polyline", points=now, class_="now"),
        *(tag("text", label, x=x, y=y) for label, x, y in labels),
        viewBox="0 0 186 144",
        role="img",
        aria_label="The count by height: grey before, and orange after",
    )
    return tag("figure", caption, plot)


def _badge(verdict: Verdict) -> Element:
    return tag("span", verdict.status, class_=f"badge {'passed' if verdict.passed else 'failed'}")


def _picture(check: CheckReport, ending: str) -> Element:
    data = base64.b64encode(b"".join(decompress(check.artifacts[ending]))).decode()
    subject = _PICTURES.get(ending) or "Layer " + ending[:-4].removeprefix(".layer-")
    return tag("img", src=f"data:image/png;base64,{data}", alt=printable(subject))


def _cause(cause: Cause, subject: Subject) -> list[Child]:
    """Return the table cells for a cause of nondeterminism: its kind, source lines and evidence."""
    sites = tag("div", *(tag("div", code(Public(site))) for site in cause.lines))
    return [code(cause.factor), sites, printable(proof(cause, subject))]


def _change(change: Difference) -> list[Child]:
    """Return the table cells for one difference: its place, old value and new value."""
    # Quotes only where they tell the sides apart, as with 1 and "1", or a trailing space.
    alike = str(change.was).strip() == str(change.now).strip()
    whole = change.in_world or change.chunk or change.in_text
    place = change.place if whole else spell_path(change.layer, change.at)
    return [code(place), *(code(repr(s) if alike else s) for s in (change.was, change.now))]
