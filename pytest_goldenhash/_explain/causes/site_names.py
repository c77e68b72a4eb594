"""Picks the lines of a site that are worth showing, and names them."""

from collections.abc import Iterable, Sequence
from pathlib import Path, PurePath

from ..._runtimes.pins.frames import Role, installed_as, role
from ..._runtimes.pins.site import Line, Site
from ..findings import NamedSite

_MOST_INSIDE = 3


def one_for_each_line(sites: Sequence[Site]) -> list[Site]:
    first = {site.lines[0]: site for site in reversed(sites)}
    return [site for site in sites if first[site.lines[0]] is site]


def name_sites(sites: Iterable[Site], root: Path) -> tuple[NamedSite, ...]:
    def named(site: Site) -> NamedSite:
        shown = site.made and site.made != site.lines[0] and role(site.made[0]) is Role.WATCHED
        made = name_line(site.made, root) if site.made and shown else None
        callers = tuple(name_line(line, root) for line in _callers(site))
        return NamedSite(site.verb, name_line(site.lines[0], root), callers, made, site.subject)

    return tuple(map(named, sites))


def _callers(site: Site) -> list[Line]:
    """Return the nearest callers, and the line at which each package calls into the next.

    A line deep in a package is often a helper, and its caller the line to fix.
    """
    packages = [installed_as(filename)[:1] for filename, _ in site.lines]
    nearest = _MOST_INSIDE if packages[0] else 1
    return [
        site.lines[index]
        for index in range(1, len(packages))
        if packages[index] != packages[index - 1]
        or (index <= nearest and packages[index] == packages[0])
    ]


def name_line(line: Line, root: Path) -> str:
    path = PurePath(line[0])
    if parts := installed_as(line[0]):
        path = PurePath(*parts)
    elif path.is_relative_to(root):
        path = path.relative_to(root)
    return f"{path.as_posix()}:{line[1]}"
