"""Runs the first step of a check: all that happens during its test, with no child process."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

from .._baseline.reading import Corrupt
from .._sources.aborting import Aborted, WrongWorld
from .._sources.source import Source
from .._system.collector import without_collections
from .decide import outcome_of
from .first_scan import FirstScan, first_scan
from .observation import Check, Context, Decision, Project
from .verdict import Verdict


def during_test(
    check: Check,
    source: Source,
    project: Project,
    context: Context,
    untimed: Callable[[], AbstractContextManager[object]] = nullcontext,
) -> Decision:
    """Hash the output, compare it with the baseline, and return the decision for the test.

    Any difference is explained as far as this process can. `untimed()` pauses the test's time
    limit, while `cover=` picks its sample of chunks or seeds, and after the first run.
    """
    scanned = first_scan(check, source, project, context, untimed)
    if not isinstance(scanned, FirstScan):
        return scanned
    with untimed():
        # A run in which every check simply matches never loads this.
        with without_collections():  # The import's many objects would set off a full collection.
            from .in_process import investigate

        try:
            return investigate(scanned, project)
        except (Corrupt, WrongWorld, Aborted) as error:
            observed = scanned.observed
            verdict = Verdict(observed.subject, outcome_of(error), observed.original.rows.combined)
            return Decision(verdict, observed)
