"""--goldenhash-workers: run the golden tests under each worker count, and compare the hashes."""

import random
import re
import time
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import takewhile
from typing import Any

import pytest

from .._diagnosis.factor import Cause
from .._diagnosis.model import ChildError, Findings
from .._record import CheckRecord
from .._report.text import report as text_of
from .._report.worker_table import VARIES, Cell, table
from . import commands
from .checker import checker_of
from .children import Target
from .state import STATE, RunState, may_use_fixture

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
        self.rows: dict[str, str] = {}  # By baseline. See `CheckRecord.rows`.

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
        state = session.config.stash[STATE]
        state.narrowed = True
        # xdist gives each worker its own hash seed, which is another factor altogether.
        seed = state.environ.get("PYTHONHASHSEED", "")
        seed = seed if seed.isdecimal() else str(random.SystemRandom().randrange(1, 1 << 32))
        results = {count: self._child(state, session, count, seed) for count in self.counts}
        rows: list[tuple[str, list[Cell]]] = []
        comparisons = [_Comparison(state, item, results) for item in session.items]
        if others := [each.item for each in comparisons if not each.golden]:
            session.config.hook.pytest_deselected(items=others)
            session.testscollected -= len(others)
        for comparison in (each for each in comparisons if each.golden):
            rows += comparison.log()
        state.notes += table(self.counts, rows)
        return True

    def _child(
        self, state: RunState, session: pytest.Session, count: int, seed: str
    ) -> dict[str, Any]:
        """By node id; "" stands for any test that did not run."""
        if terminal := state.config.pluginmanager.get_plugin("terminalreporter"):
            terminal.write_line(f"goldenhash: running {len(session.items)} test(s) with -n {count}")
            terminal.flush()
        checker = checker_of(state.config)
        store = checker.store and str(checker.store.folder)
        tests, dist = [item.nodeid for item in session.items], self.dist if count else "no"
        orders = {
            "tests": tests,
            "count": count,
            "dist": dist,
            "store": store,
            "rows": self.rows,
        }
        absent = {"outcome": "failed", "worker": "none", "duration": 0, "golden": True}
        absent |= {"records": [], "varied": []}
        try:
            answer = checker.children.run_tests(orders, env={"PYTHONHASHSEED": seed})
        except ChildError as error:
            return {"": absent | {"text": str(error)}}
        for test in answer["tests"].values():
            for record in map(CheckRecord.from_json, test["records"]):
                if record.relative is not None and record.rows is not None:
                    self.rows.setdefault(record.relative, record.rows)
        return {**answer["tests"], "": absent | {"text": "the test did not run"}}


