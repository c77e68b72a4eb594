"""Makes copies of a project, without touching its tree, index or stash."""

import os
import shutil
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path

from .git import git, has_commit, listing, unwatched

SUBMODULE = "160000"  # Its mode in git's listings.
_MOST_IGNORED_BYTES = 1 << 30
_NOT_SPARSE = "-c", "core.sparseCheckout=false", "-c", "index.sparse=false"
_OF_TOOLS = {"__pycache__", ".git", ".mypy_cache", ".pytest_cache", ".ruff_cache"}


def check_out(repo: Path, commit: str, copy: Path) -> None:
    """Make a git repository at `copy`, with `repo`'s `commit` and its submodules checked out."""
    git(repo, "init", "--quiet", "--template=", str(copy))
    _, absent = unwatched(repo)
    entries = (entry.partition("\t") for entry in listing(repo, "ls-tree", "-r", commit))
    held = {name: about.split() for about, _, name in entries if name not in absent}
    write_files(repo, commit, copy, copy / ".git/index", held)
    objects = repo / git(repo, "rev-parse", "--git-path", "objects")
    (copy / ".git/objects/info/alternates").write_bytes(os.fsencode(objects.as_posix()))
    (copy / ".git/HEAD").write_text(commit)
    for name, (mode, _, inner) in held.items():
        # One that lacks its commit is left for `goldenhash_setup` to fetch.
        if mode == SUBMODULE and (repo / name / ".git").exists() and has_commit(repo / name, inner):
            check_out(repo / name, inner, copy / name)


def write_files(repo: Path, commit: str, into: Path, index: Path, names: Iterable[str]) -> None:
    """Write these files of a commit below `into`, through the git filters of the user's `repo`.

    `index` is the git index file to fill, so that the user's own is left alone.
    """
    given, prefix = "".join(f"{name}\0" for name in names), f"--prefix={into.as_posix()}/"
    git(repo, *_NOT_SPARSE, "read-tree", commit, index=index)
    git(repo, *_NOT_SPARSE, "checkout-index", "-z", "--stdin", prefix, index=index, stdin=given)


def copy_ignored(repo: Path, copy: Path, unwanted: Collection[str] = ()) -> list[str]:
    """Copy `repo`'s git-ignored files into `copy` with their dates, and return those left out.

    A file is left out if it is in `unwanted`, or if it would take the total over 1 GiB. Virtual
    environments, tools' caches and files already in `copy` are skipped without being listed.
    """
    sizes, left_out, room = dict[str, int](), list[str](), _MOST_IGNORED_BYTES
    for name in ignored_files(repo, ignored_entries(repo)):
        with suppress(OSError):
            sizes[name] = (repo / name).lstat().st_size
    for name in sorted(sizes, key=sizes.__getitem__):
        if sizes[name] > room or name in unwanted:
            left_out.append(name)
        elif not (os.path.lexists(copy / name) or linked_folder(copy, name)):
            room -= sizes[name]
            with suppress(OSError):  # If it mattered, the old code will fail or differ.
                (copy / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(repo / name, copy / name, follow_symlinks=False)
    return left_out


def ignored_entries(repo: Path) -> list[str]:
    """Return the outermost files and folders that git ignores."""
    ignored = "--others", "--ignored", "--exclude-standard", "--directory"
    paths = set(map(Path, listing(repo, "ls-files", *ignored)))
    return sorted(path.as_posix() for path in paths if paths.isdisjoint(path.parents))


def ignored_files(repo: Path, entries: Iterable[str]) -> Iterator[str]:
    """Yield the files and links at or below `entries`, skipping virtualenvs and tools' caches."""
    for entry in entries:
        if not any(map(_is_never_copied, _folders_on_the_way(repo, repo / entry))):
            yield from (file.relative_to(repo).as_posix() for file in _files_at(repo / entry))


def environments(repo: Path) -> list[Path]:
    """Return the git-ignored virtual environments, and ignored `sys.path` folders with packages."""
    entries = {repo / entry for entry in ignored_entries(repo)}
    folders = {folder for entry in entries for folder in _folders_on_the_way(repo, entry)}
    on_path = (Path(entry).resolve() for entry in sys.path)
    ignored = (path for path in on_path if not entries.isdisjoint([path, *path.parents]))
    return [*filter(_is_environment, folders), *(p for p in ignored if any(p.glob("*.dist-info")))]


def redirect_links(top: Path, copy: Path) -> list[str]:
    """Rewrite the symlinks in `copy`, a copy of the project `top`, and return the external ones.

    A link to a place in the project then leads to that place in the copy. An external link, to
    anywhere else, leads where it would from `top`.
    """
    leading_out = []
    for folder, folders, files in os.walk(copy):
        for link in filter(os.path.islink, (os.path.join(folder, n) for n in folders + files)):
            was, place = os.readlink(link), top / Path(folder).relative_to(copy)
            target = Path(os.path.normpath(place / was))
            if target.is_relative_to(top):
                target = copy / target.relative_to(top)
            else:
                leading_out.append(link)
            if target != Path(os.path.normpath(os.path.join(folder, was))):
                os.unlink(link)
                os.symlink(target, link)
    return leading_out


@contextmanager
def without_links(links: Iterable[str]) -> Iterator[None]:
    """Remove these symlinks during the block, so that nothing can be written through them."""
    targets = {link: os.readlink(link) for link in links if os.path.islink(link)}
    for link in targets:
        os.unlink(link)
    try:
        yield
    finally:
        for link, target in targets.items():
            with suppress(OSError):  # Something else may have taken its place.
                os.symlink(target, link)


def _folders_on_the_way(repo: Path, path: Path) -> Iterator[Path]:
    return takewhile(lambda folder: folder != repo, (path, *path.parents))


def _files_at(path: Path) -> Iterator[Path]:
    if path.is_symlink() or path.is_file():
        yield path
    elif not _is_never_copied(path):
        with suppress(OSError):
            for inner in path.iterdir():
                yield from _files_at(inner)


def _is_environment(folder: Path) -> bool:
    return os.path.exists(folder / "pyvenv.cfg") or os.path.exists(folder / "conda-meta")


def _is_never_copied(folder: Path) -> bool:
    return folder.name in _OF_TOOLS or _is_environment(folder)


def linked_folder(top: Path, name: str) -> Path | None:
    """Return the first folder between `top` and the file `name` that is a symlink, or None."""
    folders = (top / folder for folder in reversed(Path(name).parents[:-1]))
    return next(filter(Path.is_symlink, folders), None)


def put(copy: Path, name: str, source: Path | None) -> None:
    """Replace the file `name` in the folder `copy` with `source`, or delete it if `source` is None.

    No symlink is followed. The `__pycache__` beside the file, and folders left empty, are deleted.
    """
    path = copy / name
    if link := linked_folder(copy, name):
        if source is None:
            return
        link.unlink()
    # Python would trust bytecode of the same size and second.
    shutil.rmtree(path.parent / "__pycache__", ignore_errors=True)
    with suppress(OSError):
        path.unlink()
        for folder in _folders_on_the_way(copy, path.parent):
            folder.rmdir()  # It fails at the first that is not empty.
    if source is not None:
        shutil.rmtree(path, ignore_errors=True)
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, path, follow_symlinks=False)
