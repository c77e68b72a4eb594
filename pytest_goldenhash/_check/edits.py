"""Relates a check to the project's edits: those that may have moved it, and those that it ran."""

import math
import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from .._baseline.extent import Key
from .._explain.change import Change
from .._explain.edits.blame import Prover, Workbench
from .._explain.edits.describe import describe
from .._explain.edits.hunks import Hunk
from .._explain.edits.model import PACKAGE, Blame, Edit, Reach
from .._explain.edits.suspects import NAMED, Ranking, hunks_since, upgrades
from .._remark import Remark, remark
from .._rerun.changed import Upgrade
from .._rerun.git import GitError, last_change
from .._rerun.messages import Conditions, Failed, Trace
from .._rerun.rerunner import OutOfTime, Rerunner
from .._rerun.revision import Revision
from .._runtimes.footprint import Footprint
from .._sources.source import OwnProcesses
from .examine import Examination
from .project import Project
from .verdict import Verdict

_MOST_LISTED = 500


def blame_of(
    exam: Examination, verdict: Verdict, project: Project, rerunner: Rerunner
) -> Blame | None:
    """List the edits that could have made a change or, if the user asked, prove which did."""
    change, proves = exam.change, project.proves_edits
    if not (type(change) is Change and verdict.change) or (
        verdict.status == "captured" and not proves
    ):
        return None
    if verdict.stability.varies:
        return Blame(remarks=(remark("varies, so no blame"),) * proves)
    revision, remarks = _base(exam, project)
    hunks, header = hunks_since(revision) if revision else [], {**change.old.provenance}
    ranking, is_whole = _ranking(exam, revision), False
    if "numpy" in ranking.footprint.packages and "numpy" in header:
        header[f"{PACKAGE}numpy"] = header["numpy"]
    packages = upgrades(header, revision)
    if unseen := [hunk for hunk in hunks if not hunk.is_inert and ranking.rank(hunk) < NAMED]:
        traced = (
            _from_the_start(verdict, change.comparison.keys[0], unseen, project, rerunner)
            if _can_run(exam)
            else None
        )
        if traced is not None:
            ranking, is_whole = (
                replace(ranking, footprint=ranking.footprint | traced),
                not ranking.is_program,
            )
    if proves and _can_run(exam) and (hunks or packages):
        proof = _prove(change, revision, packages, ranking, project, rerunner, exam.subject.name)
        remarks += proof.remarks
        if proof.edits:
            return Blame(proof.edits, tuple(remarks))
    likely = [hunk for hunk in ranking.sorted(hunks) if ranking.rank(hunk) >= NAMED]
    if not (likely or packages or is_whole):
        likely = [hunk for hunk in hunks if not hunk.is_inert]
    edits = [describe(hunk, project.places.root) for hunk in likely[:_MOST_LISTED]]
    edits += (Edit(package=package) for package in packages)
    if revision and not edits and not remarks:
        remarks.append(
            remark("none ran" if hunks else "no edits", base=revision.commit, edits=len(hunks))
        )
    return Blame(
        tuple(edits),
        tuple(remarks),
        can_prove=bool(hunks or packages) and _can_run(exam) and not proves,
    )


def reach_of(exam: Examination, project: Project, rerunner: Rerunner) -> Reach:
    """Find the edits since --goldenhash-against that the check runs or reads, at any key."""
    revision, pack = project.revision, exam.observed.check.pack
    try:
        hunks = [hunk for hunk in hunks_since(revision) if not hunk.is_inert] if revision else []
    except GitError:  # The summary says why, once.
        return Reach()
    ranking, new = (
        _ranking(exam, revision),
        [hunk for hunk in hunks if hunk.id not in project.reached],
    )
    if (unseen := [hunk for hunk in new if ranking.rank(hunk) < NAMED]) and _can_run(exam):
        job = Trace(None, _watched(unseen))
        (traced,) = rerunner.run((Conditions(recorded=True, process="shared"), job))
        ranking = ranking if isinstance(traced, Failed) else replace(ranking, footprint=traced)
    project.reached.update(
        reached := [h.id for h in new if h not in unseen or ranking.rank(h) >= NAMED]
    )
    in_pack = (hunk.id for hunk in hunks if pack and hunk.file.new.is_relative_to(pack.resolve()))
    return Reach(tuple(reached), tuple(in_pack))


