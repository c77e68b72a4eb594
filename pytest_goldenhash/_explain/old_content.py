"""Recovers what a baseline stood for, from the store or by running a revision's code."""

from collections.abc import Sequence
from pathlib import Path

from .._baseline.extent import Key
from .._baseline.store import Store
from .._remark import Remark, remark
from .._rerun.git import last_change
from .._rerun.messages import Conditions, Contents, Failed
from .._rerun.rerunner import Rerunner
from .._rerun.revision import Revision
from .change import Change, OldContent
from .stored import is_genuine, stored_content

_LATER = 40  # So many differing keys, past those of the diff, show whether noise grows.


def keys_to_compare(change: Change) -> tuple[list[Key], list[Key]]:
    """Return the keys that the diff covers, and some later ones."""
    cut, keys, kept = (
        change.source.extent.most_diffed,
        change.comparison.keys,
        change.scanned.contents,
    )
    first, later = ([key for key in part if key in kept] for part in (keys[:cut], keys[cut:]))
    has_content = change.old.has_content
    return list(filter(has_content, first)), list(filter(has_content, later[-_LATER:]))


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
    keys, later = keys_to_compare(change)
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
