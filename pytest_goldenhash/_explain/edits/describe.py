"""Describes an edit: its lines, its function or key, and the commit that brought it."""

import os
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from itertools import takewhile
from pathlib import Path
from typing import TypeVar

from ..._rerun.changed import ChangedFile
from ..._rerun.git import GitError, git, git_bytes
from ..findings import Edit
from .enclosing import function_around
from .excerpts import Excerpts, Span
from .hunks import Hunk, differences, text_of
from .keys import Item, KeyPath, shape
from .pieces import source_of

_MOST_COMMITS = 50  # Of one file. An edit that is older than these is put down to the oldest.
_LONGEST = 2000  # Characters that are kept of each side.
_MOST_SHIFTS = 50
_Step = TypeVar("_Step")


def describe(hunks: Collection[Hunk], root: Path, *, is_read: bool = True) -> Edit:
    """Return the `Edit` that a report shows for changes to a file: place, old and new text.

    `hunks` holds one change, or several in one function. Paths are relative to `root`. Text is
    quoted only for a single change, and only if `is_read` says that a check used it. Quotations
    have secrets masked, and are cut at `_LONGEST` characters.
    """
    hunk = min(hunks, key=lambda hunk: hunk.start)
    last = max(hunks, key=lambda hunk: hunk.start)
    file, name, old_name = hunk.file, hunk.file.name, hunk.file.old_name
    if not file.package:
        name, old_name = (os.path.relpath(file.top / n, root.resolve()) for n in (name, old_name))
    edit = Edit(Path(name).as_posix(), package=file.package, commit=_commit(hunk), id=hunk.id)
    if hunk.kind == "name":
        return edit._replace(renamed_from=Path(old_name).as_posix())
    if hunk.kind == "whole":
        if file.old is None:
            return edit._replace(action="added")
        return edit._replace(action="changed" if file.today else "deleted")
    old, new = _sides(file)
    start, end = _trimmed(hunk.start, hunk.now)[0], _trimmed(last.start, last.now)[1]
    function = next(iter(hunk.owners), "").removesuffix("()").replace(".<locals>", "")
    edit = edit._replace(lines=(new.line_at(start), new.line_at(max(start, end))))
    if not is_read:
        return edit._replace(function=function, action="changed")
    if file.new.suffix != ".py" and new.document is None:
        function = function_around(new.text, file.new.suffix.lower(), start, max(start, end))
    if len(hunks) > 1:
        return edit._replace(function=function, action=f"{len(hunks)} hunks")
    spans = _trimmed(hunk.old_start, hunk.was), (start, end)
    if changed := _changed_key(old, new, *spans):
        key, was, now = changed
    else:
        key, was, now = (), old.quote(*spans[0]), new.quote(*spans[1])
    return edit._replace(function=function, key=key or None, was=was[:_LONGEST], now=now[:_LONGEST])


@lru_cache(maxsize=16)
def _sides(file: ChangedFile) -> tuple[Excerpts, Excerpts]:
    suffix = file.new.suffix.lower()
    return Excerpts(text_of(file.old) or "", suffix), Excerpts(text_of(file.new) or "", suffix)


def _trimmed(start: int, text: str) -> Span:
    """Return the start and end offsets of `text`, less outer spacing and leading commas.

    `start` is the offset of `text` in its file.
    """
    rest = text.lstrip(",").lstrip()
    start += len(text) - len(rest)
    return start, start + len(rest.rstrip())


