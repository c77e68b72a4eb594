"""Turns the evidence of a search's best round into its findings."""

from collections.abc import Iterator

from ..._remark import Remark, remark
from ..._runtimes.lever import FACTORS, factor_of
from ..._runtimes.pins.frames import is_own
from ..._runtimes.pins.pinning import SETS
from ..._runtimes.runtime import LEVERS
from ..findings import Cause, Findings
from .evidence import Evidence, Probing, untried
from .round import Round
from .site_names import name_line

# These too make runs in one process differ, which can look like `order` or `threads`.
_MIMICS = {"order", "shared-state", "uninitialized", "threads", "gc", "impure-call"}


def conclude(round: Round) -> Findings:
    case, found = round.case, sum(_unpinned(round), round.found)
    causes = _known(round, found) | dict(found.causes)
    if found.unexplained and {cause.factor for cause in causes.values()} <= case.tolerate:
        # Something else varies too. Listing only tolerated causes would let the check pass.
        found, causes = sum((untried(name, "not the whole story") for name in causes), found), {}
    blamed = {cause.factor for cause in causes.values()}
    varies = found.unexplained or blamed - case.tolerate or (case.varied and not causes)
    left_out = LEVERS.keys() - {lever.name for lever in round.levers}
    others = [name for name in FACTORS if name not in {*blamed, *left_out, "impure-call"}]
    possible = [name for name in others if name not in found.untried]
    cleared = tuple(name for name in possible if name in found.tried)
    reasons = [
        (n, found.untried[n]) for n in sorted(found.untried, key=_rank) if factor_of(n) in others
    ]
    gaps = [(v.factor, gap) for v in round.levers if v.factor in cleared for gap in v.gaps()]
    leads = (name_line(site.lines[0], case.root) for site in found.leads or ())
    return Findings(
        causes=tuple(causes[name] for name in sorted(causes, key=_rank)),
        reproducible=False if varies else found.reproducible or None,
        cleared=cleared,
        unreached=tuple(name for name in possible if name not in cleared),
        untried=(*reasons, *gaps),
        leads=tuple(dict.fromkeys(leads)),
        remarks=tuple(_remarks(round, found, has_cause=bool(causes))),
    )


def _rank(lever: str) -> tuple[int, str]:
    return [*map(str, FACTORS)].index(factor_of(lever)), lever


def _unpinned(round: Round) -> Probing:
    for lever in round.levers:
        if lever.install and not (lever.variables or round.pinning.has(lever.name)):
            yield untried(lever.name, "fails pinned")
    if not round.pinning.has(SETS):
        yield untried("address", "fails with sets pinned")
    yield from (untried(name, "out of reach") for name in round.case.runtime.out_of_reach)


def _remarks(round: Round, found: Evidence, *, has_cause: bool) -> Iterator[Remark]:
    case, pinning = round.case, round.pinning
    if pinning.without or not pinning.on:
        topic = "pins left out" if pinning.on else "all pins left out"
        yield remark(topic, pins=pinning.without, why=round.pin_error)
    yield from found.remarks
    if not has_cause and remark("control varies") in found.untried.values():
        yield remark("cause unknown")
    if not has_cause and found.unexplained and not case.runtime.can_trace:
        yield remark("no lines")
    if not has_cause and case.expected and not case.varied:
        # The baseline may have been captured with these, though we could not show it.
        yield from (remark("bystander", lever=name) for name in sorted(found.bystanders))
        read = [*round.control.early.values(), *round.control.touched.values()]
        if names := {
            s.subject for sites in read for s in sites if s.subject and is_own(s.lines[0][0])
        }:
            yield remark("reads variables", names=sorted(names))
    for name in () if case.stress else sorted(found.broken):  # A stress report lists them anyway.
        yield remark("not tried", lever=name, why=found.untried[name])


def _known(round: Round, found: Evidence) -> dict[str, Cause]:
    """Return the causes proved in this process, without those that another factor explains."""
    mimicked = any(
        factor_of(n) in _MIMICS or (n in LEVERS and LEVERS[n].invents) for n in found.causes
    )

    def is_explained(name: str) -> bool:
        cleared = name in found.tried and name not in found.untried
        return name in ("order", "threads") and mimicked and (cleared or name in found.confounded)

    return {cause.lever: cause for cause in round.case.known if not is_explained(cause.lever)}
