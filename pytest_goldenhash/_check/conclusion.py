"""Builds a check's verdict from what is known, both during the test and after the last test."""

from collections.abc import Iterator
from contextlib import suppress

from .._baseline.comparison import drift
from .._changes.scene import Scene
from .._explain.change import OldCode, explain_change, scene_of_two_runs, with_old_content
from .._explain.findings import PACKAGE, Blame, Explanation
from .._explain.fold_advice import fold_advice
from .._explain.kept_numbers import with_stored_numbers
from .._explain.rebase import Rebase, explain_rebase
from .._explain.tolerance_advice import Floats, float_advice
from .._remark import Remark, remark
from .._rerun.git import GitError
from .._rerun.rerunner import OutOfTime, Rerunner
from .._system.best_effort import best_effort, swallow
from .child_work import has_work, may_search, needs_proof, needs_search, tolerance_decides
from .decide import decide
from .families import family_of
from .observation import Decision, Observation, Project
from .related_edits import Inquiry
from .verdict import DATA_LINES, Drift, Family, Stability, Verdict


def explain(
    observed: Observation, project: Project, code: OldCode | None
) -> tuple[Observation, Scene | None]:
    """Work out how the output differs from the baseline, and return `observed` with that added.

    Also return the old and new output to draw in pictures, or None. `code` runs an older git
    revision, to give any old output that the local cache lacks.
    """
    change, explanation, scene = observed.change, observed.explanation, None
    lacks_old_content = False
    if change is not None:
        try:
            lacks_old_content = change.lacks_old_content()
            if isinstance(change, Rebase):
                explanation, scene = explain_rebase(change, code)
            else:
                # Missing old content is reported only once the revision's code has been tried.
                if code is not None or project.revision is None:
                    commit = _commit_of_baseline(observed, project) if lacks_old_content else None
                    change = with_old_content(change, code, commit)
                explanation, scene = explain_change(change)
                if explanation.diff is None and explanation.layout is None and lacks_old_content:
                    explanation = with_stored_numbers(explanation, change)
        except OutOfTime:
            return observed, None
        except Exception as error:  # A failure to explain must not hide the verdict.
            known = None if isinstance(change, Rebase) else change.comparison
            explanation = Explanation(known, remarks=(remark("diff failed", why=swallow(error)),))
    if explanation and project.revision and observed.status == "match":
        revision = project.revision.name
        explanation = explanation._replace(revision=revision, new_keys=observed.new_keys)
    observed = observed._replace(explanation=explanation, lacks_old_content=lacks_old_content)
    return observed, None if observed.status == "captured" else scene


def _commit_of_baseline(observed: Observation, project: Project) -> str | None:
    """Return the commit that last changed the baseline, if the check failed against that file.

    A shallow clone may hide that commit, and then the result is None too.
    """
    subject = observed.subject
    if observed.status != "mismatch" or subject.baseline is None:
        return None
    commit = project.history.last_change(subject.baseline, subject.places.golden)
    with suppress(GitError):
        if project.repository and project.repository.at(commit).is_cut_off:
            return None
    return commit


def verdict_in_test(observed: Observation, scene: Scene | None, project: Project) -> Decision:
    """Return the decision that passes or fails the test, before any child process has run."""
    stability, remarks = observed.stability, list[Remark]()
    if tolerance_decides(observed, stability):
        if may_search(observed, project):
            stability = Stability()  # The test goes on, until a search has said what varies.
        else:
            remarks.append(remark("tolerance needs children"))
    family = Family(family_of(observed, stability)) if needs_search(observed, stability) else None
    decision = decision_of(observed, stability, family, scene, project, None)
    verdict, file = decision.verdict, decision.file
    if needs_proof(observed, project) and not verdict.passed:
        file = None  # No `.new` file may be offered until its output is proved to repeat.
    remarks = [*verdict.remarks, *remarks]
    verdict = verdict._replace(remarks=tuple(remarks), awaits_children=has_work(observed, project))
    return decision._replace(verdict=verdict, file=file)


