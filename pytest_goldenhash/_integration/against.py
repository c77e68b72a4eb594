"""A git revision in a temporary folder. The working tree, index and stash are not touched."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from .._diagnosis.model import ChildError
from .._system.cleanup import temporary_folder
from .git import git, tree_of

_SETUP_SECONDS = 1800


@dataclass(frozen=True)
class Checkout:
    top: Path  # Of the user's working tree.
    copy: Path

    def move(self, text: str) -> str:
        """Point a path, or an option that holds one, into the copy."""
        if text.endswith(str(self.top)):
            return text.removesuffix(str(self.top)) + str(self.copy)
        return text.replace(f"{self.top}{os.sep}", f"{self.copy}{os.sep}")

    def folder(self, path: Path) -> Path:
        moved = Path(self.move(str(path.resolve())))
        moved.mkdir(parents=True, exist_ok=True)
        return moved

    def python_path(self) -> str:
        """The copy's own folders lead, or an editable install would supply the new code."""
        folders = [os.path.abspath(entry) for entry in sys.path]
        # Some editable installs use an import hook, and put nothing on the path.
        for name, module in list(sys.modules.items()):
            file = getattr(module, "__dict__", {}).get("__file__")
            if isinstance(file, str) and "." not in name and file.endswith("__init__.py"):
                folders.append(str(Path(file).parent.parent))
        moved = [self.move(folder) for folder in folders if self.move(folder) != folder]
        found = [folder for folder in dict.fromkeys(moved) if os.path.isdir(folder)]
        return os.pathsep.join(filter(None, [*found, os.environ.get("PYTHONPATH")]))


@contextmanager
def checked_out(inside: Path, revision: str, setup: str) -> Iterator[Checkout]:
    top, tree = Path(git(inside, "rev-parse", "--show-toplevel")), tree_of(inside, revision)
    with temporary_folder() as folder:
        # An index of our own; and not `git archive`, which leaves out export-ignore files.
        index, copy = str(folder / "index"), folder.resolve() / top.name
        git(top, "-c", "core.splitIndex=false", "read-tree", tree, index=index)
        git(top, "checkout-index", "--all", f"--prefix={copy.as_posix()}/", index=index)
        checkout = Checkout(top, copy)
        if setup:
            _set_up(setup, checkout.folder(inside))
        yield checkout


def _set_up(command: str, folder: Path) -> None:
    """It is the user's own line from the ini file, so it gets a shell."""
    try:
        done = subprocess.run(
            command,
            shell=True,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=_SETUP_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise ChildError(f"goldenhash_setup took over {_SETUP_SECONDS} s") from None
    if done.returncode:
        last = done.stdout.decode(errors="replace").strip().rpartition("\n")[2][:200]
        raise ChildError(f"goldenhash_setup exited with {done.returncode}: {last}")
