"""The revision of --goldenhash-against: its baselines, and a copy of its code."""

import posixpath
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from .._baseline import naming
from .._baseline.model import Baseline
from .._baseline.reading import read
from .._system.processes import temporary_folder
from .git import GitError, git, git_bytes, tree_of
from .messages import Failed, Tree
from .trees import check_out


class Revision:
    """Asks git each question once, for all the checks of a process. `golden` counts from `root`."""

    def __init__(self, root: Path, golden: str, name: str, setup: str = "") -> None:
        self.root, self.golden, self.name, self._setup = root, root / golden, name, setup
        self._prefix = f"{golden}/"

    @cached_property
    def tree(self) -> Tree | Failed:
        try:
            return check_out(self.root, self.name, self._setup)
        except GitError as error:
            return Failed(str(error))

    def baseline(self, relative: str) -> Baseline | None:
        """Return the revision's baseline, or None if it has none or it is today's file."""
        return self._read(relative) if relative in self._changed else None

    def namesakes(self, relative: str) -> Iterator[Baseline | None]:
        """Yield the revision's baselines of the same name, if it has none at this path."""
        folder, name = posixpath.split(relative)
        for other in sorted(self._held) if relative not in self._held else ():
            place, file = posixpath.split(other)
            if place == folder and naming.stem(file) == naming.stem(name):
                yield self._read(other)

    def _read(self, relative: str) -> Baseline | None:
        with temporary_folder() as folder:
            blob = f"{self._id}:./{self._prefix}{relative}"
            (folder / "baseline").write_bytes(git_bytes(self.root, "cat-file", "--filters", blob))
            return read(folder / "baseline")

    def new_and_deleted(self) -> tuple[list[str], list[str]]:
        found = self.golden.rglob(f"*{naming.SUFFIX}")
        here = {path.relative_to(self.golden).as_posix() for path in found if path.is_file()}
        return sorted(here - self._held), sorted(self._held - here)

    @cached_property
    def _id(self) -> str:
        return tree_of(self.root, self.name)

    @cached_property
    def _held(self) -> set[str]:
        return self._baselines("ls-tree", "-r", "--name-only", "-z", self._id)

    @cached_property
    def _changed(self) -> set[str]:
        diff = "-c", "diff.autoRefreshIndex=false", "diff", "--relative", "--no-renames"
        try:
            return self._baselines(*diff, "--name-only", "-z", self._id) & self._held
        except GitError:  # The summary says why, once.
            return set()

    def _baselines(self, *words: str) -> set[str]:
        paths = git(self.root, "--literal-pathspecs", *words, "--", self._prefix).split("\0")
        return {path.removeprefix(self._prefix) for path in paths if path.endswith(naming.SUFFIX)}
