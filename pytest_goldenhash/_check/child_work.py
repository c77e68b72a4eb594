"""Predicates that tell whether a check must be rerun in child processes after the last test."""

from .observation import Observation, Project
from .verdict import Stability


def has_work(observed: Observation, project: Project) -> bool:
    """Tell whether child processes must rerun the check, to confirm or explain its output.

    They confirm a new baseline, search for why output differs, or run an older git revision.
    """
    has_old_code = bool(project.against or (project.proves_edits and observed.change))
    return has_old_code or needs_proof(observed, project) or may_search(observed, project)


def can_overturn(observed: Observation, project: Project) -> bool:
    """Tell whether reruns in child processes could still turn the check's pass into a failure."""
    is_compared = bool(observed.subject.compared)
    return is_compared or needs_proof(observed, project) or may_search(observed, project)


def needs_proof(observed: Observation, project: Project) -> bool:
    """Tell whether other processes must reproduce the output before it is written to a file."""
    if not (observed.writes and project.budget.seconds) or observed.original.source.reads_files:
        return False
    stability = observed.stability
    # If the search finds only a tolerated `order`, a file is written.
    may_be_order = "order" in stability.tolerate and not stability.repeats.in_one_order
    return may_be_order or not stability.varies


def may_search(observed: Observation, project: Project) -> bool:
    """Tell whether a search for causes of nondeterminism is needed, and the options allow one."""
    is_allowed = project.budget.seconds > 0 or observed.check.stress
    return is_allowed and needs_search(observed, observed.stability)


def needs_search(observed: Observation, stability: Stability) -> bool:
    """Tell whether the check should be rerun to search for causes of nondeterminism.

    That is so after a mismatch, for output that varies, and with the argument `stress`.
    """
    if observed.status == "mismatch":
        # Another process would read the same saved files, and prove nothing of what wrote them.
        only_reads = observed.original.source.reads_files and not stability.repeats.varied
        return not (only_reads or observed.is_cut_short)
    return stability.varies or stability.stressed or stability.repeats.only_elsewhere


def tolerance_decides(observed: Observation, stability: Stability) -> bool:
    """Tell whether passing depends on which causes of nondeterminism child processes will find.

    That is so if the check's `tolerate` argument allows some causes, and its output is no mismatch
    but varies for an unknown reason, or is yet to be rerun under varied conditions (`stress`).
    """
    if observed.status == "mismatch" or not stability.tolerate:
        return False
    is_unexplained = stability.repeats.only_elsewhere or not stability.repeats.causes
    return is_unexplained and needs_search(observed, stability)
