"""Describes an edit: its lines, its function or key, and the commit that brought it."""

import os
import re
from collections.abc import Collection
from contextlib import suppress
from functools import cache
from pathlib import Path

from ..._rerun.changed import ChangedFile
from ..._rerun.git import GitError, git, git_bytes
from ..findings import Edit
from .hunks import Hunk, text_hunks, text_of, undone
from .keys import changed_key

_MOST_COMMITS = 50  # Of one file. An edit that is older than these is put down to the oldest.
_LONGEST = 2000  # Characters that are kept of each side, and searched for a function's heading.
# Outside Python, a function is known by a keyword, or by a name, parentheses and a brace.
_HEADING = re.compile(
    r"(?:function|fn|func)\s+([\w.:]+)"
    r"|\b(?!(?:if|for|while|switch|catch|function)\b)(\w+)\s*\([^;\n]*\)[\w\s,:<>]*\{"
)


def describe(hunks: Collection[Hunk], root: Path) -> Edit:
    """Describe one hunk, or several of one function as a single edit."""
    hunk, last = (pick(hunks, key=lambda hunk: hunk.start) for pick in (min, max))
    file, name, old_name = hunk.file, hunk.file.name, hunk.file.old_name
    if not file.package:
        name, old_name = (os.path.relpath(file.top / n, root.resolve()) for n in (name, old_name))
    edit = Edit(Path(name).as_posix(), package=file.package, commit=_commit(hunk), id=hunk.id)
    if hunk.kind == "name":
        return edit._replace(renamed_from=Path(old_name).as_posix())
    if hunk.kind == "whole":
        action = "added" if file.old is None else "changed" if file.today else "deleted"
        return edit._replace(action=action)
    text, was, now = text_of(file.new) or "", hunk.was.lstrip(","), hunk.now.lstrip(",")
    start, end = hunk.start + len(hunk.now) - len(now.lstrip()), last.start + len(last.now.rstrip())
    edit = edit._replace(
        lines=(text.count("\n", 0, start) + 1, text.count("\n", 0, max(start, end)) + 1)
    )
    if changed := changed_key(file.new.suffix.lower(), undone(text, hunks), text):
        return edit._replace(key=changed[0], was=changed[1][:_LONGEST], now=changed[2][:_LONGEST])
    headings = _HEADING.findall(text, max(0, start - _LONGEST), start)
    names = hunk.owners if file.new.suffix == ".py" else ["".join(h) for h in headings[-1:]]
    function = next(iter(names), "").removesuffix("()").replace(".<locals>", "")
    if len(hunks) > 1:
        return edit._replace(function=function, action=f"{len(hunks)} hunks")
    return edit._replace(function=function, was=was.strip()[:_LONGEST], now=now.strip()[:_LONGEST])


def _commit(hunk: Hunk) -> str | None:
    """Return the oldest commit since which the hunk has been there, or None if it is in none."""
    found = None
    for commit in () if hunk.file.package else _commits(hunk.file):
        if _gist(hunk) not in _hunks_at(hunk.file, commit):
            break
        found = commit
    return found


def _gist(hunk: Hunk) -> object:
    return (hunk.old_start, hunk.now.strip()) if hunk.kind == "text" else hunk.kind


def _names(file: ChangedFile) -> list[str]:
    """Return its old name and today's, in its own repository, which may be a submodule."""
    return [(file.top / n).relative_to(file.repo).as_posix() for n in (file.old_name, file.name)]


@cache
def _commits(file: ChangedFile) -> list[str]:
    since = f"{file.commit}..HEAD"
    return git(file.repo, "rev-list", f"-{_MOST_COMMITS}", since, "--", *_names(file)).split()


@cache
def _hunks_at(file: ChangedFile, commit: str) -> set[object]:
    found, data, was = set[object](), None, text_of(file.old)
    for is_renamed, name in enumerate(dict.fromkeys(_names(file))):
        with suppress(GitError):
            data = git_bytes(file.repo, "cat-file", "--filters", f"{commit}:{name}")
            found.update(["name"] * is_renamed)
    if data == (file.new.read_bytes() if file.new.is_file() else None):
        found.add("whole")
    if was is not None and data is not None:
        found.update(map(_gist, text_hunks(file, was, data.decode(errors="surrogateescape"))))
    return found
