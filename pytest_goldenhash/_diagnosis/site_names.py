"""Sites, as a report shows them."""

from collections.abc import Iterable, Sequence
from pathlib import Path, PurePath

from .pins.frames import Role, installed_as, role
from .pins.site import Line, Site

_MOST_LISTED = 4
_MOST_INSIDE = 3


def listed(items: Sequence[str]) -> str:
    if len(items) > _MOST_LISTED:
        items = [*items[: _MOST_LISTED - 1], f"{len(items) - _MOST_LISTED + 1} more"]
    return items[0] if len(items) == 1 else f"{', '.join(items[:-1])} and {items[-1]}"


def one_for_each_line(sites: Sequence[Site]) -> list[Site]:
    first = {site.lines[0]: site for site in reversed(sites)}
    return [site for site in sites if first[site.lines[0]] is site]


def name_sites(sites: Iterable[Site], root: Path) -> tuple[tuple[str, ...], str]:
    """Every line worth showing, the guilty ones first; and the same in words."""
    guilty, related, phrases = [], [], []
    for site in sites:
        here = name_line(site.lines[0], root)
        shown = site.made and site.made != site.lines[0] and role(site.made[0]) is Role.WATCHED
        made = [name_line(site.made, root)] if site.made and shown else []
        callers = [name_line(line, root) for line in _callers(site)]
        guilty.append(here)
        related += made + callers
        parts = [
            *(f"made at {line}" for line in made),
            f"{site.subject} {site.verb} at {here}".lstrip(),
        ]
        if callers:
            parts.append(f"called from {', from '.join(callers)}")
        phrases.append(", ".join(parts))
    return tuple(dict.fromkeys(guilty + related)), "; ".join(phrases)


def _callers(site: Site) -> list[Line]:
    """The nearest callers, and the line at which each package calls into the next.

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
