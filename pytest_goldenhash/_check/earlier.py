"""Compares a check's output with an earlier baseline: its own, a revision's, or a merged one."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from .._baseline.baseline import Baseline, Holds, unescape
from .._baseline.comparison import (
    CHOSEN,
    compare,
    conflicts,
    differ_only_in_keys,
    hashed_alike,
    keys_gained,
)
from .._baseline.extent import Comparison, Extent, Key
from .._baseline.reading import Corrupt
from .._explain.change import Change
from .._explain.findings import Explanation
from .._explain.original import Original
from .._explain.rebase import rebase
from .._remark import Remark, remark
from .._rerun.git import GitError
from .._sources.aborting import Aborted, WrongWorld
from .._system.fake_files import files_of_the_test
from . import neighbours
from .conclusion import explain
from .first_scan import FirstScan, scan_again
from .merges import merged_sides
from .observation import Observation, Project
from .verdict import MergedSide


class Since(NamedTuple):
    """How a check's output differs from an earlier baseline."""

    # A `Change` has yet to be explained, whereas an `Explanation` is finished.
    change: Change | Explanation | None = None
    remarks: tuple[Remark, ...] = ()  # They say which names and keys a cover gained or lost.
    new_keys: int = 0  # How many chunks or seeds of a cover a revision's baseline lacks.


def since_earlier(scanned: FirstScan, project: Project, holds: Holds) -> Since:
    """Compare the output with the baseline that it fails or replaces, or else with a revision's.

    That git revision is the one of --goldenhash-against. `holds` has the names, such as those of
    blocks, in newly captured output, so that names gained or lost can be reported.
    """
    observed = scanned.observed
    if observed.status == "match":
        return Since() if observed.subject.compared else _since_revision(observed, project)
    original = scanned.as_before or observed.original
    if observed.status != "captured":
        return Since(_change(original))
    old = original.old or neighbours.predecessor(observed, project)
    return Since(_change(replace(original, old=old)), _turnover(old, observed.original.rows, holds))


def _turnover(then: Baseline | None, now: Baseline, holds: Holds) -> tuple[Remark, ...]:
    """Return notes on the names, chunks or seeds that baseline `now` gained or lost since `then`.

    `holds` has the names, such as those of blocks, in `now`'s output. There are notes only if
    `then` exists and `now` is of a check with `cover=`, which picks a sample of chunks or seeds.
    """
    if then is None or not now.extent.cover:
        return ()
    from .cover.account import turnover

    return tuple(turnover(then, now, holds))


def _change(original: Original) -> Change | Explanation | None:
    """Return how the output differs from the baseline `original.old`, or None if it does not.

    If the baseline has other chunks, ticks or arguments, the user's code may be run again.
    """
    old, new = original.old, original.rows
    if old is None:
        return None
    if differ_only_in_keys(old, new):
        return _change_in_old_keys(original, old)
    same_format = old.format == new.format
    parts = conflicts(old, new.identity) if same_format else [("format", old.format, new.format)]
    if not parts:
        comparison = compare(old, new)
        return Change(original, comparison) if comparison.keys else None
    parts = [each for each in parts if each[0] != CHOSEN]
    remarks = tuple(remark("new identity", part=part, was=was, now=now) for part, was, now in parts)
    if any(part in neighbours.KINSHIP for part, _, _ in parts):
        return Explanation(None, remarks=remarks)
    try:
        if new.extent.cover:  # It has hardly any of the old chunks or seeds.
            source = original.source.choosing(_still_possible(old.extent, new.extent))
            scanned = scan_again(source, unescape(new.identity["name"]))
            original = replace(original, source=source, scanned=scanned)
        with files_of_the_test():
            return rebase(Change(original, Comparison([]), remarks))
    except (Aborted, ValueError) as error:
        return Explanation(None, remarks=(*remarks, remark("not compared", why=str(error))))


