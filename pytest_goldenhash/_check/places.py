"""Defines the folders that a pytest run uses, and formats paths for messages and baselines."""

import os
import re
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, Self


class Places(NamedTuple):
    """The root, working, baseline and artifact folders of a pytest run.

    Tests whose conftest.py sets another baseline folder have a `Places` of their own.
    """

    root: Path
    cwd: Path  # The user typed the command here.
    golden: Path
    artifacts: Path  # It is the golden folder, unless the user named another.
    # Without these options, a printed command would use other folders or not find its test.
    options: tuple[str, ...] = ()
    in_order: tuple[str, ...] = ()  # These options keep a plugin from shuffling a command's tests.
    home: Path | None = None  # The folder of the conftest.py that sets `goldenhash_dir`.
    ids_from: Path | None = None  # Outside the rootdir, a test's id is relative to this path.

    @property
    def base(self) -> Path:
        """Return the folder of the conftest.py that sets `goldenhash_dir`, or else the rootdir.

        A test file's path relative to this folder names the subfolder for its baselines.
        """
        return self.home or self.root

    def shown(self, path: Path) -> str:
        """Return the path for display: relative to the working directory if it lies below that."""
        return shown_from(path, self.cwd)

    def portable(self, path: Path) -> str:
        """Return the path relative to the project's root if it lies below that, or else whole."""
        return shown_from(path, self.root)

    def key(self, relative: str) -> str:
        """Return a baseline's full path as a dict key, given its path below the golden folder."""
        return f"{self.golden}/{relative}"

    def test_file(self, nodeid: str) -> Path:
        """Return the file of the test that has this id."""
        return below(self.ids_from or self.root, _file_in(nodeid))

    def id_from(self, folder: Path, nodeid: str) -> str:
        """Return a test's id with its file's path made relative to `folder`."""
        return relative(self.test_file(nodeid), folder) + nodeid.removeprefix(_file_in(nodeid))

    def owner(self, nodeid: str) -> str:
        """Return a test's id as baseline headers record it: relative to the folder `base`."""
        return self.id_from(self.home, nodeid) if self.home else nodeid

    def without_folders(self, text: str) -> str:
        """Return the text with its paths made relative to `home`, if set, or else to `root`."""
        return without_root(without_root(text, self.home) if self.home else text, self.root)

    def seen_from(self, run: Self) -> Self:
        """Translate an xdist worker's folders into the controller's paths, and return them.

        `run` has the controller's own folders.
        """
        if self.root == run.root and (self.home or self.golden == run.golden):
            return self
        if self.home is None:
            return run
        home, golden, artifacts = (
            run.root / self.portable(path) for path in (self.home, self.golden, self.artifacts)
        )
        return run._replace(home=home, golden=golden, artifacts=artifacts)


def _file_in(nodeid: str) -> str:
    from .._baseline.naming import split_nodeid  # A run with no check must not load numpy.

    return split_nodeid(nodeid)[0]


def absolute(base: Path, text: str) -> Path:
    """Return the absolute form of a path that a user wrote, which may be relative to `base`."""
    return Path(os.path.abspath(base / os.path.expanduser(text)))


# pathlib is slow, and a report names the same few paths many times, so these three are cached.
@lru_cache
def below(folder: Path, name: str) -> Path:
    """Return the path of `name`, which may have several parts, in `folder`."""
    return folder / name


@lru_cache
def shown_from(path: Path, base: Path) -> str:
    """Return the path relative to `base` if it lies below `base`, or else the whole path."""
    return (path.relative_to(base) if path.is_relative_to(base) else path).as_posix()


@lru_cache
def relative(path: Path, base: Path) -> str:
    """Return an absolute path relative to `base`, or the whole path if it is on another drive."""
    try:
        return Path(os.path.relpath(path, base)).as_posix()
    except ValueError:
        return path.as_posix()


def without_root(text: str, root: Path) -> str:
    """Return the text with any path below `root` made relative to `root`, with forward slashes."""
    top = f"{root}{os.sep}"
    for spelled in (top, top.encode("unicode_escape").decode(), f"{root.as_posix()}/"):
        if spelled in text and root != root.parent:
            rest = text.replace(spelled, "")
            return re.sub(r"\\+", "/", rest) if os.name == "nt" else rest
    return text
