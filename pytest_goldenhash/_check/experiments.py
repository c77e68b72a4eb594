"""Chooses the experiments in other processes that a check calls for, and runs them."""

import math
import platform
from contextlib import nullcontext

from .._explain.causes.round import Case
from .._explain.causes.search import find_causes
from .._explain.findings import Findings
from .._explain.repeats.elsewhere import repeat_elsewhere, run_elsewhere, show_difference
from .._remark import remark
from .._rerun.rerunner import Rerunner
from .._system.errors import swallow
from .examine import Examination
from .families import family_of, inherited
from .model import Project
from .verdict import Family, Stability


def needs_proof(exam: Examination, project: Project) -> bool:
    """Tell whether a second process must repeat the output before a file may hold it."""
    source, writes = exam.check.source, exam.writes
    stability = exam.stability  # If the search finds only a tolerated `order`, a file is written.
    may_be_order = "order" in stability.tolerate and not stability.repeats.in_one_order
    may_repeat = may_be_order or not stability.varies
    return writes and project.budget.seconds > 0 and may_repeat and not source.reads_files


def needs_search(exam: Examination, stability: Stability) -> bool:
    if exam.status == "mismatch":
        # Another process would read the same saved files, and prove nothing of what wrote them.
        only_reads = exam.check.source.reads_files and not stability.repeats.varied
        return not (only_reads or exam.is_cut_short)
    return stability.varies or stability.stressed or stability.repeats.only_elsewhere


def tolerance_decides(exam: Examination, stability: Stability) -> bool:
    """Tell whether the check passes if its cause is tolerated. No budget may decide that."""
    repeats, may_pass = stability.repeats, exam.status != "mismatch" and bool(stability.tolerate)
    return (
        may_pass
        and needs_search(exam, stability)
        and (repeats.only_elsewhere or not repeats.causes)
    )


def begin_proof(exam: Examination, project: Project, rerunner: Rerunner) -> None:
    """Do the first child's part now. Taking turns, two would set up shared fixtures each time."""
    if needs_proof(exam, project):
        run_elsewhere(exam.original, rerunner)


def experiment(
    exam: Examination, project: Project, rerunner: Rerunner
) -> tuple[Stability, Family | None]:
    stability, original, family = exam.stability, exam.original, None
    if needs_proof(exam, project):
        repeats = repeat_elsewhere(original, stability.repeats, rerunner)
        stability = stability._replace(repeats=repeats)
    if needs_search(exam, stability):
        findings, family = _diagnose(exam, stability, project, rerunner)
        stability = stability._replace(findings=findings)
    repeats = stability.repeats
    is_shown = repeats.causes or any(len(repeat.sides) == 2 for repeat in repeats.repeats)
    if stability.varies and exam.status != "mismatch" and project.budget.seconds and not is_shown:
        key = repeats.key or [*stability.moved, original.source.extent.in_order()[0]][0]
        repeats = show_difference(original, repeats, key, rerunner)
    return stability._replace(repeats=repeats), family


def _diagnose(
    exam: Examination, stability: Stability, project: Project, rerunner: Rerunner
) -> tuple[Findings, Family]:
    repeats, subject = stability.repeats, exam.subject
    factors = [cause.factor for cause in repeats.causes]
    symptoms = exam.status == "mismatch", repeats.varied, repeats.only_elsewhere, factors
    family = family_of(exam.check, subject.nodeid, exam.likeness, *symptoms)
    unlimited = stability.stressed or tolerance_decides(exam, stability)
    first, found = project.families.get(family, (subject, stability.findings))
    if not unlimited and first.relative != subject.relative:  # A retry is no later check.
        return inherited(first, found, stability.findings), Family(family, follows=True)
    if unlimited or project.budget.left > 0:
        found = _search(exam, stability, project, rerunner, unlimited)
    else:
        remarks = (remark("budget spent"),) if project.budget.seconds else ()
        found = Findings(repeats.causes, remarks=remarks)
    project.families.setdefault(family, (subject, found))
    own = repr([(cause.factor, cause.lines) for cause in found.causes]) if unlimited else ""
    return found, Family(family + own)  # With no limit each is searched, and has its own cause.


def _search(
    exam: Examination, stability: Stability, project: Project, rerunner: Rerunner, unlimited: bool
) -> Findings:
    try:
        with (
            nullcontext(math.inf) if unlimited else project.budget.spend() as deadline,
            project.display.meter(exam.subject.name, "experiment") as meter,
            rerunner.until(deadline, meter.searching),
        ):
            return find_causes(_case(exam, stability, project), rerunner)
    except Exception as error:  # A search that fails must not hide the verdict.
        why = remark("search failed", why=swallow(error))
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # It is the test's time limit.
        if exam.status != "mismatch":
            raise
        why = remark("cut short", kind=type(error).__name__, why=str(error))
    return Findings(stability.repeats.causes, remarks=(why,))


def _case(exam: Examination, stability: Stability, project: Project) -> Case:
    old, seen, repeats = exam.old, exam.scanned.baseline, stability.repeats
    return Case(
        source=exam.check.source,
        seen=seen,
        expected=old if old and old.identity.items() <= seen.identity.items() else {},
        seconds=exam.seconds,
        root=project.places.root,
        suspects=list(dict.fromkeys([*repeats.suspects, *exam.mismatched])),
        known=repeats.causes,
        tolerate=stability.tolerate,
        stress=stability.stressed,
        earlier=exam.context.earlier,
        varied=repeats.varied,
        repeats=repeats,
        imported=frozenset(exam.imported),
        ran=exam.recorder.ran,
        same_python=bool(old and old.provenance.get("python") == platform.python_version()),
    )
