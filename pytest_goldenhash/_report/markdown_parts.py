"""Markdown in which users' text can only ever be text."""

import re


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
