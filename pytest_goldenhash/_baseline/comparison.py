"""Compares two baselines: the checks' arguments, the recorded environment, and the digests."""

import copy
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import replace

from .baseline import Baseline
from .extent import Comparison, Key
from .states import end_of

# What a world's identity lacks until its first chunk has been seen.
FROM_OUTPUT = ("height", "layers")
CHOSEN = "chosen"  # The part of the identity that lists the keys of a cover.
_LISTS, _MOST_LISTED = (CHOSEN, "chunks", "seeds"), 8


def conflicts(
    old: Baseline, identity: Mapping[str, str], unknown: Sequence[str] = ()
) -> list[tuple[str, str, str]]:
    """Return (name, old value, new value) for each check argument that differs from `old`'s.

    `identity` has the new arguments, such as the seed. Those that `unknown` names are not compared,
    nor are the name, seed and height if `old` has no header. An absent argument reads "none", and a
    long list of chunks or seeds is shortened.
    """
    skipped = set(unknown)
    if old.headerless:
        skipped |= {"name", "seed", "height"}
    return [
        (key, _brief(was, now), _brief(now, was)) if key in _LISTS else (key, was, now)
        for key, was, now in _differences(old.identity, identity, skipped)
    ]


def _brief(listed: str, other: str) -> str:
    """Shorten `listed`, chunks or seeds between spaces, to a phrase with some that `other` lacks.

    A list of up to eight is returned whole.
    """
    words, others = listed.split(), set(other.split())
    if len(words) <= _MOST_LISTED:
        return listed
    own = [word for word in words if word not in others]
    if len(own) > _MOST_LISTED:
        own[_MOST_LISTED:] = ["..."]
    return f"a list with {' '.join(own)}" if own else "a shorter list"


def drift(old: Baseline, new: Baseline) -> list[tuple[str, str, str]]:
    """Return (name, old value, new value) for each differing header line about the environment.

    Such lines record versions, the platform and input files. The test's id is not compared.
    """
    skipped = {"test"}
    if old.format == "iris":
        skipped |= old.provenance.keys() ^ new.provenance
    return _differences(old.provenance, new.provenance, skipped)


def _differences(
    old: Mapping[str, str], new: Mapping[str, str], skipped: Container[str]
) -> list[tuple[str, str, str]]:
    keys = (key for key in {**new, **old} if key not in skipped and old.get(key) != new.get(key))
    return [(key, old.get(key, "none"), new.get(key, "none")) for key in keys]


def compare(old: Baseline, new: Baseline) -> Comparison:
    """Return which chunks, ticks or seeds differ in two baselines of like format and arguments."""
    return old.extent.compare(old.rows, new.rows)


def differ_only_in_keys(one: Baseline, other: Baseline, unknown: Sequence[str] = ()) -> bool:
    """Tell whether two baselines sampled different chunks or seeds, with otherwise equal arguments.

    Only a check with `cover=` takes a sample. Arguments that `unknown` names are not compared.
    """
    return [part for part, _, _ in conflicts(one, other.identity, unknown)] == [CHOSEN]


def keys_gained(old: Baseline, new: Baseline) -> int:
    """Return how many of the chunks or seeds of `new` are not in `old`."""
    return len(set(map(new.extent.label, new)) - set(map(old.extent.label, old)))


def narrowed(baseline: Baseline, keys: Iterable[Key]) -> Baseline:
    """Return a copy of the baseline with only these chunks or seeds, which it must have.

    It works only for a check with `cover=`, whose baseline holds a chosen sample.
    """
    extent = baseline.extent.choosing(keys)
    rows = extent.blank_rows(baseline.rows.layers)
    for slot, key in enumerate(extent):
        rows[slot] = baseline[key]
    identity = {**baseline.identity, **extent.header()}
    return replace(baseline, identity=identity, extent=extent, rows=rows, recorded=None)


def hashed_alike(one: Baseline, other: Baseline) -> bool:
    """Tell whether the two baselines' format versions give equal digests for equal output."""
    return max(one.since, other.since) <= min(one.version, other.version)


def compare_files(old: Baseline, new: Baseline) -> tuple[Comparison, int]:
    """Return the chunks, ticks or seeds whose output surely differs, and a count of doubtful ones.

    Unequal digests are doubtful if the files' hashing rules differ, or if a tolerance rounded the
    floats into other buckets in each file.
    """
    comparison = compare(old, new)
    if not hashed_alike(old, new):
        return Comparison([]), len(comparison.keys)
    sure = copy.deepcopy(new.rows)
    if old.tolerance:
        for key in comparison.keys:
            was, now = old.extent.tokens(old[key]), old.extent.tokens(new[key])
            moved = [part for part in was if was[part] != now.get(part)]
            alike = was.keys() == now.keys() and end_of(old[key]) == end_of(new[key])
            if alike and moved and all(was[part][1] != now[part][1] for part in moved):
                sure[old.extent.slot(key)] = old[key]
    surely = old.extent.compare(old.rows, sure)
    return surely, len(comparison.keys) - len(surely.keys)
