"""Baselines and what a failure leaves beside them, on disk."""

import glob
import os
import re
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from . import naming
from .reading import Corrupt, read

_PATTERN = f"*{naming.SUFFIX}.*"
_RULE = f"# What failed goldenhash checks leave behind.\n{_PATTERN}\n"
_OWN_IGNORE = f"{_RULE}/.gitignore\n"
_LEFTOVER = re.compile(r"\.(new|diag-[\w-]+\.txt|deep-verify|(map|section|layer-[\w.~-]+)\.png)")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a path to write. `path` then holds all of the old bytes or all of the new."""
    path = path.resolve()  # Through a link, not over it.
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name}.{uuid.uuid4().hex[:8]}.tmp")
    try:
        yield draft
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def write_atomically(path: Path, blocks: Iterable[bytes]) -> None:
    with replacing(path) as draft, draft.open("wb") as file:
        file.writelines(blocks)
        file.flush()
        os.fsync(file.fileno())


def locate(folder: Path, relative: str, name: str) -> str:
    """Iris does not make its file names safe, so its file for `name` may have another name."""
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


def near_misses(path: Path) -> list[str]:
    """Baselines of the same name with another seed, region or length."""
    stem = naming.stem(path.name)
    others = path.parent.glob(f"*{naming.SUFFIX}")
    return sorted(other.name for other in others if naming.stem(other.name) == stem)


def with_leftovers(folder: Path) -> set[Path]:
    """The baselines, present or not, that have something beside them."""
    found: set[Path] = set()
    for parent, folders, names in os.walk(folder):
        for name in [*folders, *names]:
            found.update(
                Path(parent, name[: m.end()]) for m in re.finditer(r"\.hashes(?=\.)", name)
            )
        folders[:] = [name for name in folders if name[0] != "." and ".hashes.deep" not in name]
    return found


def clear_leftovers(base: Path, *, dumps: bool = False) -> None:
    """`dumps` also removes `.deep`, which describes the baseline rather than a failure."""
    for path in base.parent.glob(glob.escape(base.name) + ".*"):
        ending = path.name.removeprefix(base.name)
        if _LEFTOVER.fullmatch(ending) or (dumps and ending == ".deep"):
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink()


def keep_out_of_git(folder: Path) -> None:
    path = folder / ".gitignore"
    if not path.exists():
        write_atomically(path, [_OWN_IGNORE.encode()])
    elif _PATTERN.encode() not in path.read_bytes().split():
        with path.open("ab") as file:
            file.write(f"\n{_RULE}".encode())


def tidy(folder: Path) -> None:
    """Remove our own .gitignore once it has nothing left to hide."""
    path = folder / ".gitignore"
    ours = path.is_file() and path.read_bytes() == _OWN_IGNORE.encode()
    if ours and not any(folder.rglob(_PATTERN)):
        path.unlink()
