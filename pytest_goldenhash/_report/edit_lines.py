"""Renders the project's edits that may have changed a check's output, as text and as JSON."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

from .._baseline.extent import count
from .._changes.spelling import spell_path
from .._check.verdict import Verdict
from .._explain.findings import Edit
from .._system.secrets import Public, masked, masked_data
from .commands import pytest_command
from .lines import TextLine, printable
from .remarks import remark_lines

_MOST_SHOWN, _WIDTH, _CONTEXT = 10, 60, 16
_IN_JSON = ("file", "lines", "key", "renamed_from", "package", "commit", "proved", "moves")


def edit_lines(verdict: Verdict) -> Iterator[TextLine]:
    if (blame := verdict.blame) is None:
        return
    subject, edits = verdict.subject, blame.edits
    files = [edit for edit in edits if edit.file and not edit.proved]
    hidden = set(files[_MOST_SHOWN:])
    for edit in (edit for edit in edits if edit not in hidden):
        label = "edit" if edit.proved else "suspect"
        yield label, Public(edit_text(edit) + _effect(edit, verdict))
    if more := len(files[_MOST_SHOWN:]):
        yield "suspect", f"and {more:,} more"
    yield from remark_lines(blame.remarks, subject)
    if blame.can_prove:
        options = ["--goldenhash-blame"]
        if subject.compared:
            options.append("--goldenhash-mode=compare")
        if revision := subject.compared or (verdict.since and verdict.since.revision):
            options.append(f"--goldenhash-against={revision}")
        yield "to prove", pytest_command(subject.places, options, subject.nodeid)


def edit_text(edit: Edit) -> str:
    """Return one line that says where an edit is, what it changed, and in which commit."""
    package = edit.package and f"{edit.package.name} {edit.package.was} -> {edit.package.now}"
    if edit.file is None:
        return Public(package)
    if edit.renamed_from:
        what = f"{edit.renamed_from} renamed to {edit.file}"
    elif edit.lines is None:
        what = f"{edit.file} {edit.action}"
    else:
        place = f"{edit.file}:{'-'.join(map(str, dict.fromkeys(edit.lines)))}"
        name = _key_text(edit.key) if edit.key else edit.function
        if not edit.key and edit.now.startswith(name):
            name = ""
        label = f"{name}: " if name else ""
        what = f"{place}  {label}{edit.action or _difference(edit.was, edit.now)}"
    return Public(f"{what}  ({package or (edit.commit or '')[:7] or 'not committed'})")


def _key_text(key: tuple[str | int, ...]) -> str:
    """Return a path of keys and indexes as text such as "a.b[0]", cut at the front if too long."""
    text = masked(spell_path("", key).lstrip("."))
    return text if len(text) <= _WIDTH else "..." + text[3 - _WIDTH :].lstrip(".")


def edit_json(edit: Edit) -> dict[str, Any]:
    package = edit.package and edit.package._asdict()
    found = {key: getattr(edit, key) for key in _IN_JSON}
    return found | {"key": masked_data(edit.key), "package": package}


def _difference(was: str, now: str) -> str:
    """Return `was -> now` on one line, cut down to where the texts differ, with secrets masked.

    If one text is empty, the result is "added ..." or "removed ..." instead.
    """
    was, now = (masked(" ".join(side.split())) for side in (was, now))
    start, end = _shared(was, now), _shared(was[::-1], now[::-1])

    def middle(side: str) -> str:
        shown = side[start : max(start + 2 * _CONTEXT, len(side) - end)]
        before = "..." if start else ""
        after = "..." if start + len(shown) < len(side) else ""
        return printable(before + shown + after, _WIDTH)

    old, new = middle(was), middle(now)
    if was and now:
        return f"{old} -> {new}"
    return f"added {new}" if now else f"removed {old}"


def _shared(one: str, other: str) -> int:
    """Return how many leading characters to hide when showing where two texts differ.

    That is their common prefix less some context, or 0 if the prefix is short.
    """
    same = next((n for n, (a, b) in enumerate(zip_longest(one, other)) if a != b), 0)
    return same - _CONTEXT if same > 2 * _CONTEXT else 0


def _effect(edit: Edit, verdict: Verdict) -> str:
    """Return text such as "  alone: 3 chunks" on how much output changes if the edit is undone.

    The text is "" if that was not measured.
    """
    if edit.moves is None:
        return ""
    sizes = [count(edit.moves, verdict.subject.extent.unit)]
    if edit.cells:
        sizes.append(count(edit.cells, "cell"))
    return f"  {'only with the others' if edit.together else 'alone'}: {', '.join(sizes)}"
