"""Inside a child run: keep off the parent's files, run only the tests ordered, and answer."""

import base64
import json
import os
from collections.abc import Generator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from .._system import cleanup
from .._system.fake_files import files_of_the_test
from .state import plain_id

if TYPE_CHECKING:
    from .._gate.model import Check
    from .._result import Result
    from .._sources.source import Source
    from .attempts import Attempts

CHILD_RUN: "pytest.StashKey[ChildRun]" = pytest.StashKey()
# Options that write a report, stop or reorder a run, or wait for a person.
_OFF = [
    *("xmlpath", "htmlpath", "allure_report_dir", "clean_alluredir", "report_log", "json_report"),
    *("goldenhash_json", "goldenhash_report", "goldenhash_workers", "goldenhash_prune"),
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
    if child.reruns_a_check:
        # pytest takes these for the end of a path, so such a file is found as the parent found it.
        if not any("[" in file or "::" in file for file in child.orders["files"]):
            config.args, options["pyargs"] = child.orders["files"], False
        options.update(dict.fromkeys(options.keys() & {"reruns", "retries"}, 0))


class ChildRun:
    def __init__(self, path: Path) -> None:
        self.folder = path.parent
        self.orders: dict[str, Any] = json.loads(path.read_bytes())
        self.reruns_a_check = "target" in self.orders
        self._tests: dict[str, dict[str, Any]] = {}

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

    def meet(self, item: pytest.Item, check: "Check", use: int, path: Path) -> "Result":
        """The check that the parent asked about ends the run. Any other only generates."""
        from .._baseline.reading import Corrupt, read
        from .._gate.check import in_format
        from .._result import Result
        from .._sources.scan import scan
        from .._sources.source import Aborted, WrongWorld

        try:
            source = in_format(check, read(path) if len(check.source.formats) > 1 else None)
        except Corrupt as error:
            source = in_format(check, error)
        target = self.orders["target"]
        here = plain_id(item.nodeid), check.relative, use
        if here == (target["nodeid"], target["relative"], target["use"]):
            try:
                self._answer(self._perform(source))
            except (Aborted, WrongWorld) as error:
                self._answer({"child_error": str(error)})
            pytest.skip("the parent has its answer")  # This still tears the fixtures down.
        try:
            with files_of_the_test():
                return Result("match", scan(source, "").baseline.combined, path)
        except (Aborted, WrongWorld):
            return Result("aborted", None, path)

    def _perform(self, source: "Source") -> dict[str, Any]:
        if "task" in self.orders:
            from .._diagnosis.child import perform

            return perform(self.orders["task"], source)
        keys = [tuple(key) for key in self.orders["contents"]]
        chosen = set(keys)
        order = source.extent.in_order() if self.orders["in_order"] else keys
        with files_of_the_test(), source.serial().open() as instance:
            made = list(instance.produce(order, lambda key: "" if key in chosen else None))
        return {
            "contents": [(o.key, base64.b64encode(o.content).decode()) for o in made if o.content]
        }

    def note(self, report: pytest.TestReport, attempt: tuple[str, object], outcome: str) -> None:
        """For --goldenhash-workers: what became of each test, in the order that they ran."""
        if self.reruns_a_check:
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
        self._answer({"tests": tests})

    def _answer(self, answer: dict[str, Any]) -> None:
        (self.folder / "draft.json").write_text(json.dumps(answer))
        (self.folder / "draft.json").replace(self.folder / "answer.json")