def _still_possible(old: Extent, new: Extent) -> Sequence[Key]:
    """Return which chunks or seeds of an old baseline to run again, for comparison with it.

    Chunks are all those of `old`, cut to the first `old.most_diffed`. Seeds are only those of `old`
    that are also candidates for the `cover=` sample `new`, and are given as `new`'s keys.
    """
    if new.is_spatial:
        return old.in_order()[: old.most_diffed]
    labels = set(map(old.label, old))  # A seed's key is its place in a list, which may differ.
    return [key for key in new.candidates("") if new.label(key) in labels]


def _change_in_old_keys(original: Original, old: Baseline) -> Change | Explanation | None:
    """Rerun the chunks or seeds that baseline `old` chose, and return how they differ, or None.

    A check with `cover` may choose others at each capture, which must not hide a change.
    """
    source = original.source.held_to(old)
    try:
        scanned = scan_again(source, unescape(old.identity["name"]), old)
    except Aborted as error:
        return Explanation(None, remarks=(remark("not compared", why=str(error)),))
    return _change(replace(original, source=source, scanned=scanned))


def _since_revision(observed: Observation, project: Project) -> Since:
    """Return how a passing check's output differs from its baseline in an older commit.

    The commit is the one that --goldenhash-against names.
    """
    if (revision := project.revision) is None:
        return Since()
    try:
        then = revision.baseline(observed.check.relative)
        then = then or neighbours.predecessor(observed, revision)
    except (Corrupt, GitError) as error:  # The check has passed all the same.
        return Since(Explanation(None, remarks=(remark("not compared", why=str(error)),)))
    if then is None or (now := observed.original.old) is None:
        return Since()
    found, remarks = _since(then, observed), _turnover(then, now, now.holds)
    # The revision has no hashes for a cover's new keys, and an edit may show only there.
    if now.extent.cover and (new_keys := keys_gained(then, now)):
        advice = remark("compare new keys", revision=revision.name)
        return Since(found or Explanation(Comparison([])), (*remarks, advice), new_keys)
    return Since(found, remarks if found else ())


def against_merged_sides(
    observed: Observation, project: Project, holds: Holds
) -> Iterator[MergedSide]:
    """Yield how a new baseline differs from each side of the merge conflict in the old file.

    `holds` has the names, such as those of blocks, in the new baseline's output, so that names
    gained or lost can be reported. Nothing is yielded unless a conflicted file is being replaced.
    """
    path = observed.subject.baseline
    if observed.status != "captured" or observed.original.old is not None or path is None:
        return
    for label, side in merged_sides(path):
        if side is None:
            yield MergedSide(label, Explanation(None, remarks=(remark("side lost"),)))
            continue
        found = _since(side, observed)
        if found is None and (news := _turnover(side, observed.original.rows, holds)):
            found = Explanation(None, remarks=news)
        if isinstance(found, Change):
            with_change, _ = explain(observed._replace(change=found), project, None)
            found = with_change.explanation
        yield MergedSide(label, found)


def _since(then: Baseline, observed: Observation) -> Change | Explanation | None:
    """Return how the output differs from the earlier baseline `then`, or None if it does not.

    The user's code may be run again, since the first run was compared with another baseline.
    """
    original, now = observed.original, observed.original.rows
    try:
        if type(change := _change(replace(original, old=then))) is not Change:
            return change
        if differ_only_in_keys(then, now):  # The revision's own keys have been scanned.
            return change
        # The first scan kept no content. Output within the tolerance gets the old rows again.
        scanned = scan_again(original.source.held_to(then).knowing(now), observed.check.name, then)
    except (Aborted, WrongWorld) as error:
        return Explanation(None, remarks=(remark("not compared", why=str(error)),))
    is_comparable = original.source.rules.tolerance is None and hashed_alike(then, now)
    if is_comparable and scanned.baseline.rows != now.rows:
        return Explanation(compare(then, now), remarks=(remark("other hashes again"),))
    return _change(replace(original, scanned=scanned, old=then))
