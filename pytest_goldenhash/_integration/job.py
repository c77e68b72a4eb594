"""Inside a child run: keep off the parent's files, run only the job's tests, and answer."""

import base64
import json
import os
from collections.abc import Generator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from .._system import cleanup
from .._system.fake_files import files_of_the_test
from .run import JOB, plain_id

if TYPE_CHECKING:
    from .._baseline.store import Store
    from .._gate.model import Check
    from .._result import Result
    from .._sources.source import Source
    from .attempts import Attempts

# Options that write a report, stop or reorder a run, or wait for a person.
_OFF = [
    *("xmlpath", "htmlpath", "allure_report_dir", "clean_alluredir", "report_log", "json_report"),
    *("goldenhash_json", "goldenhash_report", "goldenhash_workers", "goldenhash_prune"),
    *("lf", "failedfirst", "newfirst", "stepwise", "stepwise_skip", "stepwise_reset", "maxfail"),
    *("usepdb", "trace", "looponfail", "pastebin", "maxprocesses", "distload"),
]


def adopt(config: pytest.Config) -> None:
    job = config.stash[JOB] = Job(Path(config.option.goldenhash_job))
    config.pluginmanager.register(job, "goldenhash-job")
    cleanup.parent_folder = job.folder
    options = vars(config.option)
    options.update(dict.fromkeys(options.keys() & _OFF), goldenhash_budget="0")
    if options.get("log_file") or (
        hasattr(config.option, "log_file") and config.getini("log_file")
    ):
        options["log_file"] = os.devnull
    if job.spec["randomly_seed"] is not None:
        options["randomly_seed"] = job.spec["randomly_seed"]
    if hasattr(config, "workerinput"):
        return
    options["basetemp"] = str(job.folder / "tmp")
    if "numprocesses" in options:
        count = job.spec.get("count", 0)
        options.update(numprocesses=count, tx=[], rsyncdir=[], dist=job.spec.get("dist", "no"))
    if job.reruns_a_check:
        # pytest takes these for the end of a path, so such a file is found as the parent found it.
        if not any("[" in file or "::" in file for file in job.spec["files"]):
            config.args, options["pyargs"] = job.spec["files"], False
        options.update(dict.fromkeys(options.keys() & {"reruns", "retries"}, 0))


class Job:
    def __init__(self, path: Path) -> None:
        self.folder = path.parent
        self.spec: dict[str, Any] = json.loads(path.read_bytes())
        self.reruns_a_check = "target" in self.spec
        self._tests: dict[str, dict[str, Any]] = {}

    @cached_property
    def _attempts(self) -> "Attempts":
        from .attempts import Attempts

        return Attempts()

    @property
    def store(self) -> "Store | None":
        from .._baseline.store import Store

        return Store(Path(self.spec["store"])) if self.spec.get("store") else None

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(
        self, items: list[pytest.Item]
    ) -> Generator[None, None, None]:
        collected = {item.nodeid: item for item in items}
        yield
        items[:] = [collected[test] for test in self.spec["tests"] if test in collected]

    def meet(self, item: pytest.Item, check: "Check", use: int, path: Path) -> "Result":
        """The job's own check ends the run. Any other only generates, as it did in the parent."""
        from .._baseline.reading import Corrupt, read
        from .._result import Result
        from .._sources.scan import scan
        from .._sources.source import Aborted, WrongWorld
        from .._sources.world import World

        source, target = check.source, self.spec["target"]
        format = "native"
        if isinstance(source, World):
            try:
                known = getattr(read(path), "format", None)
            except Corrupt as error:
                known = error.format
            format = check.format or known or format
            source = replace(source, format=format)
        here = plain_id(item.nodeid), check.relative, use
        if here == (target["nodeid"], target["relative"], target["use"]):
            try:
                with files_of_the_test():
                    answer = self._perform(source)
                self._answer(answer)
            except (Aborted, WrongWorld) as error:
                self._answer({"child_error": str(error)})
            pytest.skip("the job is done")  # Its test is the last; fixtures are still torn down.
        try:
            with files_of_the_test():
                return Result("match", scan(source, "", format).baseline.combined, path)
        except (Aborted, WrongWorld):
            return Result("aborted", None, path)

    def _perform(self, source: "Source") -> dict[str, Any]:
        if "task" in self.spec:
            from .._diagnosis.child import perform

            return perform(self.spec["task"], source)
        keys = [tuple(key) for key in self.spec["contents"]]
        chosen = set(keys)
        order = source.keys() if self.spec["in_order"] else keys
        made = source.outputs(order, lambda key: "" if key in chosen else None)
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
            tests[attempt.nodeid]["records"] = list(map(vars, attempt.records))
        self._answer({"tests": tests})

    def _answer(self, answer: dict[str, Any]) -> None:
        (self.folder / "draft.json").write_text(json.dumps(answer))
        (self.folder / "draft.json").replace(self.folder / "answer.json")
