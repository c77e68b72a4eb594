"""The folders of a run, and how their paths are shown."""

import os
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Places:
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
