"""Two copies of the project and of its upgraded packages, in which any edits can be undone."""

import shutil
from collections.abc import Sequence
from itertools import count, groupby
from pathlib import Path
from typing import Any

from ..._remark import Remark, remark
from ..._rerun import trees
from ..._rerun.changed import ChangedFile, fetch, since_version
from ..._rerun.git import GitError
from ..._rerun.messages import Conditions, Failed, Tree
from ..._rerun.rerunner import Rerunner
from ..._rerun.revision import Revision
from ..._runtimes.packages import Upgrade, module_files
from ..._system.processes import new_folder
from .hunks import Hunk, hunks_of, text_of, undone
from .search import Hunks
from .suspects import Ranking, hunks_since

_versions = count(1)


class Workbench:
    """The checks that have one base and the same upgrades share it."""

    def __init__(self, ranking: Ranking, upgrades: Sequence[Upgrade], root: Path) -> None:
        self.root, self.hunks = root, list(hunks_since(ranking.revision))
        self.remarks: list[Remark] = []
        self.solutions: list[Hunks] = []  # Each has given some check its baseline back.
        imported, fetched = set(module_files().values()), []
        for upgrade in upgrades:
            try:
                fetched.append(fetch(upgrade, root))
            except GitError as error:
                self.remarks.append(remark("not fetched", **upgrade._asdict(), why=str(error)))
                continue
            for file in since_version(upgrade, fetched[-1]):
                is_used = str(file.new) in imported or ranking.rank(Hunk(file, "whole"))
                self.hunks += hunks_of(file) if is_used else [Hunk(file, "whole")]
        self._copies = [_Copy(ranking.revision, fetched, self.hunks) for _ in range(2)]

    def run(self, sets: Sequence[Hunks], job: Any, rerunner: Rerunner) -> list[Any]:
        """Return the job's answer with each set undone."""
        answers = []
        for start in range(0, len(sets), 2):
            made = list(map(_Copy.undo, self._copies, sets[start:]))
            built = [(Conditions(tree=tree), job) for tree in made if isinstance(tree, Tree)]
            ran = iter(rerunner.run(*built))
            answers += [next(ran) if isinstance(tree, Tree) else tree for tree in made]
            rerunner.end_children()  # Nothing may still be running in a copy that changes.
        return answers


class _Copy:
    """It begins as the old code, with every edit undone."""

    def __init__(self, base: Revision | None, fetched: list[Path], hunks: list[Hunk]) -> None:
        # Whose code a file is, ours or a library's, is told from the name of its folder.
        folder = next(
            (hunk.file.top.name for hunk in hunks if hunk.file.package and hunk.file.today), "none"
        )
        self._base, self._packages = base, new_folder() / folder
        self._files = {file: Hunks(group) for file, group in groupby(hunks, lambda h: h.file)}
        self._undone, self._is_built = Hunks(hunks), False
        tree = base.copy(with_ignored=not base.repository.setup) if base else Tree()
        self._tree = tree._replace(path=(*tree.path, str(self._packages)))
        self._top = Path(tree.move(str(base.top))) if base else self._packages
        for old in fetched:
            shutil.copytree(old, self._packages, dirs_exist_ok=True)

    def undo(self, hunks: Hunks) -> Tree | Failed:
        """Make it today's code with just these hunks undone, and build it."""
        files, self._undone = {hunk.file for hunk in hunks ^ self._undone}, hunks
        self._is_built &= all(file.package for file in files)
        try:
            for file in files:
                for name in (file.name, file.old_name):
                    trees.put(self._place(file, name), None)
            for file in files:
                self._write(file, hunks & self._files[file])
            if self._base and not self._is_built:
                self._base.build(self._tree)
                self._is_built = True
        except (GitError, OSError) as error:
            return Failed(str(error))
        return self._tree._replace(version=next(_versions))

    def _place(self, file: ChangedFile, name: str) -> Path:
        return (self._packages if file.package else self._top) / name

    def _write(self, file: ChangedFile, hunks: Hunks) -> None:
        inner = {hunk for hunk in hunks if hunk.kind != "name"}
        path = self._place(file, file.name if inner == hunks else file.old_name)
        is_old = all(hunk in hunks or hunk.kind == "name" for hunk in self._files[file])
        trees.put(path, file.old if is_old else file.today)
        if inner and not is_old:
            path.write_bytes(
                undone(text_of(file.new) or "", inner).encode(errors="surrogateescape")
            )
