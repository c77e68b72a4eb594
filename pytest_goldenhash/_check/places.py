"""The folders of a run, and how their paths are shown."""

import os
import re
from pathlib import Path
from typing import NamedTuple


class Places(NamedTuple):
    root: Path
    cwd: Path  # The user typed the command here.
    golden: Path
    artifacts: Path  # It is the golden folder, unless the user named another.
    # Without these options, a printed command would use other folders or not find its test.
    options: tuple[str, ...] = ()

    def shown(self, path: Path) -> str:
        return shown_from(path, self.cwd)

    def portable(self, path: Path) -> str:
        return shown_from(path, self.root)


def shown_from(path: Path, base: Path) -> str:
    return (path.relative_to(base) if path.is_relative_to(base) else path).as_posix()


def relative(path: Path, base: Path) -> str:
    """Return the way from `base` to the path, or the whole path if it is on another drive."""
    try:
        return Path(os.path.relpath(path, base)).as_posix()
    except ValueError:
        return path.as_posix()


def without_root(text: str, root: Path) -> str:
    """Return the text with any path below the rootdir counted from there, with forward slashes."""
    top = f"{root}{os.sep}"
    for spelled in (top, top.encode("unicode_escape").decode(), f"{root.as_posix()}/"):
        if spelled in text and root != root.parent:
            rest = text.replace(spelled, "")
            return re.sub(r"\\+", "/", rest) if os.name == "nt" else rest
    return text
