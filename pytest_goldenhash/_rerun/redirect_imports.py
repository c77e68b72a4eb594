"""Makes a child process import the project from a copy, however the project is installed."""

import csv
import json
import os
import sys
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.machinery import all_suffixes
from importlib.metadata import Distribution, distributions
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlsplit

from .._runtimes.packages import module_files, providers
from .._runtimes.pins.frames import is_own, is_watched
from .._system.processes import new_folder
from .git import listing
from .messages import Tree
from .products import is_native
from .trees import environments

PLUGIN = Path(__file__).resolve().parents[1]  # A project may hold it, and a child needs today's.
_NOT_SHIPPED = {"benchmarks", "docs", "examples", "test", "tests"}  # Many install them by mistake.
# A module that puts another file in its own place. Unlike an import hook, it reaches subprocesses.
_REDIRECT = """\
import sys, importlib.util
spec = importlib.util.spec_from_file_location(__name__, {!a})
sys.modules[__name__] = module = importlib.util.module_from_spec(spec)
spec.loader.exec_module(module)
"""


def tree_for(root: Path, top: Path, copy: Path, needs_a_build: bool) -> Tree:
    """Return a `Tree` that redirects paths and imports from the project `top` to its `copy`.

    This writes small redirecting modules to a temporary folder. `root` is pytest's rootdir, which
    may lead into the project through a link. `needs_a_build` means that the project's installed
    compiled modules may differ from the copy's code, so the copy may not use them.
    """
    inside = (path for path in (root, *root.parents, top) if path.resolve().is_relative_to(top))
    moves = {str(path): str(copy / path.resolve().relative_to(top)) for path in inside}
    readable = PLUGIN, Path(sys.prefix), Path(sys.base_prefix), top / ".git", *environments(top)
    tree = Tree(tuple(moves.items()), readable=tuple(map(os.path.realpath, readable)))
    installed, redirects = installed_sources(top), new_folder()
    imported = {
        name: Path(file).resolve() for name, file in module_files().items() if "." not in name
    }
    for name, file in (_own_modules(top) | imported).items():
        place = _place_of(file)
        source = installed.get(place, place) / file.relative_to(place)
        is_ours = place in installed or (source.is_relative_to(top) and is_own(str(file)))
        if is_ours and name.isidentifier() and name not in ("__main__", "conftest"):
            (redirects / f"{name}.py").write_text(_REDIRECT.format(tree.move(str(source))))
    folders = [*map(os.path.realpath, sys.path), *map(str, _namespace_roots(top))]
    moved = [tree.move(folder) for folder in folders if tree.move(folder) != folder]
    todays = [at for at in _own_modules(top).values() if needs_a_build or not is_native(at)]
    places = set(map(_place_of, todays))
    hidden = (str(at) for at in places if tree.move(str(at)) == str(at) and at != PLUGIN)
    return tree._replace(path=(*dict.fromkeys(moved), str(redirects)), installed=tuple(hidden))


@cache
def installed_sources(top: Path) -> dict[Path, Path]:
    """Map each non-editable install of a package or module of the project `top` to its source."""
    found = {}
    for file in _own_modules(top).values():
        named = (source for source in _tracked(top) if source.name == file.name)
        likeness = {source: _likeness(source, file) for source in named if source.is_file()}
        if file not in likeness and any(map(any, likeness.values())):
            source = max(likeness, key=lambda source: (likeness[source], -len(source.parts)))
            found[_place_of(file)] = _place_of(source)
    return found


def _place_of(file: Path) -> Path:
    """Return the folder of a package's `__init__.py`, and any other module's own file."""
    return file.parent if file.name == "__init__.py" else file


def _likeness(source: Path, file: Path) -> tuple[bool, bool]:
    return source.parent.name == file.parent.name, source.read_bytes() == file.read_bytes()


