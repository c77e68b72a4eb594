"""The results of a run as one HTML page, which needs no script and no network."""

import base64
import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from importlib import resources
from typing import Any
from xml.etree.ElementTree import Element, tostring

from .._changes.walk import spell_path
from .._result import PASSING, Record, expand
from .changes import count, point
from .page_parts import Child, chunk_map, code, pre, table, tag
from .text import printable

MAX_PICTURE_BYTES = 32 << 20  # For the whole page: a browser must still be able to open it.
_MAX_DIAGNOSIS = 200_000
_MAX_OPEN_CHANGES = 12
_MEANINGS = {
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


def page(records: Sequence[Record]) -> str:
    style = resources.files(__package__).joinpath("page.css").read_text("utf-8")
    allowed = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    policy = (
        f"default-src 'none'; img-src data:; style-src 'sha256-{allowed}'; "
        "base-uri 'none'; form-action 'none'"
    )
    failed = [record for record in records if record.status not in PASSING]
    title = f"goldenhash: {_outcome(len(failed), len(records))}"
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=policy),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", title),
        tag("link", rel="icon", href="data:,"),  # Or a browser asks the server for one.
        tag("style", style),
    )
    body = tag("body", tag("h1", title), *_overview(failed, records), *_failures(failed))
    markup = tostring(tag("html", head, body, lang="en"), "unicode", method="html")
    return f"<!DOCTYPE html>\n{markup}\n"


def _outcome(failed: int, total: int) -> str:
    if not total:
        return "no checks ran"
    if failed:
        return f"{failed:,} of {count(total, 'check')} failed"
    return f"{count(total, 'check')} passed"


def _overview(failed: Sequence[Record], records: Sequence[Record]) -> Iterator[Element]:
    if not records:
        yield tag(
            "p", "No test in this run made a check with the ", code("goldenhash"), " fixture."
        )
        return
    statuses = Counter(record.status for record in records)
    if len(statuses) > 1:
        yield tag("p", ", ".join(f"{n:,} {status}" for status, n in sorted(statuses.items())))
    rows: list[list[Child]] = [
        [_badge(r), tag("a", _name(r), href=f"#failure-{n}"), code(r.nodeid), _headline(r)]
        for n, r in enumerate(failed, 1)
    ]
    for record in (record for record in records if record.status in PASSING):
        remarks = record.text.partition("\n")[2]
        result = tag("div", _headline(record), pre(remarks) if remarks else None)
        rows.append([_badge(record), _name(record), code(record.nodeid), result])
    yield table(["Status", "Check", "Test", "Result"], rows)


def _failures(failed: Sequence[Record]) -> Iterator[Element]:
    room = MAX_PICTURE_BYTES
    for number, record in enumerate(failed, 1):
        endings = [ending for ending in record.files if ending.endswith(".png")]
        room -= sum(len(record.files[ending]) for ending in endings)
        if room >= 0:
            pictures = [_picture(record, ending) for ending in endings]
        else:
            left_out = "This page has no room for more pictures; the report names their files."
            pictures = [tag("p", left_out)] if endings else []
        yield tag("section", *_failure(record, pictures), id=f"failure-{number}")


def _failure(record: Record, pictures: Sequence[Element]) -> Iterator[Child]:
    entry = record.entry
    yield tag("h2", _badge(record), f" {_name(record)}: {_headline(record)}")
    yield tag("p", _MEANINGS.get(record.status), " Test: ", code(record.nodeid))
    if entry["causes"]:
        yield tag("h3", "What makes the output vary")
        yield table(["Factor", "Site", "Evidence"], [_cause(cause) for cause in entry["causes"]])
    yield from pictures
    yield tag("h3", "Report")
    chunks = None
    if record.region is not None and entry["chunks"]:
        chunks = chunk_map(record.region, entry["chunks"], whole=record.status == "mismatch")
    yield tag("div", chunks, pre(record.text), class_="report")
    if changes := entry["changes"]:
        rows = [_change(change, entry["kind"]) for change in changes]
        summary = tag("summary", f"A sample of the changes ({len(changes)})")
        shown = {"open": ""} if len(changes) <= _MAX_OPEN_CHANGES or not pictures else {}
        yield tag("details", summary, table(["Where", "Before", "After"], rows), **shown)
    for ending, squeezed in record.files.items():
        if ending.startswith(".diag-"):
            yield tag("details", tag("summary", "The full diagnosis"), pre(_diagnosis(squeezed)))


def _badge(record: Record) -> Element:
    passed = record.status in PASSING
    return tag("span", record.status, class_=f"badge {'passed' if passed else 'failed'}")


def _name(record: Record) -> str:
    return printable(record.entry["name"], 120)


def _headline(record: Record) -> str:
    """The report's first line, less the status and the name that stand beside it."""
    line = record.text.partition("\n")[0]
    return printable(line.removeprefix(f"{record.status.upper()} {_name(record)}: "))


def _picture(record: Record, ending: str) -> Element:
    data = base64.b64encode(b"".join(expand(record.files[ending]))).decode()
    subject = _PICTURES.get(ending) or "Layer " + ending[:-4].removeprefix(".layer-")
    return tag("img", src=f"data:image/png;base64,{data}", alt=printable(subject))


def _cause(cause: Mapping[str, Any]) -> list[Child]:
    sites = tag("div", *(tag("div", code(site)) for site in cause["sites"]))
    return [code(cause["factor"]), sites, printable(cause["evidence"])]


def _change(change: Mapping[str, Any], kind: str) -> list[Child]:
    layer, at = change["layer"], change["at"]
    if "chunk" in change:
        place = f"chunk {point(change['chunk'])} {spell_path(layer, at)}"
    else:
        place = f"{layer} {point(at)}" if kind == "world" else spell_path(layer, at)
    sides = change["was"], change["now"]
    # Quotes only where they tell the sides apart, as with 1 and "1", or a trailing space.
    alike = str(sides[0]).strip() == str(sides[1]).strip()
    return [code(place), *(code(repr(side) if alike else side) for side in sides)]


def _diagnosis(squeezed: str) -> str:
    """Without the dumps at its end, which run to megabytes."""
    data = b""
    for block in expand(squeezed):
        data, dumps, _ = (data + block).partition(b"\ndump of ")
        if dumps or len(data) > _MAX_DIAGNOSIS:
            break
    rest = "\n(the rest is in the file)" if len(data) > _MAX_DIAGNOSIS else ""
    return data[:_MAX_DIAGNOSIS].decode(errors="replace") + rest
