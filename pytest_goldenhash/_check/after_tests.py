"""Finishes checks after the last test, by rerunning them in child processes.

The reruns prove that new baselines repeat, and find why output has changed or varies.
"""

import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeVar

from .._explain.causes.round import Case
from .._explain.causes.search import find_causes
from .._explain.change import OldCode
from .._explain.findings import Findings, Repeatability
from .._explain.repeats.proof import Proof, show_difference
from .._remark import Remark, remark
from .._rerun.messages import Target
from .._rerun.pool import Needs, Pool
from .._rerun.rerunner import OutOfTime, Rerunner, Usual
from .._runtimes.barrier.freedom import Freedom
from .._system.best_effort import swallow
from .child_work import needs_proof, needs_search, tolerance_decides
from .compare_mode import held_to
from .conclusion import decision_of, explain
from .families import family_of, inherited
from .observation import Decision, Observation, Project
from .related_edits import Inquiry
from .verdict import Family, Outcome, Stability, Verdict

T = TypeVar("T")
# A counter that tests share can be the same in both orders by chance. So when a test is seen to
# depend on earlier tests, this many of the checks before it are also proved alone.
_ALSO_ALONE = 5
_MOST_VALUES_SEARCHED = 5  # Of one family.
_QUEUED = 50  # The number of proofs that are sent to a child at once.
_ANOTHER_SECOND = 1.0  # Output seeded from the clock may differ only after this many seconds.


class Waiting(NamedTuple):
    """A check whose test is over, but that must still be rerun in child processes."""

    observed: Observation
    target: Target
    told: Verdict  # The verdict that the check gave during its test.


def waiting(decision: Decision, target: Target, project: Project) -> Waiting:
    """Return the record of a check to keep until child processes rerun it after the last test.

    `target` tells a child how to find the check. References to the test's objects, and output that
    the reruns do not need, are dropped to free memory.
    """
    assert decision.observed is not None
    observed, change = decision.observed, decision.observed.change
    original = observed.original.without_code()
    if change is not None and (project.against or project.proves_edits):
        change = replace(change, original=change.original.without_code())
    elif change is not None:  # Only the change's comparison is still needed.
        if not observed.check.deep:
            original = replace(original, scanned=original.scanned._replace(contents={}))
        stripped = replace(original, old=change.old)
        change = replace(change, original=stripped, relaid=None, known={})
    return Waiting(observed._replace(original=original, change=change), target, decision.verdict)


def after_tests(
    checks: Sequence[Waiting], tests: Sequence[str], project: Project, pool: Pool
) -> Iterator[tuple[int, Decision]]:
    """Rerun the checks in child processes, and yield each one's index and final decision.

    `tests` has the ids of the tests that this process ran, in order, since an earlier test may
    affect a check's output. After Ctrl-C no more processes start, and only failures are yielded:
    that of the check in progress, and those whose output has already differed in a child.
    """
    rerunners = [Rerunner(pool, each.target, _usual(each.observed)) for each in checks]
    proved: dict[int, Repeatability] = {}
    _despite_ctrl_c(pool, partial(_prove, checks, rerunners, proved, project))
    decisions = _decisions(checks, rerunners, proved, tests, project, pool)
    if not project.proves_edits:
        for index, decision in decisions:
            yield index, _with_old_writes(decision, rerunners[index])
        return
    # Blame comes last, so that stopping it loses nothing that a plain run would show.
    for index, decision in list(decisions):
        blame = partial(_with_blame, decision, project, rerunners[index], pool)
        yield index, _with_old_writes(_despite_ctrl_c(pool, blame), rerunners[index])


def _with_old_writes(decision: Decision, rerunner: Rerunner) -> Decision:
    """Return the decision, with a note if the test's old code had to write outside the project."""
    if (write := rerunner.write_of_old_code) is None:
        return decision
    note = remark("old code writes", line=write.line or "a plugin", target=write.target)
    verdict = decision.verdict
    return decision._replace(verdict=verdict._replace(remarks=(*verdict.remarks, note)))


def _decisions(
    checks: Sequence[Waiting],
    rerunners: Sequence[Rerunner],
    proved: Mapping[int, Repeatability],
    tests: Sequence[str],
    project: Project,
    pool: Pool,
) -> Iterator[tuple[int, Decision]]:
    """Diagnose each check in child processes, and yield its index and final decision.

    `proved` says, by index, whether other processes have reproduced a check's output.
    """
    for index, check in enumerate(checks):
        stability = check.observed.stability
        stability = stability._replace(repeats=proved.get(index, stability.repeats))
        if needs_search(check.observed, stability):
            project.budget.awaited.add(check.observed.maker)
    for index, (check, rerunner) in enumerate(zip(checks, rerunners, strict=True)):
        repeats = proved.get(index, check.observed.stability.repeats)
        if pool.is_interrupted and not repeats.only_elsewhere:
            continue
        finish = partial(_finish, check, repeats, tests, project, rerunner)
        decision = _despite_ctrl_c(pool, finish)
        rerunner.end_children()
        if not (pool.is_interrupted and decision.verdict.passed):
            yield index, decision


