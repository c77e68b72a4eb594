"""Implements --goldenhash-workers, which compares hashes across several xdist worker counts."""

import random
import re
from collections import Counter
from collections.abc import Mapping
from itertools import takewhile
from typing import Any

import pytest

from .._check.decide import disputed
from .._check.verdict import Stability
from .._explain.causes.earlier_tests import find_polluter
from .._explain.findings import Cause, Findings
from .._remark import remark
from .._report.check_report import CheckReport
from .._report.text import report as text_of
from .._report.whole_run import VARIES, Cell, table
from .._rerun.messages import CheckId, Conditions, Failed, Target, Test, WholeTests
from .._rerun.rerunner import Rerunner, Usual
from .._system.best_effort import best_effort
from .disputes import ATTEMPTS_DISAGREE
from .follow_up import pool_of
from .nodes import log_test, may_use_fixture
from .project import project_of
from .run_log import amended
from .settings import SETTINGS
from .whole_tests import TestRun

_MAX_COUNT = 256


def adopt_counts(config: pytest.Config) -> None:
    """Validate --goldenhash-workers, and register the plugin that runs the tests under each count.

    xdist is turned off in this process, since the tests run in child processes.
    """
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
    """A pytest plugin that runs the tests under each xdist worker count, and compares hashes.

    Each count runs in a child process. This process only collects the tests and reports results.
    """

    def __init__(self, counts: list[int], dist: str) -> None:
        self._counts, self._dist = counts, dist
        self._rows: dict[str, str] = {}  # By baseline. See `CheckReport.rows`.
        self._runs: dict[int, Mapping[str, TestRun]] = {}  # By count, in the order of their starts.
        self._table: list[tuple[str, list[Cell]]] = []

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(
        self, config: pytest.Config, items: list[pytest.Item]
    ) -> None:
        if others := [item for item in items if not may_use_fixture(item)]:
            config.hook.pytest_deselected(items=others)
            items[:] = [item for item in items if may_use_fixture(item)]

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool | None:
        config = session.config
        broken = session.testsfailed and not config.option.continue_on_collection_errors
        if broken or config.option.collectonly or not session.items:
            return None
        self._project, self._pool = project_of(config), pool_of(config)
        # xdist gives each worker its own hash seed, which is another factor altogether.
        seed = config.stash[SETTINGS].environ.get("PYTHONHASHSEED", "")
        seed = seed if seed.isdecimal() else str(random.SystemRandom().randrange(1, 1 << 32))
        for count in self._counts:
            self._runs[count] = self._run(session, count, seed)
        for item in session.items:
            runs = {count: found[item.nodeid] for count, found in self._runs.items()}
            if item.get_closest_marker("goldenhash") or any(run.is_golden for run in runs.values()):
                self._report(item, runs)
            else:
                config.hook.pytest_deselected(items=[item])
                session.testscollected -= 1
        controller: Any = config.pluginmanager.get_plugin("goldenhash-controller")
        controller.notes += table(self._counts, self._table)
        return True

    def _run(self, session: pytest.Session, count: int, seed: str) -> Mapping[str, TestRun]:
        """Run the tests in a child process with `-n count`, and return their results by test id.

        `seed` is the child's PYTHONHASHSEED. A test for which the child gives no result has failed.
        """
        if terminal := session.config.pluginmanager.get_plugin("terminalreporter"):
            terminal.write_line(f"goldenhash: running {len(session.items)} test(s) with -n {count}")
            terminal.flush()
        store, tests = self._project.store, tuple(item.nodeid for item in session.items)
        dist, folder = self._dist if count else "no", str(store.folder) if store else None
        # Only the first count proves captures, since the other counts must match its hashes.
        budget = self._project.budget.seconds if count == self._counts[0] else 0
        whole = WholeTests(tests, count, dist, folder, self._rows, budget)
        runs = self._pool.run_whole(Conditions(env=(("PYTHONHASHSEED", seed),)), whole)
        if isinstance(runs, Failed):
            return dict.fromkeys(tests, TestRun(f"the child run gave no answer: {runs.reason}"))
        for check in (check for run in runs.values() for check in run.checks.values()):
            if check.relative is not None and check.rows is not None:
                self._rows.setdefault(check.verdict.subject.places.key(check.relative), check.rows)
        absent = (test for test in tests if test not in runs)
        return {**runs, **dict.fromkeys(absent, TestRun("the test did not run"))}

    def _report(self, item: pytest.Item, runs: Mapping[int, TestRun]) -> None:
        """Report one test to pytest from its `runs` by worker count, failing it if hashes differ.

        Its checks are also added to the summary's table of hashes.
        """
        sent, moved, uses = [], [], Counter[str | None]()
        for key in dict.fromkeys(key for run in runs.values() for key in run.checks):
            cells = [_cell(run.checks.get(key)) for run in runs.values()]
            every = [run.checks[key] for run in runs.values() if key in run.checks]
            check = next((c for c in every if c.verdict.status == "unstable"), every[0])
            uses[check.relative] += 1
            if len(set(cells)) > 1 or cells[0] == VARIES:
                check = self._moved(item, check, uses[check.relative], cells)
                moved.append(text_of(check.verdict))
            elif check.verdict.status == "missing":
                outcome = check.verdict.outcome._replace(reason=remark("only counts compared"))
                check = amended(check, outcome=outcome)
            self._table.append((f"{check.verdict.subject.name}  {item.nodeid}", cells))
            sent.append(check._replace(attempt="").to_json())
        call: dict[str, Any] = {"goldenhash_checks": sent, "goldenhash_narrowed": True}
        others = [
            f"with -n {count} the test {run.outcome}:\n{run.text}"
            for count, run in runs.items()
            if run.outcome != "passed"
        ]
        if {run.outcome for run in runs.values()} == {"skipped"} and not moved:
            reason = str(item.path), item.location[1], runs[self._counts[0]].text
            call.update(outcome="skipped", longrepr=reason)
        elif moved or others:
            call.update(outcome="failed", longrepr="\n\n".join([*moved, *others[:1]]))
        if any(run.raised for run in runs.values()) and not moved:
            call["goldenhash_raised"] = None
        duration = sum(run.duration for run in runs.values())
        log_test(item.ihook, item.nodeid, item.location, duration=duration, **call)

    def _moved(
        self, item: pytest.Item, check: CheckReport, use: int, cells: list[Cell]
    ) -> CheckReport:
        """Return a failing report for a check whose results differ by worker count or by retry.

        `cells` has an entry for each count: the check's hash, None if it gave none, or `VARIES` if
        retries of the test disagreed. `use` is the check's number, from 1, among those of its test
        that use the same baseline. Tests may be rerun to find an earlier test that is the cause.
        """
        evidence = tuple(
            remark("hash under workers", part=f"-n {count}", hash=cell or "did not run")
            for count, cell in zip(self._counts, cells, strict=True)
        )
        differs = len(set(cells) - {None}) != 1 or VARIES in cells
        target = Target(Test(item.nodeid, str(item.path)), CheckId(check.relative, use))
        cause = self._polluter(target) if differs and check.relative is not None else None
        reason = remark("moves with workers" if differs else "no hash under workers")
        if set(cells) == {VARIES}:
            reason = ATTEMPTS_DISAGREE
        verdict = check.verdict.overruled(disputed(reason, evidence)._replace(remedy="stress"))
        stability = Stability(findings=Findings((cause,) if cause else ()))
        verdict = verdict._replace(stability=stability, change=None, endings=())
        return CheckReport(verdict, ordinal=check.ordinal, fingerprint=check.fingerprint)

    def _polluter(self, target: Target) -> Cause | None:
        """Rerun tests to find an earlier one that changes the `target` check's output.

        Return that cause, or None. The tests that preceded the check on its xdist worker are
        searched for each worker count, longest list first.
        """
        nodeid, histories = target.test.nodeid, []
        for runs in self._runs.values():
            earlier = takewhile(nodeid.__ne__, runs)
            histories.append(tuple(t for t in earlier if runs[t].worker == runs[nodeid].worker))
        rerunner = Rerunner(self._pool, target, Usual())
        with best_effort(), self._project.budget.spend() as end, rerunner.until(end, None):
            for history in sorted(dict.fromkeys(histories), key=len, reverse=True):
                if history and (cause := find_polluter(rerunner, history)):
                    return cause
        return None


def _cell(check: CheckReport | None) -> Cell:
    """Return the check's hash, for the table that compares xdist worker counts.

    Return `VARIES` if retries of its test disagreed, and None if it did not run or gave no hash.
    """
    if check is None:
        return None
    return VARIES if check.verdict.outcome.reason == ATTEMPTS_DISAGREE else check.verdict.combined
