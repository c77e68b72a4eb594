"""An earlier revision of the project: its baselines, the files that differ, and copies of it."""

import os
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from .._baseline import naming
from .._baseline.baseline import Baseline
from .._baseline.reading import read
from .._system.builds import BUILDS, Build, BuildFailure, Built, run_build, run_command
from .._system.processes import new_folder
from . import trees
from .build_folders import point_at_the_copy, with_own_cargo_folders
from .changed import ChangedFile, since_commit, with_renames
from .git import GitError, commit_of, git, outside_a_hook
from .messages import Failed, Tree
from .products import may_be_compiled, products, sweep
from .redirect_imports import PLUGIN, tree_for

_LITTER = {"__pycache__", "node_modules", "site-packages"}
_MOST_LACKING = 200


@dataclass(frozen=True)
class Repository:
    root: Path
    golden: Path
    setup: str = ""
    outputs: tuple[Path, ...] = ()  # The files and folders that this run writes.
    tests: tuple[Path, ...] = ()  # Every copy has today's, with any new modules beside them.
    _revisions: dict[str, "Revision"] = field(default_factory=dict)

    def at(self, name: str) -> "Revision":
        if name not in self._revisions:
            self._revisions[name] = Revision(self, name)
        return self._revisions[name]

    def is_edit(self, file: ChangedFile) -> bool:
        """Tell whether a changed file is the user's edit, which a copy of the old code must revert.

        Baselines, caches, environments, this run's outputs and the files in `self.tests` are not.
        """
        path, ours = file.new, {PLUGIN, Path(sys.prefix), *self.outputs, *self.tests}
        if naming.is_ours(file.name) or _LITTER & {*file.name.split("/")}:
            return False
        if {path, *path.parents} & (ours - {self.root, *self.root.parents}):
            return False
        is_helper = file.old is None and path.suffix == ".py" and path.parent != self.root
        is_beside = is_helper and any(test.parent == path.parent for test in self.tests)
        return not (is_beside or (self.tests and path.name == "conftest.py"))


