"""--goldenhash-workers: run the golden tests under each worker count, and compare the hashes."""

import random
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import takewhile
from typing import Any

import pytest

from .._check.verdict import Outcome, Stability
from .._explain.causes.earlier_tests import find_polluter
from .._explain.findings import Cause, Findings
from .._remark import remark
from .._report.check_report import CheckReport
from .._report.run import VARIES, Cell, table
from .._report.text import report as text_of
from .._rerun.messages import CheckId, Conditions, Failed, Target, Test, WholeTests
from .._rerun.rerunner import Rerunner
from .._system.errors import best_effort
from .checker import Checker
from .nodes import log_test, may_use_fixture
from .settings import SETTINGS
from .whole_tests import TestRun

Runs = Mapping[str, TestRun]  # By node id. "" stands for any test that did not run.
_MAX_COUNT = 256


def adopt_counts(config: pytest.Config) -> None:
    typed = config.option.goldenhash_workers
    words = [word.strip() for word in typed.split(",")]
    sound = all(re.fullmatch("[0-9]{1,3}", word) and int(word) <= _MAX_COUNT for word in words)
    counts = list(dict.fromkeys(map(int, words))) if sound else []
    if len(counts) < 2:
        raise pytest.UsageError(
            f"--goldenhash-workers needs two or more different counts from 0 to {_MAX_COUNT}, "
            f"as in 0,2,4, not {typed!r}"
        )
    if not hasattr(config.option, "numprocesses"):
        raise pytest.UsageError("--goldenhash-workers needs pytest-xdist, which is switched off")
    dist = config.option.dist if config.option.dist not in ("no", "each") else "load"
    vars(config.option).update(numprocesses=0, dist="no", distload=False, tx=[])
    config.pluginmanager.register(Counts(counts, dist), "goldenhash-workers")


class Counts:
    """This process only collects; children run the tests, and it reports for them."""

    def __init__(self, counts: list[int], dist: str) -> None:
        self.counts, self.dist = counts, dist
        self.rows: dict[str, str] = {}  # By baseline. See `CheckReport.rows`.

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(
        self, config: pytest.Config, items: list[pytest.Item]
    ) -> None:
        if others := [item for item in items if not may_use_fixture(item)]:
            config.hook.pytest_deselected(items=others)
            items[:] = [item for item in items if may_use_fixture(item)]

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool | None:
        option = session.config.option
        broken = session.testsfailed and not option.continue_on_collection_errors
        if broken or option.collectonly or not session.items:
            return None
        config, settings = session.config, session.config.stash[SETTINGS]
        # xdist gives each worker its own hash seed, which is another factor altogether.
        seed = settings.environ.get("PYTHONHASHSEED", "")
        seed = seed if seed.isdecimal() else str(random.SystemRandom().randrange(1, 1 << 32))
        checker = Checker(config, settings)
        results = {count: self._run(checker, session, count, seed) for count in self.counts}
        comparisons = [_Comparison(checker, item, results) for item in session.items]
        if others := [each.item for each in comparisons if not each.is_golden]:
            config.hook.pytest_deselected(items=others)
            session.testscollected -= len(others)
        lines = [line for each in comparisons if each.is_golden for line in each.log()]
        controller: Any = config.pluginmanager.get_plugin("goldenhash-controller")
        controller.ledger.add_notes(table(self.counts, lines))
        return True

    def _run(self, checker: Checker, session: pytest.Session, count: int, seed: str) -> Runs:
        if terminal := session.config.pluginmanager.get_plugin("terminalreporter"):
            terminal.write_line(f"goldenhash: running {len(session.items)} test(s) with -n {count}")
            terminal.flush()
        store, tests = checker.project.store, tuple(item.nodeid for item in session.items)
        dist, folder = self.dist if count else "no", str(store.folder) if store else None
        # The others are held to the first count's hashes, so its proof of a capture serves all.
        budget = checker.project.budget.seconds * (count == self.counts[0])
        whole = WholeTests(tests, count, dist, folder, self.rows, budget)
        runs = checker.pool.run_whole(Conditions(env=(("PYTHONHASHSEED", seed),)), whole)
        if isinstance(runs, Failed):
            return {
                "": TestRun(text=f"the child run gave no answer: {runs.reason}", is_golden=True)
            }
        for check in (check for run in runs.values() for check in run.checks):
            if check.relative is not None and check.rows is not None:
                self.rows.setdefault(check.relative, check.rows)
        return {**runs, "": TestRun(text="the test did not run", is_golden=True)}