def idle_edits(
    hunks: Sequence[Hunk], reached: Collection[str], verdicts: Sequence[Verdict], root: Path
) -> Iterator[list[Edit]]:
    """Yield the edits that no check ran or read, and then those to a pack that moved nothing."""
    in_packs, moved = set[str](), set[str]()
    for verdict in verdicts:
        in_packs.update(verdict.reach.in_pack)
        if verdict.blame and verdict.blame.proved:
            moved.update(edit.id for edit in verdict.blame.edits)
        elif verdict.status != "match" or verdict.since:
            moved.update(verdict.reach.in_pack)
    unchecked = [h for h in hunks if not (h.is_inert or h.id in reached or h.id in moved)]
    for chosen in (unchecked, [h for h in hunks if h.id in in_packs - moved and h.id in reached]):
        yield [describe(hunk, root) for hunk in chosen[:_MOST_LISTED]]


def _base(exam: Examination, project: Project) -> tuple[Revision | None, list[Remark]]:
    """Return the revision whose code gave the old side, and what is wrong with it."""
    assert project.repository is not None
    revision, file = project.revision, exam.subject.baseline
    if is_baselines := revision is None or (file is not None and exam.status != "match"):
        revision = project.repository.at(last_change(file) if file else "HEAD")
    try:
        assert revision is not None
        hunks_since(revision)
        return revision, [remark("shallow clone")] * (is_baselines and revision.is_cut_off)
    except GitError as error:
        return None, [remark("no git", why=str(error))]


def _can_run(exam: Examination) -> bool:
    return not (exam.observed.check.source.reads_files or exam.is_cut_short)


def _ranking(exam: Examination, revision: Revision | None) -> Ranking:
    check, make = exam.observed.check, exam.observed.check.source.make
    if not (isinstance(make, OwnProcesses) or check.source.reads_files):
        return Ranking(exam.footprint, revision)
    words = (Path(getattr(make, "cwd", None) or "", word) for word in getattr(make, "argv", ()))
    given = [*filter(os.path.isfile, words), *filter(None, [check.pack])]
    return Ranking(
        exam.footprint, revision, tuple(path.resolve() for path in given), is_program=True
    )


def _watched(hunks: list[Hunk]) -> tuple[str, ...]:
    return tuple({str(h.file.today or h.file.new.parent) for h in hunks})


def _from_the_start(
    verdict: Verdict, key: Key, unseen: list[Hunk], project: Project, rerunner: Rerunner
) -> Footprint | None:
    """Trace a new process, which also shows what imports, fixtures and caches ran and read."""
    family = verdict.family.id if verdict.family else repr(verdict.subject)
    if family not in project.footprints and (project.budget.left > 0 or project.proves_edits):
        with (
            suppress(OutOfTime),
            project.budget.spend() as deadline,
            rerunner.until(math.inf if project.proves_edits else deadline, None),
        ):
            (traced,) = rerunner.run((Conditions(recorded=True), Trace((key,), _watched(unseen))))
            project.footprints[family] = None if isinstance(traced, Failed) else traced
    return project.footprints.get(family)


def _prove(
    change: Change,
    revision: Revision | None,
    packages: list[Upgrade],
    ranking: Ranking,
    project: Project,
    rerunner: Rerunner,
    name: str,
) -> Blame:
    key, root = (revision and revision.commit, *packages), project.places.root
    with project.display.meter(name, "trial") as meter, rerunner.until(math.inf, meter.searching):
        try:
            bench = project.workbenches.get(key) or Workbench(revision, packages, root, ranking)
        except GitError as error:
            return Blame(remarks=(remark("copy differs", why=str(error)),))
        project.workbenches[key] = bench
        proof = Prover(change, bench, rerunner, root).blame(ranking) if bench.hunks else Blame()
    return replace(proof, remarks=(*bench.remarks, *proof.remarks))
