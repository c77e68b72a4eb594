"""Finds the commit that last changed each baseline, with few runs of git however many there are."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from .git import GitError, git, listing


class History:
    """Finds the commit that last changed a baseline, and caches git's answers for all checks."""

    def __init__(self) -> None:
        self._of_folder, self._place = cache(_FolderHistory), cache(_place)

    def last_change(self, file: Path, golden: Path) -> str:
        """Return the short id of the last commit that changed the baseline `file`, or else "HEAD".

        "HEAD" means that the file is untracked or has uncommitted edits, or that git failed.
        `golden` is the folder that holds the baselines.
        """
        folder, steps = self._place(file.parent, golden)
        return self._of_folder(folder).last_change("/".join([*steps, file.name]))


def _place(parent: Path, golden: Path) -> tuple[Path, tuple[str, ...]]:
    """Return the folder in which to ask git about `parent`, and the path's parts from there to it.

    That is `golden`, the baselines' folder, or `parent` itself if it lies outside. Links are
    resolved.
    """
    folder, parent = golden.resolve(), parent.resolve()
    if not parent.is_relative_to(folder):  # A link leads out of the golden folder.
        folder = parent
    return folder, parent.relative_to(folder).parts


class _FolderHistory:
    """Finds the commit that last changed each file in one folder, by its path below that folder.

    The answer is a short commit id. It is "HEAD" for a file that is untracked or has uncommitted
    edits, and if git fails. Answers are cached.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._commits: dict[str, str] = {}
        self._blobs: dict[str, str] = {}  # The ids of the files that are as they are at HEAD.
        with suppress(GitError):
            self._prefix = git(folder, "rev-parse", "--show-prefix")
            self._blobs = _unedited(folder, self._prefix)

    def last_change(self, name: str) -> str:
        if name in self._blobs and name not in self._commits:
            with suppress(GitError):
                self._read_back_to(name)
        return self._commits.setdefault(name, "HEAD")

    def _read_back_to(self, name: str) -> None:
        """Cache the last commit of the file `name`, and of each file changed then or later."""
        commit = git(self._folder, "rev-list", "-1", "--abbrev-commit", "HEAD", "--", name)
        self._commits[name] = commit
        for later, path, blob in _changes_from(self._folder, commit):
            changed = path.removeprefix(self._prefix)
            if self._blobs.get(changed, "").startswith(blob):  # A merge may have dropped a change.
                self._commits.setdefault(changed, later)


def _unedited(folder: Path, prefix: str) -> dict[str, str]:
    """Return the git blob id, by name, of each file in `folder` that has no uncommitted change.

    `prefix` is the folder's path within the repository.
    """
    status = listing(folder, "status", "--porcelain", "--no-renames", "-uno", "--", ".")
    edited = {entry[len("XY ") :].removeprefix(prefix) for entry in status}
    entries = (entry.split("\t", 1) for entry in listing(folder, "ls-tree", "-r", "HEAD"))
    return {name: about.split()[-1] for about, name in entries if name not in edited}


def _changes_from(folder: Path, first: str) -> Iterator[tuple[str, str, str]]:
    """Yield the commit, full path and short blob id of each change from HEAD back to `first`."""
    commits = git(folder, "rev-list", "HEAD", "--not", f"{first}^@", "--", ".")
    # With -c, a merge counts as changing only the files that differ from all of its parents.
    options = "--stdin -z -r -c --root --raw --abbrev --format=%h"
    fields = iter(git(folder, "diff-tree", *options.split(), stdin=f"{commits}\n").split("\0"))
    commit = ""
    for field in map(str.strip, fields):
        if field.startswith(":"):
            yield commit, next(fields), field.split()[-2]
        elif field:
            commit = field
