"""Runs each comparison of output with a baseline, in the process that runs the tests."""

from contextlib import nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import cast

import pytest

from .._baseline.baseline import Baseline
from .._baseline.reading import Corrupt, parse
from .._check.child_work import can_overturn
from .._check.during_test import during_test
from .._check.observation import Check, Context, Decision, Project
from .._check.places import Places
from .._check.verdict import Verdict
from .._report.allowance import PictureAllowance
from .._report.artifacts import report_of
from .._report.check_report import CheckReport, decompress
from .._report.text import report as text_of
from .._rerun.messages import Target
from .._result import GoldenHashFailure, Result
from .._sources.source import Source
from .._system.builds import BUILDS
from .._system.collector import without_collections
from .._system.secrets import note_environment
from . import attachments
from .nodes import is_of_a_subtest, plain_id
from .project import project_of, with_places
from .settings import SETTINGS, WORKER
from .worker import Worker


class Checker:
    """A pytest plugin that compares output with baselines, and queues a report of each check.

    It is registered when the fixture is first used.
    """

    def __init__(self, config: pytest.Config) -> None:
        self._config, self._project = config, project_of(config)
        self._worker = cast(Worker, config.pluginmanager.get_plugin(WORKER))
        self._projects: dict[Places, Project] = {}
        # Captures are written when the run ends. Until then, checks that verify see them here.
        # The next three attributes identify a baseline by `Places.key`.
        self._pending: dict[str, Baseline] = {}
        self._captured_by: dict[str, list[str]] = {}
        self._rows = dict(config.stash[SETTINGS].earlier_rows)
        shows_all = config.get_verbosity() > 0 or bool(config.stash[SETTINGS].reports)
        self._pictures = PictureAllowance(is_limited=not shows_all)
        BUILDS.begin(_folder_of_all_workers(config))

    def check(
        self, item: pytest.Item, check: Check, source: Source, target: Target, ordinal: int
    ) -> tuple[Result, GoldenHashFailure | None]:
        """Run one check and queue its report. Return its result, and the error to raise or None.

        `source` wraps the user's code, `target` tells a child process how to find this check again,
        and `ordinal` is the check's number within its test, from 1.
        """
        note_environment()
        project = self._project_of(item)
        key = project.places.key(check.relative)
        context = Context(
            target.test.nodeid,
            modules_at_setup=self._worker.modules_at_setup,
            pending=self._pending.get(key),
            earlier_rows=self._earlier_rows(key),
        )
        untimed = partial(self._worker.time_limit.paused, item)
        decision = during_test(check, source, project, context, untimed)
        with nullcontext() if decision.verdict.status == "match" else untimed():
            report = report_of(decision, self._pictures)
            report = report._replace(attempt=self._worker.attempt, ordinal=ordinal)
            if report.verdict.awaits_children:
                report = self._left_for_children(decision, report, target)
        verdict = report.verdict
        if verdict.passed and decision.file is not None:
            self._pending[key] = decision.file
            self._captured_by.setdefault(context.nodeid, []).append(key)
        if report.rows is not None:
            self._rows.setdefault(key, report.rows)
        self._send(report)
        result = Result(verdict.status, verdict.combined, verdict.subject.baseline)
        if self._worker.follow_up is not None:
            self._worker.follow_up.note(target, result)
        # --goldenhash-workers compares counts with each other, so it can do without a baseline.
        if verdict.passed or (verdict.status == "missing" and self._config.option.goldenhash_child):
            return result, None
        sides = decision.scene.contents if decision.scene else None
        return result, GoldenHashFailure(text_of(verdict), result, sides)

    def take_seeds(self, verdict: Verdict, ordinal: int) -> None:
        """Queue a report of a `check_seeds` call. `ordinal` numbers a test's checks from 1."""
        self._send(CheckReport(verdict, self._worker.attempt, ordinal, verdict.combined))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        self._forget_captures(nodeid := plain_id(item.nodeid))
        if self._worker.follow_up is not None:
            self._worker.follow_up.forget(nodeid)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed or (report.skipped and not is_of_a_subtest(report)):
            self._forget_captures(nodeid := plain_id(report.nodeid))
            if self._worker.follow_up is not None:
                self._worker.follow_up.forget_captures(nodeid)

    def _project_of(self, item: pytest.Item) -> Project:
        places = self._config.stash[SETTINGS].places_of(item)
        if places not in self._projects:
            self._projects[places] = with_places(self._project, places, self._config)
        return self._projects[places]

    def _left_for_children(
        self, decision: Decision, report: CheckReport, target: Target
    ) -> CheckReport:
        """Queue the check to be rerun in child processes after the last test.

        Return the report, with `is_unproved` set if the check passed but those reruns could fail
        it.
        """
        assert decision.observed is not None
        if self._worker.follow_up is None:
            with without_collections():  # The import would trigger a full garbage collection.
                from .follow_up import FollowUp

            self._worker.follow_up = FollowUp(self._config, self._project, self._pictures)
        self._worker.follow_up.add(decision, report, target)
        is_unproved = report.verdict.passed and can_overturn(decision.observed, self._project)
        return report._replace(is_unproved=is_unproved)

    def _send(self, report: CheckReport) -> None:
        attachments.to_allure(self._config, report)
        self._worker.outbox.append(report)

    def _forget_captures(self, nodeid: str) -> None:
        """Drop the unwritten baselines of a test that has failed, was skipped or starts again."""
        for key in self._captured_by.pop(nodeid, ()):
            self._pending.pop(key, None)

    def _earlier_rows(self, key: str) -> Baseline | None:
        """Return the hashes that an earlier check gave for the baseline file `key`, or None.

        They are kept only for checks with a float tolerance. They record where floats were rounded
        up or down, which a later check reuses to get the same hashes despite noise.
        """
        if key in self._rows:
            text = b"".join(decompress(self._rows[key])).decode()
            with suppress(Corrupt):
                return parse(text.splitlines(), len(text))
        return None


def _folder_of_all_workers(config: pytest.Config) -> Path | None:
    """Return the run's shared temporary folder if this process is a local xdist worker."""
    own = Path(config.option.basetemp or "")
    return own.parent if hasattr(config, "workerinput") and own.name.startswith("popen-") else None
