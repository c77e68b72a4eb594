"""Explains a change from an old baseline: recovers the old content, and diffs it with today's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from .._baseline.extent import Comparison, Key
from .._baseline.model import Baseline
from .._baseline.store import Store
from .._changes.diff import Diff
from .._changes.noise import Noise, noise_in
from .._changes.scene import Scene
from .._changes.unfold import view
from .._remark import Remark, remark
from .._rerun.git import last_change
from .._rerun.messages import Conditions, Contents, Failed
from .._rerun.rerunner import Rerunner
from .._rerun.revision import Revision
from .._sources.scan import Scan
from .._sources.source import Source
from .repeats.model import Original, Repeatability
from .stored import is_genuine, stored_content

_LATER = 40  # So many differing keys, past those of the diff, show whether noise grows.


@dataclass(frozen=True)
class Change:
    """The baseline may be the check's own, one that a capture replaces, or a revision's."""

    source: Source
    old: Baseline
    scanned: Scan
    comparison: Comparison

    @property
    def keys(self) -> tuple[list[Key], list[Key]]:
        """Return the keys that the diff covers, and some later ones."""
        cut, keys = self.source.extent.most_diffed, self.comparison.keys
        first, later = (
            [key for key in part if key in self.scanned.contents and self.old.has_content(key)]
            for part in (keys[:cut], keys[cut:])
        )
        return first, later[-_LATER:]


@dataclass(frozen=True)
class OldContent:
    packed: Mapping[Key, bytes]
    remarks: tuple[Remark, ...] = ()  # They say why some is lacking.


@dataclass(frozen=True)
class Explanation:
    """All that the reports say about a change."""

    comparison: Comparison | None  # None if the two sides are not of the same world.
    diff: Diff | None = None
    noise: Noise | None = None
    remarks: tuple[Remark, ...] = ()
    revision: str = ""  # The old baseline is that of this revision.


def old_content(
    change: Change,
    store: Store | None,
    revision: Revision | None,
    rerunner: Rerunner | None,
    *,
    in_order: bool,
    file: Path | None,
) -> OldContent:
    """Gather the old content. If some is lacking, suggest the commit that last changed `file`."""
    keys, later = change.keys
    packed = stored_content(change.source, store, change.old, [*keys, *later])
    if not (lacking := [key for key in keys if key not in packed]):
        return OldContent(packed)
    remarks: list[Remark] = [remark("partly stored" if packed else "not stored")]
    if revision is not None and rerunner is not None:
        made, why = _regenerate(change, [*lacking, *later], revision, rerunner, in_order)
        if (packed := packed | made).keys() >= set(lacking):
            return OldContent(packed)
        remarks = [why, remark("no untracked files")]
    if file is not None and (commit := last_change(file)) != (revision and revision.name):
        remarks += [remark("to regenerate"), remark("against command", revision=commit)]
    return OldContent(packed, tuple(remarks))


def _regenerate(
    change: Change, keys: Sequence[Key], revision: Revision, rerunner: Rerunner, in_order: bool
) -> tuple[dict[Key, bytes], Remark]:
    """Return the genuine content that the revision gives, and why it may not be all."""
    if isinstance(tree := revision.tree, Failed):
        return {}, remark("revision failed", revision=revision.name, why=tree.reason)
    if not Path(tree.move(rerunner.target.test.file)).exists():
        return {}, remark("no such test there", revision=revision.name)
    (made,) = rerunner.run((Conditions(tree=tree), Contents(tuple(keys), in_order)))
    if isinstance(made, Failed):
        return {}, remark("revision failed", revision=revision.name, why=made.reason)
    packed = {output.key: output.content or b"" for output in made}
    sound = {
        k: data for k, data in packed.items() if is_genuine(change.source, change.old, k, data)
    }
    return sound, remark("revision differs", revision=revision.name)


def explain_change(
    change: Change, old: OldContent, store: Store | None
) -> tuple[Explanation, Scene | None]:
    comparison, remarks = change.comparison, list(old.remarks)
    keys, later = change.keys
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
    scene = Scene(
        source.captions,
        frozenset(map(window.__getitem__, differing)),
        around | before,
        around | after,
    )
    return source.scene(_showing(diff, source, scene), first, scanned.layout)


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
    return replace(
        scene, first=next(iter(diff.sample), None), changes=diff.sample, atol=source.rules.atol
    )
