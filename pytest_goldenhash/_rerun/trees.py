"""Copies a git revision to a temporary folder, without touching the tree, index or stash."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from .._system.processes import Supervised, new_folder, temporary_folder
from .git import GitError, git, tree_of
from .messages import Tree

_SETUP_SECONDS = 1800


def check_out(inside: Path, revision: str, setup: str) -> Tree:
    """Copy the revision, and run `goldenhash_setup` in it. Raises `GitError`."""
    top, folder = Path(git(inside, "rev-parse", "--show-toplevel")), new_folder().resolve()
    # It has an index of its own. `git archive` would leave out the export-ignore files.
    index, copy = str(folder / "index"), folder / top.name
    git(top, "-c", "core.splitIndex=false", "read-tree", tree_of(inside, revision), index=index)
    git(top, "checkout-index", "--all", f"--prefix={copy.as_posix()}/", index=index)
    tree = Tree(top, copy, "")
    if setup:
        _set_up(setup, Path(tree.move(str(inside.resolve()))))
    return replace(tree, python_path=_python_path(tree))


def _python_path(tree: Tree) -> str:
    """Put the copy's own folders first, or an editable install would supply the new code."""
    folders = [os.path.abspath(entry) for entry in sys.path]
    # Some editable installs use an import hook, and put nothing on the path.
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__")
        if isinstance(file, str) and "." not in name and file.endswith("__init__.py"):
            folders.append(str(Path(file).parent.parent))
    moved = [tree.move(folder) for folder in folders if tree.move(folder) != folder]
    found = [folder for folder in dict.fromkeys(moved) if os.path.isdir(folder)]
    return os.pathsep.join(filter(None, [*found, os.environ.get("PYTHONPATH")]))


def _set_up(command: str, cwd: Path) -> None:
    """Run the command in a shell, since it is the user's own line from the ini file."""
    cwd.mkdir(parents=True, exist_ok=True)
    with temporary_folder() as folder, (folder / "log").open("w+b") as log:
        options = {"shell": True, "cwd": cwd, "stdout": log, "stderr": subprocess.STDOUT}
        build = Supervised(command, os.environ, 0, **options)
        try:
            build.close_input()
            if not build.has_ended(_SETUP_SECONDS):
                raise GitError(f"goldenhash_setup took over {_SETUP_SECONDS} s")
        finally:
            build.end()
        if code := build.process.returncode:
            log.seek(0)
            last = log.read().decode(errors="replace").strip().rpartition("\n")[2][:200]
            raise GitError(f"goldenhash_setup exited with {code}: {last}")