class _Comparison:
    """One test, under every count."""

    def __init__(self, checker: Checker, item: pytest.Item, results: Mapping[int, Runs]) -> None:
        self.checker, self.item, self.results = checker, item, results
        self.runs = {count: found.get(item.nodeid, found[""]) for count, found in results.items()}
        marked = item.get_closest_marker("goldenhash") is not None
        self.is_golden = marked or any(run.is_golden for run in self.runs.values())
        self.checks: dict[tuple[int, str | None], dict[int, CheckReport]] = {}  # Then by count.
        for count, run in self.runs.items():
            for check in run.checks:
                self.checks.setdefault((check.ordinal, check.relative), {})[count] = check

    def log(self) -> list[tuple[str, list[Cell]]]:
        """Report the test as if it had run here. Returns its lines of the table."""
        lines, moved, raised = [], [], None
        sent: list[str] = []
        for by_count in self.checks.values():
            cells = [self._cell(count, by_count.get(count)) for count in self.runs]
            every = list(by_count.values())
            check = next((c for c in every if c.verdict.status == "unstable"), every[0])
            if len(set(cells)) > 1 or cells[0] == VARIES:
                check = self._moved(check, dict(zip(self.runs, cells, strict=True)))
                moved.append(text_of(check.verdict))
            elif check.verdict.status == "missing":
                outcome = Outcome("missing", remark("only counts compared"))
                check = replace(check, verdict=replace(check.verdict, outcome=outcome))
            lines.append((f"{check.verdict.subject.name}  {self.item.nodeid}", cells))
            if any(check.ordinal in run.raised for run in self.runs.values()):
                raised = len(sent) + 1  # The controller then takes its `.new`.
            sent.append(replace(check, attempt="", ordinal=len(sent) + 1).to_json())
        others = [
            f"with -n {count} the test {run.outcome}:\n{run.text}"
            for count, run in self.runs.items()
            if run.outcome != "passed"
        ]
        item, text = self.item, "\n\n".join([*moved, *others[:1]])
        call: dict[str, Any] = {"outcome": "failed", "longrepr": text} if text else {}
        if {run.outcome for run in self.runs.values()} == {"skipped"} and not moved:
            reason = str(item.path), item.location[1], next(iter(self.runs.values())).text
            call = {"outcome": "skipped", "longrepr": reason}
        call |= {"goldenhash_checks": sent, "goldenhash_narrowed": True}
        call |= {"goldenhash_raised": raised} if raised and not moved else {}
        duration = sum(run.duration for run in self.runs.values())
        log_test(item.ihook, item.nodeid, item.location, duration=duration, **call)
        return lines

    def _cell(self, count: int, check: CheckReport | None) -> Cell:
        if check is None:
            return None
        return VARIES if check.ordinal in self.runs[count].varied else check.verdict.combined

    def _moved(self, check: CheckReport, cells: Mapping[int, Cell]) -> CheckReport:
        evidence = (
            remark("hash under workers", part=f"-n {n}", hash=cell or "did not run")
            for n, cell in cells.items()
        )
        differs = len(set(cells.values()) - {None}) != 1 or VARIES in cells.values()
        cause = self._polluter(check) if differs else None
        reason = remark("moves with workers" if differs else "no hash under workers")
        verdict = check.verdict.overruled(Outcome("unstable", reason, tuple(evidence)))
        stability = Stability(findings=Findings((cause,) if cause else ()))
        verdict = replace(verdict, stability=stability, change=None, endings=())
        return replace(
            check, verdict=verdict, artifacts={}, dumps=None, capture=None, fails_late=False
        )

    def _polluter(self, check: CheckReport) -> Cause | None:
        use = sum(n <= check.ordinal for n, relative in self.checks if relative == check.relative)
        target = Target(Test(self.item.nodeid, str(self.item.path)), CheckId(check.relative, use))
        rerunner = Rerunner(self.checker.pool, target, 0, exclusive=True)
        histories = self._histories() if check.relative is not None else ()
        with (
            best_effort(),
            self.checker.project.budget.spend() as deadline,
            rerunner.until(deadline, None),
        ):
            return next(filter(None, (find_polluter(rerunner, each) for each in histories)), None)
        return None

    def _histories(self) -> Iterator[tuple[str, ...]]:
        """Yield what ran before this test in its process, under each count."""
        seen: dict[tuple[str, ...], None] = {}
        for count, found in self.results.items():
            earlier, worker = takewhile(self.item.nodeid.__ne__, found), self.runs[count].worker
            seen[tuple(test for test in earlier if test and found[test].worker == worker)] = None
        return filter(None, sorted(seen, key=len, reverse=True))
