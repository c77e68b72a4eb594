"""The first half of a check: all that runs the user's code in the test's own process."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from traceback import walk_stack

from .._baseline.comparison import compare, conflicts
from .._baseline.extent import Comparison, Key
from .._baseline.model import Baseline, escape
from .._baseline.provenance import provenance
from .._baseline.reading import Corrupt, require_readable
from .._explain.change import Change, with_layout
from .._explain.findings import PACKAGE, Explanation, Findings, Repeatability
from .._explain.rebase import rebase
from .._explain.repeats.here import repeat_here
from .._explain.repeats.model import MOST_SUSPECTS, Original
from .._remark import Remark, remark
from .._rerun.git import GitError
from .._runtimes.footprint import Footprint, Recorder
from .._runtimes.packages import packages_of
from .._runtimes.pins.frames import is_own
from .._sources.edges import KnownRows
from .._sources.scan import Scan
from .._sources.source import Aborted, Source, WrongWorld
from .._system.fake_files import files_of_the_test
from . import neighbours
from .judge import outcome_of
from .model import Check, Project
from .observe import Decision, Observation, keeps_some_edges, scan_again, with_clear_edges
from .places import relative
from .verdict import Stability, Verdict

# Where a tie falls either way, one more run agrees half the time, and ten once in a thousand.
CAPTURE_REPEATS = 10


@dataclass(frozen=True, kw_only=True)
class Examination(Observation):
    """All that the second half needs, so that it can wait until the test is over."""

    original: Original
    stability: Stability
    file: Baseline | None  # What a capture or a `.new` file would hold.
    # An explanation is final. A change still needs its old content.
    change: Change | Explanation | None
    imported: Sequence[str]  # The modules that were loaded since the test began.
    footprint: Footprint
    likeness: object = None  # Checks are a family only if their changes have this in common.

    @property
    def mismatched(self) -> Sequence[Key]:
        """Return the first keys that differ from the baseline."""
        change = self.change if self.status == "mismatch" else None
        return change.comparison.keys[:MOST_SUSPECTS] if change and change.comparison else ()

    @property
    def is_cut_short(self) -> bool:
        return bool(self.stability.findings.remarks)


def examine(observed: Observation, project: Project) -> Examination | Decision:
    """Return what this process can show, or the decision if the check gets no further."""
    try:
        return _examine(observed, project)
    except (Corrupt, WrongWorld, Aborted) as error:
        combined = observed.scanned.baseline.combined
        return Decision(Verdict(observed.subject, outcome_of(error), combined), observed)


def _examine(observed: Observation, project: Project) -> Examination:
    check, old, status, context = observed.check, observed.old, observed.status, observed.context
    remarks, recorder = (*observed.remarks, *_remarks(observed, project)), observed.recorder
    if status == "match":
        change = None if observed.subject.compared else _since_revision(observed, project)
    else:
        if old is None and status == "captured":
            old = neighbours.predecessor(observed, project)
        source, scanned = observed.as_before or (check.source, observed.scanned)
        change = None if old is None else _change(source, old, scanned, project)
    original = Original(check.source, observed.scanned, project.store, tolerate=check.tolerate)
    with nullcontext() if status == "match" or recorder.has_run else recorder:
        stability = _repeat(observed, original, change, project)
    has_footprint = status != "match" and not check.source.reads_files
    footprint = _footprint(recorder, check) if has_footprint else Footprint()
    if type(change) is Change and not (stability.varies or stability.findings.remarks):
        change = with_layout(change)
    is_proposed = status == "mismatch" and not stability.varies
    new = _proposal(observed) if is_proposed else observed.scanned.baseline
    file = None if status == "match" else _stamped(new, check, context.nodeid, footprint)
    if status == "captured" and file is not None:
        try:
            require_readable(file)
        except Corrupt as error:
            why = f"nothing is captured, since the file could not be read back: {error}"
            raise Aborted(why) from None
    return Examination(
        **vars(replace(observed, remarks=remarks)),
        original=original,
        stability=stability,
        file=file,
        change=change,
        imported=list(sys.modules)[context.modules_at_setup or len(sys.modules) :],
        footprint=footprint,
    )


def _remarks(observed: Observation, project: Project) -> Iterator[Remark]:
    if observed.status == "missing":
        yield from neighbours.when_missing(observed, project)
    if (observed.status == "missing" or observed.capturing) and project.golden_above:
        yield remark("golden above", path=relative(project.golden_above, project.places.cwd))
    if observed.capturing:
        yield from observed.check.source.warnings(observed.scanned.baseline)
        if observed.status == "match":
            yield remark("untouched")
        elif observed.old is not None:
            yield from neighbours.when_replaced(observed, project)


def _repeat(
    observed: Observation, original: Original, change: Change | Explanation | None, project: Project
) -> Stability:
    check, repeats, findings = observed.check, Repeatability(), None
    if observed.status == "mismatch" and isinstance(change, Change):
        try:
            rows = {key: change.old[key] for key in change.comparison.keys[:MOST_SUSPECTS]}
            repeats = repeat_here(replace(original, expected=rows))
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # It is the test's time limit, or pytest.skip() in its code.
            why = remark("cut short", kind=type(error).__name__, why=str(error))
            findings = Findings(remarks=(why,))
    elif observed.writes:
        repeats = repeat_here(original, CAPTURE_REPEATS if project.budget.seconds else 1)
    elif observed.status == "match" or check.stress:
        repeats = repeat_here(original, int(observed.capturing))
    return Stability(repeats, findings or Findings(repeats.causes), check.tolerate, check.stress)


def _proposal(observed: Observation) -> Baseline:
    """Return the rows for a `.new` file, which must be as strict as those of a capture."""
    source, name, new = observed.check.source, observed.check.name, observed.scanned.baseline
    with suppress(Aborted):
        if observed.scanned.tightened and not new.is_tight:
            return scan_again(replace(source, known=KnownRows()), name).baseline
        if observed.old is not None and keeps_some_edges(new, observed.old):
            return scan_again(with_clear_edges(source), name).baseline
    return new


def _change(
    source: Source, old: Baseline, scanned: Scan, project: Project
) -> Change | Explanation | None:
    new = scanned.baseline
    same_format = old.format == new.format
    parts = conflicts(old, new.identity) if same_format else [("format", old.format, new.format)]
    if not parts:
        comparison = compare(old, new)
        return Change(source, old, scanned, comparison, project.store) if comparison.keys else None
    remarks = tuple(remark("new identity", part=part, was=was, now=now) for part, was, now in parts)
    if any(part in neighbours.KINSHIP for part, _, _ in parts):
        return Explanation(None, remarks=remarks)
    try:
        with files_of_the_test():
            return rebase(Change(source, old, scanned, Comparison([]), project.store, remarks))
    except (Aborted, ValueError) as error:
        return Explanation(None, remarks=(*remarks, remark("not compared", why=str(error))))


def _since_revision(observed: Observation, project: Project) -> Change | Explanation | None:
    """Compare a baseline that matches with the one at --goldenhash-against."""
    check, now, revision = observed.check, observed.scanned.baseline, project.revision
    if revision is None:
        return None
    try:
        then = revision.baseline(check.relative)
        if (then := then or neighbours.predecessor(observed, revision)) is None:
            return None
        if type(change := _change(check.source, then, observed.scanned, project)) is not Change:
            return change
        # The first scan kept no content. With a tolerance, what is within it takes the old rows.
        source = check.source.held_to(then).knowing(now)
        scanned = scan_again(source, check.name, then)
    except (Corrupt, GitError, Aborted, WrongWorld) as error:  # The check has passed all the same.
        return Explanation(None, remarks=(remark("not compared", why=str(error)),))
    hashed_alike = source.rules.atol is None and then.is_tight == now.is_tight
    if hashed_alike and scanned.baseline.rows != now.rows:
        return Explanation(compare(then, now), remarks=(remark("other hashes again"),))
    return _change(check.source, then, scanned, project)


def _footprint(recorder: Recorder, check: Check) -> Footprint:
    """Add the packages that the test names. A value was made earlier, so it has only these."""
    stack = [frame.f_code for frame, _ in walk_stack(None) if is_own(frame.f_code.co_filename)]
    named = packages_of(stack, follow=check.source.make is None)
    return recorder.footprint() | Footprint(packages=named)


def _stamped(baseline: Baseline, check: Check, nodeid: str, footprint: Footprint) -> Baseline:
    with files_of_the_test():
        test = nodeid[:4000] or None
        lines = provenance(baseline.format, test, check.pack, check.inputs, check.meta)
    ran = sorted(footprint.packages.items()) if baseline.format == "native" else ()
    lines |= {PACKAGE + escape(name): escape(version) for name, version in ran if name != "numpy"}
    return replace(baseline, provenance=lines, recorded=baseline.combined)