class Revision:
    """One git revision of the project. Git's answers are cached for all checks of a process."""

    def __init__(self, repository: Repository, name: str) -> None:
        self.repository, self.name = repository, name
        self._root, self._golden = repository.root, repository.golden.resolve()
        self._built_at: dict[Path, float] = {}  # By copy.

    @cached_property
    def commit(self) -> str:
        return commit_of(self._root, self.name)

    @cached_property
    def top(self) -> Path:
        return Path(git(self._root, "rev-parse", "--show-toplevel")).resolve()

    @cached_property
    def is_cut_off(self) -> bool:
        """Tell whether a shallow clone's history begins at this commit, hiding earlier changes."""
        is_shallow = git(self._root, "rev-parse", "--is-shallow-repository") == "true"
        return is_shallow and not git(self._root, "rev-parse", f"{self.commit}^@")

    @cached_property
    def edited(self) -> list[ChangedFile]:
        return with_renames([file for file in self._files if self.repository.is_edit(file)])

    @cached_property
    def tree(self) -> Tree | Failed:
        """Return a built copy of the project at this revision, or the reason why there is none."""
        try:
            self.build(tree := self.copy())
        except GitError as error:
            return Failed(str(error))
        return tree

    def copy(self) -> Tree:
        """Copy the project at this revision to a temporary folder, and return the copy's `Tree`.

        Changed files that are not the user's edits, such as baselines, get today's content.
        Git-ignored files are copied too, unless today's code may have made them. Nothing is built.
        """
        copy = new_folder().resolve() / self.top.name
        trees.check_out(self.top, self.commit, copy)
        for file in self._files:
            if not (self.repository.is_edit(file) or _LITTER & {*file.name.split("/")}):
                trees.put(copy, file.name, file.today)
        left_out = trees.copy_ignored(self.top, copy, self._products)
        links_out = trees.redirect_links(self.top, copy)
        tree = tree_for(self._root, self.top, copy, any(map(may_be_compiled, self.edited)))
        tree = with_own_cargo_folders(tree, self.top, self._builds())
        if self.can_build:
            point_at_the_copy(copy, tree)
        if PLUGIN.is_relative_to(self.top):
            shutil.rmtree(copy / PLUGIN.relative_to(self.top), ignore_errors=True)
        of_the_user = [name for name in left_out if self._golden not in (self.top / name).parents]
        lacks = () if self.can_build else of_the_user[-_MOST_LACKING:]
        return tree._replace(lacks=tuple(lacks), links_out=tuple(links_out))

    @property
    def can_build(self) -> bool:
        """Tell whether the user has given a command that builds a copy of the project."""
        return bool(self.repository.setup or self._builds())

    def build(self, tree: Tree) -> None:
        """Run the user's setup and build commands in `tree`, a copy of the project.

        Git-ignored files that an earlier run wrote there are deleted first. Raises GitError if the
        setup command fails.
        """
        copy = Path(tree.move(str(self.top)))
        if copy in self._built_at:
            edited = (name for file in self._files for name in (file.name, file.old_name))
            sweep(copy, self._built_at[copy], edited)
        try:
            with trees.without_links(tree.links_out):
                self._set_up(tree)
                for build in self._builds():
                    _build_in_a_copy(build, tree)
        finally:
            self._built_at[copy] = time.time()

    def _set_up(self, tree: Tree) -> None:
        if command := self.repository.setup:
            (root := Path(tree.move(str(self._root)))).mkdir(parents=True, exist_ok=True)
            if failure := run_command(command, root, tree.environment(outside_a_hook())):
                raise GitError(f"goldenhash_setup {failure.in_one_line()}")

    def _builds(self) -> list[Build]:
        """Return the build commands that checks have run successfully inside the project."""
        inside = (build for build in BUILDS.results if Path(build.cwd).is_relative_to(self.top))
        return [build for build in inside if BUILDS.results[build].failure is None]

    @cached_property
    def edited_test_files(self) -> list[ChangedFile]:
        """Return the test files, conftest.py files and ini file edited since this revision.

        Copies of the project keep today's versions of these files.
        """
        edited = (file for file in with_renames(self._files) if file.old and file.today)
        tests = self.repository.tests
        return [file for file in edited if file.new in tests or file.new.name == "conftest.py"]

    def baseline(self, relative: str) -> Baseline | None:
        """Read this revision's baseline at `relative`; return None if it is absent or unchanged."""
        old = self._baselines.get(relative)
        return read(old) if old else None

    def namesakes(self, relative: str) -> Iterator[Baseline | None]:
        """Yield this revision's baselines with the same folder and check name as `relative`.

        They may differ from it in seed or size. Nothing is yielded unless the baseline at
        `relative` has been added since this revision. None stands for a file that has vanished.
        """
        path = self._golden / relative
        if self._baselines.get(relative, path) is None:
            held = {file: file for file in path.parent.glob(f"*{naming.SUFFIX}")}
            changed = {self._golden / name: old for name, old in self._baselines.items()}
            for file, old in sorted((held | changed).items()):
                is_namesake = naming.stem(file.name) == naming.stem(path.name)
                if old and is_namesake and file.parent == path.parent:
                    yield read(old)

    def new_and_deleted(self) -> tuple[list[str], list[str]]:
        new = [name for name, old in self._baselines.items() if old is None]
        return new, [name for name in self._baselines if not (self._golden / name).exists()]

    @cached_property
    def _products(self) -> set[str]:
        return products(self.top, self.edited, is_verified=not self.repository.tests)

    @cached_property
    def _files(self) -> list[ChangedFile]:
        return list(since_commit(self.top, self.top, self.commit))

    @cached_property
    def _baselines(self) -> dict[str, Path | None]:
        """Map each baseline that has changed since this revision to a file with its old content.

        A baseline that has been added maps to None.
        """
        with suppress(GitError):  # The summary says why, once.
            files = (file for file in self._files if file.name.endswith(naming.SUFFIX))
            ours = (file for file in files if file.new.is_relative_to(self._golden))
            return {file.new.relative_to(self._golden).as_posix(): file.old for file in ours}
        return {}


def _build_in_a_copy(build: Build, tree: Tree) -> None:
    """Run a program's build in a copy, and record its result in `BUILDS`.

    The build may write anywhere but in the working tree, which it cannot read either. Only the
    checks that need the program learn whether the build failed. If it overwrites a file that
    today's program runs, it counts as failed, and today's is built again.
    """
    todays = BUILDS.results[build]
    moved = Build(tuple(map(tree.move, build.argv)), tree.move(build.cwd))
    before = todays.overwritten()
    files, env = map(tree.move, todays.dates), tree.environment(outside_a_hook())
    built = run_build(moved, files, env, tree.access)
    if built.failure:  # A child's failure reaches the report as one line.
        built = Built(BuildFailure(built.failure.in_one_line()))
    if spoiled := [file for file in todays.overwritten() if file not in before]:
        for file in spoiled:
            with suppress(OSError):
                os.utime(file, (0, 0))  # Otherwise a build tool would take it for up to date.
        BUILDS.ensure(build, todays.dates)
        reason = f"writes {spoiled[0]}, which today's code runs too; have it write in the project"
        built = Built(BuildFailure(reason))
    BUILDS.results[moved] = built
