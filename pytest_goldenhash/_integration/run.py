"""The hooks of one pytest process. They take notes, and import the work when there is some."""

import os
from collections.abc import Generator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from .settings import Settings

if TYPE_CHECKING:
    from .job import Job
    from .ledger import Ledger
    from .worker import Worker

RUN: "pytest.StashKey[Run]" = pytest.StashKey()
JOB: "pytest.StashKey[Job]" = pytest.StashKey()
# On an item: the records of the checks that it has made since its last report.
UNSENT: pytest.StashKey[list[dict[str, Any]]] = pytest.StashKey()


def plain_id(nodeid: str) -> str:
    """Without the `@group` that `--dist loadgroup` appends."""
    at = nodeid.rfind("@")
    return nodeid[:at] if at > max(nodeid.rfind("]"), nodeid.find("::")) >= 0 else nodeid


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

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, Any]:
        # Plain data on the report is the one channel that survives a worker's crash.
        report = yield
        if unsent := item.stash.get(UNSENT, None):
            report.goldenhash_records = unsent[:]
            unsent.clear()
        if self.narrowed and not self.controller:
            report.goldenhash_narrowed = True  # The controller sees no deselection itself.
        if "worker" in vars(self):
            self.worker.saw(report)
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if not self.controller or hasattr(report, "goldenhash_late"):
            return
        nodeid = plain_id(report.nodeid)
        attempt = nodeid, getattr(report, "worker_id", None)
        self.narrowed |= hasattr(report, "goldenhash_narrowed")
        if report.when == "setup":
            self._failing.pop(attempt, None)
        if not report.passed and self._failing.get(attempt) != "failed":
            self._failing[attempt] = "skipped" if report.skipped else "failed"
            self.skipped_golden |= report.skipped and "goldenhash" in report.keywords
        outcome = self._failing.get(attempt, "passed")
        if report.when == "teardown" or outcome != "passed":
            self.outcomes[nodeid] = outcome
        if JOB in self.config.stash:
            self.config.stash[JOB].note(report, attempt, outcome)
        elif self._ledger is not None or hasattr(report, "goldenhash_records"):
            self.ledger.note(report, attempt, passed=outcome == "passed")

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        # Reports logged here still reach the terminal, JUnit and HTML; an exit status would not.
        try:
            result = yield
        except BaseException as error:
            # -x and --maxfail stop a run in good order. After Ctrl-C nothing is written.
            orderly = session.shouldfail or session.shouldstop or "xdist" in type(error).__module__
            if self._ledger is not None and orderly:
                self._ledger.settle(session, whole=False)
            raise
        if (
            self.controller
            and JOB not in self.config.stash
            and (self._ledger or self.settings.prune)
        ):
            self.ledger.settle(session, whole=True)
        return result

    def pytest_sessionfinish(self) -> None:
        wanted = self.settings.json or self.settings.report or self._ledger
        if self.controller and JOB not in self.config.stash and wanted:
            self.ledger.finish()

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._ledger is not None:
            from .summary import summarise

            summarise(self._ledger, terminalreporter)
