"""The hooks of one pytest process. They take notes, and import the work when there is some."""

import os
from collections.abc import Generator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from .._system.fake_files import real_files
from .settings import Settings

if TYPE_CHECKING:
    from .job import Job
    from .ledger import Ledger
    from .worker import Worker

RUN: "pytest.StashKey[Run]" = pytest.StashKey()
JOB: "pytest.StashKey[Job]" = pytest.StashKey()


def plain_id(nodeid: str) -> str:
    """Without the `@group` that `--dist loadgroup` appends."""
    at = nodeid.rfind("@")
    return nodeid[:at] if at > max(nodeid.rfind("]"), nodeid.find("::")) >= 0 else nodeid


def may_use_fixture(item: pytest.Item) -> bool:
    """Whether it names the fixture, or could ask for it as it runs."""
    if item.get_closest_marker("goldenhash") or "goldenhash" in item.name.partition("[")[2]:
        return True  # A lazy fixture shows only in the test's parameters.
    info = getattr(item, "_fixtureinfo", None)
    if info is None or "request" not in info.names_closure:
        return False
    fixtures = (fixture for same_name in info.name2fixturedefs.values() for fixture in same_name)
    return "request" in info.argnames or any(
        "request" in fixture.argnames and not fixture.func.__module__.startswith("_pytest.")
        for fixture in fixtures
    )


class Run:
    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.settings = Settings(config)
        self.controller = not hasattr(config, "workerinput")
        self.environ = dict(os.environ)  # Before any test could change it.
        self.cwd = config.invocation_params.dir  # Where the user typed the command.
        if typed := getattr(config, "workerinput", {}).get("goldenhash_cwd"):
            self.cwd = Path(os.path.normpath(config.rootpath / typed))
        self.started: list[str] = []
        self.attempt = ""  # Another one each time that a test is set up.
        self._setups = 0
        # Records ride on each report of their test until one is logged: a plugin that retries may
        # swallow reports. Plain data on a report is the one channel that survives a worker's crash.
        self.unsent: list[dict[str, Any]] = []
        # What a claim that a baseline is stale rests on.
        self.narrowed = False
        self.outcomes: dict[str, str] = {}
        self.skipped_golden = False
        self.broken_collection = False
        self._failing: dict[tuple[str, object], str] = {}
        self._ledger: Ledger | None = None

    @cached_property
    def worker(self) -> "Worker":
        from .worker import Worker

        return Worker(self)

    @property
    def ledger(self) -> "Ledger":
        if self._ledger is None:
            from .ledger import Ledger

            self._ledger = Ledger(self)
        return self._ledger

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        """A remote worker runs in some other folder, but its reports are read here."""
        with suppress(ValueError):  # On another drive.
            node.workerinput["goldenhash_cwd"] = os.path.relpath(self.cwd, self.config.rootpath)

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        if "goldenhash" in getattr(item, "fixturenames", ()):
            item.add_marker("goldenhash")

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self.broken_collection |= report.failed

    @pytest.hookimpl(wrapper=True)
    def pytest_collection_modifyitems(
        self, items: list[pytest.Item]
    ) -> Generator[None, None, None]:
        before = len(items)
        yield
        self.narrowed = len(items) < before

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        if self.started[-1:] != [plain_id(nodeid)]:  # A rerun is not an earlier test.
            self.started.append(plain_id(nodeid))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        self._setups += 1
        self.attempt = f"{os.getpid()}.{self._setups}"
        if "worker" in vars(self):
            self.worker.forget_captures(plain_id(item.nodeid))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, Any]:
        report = yield
        if self.narrowed and not self.controller:
            report.goldenhash_narrowed = True  # The controller sees no deselection itself.
        if report.skipped and may_use_fixture(item):
            report.goldenhash_skipped = True
        if "worker" in vars(self):
            report.goldenhash_attempt = self.attempt
            report.goldenhash_records = self.unsent[:]
            if not report.passed:
                self.worker.forget_captures(plain_id(item.nodeid))
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if sent := getattr(report, "goldenhash_records", None):
            self.unsent = [record for record in self.unsent if record not in sent]
        if not self.controller or hasattr(report, "goldenhash_late"):
            return
        nodeid = plain_id(report.nodeid)
        test = nodeid, getattr(report, "worker_id", None)
        self.narrowed |= hasattr(report, "goldenhash_narrowed")
        self.skipped_golden |= hasattr(report, "goldenhash_skipped")
        if report.when == "setup":
            self._failing.pop(test, None)
        # Any other outcome, such as "rerun", says that another attempt follows.
        if (report.failed or report.skipped) and self._failing.get(test) != "failed":
            self._failing[test] = report.outcome
        outcome = self._failing.get(test, "passed")
        if report.when == "teardown" or outcome != "passed":
            self.outcomes[nodeid] = outcome
        if JOB in self.config.stash:
            self.config.stash[JOB].note(report, test, outcome)
        elif self._ledger is not None or sent:
            self.ledger.note(report, test, outcome)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        # Reports logged here still reach the terminal, JUnit and HTML; an exit status would not.
        try:
            result = yield
        except BaseException as error:
            # -x and --maxfail stop a run in good order. After Ctrl-C nothing is written.
            orderly = session.shouldfail or session.shouldstop or "xdist" in type(error).__module__
            if self._ledger is not None and orderly:
                with real_files():
                    self._ledger.settle(session, whole=False)
            raise
        if (
            self.controller
            and JOB not in self.config.stash
            and (self._ledger or self.settings.prune)
        ):
            self.ledger.settle(session, whole=True)
        return result

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        wanted = self.settings.json or self.settings.report or self._ledger
        if self.controller and JOB not in self.config.stash and wanted:
            with real_files():
                self.ledger.finish()
            # Another plugin may have made something else of the reports that we logged.
            if self.ledger.failed_late and session.exitstatus == pytest.ExitCode.OK:
                session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._ledger is not None:
            from .summary import summarise

            summarise(self._ledger, terminalreporter)