def decision_of(
    observed: Observation,
    stability: Stability,
    family: Family | None,
    scene: Scene | None,
    project: Project,
    rerunner: Rerunner | None,
) -> Decision:
    """Decide the check's outcome, and return it with advice, suspected edits and the file to write.

    `stability` says whether repeated runs agreed, `family` groups the check with others that fail
    alike, and `scene` is the output to draw. `rerunner` is None during the test, where no child
    process may run.
    """
    original, change = observed.original, observed.explanation
    outcome = decide(original.old, original.rows, stability, capturing=observed.capturing)
    advice: list[Remark] = []
    if outcome.status != observed.status:
        change, scene = None, None
    if outcome.status == "unstable":
        with best_effort(), suppress(OutOfTime):
            scene = scene_of_two_runs(original, stability.repeats)
            may_rerun = project.budget.seconds and not (rerunner and rerunner.is_interrupted)
            # The test has the content of one chunk. If more vary, a child will look at them all.
            if rerunner or not may_rerun or len(stability.repeats.suspects) <= 1:
                advice = fold_advice(original, stability.repeats, rerunner if may_rerun else None)
    if change and outcome.status == "match":
        family = Family(f"since {family_of(observed, Stability())}")
    size = original.source.extent.size(original.rows.rows)
    verdict = Verdict(observed.subject, outcome, original.rows.combined, size, stability, change)
    verdict = verdict._replace(drift=_drift(observed), family=family)
    rules = original.source.rules
    verdict = verdict._replace(has_tolerance=bool(rules.tolerance) or rules.decimals is not None)
    verdict = verdict._replace(holds=observed.holds, merged=observed.merged)
    if verdict.change or project.revision:
        verdict = _with_edits(verdict, Inquiry(observed, project, rerunner))
    is_proved = outcome.status == observed.status and not stability.repeats.unproved
    keeps_file = outcome.status == "mismatch" or (is_proved and observed.writes)
    # Advice to widen a tolerance waits for the children, which may yet find an edit to suspect.
    if rerunner or not (verdict.has_tolerance and has_work(observed, project)):
        advice = [*_float_remarks(observed, verdict), *advice]
    verdict = verdict._replace(remarks=(*_remarks(observed, verdict), *advice))
    return Decision(verdict, observed, observed.file if keeps_file else None, scene)


def _with_edits(verdict: Verdict, inquiry: Inquiry) -> Verdict:
    try:
        return verdict._replace(blame=inquiry.blame(verdict), reach=inquiry.reach())
    except Exception as error:  # The verdict stands without the edits.
        return verdict._replace(blame=Blame(remarks=(remark("blame failed", why=swallow(error)),)))


def _drift(observed: Observation) -> Drift:
    """Return how Python, the platform, inputs etc. differ from those of a mismatched baseline."""
    old = observed.original.old
    if observed.status != "mismatch" or old is None or observed.file is None:
        return Drift()
    differing = [line for line in drift(old, observed.file) if not line[0].startswith(PACKAGE)]
    unchanged = {*old.provenance} - {key for key, _, _ in differing}
    same = tuple(key for key in DATA_LINES if key in unchanged)
    return Drift(tuple(differing), same, (observed.floats or Floats()).may_differ)


def _remarks(observed: Observation, verdict: Verdict) -> Iterator[Remark]:
    source, stability = observed.original.source, verdict.stability
    yield from observed.stale
    if verdict.status == observed.status:
        yield from observed.remarks
    if verdict.passed:
        yield from stability.repeats.caveats
    if verdict.passed and (why := stability.repeats.pin_error):
        yield remark("proved without pins", why=why)
    factors = {cause.factor for cause in stability.findings.causes}
    if verdict.status == "unstable" and factors == {"order"} and source.program:
        yield remark("tolerate order")
    if verdict.status == "missing" and stability.repeats.unproved:
        yield remark("no proposal", why=stability.repeats.unproved)
    if verdict.status == "mismatch" and source.reads_files and not stability.repeats.varied:
        yield remark("saved files differ")


def _float_remarks(observed: Observation, verdict: Verdict) -> list[Remark]:
    if verdict.status not in ("mismatch", "unstable"):
        return []
    stability = verdict.stability
    return float_advice(
        verdict.change.noise if verdict.change else None,
        observed.floats or Floats(),
        observed.original.source.rules.decimals,
        by_processor=any(cause.factor == "cpu-math" for cause in stability.findings.causes),
        machine=[] if stability.varies else verdict.drift.of_machine,
        may_be_noise=verdict.may_be_noise,
    )
