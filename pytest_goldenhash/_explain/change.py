"""Explains a change from an old baseline: recovers the old content, and diffs it with today's."""

import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from .._baseline.baseline import Baseline
from .._baseline.extent import Comparison, Key
from .._changes import diff as diffs
from .._changes.census import Census, Ground, Survey
from .._changes.diff import Diff
from .._changes.grids import lowest_y
from .._changes.noise import noise_in
from .._changes.scene import Scene, Sides
from .._changes.unfold import view
from .._remark import Remark, remark
from .._rerun.jobs import Contents, Rescan
from .._rerun.messages import Conditions, Failed
from .._rerun.rerunner import Rerunner
from .._rerun.revision import Revision
from .._sources.aborting import Aborted
from .._sources.older_files import edition_of
from .._sources.scanning import Scan
from .._sources.source import Source
from .._system.best_effort import best_effort
from .findings import Explanation, Repeatability, short
from .layout import Fetch, Relaid, Rescanner, relaid
from .original import Original
from .stored import genuine, stored_content

_LATER = 40  # So many differing keys, past those of the diff, show whether noise grows.
_CELLS_SHOWN = 32 << 20  # That is 17 by 17 of Minecraft's chunks, and a few more.


@dataclass(frozen=True)
class Change:
    """A check's output that differs from an old baseline, with the old content found so far.

    The old baseline is the check's own, one that a capture replaces, or that of a git revision.
    """

    original: Original
    comparison: Comparison
    remarks: tuple[Remark, ...] = ()  # They say why some old content is lacking.
    relaid: Relaid | None = None
    # It holds the old content that was asked for so far, with None for what the store lacks.
    known: dict[Key, bytes | None] = field(default_factory=dict)

    @property
    def source(self) -> Source:
        return self.original.source

    @property
    def scanned(self) -> Scan:
        return self.original.scanned

    @property
    def old(self) -> Baseline:
        assert self.original.old is not None
        return self.original.old

    @property
    def keys(self) -> tuple[list[Key], list[Key]]:
        """Return the first differing chunks or ticks, which are diffed, and the last few others.

        The second list shows whether float noise grows. Keys without content are left out.
        """
        cut, keys = self.source.extent.most_diffed, self.comparison.keys
        first, later = (
            [key for key in part if key in self.scanned.contents and self.old.has_content(key)]
            for part in (keys[:cut], keys[cut:])
        )
        return first, later[-_LATER:]

    @property
    def unchanged(self) -> list[Key]:
        """Return the chunks or seeds that match the baseline, or [] for a simulation.

        Only as many as the local cache keeps of one check are considered. A report needs them for
        its totals of each kind of block, and for its pictures.
        """
        extent, differing = self.source.extent, set(self.comparison.keys)
        keys = islice(extent.in_order(), extent.most_stored if extent.adds_up else 0)
        return [key for key in keys if key not in differing]

    def lacks_old_content(self) -> bool:
        """Tell whether the diff needs old output that is not in the local cache."""
        keys, later = self.keys
        is_whole = self.stored([*keys, *later]).keys() >= set(keys)
        return not is_whole or bool(self.relaid and self.relaid.layout.unchecked)

    def stored(self, keys: Iterable[Key]) -> dict[Key, bytes]:
        """Return the packed old output of these chunks or ticks, omitting any that is not known.

        It is read from the local cache, and remembered in `known`.
        """
        new, store, keys = self.original.rows, self.original.store, list(keys)
        asked = [key for key in keys if key not in self.known]
        self.known.update(dict.fromkeys(asked))
        self.known.update(stored_content(self.source, store, self.old, asked))
        same = [key for key in asked if not self.known[key] and self.old.get(key) == new.get(key)]
        self.known.update(stored_content(self.source, store, new, same))
        return {key: packed for key in keys if (packed := self.known[key])}


class OldCode(NamedTuple):
    """An earlier git revision, which can be run to regenerate old content that is not stored."""

    revision: Revision
    rerunner: Rerunner
    in_order: bool  # Chunks depend on those that the scan has before them.

    def regenerate(self, change: Change, keys: Sequence[Key]) -> tuple[dict[Key, bytes], Remark]:
        """Run the old revision in a child process, to get the chunks or ticks `keys` as they were.

        Returns the packed output that has the old baseline's hashes, and a message to show if some
        is missing.
        """
        name = short(self.revision.name)
        if isinstance(tree := self.revision.tree, Failed):
            return {}, remark("revision failed", revision=name, why=tree.reason)
        if not Path(tree.move(self.rerunner.target.test.file)).exists():
            return {}, remark("no such test there", revision=name)
        job = Contents(tuple(keys), self.in_order, known=edition_of(change.old))
        made = self.rerunner.one(job, Conditions(tree=tree))
        if isinstance(made, Failed):
            return {}, remark("revision failed", revision=name, why=made.reason)
        packed = {output.key: output.content or b"" for output in made}
        return genuine(change.source, change.old, packed), remark("revision differs", revision=name)


