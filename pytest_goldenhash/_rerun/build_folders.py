"""Keeps the builds in a copy of the project apart from those of the working tree."""

import json
import os
import subprocess
from contextlib import suppress
from pathlib import Path

from .._system.builds import Build
from .._system.processes import new_folder
from .git import listing
from .messages import Tree
from .trees import ignored_entries, ignored_files

_CONFIGURED = {"CMakeCache.txt", "build.ninja", "config.status"}  # These mark a build folder.
_LARGEST_TEXT = 64 << 20
_CARGO_METADATA = ("cargo", "metadata", "--no-deps", "--offline", "--format-version=1")
_CARGO_VARIABLES = {
    "target_directory": "CARGO_TARGET_DIR",
    "build_directory": "CARGO_BUILD_BUILD_DIR",
}


def point_at_the_copy(copy: Path, tree: Tree) -> None:
    """Rewrite the build files in a `copy` of the project, so that their paths lead into the copy.

    This covers text files in git-ignored CMake, Ninja and autoconf build folders, which still name
    the working tree. `tree` maps those paths to the copy's. The files keep their dates.
    """
    files = [copy / name for name in ignored_files(copy, ignored_entries(copy))]
    folders = {file.parent for file in files if file.name in _CONFIGURED}
    for file in files:
        if folders.isdisjoint(file.parents) or file.is_symlink():
            continue
        with suppress(OSError, UnicodeError):
            status = file.stat()
            text = file.read_bytes().decode() if status.st_size < _LARGEST_TEXT else ""
            if "\0" not in text and (moved := tree.move(text, is_a_file=True)) != text:
                file.write_bytes(moved.encode())
                os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))


def with_own_cargo_folders(tree: Tree, top: Path, builds: list[Build]) -> Tree:
    """Return `tree`, a project copy, with its own stand-ins for cargo's external output folders.

    If the copy shared a folder outside the project, cargo would later take the old code's build for
    today's. `top` is the project's root, and `builds` are searched for `--target-dir`.
    """
    named = _named_cargo_folders(top)
    shared = {*named.values()}
    for build in builds:
        words = [part for word in build.argv for part in word.split("=", 1)]
        if "--target-dir" in words[:-1]:
            shared.add(os.path.join(build.cwd, words[words.index("--target-dir") + 1]))
    outside = (folder for folder in sorted(shared) if not Path(folder).is_relative_to(top))
    moves = ((folder, str(new_folder().resolve())) for folder in outside)
    tree = tree._replace(moves=(*tree.moves, *moves))
    return tree._replace(variables=tuple(named.items()))


def _named_cargo_folders(top: Path) -> dict[str, str]:
    """Ask cargo for its non-default output folders, and return them by environment variable."""
    manifests = [name for name in listing(top, "ls-files") if name.endswith("Cargo.toml")]
    with suppress(OSError, ValueError, subprocess.SubprocessError):
        folder = (top / min(manifests, key=len)).parent
        done = subprocess.run(_CARGO_METADATA, cwd=folder, capture_output=True, timeout=60)
        found = json.loads(done.stdout)
        usual = os.path.join(found["workspace_root"], "target")
        named = {variable: found.get(key, usual) for key, variable in _CARGO_VARIABLES.items()}
        return {variable: folder for variable, folder in named.items() if folder != usual}
    return {}
