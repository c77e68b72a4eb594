"""Finds git-ignored files that today's code may have made, which a copy of older code must omit.

As with `make`, that is known from dates: such a file is newer than an edit.
"""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from .changed import ChangedFile
from .trees import ignored_entries, ignored_files

_NATIVE = {".class", ".dll", ".dylib", ".exe", ".jar", ".node", ".pyd", ".so", ".wasm"}
_NEVER_COMPILED = {".csv", ".ipynb", ".json", ".md", ".py", ".rst", ".yaml", ".yml"}
# A build tool knows which files there are out of date, and takes long to make the others again.
_OF_BUILD_TOOLS = {"build", "node_modules", "target"}
# Installers and users write these, whatever the code is.
_NOT_FROM_CODE = re.compile(
    r"(^|/)(node_modules/|[^/]*\.(egg|dist)-info/|\.env[^/]*$|[^/]*version_*\.(py|txt)$)", re.I
)


def products(top: Path, edits: Sequence[ChangedFile], *, is_verified: bool) -> set[str]:
    """Return the git-ignored files that the edited code may have made, by path below `top`.

    They are found by being newer than one of the `edits`, and must be left out of a copy of the old
    code. `is_verified` means that the copy's output will be compared with a baseline. That would
    expose a stale `.py` file, so `.py` files are then not listed.
    """
    since = min((_changed_at(edit.new) for edit in edits), default=float("inf"))
    needs_a_build, found = any(map(may_be_compiled, edits)), set[str]()
    data = [edit.new for edit in edits if edit.new.suffix != ".py" and edit.new.is_file()]

    def may_be_one(name: str) -> bool:
        if _NOT_FROM_CODE.search(name):
            return False
        if is_native(top / name):
            return needs_a_build or _is_built_from(top / name, data)
        return not (is_verified and name.endswith(".py"))

    for entry in ignored_entries(top):
        names = list(filter(may_be_one, ignored_files(top, [entry])))
        newer = [name for name in names if _changed_at(top / name) > since]
        # In a folder that is being written to, such as a cache, older files mislead as much.
        found.update(names if newer and not _is_of_a_build_tool(entry) else newer)
    return found


def sweep(copy: Path, since: float, kept: Iterable[str]) -> None:
    """Delete the git-ignored files in a project `copy` that were modified after the time `since`.

    The next run in the copy then finds no cache. Files in `kept` or in build tools' folders stay.
    """
    entries = [entry for entry in ignored_entries(copy) if not _is_of_a_build_tool(entry)]
    for name in set(ignored_files(copy, entries)).difference(kept):
        with suppress(OSError):
            if (copy / name).lstat().st_mtime > since:
                (copy / name).unlink()


def may_be_compiled(edit: ChangedFile) -> bool:
    """Tell whether the edit could change a native module or program."""
    return edit.new.suffix.lower() not in _NEVER_COMPILED or edit.new.name == "setup.py"


def is_native(file: Path) -> bool:
    is_program = not file.suffix and file.is_file() and os.access(file, os.X_OK)
    return is_program or not _NATIVE.isdisjoint(file.suffixes)


def _is_built_from(program: Path, data: Sequence[Path]) -> bool:
    """Tell whether a compiled `program` was built from a file in `data` after its last edit."""
    with suppress(OSError):
        if earlier := [file for file in data if _changed_at(file) < _changed_at(program)]:
            content, listed = program.read_bytes(), cargo_inputs(program)
            if program.suffix == ".jar":  # Its members are compressed, and their names are not.
                return any(os.fsencode(file.name) in content for file in earlier)
            return any(file in listed or file.read_bytes() in content for file in earlier)
    return False


def cargo_inputs(program: Path) -> set[Path]:
    """Return the files that a program was built from, if cargo has listed them beside it."""
    with suppress(OSError):
        rule = program.with_suffix(".d").read_text("utf-8", "replace").partition(": ")[2]
        return {Path(word.replace("\\ ", " ")) for word in re.findall(r"(?:\\ |\S)+", rule)}
    return set()


def _is_of_a_build_tool(entry: str) -> bool:
    return not _OF_BUILD_TOOLS.isdisjoint(PurePosixPath(entry).parts)


def _changed_at(path: Path) -> float:
    """Return the file's modification time, or that of its nearest folder if the file is gone."""
    return next(at for at in (path, *path.parents) if os.path.lexists(at)).lstat().st_mtime