def with_layout(change: Change) -> Change:
    """Return the change, noting attributes of the hashed objects that were renamed, added or lost.

    To tell those from changed values, this may rerun the user's code under the old names.
    """

    def rescan(job: Rescan) -> Scan | None:
        with suppress(Aborted):
            return job.begin()(change.source)
        return None

    return _relaid(change, change.stored, rescan)


def _relaid(change: Change, fetch: Fetch, rescan: Rescanner) -> Change:
    keys = [key for part in change.keys for key in part]
    with best_effort():
        found = relaid(change.source, change.old, change.scanned, keys, fetch, rescan)
        return replace(change, relaid=found)
    return change


def with_old_content(change: Change, code: OldCode | None, commit: str | None) -> Change:
    """Return the change with its old output, taken from the cache or else regenerated.

    `code` is the old git revision to run for that, or None if there is none. If some output is
    still lacking, the change gets messages that say why, and that suggest comparing with `commit`,
    the baseline's commit.
    """
    if not change.lacks_old_content():
        return change
    keys, later = change.keys
    packed = change.stored([*keys, *later])
    remarks: list[Remark] = [remark("partly stored" if packed else "not stored")]
    if code is not None:

        def fetch(wanted: Sequence[Key]) -> dict[Key, bytes]:
            found = change.stored(wanted)
            if lacking := [key for key in wanted if key not in found]:
                made, why = code.regenerate(change, lacking)
                change.known.update(made)
                has_copy = not isinstance(code.revision.tree, Failed)
                remarks[:] = [why, remark("no untracked files")] if has_copy else [why]
            return change.stored(wanted)

        def rescan(job: Rescan) -> Scan | None:
            return None if isinstance(made := code.rerunner.one(job), Failed) else made

        # An unchanged chunk counts in the census, and shows in the pictures.
        around = change.unchanged if change.source.extent.is_spatial else ()
        if fetch([*keys, *later, *around]).keys() >= set(keys):
            return _relaid(change, fetch, rescan)
    if commit is not None and commit != (code and code.revision.name):
        remarks += [remark("to regenerate"), remark("against command", revision=commit)]
    return replace(change, remarks=tuple(remarks))


def explain_change(change: Change) -> tuple[Explanation, Scene | None]:
    if (found := change.relaid) is None:
        return _explain(change)
    if not found.layout.moved:
        # A diff would show the unchanged value of each attribute that was renamed.
        key = change.keys[0][0]
        sides = _sides(change.original, key, change.known.get(key), change.scanned.contents[key])
        scene = Scene(False, frozenset(), {}, {}, contents=sides)
        return Explanation(change.comparison, remarks=change.remarks, layout=found.layout), scene
    known = dict.fromkeys(found.comparison.keys) | dict(found.old)
    original = replace(change.original, scanned=found.scanned)
    moved = replace(change, original=original, comparison=found.comparison, known=known)
    explanation, shown = _explain(moved)
    if explanation.diff is None and found.old and not found.comparison.ends:
        return _explain(change)  # The names do not account for the difference.
    return explanation._replace(layout=found.layout), shown


def _explain(change: Change) -> tuple[Explanation, Scene | None]:
    comparison, remarks, (keys, later) = change.comparison, change.remarks, change.keys
    old = change.stored([*keys, *later])
    near = next((key for key in later if key in old), None)
    if near is not None and not old.keys() & set(keys):
        keys, remarks = [near], (remark("nearest stored", key=near), *remarks)
    diff = _diff(change, old, keys)
    noise = noise_in(diff, diff) if diff.layers else None
    if noise and noise.starts_small and later:
        noise = noise_in(diff, _diff(change, old, [*keys, *later]))
    if noise and comparison.ends:
        noise = noise._replace(stays_small=False)
    if change.source.extent.any_order and 0 < diff.compared < len(comparison.keys):
        remarks += (remark("partial diff", compared=diff.compared),)
    if diff.compared and not diff.layers:
        remarks += (remark("same at the tick's end"),)
    counted = [*keys, *later] if change.source.extent.adds_up else keys
    census, ground = _survey(change, counted)
    scene = _scene(change, keys[0], diff, ground) if keys else None
    explanation = Explanation(comparison, diff if diff.layers else None, noise, remarks)
    return explanation._replace(census=census, ground=ground), scene


