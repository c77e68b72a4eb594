"""Tells renamed, added or removed attributes from changed values, in a mismatch of objects.

It does so by hashing today's objects under the old names of their attributes.
"""

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any, NamedTuple

from .._baseline.baseline import Baseline
from .._baseline.comparison import compare
from .._baseline.extent import Comparison, Divergence, Key
from .._changes.rebuild import with_same_digest
from .._changes.renamings import Relayout, guess, shapes
from .._changes.unfold import unpacked
from .._hashing.values.attributes import field_names, slots
from .._rerun.jobs import Rescan
from .._sources.scanning import Scan
from .._sources.source import Source
from .findings import LayoutChange

_SAMPLES = 5
_ROUNDS = 4  # A class that appears late in a run is met only once the earlier ones are settled.
Fetch = Callable[[Sequence[Key]], Mapping[Key, bytes]]
Rescanner = Callable[[Rescan], Scan | None]  # It does the job here or in a child, or fails.


class Relaid(NamedTuple):
    """The result of comparing output with its baseline again, under the old names of attributes.

    Attributes that were added to or removed from the hashed objects are left out.
    """

    layout: LayoutChange
    scanned: Scan
    comparison: Comparison
    old: Mapping[Key, bytes]  # The content of the keys that `scanned` has kept.


def relaid(
    source: Source,
    old: Baseline,
    scanned: Scan,
    keys: Sequence[Key],
    fetch: Fetch,
    rescan: Rescanner,
) -> Relaid | None:
    """Compare an output with the baseline `old` again, allowing for changed attribute names.

    Attributes may have been renamed, added or removed. `keys` are the chunks or ticks that differ.
    `fetch` gets their old content, and `rescan` runs the code again. Returns the new comparison, or
    None if the first key's objects show no such change, or the rerun fails.
    """
    pairs = [(packed, scanned.contents[key]) for key, packed in fetch(keys).items()]
    if not pairs or shapes(unpacked(pairs[0][0])) == shapes(unpacked(pairs[0][1])):
        return None
    # Where the rows agree, an object may show that its class does not always have an attribute.
    agreeing = [k for k in old.extent.in_order() if old.get(k) == scanned.baseline.get(k)]
    spread = agreeing[:: -(len(agreeing) // _SAMPLES + 1)]
    unchanged = [(packed, packed) for packed in fetch([k for k in spread if old.get(k)]).values()]
    samples = [pairs[0], *pairs[: 0 : -(len(pairs) // _SAMPLES + 1)], *unchanged]
    relayout, found = Relayout().joined(guess(samples, _lies_on_class)), None
    if not relayout.renamings:
        return None
    for _ in range(_ROUNDS):
        found = _under(relayout, source, old, fetch, rescan)
        if found is None or (key := next(iter(found.old), None)) is None:
            break
        pair = found.old[key], found.scanned.contents[key]
        if relayout == (relayout := relayout.joined(guess([pair, *unchanged], _lies_on_class))):
            break
    return found


def _under(
    relayout: Relayout, source: Source, old: Baseline, fetch: Fetch, rescan: Rescanner
) -> Relaid | None:
    def trimmed(packed: bytes) -> Any:
        return with_same_digest(unpacked(packed), relayout.without_removed)

    job = Rescan(old, relayout.as_before, known=source.known)
    if (scanned := rescan(job)) is None:
        return None
    new, unchecked = scanned.baseline, 0
    comparison = compare(old, new)
    if relayout.removed:
        # The old rows cover what today's objects lack, so the old content has to stand in for them.
        keys = [key for key in comparison.keys if old.has_content(key) and new.has_content(key)]
        stored, old = fetch(keys), replace(old, rows=deepcopy(old.rows))
        for key in keys:
            if key not in stored:
                unchecked += 1
            if key not in stored or source.gives_row(trimmed(stored[key]), new, key):
                old.rows[old.extent.slot(key)] = new[key]
        comparison = compare(old, new)._replace(divergence=Divergence(), ends=comparison.ends)
        if comparison.keys and comparison.keys[0] not in scanned.contents:
            scanned = rescan(replace(job, expected=old)) or scanned
    contents = dict(fetch([key for key in comparison.keys if key in scanned.contents]))
    if relayout.removed:
        contents = {key: source.repacked(trimmed(packed)) for key, packed in contents.items()}
    layout = LayoutChange(relayout.renamings, bool(comparison.keys or comparison.ends), unchecked)
    return Relaid(layout, scanned, comparison, contents)


def _lies_on_class(owner: str, name: str) -> bool:
    """Tell whether a loaded class named `owner` has a class-level default for attribute `name`."""
    todo: list[type] = [object]
    while todo:
        todo += type.__subclasses__(kind := todo.pop())
        if kind.__name__ == owner and any(name in vars(base) for base in kind.__mro__):
            # Every instance holds its own value of these, although the class names them.
            own = (*slots(kind), *field_names(kind), *getattr(kind, "_fields", ()))
            if name not in own:
                return True
    return False
