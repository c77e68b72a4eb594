"""Sites, as a report shows them."""

from collections.abc import Iterable, Sequence
from pathlib import Path, PurePath

from .pins.frames import installed_as
from .pins.site import Line, Site

_MOST_LISTED = 4


def listed(items: Sequence[str]) -> str:
    if len(items) > _MOST_LISTED:
        items = [*items[: _MOST_LISTED - 1], f"{len(items) - _MOST_LISTED + 1} more"]
    return items[0] if len(items) == 1 else f"{', '.join(items[:-1])} and {items[-1]}"


def name_sites(sites: Iterable[Site], root: Path) -> tuple[tuple[str, ...], str]:
    """Every line worth showing, the guilty ones first; and the same in words."""
    guilty, related, phrases = [], [], []
    for site in sites:
        here = _name_line(site.lines[0], root)
        made = [_name_line(site.made, root)] if site.made and site.made != site.lines[0] else []
        callers = [_name_line(line, root) for line in _callers(site)]
        guilty.append(here)
        related += made + callers
        parts = [*(f"made at {line}" for line in made), f"{site.verb} at {here}"]
        if callers:
            parts.append(f"called from {', from '.join(callers)}")
        phrases.append(", ".join(parts))
    return tuple(dict.fromkeys(guilty + related)), "; ".join(phrases)


def _callers(site: Site) -> list[Line]:
    """The line at which each package calls into the next, and the caller of the user's own line."""
    packages = [installed_as(filename)[:1] for filename, _ in site.lines]
    return [
        site.lines[index]
        for index in range(1, len(packages))
        if packages[index] != packages[index - 1] or (index == 1 and not packages[0])
    ]


def _name_line(line: Line, root: Path) -> str:
    path = PurePath(line[0])
    if parts := installed_as(line[0]):
        path = PurePath(*parts)
    elif path.is_relative_to(root):
        path = path.relative_to(root)
    return f"{path.as_posix()}:{line[1]}"
