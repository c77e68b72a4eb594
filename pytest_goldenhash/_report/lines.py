"""Labelled lines, of which every report in a terminal is made."""

from collections.abc import Iterable, Iterator

TextLine = tuple[str, str]  # A label, and the text beside it.
_LONGEST = 400
_NEVER_CUT = ("rerun", "files", "site")


def printable(text: str, limit: int | None = _LONGEST) -> str:
    """Return users' text on one line, with nothing that a terminal or a CI log would act on."""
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
