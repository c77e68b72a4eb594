"""Implements the mode `compare`, in which the output of a git revision stands in for a baseline."""

from dataclasses import replace

from .._baseline.comparison import compare
from .._explain.change import Change
from .._explain.original import MOST_SUSPECTS
from .._remark import remark
from .._rerun.jobs import OldScan, Rescan
from .._rerun.messages import Failed
from .._rerun.rerunner import OutOfTime, Rerunner
from .._rerun.revision import Revision
from .compare_doubts import SHARED, why_not_old
from .decide import unfinished, wrong_world
from .observation import Observation
from .verdict import Outcome


def held_to(revision: Revision, observed: Observation, rerunner: Rerunner) -> Observation | Outcome:
    """Run the check on a git revision's code, and compare that output with today's.

    Return `observed`, marked as a mismatch if they differ. If the two outputs cannot be compared,
    return a failing outcome that says why.
    """
    original, new, known = observed.original, observed.original.rows, observed.original.source.known
    if rerunner.is_interrupted:
        raise OutOfTime
    tree, job = revision.tree, OldScan(Rescan(new), known=known)
    answer = tree if isinstance(tree, Failed) else rerunner.one(job, SHARED._replace(tree=tree))
    if isinstance(answer, Failed):
        return unfinished(remark("nothing to compare", revision=revision.name, why=answer.reason))
    theirs, from_today = answer
    identity = {**theirs.baseline.identity, "name": new.identity["name"]}
    old = replace(theirs.baseline, identity=identity)
    if other := wrong_world(old, new.format, new.identity):
        return other._replace(reason=remark("other shape"))
    if old.rows == new.rows:
        if from_today:
            return unfinished(remark("read from today", revision=revision.name, path=from_today[0]))
        doubt = why_not_old(revision, original.source, rerunner)
        return observed if doubt is None else unfinished(doubt)
    # The scan kept no content, and the test is over.
    scanned, ours = original.scanned, rerunner.one(Rescan(old, known=known), SHARED)
    if not isinstance(ours, Failed) and ours.baseline.rows == new.rows:
        scanned = scanned._replace(contents=ours.contents)
    comparison = compare(old, new)
    original = replace(
        original, scanned=scanned, old=old, mismatched=comparison.keys[:MOST_SUSPECTS]
    )
    change = Change(original, comparison, known=dict(theirs.contents))
    return observed._replace(
        original=original, status="mismatch", change=change, lacks_old_content=True
    )
