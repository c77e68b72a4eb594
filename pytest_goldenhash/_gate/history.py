"""What a check that passes has to say of an earlier baseline: a revision's, or one it replaces."""

from dataclasses import replace
from itertools import islice

from .._baseline.comparison import compare, conflicts
from .._baseline.extent import Row
from .._baseline.model import Baseline
from .._changes.scene import Scene
from .._report.changes import diff_rows
from .._result import Since
from .._sources.edges import KnownRows
from .._sources.scan import Scan, scan
from .._system.fake_files import files_of_the_test
from .model import Check, Context
from .old_side import old_side

_FEW = 4


def changed_since(
    check: Check, context: Context, now: Baseline
) -> tuple[Since | None, Scene | None]:
    if context.revision is None:
        return None, None
    try:
        return _changed_since(check, context, now, context.revision)
    except Exception as error:  # The check has passed, whatever becomes of this.
        note = "note", f"it could not be compared: {type(error).__name__}: {error}"
        return Since(context.revision, None, notes=[note]), None


def _changed_since(
    check: Check, context: Context, now: Baseline, revision: str
) -> tuple[Since | None, Scene | None]:
    if (then := context.at_revision()) is None:
        return None, None
    if other := _other_world(then, now):
        return Since(revision, None, notes=other), None
    if then.rows == now.rows:
        return None, None
    # The first scan kept no content. With a tolerance, what is within it takes the earlier rows.
    source = replace(check.source, known=KnownRows()).knowing(then).knowing(now)
    with files_of_the_test():
        scanned = scan(source, check.name, expected=then, ask_again=False)
    if source.rules.atol is None and scanned.baseline.rows != now.rows:
        note = "note", "generating it again gave other hashes, so nothing is shown"
        return Since(revision, compare(then, now), notes=[note]), None
    if not (comparison := compare(then, scanned.baseline)).keys:
        return None, None
    side = old_side(check, replace(context, captured_in=lambda: None), then, scanned, comparison)
    return Since(revision, comparison, side.diff, side.notes), side.scene


def what_moved(check: Check, context: Context, old: Baseline, scanned: Scan) -> list[Row]:
    """For a capture that replaces `old`."""
    if other := _other_world(old, scanned.baseline):
        return other[:_FEW]
    if not (comparison := compare(old, scanned.baseline)).keys:
        return []
    rows = [("moved", old.extent.headline(comparison))]
    try:
        diff = old_side(check, context, old, scanned, comparison).diff
    except Exception:  # The capture stands without it.
        return rows
    shown = (row for row in diff_rows(diff, 1) if row[0] != "axes") if diff else iter(())
    return [*rows, *islice(shown, _FEW - 1)]


def _other_world(old: Baseline, new: Baseline) -> list[Row]:
    if old.format != new.format:
        return [("format", f"was {old.format}, is now {new.format}")]
    return [(key, f"was {was}, is now {now}") for key, was, now in conflicts(old, new.identity)]
