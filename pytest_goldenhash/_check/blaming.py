"""Finds the edits that changed one check's output, by undoing edits in a copy of the project.

All checks share one budget of time, and share the copies.
"""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from .._explain.change import Change
from .._explain.edits.blame import Prover
from .._explain.edits.suspects import Ranking
from .._explain.edits.workbench import Upgrades, Workbench
from .._explain.findings import Blame
from .._remark import remark
from .._rerun.git import GitError
from .._rerun.jobs import Trace
from .._rerun.messages import Conditions, Failed
from .._rerun.pool import Pool
from .._rerun.rerunner import OutOfTime, Rerunner
from .._rerun.tarballs import files_of
from .observation import Project
from .verdict import Subject


class BlameCase(NamedTuple):
    """A check's changed output, with the edits and package upgrades that may have caused it."""

    subject: Subject
    change: Change
    packages: Upgrades
    in_check: Ranking  # It ranks the edits by what the check itself used.
    anywhere: Ranking  # It also counts what the check's imports and fixtures used.
    is_reproducible: bool  # Another process has reproduced today's output.

    @property
    def bench_key(self) -> object:
        """Return a dict key for the copy of the project in which this check's edits are undone.

        Checks with the same old commit and the same upgraded packages share a key, and so a copy.
        """
        base = self.anywhere.revision
        return base and base.commit, *self.packages


def prove(case: BlameCase, project: Project, rerunner: Rerunner, pool: Pool) -> Blame:
    """Undo suspected edits in a copy of the project, and return which of them changed the output.

    The time comes out of `project.blame_budget`. If that runs out or the user interrupts, the
    result holds what has been shown so far.
    """
    budget, proof = project.blame_budget, None
    if budget.left > 0 and not pool.is_interrupted:
        with (
            suppress(OutOfTime),
            budget.spend() as deadline,
            project.display.meter(case.subject.name, "trial") as meter,
            rerunner.until(deadline, meter.searching),
        ):
            proof = _run_trials(case, project, rerunner, pool, deadline)
    prover = project.provers.pop(repr(case.subject), None)
    if proof is None:
        proof = prover.so_far() if prover else Blame()
        if not pool.is_interrupted:
            stopped = remark("blame out of time", seconds=budget.seconds)
            proof = proof._replace(remarks=(stopped, *proof.remarks))
    if bench := project.workbenches.get(case.bench_key):
        proof = proof._replace(remarks=(*bench.remarks, *proof.remarks))
    return proof


def _run_trials(
    case: BlameCase, project: Project, rerunner: Rerunner, pool: Pool, deadline: float
) -> Blame:
    """Undo edits in a copy of the project, rerun the check, and return which changed its output.

    The copy is made on first use, and kept in `project` for other checks. Making it stops when
    `time.monotonic()` passes `deadline`.
    """
    if case.bench_key not in project.workbenches:
        case, root = _with_files_that_node_reads(case, rerunner), project.places.root
        try:
            bench = Workbench(case.anywhere, case.packages, root, pool, deadline)
        except GitError as error:
            return Blame(remarks=(remark("copy differs", why=str(error)),))
        project.workbenches[case.bench_key] = bench
    bench = project.workbenches[case.bench_key]
    if not bench.hunks:
        return Blame()
    # The project keeps the prover, since Ctrl-C may come anywhere and unwind all of this.
    prover = Prover(case.change, case.anywhere, bench, rerunner)
    project.provers[repr(case.subject)] = prover
    return prover.blame(case.in_check, is_reproducible=case.is_reproducible)


def _with_files_that_node_reads(case: BlameCase, rerunner: Rerunner) -> BlameCase:
    """Return `case` with a record of which files of upgraded npm packages its program opens.

    The program is run once more to find them, if any npm package was upgraded.
    """
    folders = filter(None, case.packages.values())
    watched = tuple(str(folder / name) for folder in folders for name in sorted(files_of(folder)))
    if not watched:
        return case
    job = Trace(tuple(case.change.comparison.keys[:1]), watched)
    traced = rerunner.one(job, Conditions(recorded=True))
    if isinstance(traced, Failed):
        return case
    anywhere = replace(case.anywhere, footprint=case.anywhere.footprint | traced)
    return case._replace(anywhere=anywhere)
