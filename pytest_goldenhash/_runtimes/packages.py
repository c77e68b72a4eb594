"""Says which installed packages some code belongs to, or uses."""

import os
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache, cached_property, lru_cache
from importlib.metadata import Distribution, distributions
from inspect import iscode, isfunction, ismodule
from types import CodeType
from typing import Any, NamedTuple

from .pins.frames import Role, is_own, role


class Upgrade(NamedTuple):
    name: str
    was: str
    now: str


def packages_of(ran: Iterable[CodeType], *, follow: bool = False) -> dict[str, str]:
    """Return the versions, by name, of the installed packages that the code objects `ran` use.

    A package counts if it holds the code, or if the user's code refers to something from it, since
    calls into compiled code are not seen. With `follow`, the user's own functions that the code
    refers to are searched too.
    """
    if not (pending := list(ran)):
        return {}
    modules, seen = _loaded_modules(), set[int]()
    files, scopes = modules.files, modules.own_scopes
    found = {code.co_filename for code in pending}
    while pending:
        scope = scopes.get((code := pending.pop()).co_filename, {})
        if follow:
            pending += filter(iscode, code.co_consts)
        if not scope:
            continue
        for name in code.co_names:
            if (value := scope.get(name, sys.modules.get(name))) is None:
                continue  # Most names are those of attributes.
            with suppress(Exception):  # A proxy may raise anything.
                found.add(file := files[value.__name__ if ismodule(value) else value.__module__])
                if follow and is_own(file) and id(value) not in seen:
                    seen.add(id(value))
                    pending += (f.__code__ for f in (value, *vars(value).values()) if isfunction(f))
    # That hook of setuptools runs at every import, whoever makes it.
    used = (f for f in found if role(f) is not Role.HARNESS and "_distutils_hack" not in f)
    return dict(each for file in used for each in providers(file))


def providers(file: str) -> list[tuple[str, str]]:
    """Return the name and version of each distribution that installs `file`'s top-level package."""
    folders = _import_folders(*sys.path)
    folder = max((folder for folder in folders if file.startswith(folder)), key=len, default="")
    return _providers(folder, file.removeprefix(folder).partition(os.sep)[0]) if folder else []


@lru_cache(maxsize=1)
def _import_folders(*entries: str) -> set[str]:
    """Return the `sys.path` entries as absolute paths, each ending in a separator."""
    return {os.path.join(os.path.abspath(entry), "") for entry in entries}


@cache
def _providers(folder: str, top: str) -> list[tuple[str, str]]:
    from packaging.utils import canonicalize_name

    found = (d for d, files in _installed(folder) if f"\n{top}/" in files or f"\n{top}," in files)
    headers = (package.metadata for package in found)  # Each use of `metadata` parses a file.
    return [(canonicalize_name(each["Name"]), each["Version"]) for each in headers]


@cache
def _installed(folder: str) -> list[tuple[Distribution, str]]:
    """Return each package installed in a folder, with the text of its RECORD (its file list).

    A newline is put before the text, so that every path in it follows one.
    """
    return [(d, "\n" + (d.read_text("RECORD") or "")) for d in distributions(path=[folder])]


def module_files() -> Mapping[str, str]:
    """Return the file of each loaded module by its name, without making a lazy module load."""
    return _loaded_modules().files


def compiled_modules() -> frozenset[str]:
    """Return the files of the extension modules that are loaded."""
    return _loaded_modules().compiled


class _LoadedModules:
    """An index of the modules that were imported when it was made: their files and globals.

    It keeps a shallow copy of `sys.modules`, and builds each table when that is first read.
    """

    def __init__(self) -> None:
        self._modules = sys.modules.copy()

    def is_current(self) -> bool:
        with suppress(Exception):  # What took a module's place may raise anything when compared.
            return self._modules == sys.modules
        return False

    @cached_property
    def files(self) -> dict[str, str]:
        files = {}
        for name, module in self._modules.items():
            with suppress(AttributeError, KeyError):
                files[name] = object.__getattribute__(module, "__dict__")["__file__"]
        return {name: file for name, file in files.items() if isinstance(file, str)}

    @cached_property
    def own_scopes(self) -> dict[str, dict[str, Any]]:
        """Return the globals of the user's own modules, by file."""
        own = ((name, file) for name, file in self.files.items() if is_own(file))
        return {file: vars(self._modules[name]) for name, file in own}

    @cached_property
    def compiled(self) -> frozenset[str]:
        return frozenset(file for file in self.files.values() if file.endswith((".so", ".pyd")))


_last_seen = cache(_LoadedModules)


def _loaded_modules() -> _LoadedModules:
    """Return an index of the imported modules, which is reused until `sys.modules` changes."""
    if not _last_seen().is_current():
        _last_seen.cache_clear()
    return _last_seen()
