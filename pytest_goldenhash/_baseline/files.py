"""Writes, finds and deletes baseline files and the artifacts that failed checks leave by them."""

import os
import re
import shutil
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from . import naming
from .reading import Corrupt, read

_PATTERN = f"*{naming.SUFFIX}.*"
_RULE = f"# What failed goldenhash checks leave behind.\n{_PATTERN}\n"
_OWN_IGNORE = f"{_RULE}/.gitignore\n"
_ARTIFACT = re.compile(
    r"(.+\.hashes)\.(new|diag-[\w-]+\.txt|deep|deep-verify|(map|section|layer-[\w.~-]+)\.png)"
)


def write_atomically(path: Path, blocks: Iterable[bytes], *, replace: bool = True) -> None:
    """Write a file so that it always holds all of the old bytes or all of the new.

    Missing folders are created. Without `replace`, the name is first claimed with an empty file,
    and FileExistsError is raised if there is a file by the time the bytes are ready.
    """
    if path.is_symlink() or not path.parent.is_dir():
        path = path.resolve()  # A symbolic link stays, and its target is written.
        path.parent.mkdir(parents=True, exist_ok=True)
    draft, is_claimed = f"{path}.{os.urandom(4).hex()}.tmp", False
    try:
        with open(draft, "wb") as file:
            file.writelines(blocks)
            file.flush()
            os.fsync(file.fileno())
        if not replace:
            path.touch(exist_ok=False)  # Of two runs that claim the name, only one succeeds.
            is_claimed = True
        os.replace(draft, path)
    except BaseException:
        with suppress(FileNotFoundError):
            os.unlink(draft)
            if is_claimed:  # The draft was still there, so this is the empty file.
                path.unlink()
        raise


def locate(folder: Path, relative: str, name: str) -> str:
    """Return the path below `folder` of the baseline of the check `name`, usually `relative`.

    If that file is missing, and the Iris world generator wrote one under the unescaped name, the
    path of that one is returned.
    """
    stem = naming.stem(relative)
    if stem == name or "/" in relative or not re.fullmatch(r"\w[\w .-]{0,150}", name):
        return relative
    literal = name + relative.removeprefix(stem or "")
    if not os.path.exists(folder / relative):
        with suppress(Corrupt):
            found = read(folder / literal)
            if found and found.format == "iris" and found.identity.get("name") == name:
                return literal
    return relative


class Namesakes:
    """Finds baselines of the same name but another seed, region or length. It caches listings."""

    def __init__(self) -> None:
        self._folders: dict[Path, dict[str | None, list[str]]] = {}

    def of(self, path: Path) -> list[str]:
        """Return the names of the baselines in `path`'s folder for its check, including itself."""
        if path.parent not in self._folders:
            by_stem = self._folders[path.parent] = defaultdict(list)
            for name in sorted(other.name for other in path.parent.glob(f"*{naming.SUFFIX}")):
                by_stem[naming.stem(name)].append(name)
        return self._folders[path.parent][naming.stem(path.name)]


def golden_folder_above(root: Path) -> Path | None:
    """Return the nearest `golden` folder of baselines above `root` in its repository, or None."""
    for folder, parent in pairwise([root, *root.parents]):
        if os.path.exists(folder / ".git"):
            break
        if os.path.isdir(golden := parent / "golden") and any(golden.rglob(f"*{naming.SUFFIX}")):
            return golden
    return None


def artifacts_in(folder: Path) -> defaultdict[Path, list[Path]]:
    """Return the files that checks left under a folder (`.new`, pictures...), by baseline path.

    The baseline itself need not exist.
    """
    found = defaultdict(list)
    for parent, folders, names in os.walk(folder):
        for name in [*folders, *names]:
            if match := _ARTIFACT.fullmatch(name):
                found[Path(parent, match[1])].append(Path(parent, name))
        folders[:] = [name for name in folders if name[0] != "." and ".hashes.deep" not in name]
    return found


def clear(paths: Iterable[Path], *, dumps: bool = False) -> None:
    """Delete these files and folders, but those named `*.deep` only if `dumps` is true.

    A `.deep` folder holds the full output behind a baseline, so is no leftover of a failure.
    """
    for path in paths:
        if path.suffix == ".deep" and not dumps:
            continue
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def keep_out_of_git(folder: Path) -> None:
    """Create or extend the folder's .gitignore, to hide the files that failed checks leave."""
    path = folder / ".gitignore"
    if not path.exists():
        write_atomically(path, [_OWN_IGNORE.encode()])
    elif _PATTERN.encode() not in path.read_bytes().split():
        with path.open("ab") as file:
            file.write(f"\n{_RULE}".encode())


def tidy(folder: Path) -> None:
    """Delete the .gitignore that the plugin wrote in the folder, once it has no files to hide."""
    path = folder / ".gitignore"
    ours = path.is_file() and path.read_bytes() == _OWN_IGNORE.encode()
    if ours and not any(folder.rglob(_PATTERN)):
        path.unlink()
