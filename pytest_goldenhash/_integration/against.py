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
def checked_out(inside: Path, revision: str) -> Iterator[Checkout]:
    top = Path(_git(inside, "rev-parse", "--show-toplevel"))
    try:
        tree = _git(top, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{tree}}")
    except ChildError:
        raise ChildError("git knows no such revision (a shallow clone may lack it)") from None
    with temporary_folder() as folder:
        # An index of our own; and not `git archive`, which leaves out export-ignore files.
        index, copy = str(folder / "index"), folder.resolve() / top.name
        _git(top, "-c", "core.splitIndex=false", "read-tree", tree, index=index)
        _git(top, "checkout-index", "--all", f"--prefix={copy.as_posix()}/", index=index)
        yield Checkout(top, copy)


def _git(cwd: Path, *args: str, index: str | None = None) -> str:
    env = {**os.environ, "GIT_INDEX_FILE": index} if index else None
    try:
        done = subprocess.run(["git", *args], cwd=cwd, env=env, capture_output=True, check=False)
    except OSError as error:
        raise ChildError(f"git could not be run: {error.strerror}") from None
    if done.returncode:
        raise ChildError("git: " + os.fsdecode(done.stderr).strip().partition("\n")[0])
    return os.fsdecode(done.stdout).rstrip("\r\n")
