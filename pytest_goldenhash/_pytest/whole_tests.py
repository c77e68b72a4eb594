"""Runs whole tests in a child pytest process for --goldenhash-workers, and reports on them.

As in `server`, nothing that loads numpy is imported before the user's modules.
"""

from collections import defaultdict
from collections.abc import Generator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import pytest

from .._rerun.parent import Parent
from .._runtimes.barrier.barrier import barrier
from .child_guards import ChildRun, Selection, switch_off_options
from .nodes import is_of_a_subtest, why_not_passed
from .relay import INBOX
from .run_log import Attempt, RunLog

if TYPE_CHECKING:
    from .._report.check_report import CheckReport


class TestRun(NamedTuple):
    """A test's result under one xdist worker count. The defaults are for a test that never ran."""

    text: str  # Why it did not pass.
    outcome: str = "failed"
    worker: object = "none"
    checks: Mapping[tuple[int, str | None], "CheckReport"] = {}
    duration: float = 0
    is_golden: bool = True
    raised: bool = False  # A check's failure is what failed the test.


def adopt_orders(config: pytest.Config, orders: dict[str, Any]) -> None:
    """Configure a child pytest process, or one of its xdist workers, to run the given tests.

    `orders` has "tests" (their ids), "budget" (seconds for reruns), "store" (the cache's folder)
    and "rows" (the hashes that earlier worker counts gave for checks with a float tolerance).
    """
    switch_off_options(config)
    config.option.goldenhash_budget = str(orders["budget"])
    config.option.goldenhash_store, config.option.goldenhash_rows = orders["store"], orders["rows"]
    config.pluginmanager.register(Selection(orders["tests"]))


class WholeRun(ChildRun):
    """A pytest plugin that runs whole tests in a child process, for --goldenhash-workers.

    When the session ends, it sends the parent process a `TestRun` for each test.
    """

    def __init__(self, parent: Parent) -> None:
        super().__init__(parent)
        assert self.launch.whole is not None
        self._whole, self._log = self.launch.whole, RunLog()
        self._reports: dict[Attempt, list[pytest.TestReport]] = defaultdict(list)

    def adopt(self, config: pytest.Config) -> None:
        super().adopt(config)
        adopt_orders(config, self._whole._asdict())
        config.option.numprocesses, config.option.dist = self._whole.workers, self._whole.dist
        config.option.basetemp = str(self.launch.folder / "tmp")

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["goldenhash_orders"] = self._whole._asdict()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        with barrier.running_tests():  # Fixtures are also torn down after the last test.
            return (yield)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        attempt, _ = self._log.note(report)
        self._reports[attempt].append(report)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        from .disputes import between_attempts

        for attempt, check in self._log.match(session.config.stash[INBOX].take()):
            attempt.put(check)
            # A missing baseline did not fail the test here, but what a rerun has found must.
            was_excused = attempt.told[check.ordinal, check.relative].status == "missing"
            if was_excused and check.verdict.status != "missing":
                attempt.overrule(check, check.verdict.outcome)
        for attempt, check, outcome in between_attempts(self._log):
            attempt.overrule(check, outcome)
        runs = {nodeid: self._run_of(attempts[-1]) for nodeid, attempts in self._log.tests.items()}
        if runs and (order := self.parent.next_order()):
            self.parent.answer(order, runs)

    def _run_of(self, attempt: Attempt) -> TestRun:
        from .._report.text import additions

        reports = self._reports[attempt]
        failures = (r for r in reports if r.failed or (r.skipped and not is_of_a_subtest(r)))
        texts = [next(map(why_not_passed, failures), "")]
        for place, check in attempt.checks.items():
            if not check.verdict.passed:
                texts.append(additions(attempt.told[place], check.verdict))
        return TestRun(
            "\n\n".join(filter(None, texts)),
            attempt.outcome,
            attempt.worker,
            attempt.checks,
            sum(report.duration for report in reports),
            # The report of a crashed worker has no keywords.
            any("goldenhash" in report.keywords or not report.keywords for report in reports),
            any(hasattr(report, "goldenhash_raised") for report in reports),
        )
