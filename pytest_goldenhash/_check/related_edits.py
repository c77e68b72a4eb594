"""Finds the edits in git that may have changed a check's output, and those that the check ran."""

import os
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from .._explain.change import Change
from .._explain.edits.describe import describe
from .._explain.edits.housekeeping import is_housekeeping
from .._explain.edits.hunks import Hunk
from .._explain.edits.suspects import NAMED, Ranking, hunks_since, npm_upgrades, upgrades
from .._explain.edits.workbench import Upgrades
from .._explain.findings import MOST_LISTED, PACKAGE, Blame, Edit, Reach
from .._explain.rebase import Rebase
from .._remark import Remark, remark
from .._rerun.git import GitError
from .._rerun.jobs import Trace
from .._rerun.messages import Conditions, Failed
from .._rerun.pool import Pool
from .._rerun.rerunner import OutOfTime, Rerunner
from .._rerun.revision import Revision
from .._runtimes.footprint import Footprint
from .._runtimes.node_modules import NPM, node_packages
from .._runtimes.packages import Upgrade
from .blaming import BlameCase, prove
from .child_work import has_work
from .observation import Observation, Project
from .verdict import Verdict


class Inquiry:
    """Finds the edits in git that one check ran, and those that may have changed its output.

    `rerunner` runs the check in child processes. During the test it is None, and only the edits
    that the test was seen to use are listed.
    """

    def __init__(self, observed: Observation, project: Project, rerunner: Rerunner | None) -> None:
        self._observed, self._project, self._check = observed, project, observed.check
        self._can_run = not (observed.original.source.reads_files or observed.is_cut_short)
        self._is_final = rerunner is not None or not has_work(observed, project)
        self._rerunner = rerunner if self._can_run else None

    def blame(self, verdict: Verdict) -> Blame | None:
        """Return the edits and package upgrades that could have changed the output, as suspects.

        Return None if the output is unchanged, or was just captured without --goldenhash-blame.
        Output that varies between runs gets no suspects.
        """
        change, proves = self._observed.change, self._project.proves_edits
        is_wanted = verdict.change and (proves or verdict.status != "captured")
        is_rebased, found = isinstance(change, Rebase), verdict.change and verdict.change.comparison
        if change is None or not is_wanted or (is_rebased and not (found and found.keys)):
            return None
        if verdict.stability.varies:
            return Blame(remarks=(remark("varies, so no blame"),) if proves else ())
        base, remarks = self._base()
        hunks, ranking = hunks_since(base), self._ranking(base, self._observed.footprint)
        packages = self._upgrades(change, base)
        if traced := self._trace_from_the_start(verdict, change, ranking.unseen(hunks)):
            ranking = self._whole_ranking(base, ranking.footprint | traced)
        can_prove = self._can_run and bool(hunks or packages) and not is_rebased
        if is_rebased and proves:
            remarks.append(remark("other settings"))
        likely = [hunk for hunk in ranking.sorted(hunks) if ranking.rank(hunk) >= NAMED]
        is_read = bool(likely)
        if self._is_final and not (likely or packages) and (ranking.is_program or not traced):
            likely = ranking.unseen(hunks)  # Too little was traced to rule these edits out.
        edits = _described(likely, self._project.places.root, is_read=is_read)
        edits.sort(key=lambda edit: bool(edit.commit))  # What was committed has likely passed.
        edits += [Edit(package=package) for package in packages]
        if base and not (edits or remarks) and (self._is_final or not hunks):
            remarks = [remark("none ran" if hunks else "no edits", base=base.commit)]
        return Blame(tuple(edits), tuple(remarks), can_prove and not proves)

    def proved(self, verdict: Verdict, pool: Pool) -> Blame | None:
        """Undo edits in a copy of the project, and return those shown to change the output.

        If none can be shown to, return the suspected edits that `verdict` already lists.
        """
        change, listed, rerunner = self._observed.change, verdict.blame, self._rerunner
        if type(change) is not Change or not (listed and rerunner) or verdict.stability.varies:
            return listed
        base, remarks = self._base()
        packages, footprint = self._upgrades(change, base), self._observed.footprint
        if not (hunks_since(base) or packages):
            return listed
        in_check = anywhere = self._ranking(base, footprint)
        if traced := self._project.footprints.get(_family_of(verdict)):
            anywhere = self._whole_ranking(base, footprint | traced)
        is_reproducible = bool(verdict.stability.findings.reproducible)
        case = BlameCase(verdict.subject, change, packages, in_check, anywhere, is_reproducible)
        proof = prove(case, self._project, rerunner, pool)
        edits = proof.edits
        if not proof.proved:
            named = {edit.id or edit.package for edit in edits}
            edits += tuple(edit for edit in listed.edits if (edit.id or edit.package) not in named)
        return Blame(edits, (*(remarks if proof.edits else listed.remarks), *proof.remarks))

    def reach(self) -> Reach:
        """Return the ids of the edits that the check ran or read, and of those that it should test.

        The edits are those since the --goldenhash-against revision, and finding them may trace the
        check in a child. The first group omits those in `project.reached`, and is added to it. The
        second has the edits to `pack=` and, for a cover, the first group too.
        """
        revision, known, pack = self._project.revision, self._project.reached, self._check.pack
        if not self._is_final:
            return Reach()
        try:
            hunks = [hunk for hunk in hunks_since(revision) if not hunk.is_inert]
        except GitError:  # The summary says why, once.
            return Reach()
        new = [hunk for hunk in hunks if hunk.id not in known]
        unseen = self._ranking(revision, self._observed.footprint).unseen(new)
        if unseen and self._rerunner:
            job, shared = Trace(None, _places(unseen)), Conditions(recorded=True, process="shared")
            with suppress(OutOfTime):
                if not isinstance(traced := self._rerunner.one(job, shared), Failed):
                    unseen = self._whole_ranking(revision, traced).unseen(unseen)
        reached = tuple(hunk.id for hunk in {*new} - {*unseen})
        known.update(reached)
        if self._observed.new_keys:  # Any edit may show in those, which have no old hashes.
            return Reach(reached)
        in_pack = (h.id for h in hunks if pack and h.file.new.is_relative_to(pack.resolve()))
        if self._observed.original.source.extent.cover:  # A cover should test all that it runs.
            return Reach(reached, tuple(dict.fromkeys([*in_pack, *reached])))
        return Reach(reached, tuple(in_pack))

    def _base(self) -> tuple[Revision | None, list[Remark]]:
        """Return the git revision from which to list edits, or None, and notes on git problems.

        It is the commit that last changed the baseline. For a match, or with no baseline file, it
        is the one that --goldenhash-against names.
        """
        subject = self._observed.subject
        base, file = self._project.revision, subject.baseline
        if (repository := self._project.repository) and file and self._observed.status != "match":
            base = repository.at(self._project.history.last_change(file, subject.places.golden))
        if why := _why_unreadable(base):
            return None, [remark("no git", why=why)]
        try:
            is_hidden = base and base is not self._project.revision and base.is_cut_off
        except GitError as error:
            return None, [remark("no git", why=str(error))]
        return base, [remark("shallow clone")] if is_hidden else []

    def _upgrades(self, change: Change, base: Revision | None) -> Upgrades:
        header, program = dict(change.old.provenance), self._observed.original.source.program
        if "numpy" in self._observed.footprint.packages:
            header[f"{PACKAGE}numpy"] = header.get("numpy", "")
        versions = (line for line in header.items() if line[0].startswith(PACKAGE))
        found: dict[Upgrade, Path | None] = dict.fromkeys(_upgrades_since(base, *versions))
        if program and any(key.startswith(PACKAGE + NPM) for key in header):
            found.update(npm_upgrades(header, node_packages(program.argv, program.cwd)))
        return found

    def _ranking(self, revision: Revision | None, footprint: Footprint) -> Ranking:
        source = self._observed.original.source
        if not (source.program or source.reads_files):
            return Ranking(footprint, revision)
        given = [self._check.pack]
        if program := source.program:
            named = (Path(program.cwd or "", word) for word in program.argv)
            given += [path for path in named if os.path.isfile(path)]
        return Ranking(footprint, revision, {path.resolve() for path in given if path}, True)

    def _whole_ranking(self, revision: Revision | None, traced: Footprint) -> Ranking:
        """Return a ranking of edits as suspects, by the code and files that a whole process used.

        `traced` records those, and the edits are the ones since `revision`. If Python used none of
        the check's data files (`pack=`), other code must read them, so they all count as read.
        """
        ranking, pack = self._ranking(revision, traced), self._check.pack
        if pack is None or ranking.has_used(pack.resolve()):
            return ranking
        return replace(ranking, given={*ranking.given, pack.resolve()})

    def _trace_from_the_start(
        self, verdict: Verdict, change: Change, unseen: list[Hunk]
    ) -> Footprint | None:
        """Run the check in a new process, and return the code and files that it used, or None.

        This includes what imports, fixtures and caches used, which the test's own record lacks.
        `unseen` has the edits that are missing from that record. If there are none, nothing is run.
        """
        project, family = self._project, _family_of(verdict)
        may_spend = project.budget.left > 0 or project.proves_edits
        if unseen and self._rerunner and may_spend and family not in project.footprints:
            job = Trace(tuple(change.comparison.keys[:1]) or None, _places(unseen))
            budget = project.budget if project.budget.left > 0 else project.blame_budget
            with suppress(OutOfTime), budget.spend() as deadline:
                with self._rerunner.until(deadline, None):
                    traced = self._rerunner.one(job, Conditions(recorded=True))
                project.footprints[family] = None if isinstance(traced, Failed) else traced
        return project.footprints.get(family)


