"""The first half of a check: all that runs the user's code in the test's own process."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from traceback import walk_stack
from types import CodeType

from .._baseline.comparison import FROM_OUTPUT, compare, conflicts
from .._baseline.extent import Key
from .._baseline.model import Baseline, escape
from .._baseline.provenance import provenance
from .._baseline.reading import Corrupt, require_readable
from .._changes.scene import Scene
from .._explain.change import Change, Explanation, with_layout
from .._explain.edits.model import PACKAGE
from .._explain.findings import Findings
from .._explain.rebase import Rebase, rebase
from .._explain.repeats.here import repeat_here
from .._explain.repeats.model import MOST_SUSPECTS, Repeatability
from .._remark import Remark, remark
from .._rerun.git import GitError
from .._result import Status
from .._runtimes.footprint import Footprint, Recorder
from .._runtimes.packages import packages_of
from .._runtimes.pins.frames import is_own
from .._runtimes.runtime import RUNTIMES
from .._sources.source import Aborted, WrongWorld
from .._system.fake_files import files_of_the_test
from . import neighbours
from .judge import judge, wrong_world
from .model import Check
from .observe import Observation, observe, read_baseline, scan_again
from .project import Context, Project
from .verdict import Outcome, Stability, Subject, Verdict

# Where a tie falls either way, one more run agrees half the time, and ten once in a thousand.
CAPTURE_REPEATS = 10
_RECORDING = 0.3  # Seconds. Seeing each call makes code several times slower.
_PLACING = ("seed", "center", "radius", "ticks", "variant")


@dataclass(frozen=True)
class Examination:
    """All that the second half needs, so that it can wait until the test is over."""

    subject: Subject
    context: Context
    observed: Observation
    status: Status  # What the rows alone say.
    stability: Stability
    file: Baseline | None  # What a capture or a `.new` file would hold.
    # An explanation is final. A change still needs its old content.
    change: Change | Explanation | None
    remarks: tuple[Remark, ...]
    imported: Sequence[str] = ()  # The modules that were loaded since the test began.
    footprint: Footprint = field(default_factory=Footprint)
    likeness: object = None  # Checks are a family only if their changes have this in common.
    ran: Sequence[CodeType] = ()

    @property
    def mismatched(self) -> Sequence[Key]:
        """Return the first keys that differ from the baseline."""
        change = self.change if self.status == "mismatch" else None
        return change.comparison.keys[:MOST_SUSPECTS] if change and change.comparison else ()

    @property
    def is_cut_short(self) -> bool:
        return bool(self.stability.findings.remarks)


@dataclass(frozen=True)
class Decision:
    verdict: Verdict
    observed: Observation | None = None  # It is None unless the scan got to its end.
    file: Baseline | None = None  # It is the capture for a pass, and else the `.new` file.
    scene: Scene | None = None


def examine(check: Check, project: Project, context: Context) -> Examination | Decision:
    """Return what this process can show, or the decision if the check gets no further."""
    subject, observed = _subject(check, project, context), None
    try:
        found = None if subject.compared else read_baseline(check, project, context)
        old = None if isinstance(found, Corrupt) else found
        capturing = check.mode == "capture" or (check.mode == "auto" and old is None)
        source = check.source_for(found)
        # Another world's baseline is refused before the scan, unless this run has captured it:
        # the controller then needs this check's hashes to see that the two are rivals.
        if old is not None and not capturing and old is not context.pending:
            identity = source.identity() | {"name": escape(check.name)}
            if outcome := wrong_world(old, source.format, identity, FROM_OUTPUT):
                return Decision(Verdict(subject, outcome))
        check = replace(check, source=source)
        # It records a capture's scan. Otherwise it records the repeats, if there are any.
        recorder = Recorder(_RECORDING, files=old is not None and not capturing)
        runs_here = source.serial() == source
        with recorder if (capturing or check.stress) and runs_here else nullcontext():
            observed = observe(check, project, context, old, capturing=capturing)
        if subject.compared:  # It matches itself, until the revision's code has run.
            observed = replace(observed, old=(old := observed.scanned.baseline))
        outcome = judge(old, observed.scanned.baseline, Stability(), capturing=capturing)
        if outcome.status != "wrong-world":
            exam = _examine(subject, observed, outcome.status, project, context, recorder)
            damage = (remark("replaces damage", why=str(found)),) * isinstance(found, Corrupt)
            return replace(exam, remarks=(*damage, *exam.remarks))
    except Corrupt as error:
        topic = "damaged" if error.replaceable else "unreadable"
        outcome = Outcome("corrupt", remark(topic, why=str(error)))
    except WrongWorld as error:
        outcome = Outcome("wrong-world", remark("source refuses", why=str(error)))
    except Aborted as error:
        outcome = Outcome("aborted", remark("raised", why=error.message), details=error.details)
    combined = observed.scanned.baseline.combined if observed else None
    return Decision(Verdict(subject, outcome, combined), observed)


def _subject(check: Check, project: Project, context: Context) -> Subject:
    source, identity = check.source, check.source.identity()
    place = ", ".join(f"{key} {identity[key]}" for key in _PLACING if key in identity)
    subject = Subject(source.extent, check.name, project.places, context.nodeid, check.relative)
    compared = project.revision.name if project.revision and check.mode == "compare" else ""
    has_lines = RUNTIMES[source.runtime].in_process
    return replace(
        subject, place=place, forced=check.forced, has_lines=has_lines, compared=compared
    )


def _examine(
    subject: Subject,
    observed: Observation,
    status: Status,
    project: Project,
    context: Context,
    recorder: Recorder,
) -> Examination:
    check, old, new = observed.check, observed.old, observed.scanned.baseline
    remarks = tuple(_remarks(observed, status, project))
    if status == "match":
        change = None if subject.compared else _since_revision(observed, project, context)
    else:
        if old is None and status == "captured":
            old = neighbours.predecessor(observed, context.nodeid, project)
        change = None if old is None else _change(observed.as_before or observed, old)
    with nullcontext() if status == "match" or recorder.has_run else recorder:
        stability = _repeat(observed, status, change, project)
    has_footprint = status != "match" and not check.source.reads_files
    footprint = _footprint(recorder, check) if has_footprint else Footprint()
    if type(change) is Change and not (stability.varies or stability.findings.remarks):
        change = with_layout(change, project.store)
    if status == "mismatch" and not stability.varies:
        new = observed.proposal()
    file = None if status == "match" else _stamped(new, check, context.nodeid, footprint)
    if status == "captured" and file is not None:
        try:
            require_readable(file)
        except Corrupt as error:
            why = f"nothing is captured, since the file could not be read back: {error}"
            raise Aborted(why) from None
    loaded = list(sys.modules)[context.modules_at_setup or len(sys.modules) :]
    exam = Examination(subject, context, observed, status, stability, file, change, remarks)
    return replace(exam, imported=loaded, footprint=footprint, ran=recorder.ran)


def _remarks(observed: Observation, status: Status, project: Project) -> Iterator[Remark]:
    check, old, scanned = observed.check, observed.old, observed.scanned
    yield from observed.remarks(status)
    if status == "missing":
        yield from neighbours.when_missing(observed, project)
    if status == "missing" or observed.capturing:
        yield from neighbours.other_golden_folder(project)
    if observed.capturing:
        yield from check.source.warnings(scanned.baseline)
        if status == "match":
            yield remark("untouched")
        elif old is not None:
            yield from neighbours.when_replaced(observed, project)
    elif status == "match" and old is not None:
        was = old.provenance.get("mc" if old.format == "iris" else "meta.mc")
        now = check.meta.get("mc")
        if was is not None and now is not None and was != escape(now):
            yield remark("other minecraft", was=was, now=now)


def _repeat(
    observed: Observation, status: Status, change: Change | Explanation | None, project: Project
) -> Stability:
    check, repeats, findings = observed.check, Repeatability(), None
    if status == "mismatch" and isinstance(change, Change):
        try:
            keys = change.comparison.keys[:MOST_SUSPECTS]
            repeats = repeat_here(observed.original(project, keys))
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # It is the test's time limit, or pytest.skip() in its code.
            why = remark("cut short", kind=type(error).__name__, why=str(error))
            findings = Findings(remarks=(why,))
    elif observed.writes(status):
        times = CAPTURE_REPEATS if project.budget.seconds else 1
        repeats = repeat_here(observed.original(project), times)
    elif status == "match" or check.stress:
        repeats = repeat_here(observed.original(project), int(observed.capturing))
    return Stability(repeats, findings or Findings(repeats.causes), check.tolerate, check.stress)


def _change(observed: Observation, old: Baseline) -> Change | Explanation | None:
    source, scanned = observed.check.source, observed.scanned
    if other := _of_another_world(observed, old):
        return other
    comparison = compare(old, scanned.baseline)
    return Change(source, old, scanned, comparison) if comparison.keys else None


def _since_revision(
    observed: Observation, project: Project, context: Context
) -> Change | Explanation | None:
    """Compare a baseline that matches with the one at --goldenhash-against."""
    check, now, revision = observed.check, observed.scanned.baseline, project.revision
    if revision is None:
        return None
    try:
        then = revision.baseline(check.relative)
        if (then := then or neighbours.predecessor(observed, context.nodeid, revision)) is None:
            return None
        if (other := _of_another_world(observed, then)) or then.rows == now.rows:
            return other
        # The first scan kept no content. With a tolerance, what is within it takes the old rows.
        source = check.source.held_to(then).knowing(now)
        scanned = scan_again(source, check.name, then)
    except (Corrupt, GitError, Aborted, WrongWorld) as error:  # The check has passed all the same.
        return Explanation(None, remarks=(remark("not compared", why=str(error)),))
    hashed_alike = source.rules.atol is None and then.is_tight == now.is_tight
    if hashed_alike and scanned.baseline.rows != now.rows:
        return Explanation(compare(then, now), remarks=(remark("other hashes again"),))
    return _change(replace(observed, scanned=scanned), then)


def _of_another_world(observed: Observation, old: Baseline) -> Rebase | Explanation | None:
    new = observed.scanned.baseline
    same_format = old.format == new.format
    parts = conflicts(old, new.identity) if same_format else [("format", old.format, new.format)]
    remarks = tuple(remark("new identity", part=part, was=was, now=now) for part, was, now in parts)
    if not parts or any(part in neighbours.KINSHIP for part, _, _ in parts):
        return Explanation(None, remarks=remarks) if parts else None
    try:
        with files_of_the_test():
            return rebase(observed.check.source, observed.scanned, old, remarks)
    except (Aborted, ValueError) as error:
        return Explanation(None, remarks=(*remarks, remark("not compared", why=str(error))))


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
