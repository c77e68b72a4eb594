"""Detects an out-of-date build of the program under test, by comparing file dates as make does."""

import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cache
from itertools import pairwise
from pathlib import Path

from .._remark import Remark, remark
from .._rerun.git import GitError, git, listing
from .._rerun.products import cargo_inputs
from .._sources.programs import Program
from .._sources.source import Source
from .._system.fake_files import real_files
from .places import relative

_UNITS = (".c", ".cc", ".cpp", ".cxx", ".go")  # An executable names these, unless it is stripped.
_NATIVE = (*_UNITS, ".cu", ".h", ".hpp", ".f", ".f90", ".rs", ".zig")
_JVM, _TYPESCRIPT = (".java", ".kt", ".scala"), (".ts", ".mts", ".cts")
_INSTALLED = {"node_modules", "site-packages"}
_GENERATED = {"build", "dist", "target", "__pycache__"}
_CLASS_PATH = ("-cp", "-classpath", "--class-path")


def stale_program(
    source: Source, root: Path, among: Collection[Path] | None = None
) -> list[Remark]:
    """Return a list with one warning if the program under test is older than its source files.

    The list is empty otherwise, and for a program with a `build` command. Call this only once the
    program has been started. `among` limits the source files that count.
    """
    program = source.program
    if not isinstance(program, Program) or program.build is not None:
        return []
    with real_files(), suppress(OSError):
        root = root.resolve()
        top = next((at for at in (root, *root.parents) if (at / ".git").exists()), root)
        for product, suffixes in _products(program, top):
            built_at = product.stat().st_mtime
            listed = (file for file in cargo_inputs(product) if file.is_relative_to(top))
            sources = [*{*_nearest_sources(product, suffixes, top), *filter(Path.is_file, listed)}]
            newer = [file for file in sources if file.stat().st_mtime > built_at]
            newer = [file for file in newer if among is None or file in among]
            if newer and (newer := _edited(_compiled_into(product, newer, sources), product)):
                names = sorted(relative(file, root) for file in newer)
                return [remark("stale program", path=relative(product, root), lines=names)]
    return []


def _products(program: Program, top: Path) -> Iterator[tuple[Path, tuple[str, ...]]]:
    """Yield each built file under `top` that the program runs, with its source files' suffixes."""

    def is_own(path: Path) -> bool:
        folders = [folder for folder in path.parents if folder.is_relative_to(top)]
        return bool(folders) and not any(map(_is_installed, folders))

    cwd, words = Path(program.cwd or ""), program.argv
    named = [(cwd / word).resolve() for word in words[1:] if os.path.isfile(cwd / word)]
    if program.runtime == "native":
        yield from ((file, _NATIVE) for file in sorted(program.executables) if is_own(file))
    elif program.runtime == "jvm" and not any(file.suffix in _JVM for file in named):
        paths = (path for option, path in pairwise(words) if option in (*_CLASS_PATH, "-jar"))
        entries = ((cwd / entry).resolve() for entry in next(paths, ".").split(os.pathsep))
        found = (file for at in entries for file in _files_in(at, {".class", ".jar"}))
        # A compiler rewrites only what has changed, so the newest file dates the last build.
        if own := list(filter(is_own, found)):
            yield max(own, key=os.path.getmtime), _JVM
    elif program.runtime == "node":
        for file in filter(is_own, named):
            sources = _nearest_sources(file, _TYPESCRIPT, top)
            if file.suffix not in _TYPESCRIPT and file.stem in (each.stem for each in sources):
                yield max(_files_in(file.parent, {file.suffix}), key=os.path.getmtime), _TYPESCRIPT


@cache
def _nearest_sources(product: Path, suffixes: tuple[str, ...], top: Path) -> list[Path]:
    """Return the files with these suffixes under the nearest parent of `product` that has any.

    `product` is a built file. Build folders are skipped, and the search goes no higher than `top`.
    """
    for folder in product.parents:
        if not folder.is_relative_to(top):
            break
        is_generated = not _GENERATED.isdisjoint(folder.relative_to(top).parts)
        if not is_generated and (sources := list(_files_in(folder, suffixes))):
            return sources
    return []


def _files_in(place: Path, suffixes: Collection[str]) -> Iterator[Path]:
    """Yield the files at or below `place` with these suffixes, outside folders that tools own.

    Hidden, installed and generated folders are skipped, and so are `.d.ts` files.
    """
    if place.suffix in suffixes and place.is_file():
        yield place
    for folder, inner, names in os.walk(place):
        plain = (name for name in inner if name[0] != "." and name not in _GENERATED)
        inner[:] = [name for name in plain if not _is_installed(Path(folder, name))]
        named = (name for name in names if os.path.splitext(name)[1] in suffixes)
        files = (Path(folder, name) for name in named if not name.endswith(".d.ts"))
        yield from filter(Path.is_file, files)


def _is_installed(folder: Path) -> bool:
    is_environment = (folder / "pyvenv.cfg").exists() or (folder / "conda-meta").exists()
    return is_environment or folder.name in _INSTALLED


def _compiled_into(product: Path, newer: list[Path], sources: list[Path]) -> list[Path]:
    """Return the `newer` files, without those known not to be compiled into the file `product`."""
    if (rule := product.with_suffix(".d")).is_file():  # Cargo lists a program's sources there.
        listed = rule.read_text("utf-8", "replace").replace("\\ ", " ").replace("\\", "/")
        folder = Path(os.path.commonpath([product, *sources]))
        return [file for file in newer if file.relative_to(folder).as_posix() in listed]
    content = product.read_bytes()
    units = [file for file in sources if file.suffix in _UNITS]
    named = {file for file in units if os.fsencode(file.name) + b"\0" in content}
    return [file for file in newer if file in named or not named or file.suffix not in _UNITS]


def _edited(sources: list[Path], product: Path) -> list[Path]:
    """Return `sources`, but only those with uncommitted edits if git tracks the built `product`.

    The dates of files that a checkout wrote mean nothing.
    """
    with suppress(GitError):
        if sources and listing(product.parent, "ls-files", "--", product.name):
            top = Path(git(product.parent, "rev-parse", "--show-toplevel")).resolve()
            changed = {top / name for name in listing(top, "diff", "--name-only", "HEAD")}
            return [source for source in sources if source in changed]
    return sources
