"""The mode `compare`: what a revision's code gives takes the place of the baseline."""

from dataclasses import replace

from .._baseline.comparison import compare
from .._explain.change import Change
from .._remark import remark
from .._rerun.jobs import Rescan
from .._rerun.messages import Conditions, Failed
from .._rerun.rerunner import Rerunner
from .._rerun.revision import Revision
from .examine import Examination
from .judge import wrong_world
from .verdict import Outcome

_SHARED = Conditions(process="shared")


def held_to(revision: Revision, exam: Examination, rerunner: Rerunner) -> Examination | Outcome:
    """Return the examination with the revision's output as its old side, or why there is none."""
    scanned, new, known = exam.scanned, exam.scanned.baseline, exam.check.source.known
    tree, job = revision.tree, Rescan(new, known=known)
    theirs = tree if isinstance(tree, Failed) else rerunner.one(job, _SHARED._replace(tree=tree))
    if isinstance(theirs, Failed):
        why = remark("nothing to compare", revision=revision.name, why=theirs.reason)
        return Outcome("aborted", why)
    identity = {**theirs.baseline.identity, "name": new.identity["name"]}
    old = replace(theirs.baseline, identity=identity)
    if other := wrong_world(old, new.format, new.identity):
        return other._replace(reason=remark("other shape"))
    if old.rows == new.rows:
        return exam
    # The scan kept no content, and the test's fixtures may be gone by now.
    ours = rerunner.one(Rescan(old, known=known), _SHARED)
    if not isinstance(ours, Failed) and ours.baseline.rows == new.rows:
        scanned = scanned._replace(contents=ours.contents)
    source, original = exam.check.source, replace(exam.original, scanned=scanned)
    change = Change(source, old, scanned, compare(old, new), exam.original.store)
    change.known.update(theirs.contents)
    exam = replace(exam, old=old, scanned=scanned, original=original)
    return replace(exam, status="mismatch", change=change)
