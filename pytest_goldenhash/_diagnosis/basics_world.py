"""Quick experiments on a world. They name a factor only when controls rule out chance."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile

from .._baseline.extent import Key, describe
from .._changes.diff import Diff
from .._hashing.packing import unpack
from .._sources.scan import Scan
from .._sources.source import Aborted, Output, always
from .._sources.world import World
from .basics import Basics, Trial
from .model import Cause

_CORE, _SPREAD = 9, 16
_CONTROLS = 3  # Equal runs before an outcome counts as repeatable.
_RACES = 8


def before_capture(world: World, scanned: Scan) -> Basics:
    """Regenerate a sample backwards on a fresh generator."""
    keys = world.keys()
    # Neighbours show carry-over across borders; the spread shows what builds up over a scan.
    spread = range(len(keys) - 1, _CORE - 1, -max(1, -(-(len(keys) - _CORE) // _SPREAD)))
    sample = [*(keys[i] for i in spread), *reversed(keys[:_CORE])]
    try:
        again = world.rows(sample)
    except Aborted as error:
        message = f"{error.message} (when generated again, in another order)"
        raise Aborted(message, error.details, error.key) from error
    moved = [key for key in reversed(sample) if again[key] != scanned.baseline[key]]
    if not moved:
        return Basics()
    key = moved[0]
    summary = (
        f"{len(moved)} of {len(sample)} sampled chunks differ when generated again, "
        f"first {describe('world', key)}"
    )
    found = Basics(key, varied=True, suspects=moved, summary=summary)
    try:
        found = replace(_trials(world, scanned, key), varied=True, suspects=moved, summary=summary)
        if any(world.rows(sample) != again for _ in range(_CONTROLS - 1)):
            return found
        return _attribute(world, scanned, key, found, again[key], "with the scan reversed")
    except Aborted as error:
        return replace(found, notes=(f"generating it again failed: {error}",))


def after_mismatch(
    world: World, scanned: Scan, differing: Sequence[Key], old: Sequence[str]
) -> Basics:
    """`old` holds the baseline's rows for the first few of the `differing` chunks."""
    key = differing[0]
    found = _trials(world, scanned, key)
    if world.threads > 1 and _serial_matches(world, dict(zip(differing, old, strict=False))):
        evidence = (
            f"with threads={world.threads} {describe('world', key)} differs from the baseline; "
            "a serial scan matches it"
        )
        return replace(found, varied=True, causes=(_threads(key, evidence),))
    if not found.varied:
        return found
    if (alone := _repeatable(world, [key])) is None:
        return found
    found = _attribute(world, scanned, key, found, alone, "alone on a fresh generator")
    if not found.causes and _repeatable(world, [key, key]) not in (None, alone):
        evidence = f"{describe('world', key)} always changes when it is asked for a second time"
        return replace(found, causes=(_order(key, evidence),))
    return found


def _trials(world: World, scanned: Scan, key: Key) -> Basics:
    generator = world.used[0] if world.used else world.build()
    first, second = (world.output(generator, key, "") for _ in range(2))
    (alone,) = world.outputs([key], always)
    original = Output(key, scanned.baseline[key], scanned.contents.get(key))
    repeat, fresh = _trial(first, second), _trial(original, alone)
    # Both repeats may agree with each other and yet not with the scan.
    varied = not (repeat.stable and fresh.stable and first.row == original.row)
    notes: tuple[str, ...] = ()
    if varied and repeat.stable and fresh.stable:
        repeat = _trial(original, first)
        notes = ("the scan's generator gives this chunk differently when it is asked again",)
    content = original.content or alone.content
    return Basics(key, repeat, fresh, varied, suspects=[key], notes=notes, content=content)


def _trial(one: Output, other: Output) -> Trial:
    if one.row == other.row or one.content is None or other.content is None:
        return Trial(one.row == other.row)
    assert other.layout is not None
    with suppress(Exception):  # The verdict stands without a diff.
        diff = Diff()
        diff.add_chunk(one.key, unpack(one.content), unpack(other.content), other.layout.min_y)
        return Trial(False, diff)
    return Trial(False)


def _attribute(
    world: World, scanned: Scan, key: Key, found: Basics, other: str, how: str
) -> Basics:
    """`other` is the row that `key` reliably has when it is generated `how`."""
    serial = _repeatable(world, _up_to(world, key))
    where, got = describe("world", key), scanned.baseline[key]
    if serial is None:
        return found
    if serial != other:
        evidence = f"{where} repeats in the scan's order, and repeats {how}, but the two differ"
        return replace(found, causes=(_order(key, evidence),))
    if serial != got and world.threads > 1:
        keys = world.keys()[: max(64, 4 * world.threads)]
        control = world.rows(keys)
        raced = any(world.rows(keys, threads=world.threads) != control for _ in range(_RACES))
        if raced and world.rows(keys) == control:
            evidence = f"serial scans agree, and scans with threads={world.threads} do not"
            return replace(found, causes=(_threads(key, evidence),))
    if serial != got:
        how = "the threaded scan" if world.threads > 1 else "the first scan"
        note = f"serial scans agree on {where}, but {how} got something else"
        return replace(found, notes=(*found.notes, note))
    return found


def _serial_matches(world: World, expected: dict[Key, str]) -> bool:
    keys = _up_to(world, list(expected)[-1])
    return all(expected.items() <= world.rows(keys).items() for _ in range(_CONTROLS - 1))


def _up_to(world: World, last: Key) -> list[Key]:
    return [*takewhile(lambda key: key != last, world.keys()), last]


def _repeatable(world: World, keys: Sequence[Key]) -> str | None:
    """The row of the last key, if fresh runs over `keys` agree on it."""
    row = world.rows(keys)[keys[-1]]
    return row if all(world.rows(keys)[keys[-1]] == row for _ in range(_CONTROLS - 1)) else None


def _order(key: Key, evidence: str) -> Cause:
    return Cause(
        "order",
        "a chunk depends on which chunks were generated before it",
        evidence,
        fix="derive each chunk's randomness and neighbours from the seed and its coordinates alone",
        key=key,
    )


def _threads(key: Key, evidence: str) -> Cause:
    return Cause(
        "threads",
        "the output depends on how threads are scheduled",
        evidence,
        fix="lock what the threads share, or give each its own",
        key=key,
    )
