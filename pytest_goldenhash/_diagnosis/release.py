"""Releasing pinned factors: many at once, then one, then one site."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import chain, islice
from shlex import quote

from .._baseline.extent import Key
from .factor import Factor, Variables
from .pins.site import Line, Site
from .search_state import Search
from .shrink import culprits, smallest
from .site_names import listed, name_sites
from .trials import Trial

_MOST_SITES = 4


def release(search: Search, factors: Sequence[Factor], variants: Sequence[int]) -> None:
    """Try these variants of each factor that could matter and is not yet a cause."""
    search.runner.run(*opening_trials(search, factors, variants))
    for variant in variants:
        if group := _suspects(search, factors):
            _release_together(search, group, variant)


def opening_trials(
    search: Search, factors: Sequence[Factor], variants: Sequence[int]
) -> list[Trial]:
    """Trials to start at once: the first variant or, if no finding is expected, all of them."""
    looks_stable = search.matches_this_process() and not search.case.varied
    group = _suspects(search, factors)
    return [
        _releasing(search, group, v) for v in (variants if looks_stable else variants[:1]) if group
    ]


def _suspects(search: Search, factors: Sequence[Factor]) -> list[Factor]:
    return [
        f for f in factors if f.name not in search.causes and (f.variables or _touched(search, f))
    ]


def _release_together(search: Search, factors: list[Factor], variant: int) -> None:
    def differ(groups: list[list[Factor]]) -> list[bool]:
        return _worth_splitting(search, [_releasing(search, group, variant) for group in groups])

    def likelihood(factor: Factor) -> int:
        return max(_touched(search, factor).values(), default=-1)

    if not differ([factors])[0]:
        return
    last = search.keys[-1]
    first = search.moves(search.runner.one(_releasing(search, factors, variant)))
    if first is not None and not search.stress:
        # End the runs at the first difference, to save time. The next variant runs in full again.
        mismatched = () if search.case.varied else search.case.suspects[:1]
        last = max({first, *mismatched} & {*search.keys}, key=search.keys.index)
    with search.up_to(last):
        for group in culprits(factors, differ, likelihood):
            _examine(search, group, variant)


def _worth_splitting(search: Search, trials: Sequence[Trial]) -> list[bool]:
    """Those that differ from the control, or fail: one failing factor may hide another's effect."""
    return [outcome.rows != search.control.rows for outcome in search.runner.run(*trials)]


def _touched(search: Search, factor: Factor) -> dict[Site, int]:
    return dict(search.control.touched.get(factor.name, {}))


def _with_variables(search: Search, variables: Variables) -> tuple[tuple[str, str | None], ...]:
    return tuple({**dict(search.trial().env), **variables}.items())


def _releasing(search: Search, factors: Sequence[Factor], variant: int) -> Trial:
    variables: dict[str, str | None] = {}
    for factor in factors:
        variables.update(factor.variables(variant) if factor.variables else {})
    released = tuple(sorted((factor.name, variant) for factor in factors))
    return search.trial(release=released, env=_with_variables(search, variables))


def _examine(search: Search, group: Sequence[Factor], variant: int) -> None:
    trial = _releasing(search, group, variant)
    outcome = search.runner.one(trial)
    key = search.moves(outcome)
    factor = group[0]
    if outcome.error:
        for factor in group:
            search.failed(factor, outcome)
    elif key and len(group) == 1 and factor.ubiquitous and _mends_nothing(search, trial):
        search.cannot_try(factor, "no setting of it brought the baseline back")
        search.bystanders.add(factor.name)
    elif key is None or not _is_confirmed(
        search, trial, exactly=all(factor.repeats for factor in group)
    ):
        for factor in group:
            search.did_not_repeat(factor)
    elif len(group) > 1:
        search.unexplained = True
        for factor in group:
            search.cannot_try(factor, "it changes the output only together with other factors")
    else:
        search.accuse(factor, key, _proof(search, factor.lever, key))
        worth_narrowing = search.stress or factor.name not in search.case.tolerate
        if worth_narrowing and not _find_sites(search, factor, variant) and factor.variables:
            _find_variables(search, factor, variant, factor.variables(variant))