def _with_blame(decision: Decision, project: Project, rerunner: Rerunner, pool: Pool) -> Decision:
    """Return `decision`, updated with which of its suspected source edits changed the output.

    The edits are undone in a copy of the project to find out. An error there only adds a note.
    """
    verdict, observed = decision.verdict, decision.observed
    if observed is None or verdict.blame is None:
        return decision
    try:
        blame = Inquiry(observed, project, rerunner).proved(verdict, pool)
    except Exception as error:  # The verdict and its suspects stand.
        failure = remark("blame failed", why=swallow(error))
        blame = verdict.blame._replace(remarks=(*verdict.blame.remarks, failure))
    remarks, interrupted = verdict.remarks, remark("interrupted")
    if rerunner.is_interrupted and interrupted not in remarks:
        remarks = (*remarks, interrupted)
    return decision._replace(verdict=verdict._replace(blame=blame, remarks=remarks))


def _usual(observed: Observation) -> Usual:
    original = observed.original
    return Usual(original.seconds, original.rows, original.source.known)


def _despite_ctrl_c(pool: Pool, work: Callable[[], T]) -> T:
    """Return `work()`. On a first Ctrl-C, mark the pool as interrupted and call `work` again.

    The second call uses only the answers that child processes have already given.
    """
    try:
        return work()
    except KeyboardInterrupt:
        if pool.is_interrupted:
            raise
        pool.is_interrupted = True
        return work()


def _prove(
    checks: Sequence[Waiting],
    rerunners: Sequence[Rerunner],
    proved: dict[int, Repeatability],
    project: Project,
) -> None:
    """Rerun in child processes each check that is to write a baseline, to see if it repeats.

    The results are put in `proved`, by the check's index. Each step is done for all checks before
    the next, so that a child sets shared fixtures up once. The tests run last to first, which shows
    output that depends on an earlier test.
    """
    began, ranks = time.monotonic(), {each.target.test: at for at, each in enumerate(checks)}
    chosen = [at for at, each in enumerate(checks) if needs_proof(each.observed, project)]
    chosen.sort(key=lambda at: -ranks[checks[at].target.test])
    proofs = {at: Proof(checks[at].observed.original, rerunners[at]) for at in chosen}
    with suppress(OutOfTime), project.display.meter("proof", "capture") as meter:
        are_confined, in_turn = True, list(proofs.values())
        for done, proof in enumerate(in_turn):
            if done % _QUEUED == 0:
                for queued in in_turn[done : done + _QUEUED]:
                    queued.send_ahead()
            are_confined &= proof.try_confined()
            meter.scanning(done + 1, len(proofs))
        if not are_confined:  # An unconfined child sees the real clock.
            time.sleep(max(0.0, began + _ANOTHER_SECOND - time.monotonic()))
        for proof in proofs.values():
            proof.run_first()
        for proof in sorted(proofs.values(), key=lambda each: each.rerunner.needs.freedom):
            proof.run_second()
        still_alone = 0
        for at, proof in proofs.items():
            found = checks[at].observed.stability.repeats
            proved[at] = proof.result(found, alone_too=still_alone > 0)
            still_alone = _ALSO_ALONE if proof.follows_earlier_tests else still_alone - 1
            proof.rerunner.end_children()


def _finish(
    check: Waiting,
    repeats: Repeatability,
    tests: Sequence[str],
    project: Project,
    rerunner: Rerunner,
) -> Decision:
    """Return a check's final decision, after the reruns in child processes that it needs.

    They run an older git revision for comparison, and search for why the output differs. `repeats`
    says whether reruns so far agreed, and `tests` has the ids of the tests that ran, in order.
    """
    observed, revision, scene = check.observed, project.revision, None
    if observed.subject.compared and revision:
        with suppress(OutOfTime):
            held = held_to(revision, observed, rerunner)
            if isinstance(held, Outcome):
                return Decision(Verdict(observed.subject, held, observed.original.rows.combined))
            observed = held
    if revision and observed.lacks_old_content:
        code = OldCode(revision, rerunner, in_order="order" in observed.check.tolerate)
        observed, scene = explain(observed, project, None if rerunner.is_interrupted else code)
    stability, family = observed.stability._replace(repeats=repeats), None
    if needs_search(observed, stability):
        findings, family = _diagnose(observed, stability, tests, project, rerunner)
        stability = stability._replace(findings=findings)
    stability = _with_a_difference(observed, stability, project, rerunner)
    decision = decision_of(observed, stability, family, scene, project, rerunner)
    verdict = decision.verdict
    if verdict.passed and not check.told.passed:  # A failure during the test is final.
        verdict = verdict._replace(outcome=check.told.outcome)
        decision = Decision(verdict, observed)
    remarks = (*verdict.remarks, *_remarks_on_children(rerunner.needs, verdict))
    if rerunner.is_interrupted:
        remarks = (*remarks, remark("interrupted"))
    return decision._replace(verdict=verdict._replace(remarks=remarks))