def _changed_key(
    old: Excerpts, new: Excerpts, old_span: Span, span: Span
) -> tuple[KeyPath, str, str] | None:
    """Return the innermost key path around an edit of a data file, with its old and new value.

    The spans are the edit's offsets in each version. Returns None if either version cannot be
    parsed, or no key or value changed.
    """
    if old.document is None or new.document is None:
        return None
    old_part, part = old.document.within(*old_span), new.document.within(*span)
    old_items, items = old.document.items, new.document.items
    for end, rest in ((0, slice(1, None)), (-1, slice(-1))):
        while old_part and part and old_items[old_part[end]].meaning == items[part[end]].meaning:
            old_part, part = old_part[rest], part[rest]
    if not (old_part or part):
        return None
    if not old_part:
        part, span = _aligned(items, part), (0, len(new.text))
    elif not part:
        old_part, old_span = _aligned(old_items, old_part), (0, len(old.text))
    was, now = old_items[old_part.start : old_part.stop], items[part.start : part.stop]
    paths = [_common(item.path for item in side) for side in (was, now) if side]
    path = paths[-1][: len(_common(map(shape, paths)))]
    return path, old.value(was, len(path), old_span), new.value(now, len(path), span)


def _aligned(items: Sequence[Item], part: range) -> range:
    """Return the range `part` of added or removed items, shifted to cover one whole value.

    Among equal items of a data file, a diff may place the change so that it straddles two values.
    """
    runs = [part]
    for step in (-1, 1):
        run = part
        for _ in range(_MOST_SHIFTS):
            leaves, enters = (run[0], run.stop) if step > 0 else (run[-1], run.start - 1)
            if not 0 <= enters < len(items) or items[leaves].meaning != items[enters].meaning:
                break
            run = range(run.start + step, run.stop + step)
            runs.append(run)
    return max(runs, key=lambda run: len(_common([items[run[0]].path, items[run[-1]].path])))


def _common(paths: Iterable[tuple[_Step, ...]]) -> tuple[_Step, ...]:
    """Return the longest common prefix of the paths."""
    alike = takewhile(lambda steps: len(set(steps)) == 1, zip(*paths, strict=False))
    return tuple(steps[0] for steps in alike)


def _commit(hunk: Hunk) -> str | None:
    """Return the commit that introduced an edit, or None if it is uncommitted or a package's.

    That is the oldest commit since which the edit has been there without a break, among the file's
    last `_MOST_COMMITS`. At a merge, the side that has the edit is followed.
    """
    if hunk.file.package:
        return None
    parents = _commits(hunk.file)
    found, next_ones = None, list(parents)[:1]
    while having := [c for c in next_ones if _gist(hunk) in _hunks_at(hunk.file, c)]:
        found = having[0]
        next_ones = [commit for commit in parents[found] if commit in parents]
    return found


def _gist(hunk: Hunk) -> object:
    """Return a value that identifies an edit of a file across commits."""
    return (hunk.old_start, hunk.now.strip()) if hunk.kind == "text" else hunk.kind


def _names(file: ChangedFile) -> list[str]:
    """Return the file's old and current path in its own repository, which may be a submodule."""
    return [(file.top / n).relative_to(file.repo).as_posix() for n in (file.old_name, file.name)]


@cache
def _commits(file: ChangedFile) -> dict[str, list[str]]:
    """Map the commits that changed the file, newest first, to the previous ones that did."""
    options = "--parents", "--date-order", f"-{_MOST_COMMITS}", f"{file.commit}..HEAD"
    lines = git(file.repo, "rev-list", *options, "--", *_names(file)).splitlines()
    return {commit: parents for commit, *parents in map(str.split, lines)}


@cache
def _hunks_at(file: ChangedFile, commit: str) -> set[object]:
    """Return an identifier (`_gist`) for each edit of the file from its old version to `commit`."""
    found, data, was = set[object](), None, text_of(file.old)
    old_name, _ = names = _names(file)
    for name in dict.fromkeys(names):
        with suppress(GitError):
            data = git_bytes(file.repo, "cat-file", "--filters", f"{commit}:{name}")
            if name != old_name:
                found.add("name")
    if data == (file.new.read_bytes() if file.new.is_file() else None):
        found.add("whole")
    if was is not None and data is not None:
        then = data.decode(errors="surrogateescape")
        old, new = (source_of(text, file.new.suffix.lower()) for text in (was, then))
        for old_part, part in differences(old, new):
            text = then[new.offsets[part.start] : new.offsets[part.stop]]
            found.add((old.offsets[old_part.start], text.strip()))
    return found
