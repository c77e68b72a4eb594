"""What two baselines disagree on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from .extent import Key, Region
from .model import Baseline, DigestRows
from .states import stages, unword

# What a world's identity lacks until its first chunk has been seen.
FROM_OUTPUT = ("height", "layers")


@dataclass(frozen=True)
class Divergence:
    """Where two rows of one tick part."""

    system: str | None = None
    fields: tuple[str, ...] = ()
    systems: tuple[tuple[str, ...], tuple[str, ...]] | None = None  # Old and new, if they differ.


@dataclass(frozen=True)
class Comparison:
    keys: Sequence[Key]  # Those that differ: chunks nearest first, ticks in order.
    total: int
    region: Region | None = None
    layers: Mapping[str, int] = field(default_factory=dict)  # How many chunks differ in each.
    last_equal: int | None = None  # The last hashed tick before the first that differs.
    divergence: Divergence = Divergence()


def conflicts(
    old: Baseline, identity: Mapping[str, str], unknown: Sequence[str] = ()
) -> list[tuple[str, str, str]]:
    """The parts of the identity that differ, each with the old and the new value."""
    skipped = {*unknown, *(("name", "seed", "height") if old.headerless else ())}
    return [
        (key, old.identity.get(key, "none"), identity.get(key, "none"))
        for key in {**identity, **old.identity}
        if key not in skipped and old.identity.get(key) != identity.get(key)
    ]


def drift(old: Baseline, new: Baseline) -> list[tuple[str, str, str]]:
    """The provenance that differs. The owning test is bookkeeping and says nothing of output."""
    keys = [key for key in {**new.provenance, **old.provenance} if key != "test"]
    if old.format == "iris":
        keys = [key for key in keys if key in old.provenance and key in new.provenance]
    return [
        (key, old.provenance.get(key, "none"), new.provenance.get(key, "none"))
        for key in keys
        if old.provenance.get(key) != new.provenance.get(key)
    ]


def compare(old: Baseline, new: Baseline) -> Comparison:
    """For baselines of one format and identity."""
    if isinstance(old.extent, Region):
        names = layer_names(old)
        unequal = (_words(old, len(names)) != _words(new, len(names))).any(axis=2)
        chunks = old.extent.nearest_first(np.flatnonzero(unequal.any(axis=1)))
        counts = dict(zip(names, unequal.sum(axis=0).tolist(), strict=True))
        return Comparison(chunks, len(old), old.extent, counts)
    keys = [key for key in old if old[key] != new[key]]
    if not keys:
        return Comparison(keys, len(old))
    (tick,) = keys[0]
    last_equal = (tick - 1) // old.extent.every * old.extent.every if tick else None
    where = diverge(old[keys[0]], new[keys[0]], contiguous=last_equal == tick - 1)
    return Comparison(keys, len(old), last_equal=last_equal, divergence=where)


def diverge(old_row: str, new_row: str, *, contiguous: bool) -> Divergence:
    """`contiguous` says that the tick before was hashed too, and was equal."""
    old, new = stages(old_row), stages(new_row)
    names = tuple(s.system or "" for s in old), tuple(s.system or "" for s in new)
    if names[0] != names[1]:
        # Stages no longer line up, so only the ends of the tick can be compared.
        return Divergence(None, unequal_fields(old[-1].fields, new[-1].fields), names)
    for index, (before, after) in enumerate(zip(old, new, strict=True)):
        if before.fields != after.fields:
            # After unhashed ticks, the first system may only have inherited the difference.
            system = after.system if contiguous or index else None
            return Divergence(system, unequal_fields(before.fields, after.fields))
    return Divergence()


def unequal_fields(old: Mapping[str, str], new: Mapping[str, str]) -> tuple[str, ...]:
    return tuple(sorted(name for name in {*old, *new} if name and old.get(name) != new.get(name)))


def layer_names(baseline: Baseline) -> list[str]:
    return [unword(word) for word in baseline.identity["layers"].split()]


def _words(baseline: Baseline, layers: int) -> np.typing.NDArray[np.uint64]:
    assert isinstance(baseline.rows, DigestRows)
    return np.frombuffer(baseline.rows.data, np.uint64).reshape(-1, layers, 4)
