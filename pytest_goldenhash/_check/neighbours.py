"""Compares a check's output with baselines of its name for other variants, seeds or sizes."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from .._baseline import naming
from .._baseline.baseline import Baseline, escape, unescape
from .._baseline.comparison import CHOSEN, conflicts, hashed_alike
from .._baseline.reading import Corrupt, read
from .._remark import Remark, remark
from .._rerun.revision import Revision
from .first_scan import scan_again
from .observation import Observation, Project

_MOST_VARIANTS, _MOST_SIMILAR = 12, 5
_MAY_DIFFER = ("variant", CHOSEN)
KINSHIP = ("kind", "seed", "variant")  # Baselines that differ in these have nothing in common.


def when_missing(observed: Observation, project: Project) -> Iterator[Remark]:
    """Yield hints for a check that has no baseline, from the other baselines of the same name.

    They say whether the output matches the baseline of each other `variant=` (usually a platform),
    and name up to five files for other seeds or sizes.
    """
    for label, same in _variants(observed, project):
        yield remark("equals variant" if same else "differs from variant", label=label)
    path = project.places.golden / observed.check.relative
    own = naming.without_variant(path.name)
    others = [name for name in project.namesakes.of(path) if naming.without_variant(name) != own]
    yield from (remark("similar", name=name) for name in others[:_MOST_SIMILAR])


def when_replaced(observed: Observation, project: Project) -> Iterator[Remark]:
    """Yield a note, when a baseline is replaced, on the check's other baselines that now differ.

    Those are the baselines for other values of `variant=`, which usually names a platform.
    """
    if behind := [label for label, same in _variants(observed, project) if not same]:
        yield remark("variants behind", labels=behind)


def predecessor(observed: Observation, place: Project | Revision) -> Baseline | None:
    """Return the baseline that the same test captured with another size or range, or None.

    Its kind, `seed` and `variant` must be the check's, but its chunks, ticks or `seeds` may differ.
    `place` says where to look: in the project's folder of baselines, or at a git revision.
    """
    found: Iterator[Baseline | None]
    if isinstance(place, Revision):
        found = place.namesakes(observed.check.relative)
    else:
        path = place.places.golden / observed.check.relative
        found = (read(path.with_name(name)) for name in place.namesakes.of(path))
    now = observed.original.rows.identity
    owner = observed.subject.places.owner(observed.context.nodeid)
    with suppress(Corrupt):
        for other in filter(None, islice(found, _MOST_VARIANTS)):
            alike = all(other.identity.get(part) == now.get(part) for part in KINSHIP)
            if alike and other.provenance.get("test") == escape(owner):
                return other
    return None


def _variants(observed: Observation, project: Project) -> Iterator[tuple[str, bool]]:
    """Yield each other `variant=` that has a baseline, and whether today's output matches that."""
    path, new = project.places.golden / observed.check.relative, observed.original.rows
    own = naming.without_variant(path.name)
    names = [name for name in project.namesakes.of(path) if naming.without_variant(name) == own]
    for name in [name for name in names if name != path.name][:_MOST_VARIANTS]:
        try:
            other = read(path.with_name(name))
        except Corrupt:
            continue
        if other is not None:
            alike = other.format == new.format and not conflicts(other, new.identity, _MAY_DIFFER)
            label = unescape(other.identity.get("variant", "(no variant)"))
            yield label, alike and _matches(observed, other)


def _matches(observed: Observation, other: Baseline) -> bool:
    """Tell whether today's output matches the baseline `other`.

    The user's code is rerun if there is a tolerance, or `other` has other keys or hashing rules.
    """
    source, new = observed.original.source, observed.original.rows
    is_alike = hashed_alike(other, new) and other.extent == new.extent
    if source.rules.tolerance is not None or not is_alike:
        new = scan_again(source.held_to(other), observed.check.name).baseline
    return other.rows == new.rows
