"""Two copies of the project and of its upgraded packages, in which any edits can be undone."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from itertools import count, groupby
from pathlib import Path

from ..._rerun import trees
from ..._rerun.changed import ChangedFile, Upgrade
from ..._rerun.git import GitError
from ..._rerun.messages import Failed, Tree
from ..._rerun.revision import Revision
from ..._system.processes import new_folder
from .hunks import Hunk, text_of, undone

_versions = count(1)


class Copy:
    """It begins as the old code, with every edit undone."""

    def __init__(
        self, revision: Revision | None, fetched: Sequence[Path], hunks: Sequence[Hunk]
    ) -> None:
        self._revision, self._packages = revision, new_folder()
        self._files = {file: frozenset(group) for file, group in groupby(hunks, lambda h: h.file)}
        self._undone, self._is_built = frozenset(hunks), False
        tree = revision.copy() if revision else Tree()
        self._tree = replace(tree, path=(*tree.path, str(self._packages)))
        self._top = Path(tree.move(str(revision.top))) if revision else self._packages
        if revision and not revision.repository.setup:
            trees.copy_ignored(revision.top, self._top)
        for folder in fetched:
            shutil.copytree(folder, self._packages, dirs_exist_ok=True)

    def undo(self, hunks: frozenset[Hunk]) -> Tree | Failed:
        """Make it today's code with just these hunks undone, and build it."""
        files = {hunk.file for hunk in hunks ^ self._undone}
        self._undone = hunks
        self._is_built &= all(isinstance(file.origin, Upgrade) for file in files)
        try:
            for file in files:
                for name in (file.name, file.old_name):
                    trees.put(self._place(file, name), None)
            for file in files:
                self._write(file, hunks & self._files[file])
            if self._revision and not self._is_built:
                self._revision.build(self._tree)
                self._is_built = True
        except (GitError, OSError) as error:
            return Failed(str(error))
        return replace(self._tree, version=next(_versions))

    def _place(self, file: ChangedFile, name: str) -> Path:
        return (self._packages if isinstance(file.origin, Upgrade) else self._top) / name

    def _write(self, file: ChangedFile, hunks: frozenset[Hunk]) -> None:
        inner = {hunk for hunk in hunks if hunk.kind != "name"}
        path = self._place(file, file.name if inner == hunks else file.old_name)
        is_old = all(hunk in hunks or hunk.kind == "name" for hunk in self._files[file])
        trees.put(path, file.old if is_old else file.today)
        if inner and not is_old:
            path.write_bytes(
                undone(text_of(file.new) or "", inner).encode(errors="surrogateescape")
            )
