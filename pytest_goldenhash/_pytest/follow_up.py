"""Queues the checks that need child processes, and finishes them after the last test."""

import traceback
from collections.abc import Iterator, Sequence

import pytest

from .._check.after_tests import Waiting, after_tests, waiting
from .._check.observation import Decision, Project
from .._report.allowance import PictureAllowance
from .._report.artifacts import report_of
from .._report.check_report import CheckReport
from .._rerun.child_process import Invocation
from .._rerun.messages import Results, Target
from .._rerun.pool import Pool
from .._result import Result
from .nodes import tear_down
from .project import suite_of
from .settings import SETTINGS

_WORKERS_IDENTITY = ("workerid", "workercount", "testrunuid")


class FollowUp:
    """A queue of checks to rerun in child processes after this process's last test.

    The reruns prove that newly captured output repeats, or diagnose a failure.
    """

    def __init__(self, config: pytest.Config, project: Project, pictures: PictureAllowance) -> None:
        self._pictures = pictures
        self._project, self._pool = project, pool_of(config)
        self._by_test: dict[str, list[tuple[Waiting, CheckReport]]] = {}
        self._results: dict[str, Results] = {}  # By test, from its first queued check on.

    def add(self, decision: Decision, report: CheckReport, target: Target) -> None:
        check = waiting(decision, target, self._project)
        kept = report._replace(dumps=None, capture=None, rows=None)
        self._by_test.setdefault(target.test.nodeid, []).append((check, kept))

    def note(self, target: Target, result: Result) -> None:
        """Keep a check's result if its test has a queued check, since a child may get this far."""
        if (nodeid := target.test.nodeid) in self._by_test:
            noted = target.check, result.status, result.combined
            self._results[nodeid] = (*self._results.get(nodeid, ()), noted)

    def forget(self, nodeid: str) -> None:
        """Remove a test's checks from the queue, because the test is starting again."""
        self._by_test.pop(nodeid, None)
        self._results.pop(nodeid, None)

    def forget_captures(self, nodeid: str) -> None:
        """Unqueue the checks that captured a baseline in this test, which did not pass."""
        if checks := self._by_test.get(nodeid):
            checks[:] = [each for each in checks if each[0].told.status != "captured"]

    def interrupt(self) -> None:
        self._pool.is_interrupted = True

    def end_fixtures(self, session: pytest.Session) -> None:
        """Tear down any fixtures still set up, as after an early stop. Errors are only printed."""
        try:
            tear_down(session)
        except (Exception, pytest.fail.Exception):
            traceback.print_exc()  # No test is left to which pytest could charge the error.

    def run(self, tests: Sequence[str]) -> Iterator[CheckReport]:
        """Empty the queue by rerunning its checks in child processes. Yield each updated report.

        `tests` has the ids of the tests that this process ran, in order. After Ctrl-C,
        KeyboardInterrupt is raised once all the reports have been yielded.
        """
        kept = [each for checks in self._by_test.values() for each in checks]
        checks = [check._replace(target=self._with_rest(check.target)) for check, _ in kept]
        self._by_test.clear()  # Otherwise pytest's last garbage collections would search them all.
        try:
            for index, decision in after_tests(checks, tests, self._project, self._pool):
                earlier = kept[index][1]
                report = report_of(decision, self._pictures, earlier)
                yield report._replace(attempt=earlier.attempt, ordinal=earlier.ordinal)
        finally:
            self._pool.end_children(shared_too=True)
        if self._pool.is_interrupted:
            raise KeyboardInterrupt

    def _with_rest(self, target: Target) -> Target:
        return target._replace(rest=self._results.get(target.test.nodeid, ()))


def pool_of(config: pytest.Config) -> Pool:
    """Return a pool of child processes that are invoked like this pytest, and end when it does."""
    worker, settings = getattr(config, "workerinput", {}), config.stash[SETTINGS]
    invocation = Invocation(
        f"{__package__}.child_main",
        tuple(map(str, config.invocation_params.args)),
        config.invocation_params.dir,
        config.rootpath,
        settings.environ,
        settings.began,
        suite_of(config),
        worker.get("randomly_seed", getattr(config.option, "randomly_seed", None)),
        {key: worker[key] for key in _WORKERS_IDENTITY if key in worker},
        has_cache=hasattr(config, "cache"),
        has_coverage=config.pluginmanager.has_plugin("pytest_cov"),
    )
    pool = Pool(invocation)
    config.add_cleanup(lambda: pool.end_children(shared_too=True))
    return pool
