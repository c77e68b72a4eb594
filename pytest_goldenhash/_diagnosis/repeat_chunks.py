"""Do chunks, or the maps of seeds, repeat when generated again, and in another order?"""

from collections.abc import Sequence
from dataclasses import replace

from .._baseline.extent import Key
from .._sources.source import Aborted, Output, always
from .repeatability import Repeatability, Reruns

_CORE, _SPREAD = 9, 16


def before_capture(reruns: Reruns) -> None:
    """Regenerate a sample backwards on a fresh generator."""
    extent, baseline = reruns.source.extent, reruns.scanned.baseline
    keys = extent.in_order()
    # Neighbours show carry-over across borders; the spread shows what builds up over a scan.
    spread = range(len(keys) - 1, _CORE - 1, -max(1, -(-(len(keys) - _CORE) // _SPREAD)))
    sample = [*(keys[i] for i in spread), *reversed(keys[:_CORE])]
    try:
        with reruns.source.serial().open() as instance:
            moved = [o.key for o in instance.produce(sample) if o.row != baseline[o.key]][::-1]
            if not moved:
                return
            summary = (
                f"{len(moved)} of {len(sample)} sampled {extent.unit}s differ when generated "
                f"again, first {extent.describe(moved[0])}"
            )
            reruns.found = Repeatability(moved[0], varied=True, suspects=moved, summary=summary)
            twice = list(instance.produce([moved[0]] * 2, always))
    except Aborted as error:
        message = f"{error.message} (when generated again, in another order)"
        raise Aborted(message, error.details, error.key) from error
    reruns.other_order = sample
    _compare(reruns, moved[0], twice)


def after_mismatch(reruns: Reruns, key: Key) -> None:
    if isinstance(twice := reruns.scanned.asked_again, BaseException):
        raise twice
    reruns.found, reruns.other_order = Repeatability(key, suspects=[key]), [key]
    _compare(reruns, key, twice)


def _compare(reruns: Reruns, key: Key, twice: Sequence[Output]) -> None:
    """`twice` is the chunk as a generator that has been in use gave it two times in a row."""
    with reruns.source.serial().open() as instance:
        (alone,) = instance.produce([key], always)
    original = reruns.original(key)
    # If the scan kept no content, another instance can show how this one differs.
    stands_in = original.content is None and alone.row not in (original.row, twice[0].row)
    repeat = reruns.compared("repeat-generation", *twice)
    fresh = reruns.compared("fresh state", twice[0] if stands_in else original, alone)
    if repeat.stable and fresh.stable and twice[0].row != original.row:
        repeat = reruns.compared("repeat-generation", original, twice[0])
        reruns.note(f"code that has been in use gives this {reruns.source.extent.unit} differently")
    varied = reruns.found.varied or not (repeat.stable and fresh.stable)
    reruns.found = replace(reruns.found, repeat=repeat, fresh=fresh, varied=varied)
    reruns.content = original.content or alone.content
