"""The results of a run as one HTML page, which needs no script and no network."""

import base64
import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from importlib import resources
from xml.etree.ElementTree import Element, tostring

from .._baseline.region import Region
from .._changes.diff import Change
from .._changes.spelling import spell_path
from .._diagnosis.factor import Cause
from .._record import CheckRecord, expand
from .._result import Turnover, Verdict
from . import text
from .diagnosis_file import full_report
from .machine import MAX_CHANGES
from .page_parts import Child, chunk_map, code, pre, table, tag
from .text import printable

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
    ".section.png": "A cut through the first change",
}


def page(records: Sequence[CheckRecord], turnover: Turnover | None = None) -> str:
    style = resources.files(__package__).joinpath("page.css").read_text("utf-8")
    allowed = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    policy = (
        f"default-src 'none'; img-src data:; style-src 'sha256-{allowed}'; "
        "base-uri 'none'; form-action 'none'"
    )
    # Failures lead, then checks whose baseline has changed. Each of these gets a section.
    ordered = sorted(records, key=lambda r: (r.verdict.passed, r.verdict.since is None))
    detailed = [record for record in ordered if record.verdict.since or not record.verdict.passed]
    files = [tag("li", code(line)) for line in text.turnover_lines(turnover, 1000)]
    title = f"goldenhash: {text.tally(records)}"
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


def _overview(records: Sequence[CheckRecord]) -> Iterator[Element]:
    if not records:
        yield tag(
            "p", "No test in this run made a check with the ", code("goldenhash"), " fixture."
        )
        return
    statuses = Counter(record.verdict.status for record in records)
    if len(statuses) > 1:
        yield tag("p", ", ".join(f"{n:,} {status}" for status, n in sorted(statuses.items())))
    rows: list[list[Child]] = []
    names = Counter(record.verdict.name for record in records)
    for number, record in enumerate(records, 1):
        verdict = record.verdict
        place = f" ({verdict.place})" if names[verdict.name] > 1 and verdict.place else ""
        name, plain = printable(verdict.name + place, 160), verdict.passed and not verdict.since
        link = name if plain else tag("a", name, href=f"#failure-{number}")
        remarks = text.body(verdict) if plain else []
        result = text.change(verdict, verdict.since) if verdict.since else text.outcome(verdict)
        said = tag("div", printable(result), pre("\n".join(remarks)) if remarks else None)
        rows.append([_badge(verdict), link, code(record.nodeid), said])
    yield table(["Status", "Check", "Test", "Result"], rows)


def _sections(records: Sequence[CheckRecord]) -> Iterator[Element]:
    room = MAX_PICTURE_BYTES
    for number, record in enumerate(records, 1):
        endings = [ending for ending in record.files if ending.endswith(".png")]
        room -= sum(len(record.files[ending]) for ending in endings)
        if room >= 0:
            pictures = [_picture(record, ending) for ending in endings]
        else:
            left_out = "This page has no room for more pictures; the report names their files."
            pictures = [tag("p", left_out)] if endings else []
        yield tag("section", *_section(record, pictures), id=f"failure-{number}")


def _section(record: CheckRecord, pictures: Sequence[Element]) -> Iterator[Child]:
    verdict = record.verdict
    since = verdict.since
    result = text.change(verdict, since) if since else text.outcome(verdict)
    yield tag("h2", _badge(verdict), f" {printable(verdict.name, 120)}: {printable(result)}")
    yield tag("p", _MEANINGS.get(verdict.status), " Test: ", code(record.nodeid))
    if causes := verdict.findings.causes:
        yield tag("h3", "What makes the output vary")
        yield table(["Factor", "Site", "Evidence"], [_cause(cause) for cause in causes])
    yield from pictures
    yield tag("h3", "Report")
    chunks = None
    differing = since.comparison.keys if since and since.comparison else verdict.differing
    if isinstance(verdict.extent, Region) and differing:
        other = f"that of {printable(since.revision, 40)}" if since else "the baseline"
        meaning = "seen to differ" if verdict.status == "unstable" else f"differs from {other}"
        chunks = chunk_map(verdict.extent, differing, meaning)
    yield tag("div", chunks, pre(text.report(verdict)), class_="report")
    if (diff := since.diff if since else verdict.diff) is not None:
        rows = [_change(change) for change in diff.sample[:MAX_CHANGES]]
        summary = tag("summary", f"A sample of the changes ({len(rows)})")
        shown = {"open": ""} if len(rows) <= _MAX_OPEN_CHANGES or not pictures else {}
        yield tag("details", summary, table(["Where", "Before", "After"], rows), **shown)
    if any(ending.startswith(".diag-") for ending in record.files):
        yield tag("details", tag("summary", "The full diagnosis"), pre(full_report(verdict)))


def _badge(verdict: Verdict) -> Element:
    return tag("span", verdict.status, class_=f"badge {'passed' if verdict.passed else 'failed'}")


def _picture(record: CheckRecord, ending: str) -> Element:
    data = base64.b64encode(b"".join(expand(record.files[ending]))).decode()
    subject = _PICTURES.get(ending) or "Layer " + ending[:-4].removeprefix(".layer-")
    return tag("img", src=f"data:image/png;base64,{data}", alt=printable(subject))


def _cause(cause: Cause) -> list[Child]:
    sites = tag("div", *(tag("div", code(site)) for site in cause.sites))
    return [code(cause.factor), sites, printable(cause.evidence)]


def _change(change: Change) -> list[Child]:
    # Quotes only where they tell the sides apart, as with 1 and "1", or a trailing space.
    alike = str(change.was).strip() == str(change.now).strip()
    whole = change.in_world or change.chunk or change.in_text
    place = change.place if whole else spell_path(change.layer, change.at)
    return [code(place), *(code(repr(s) if alike else s) for s in (change.was, change.now))]
