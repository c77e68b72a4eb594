"""Sets users' text in labelled lines or in Markdown, where it can only ever be text."""

import re
from collections.abc import Iterable, Iterator

from .._system.secrets import masked

TextLine = tuple[str, str]  # A label, and the text beside it.
_LONGEST = 400
_NEVER_CUT = ("rerun", "to prove", "files", "site", "chain", "fold")


def printable(text: str, limit: int | None = _LONGEST) -> str:
    """Return users' text on one line, with no secret and nothing that a terminal would act on."""
    text = masked(text)
    cut = text if limit is None or len(text) <= limit else text[:limit] + "..."
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in cut)


def layout(headline: str, lines: Iterable[TextLine]) -> str:
    return "\n".join([printable(headline), *indented(lines)])


def indented(lines: Iterable[TextLine]) -> Iterator[str]:
    """Lay the lines out. A label that repeats is shown once, and an empty one takes no room."""
    last = None
    for label, text in lines:
        shown = printable(label) if label != last else ""
        whole = printable(text, None if label in _NEVER_CUT else _LONGEST)
        yield f"  {shown:<8} {whole}" if label else f"  {whole}"
        last = label


def visible(text: str) -> str:
    return "".join(c if c.isprintable() or c == "\t" else ascii(c)[1:-1] for c in text)


def _ticks(text: str, least: int) -> str:
    """More backticks than any run in the text, so that it cannot close its own quotation."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def code(text: str) -> str:
    ticks = _ticks(text, 1)
    pad = " " if len(ticks) > 1 else ""
    return f"{ticks}{pad}{visible(text)}{pad}{ticks}"


def fenced(text: str, language: str) -> str:
    ticks = _ticks(text, 3)
    return "\n".join([f"{ticks}{language}", *map(visible, text.split("\n")), ticks])
