"""Makes and builds copies of a project, without touching its tree, index or stash."""

import os
import shutil
import subprocess
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from .._system.processes import Supervised, temporary_folder
from .git import GitError, git, listing, outside_a_hook

SUBMODULE = "160000"  # Its mode in git's listings.
_LONGEST_BUILD = 1800


def check_out(repo: Path, commit: str, copy: Path) -> None:
    """Make a repository that has the commit checked out, with its submodules."""
    git(repo, "init", "--quiet", "--template=", str(copy))
    write_files(repo, commit, copy, copy / ".git/index")
    objects = repo / git(repo, "rev-parse", "--git-path", "objects")
    (copy / ".git/objects/info/alternates").write_bytes(os.fsencode(objects.as_posix()))
    (copy / ".git/HEAD").write_text(commit)
    for entry in listing(repo, "ls-tree", "-r", commit):
        mode, _, inner, name = entry.split(maxsplit=3)
        if mode == SUBMODULE and (repo / name / ".git").exists():
            with suppress(GitError):  # Then it is left for `goldenhash_setup` to fetch.
                git(repo / name, "cat-file", "-e", inner)
                check_out(repo / name, inner, copy / name)


def write_files(repo: Path, commit: str, into: Path, index: Path, only: Iterable[str] = ()) -> None:
    """Have the user's repository write a commit's files, as it knows their filters."""
    names, prefix = "".join(f"{name}\0" for name in only), f"--prefix={into.as_posix()}/"
    git(repo, "read-tree", commit, index=index)
    which = "--stdin" if names else "--all"
    git(repo, "checkout-index", "-z", which, prefix, index=index, stdin=names)


def copy_ignored(repo: Path, copy: Path) -> None:
    """Copy the files that git ignores, such as builds, but for environments and caches."""

    def left_out(folder: str, names: list[str]) -> list[str]:
        is_skipped = {"pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"} & {*names}
        return names if is_skipped else ["__pycache__"]

    ignored = "--others", "--ignored", "--exclude-standard", "--directory"
    for name in listing(repo, "ls-files", *ignored):
        with suppress(OSError):  # If it mattered, a control will show that.
            if (repo / name).is_dir() and not (repo / name).is_symlink():
                if (repo / name).name != "__pycache__":
                    shutil.copytree(repo / name, copy / name, True, left_out, dirs_exist_ok=True)
            else:
                put(copy / name, repo / name)


def put(path: Path, source: Path | None) -> None:
    """Make the path a copy of the source, or delete it, with any folder that is then empty."""
    # Python would trust bytecode of the same size and second.
    for stale in (path, *(path.parent / "__pycache__").glob(f"{path.stem}.*.pyc")):
        with suppress(OSError):
            stale.unlink()
            os.removedirs(stale.parent)
    if source is not None:
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, path, follow_symlinks=False)


def build(what: str, command: str | Sequence[str], cwd: Path) -> None:
    """Run a command to its end. Text goes to a shell: it is the user's line from the ini file."""
    cwd.mkdir(parents=True, exist_ok=True)
    with temporary_folder() as folder, (folder / "log").open("w+b") as log:
        options = {"shell": isinstance(command, str), "stdout": log, "stderr": subprocess.STDOUT}
        process = Supervised(command, outside_a_hook(), 0, cwd=cwd, **options)
        try:
            process.close_input()
            if not process.has_ended(_LONGEST_BUILD):
                raise GitError(f"{what} took over {_LONGEST_BUILD} s")
        finally:
            process.end()
        if code := process.process.returncode:
            log.seek(0)
            last = log.read().decode(errors="replace").strip().rpartition("\n")[2][:200]
            raise GitError(f"{what} exited with {code}: {last}")
