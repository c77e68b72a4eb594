"""Ranks edits by whether a check ran or read them."""

import re
import sys
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.metadata import version
from pathlib import Path

from packaging.version import Version

from ..._rerun.redirect_imports import installed_sources
from ..._rerun.revision import Revision
from ..._runtimes.footprint import Footprint
from ..._runtimes.node_modules import NPM, VERSION, NodePackage
from ..._runtimes.packages import Upgrade, providers
from ..._runtimes.pins.frames import installed_as
from ..findings import PACKAGE
from .hunks import Hunk, hunks_of
from .pieces import COMPILED

RAN, NAMED, NEAR = 3, 2, 1  # The ranks. An edit that a check has nothing to do with has 0.


@cache
def hunks_since(revision: Revision | None) -> list[Hunk]:
    if not revision:
        return []
    return [hunk for file in revision.edited for hunk in hunks_of(file)]


def upgrades(header: Mapping[str, str], revision: Revision | None) -> list[Upgrade]:
    """Return the Python packages whose installed version is not the one in a baseline's `header`.

    Packages built from the project itself are left out, if `revision` is given to locate it.
    """
    sources = installed_sources(revision.top) if revision else {}
    own, found = {name for place in sources for name, _ in providers(str(place))}, []
    for key, was in header.items():
        name = key.removeprefix(PACKAGE)
        if name != key and name not in own and re.fullmatch(r"\w[\w.-]*", name):
            with suppress(ImportError, ValueError):  # A baseline may supply nothing but a version.
                if Version(was) != Version(version(name)):
                    found.append(Upgrade(name, str(Version(was)), version(name)))
    return found


def npm_upgrades(
    header: Mapping[str, str], installed: Mapping[str, NodePackage]
) -> dict[Upgrade, Path]:
    """Map each npm package whose version differs from a baseline's `header` to its folder."""
    found = {}
    for name, package in installed.items():
        was = header.get(PACKAGE + NPM + name, "")
        if VERSION.fullmatch(was) and was != package.version:
            found[Upgrade(name, was, package.version)] = package.folder
    return found


@dataclass(frozen=True)
class Ranking:
    """Ranks edits as suspects for a changed output, by the code and files that the check used."""

    footprint: Footprint
    revision: Revision | None
    given: Collection[Path] = ()  # The files and folders that are known to be read outside Python.
    is_program: bool = False

    def rank(self, hunk: Hunk) -> int:
        """Return how closely the check is tied to one edit, from RAN (highest) down to 0.

        RAN: it ran or read the edited text. NAMED: it uses a name that the edit binds, or may use
        the file. NEAR: it ran code of that file, and the edit is outside any plain function. 0: no
        tie is known, or the edit has no effect.
        """
        file, places = hunk.file, self._places(hunk.file.new)
        ran = {name for place in places for name in self.footprint.functions.get(place, ())}
        is_given = any(map(file.new.is_relative_to, self.given))
        if hunk.is_inert:
            return 0
        if is_given or (places & self.footprint.paths and not (ran and hunk.owners)):
            return RAN
        if any(f"{name}()" in hunk.owners for name in ran):
            return RAN
        if hunk.owners:
            bound = {owner for owner in hunk.owners if ran and not owner.endswith("()")}
            is_named = {name.rpartition(".")[2] for name in bound} & self.footprint.names
            if is_named or bound & ran:
                return NAMED
            return NEAR if bound else 0
        has_moved = hunk.kind == "name" or file.today is None or file.old is None
        folders = self._places(file.new.parent) | self._places((file.top / file.old_name).parent)
        is_built = self.is_compiled(hunk)
        return NAMED if ran or is_built or (has_moved and folders & self.footprint.paths) else 0

    def is_compiled(self, hunk: Hunk) -> bool:
        """Tell whether an edit is to the project's C, Rust or such code that the check may use."""
        is_source = hunk.file.new.suffix in COMPILED and not hunk.file.package
        return is_source and (self.is_program or self._has_native_code)

    def has_used(self, path: Path) -> bool:
        """Tell whether the check was seen to read or run this file, or any file in this folder."""
        used = map(Path, [*self.footprint.paths, *self.footprint.functions])
        places = self._places(path)
        return any(file.is_relative_to(place) for file in used for place in places)

    def sorted(self, hunks: Iterable[Hunk]) -> list[Hunk]:
        return sorted(hunks, key=lambda hunk: (hunk.is_inert, -self.rank(hunk)))

    def unseen(self, hunks: Iterable[Hunk]) -> list[Hunk]:
        """Return the edits that change code, but no code that the check is known to use."""
        return [hunk for hunk in hunks if not hunk.is_inert and self.rank(hunk) < NAMED]

    @cached_property
    def _has_native_code(self) -> bool:
        """Tell whether a compiled module or library of the project was loaded."""
        if self.revision is None:
            return False
        top, installed = self.revision.top, installed_sources(self.revision.top)
        pythons = {Path(prefix).resolve() for prefix in (sys.prefix, sys.base_prefix)}
        pythons -= {top, *top.parents}
        for file in map(Path, self.footprint.native):
            way = {file, *file.parents}
            is_in_tree = top in way and way.isdisjoint(pythons) and not installed_as(str(file))
            if is_in_tree or not way.isdisjoint(installed):
                return True
        return False

    def _places(self, path: Path) -> set[str]:
        """Return a project path, and its counterpart in any non-editable install of the project."""
        sources = installed_sources(self.revision.top) if self.revision else {}
        copies = (at / path.relative_to(s) for at, s in sources.items() if path.is_relative_to(s))
        return {str(path), *map(str, copies)}
