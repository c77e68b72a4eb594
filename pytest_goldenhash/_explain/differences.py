"""Diffs old content with new, and lays both out for the pictures."""

from collections.abc import Sequence
from dataclasses import replace

from .._baseline.extent import Key
from .._baseline.store import Store
from .._changes.diff import Diff
from .._changes.noise import noise_in
from .._changes.scene import Scene
from .._changes.unfold import view
from .._remark import remark
from .._sources.source import Source
from .change import Change, Explanation, OldContent
from .old_content import keys_to_compare
from .repeats.model import Original, Repeatability
from .stored import stored_content


def explain_change(
    change: Change, old: OldContent, store: Store | None
) -> tuple[Explanation, Scene | None]:
    comparison, remarks = change.comparison, list(old.remarks)
    keys, later = keys_to_compare(change)
    near = next((key for key in later if key in old.packed), None)
    if near is not None and not old.packed.keys() & set(keys):
        keys, remarks = [near], [remark("nearest stored", key=near), *remarks]
    diff = _diff(change, old, keys)
    noise = noise_in(diff, diff) if diff.layers else None
    if noise and noise.starts_small and later:
        noise = noise_in(diff, _diff(change, old, [*keys, *later]))
    if noise and comparison.ends:
        noise = replace(noise, stays_small=False)
    if change.source.extent.any_order and 0 < diff.compared < len(comparison.keys):
        remarks.append(remark("partial diff", compared=diff.compared))
    if diff.compared and not diff.layers:
        remarks.append(remark("same at the tick's end"))
    scene = _scene(change, old, store, keys[0], diff) if keys else None
    return Explanation(comparison, diff if diff.layers else None, noise, tuple(remarks)), scene


def _diff(change: Change, old: OldContent, keys: Sequence[Key]) -> Diff:
    diff, scanned, lead = Diff(), change.scanned, change.comparison.divergence.fields
    for key in (key for key in keys if key in old.packed):
        sides = view(old.packed[key]), view(scanned.contents[key])
        change.source.add_changes(diff, key, sides, scanned.layout, lead)
    return diff


def _scene(change: Change, old: OldContent, store: Store | None, first: Key, diff: Diff) -> Scene:
    source, scanned = change.source, change.scanned
    window, new = source.window(first), scanned.baseline
    same = [key for key in window if change.old[key] == new[key]]
    shared = stored_content(source, store, change.old, same)
    shared = shared or stored_content(source, store, new, same)
    differing = window.keys() - same
    around, before, after = (
        {window[key]: source.layers(view(side[key])) for key in chosen if key in side}
        for side, chosen in ((shared, same), (old.packed, differing), (scanned.contents, differing))
    )
    marked = frozenset(window[key] for key in differing)
    scene = _showing(diff, source, Scene(source.captions, marked, around | before, around | after))
    return source.scene(scene, first, scanned.layout)


def scene_of_two_runs(original: Original, found: Repeatability) -> Scene | None:
    """Lay out the first two outputs that differed."""
    source, key = original.source, found.key
    for repeat in found.repeats:
        if key is not None and repeat.diff and repeat.diff.sample:
            place = source.window(key)[key]
            one, other = ({place: source.layers(view(side))} for side in repeat.sides)
            scene = Scene(source.captions, frozenset([place]), one, other)
            scene = replace(_showing(repeat.diff, source, scene), sides=("One run", "Another"))
            return source.scene(scene, key, original.scanned.layout)
    return None


def _showing(diff: Diff, source: Source, scene: Scene) -> Scene:
    first = next(iter(diff.sample), None)
    return replace(scene, first=first, changes=diff.sample, atol=source.rules.atol)
