"""The second half of a check: experiments in other processes, the verdict, and its explanation."""

from dataclasses import replace

from .._baseline.comparison import drift
from .._changes.scene import Scene
from .._explain.change import Change, OldCode, explain_change, scene_of_two_runs, with_old_content
from .._explain.findings import PACKAGE, Blame, Explanation
from .._explain.floats import float_advice
from .._explain.fold import fold_advice
from .._explain.rebase import Rebase, explain_rebase
from .._remark import Remark, remark
from .._rerun.rerunner import Rerunner
from .._system.errors import best_effort, swallow
from .compare import held_to
from .edits import Inquiry
from .examine import Examination
from .experiments import experiment, needs_proof, needs_search, tolerance_decides
from .families import family_of, likeness
from .judge import judge
from .model import Project
from .observe import Decision
from .verdict import Drift, Family, Outcome, Stability, Verdict


def needs_children(exam: Examination, project: Project) -> bool:
    """Tell whether `conclude` may run the test in another process."""
    stability = exam.stability
    may_spend = project.budget.seconds or stability.stressed or tolerance_decides(exam, stability)
    searches = bool(may_spend) and needs_search(exam, stability)
    has_old_code = bool(project.against or (project.proves_edits and exam.change))
    return searches or has_old_code or needs_proof(exam, project)


def conclude(exam: Examination, project: Project, rerunner: Rerunner | None) -> Decision:
    """Decide the check. With no rerunner, that rests on this process alone."""
    if exam.subject.compared and project.revision and rerunner:
        if isinstance(held := held_to(project.revision, exam, rerunner), Outcome):
            return Decision(Verdict(exam.subject, held, exam.scanned.baseline.combined))
        exam = held
    stability, family = exam.stability, None
    change, scene = _explain(exam, project, rerunner)
    exam = replace(exam, likeness=likeness(change))
    if rerunner is not None:
        stability, family = experiment(exam, project, rerunner)
    elif tolerance_decides(exam, stability):
        stability = Stability()  # The test goes on until a search has said what varies.
    new = exam.scanned.baseline
    outcome = judge(exam.old, new, stability, capturing=exam.capturing)
    advice: list[Remark] = []
    if outcome.status != exam.status:
        change, scene = None, None
    if outcome.status == "unstable":
        with best_effort():
            scene = scene_of_two_runs(exam.original, stability.repeats)
            child = rerunner if needs_children(exam, project) and project.budget.seconds else None
            advice = fold_advice(exam.original, stability.repeats, child)
    if change and outcome.status == "match":
        family = Family(family_of(exam.check, exam.subject.nodeid, "since", exam.likeness))
    verdict = Verdict(exam.subject, outcome, new.combined, new.extent.size(new.rows), stability)
    verdict = verdict._replace(change=change, drift=_drift(exam), family=family)
    if rerunner is not None and (verdict.change or project.revision):
        verdict = _with_edits(exam, verdict, project, rerunner)
    is_proved = outcome.status == exam.status and not stability.repeats.unproved
    keeps_file = outcome.status == "mismatch" or (is_proved and exam.writes)
    verdict = verdict._replace(remarks=(*_remarks(exam, verdict), *advice))
    return Decision(verdict, exam, exam.file if keeps_file else None, scene)


def _explain(
    exam: Examination, project: Project, rerunner: Rerunner | None
) -> tuple[Explanation | None, Scene | None]:
    change, revision, scene = exam.change, project.revision, None
    if isinstance(change, Change):
        file = exam.subject.baseline if exam.status == "mismatch" else None
        in_order = "order" in exam.stability.tolerate
        code = OldCode(revision, rerunner, in_order) if revision and rerunner else None
        try:
            if isinstance(change, Rebase):
                change, scene = explain_rebase(change, code)
            else:
                change, scene = explain_change(with_old_content(change, code, file))
        except Exception as error:  # The verdict stands, whatever becomes of its illustration.
            failure = remark("diff failed", why=swallow(error))
            known = None if isinstance(change, Rebase) else change.comparison
            change = Explanation(known, remarks=(failure,))
    if change and revision and exam.status == "match":
        change = change._replace(revision=revision.name)
    return change, None if exam.status == "captured" else scene


def _with_edits(
    exam: Examination, verdict: Verdict, project: Project, rerunner: Rerunner
) -> Verdict:
    try:
        inquiry = Inquiry(exam, project, rerunner)
        return verdict._replace(blame=inquiry.blame(verdict), reach=inquiry.reach())
    except Exception as error:  # The verdict stands without them.
        return verdict._replace(blame=Blame(remarks=(remark("blame failed", why=swallow(error)),)))


def _drift(exam: Examination) -> Drift:
    if exam.status != "mismatch" or (old := exam.old) is None or exam.file is None:
        return Drift()
    differing = [line for line in drift(old, exam.file) if not line[0].startswith(PACKAGE)]
    unchanged = {*old.provenance} - {key for key, _, _ in differing}
    return Drift(tuple(differing), tuple(key for key in ("pack", "inputs") if key in unchanged))


def _remarks(exam: Examination, verdict: Verdict) -> tuple[Remark, ...]:
    source, stability = exam.check.source, verdict.stability
    remarks = list(exam.remarks) if verdict.status == exam.status else []
    if verdict.passed and (why := stability.repeats.pin_error):
        remarks.append(remark("proved without pins", why=why))
    if verdict.status == "missing" and stability.repeats.unproved:
        remarks.append(remark("no proposal", why=stability.repeats.unproved))
    if verdict.status == "mismatch" and source.reads_files and not stability.repeats.varied:
        remarks.append(remark("saved files differ"))
    if verdict.status in ("mismatch", "unstable"):
        remarks += float_advice(
            verdict.change.noise if verdict.change else None,
            source.rules.decimals,
            by_processor=any(cause.factor == "cpu-math" for cause in stability.findings.causes),
            by_machine=bool(verdict.drift.of_machine) and not stability.varies,
        )
    return tuple(remarks)
