"""Finds the files that differ from a commit, or from an older version of a package."""

import filecmp
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from importlib.metadata import distribution, distributions, version
from importlib.util import find_spec
from pathlib import Path

from packaging.requirements import Requirement

from .._system.processes import new_folder
from .git import GitError, git, listing
from .trees import SUBMODULE, build

_MOST_PAIRS = 2500  # Of a deleted and an added file. Past that, only equal files are renames.


@dataclass(frozen=True)
class Upgrade:
    name: str
    was: str
    now: str


@dataclass(frozen=True, eq=False)
class ChangedFile:
    """Its names count from the top of the project, or from the folder of installed packages."""

    name: str
    old_name: str
    old: Path | None  # A temporary copy, or None if the file is new.
    new: Path  # It is today's own file, which may have been deleted.
    origin: tuple[Path, str] | Upgrade  # A repository with the old commit, or the package.

    @property
    def today(self) -> Path | None:
        return self.new if self.new.is_file() or self.new.is_symlink() else None

    @property
    def differs(self) -> bool:
        if self.old is None or self.today is None:
            return self.old is not self.today
        if self.old.is_symlink() and self.new.is_symlink():
            return self.old.readlink() != self.new.readlink()
        return not (self.new.is_file() and filecmp.cmp(self.old, self.new, shallow=False))


def since_commit(repo: Path, commit: str, prefix: str = "") -> Iterator[ChangedFile]:
    """Yield the files that differ, committed or not, in the repository and its submodules."""
    raw = listing(
        repo,
        "diff",
        "--raw",
        "--no-renames",
        "--no-abbrev",
        "--ignore-submodules=none",
        commit,
        "--",
    )
    names = dict.fromkeys(listing(repo, "ls-files", "--others", "--exclude-standard"), False)
    for entry, name in zip(raw[::2], raw[1::2], strict=True):
        mode, _, was, *_ = entry.removeprefix(":").split()
        if mode != SUBMODULE:
            names[name] = int(mode) > 0
        elif (repo / name / ".git").exists():
            yield from since_commit(repo / name, was, f"{prefix}{name}/")
    if held := "".join(f"{name}\0" for name, is_held in names.items() if is_held):
        folder = new_folder()
        git(repo, "read-tree", commit, index=folder / "index")
        git(
            repo,
            "checkout-index",
            "-z",
            "--stdin",
            f"--prefix={folder.as_posix()}/old/",
            index=folder / "index",
            stdin=held,
        )
    for name, is_held in sorted(names.items()):
        old = folder / "old" / name if is_held else None
        if (
            file := ChangedFile(prefix + name, prefix + name, old, repo / name, (repo, commit))
        ).differs:
            yield file


def with_renames(files: Sequence[ChangedFile]) -> list[ChangedFile]:
    """Join each deleted file to an added one that is mostly the same."""
    deleted = [file for file in files if file.today is None]
    added = [file for file in files if file.old is None]
    is_few, found = len(deleted) * len(added) <= _MOST_PAIRS, list(files)
    pairs = [(_similarity(old.old, new.new, is_few), old, new) for old in deleted for new in added]
    for similarity, old, new in sorted(pairs, key=lambda pair: -pair[0]):
        if similarity > 0.5 and old in found and new in found:
            found[found.index(new)] = replace(new, old_name=old.name, old=old.old)
            found.remove(old)
    return found


def _similarity(old: Path | None, new: Path, closely: bool) -> float:
    with suppress(OSError):
        if old and filecmp.cmp(old, new, shallow=False):
            return 2
        if old and closely and old.suffix == new.suffix and new.stat().st_size < 1 << 18:
            return SequenceMatcher(
                None, old.read_bytes().split(), new.read_bytes().split()
            ).quick_ratio()
    return 0


def fetch(upgrade: Upgrade, cwd: Path) -> Path:
    """Return a folder with the old version, and with what it needs that is not installed."""
    folder = new_folder()
    installer = ["uv", "pip"] if find_spec("pip") is None else [sys.executable, "-P", "-m", "pip"]
    options = ["install", "--quiet", "--no-deps", "--only-binary=:all:", f"--target={folder}"]
    options += [f"--python={sys.executable}"] if installer[0] == "uv" else ["--no-compile"]
    if distribution(upgrade.name).read_text("direct_url.json"):
        options.append("--no-index")  # It came from none, so a namesake there may be a stranger's.
    try:
        build(installer[-1], [*installer, *options, f"{upgrade.name}=={upgrade.was}"], cwd)
        needs = [
            Requirement(line)
            for old in distributions(path=[str(folder)])
            for line in old.requires or ()
        ]
        if lacking := [f"{need.name}{need.specifier}" for need in needs if not _is_met(need)]:
            build(installer[-1], [*installer, *options, *lacking], cwd)
    except OSError as error:
        raise GitError(f"neither pip nor uv could be run: {error.strerror}") from None
    return folder


def _is_met(need: Requirement) -> bool:
    if need.marker is not None and not need.marker.evaluate({"extra": ""}):
        return True
    with suppress(ImportError):
        return need.specifier.contains(version(need.name), prereleases=True)
    return False


def since_version(upgrade: Upgrade, fetched: Path) -> Iterator[ChangedFile]:
    package = distribution(upgrade.name)
    today = {
        file.as_posix() for file in package.files or () if not {"..", "__pycache__"} & {*file.parts}
    }
    held = {file.relative_to(fetched).as_posix() for file in fetched.rglob("*") if file.is_file()}
    for name in sorted(today | held):
        # What only the old version needs counts as deleted, so that today's is found behind it.
        new = (
            Path(os.path.realpath(str(package.locate_file(name))))
            if name in today
            else fetched / ".gone" / name
        )
        if (
            file := ChangedFile(name, name, fetched / name if name in held else None, new, upgrade)
        ).differs:
            yield file
