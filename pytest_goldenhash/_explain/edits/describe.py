"""Describes a hunk: its lines, its function or key, and the commit that brought it."""

import os
import re
from contextlib import suppress
from functools import cache
from pathlib import Path

from ..._rerun.changed import ChangedFile, Upgrade
from ..._rerun.git import GitError, git, git_bytes
from .hunks import Hunk, text_hunks, text_of, undone
from .keys import changed_key
from .model import Edit

_MOST_COMMITS = 50  # Of one file. An edit that is older than these is put down to the oldest.
_HEADING = re.compile(
    r"(?:function|fn|func)\s+([\w.:]+)|^.*?\b(?!if|for|while|switch|catch|function)(\w+)\s*\([^;\n]*\)[\w\s,:<>]*\{",
    re.MULTILINE,
)


def describe(hunk: Hunk, root: Path) -> Edit:
    file, was, now = hunk.file, hunk.was.lstrip(","), hunk.now.lstrip(",")
    package = file.origin if isinstance(file.origin, Upgrade) else None
    top = file.new.parents[file.name.count("/")]

    def shown(name: str) -> str:
        return name if package else Path(os.path.relpath(top / name, root.resolve())).as_posix()

    name, commit = shown(file.name), _commit(hunk)
    if hunk.kind == "name":
        return Edit(name, renamed_from=shown(file.old_name), commit=commit, id=hunk.id)
    if hunk.kind == "whole":
        action = "added" if file.old is None else "changed" if file.today else "deleted"
        return Edit(name, package=package, commit=commit, action=action, id=hunk.id)
    text, end = text_of(file.new) or "", hunk.start + len(hunk.now)
    first = text.count("\n", 0, end - len(now.lstrip())) + 1
    lines = first, first + now.strip().count("\n")
    key, was, now = changed_key(file.new.suffix.lower(), undone(text, [hunk]), text) or (
        None,
        was,
        now,
    )
    function = next(iter(hunk.owners), "").removesuffix("()").replace(".<locals>", "")
    if not (key or file.new.suffix == ".py") and (headings := _HEADING.findall(text, 0, end)):
        function = "".join(headings[-1])
    return Edit(
        name,
        lines,
        key,
        None,
        package,
        commit,
        function=function,
        was=was.strip()[:2000],
        now=now.strip()[:2000],
        id=hunk.id,
    )


def _commit(hunk: Hunk) -> str | None:
    """Return the oldest commit since which the hunk has been there, or None if it is in none."""
    found = None
    for commit, held in _versions(hunk.file):
        if (hunk.kind, hunk.old_start, hunk.now.strip()) not in held:
            break
        found = commit
    return found


@cache
def _versions(file: ChangedFile) -> list[tuple[str, set[tuple[str, int, str]]]]:
    """Return the commits that changed the file, newest first, each with the hunks that it had."""
    if isinstance(file.origin, Upgrade):
        return []
    (repo, base), versions, was = file.origin, [], text_of(file.old)
    name, today = (
        file.new.relative_to(repo).as_posix(),
        file.today and file.new.is_file() and file.new.read_bytes(),
    )
    old_name = file.old_name.removeprefix(file.name.removesuffix(name))
    for commit in git(
        repo, "rev-list", f"-{_MOST_COMMITS}", f"{base}..HEAD", "--", name, old_name
    ).split():
        held, data = set(), None
        for path in dict.fromkeys([old_name, name]):
            with suppress(GitError):
                data = git_bytes(repo, "cat-file", "--filters", f"{commit}:{path}")
                held |= {("name", 0, "")} if path == name else set()
        held |= {("whole", 0, "")} if data == today else set()
        if was is not None and data is not None:
            hunks = text_hunks(file, was, data.decode(errors="surrogateescape"))
            held |= {(hunk.kind, hunk.old_start, hunk.now.strip()) for hunk in hunks}
        versions.append((commit, held))
    return versions