def idle_edits(
    hunks: Sequence[Hunk], reached: Collection[str], verdicts: Sequence[Verdict], root: Path
) -> tuple[list[Edit], list[Edit]]:
    """Return two lists: edits that no check ran or read, and edits that were used to no effect.

    The second is limited to edits that ought to change output: those in a check's data files
    (`pack=`), or that a check with `cover=` ran. `hunks` are all the edits, and `reached` has the
    ids of those that some check ran or read.
    """
    in_packs, moved, used = set[str](), set[str](), set(reached)
    for verdict in verdicts:
        if verdict.blame:  # An edit that a compiler read is a suspect, though no check read it.
            used.update(edit.id for edit in verdict.blame.edits)
        in_packs.update(verdict.reach.in_pack)
        if verdict.blame and verdict.blame.proved:
            moved.update(edit.id for edit in verdict.blame.edits)
        elif verdict.status != "match" or verdict.since:
            moved.update(verdict.reach.in_pack)
    idle = [hunk for hunk in hunks if not (hunk.is_inert or hunk.id in moved)]
    unchecked = [h for h in idle if h.id not in used and not is_housekeeping(h.file.name)]
    if any(verdict.status == "aborted" for verdict in verdicts):  # What it ran is unknown.
        unchecked = []
    unmoved = (hunk for hunk in idle if hunk.id in reached and hunk.id in in_packs)
    return _described(unchecked, root, is_read=False), _described(unmoved, root, is_read=True)


@cache
def _why_unreadable(revision: Revision | None) -> str | None:
    """Return git's error message if git cannot list the edits since the revision, or else None."""
    try:
        hunks_since(revision)
    except GitError as error:
        return str(error)
    return None


@cache  # Looking up an installed version reads files, and most baselines list the same packages.
def _upgrades_since(revision: Revision | None, *versions: tuple[str, str]) -> list[Upgrade]:
    return upgrades(dict(versions), revision)


def _family_of(verdict: Verdict) -> str:
    return verdict.family.id if verdict.family else repr(verdict.subject)


def _described(hunks: Iterable[Hunk], root: Path, *, is_read: bool) -> list[Edit]:
    return [_description(hunk, root, is_read) for hunk in list(hunks)[:MOST_LISTED]]


@cache  # One edit may fail a thousand checks.
def _description(hunk: Hunk, root: Path, is_read: bool) -> Edit:
    return describe([hunk], root, is_read=is_read)


def _places(hunks: list[Hunk]) -> tuple[str, ...]:
    """Return the paths to watch for reads: each edit's file, or its folder if the file is gone."""
    return tuple({str(hunk.file.today or hunk.file.new.parent) for hunk in hunks})
