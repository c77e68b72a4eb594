"""Releasing pinned factors: many at once, then one, then one site."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import chain, islice
from shlex import quote

from .._baseline.model import Key
from .bench import Trial
from .factor import Factor, Settings
from .lab import PINNED_SETTINGS, Lab
from .pins.site import Line, Site
from .shrink import culprits, smallest
from .words import listed, name_sites

_MOST_SITES = 4


def release(lab: Lab, factors: Sequence[Factor], variants: Sequence[int]) -> None:
    """Try these variants of each factor that could matter and is not yet a cause."""
    lab.bench.run(*opening_trials(lab, factors, variants))
    for variant in variants:
        if group := _suspects(lab, factors):
            _release_together(lab, group, variant)


def opening_trials(lab: Lab, factors: Sequence[Factor], variants: Sequence[int]) -> list[Trial]:
    """What `release` will need in any case, or every variant when a finding is unlikely."""
    calm = lab.matches_this_process() and not lab.case.varied
    group = _suspects(lab, factors)
    return [_releasing(lab, group, v) for v in (variants if calm else variants[:1]) if group]


def _suspects(lab: Lab, factors: Sequence[Factor]) -> list[Factor]:
    return [f for f in factors if f.name not in lab.causes and (f.settings or _touched(lab, f))]


def _release_together(lab: Lab, factors: list[Factor], variant: int) -> None:
    def stirs(groups: list[list[Factor]]) -> list[bool]:
        return _stir(lab, [_releasing(lab, group, variant) for group in groups])

    def likelihood(factor: Factor) -> int:
        return max(_touched(lab, factor).values(), default=-1)

    if not stirs([factors])[0]:
        return
    last = lab.keys[-1]
    first = lab.moves(lab.bench.one(_releasing(lab, factors, variant)))
    if first is not None and not lab.stress:
        # Shorter runs save the budget. What only shows later is left to the next variant.
        mismatched = () if lab.case.varied else lab.case.suspects[:1]
        last = max({first, *mismatched} & {*lab.keys}, key=lab.keys.index)
    with lab.up_to(last):
        for group in culprits(factors, stirs, likelihood):
            _examine(lab, group, variant)


def _stir(lab: Lab, trials: Sequence[Trial]) -> list[bool]:
    """Which trials are worth splitting. A failure proves nothing, but may hide a finding."""
    return [outcome.rows != lab.control.rows for outcome in lab.bench.run(*trials)]


def _touched(lab: Lab, factor: Factor) -> dict[Site, int]:
    return dict(lab.control.touched.get(factor.name, {}))


def _with_settings(settings: Settings) -> tuple[tuple[str, str | None], ...]:
    return tuple({**dict(PINNED_SETTINGS), **settings}.items())


def _releasing(lab: Lab, factors: Sequence[Factor], variant: int) -> Trial:
    settings: dict[str, str | None] = {}
    for factor in factors:
        settings.update(factor.settings(variant) if factor.settings else {})
    released = tuple(sorted((factor.name, variant) for factor in factors))
    return lab.trial(release=released, env=_with_settings(settings))


def _examine(lab: Lab, group: Sequence[Factor], variant: int) -> None:
    trial = _releasing(lab, group, variant)
    outcome = lab.bench.one(trial)
    key = lab.moves(outcome)
    factor = group[0]
    if outcome.error:
        for factor in group:
            lab.failed(factor, outcome)
    elif key and len(group) == 1 and factor.ubiquitous and _beside_the_point(lab, trial):
        lab.cannot_try(factor, "no variant brought the baseline back")
        note = f"{factor.name} moves the hash too, but no variant brought the baseline back"
        if lab.case.expected and not lab.case.varied and note not in lab.notes:
            lab.notes.append(note)
    elif key is None or not _holds(lab, trial, exactly=all(factor.repeats for factor in group)):
        for factor in group:
            lab.did_not_repeat(factor)
    elif len(group) > 1:
        lab.unexplained = True
        for factor in group:
            lab.cannot_try(factor, "it changes the output only together with other factors")
    else:
        lab.accuse(factor, key, _proof(lab, factor.lever, key))
        worth_narrowing = lab.stress or factor.name not in lab.case.tolerate
        if worth_narrowing and not _find_sites(lab, factor, variant) and factor.settings:
            _find_variables(lab, factor, variant, factor.settings(variant))


def _holds(lab: Lab, trial: Trial, *, exactly: bool) -> bool:
    """Confirm a finding, with more repeats if a coin toss that no pin holds could explain it."""
    seen = {key: lab.case.seen.get(key) for key in lab.control.rows}
    two_sided = None in seen.values() or seen in (lab.control.rows, lab.bench.one(trial).rows)
    return lab.confirms(trial, lab.trial(), times=3 if two_sided else 1, exactly=exactly)


def _beside_the_point(lab: Lab, trial: Trial) -> bool:
    """Whether a mismatch is being explained, and this release mends none of it."""
    case, rows = lab.case, lab.bench.one(trial).rows
    differing = [key for key, row in lab.control.rows.items() if case.expected.get(key) != row]
    return not lab.stress and not any(rows[key] == case.expected.get(key) for key in differing)


def _proof(lab: Lab, lever: str, key: Key) -> str:
    agree = f"with every factor pinned, {lab.agreeing} runs agree"
    return f"{agree}; {lever} alone changes {lab.name(key)}"


def _find_sites(lab: Lab, factor: Factor, variant: int) -> bool:
    phases = _touched(lab, factor)
    by_line: dict[Line, list[Site]] = {}
    for site in phases:
        by_line.setdefault(site.lines[0], []).append(site)

    def at(sites: Iterable[Site]) -> Trial:
        chosen = tuple(sorted(sites, key=Site.dumps))
        if len(chosen) == len(phases) and not factor.settings:
            return _releasing(lab, [factor], variant)
        return lab.trial(release=((factor.name, variant),), sites=chosen)

    def on(lines: Iterable[Line]) -> Trial:
        return at(site for line in lines for site in by_line[line])

    def stirs(groups: list[list[Line]]) -> list[bool]:
        return _stir(lab, [on(group) for group in groups])

    def reproduces(sites: list[Site]) -> bool:
        return lab.moves(lab.bench.one(at(sites))) is not None

    if not by_line or not stirs([list(by_line)])[0]:
        return False
    found = culprits(list(by_line), stirs, lambda line: max(phases[s] for s in by_line[line]))
    single = (group[0] for group in found if len(group) == 1 and reproduces(by_line[group[0]]))
    lines = list(islice(single, _MOST_SITES))
    lines = _without_bystanders(lab, lines, lambda line: on(by_line.keys() - {line}))
    if not lines:
        return False

    def report(sites: list[Site]) -> None:
        keys = [lab.moves(lab.bench.one(on([line]))) for line in lines]
        key = next(key for key in lab.control.rows if key in keys)
        named, where = name_sites(sites, lab.case.root)
        summary = (factor.summaries or {}).get(sites[0].verb, factor.summary)
        proof = _proof(lab, f"{factor.lever} there", key)
        lab.accuse(factor, key, proof, sites=named, where=where, summary=summary)

    def way_to(line: Line) -> Site:
        ways: dict[object, list[Site]] = {}  # Those that a report would not tell apart are one.
        for site in sorted(by_line[line], key=phases.__getitem__, reverse=True):
            ways.setdefault(name_sites([site], lab.case.root), []).append(site)
        return smallest(list(ways.values()), lambda few: reproduces([*chain(*few)]))[-1][0]

    # The lines are reported bare first, in case time runs out while their callers are told apart.
    report([Site(by_line[line][0].verb, (line,)) for line in lines])
    report([way_to(line) for line in lines])
    return True


def _without_bystanders(
    lab: Lab, lines: list[Line], all_but: Callable[[Line], Trial]
) -> list[Line]:
    """Keep one line only, if pinning it alone restores the control.

    Two lines that must agree, such as those that fill and read a table keyed by id(), each move the
    hash when released without the other, yet are harmless together.
    """
    if len(lines) > 1:
        for line, outcome in zip(lines, lab.bench.run(*map(all_but, lines)), strict=True):
            if outcome.rows == lab.control.rows:
                return [line]
    return lines


def _find_variables(lab: Lab, factor: Factor, variant: int, settings: Settings) -> None:
    def setting(names: list[str]) -> Key | None:
        trial = _releasing(lab, [factor], variant)
        env = _with_settings({name: settings[name] for name in sorted(names)})
        return lab.moves(
            lab.bench.one(trial if len(names) == len(settings) else replace(trial, env=env))
        )

    names = smallest(list(settings), lambda names: setting(names) is not None)
    if (key := setting(names)) is not None:
        words = [f"{n}={quote(v)}" if (v := settings[n]) else f"unsetting {n}" for n in names]
        lab.accuse(factor, key, _proof(lab, listed(words), key))
