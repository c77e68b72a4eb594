"""What git knows of the baselines. Each question that it cannot answer raises `ChildError`."""

import os
import subprocess
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from .._baseline import naming
from .._baseline.model import Baseline
from .._baseline.reading import read
from .._diagnosis.model import ChildError
from .._system.cleanup import temporary_folder


class Revision:
    """The golden folder as a revision has it. It is listed once, for all the checks."""

    def __init__(self, root: Path, golden: Path, name: str) -> None:
        self.root, self.golden, self.name = root, golden, name
        self._prefix = Path(os.path.relpath(golden, root)).as_posix() + "/"

    @cached_property
    def _tree(self) -> str:
        return tree_of(self.root, self.name)

    @cached_property
    def held(self) -> set[str]:
        return self._listed("ls-tree", "-r", "--name-only", "-z", self._tree)

    @cached_property
    def _changed(self) -> set[str]:
        try:
            listing = (
                "-c",
                "diff.autoRefreshIndex=false",
                "diff",
                "--relative",
                "--name-only",
                "--no-renames",
                "-z",
                self._tree,
            )
            return self._listed(*listing) & self.held
        except ChildError:  # The summary says why, once.
            return set()

    def baseline(self, relative: str) -> Baseline | None:
        """None if it is today's file, or if the revision has none."""
        if relative not in self._changed:
            return None
        with temporary_folder() as folder:
            blob = f"{self._tree}:./{self._prefix}{relative}"
            (folder / "baseline").write_bytes(_run(self.root, "cat-file", "--filters", blob))
            return read(folder / "baseline")

    def new_and_deleted(self) -> tuple[list[str], list[str]]:
        found = self.golden.rglob(f"*{naming.SUFFIX}")
        here = {path.relative_to(self.golden).as_posix() for path in found if path.is_file()}
        return sorted(here - self.held), sorted(self.held - here)

    def _listed(self, *words: str) -> set[str]:
        paths = git(self.root, "--literal-pathspecs", *words, "--", self._prefix).split("\0")
        return {path.removeprefix(self._prefix) for path in paths if path.endswith(naming.SUFFIX)}


def last_change(file: Path) -> str:
    """The commit that last changed the file, or HEAD if git cannot say."""
    with suppress(ChildError):
        listing = "log", "-1", "--no-show-signature", "--format=%h", "--", file.name
        return git(file.parent, "--literal-pathspecs", *listing) or "HEAD"
    return "HEAD"


def tree_of(inside: Path, revision: str) -> str:
    git(inside, "rev-parse", "--git-dir")
    try:
        return git(inside, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{tree}}")
    except ChildError:
        raise ChildError("git knows no such revision (a shallow clone may lack it)") from None


def git(cwd: Path, *args: str, index: str | None = None) -> str:
    return os.fsdecode(_run(cwd, *args, index=index)).rstrip("\r\n")


def _run(cwd: Path, *args: str, index: str | None = None) -> bytes:
    env = {**os.environ, "GIT_INDEX_FILE": index} if index else None
    try:
        done = subprocess.run(["git", *args], cwd=cwd, env=env, capture_output=True, check=False)
    except OSError as error:
        raise ChildError(f"git could not be run: {error.strerror}") from None
    if done.returncode:
        raise ChildError("git: " + os.fsdecode(done.stderr).strip().partition("\n")[0])
    return done.stdout