def _diff(change: Change, old: Mapping[Key, bytes], keys: Sequence[Key]) -> Diff:
    diff, scanned, lead = Diff(), change.scanned, change.comparison.divergence.fields
    for key in (key for key in keys if key in old):
        sides = view(old[key]), view(scanned.contents[key])
        change.source.add_changes(diff, key, sides, scanned.layout, lead)
    return diff


def _survey(change: Change, keys: Sequence[Key]) -> tuple[Census | None, Ground | None]:
    source, scanned = change.source, change.scanned
    survey = Survey(source.axes)

    def add(key: Key, *sides: bytes) -> None:
        was = source.layers(view(sides[0]))
        now = was if sides[0] is sides[1] else source.layers(view(sides[1]))
        survey.add(key, was, now, lowest_y(key, now, scanned.layout))

    for key, packed in change.stored(keys).items():
        add(key, packed, scanned.contents[key])
        if not survey.counts:  # Reading the rest would only take time.
            break
    if not survey.counts:
        return None, None
    if survey.census().names or len(keys[0]) == 3:  # An unchanged chunk may hold the ground.
        for key, packed in change.stored(change.unchanged).items():
            add(key, packed, packed)
    return survey.census(), survey.ground()


def _scene(change: Change, first: Key, diff: Diff, ground: Ground | None) -> Scene:
    """Return the data for before-and-after pictures of a change.

    They centre on the largest change in ground height, or else on the chunk or tick `first`.
    """
    contents = change.scanned.contents
    ground = ground if ground and ground.columns and ground.key in contents else None
    middle = ground.key if ground else first
    most = _CELLS_SHOWN // math.prod(change.scanned.layout.size or [4096])
    window = change.source.extent.window(middle, most)
    new = {key: contents.get(key) for key in {*window} & {*change.comparison.keys}}
    scene = _laid_out(change.original, middle, change.stored(window), new, diff)
    extent = change.source.extent
    same = frozenset(extent.place(key) for key in window if key not in new)
    scene = scene._replace(same=same, totals=(len(change.comparison.keys), len(extent)))
    if ground and ground.layer.rpartition(".")[2] == "blocks":
        step = diffs.Difference(ground.layer, ground.at, "", "", "", ("", ""), in_world=True)
        scene = scene._replace(first=step, changes=[step], ground=ground)
    was = change.stored([first]).get(first)
    return scene._replace(contents=_sides(change.original, first, was, contents[first]))


def scene_of_two_runs(original: Original, found: Repeatability) -> Scene | None:
    """Return the data for pictures of the first two runs that differed, if there are any."""
    for repeat in found.repeats:
        if (key := found.key) is not None and repeat.diff and repeat.diff.sample:
            one, other = repeat.sides
            scene = _laid_out(original, key, {key: one}, {key: other}, repeat.diff)
            contents = _sides(original, key, one, other)
            return scene._replace(sides=("One run", "Another"), contents=contents)
    return None


def _laid_out(
    check: Original,
    middle: Key,
    old: Mapping[Key, bytes],
    differing: Mapping[Key, bytes | None],
    diff: Diff,
) -> Scene:
    """Return the data for before-and-after pictures of chunks or ticks, centred on `middle`.

    `old` holds their packed old content, and `differing` the new content of those that changed, or
    None where it was not kept. `diff` supplies the changes to point out.
    """
    source, place = check.source, check.source.extent.place
    before = {place(key): source.layers(view(packed)) for key, packed in old.items()}
    after = {place(key): before[place(key)] for key in old if key not in differing}
    after |= {place(key): source.layers(view(new)) for key, new in differing.items() if new}
    return Scene(
        source.extent.is_spatial,
        frozenset(map(place, differing)),
        before,
        after,
        min_y=lowest_y(middle, after[place(middle)], check.scanned.layout),
        first=next(iter(diff.sample), None),
        axes=source.axes,
        atol=source.rules.tolerance,
        floor=middle[1] if len(middle) == 3 else 0,
        changes=diff.sample,
    )


def _sides(check: Original, key: Key, was: bytes | None, now: bytes) -> Sides:
    layout = check.scanned.layout
    return Sides(key, was, now, bool(layout.layers), lowest_y(key, view(now), layout))
