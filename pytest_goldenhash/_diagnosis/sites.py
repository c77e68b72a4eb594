"""Narrowing a guilty factor down to its lines, by releasing it at some sites only."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain, islice

from .factor import Factor
from .pins.site import Line, Site
from .search_state import Search
from .shrink import culprits, smallest
from .site_names import name_sites
from .trials import Trial
from .variant import Variant

MOST_SITES = 4


def mends(search: Search, trial: Trial) -> bool:
    """After a mismatch: whether this trial brings back any of the baseline's rows."""
    expected, rows = search.case.expected, search.runner.one(trial).rows
    differing = [key for key, row in search.control.rows.items() if expected.get(key, row) != row]
    return any(rows.get(key) == expected[key] for key in differing)


def find_sites(release: Variant, factor: Factor, among: Sequence[Site], lever: str) -> list[Site]:
    """Add the guilty lines to the factor's cause. Returns every site on those lines."""
    search, phases = release.search, release.touched(factor)
    by_line: dict[Line, list[Site]] = {}
    for site in among:
        by_line.setdefault(site.lines[0], []).append(site)

    def at(sites: Iterable[Site]) -> Trial:
        chosen = list(sites)
        whole = len(chosen) == len(phases) and (release.when == "test" or not factor.variables)
        return release.trial([factor], None if whole else chosen)

    def on(lines: Iterable[Line]) -> Trial:
        return at(site for line in lines for site in by_line[line])

    def differ(groups: list[list[Line]]) -> list[bool]:
        return [found.rows != search.control.rows for found in search.runner.run(*map(on, groups))]

    def reproduces(sites: list[Site]) -> bool:
        return search.moves(search.runner.one(at(sites))) is not None

    if not by_line or not differ([list(by_line)])[0]:
        return []
    found = culprits(list(by_line), differ, lambda line: max(phases[s] for s in by_line[line]))
    single = (group[0] for group in found if len(group) == 1 and reproduces(by_line[group[0]]))
    lines = list(islice(single, MOST_SITES))
    lines = _without_bystanders(search, lines, lambda line: on(by_line.keys() - {line}))
    if not lines:
        return []

    def report(sites: list[Site]) -> None:
        keys = [search.moves(search.runner.one(on([line]))) for line in lines]
        key = next(key for key in search.control.rows if key in keys)
        named, where = name_sites(sites, search.case.root)
        summary = (factor.summaries or {}).get(sites[0].verb, factor.summary)
        proof = search.proof(f"{lever} there", key)
        search.accuse(factor, key, proof, sites=named, where=where, summary=summary)

    def way_to(line: Line) -> Site:
        ways: dict[object, list[Site]] = {}  # Grouped by how a report would name them.
        for site in sorted(by_line[line], key=phases.__getitem__, reverse=True):
            ways.setdefault(name_sites([site], search.case.root), []).append(site)
        return smallest(list(ways.values()), lambda few: reproduces([*chain(*few)]))[-1][0]

    # Report the lines at once, in case time runs out in the search for their guilty callers.
    report([by_line[line][0]._replace(lines=(line,), made=None) for line in lines])
    report([way_to(line) for line in lines])
    return [site for line in lines for site in by_line[line]]


def _without_bystanders(
    search: Search, lines: list[Line], all_but: Callable[[Line], Trial]
) -> list[Line]:
    """Keep one line only, if pinning it alone restores the control.

    Two lines that must agree, such as those that fill and read a table keyed by id(), each move the
    hash when released without the other, yet are harmless together.
    """
    if len(lines) > 1:
        for line, outcome in zip(lines, search.runner.run(*map(all_but, lines)), strict=True):
            if outcome.rows == search.control.rows:
                return [line]
    return lines
