"""Keeps the hashing rules of baselines from before `goldenhash v4`, and of the Iris format.

Such a file leaves some content out, and before version 3 it has wider buckets for floats. It is
verified by those rules until a capture upgrades it. The encoders learn which rules hold from
`Rules.older` and `Rules.before_v4`. They note what each version changed in `Seen.tightened` and
`Seen.new_in_v4`.
"""

from collections.abc import Iterator
from dataclasses import replace

from .._baseline.baseline import VERSIONS, Baseline
from .._hashing.rules import Rules, Seen
from .._remark import Remark, remark
from .edges import KnownRows


def edition_of(baseline: Baseline) -> KnownRows:
    """Return the baseline's format version and `cover=` sample, in a `KnownRows` of no digests."""
    chosen = tuple(baseline.extent) if baseline.extent.cover else ()
    return KnownRows(version=baseline.version, chosen=chosen)


def rules_for(rules: Rules, known: KnownRows, format: str) -> Rules:
    """Return `rules`, set to hash as version `known.version` of the file format `format` did."""
    version = min(known.version, VERSIONS[format])
    older, before_v4 = version < 3, version < 4
    if (older, before_v4) == (rules.older, rules.before_v4):
        return rules
    return replace(rules, older=older, before_v4=before_v4)


def versions_of(format: str, known: KnownRows, seen: Seen) -> tuple[int, int]:
    """Return `version` and `since` for a new run's baseline in the file format `format`.

    `version` is the format version by whose rules it was hashed. `since` is the oldest version that
    gives the same digests for the kinds of content in `seen`.
    """
    version = min(known.version, VERSIONS[format])
    changed = [at for at, names in _changes(seen).items() if names and at <= version]
    return version, max(changed, default=1)


def is_current(baseline: Baseline) -> bool:
    """Tell whether the baseline is in the newest version of its file format."""
    return baseline.version == VERSIONS[baseline.format]


def tightens(old: Baseline, new: Baseline) -> bool:
    """Tell whether hashing has changed, since `old`'s format version, for content in `new`.

    If so, the digests of the two baselines may differ even though the output is the same.
    """
    return new.since > old.version


def loose_parts(baseline: Baseline, seen: Seen) -> list[str]:
    """Return the kinds of content, such as "floats", that a newer format would hash more strictly.

    Only kinds that hashing met, as noted in `seen`, count. A current baseline gives none.
    """
    if is_current(baseline):
        return []
    names = {name for at, new in _changes(seen).items() if at > baseline.version for name in new}
    return ["floats" if name == "atol" else name for name in sorted(names)]


def remarks(
    old: Baseline, seen: Seen, *, is_match: bool, as_before: Baseline | None
) -> Iterator[Remark]:
    """Yield notes for the user if the baseline `old` has a format that hashes content loosely.

    `seen` has the kinds of content that hashing met. One note is given if the check matched `old`
    (`is_match`). Another is given if a capture changes only the rules: `as_before`, the present
    output hashed by the old rules, equals `old`.
    """
    if not (what := loose_parts(old, seen)):
        return
    if as_before is not None and as_before.rows == old.rows:
        yield remark("tightened", what=what)
    if is_match:
        yield remark("older file", what=what)


def _changes(seen: Seen) -> dict[int, set[str]]:
    """Map each format version to the kinds of content in `seen` that it hashes in a new way."""
    return {3: seen.tightened, 4: seen.new_in_v4}