def _remarks_on_children(needs: Needs, verdict: Verdict) -> Iterator[Remark]:
    """Yield a note on why the check's child processes had to run with no sandbox, if they did.

    `needs` records the access that they required, and the write or other access that was refused.
    """
    if needs.freedom is not Freedom.PLAIN or verdict.status == "aborted":
        return
    refusal = needs.reason
    if refusal is None:
        yield remark("fails confined")
    else:
        topic = "writes elsewhere" if refusal.kind == "write" else "may write elsewhere"
        yield remark(topic, line=refusal.line or "a plugin", target=refusal.target)


def _with_a_difference(
    observed: Observation, stability: Stability, project: Project, rerunner: Rerunner
) -> Stability:
    """Return `stability`, adding a diff of two runs if the output varies and none is known yet.

    The second run is made in a child process.
    """
    repeats, original = stability.repeats, observed.original
    is_shown = repeats.causes or any(len(repeat.sides) == 2 for repeat in repeats.repeats)
    if (
        stability.varies
        and observed.status != "mismatch"
        and project.budget.seconds
        and not is_shown
    ):
        key = repeats.key or (stability.moved or original.source.extent.in_order())[0]
        with suppress(OutOfTime):
            return stability._replace(repeats=show_difference(original, repeats, key, rerunner))
    return stability


def _diagnose(
    observed: Observation,
    stability: Stability,
    tests: Sequence[str],
    project: Project,
    rerunner: Rerunner,
) -> tuple[Findings, Family]:
    """Search for causes of nondeterminism, and return the findings and the check's family.

    A family is the checks that run the same code and fail alike. A check usually inherits the
    findings of the first of its family, and no search starts once the time budget is spent. Neither
    limit applies under `stress`, or if the findings decide whether the check passes.
    """
    project.budget.awaited.discard(observed.maker)
    subject, family = observed.subject, family_of(observed, stability)
    # How much budget is left must not decide whether a check passes.
    decides = project.budget.seconds > 0 and tolerance_decides(observed, stability)
    unlimited = stability.stressed or decides
    first, found = project.families.get(family, (subject, stability.findings))
    follows = first.artifact("") != subject.artifact("")
    if follows and not (unlimited or _may_have_another_cause(observed, found, family, project)):
        return inherited(first, found, stability.findings), Family(family, follows=True)
    if unlimited or project.budget.left > 0:
        case = Case(
            observed.original,
            project.places.root,
            stability.repeats,
            stability.stressed,
            earlier=tuple(tests[: tests.index(subject.nodeid)]),
            imported=frozenset(observed.imported),
            ran=observed.ran,
        )
        found = _search(case, subject.name, project, rerunner, unlimited=unlimited)
    else:
        remarks = (remark("budget spent"),) if project.budget.seconds else ()
        found = Findings(stability.repeats.causes, remarks=remarks)
    _, of_first = project.families.setdefault(family, (subject, found))
    project.diagnosed[family] += 1
    own, usual = ([(c.factor, c.lines) for c in each.causes] for each in (found, of_first))
    # A check that is diagnosed by itself has its causes as part of its family.
    return found, Family(family + repr(own) if unlimited or own != usual else family)


def _may_have_another_cause(
    observed: Observation, found: Findings, family: str, project: Project
) -> bool:
    """Tell whether a check needs its own search, though its family's first one `found` a cause.

    The code behind `check_value` is unknown, and may differ with each parameter of a test.
    """
    is_value = not observed.original.source.can_rebuild
    has_room = project.diagnosed[family] < _MOST_VALUES_SEARCHED and project.budget.left > 0
    return is_value and has_room and bool(found.causes)


def _search(
    case: Case, name: str, project: Project, rerunner: Rerunner, *, unlimited: bool
) -> Findings:
    """Rerun the check under varied conditions, and return the causes of nondeterminism found.

    The search keeps to the time budget unless `unlimited` is true. `name` labels its progress.
    """
    shares = case.source.program is not None  # Each of its experiments starts a program.
    try:
        with (
            nullcontext(math.inf) if unlimited else project.budget.spend(shares=shares) as deadline,
            project.display.meter(name, "experiment") as meter,
            rerunner.until(deadline, meter.searching),
        ):
            return find_causes(case, rerunner)
    except Exception as error:  # A search that fails must not hide the verdict.
        why = swallow(error)
        return Findings(case.known, remarks=(remark("search failed", why=why),), failure=why)
