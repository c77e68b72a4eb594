"""Recover what a baseline stood for, and diff it with what the scan got.

Content counts only if it hashes to the baseline's own digest, wherever it came from.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .._baseline.comparison import Comparison, layer_names
from .._baseline.extent import Key, Region
from .._baseline.model import Baseline
from .._changes.diff import Diff
from .._diagnosis.model import ChildError
from .._hashing.encode import digest
from .._hashing.packing import unpack
from .._hashing.wire import Record
from .._result import Scene
from .._sources.layers import SINGLE, layers_row
from .._sources.scan import Scan
from .model import Check, Context

_WINDOW = 8  # The radius of the pictures, in chunks.


@dataclass(frozen=True)
class OldSide:
    diff: Diff | None = None
    scene: Scene | None = None
    notes: Sequence[tuple[str, str]] = ()


def old_side(
    check: Check, context: Context, old: Baseline, scanned: Scan, comparison: Comparison
) -> OldSide:
    world = old.kind == "world"
    keys = [key for key in comparison.keys[: 4096 if world else 1] if key in scanned.contents]
    packed = _stored(context, old, keys)
    notes = []
    if (lacking := [key for key in keys if key not in packed]) and context.revision is not None:
        try:
            made = context.regenerate(lacking)
            packed |= {key: made[key] for key in lacking if _genuine(old, key, made.get(key))}
            reason = "it gives other hashes than the baseline's (or the new code shadows it)"
        except ChildError as error:
            reason = str(error)
        if len(packed) < len(keys):
            notes.append(("old side", f"not to be had from {context.revision}: {reason}"))
    elif lacking:
        command = context.command(["--goldenhash-against=HEAD"], [])
        some = "not in the local store" if not packed else "only partly in the local store"
        notes += [("old side", f"{some}; to regenerate it from git and see what changed:")]
        notes += [("old side", command)]
    min_y = scanned.layout.min_y if scanned.layout else None
    diff = Diff()
    for key in (key for key in keys if key in packed):
        was, now = unpack(packed[key]), unpack(scanned.contents[key])
        if world:
            diff.add_chunk(key, was, now, min_y)
        else:
            root = "state" if old.kind == "simulation" else "value"
            diff.add_state(root, was, now, comparison.divergence.fields)
    if world and 0 < diff.compared < len(comparison.keys):
        notes.append(("note", f"the diff covers {diff.compared:,} of the differing chunks"))
    if diff.compared and not diff.layers:
        notes.append(("note", "the state at the end of that tick is as it was"))
    if not keys:
        return OldSide(notes=notes)
    first = next(iter(diff.sample), None)
    if not isinstance(old.extent, Region):
        only: Key = (0, 0)
        before, after = (
            {only: _fields(unpack(side[keys[0]]))} if side else {}
            for side in (packed, scanned.contents)
        )
        scene = Scene(old.kind, [only], frozenset([only]), before, after, None, first)
        return OldSide(diff if diff.layers else None, scene, notes)
    window = _window(old.extent, keys[0])
    same = [key for key in window if old[key] == scanned.baseline[key]]
    shared = _stored(context, old, same) or _stored(context, scanned.baseline, same)
    around = {key: unpack(content) for key, content in shared.items()}
    differing = frozenset(window).difference(same)
    before, after = (
        around | {key: unpack(side[key]) for key in differing if key in side}
        for side in (packed, scanned.contents)
    )
    scene = Scene("world", window, differing, before, after, min_y, first)
    return OldSide(diff if diff.layers else None, scene, notes)


def _stored(context: Context, baseline: Baseline, keys: Sequence[Key]) -> dict[Key, bytes]:
    if context.store is None:
        return {}
    found = context.store.get(baseline.combined, keys)
    sound = {key: content for key, content in found.items() if _genuine(baseline, key, content)}
    if len(sound) < len(found):
        context.store.discard(baseline.combined)
    return sound


def _genuine(baseline: Baseline, key: Key, packed: bytes | None) -> bool:
    """Packed floats are already rounded, so `decimals` plays no part here."""
    try:
        content, row = unpack(packed or b""), baseline[key]
        if baseline.kind == "world":
            layers = {name: content[name] for name in layer_names(baseline)}
            return len(layers) == len(content) and layers_row(layers, baseline.format, None) == row
        return digest(content) == row.partition(" ")[0]
    except (ValueError, TypeError, LookupError, AttributeError):
        return False


def _window(region: Region, first: Key) -> list[Key]:
    radius = min(region.radius, _WINDOW)
    slack = region.radius - radius
    x, z = (max(c - slack, min(c + slack, at)) for c, at in zip(region.center, first, strict=True))
    return sorted(Region((x, z), radius))


def _fields(content: Any) -> Mapping[str, Any]:
    fields = dict(content.fields) if isinstance(content, Record) else content
    named = isinstance(fields, dict) and all(isinstance(name, str) for name in fields)
    return fields if named else {SINGLE: content}
