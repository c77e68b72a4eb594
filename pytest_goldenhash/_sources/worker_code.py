"""Finds modules that an executor's worker has loaded in another version than the test's process.

A worker that outlives a run of pytest keeps the modules that it first imported, and one on another
machine has files of its own. Either would give the output of other code, and so a false pass.
"""

import os
import sys
from collections.abc import Container, Iterator, Mapping
from functools import lru_cache
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType

from blake3 import blake3

from .aborting import Aborted

_STANDARD = os.path.join(os.path.dirname(os.__file__), "")
# By module name: its source's hash when it was first seen here. A reload gives it a new spec.
_first_seen: dict[str, tuple[ModuleSpec, str]] = {}


def loaded_versions() -> dict[str, str]:
    """Return a hash of the source of each of the user's own modules in this process, by name."""
    return {name: _version(name, spec) for name, spec in _modules(())}


def require_versions(expected: Mapping[str, str]) -> None:
    """Raise Aborted if this worker has loaded another version of a module than the test's process.

    `expected` is that process's `loaded_versions()`. A module that only the worker has loaded is
    held to its file. So is one that was loaded by its path, since its name does not identify it.
    """
    for name, spec in _modules(expected):
        loaded, wanted = _version(name, spec), expected.get(name)
        if loaded != wanted and (not wanted or _was_loaded_by_path(name, spec)):
            wanted = _hash_of(spec)
        if loaded and wanted and loaded != wanted:
            raise Aborted(
                f"a worker runs another version of the module {name} than this test does; give "
                "the workers the same code, and restart them"
            )


def is_users(name: str, file: str) -> bool:
    """Tell whether a module is the user's own: not installed, standard, ours or the main script."""
    if file.startswith(_STANDARD) or name.startswith(("pytest_goldenhash", "__")):
        return False
    return not ("site-packages" in file or "dist-packages" in file)


def _modules(also: Container[str]) -> Iterator[tuple[str, ModuleSpec]]:
    """Yield the name and spec of each loaded Python module that is the user's, or is in `also`."""
    for name, module in list(sys.modules.items()):
        spec = vars(module).get("__spec__") if type(module) is ModuleType else None
        file = getattr(spec, "origin", None) or ""
        if spec and file.endswith(".py") and (name in also or is_users(name, file)):
            yield name, spec


def _was_loaded_by_path(name: str, spec: ModuleSpec) -> bool:
    """Tell whether a top-level module came from another file than `sys.path` gives for its name."""
    return "." not in name and getattr(PathFinder.find_spec(name), "origin", None) != spec.origin


def _version(name: str, spec: ModuleSpec) -> str:
    if name not in _first_seen or _first_seen[name][0] is not spec:
        _first_seen[name] = spec, _hash_of(spec)
    return _first_seen[name][1]


def _hash_of(spec: ModuleSpec) -> str:
    """Return a hash of a module's file as it is now, or "" if that cannot be read, as in a zip."""
    try:
        status = os.stat(spec.origin or "")
        return _hash_of_file(spec.origin, status.st_mtime_ns, status.st_size)
    except OSError:
        return ""


@lru_cache(maxsize=4096)
def _hash_of_file(file: str, date: int, size: int) -> str:
    """Return a hash of a file's lines, whatever their endings. `date` and `size` key the cache."""
    return blake3(b"\n".join(Path(file).read_bytes().splitlines())).hexdigest()
