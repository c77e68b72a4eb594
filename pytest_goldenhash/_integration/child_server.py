"""Inside a child run: for each request, run a test as far as one of its checks, and answer."""

import base64
import gc
import os
from collections.abc import Mapping
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from .._system import cleanup
from .._system.fake_files import files_of_the_test
from . import child_turns
from .child_copies import can_copy, serve_in_copies
from .child_inbox import Request, receive

if TYPE_CHECKING:
    from .._diagnosis.child import Experiment
    from .._gate.model import Check
    from .._result import Result
    from .._sources.source import Source


class _Withdrawn(Exception):
    """The parent has lost interest."""


class Server:
    def __init__(self, orders: Mapping[str, Any]) -> None:
        self.orders = orders
        self.request: Request | None = None
        self.experiment: Experiment | None = None
        self.items: dict[str, pytest.Item] = {}
        self.running = ""
        self.failure = self.uncollected = ""

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self.uncollected = report.longreprtext if report.failed else self.uncollected

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if not report.passed and not self.failure:
            skip = report.longrepr[2] if isinstance(report.longrepr, tuple) else None
            self.failure = skip or report.longreprtext

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        self.items = {item.nodeid: item for item in session.items}
        for module in self.orders.get("start", {}).get("preload", ()):
            with suppress(Exception):  # The test will import it in its own way.
                import_module(module)
        if not self.orders.get("copies"):
            while (request := receive()) is not None:
                self._serve(request)
                if self.request is not None:
                    self.request.write("done", "")
            return True
        for module in (".fixture", ".._diagnosis.plan_runner", ".._diagnosis.factors"):
            import_module(module, __package__)
        if can_copy():
            serve_in_copies(self._serve)
        while (request := receive()) is not None:
            request.write("answer.json", {"cannot_copy": True})
            request.write("done", "")
        return True

    def pytest_unconfigure(self) -> None:
        """The parent is waiting, and pytest and Python would search all memory several times."""
        gc.collect()
        gc.freeze()

    def _serve(self, request: Request) -> None:
        self.request, self.failure = request, ""
        tests = [self.items[test] for test in request.orders["tests"] if test in self.items]
        lasting = self.orders.get("takes_turns")  # Then wider fixtures stay for the next request.
        cleanup.parent_folder = request.folder
        os.environ["PYTEST_DEBUG_TEMPROOT"] = str(request.folder)
        if "task" in request.orders:
            from .._diagnosis.child import Experiment

            self.experiment = Experiment(request.orders["task"])
        for item, following in zip(tests, [*tests[1:], None], strict=False):
            self.running, self.failure = item.nodeid, ""
            if lasting:
                item.session._setupstate.teardown_exact(item)
            kept = item.parent if lasting else following
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=kept)
        if self.request is not None and not (self.request.folder / "answer.json").exists():
            why = self.failure or self.uncollected or "the test did not come to this check"
            self.request.write("failure", why)

    def meet(self, check: "Check", use: int, path: Path) -> "Result":
        """The check that the parent asked about is answered. Any other only generates."""
        from .._baseline.reading import Corrupt, read
        from .._gate.check import in_format
        from .._result import Result
        from .._sources.scan import scan
        from .._sources.source import Aborted, WrongWorld

        try:
            source = in_format(check, read(path) if len(check.source.formats) > 1 else None)
        except Corrupt as error:
            source = in_format(check, error)
        if self.request is None:
            pytest.skip("the parent has its answer")
        request, target = self.request, self.request.orders["target"]
        here = self.running, check.relative, use
        if here != (target["nodeid"], target["relative"], target["use"]):
            try:
                with files_of_the_test():
                    return Result("match", scan(source, "").baseline.combined, path)
            except (Aborted, WrongWorld):
                return Result("aborted", None, path)
        answer: dict[str, Any] = {}
        try:
            with suppress(_Withdrawn):
                answer = self._perform(request, source)
        except (Aborted, WrongWorld) as error:
            answer = {"child_error": str(error)}
        request.write("answer.json", answer)
        if self.orders.get("takes_turns"):  # A later check of the same test may be asked about.
            request.write("done", "")
            self.request = receive()
            if self.request is not None and self.request.orders["tests"]:
                return Result("captured", answer.get("combined"), path)
        pytest.skip("the parent has its answer")  # This still tears the fixtures down.

    def _perform(self, request: Request, source: "Source") -> dict[str, Any]:
        from dataclasses import replace

        from .._sources.edges import KnownRows

        if self.experiment is not None:
            return self.experiment.perform(source)
        source = replace(source, known=KnownRows.from_listed(request.orders.get("known", ())))
        with files_of_the_test():
            return (_contents if "contents" in request.orders else _rows)(request, source)


def _contents(request: Request, source: "Source") -> dict[str, Any]:
    keys = [tuple(key) for key in request.orders["contents"]]
    chosen, order = set(keys), keys
    if request.orders["in_order"]:
        order = list(source.extent.in_order())
        order = order[: 1 + max(map(order.index, chosen & {*order}), default=0)]
    with source.serial().open() as instance:
        made = list(instance.produce(order, lambda key: "" if key in chosen else None))
    packed = [(o.key, o.row, base64.b64encode(o.content).decode()) for o in made if o.content]
    return {"contents": packed}


def _rows(request: Request, source: "Source") -> dict[str, Any]:
    from .._sources.scan import scan

    def go_on(done: int, total: int) -> None:
        if os.access(request.folder / "withdrawn", os.F_OK):
            raise _Withdrawn

    found = scan(source, "", progress=go_on).baseline
    outside = bool(child_turns.touched_outside)
    return {"combined": found.combined, "marks": found.marks(), "touched_outside": outside}