class _Comparison:
    """One test, under every count."""

    def __init__(self, state: RunState, item: pytest.Item, results: Mapping[int, Any]) -> None:
        self.state, self.item, self.results = state, item, results
        tests = {count: found.get(item.nodeid, found[""]) for count, found in results.items()}
        self.tests = tests
        marked = item.get_closest_marker("goldenhash") is not None
        self.golden = marked or any(test["golden"] for test in tests.values())
        self.checks: dict[tuple[int, str | None], dict[int, CheckRecord]] = {}  # Then by count.
        for count, test in tests.items():
            for record in map(CheckRecord.from_json, test["records"]):
                self.checks.setdefault((record.ordinal, record.relative), {})[count] = record

    def log(self) -> list[tuple[str, list[Cell]]]:
        """Report the test as if it had run here. Returns its rows of the table."""
        rows, moved = [], []
        records: list[str] = []
        for by_count in self.checks.values():
            cells = [self._cell(count, by_count.get(count)) for count in self.tests]
            every = list(by_count.values())
            record = next((r for r in every if r.verdict.status == "unstable"), every[0])
            if len(set(cells)) > 1 or cells[0] == VARIES:
                record = self._moved(record, dict(zip(self.tests, cells, strict=True)))
                moved.append(text_of(record.verdict))
            elif record.verdict.status == "missing":
                problem = f"{record.verdict.problem}; only the counts were compared"
                record.verdict = replace(record.verdict, problem=problem)
            rows.append((f"{record.verdict.name}  {self.item.nodeid}", cells))
            records.append(replace(record, attempt="", ordinal=len(records) + 1).to_json())
        outcomes = {test["outcome"] for test in self.tests.values()}
        others = [
            f"with -n {count} the test {test['outcome']}:\n{test['text']}"
            for count, test in self.tests.items()
            if test["outcome"] != "passed"
        ]
        text = "\n\n".join([*moved, *others[:1]])
        if outcomes == {"skipped"} and not moved:
            reason = next(iter(self.tests.values()))["text"]
            self._report("skipped", (str(self.item.path), self.item.location[1], reason), records)
        else:
            self._report("failed" if text else "passed", text or None, records)
        return rows

    def _cell(self, count: int, record: CheckRecord | None) -> Cell:
        if record is None:
            return None
        return VARIES if record.ordinal in self.tests[count]["varied"] else record.verdict.combined

    def _moved(self, record: CheckRecord, cells: Mapping[int, Cell]) -> CheckRecord:
        rows = [(f"-n {count}", (cell or "did not run")[:12]) for count, cell in cells.items()]
        if len(set(cells.values()) - {None}) == 1 and VARIES not in cells.values():
            problem, cause = "it gave no hash under some number of workers", None
        else:
            problem, cause = "its hash moves with the number of workers", self._polluter(record)
        step = "to look for other causes", self._command(["--goldenhash-stress"], [])
        verdict = record.verdict.overruled("unstable", problem, rows)
        verdict = replace(
            verdict, findings=Findings((cause,) if cause else ()), diff=None, files=()
        )
        verdict = replace(verdict, next_step=None if cause else step)
        return replace(record, verdict=verdict, files={}, dumps=None, capture=None)

    def _polluter(self, record: CheckRecord) -> Cause | None:
        checker = checker_of(self.state.config)
        if record.relative is None:
            return None
        same = [key for key in self.checks if key[1] == record.relative]
        use = sum(ordinal <= record.ordinal for ordinal, _ in same)
        target = Target(self.item.nodeid, str(self.item.path), record.relative, use)
        run_child = partial(checker.children.rerun, target)
        with checker.budget.spend() as deadline:
            for earlier in self._histories():
                if time.monotonic() >= deadline:
                    break
                try:
                    from .._diagnosis.search import find_polluter

                    cause = find_polluter(
                        run_child, self.item.nodeid, earlier, deadline, self._command
                    )
                except Exception as error:  # A diagnosis that fails must not hide the verdict.
                    self.state.notes.append(f"the search for a cause failed: {error}")
                    break
                finally:
                    checker.children.stop_all()
                if cause is not None:
                    return cause
        return None

    def _histories(self) -> Iterator[tuple[str, ...]]:
        """What ran before this test in its process, under each count."""
        seen: dict[tuple[str, ...], None] = {}
        for count, found in self.results.items():
            earlier = takewhile(self.item.nodeid.__ne__, found)
            worker = self.tests[count]["worker"]
            seen[tuple(test for test in earlier if test and found[test]["worker"] == worker)] = None
        return filter(None, sorted(seen, key=len, reverse=True))

    def _command(self, options: Any, before: Any) -> str:
        return commands.pytest_command(self.state.config, self.item.nodeid, options, before)

    def _report(self, outcome: Any, text: Any, records: list[str]) -> None:
        item, hook = self.item, self.item.ihook
        hook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        for when in ("setup", "call", "teardown"):
            report = pytest.TestReport(item.nodeid, item.location, {}, "passed", None, when)
            if when == "call":
                report.outcome, report.longrepr = outcome, text
                report.duration = sum(test["duration"] for test in self.tests.values())
                vars(report)["goldenhash_records"] = records
            hook.pytest_runtest_logreport(report=report)
        hook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
