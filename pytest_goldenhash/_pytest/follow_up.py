"""Takes a check further than its first scan. A run in which all simply match never loads this."""

from collections.abc import Iterator
from typing import NamedTuple

import pytest

from .._check.conclude import conclude, needs_children
from .._check.examine import Examination, examine
from .._check.experiments import begin_proof
from .._check.model import Project
from .._check.observe import Decision, Observation
from .._explain.repeats.elsewhere import SECOND_PROCESS
from .._rerun.messages import Target
from .._rerun.pool import Invocation, Pool
from .._rerun.rerunner import Rerunner
from .project import suite_of
from .settings import SETTINGS

_WORKERS_IDENTITY = ("workerid", "workercount", "testrunuid")


class _Waiting(NamedTuple):
    exam: Examination
    rerunner: Rerunner
    was_passed: bool  # That is what its test was told.


class FollowUp:
    def __init__(self, config: pytest.Config, project: Project) -> None:
        self._project, self._pool = project, pool_of(config)
        self._waiting: list[_Waiting] = []

    def expect_capture(self, target: Target) -> None:
        """Start the second process, so that it does its imports during the scan."""
        self._pool.child_for(target, SECOND_PROCESS)

    def decide(self, observed: Observation, target: Target, is_live: bool) -> tuple[Decision, bool]:
        """Return the decision, and whether its children must wait for a set-up that is live."""
        if isinstance(exam := examine(observed, self._project), Decision):
            return exam, False
        waits = is_live and needs_children(exam, self._project)
        rerunner = Rerunner(self._pool, target, exam.seconds, exclusive=waits)
        decision = self._conclude(exam, None if waits else rerunner)
        if waits:
            self._waiting.append(_Waiting(exam, rerunner, decision.verdict.passed))
        return decision, waits

    def conclude_waiting(self) -> Iterator[tuple[Examination, Decision, bool]]:
        """Yield each final decision, and whether it fails a check that its test saw pass."""
        for each in self._waiting:
            begin_proof(each.exam, self._project, each.rerunner)
        while self._waiting:
            exam, rerunner, was_passed = self._waiting.pop(0)
            decision = self._conclude(exam, rerunner)
            yield exam, decision, was_passed and not decision.verdict.passed
        self._pool.leave_test()

    def _conclude(self, exam: Examination, rerunner: Rerunner | None) -> Decision:
        try:
            return conclude(exam, self._project, rerunner)
        finally:
            self._pool.end_children()


def pool_of(config: pytest.Config) -> Pool:
    """Return a pool whose children start as this pytest did, and end with it."""
    worker = getattr(config, "workerinput", {})
    invocation = Invocation(
        f"{__package__}.child_main",
        tuple(map(str, config.invocation_params.args)),
        config.invocation_params.dir,
        config.rootpath,
        config.stash[SETTINGS].environ,
        suite_of(config),
        worker.get("randomly_seed", getattr(config.option, "randomly_seed", None)),
        {key: worker[key] for key in _WORKERS_IDENTITY if key in worker},
        has_cache=hasattr(config, "cache"),
        has_coverage=config.pluginmanager.has_plugin("pytest_cov"),
    )
    pool = Pool(invocation)
    config.add_cleanup(lambda: pool.end_children(shared_too=True))
    return pool
