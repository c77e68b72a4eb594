"""Ranks edits by whether a check ran or read them."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.metadata import version
from pathlib import Path

from packaging.version import Version

from ..._rerun.changed import Upgrade
from ..._rerun.imports import installed_sources
from ..._rerun.revision import Revision
from ..._runtimes.footprint import Footprint, providers
from .hunks import COMPILED, Hunk, hunks_of
from .model import PACKAGE

RAN, NAMED, NEAR = 3, 2, 1  # The ranks. An edit that a check has nothing to do with has 0.


@cache
def hunks_since(revision: Revision) -> list[Hunk]:
    return [hunk for file in revision.edited for hunk in hunks_of(file)]


def upgrades(header: Mapping[str, str], revision: Revision | None) -> list[Upgrade]:
    """Return the packages that ran at the capture, and are now installed in another version."""
    sources = installed_sources(revision.top) if revision else {}
    own, found = {name for place in sources for name, _ in providers(str(place))}, []
    for key, was in header.items():
        name = key.removeprefix(PACKAGE)
        if name != key and name not in own and re.fullmatch(r"\w[\w.-]*", name):
            with suppress(ImportError, ValueError):  # A baseline may supply nothing but a version.
                if Version(was) != Version(version(name)):
                    found.append(Upgrade(name, str(Version(was)), version(name)))
    return found


@dataclass(frozen=True)
class Ranking:
    footprint: Footprint
    revision: Revision | None
    given: tuple[Path, ...] = ()  # The files and folders that a program is known to be given.
    is_program: bool = False

    def rank(self, hunk: Hunk) -> int:
        file, footprint = hunk.file, self.footprint
        places = self._places(file.new)
        ran = set().union(*(self._functions.get(place, ()) for place in places))
        if hunk.is_inert:
            return 0
        if places & footprint.paths or {file.new, *file.new.parents}.intersection(self.given):
            return RAN
        if hunk.kind == "name" or file.today is None or file.old is None:
            folders = {
                file.new.parent,
                file.new.parents[file.name.count("/")] / Path(file.old_name).parent,
            }
            if any(self._places(folder) & footprint.paths for folder in folders):
                return NAMED
        if hunk.kind != "text" or not hunk.owners:
            return NAMED * bool(ran or (self.is_program and file.new.suffix in COMPILED))
        if ran & {owner.removesuffix("()") for owner in hunk.owners if owner.endswith("()")}:
            return RAN
        others = [owner for owner in hunk.owners if not owner.endswith("()")]
        if ran and (
            ran & {*others} or {owner.rpartition(".")[2] for owner in others} & footprint.names
        ):
            return NAMED
        return NEAR * bool(ran and others)

    def sorted(self, hunks: Iterable[Hunk]) -> list[Hunk]:
        return sorted(hunks, key=lambda hunk: (hunk.is_inert, -self.rank(hunk)))

    def _places(self, path: Path) -> set[str]:
        """Return the path, and that of its installed copy."""
        sources = installed_sources(self.revision.top) if self.revision else {}
        copies = (
            place / path.relative_to(s) for place, s in sources.items() if path.is_relative_to(s)
        )
        return {str(path), *map(str, copies)}

    @cached_property
    def _functions(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {}
        for file, name in self.footprint.functions:
            found.setdefault(file, set()).add(name)
        return found
