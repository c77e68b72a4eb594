"""Makes a child import the project from a copy, in whatever way the project is installed."""

import json
import os
import sys
from collections.abc import Iterator
from functools import cache
from importlib.metadata import distributions
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlsplit

from .._runtimes.packages import module_files, providers
from .._runtimes.pins.frames import is_own, is_watched
from .._system.processes import new_folder
from .git import listing
from .messages import Tree

# A module that puts another file in its own place. Unlike an import hook, it reaches subprocesses.
_REDIRECT = """\
import sys, importlib.util
spec = importlib.util.spec_from_file_location(__name__, {!a})
sys.modules[__name__] = module = importlib.util.module_from_spec(spec)
spec.loader.exec_module(module)
"""


def tree_for(root: Path, top: Path, copy: Path) -> Tree:
    """Return the tree in which `copy` stands for `top`. `root` may lead there through a link."""
    inside = (path for path in (root, *root.parents, top) if path.resolve().is_relative_to(top))
    moves = {str(path): str(copy / path.resolve().relative_to(top)) for path in inside}
    installed = {str(place): source for place, source in installed_sources(top).items()}
    tree, redirects = Tree(tuple(moves.items()), installed=tuple(installed)), new_folder()
    for name, file in _top_level_files(top):
        place = file.parent if file.name == "__init__.py" else file
        source = installed.get(str(place), place) / file.relative_to(place)
        if str(place) in installed or (source.is_relative_to(top) and is_own(str(file))):
            (redirects / f"{name}.py").write_text(_REDIRECT.format(tree.move(str(source))))
    folders = (os.path.realpath(entry) for entry in sys.path)
    moved = [tree.move(folder) for folder in folders if tree.move(folder) != folder]
    return Tree(tree.moves, (*dict.fromkeys(moved), str(redirects)), tree.installed)


@cache
def installed_sources(top: Path) -> dict[Path, Path]:
    """Return the packages and modules that were installed as copies, each with its source."""
    found = {}
    for _, file in _installed_from(top):
        named = (top / name for name in listing(top, "ls-files") if Path(name).name == file.name)
        likeness = {source: _likeness(source, file) for source in named if source.is_file()}
        if file not in likeness and any(map(any, likeness.values())):
            source = max(likeness, key=lambda source: (likeness[source], -len(source.parts)))
            is_package = file.name == "__init__.py"
            found[file.parent if is_package else file] = source.parent if is_package else source
    return found


def _likeness(source: Path, file: Path) -> tuple[bool, bool]:
    return source.parent.name == file.parent.name, source.read_bytes() == file.read_bytes()


def _top_level_files(top: Path) -> Iterator[tuple[str, Path]]:
    yield from _installed_from(top)
    for name, file in module_files().items():
        if name.isidentifier() and name not in ("__main__", "conftest"):
            yield name, Path(file).resolve()


def _installed_from(top: Path) -> Iterator[tuple[str, Path]]:
    """Yield the top-level modules that were installed from inside the project, with their files."""
    from urllib.request import url2pathname  # It loads ssl, which no passing run needs.

    for package in distributions():
        url = urlsplit(json.loads(package.read_text("direct_url.json") or "{}").get("url", ""))
        if url.scheme == "file" and Path(url2pathname(url.path)).resolve().is_relative_to(top):
            names = {file.parts[0].removesuffix(".py") for file in package.files or ()}
            for name in names.union((package.read_text("top_level.txt") or "").split()):
                if name.isidentifier() and (spec := find_spec(name)) and spec.origin:
                    yield name, Path(spec.origin).resolve()


def todays_module(tree: Tree) -> str | None:
    """Return a file that this child has imported from the working tree, in spite of the copy."""
    for file in filter(is_watched, module_files().values()):
        is_installed_copy = any(map(Path(file).is_relative_to, tree.installed))
        if is_installed_copy or (tree.move(file) != file and not providers(file)):
            return file
    return None
