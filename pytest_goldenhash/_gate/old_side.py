"""Recover what a baseline stood for, and diff it with what the scan got.

Content counts only if it hashes to the baseline's own digest, wherever it came from.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from .._baseline.extent import Comparison, Key, Row
from .._baseline.model import Baseline
from .._baseline.store import Store
from .._changes.diff import Diff
from .._changes.noise import Noise, noise_in
from .._changes.scene import Scene
from .._changes.unfold import view
from .._diagnosis.model import ChildError
from .._diagnosis.repeatability import Reruns
from .._hashing.packing import unpack
from .._sources.scan import Scan
from .._sources.source import Source
from .model import Check, Context

_LATER = 40  # Differing keys, past those of the diff, that show whether noise grows.
_UNTRACKED = "the copy has no untracked files; the ini key goldenhash_setup can build them"


@dataclass(frozen=True)
class OldSide:
    diff: Diff | None = None
    scene: Scene | None = None
    notes: Sequence[Row] = ()
    noise: Noise | None = None


def old_side(
    check: Check, context: Context, old: Baseline, scanned: Scan, comparison: Comparison
) -> OldSide:
    source, extent = check.source, check.source.extent
    keys = [k for k in comparison.keys[: extent.most_diffed] if k in scanned.contents]
    keys = [key for key in keys if old.has_content(key)]
    later = [k for k in comparison.keys[extent.most_diffed :] if k in scanned.contents]
    later = [key for key in later[-_LATER:] if old.has_content(key)]
    packed = stored_content(source, context.store, old, [*keys, *later])
    notes = []
    if lacking := [key for key in keys if key not in packed]:
        notes = _regenerate(check, context, old, [*lacking, *later], packed, needed=lacking)
    near = next((key for key in later if key in packed), None)
    if near is not None and not packed.keys() & set(keys):
        shown = f"the values are those of {extent.describe(near)}, the nearest that the store has"
        keys, notes = [near], [("note", shown), *notes]

    def changes(chosen: Sequence[Key]) -> Diff:
        diff = Diff()
        for key in (key for key in chosen if key in packed):
            sides = view(packed[key]), view(scanned.contents[key])
            source.add_changes(diff, key, sides, scanned.layout, comparison.divergence.fields)
        return diff

    diff = changes(keys)
    noise = noise_in(diff, diff) if diff.layers else None
    if noise and noise.starts_small and later:
        noise = noise_in(diff, changes([*keys, *later]))
    if noise and comparison.ends:
        noise = replace(noise, stays_small=False)
    if extent.any_order and 0 < diff.compared < len(comparison.keys):
        notes.append(("note", f"the diff covers {diff.compared:,} of the differing {extent.unit}s"))
    if diff.compared and not diff.layers:
        notes.append(("note", "the state at the end of that tick is as it was"))
    if not keys:
        return OldSide(notes=notes)
    window, new = source.window(keys[0]), scanned.baseline
    same = [key for key in window if old[key] == new[key]]
    shared = stored_content(source, context.store, old, same) or stored_content(
        source, context.store, new, same
    )
    differing = window.keys() - same
    around, before, after = (
        {window[key]: source.layers(view(side[key])) for key in chosen if key in side}
        for side, chosen in ((shared, same), (packed, differing), (scanned.contents, differing))
    )
    marked, first = frozenset(window[key] for key in differing), next(iter(diff.sample), None)
    scene = Scene(
        source.captions,
        marked,
        around | before,
        around | after,
        None,
        first,
        atol=source.rules.atol,
        changes=diff.sample,
    )
    scene = source.scene(scene, keys[0], scanned.layout)
    return OldSide(diff if diff.layers else None, scene, notes, noise)


def _regenerate(
    check: Check,
    context: Context,
    old: Baseline,
    keys: Sequence[Key],
    packed: dict[Key, bytes],
    needed: Sequence[Key],
) -> list[Row]:
    """Add to `packed` what git can give. Returns what to tell the user, if that is not enough."""
    if context.revision is None:
        why = "only partly in the local store" if packed else "not in the local store"
    else:
        try:
            made = context.regenerate(keys)
            packed |= {k: made[k] for k in keys if _genuine(check.source, old, k, made.get(k, b""))}
            reason = "it gives other hashes than the baseline's (or the new code shadows it)"
        except ChildError as error:
            reason = str(error)
        if packed.keys() >= set(needed):
            return []
        why = f"not to be had from {context.revision}: {reason}"
    rows = [] if context.revision is None else [why, _UNTRACKED]
    if (commit := context.captured_in()) not in (None, context.revision):
        lead = "" if rows else f"{why}; "
        rows.append(f"{lead}to regenerate it from git and see what changed:")
        rows.append(context.command([f"--goldenhash-against={commit}"], []))
    return [("old side", row) for row in rows or [why]]


def stored_content(
    source: Source, store: Store | None, baseline: Baseline, keys: Sequence[Key]
) -> dict[Key, bytes]:
    if store is None or not keys:
        return {}
    found = store.get(baseline.combined, keys)
    sound = {key: data for key, data in found.items() if _genuine(source, baseline, key, data)}
    if len(sound) < len(found):
        store.discard(baseline.combined)
    return sound


def _genuine(source: Source, baseline: Baseline, key: Key, packed: bytes) -> bool:
    try:
        return source.gives_row(unpack(packed), baseline, key)
    except (ValueError, TypeError, LookupError, AttributeError):
        return False


def two_runs(source: Source, reruns: Reruns) -> Scene | None:
    """For output that varies: the first two outputs that differed."""
    diffs = (repeat.diff for repeat in reruns.found.repeats if repeat.diff and repeat.diff.sample)
    if reruns.sides is None or (diff := next(diffs, None)) is None:
        return None
    key = reruns.sides[0].key
    place = source.window(key)[key]
    one, other = ({place: source.layers(view(side.content or b""))} for side in reruns.sides)
    scene = Scene(source.captions, frozenset([place]), one, other, None, diff.sample[0])
    scene = replace(
        scene, atol=source.rules.atol, changes=diff.sample, sides=("One run", "Another")
    )
    return source.scene(scene, key, reruns.scanned.layout)
