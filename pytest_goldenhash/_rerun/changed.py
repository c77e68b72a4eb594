"""Finds the files that differ from a commit, or from an older version of a package."""

import filecmp
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import cached_property
from importlib.metadata import distribution, distributions, version
from importlib.util import find_spec
from pathlib import Path

from .._runtimes.packages import Upgrade
from .._system.processes import new_folder
from .git import GitError, listing
from .trees import SUBMODULE, build, write_files

_MOST_PAIRS = 2500  # Of a deleted and an added file. Past that, only equal files are renames.


@dataclass(frozen=True, eq=False)
class ChangedFile:
    top: Path  # Its names count from here: the top of the project, or of the installed packages.
    name: str
    old_name: str
    old: Path | None  # A temporary copy, or None if the file is new.
    package: Upgrade | None = None
    repo: Path = Path()  # Otherwise: the repository or submodule, and its old commit.
    commit: str = ""

    @cached_property
    def new(self) -> Path:
        """Return where today's file is, unless it has been deleted."""
        return self.top / self.name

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


def since_commit(top: Path, repo: Path, commit: str) -> Iterator[ChangedFile]:
    """Yield the files that differ, committed or not, in the repository and its submodules."""
    options = "--raw", "--no-renames", "--no-abbrev", "--ignore-submodules=none"
    raw, held = listing(repo, "diff", *options, commit, "--"), set[str]()
    names = set(listing(repo, "ls-files", "--others", "--exclude-standard"))
    for entry, name in zip(raw[::2], raw[1::2], strict=True):
        mode, _, was, *_ = entry.removeprefix(":").split()
        if mode != SUBMODULE:
            (held if int(mode) else names).add(name)
        elif (repo / name / ".git").exists():
            yield from since_commit(top, repo / name, was)
    if held:
        write_files(repo, commit, (old := new_folder()) / "files", old / "index", held)
    for name in sorted(names | held):
        whole = (repo / name).relative_to(top).as_posix()
        copy = old / "files" / name if name in held else None
        if (file := ChangedFile(top, whole, whole, copy, None, repo, commit)).differs:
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
            was, now = old.read_bytes().split(), new.read_bytes().split()
            return SequenceMatcher(None, was, now).quick_ratio()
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
        old = distributions(path=[str(folder)])
        if lacking := [*_unmet(line for package in old for line in package.requires or ())]:
            build(installer[-1], [*installer, *options, *lacking], cwd)
    except OSError as error:
        raise GitError(f"neither pip nor uv could be run: {error.strerror}") from None
    return folder


def _unmet(requirements: Iterable[str]) -> Iterator[str]:
    from packaging.requirements import Requirement

    for need in map(Requirement, requirements):
        with suppress(ImportError):
            if need.specifier.contains(version(need.name), prereleases=True):
                continue
        if need.marker is None or need.marker.evaluate({"extra": ""}):
            yield f"{need.name}{need.specifier}"


def since_version(upgrade: Upgrade, fetched: Path) -> Iterator[ChangedFile]:
    package = distribution(upgrade.name)
    top, litter = Path(str(package.locate_file(""))).resolve(), {"..", "__pycache__"}
    today = {file.as_posix() for file in package.files or () if litter.isdisjoint(file.parts)}
    held = {file.relative_to(fetched).as_posix() for file in fetched.rglob("*") if file.is_file()}
    for name in sorted(today | held):
        # What only the old version needs counts as deleted, so that today's is found behind it.
        place, old = top if name in today else fetched / ".gone", fetched / name
        if (file := ChangedFile(place, name, name, old if name in held else None, upgrade)).differs:
            yield file