def _namespace_roots(top: Path) -> Iterator[Path]:
    """Yield the project's folders that hold the sources of its installed namespace packages."""
    for name, file in _own_modules(top).items():
        source = installed_sources(top).get(_place_of(file))
        if source and "." in name:
            yield source.parents[name.count(".")]


@cache
def _own_modules(top: Path) -> dict[str, Path]:
    """Return the project's installed top-level modules and packages, each with its file."""
    found = {}
    for package in distributions():
        if _is_named_or_installed_from(package, top) or _has_a_tracked_package(package, top):
            # An uninstall that was cut short leaves a record of files that are gone.
            found.update({name: file for name, file in _modules_of(package) if file.is_file()})
            # An editable one lists none of its files.
            for name in (package.read_text("top_level.txt") or "").split():
                if name.isidentifier() and (spec := find_spec(name)) and spec.origin:
                    found.setdefault(name, Path(spec.origin).resolve())
    return found


def _modules_of(package: Distribution) -> Iterator[tuple[str, Path]]:
    """Yield the dotted name and file of each outermost module or package of a distribution.

    A namespace package is not yielded itself, but the modules and packages directly in it are.
    """
    rows = csv.reader((package.read_text("RECORD") or "").splitlines())
    files = {row[0] for row in rows if row and row[0].endswith(tuple(all_suffixes()))}
    packages = tuple(file.removesuffix("__init__.py") for file in files if "/__init__.py" in file)
    for file in files:
        place = file.removesuffix("/__init__.py")
        parts = place.partition(".")[0].split("/")
        is_module = all(part.isidentifier() and not part.startswith("__") for part in parts)
        if is_module and not place.startswith(packages):
            yield ".".join(parts), Path(str(package.locate_file(file))).resolve()


def _is_named_or_installed_from(package: Distribution, top: Path) -> bool:
    from packaging.utils import canonicalize_name

    url = urlsplit(json.loads(package.read_text("direct_url.json") or "{}").get("url", ""))
    if url.scheme == "file":
        from urllib.request import url2pathname  # It loads ssl, which is slow.

        origin = Path(url2pathname(url.path)).resolve()
        # A wheel that lies in the project may be anyone's.
        if origin.is_relative_to(top) and origin.is_dir():
            return True
    names = map(canonicalize_name, _project_names(top))
    return any(canonicalize_name(package.name or "") == name for name in names)


def _has_a_tracked_package(package: Distribution, top: Path) -> bool:
    record = package.read_text("RECORD") or ""  # Searching it is far quicker than parsing it.
    folders = [folder for folder in _tracked_packages(top) if f"{folder.name}/" in record]
    return any(
        folder.as_posix().endswith("/" + name.replace(".", "/"))
        for folder in folders
        for name, _ in _modules_of(package)
        if name not in _NOT_SHIPPED
    )


@cache
def _tracked_packages(top: Path) -> list[Path]:
    """Return the folders of the outermost Python packages that git tracks in `top`."""
    packages = {file.parent for file in _tracked(top) if file.name == "__init__.py"}
    return [folder for folder in packages if packages.isdisjoint(folder.parents)]


@cache
def _project_names(top: Path) -> list[str]:
    names = []
    for file in (file for file in _tracked(top) if file.name == "pyproject.toml"):
        with suppress(OSError, ValueError, KeyError):
            names.append(str(tomllib.loads(file.read_text("utf-8-sig"))["project"]["name"]))
    return names


@cache
def _tracked(top: Path) -> list[Path]:
    names = listing(top, "ls-files")
    return [top / name for name in names if name.endswith((".py", "pyproject.toml"))]


def todays_module(tree: Tree) -> str | None:
    """Return a module file that was imported from today's code and not the copy `tree`, or None."""
    for file in filter(is_watched, module_files().values()):
        is_installed_copy = any(map(Path(file).is_relative_to, tree.installed))
        if is_installed_copy or (tree.move(file) != file and not providers(file)):
            return file
    return None
