"""Generates chunks, or the maps of seeds, again and in another order."""

from collections.abc import Sequence
from dataclasses import replace

from ..._baseline.extent import Key
from ..._remark import remark
from ..._sources.source import Aborted, Output, always
from .model import Original, Repeatability

_CORE, _SPREAD = 9, 16


def before_capture(original: Original) -> Repeatability:
    """Regenerate a sample backwards on a fresh generator."""
    extent, baseline = original.source.extent, original.scanned.baseline
    keys = extent.in_order()
    # Neighbours show carry-over across borders; the spread shows what builds up over a scan.
    spread = range(len(keys) - 1, _CORE - 1, -max(1, -(-(len(keys) - _CORE) // _SPREAD)))
    sample = (*(keys[i] for i in spread), *reversed(keys[:_CORE]))
    try:
        with original.source.serial().open() as instance:
            moved = [o.key for o in instance.produce(sample) if o.row != baseline[o.key]][::-1]
            if not moved:
                return Repeatability()
            twice = list(instance.produce([moved[0]] * 2, always))
    except Aborted as error:
        message = f"{error.message} (when generated again, in another order)"
        raise Aborted(message, error.details, error.key) from error
    summary = remark("sample differs", moved=len(moved), sampled=len(sample), key=moved[0])
    found = _compare(original, moved[0], twice)
    return replace(found, varied=True, suspects=tuple(moved), summary=summary, other_order=sample)


def after_mismatch(original: Original, key: Key) -> Repeatability:
    if isinstance(twice := original.scanned.asked_again, BaseException):
        raise twice
    return replace(_compare(original, key, twice), suspects=(key,), other_order=(key,))


def _compare(original: Original, key: Key, twice: Sequence[Output]) -> Repeatability:
    """Compare the scan's chunk with one generated alone, and with `twice` from a used generator."""
    with original.source.serial().open() as instance:
        (alone,) = instance.produce([key], always)
    scanned, found = original.output(key), Repeatability(key)
    # If the scan kept no content, another instance can show how this one differs.
    stands_in = scanned.content is None and alone.row not in (scanned.row, twice[0].row)
    repeat = original.compare("repeat-generation", *twice)
    fresh = original.compare("fresh state", twice[0] if stands_in else scanned, alone)
    if repeat.is_stable and fresh.is_stable and twice[0].row != scanned.row:
        repeat = original.compare("repeat-generation", scanned, twice[0])
        found = found.remarking(remark("differs once in use"))
    varied = not (repeat.is_stable and fresh.is_stable)
    return replace(found, repeats=(repeat, fresh), varied=varied)
