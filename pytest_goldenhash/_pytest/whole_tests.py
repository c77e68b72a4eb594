"""A child that runs tests to their ends for --goldenhash-workers, and says how each went."""

from collections.abc import Generator
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any

import pytest

from .._report.check_report import CheckReport
from .attempts import Attempts
from .child import ChildRun, Selection, switch_off_options
from .run_log import RunLog
from .settings import FROM_PARENT

if TYPE_CHECKING:
    from .._rerun.parent import Parent


@dataclass(frozen=True)
class TestRun:
    outcome: str = "failed"
    text: str = ""  # Why it did not pass.
    worker: object = "none"
    duration: float = 0
    is_golden: bool = False
    checks: tuple[CheckReport, ...] = ()
    raised: frozenset[int] = frozenset()  # The ordinals of the checks that failed it.
    varied: tuple[int, ...] = ()  # The ordinals of the checks on which its attempts disagreed.


def adopt_orders(config: pytest.Config, orders: dict[str, Any]) -> None:
    """Set up the child, or one of its xdist workers. `orders` holds the fields of `WholeTests`."""
    switch_off_options(config)
    config.option.goldenhash_budget = str(orders["budget"])
    config.stash[FROM_PARENT] = orders["store"], orders["rows"]
    config.pluginmanager.register(Selection(orders["tests"]))


class WholeRun(ChildRun):
    def __init__(self, parent: "Parent") -> None:
        super().__init__(parent)
        assert self.launch.whole is not None
        self._whole = self.launch.whole
        self._log, self._attempts = RunLog(), Attempts()
        self._runs: dict[str, TestRun] = {}  # They are in the order in which they began.

    def adopt(self, config: pytest.Config) -> None:
        super().adopt(config)
        adopt_orders(config, asdict(self._whole))
        temporary = str(self.launch.folder / "tmp")
        vars(config.option).update(
            numprocesses=self._whole.workers, dist=self._whole.dist, basetemp=temporary
        )

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["goldenhash_orders"] = asdict(self._whole)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        result = yield
        item.session.shouldstop = item.session.shouldstop or self.parent.has_gone
        return result

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        test, outcome = self._log.note(report)
        self._attempts.note(report, test, outcome)
        run = self._runs.get(test.nodeid, TestRun())
        skip = report.longrepr[2] if isinstance(report.longrepr, tuple) else None
        text = skip or getattr(report, "wasxfail", None) or report.longreprtext
        self._runs[test.nodeid] = TestRun(
            outcome,
            run.text or (text if report.failed or report.skipped else ""),
            test.worker,
            run.duration + report.duration,
            # The report of a crashed worker has no keywords.
            run.is_golden or "goldenhash" in report.keywords or not report.keywords,
        )

    def pytest_sessionfinish(self) -> None:
        runs = self._runs
        for last, sides in self._attempts.disagreements():
            varied = *runs[last.nodeid].varied, sides[-1].check.ordinal
            runs[last.nodeid] = replace(runs[last.nodeid], varied=varied)
            if sides[-1].attempt is not last:
                last.adopt(sides[-1].check)
        for attempt in self._attempts.latest.values():
            runs[attempt.nodeid] = replace(
                runs[attempt.nodeid], checks=tuple(attempt.checks), raised=frozenset(attempt.raised)
            )
        if runs and (order := self.parent.next_order()):
            self.parent.answer(order, runs)
