"""Inside a child run: keep off the parent's files, run only the tests ordered, and answer."""

import json
import os
from collections.abc import Generator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from .._system import cleanup

if TYPE_CHECKING:
    from .attempts import Attempts
    from .child_server import Server

CHILD_RUN: "pytest.StashKey[ChildRun]" = pytest.StashKey()
# Options that write a report, stop or reorder a run, or wait for a person.
_OFF = [
    *("xmlpath", "htmlpath", "allure_report_dir", "clean_alluredir", "report_log", "json_report"),
    *("goldenhash_json", "goldenhash_report", "goldenhash_workers", "goldenhash_prune"),
    "goldenhash_stale",
    *("lf", "failedfirst", "newfirst", "stepwise", "stepwise_skip", "stepwise_reset", "maxfail"),
    *("usepdb", "trace", "looponfail", "pastebin", "maxprocesses", "distload"),
]


def adopt(config: pytest.Config) -> None:
    child = config.stash[CHILD_RUN] = ChildRun(Path(config.option.goldenhash_child))
    config.pluginmanager.register(child, "goldenhash-child")
    cleanup.parent_folder = child.folder
    options = vars(config.option)
    options.update(dict.fromkeys(options.keys() & _OFF), goldenhash_budget="0")
    if "log_file" in options and (options["log_file"] or config.getini("log_file")):
        options["log_file"] = os.devnull
    if child.orders["randomly_seed"] is not None:
        options["randomly_seed"] = child.orders["randomly_seed"]
    if hasattr(config, "workerinput"):
        return
    options["basetemp"] = str(child.folder / "tmp")
    if "numprocesses" in options:
        count = child.orders.get("count", 0)
        options.update(numprocesses=count, tx=[], rsyncdir=[], dist=child.orders.get("dist", "no"))
    if child.server is not None:
        options["basetemp"] = None  # Each request has its own.
        config.pluginmanager.register(child.server, "goldenhash-server")
        # pytest takes these for the end of a path, so such a file is found as the parent found it.
        if not any("[" in file or "::" in file for file in child.orders["files"]):
            config.args, options["pyargs"] = child.orders["files"], False
        options.update(dict.fromkeys(options.keys() & {"reruns", "retries"}, 0))


class ChildRun:
    def __init__(self, path: Path) -> None:
        self.folder = path.parent
        self.orders: dict[str, Any] = json.loads(path.read_bytes())
        self._tests: dict[str, dict[str, Any]] = {}
        self.server: Server | None = None  # It reruns checks. Without, whole tests are run.
        if "files" in self.orders:
            from . import child_server

            self.server = child_server.Server(self.orders)

    @cached_property
    def _attempts(self) -> "Attempts":
        from .attempts import Attempts

        return Attempts()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(
        self, items: list[pytest.Item]
    ) -> Generator[None, None, None]:
        collected = {item.nodeid: item for item in items}
        yield
        items[:] = [collected[test] for test in self.orders["tests"] if test in collected]

    def note(self, report: pytest.TestReport, attempt: tuple[str, object], outcome: str) -> None:
        """For --goldenhash-workers: what became of each test, in the order that they ran."""
        if self.server is not None:
            return
        nodeid, worker = attempt
        fresh = {"text": "", "worker": worker, "duration": 0, "golden": False}
        test = self._tests.setdefault(nodeid, fresh)
        self._attempts.note(report, attempt, outcome)
        # The report of a crashed worker has no keywords.
        test["golden"] |= "goldenhash" in report.keywords or not report.keywords
        test["duration"] += report.duration
        test["outcome"] = outcome
        if (report.failed or report.skipped) and not test["text"]:
            skip = report.longrepr[2] if isinstance(report.longrepr, tuple) else None
            test["text"] = skip or getattr(report, "wasxfail", None) or report.longreprtext

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if not self._tests:
            return
        tests: dict[str, dict[str, Any]] = {
            nodeid: test | {"records": [], "varied": []} for nodeid, test in self._tests.items()
        }
        for last, records in self._attempts.disagreements():
            tests[last.nodeid]["varied"].append(records[-1].ordinal)
            last.records += [records[-1]] if records[-1].attempt != last.token else []
        for attempt in self._attempts.latest.values():
            tests[attempt.nodeid]["records"] = [record.to_json() for record in attempt.records]
        (self.folder / "answer.json").write_text(json.dumps({"tests": tests}))
