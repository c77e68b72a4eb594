"""The mode `compare`: what a revision's code gives takes the place of the baseline."""

from dataclasses import replace

from .._baseline.comparison import compare
from .._explain.change import Change
from .._remark import remark
from .._rerun.messages import Conditions, Failed, Rescan
from .._rerun.rerunner import Rerunner
from .._rerun.revision import Revision
from .._sources.scan import Scan
from .examine import Examination
from .judge import wrong_world
from .verdict import Outcome


def held_to(revision: Revision, exam: Examination, rerunner: Rerunner) -> Examination | Outcome:
    """Return the examination with the revision's output as its old side, or why there is none."""
    source, scanned, tree = exam.observed.check.source, exam.observed.scanned, revision.tree
    new, job = scanned.baseline, Rescan(None, scanned.baseline, source.known)
    theirs: Scan | Failed
    if isinstance(tree, Failed):
        theirs = tree
    else:
        (theirs,) = rerunner.run((Conditions(tree=tree, process="shared"), job))
    if isinstance(theirs, Failed):
        why = remark("nothing to compare", revision=revision.name, why=theirs.reason)
        return Outcome("aborted", why)
    identity = {**theirs.baseline.identity, "name": new.identity["name"]}
    old = replace(theirs.baseline, identity=identity)
    if other := wrong_world(old, new.format, new.identity):
        return replace(other, reason=remark("other shape"))
    if old.rows == new.rows:
        return exam
    # The scan kept no content, and the test's fixtures may be gone by now.
    (ours,) = rerunner.run((Conditions(process="shared"), Rescan(None, old, source.known)))
    if not isinstance(ours, Failed) and ours.baseline.rows == new.rows:
        scanned = replace(scanned, contents=ours.contents)
    change = Change(source, old, scanned, compare(old, new), known=dict(theirs.contents))
    observed = replace(exam.observed, old=old, scanned=scanned)
    return replace(exam, observed=observed, status="mismatch", change=change)