def _is_confirmed(search: Search, trial: Trial, *, exactly: bool) -> bool:
    """Repeat a finding. If only two outputs were ever seen, chance could fake it: repeat more."""
    seen = {key: search.case.seen.get(key) for key in search.control.rows}
    two_sided = None in seen.values() or seen in (
        search.control.rows,
        search.runner.one(trial).rows,
    )
    return search.confirms(trial, search.trial(), times=3 if two_sided else 1, exactly=exactly)


def _mends_nothing(search: Search, trial: Trial) -> bool:
    """After a mismatch: whether this release brings back none of the baseline's rows."""
    case, rows = search.case, search.runner.one(trial).rows
    differing = [key for key, row in search.control.rows.items() if case.expected.get(key) != row]
    return not search.stress and not any(rows[key] == case.expected.get(key) for key in differing)


def _proof(search: Search, lever: str, key: Key) -> str:
    agree = f"with every factor pinned, {search.agreeing} runs agree"
    return f"{agree}; {lever} alone changes {search.name(key)}"


def _find_sites(search: Search, factor: Factor, variant: int) -> bool:
    phases = _touched(search, factor)
    by_line: dict[Line, list[Site]] = {}
    for site in phases:
        by_line.setdefault(site.lines[0], []).append(site)

    def at(sites: Iterable[Site]) -> Trial:
        chosen = tuple(sorted(sites, key=Site.dumps))
        if len(chosen) == len(phases) and not factor.variables:
            return _releasing(search, [factor], variant)
        return search.trial(release=((factor.name, variant),), sites=chosen)

    def on(lines: Iterable[Line]) -> Trial:
        return at(site for line in lines for site in by_line[line])

    def differ(groups: list[list[Line]]) -> list[bool]:
        return _worth_splitting(search, [on(group) for group in groups])

    def reproduces(sites: list[Site]) -> bool:
        return search.moves(search.runner.one(at(sites))) is not None

    if not by_line or not differ([list(by_line)])[0]:
        return False
    found = culprits(list(by_line), differ, lambda line: max(phases[s] for s in by_line[line]))
    single = (group[0] for group in found if len(group) == 1 and reproduces(by_line[group[0]]))
    lines = list(islice(single, _MOST_SITES))
    lines = _without_bystanders(search, lines, lambda line: on(by_line.keys() - {line}))
    if not lines:
        return False

    def report(sites: list[Site]) -> None:
        keys = [search.moves(search.runner.one(on([line]))) for line in lines]
        key = next(key for key in search.control.rows if key in keys)
        named, where = name_sites(sites, search.case.root)
        summary = (factor.summaries or {}).get(sites[0].verb, factor.summary)
        proof = _proof(search, f"{factor.lever} there", key)
        search.accuse(factor, key, proof, sites=named, where=where, summary=summary)

    def way_to(line: Line) -> Site:
        ways: dict[object, list[Site]] = {}  # Grouped by how a report would name them.
        for site in sorted(by_line[line], key=phases.__getitem__, reverse=True):
            ways.setdefault(name_sites([site], search.case.root), []).append(site)
        return smallest(list(ways.values()), lambda few: reproduces([*chain(*few)]))[-1][0]

    # Report the lines at once, in case time runs out in the search for their guilty callers.
    report([Site(by_line[line][0].verb, (line,)) for line in lines])
    report([way_to(line) for line in lines])
    return True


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


def _find_variables(search: Search, factor: Factor, variant: int, variables: Variables) -> None:
    def setting(names: list[str]) -> Key | None:
        trial = _releasing(search, [factor], variant)
        env = _with_variables(search, {name: variables[name] for name in sorted(names)})
        return search.moves(
            search.runner.one(trial if len(names) == len(variables) else replace(trial, env=env))
        )

    names = smallest(list(variables), lambda names: setting(names) is not None)
    if (key := setting(names)) is not None:
        words = [f"{n}={quote(v)}" if (v := variables[n]) else f"unsetting {n}" for n in names]
        search.accuse(factor, key, _proof(search, listed(words), key))
