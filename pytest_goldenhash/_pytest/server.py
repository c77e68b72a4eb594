"""The pytest plugin of a child process that reruns a test to do a job at one of its checks.

Nothing that loads numpy is imported before the tests are collected, since the user's modules may
first set variables that numpy reads as it loads, such as OMP_NUM_THREADS.
"""

import os
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from .._rerun.messages import NO_HURRY, CheckId, Failed, Order, Target, last_error
from .._rerun.parent import Parent
from .._rerun.redirect_imports import todays_module
from .._result import PASSING, GoldenHashFailure, Result, Status
from .._runtimes.barrier.barrier import barrier
from .._runtimes.barrier.freedom import Freedom
from .._runtimes.footprint import unrecorded
from .._system.fake_files import files_of_the_test
from .child_guards import ChildRun, Selection
from .nodes import tear_down, why_not_passed
from .settings import BACKEND, SETTINGS

if TYPE_CHECKING:
    from .._check.observation import Check
    from .._sources.source import Source

_MOST_STOPS = 300  # A parent that has gone asks ten times a second, so this is half a minute.


class Server(ChildRun):
    """A pytest plugin that makes a child process rerun tests on its parent's orders.

    Each order names one check, and a job to do with the user's code once the test reaches it. A
    child normally answers after the fixtures are torn down. A shared child, which serves many
    checks, answers at the check and waits there, since a later check of that test may be next. It
    keeps fixtures of wider scope until an order that names no check.

    The test ends at its check, unless it may have changed the user's files or a server. Then it
    runs on past each check that passed in the parent, since its later lines may put things back.
    """

    def __init__(self, parent: Parent) -> None:
        super().__init__(parent)
        self._is_shared = self.launch.conditions.process == "shared"
        self._order: Order | None = None  # It awaits an answer.
        self._following: Order | None = None  # It came while the child waited at a check.
        self._perform: Callable[[Source], object]
        self._answer: object = None
        self._file_names = {Path(test.file).name for test in self.launch.tests}
        self._has_temporary_folder = False
        self._failure = self._uncollected = ""
        # By test id and check: the status and hash that it had in the parent.
        self._results: dict[tuple[str, CheckId], tuple[Status, str | None]] = {}
        self._is_in_job, self._stops = False, 0

    def adopt(self, config: pytest.Config) -> None:
        super().adopt(config)
        options, files = vars(config.option), list(dict.fromkeys(t.file for t in self.launch.tests))
        options.update(dict.fromkeys(options.keys() & {"reruns", "retries"}, 0), basetemp=None)
        # The parent's arguments are kept if a path has "[" or "::", which pytest would misread.
        is_odd = any("[" in file or "::" in file for file in files)
        # They are also kept for a file outside the rootdir, whose id depends on the argument.
        if not is_odd and all(Path(file).is_relative_to(config.rootpath) for file in files):
            config.args, options["pyargs"] = files, False
        config.pluginmanager.register(Selection([test.nodeid for test in self.launch.tests]))
        config.stash[BACKEND] = self

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        """Skip the files that hold no wanted test, which matters if `config.args` was kept."""
        is_wanted = collection_path.name in self._file_names or collection_path.is_dir()
        return None if is_wanted else True

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._uncollected = report.longreprtext

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if not report.passed and not self._failure:
            self._failure = why_not_passed(report)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        self._session, self._items = session, {item.nodeid: item for item in session.items}
        if self.launch.worker:  # Fixtures that keep workers apart then use this one's resources.
            vars(session.config)["workerinput"] = dict(self.launch.worker)
        conditions = self.launch.conditions
        if conditions.pins is not None:
            for module in conditions.pins.preload:
                with suppress(Exception):  # The test will import it in its own way.
                    import_module(module)
        with unrecorded():  # Every job needs these, and recording would slow their import down.
            import_module(".fixture", __package__)
            import_module(".._rerun.jobs", __package__)
        if conditions.process == "fork":
            self.parent.serve_in_forks(self._serve)
        while order := self._following or self.parent.next_order():
            answer = self._serve(order)
            if self._order is not None:
                self.parent.answer(self._order, answer)
        self._tear_down(None)
        return True

    @pytest.hookimpl(tryfirst=True, optionalhook=True)
    def pytest_timeout_set_timer(self) -> bool:
        """Keep pytest-timeout's timer off. A job outlasts its test, and has its own time limit."""
        return True

    def _serve(self, order: Order) -> object:
        """Run the test that the parent's order names, after any tests that must precede it.

        The order's job is done when the test reaches the named check. Return the job's result, or
        `Failed`. An order that names no check only tears down the fixtures, and returns None.
        """
        self._order, self._following, self._answer, self._failure = order, None, None, ""
        if order.target is None or order.job is None:
            self._tear_down(None)
            return None
        # pytest reads this once in a process, so only each fork needs another folder.
        if not self._has_temporary_folder:
            (temporary := self.launch.folder / str(order.number)).mkdir()
            os.environ["PYTEST_DEBUG_TEMPROOT"] = str(temporary)
            self._has_temporary_folder = True
        if self.launch.conditions.freedom is Freedom.SEALED:
            barrier.seal()
        self._begin(order)
        tests = (*self.launch.conditions.before, order.target.test.nodeid)
        items = [self._items[test] for test in tests if test in self._items]
        for item, following in zip(items, [*items[1:], None], strict=False):
            if self.parent.has_gone:
                self._tear_down(None)
                break
            self._tear_down(item)
            self._failure, self.is_unwinding = "", False
            kept = item.parent if self._is_shared else following
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=kept)
        if self._answer is not None:
            return self._answer
        why = self._failure or self._uncollected or "the test did not come to this check"
        return Failed(last_error(why), at_start=not items)

    def _begin(self, order: Order) -> None:
        """Prepare the order's job, and note what its test's checks gave in the parent."""
        assert order.target is not None
        target, self._perform = order.target, order.job.begin()
        given = (*target.earlier, *target.rest)
        self._results = {(target.test.nodeid, id): (status, hash) for id, status, hash in given}

    def lets_test_finish(self) -> bool:
        """Count a request to stop, and tell whether the test may first go on to tidy up."""
        self._stops += 1
        has_time = self._stops < _MOST_STOPS and (self.launch.folder / NO_HURRY).exists()
        return has_time and barrier.leaves_traces and not self._is_in_job

    def _tear_down(self, but_for: pytest.Item | None) -> None:
        # The user's own run reports such errors.
        with suppress(Exception, pytest.fail.Exception), barrier.running_tests():
            tear_down(self._session, but_for)

    def take_seeds(self, verdict: object, ordinal: int) -> None:
        """Do nothing, since the parent process has already reported this `check_seeds` call."""

    def check(
        self, item: pytest.Item, check: "Check", source: "Source", target: Target, ordinal: int
    ) -> tuple[Result, GoldenHashFailure | None]:
        """Run the job that the parent process ordered for this check, or else only generate output.

        `target` identifies this check, and `source` wraps the user's code. Return the result that
        the check had in the parent, and the failure to raise, if any. Once no more of the test is
        needed, the test is skipped instead.
        """
        from .._baseline.reading import Corrupt, read
        from .._sources.aborting import Aborted, WrongWorld
        from .._sources.scanning import scan

        path = item.config.stash[SETTINGS].places_of(item).golden / check.relative
        try:
            source = check.in_format(source, read(path) if len(source.formats) > 1 else None)
        except Corrupt as error:
            source = check.in_format(source, error)
        order, here = self._order, (target.test.nodeid, target.check)
        wanted = order.target if order and self._answer is None else None
        is_wanted = wanted is not None and here == (wanted.test.nodeid, wanted.check)
        if order and is_wanted:
            self._answer = self._answer_for(order, source)
            if self._is_shared:
                self._answer_and_wait(order, target)
        # The test gets the same result as in the parent, so that it takes the same branches.
        given = self._results.get(here)
        is_done = self._order is None or self._answer is not None
        if is_done and not (barrier.leaves_traces and given and given[0] in PASSING):
            self.stop_test()
        combined = None
        if not is_wanted:
            with suppress(Aborted, WrongWorld), files_of_the_test():
                combined = scan(source, "").baseline.combined
        result = Result(*(given or ("match", combined)), path)
        if result.status in PASSING:
            return result, None
        return result, GoldenHashFailure(f"it was {result.status}", result)

    def _answer_for(self, order: Order, source: "Source") -> object:
        """Do the order's job on the user's code in `source`, and return its result or `Failed`."""
        from .._sources.aborting import Aborted, WrongWorld

        self._is_in_job = True
        try:
            answer = self._perform(source.with_known(order.job.known))
        except (Aborted, WrongWorld) as error:
            answer = Failed(str(error))
        except pytest.skip.Exception:
            if not self.is_unwinding:  # The user's own code skipped the test.
                raise
            answer, self.is_unwinding = Failed("the parent stopped it"), False
        finally:
            self._is_in_job = False
        if (tree := self.launch.conditions.tree) and (file := todays_module(tree)):
            return Failed(f"it imported today's {Path(file).name}, and not the copy's")
        return answer

    def _answer_and_wait(self, order: Order, here: Target) -> None:
        """Send the answer to `order` from within the test, and wait for the next order.

        That order is taken up at once if it is for a later check of the same test. `here` is the
        current check.
        """
        self._order = None  # The parent may stop this child as soon as it has the answer.
        self.parent.answer(order, self._answer)
        self._following = following = self.parent.next_order()
        later = following.target if following else None
        passes = [id for id, *_ in later.earlier] if later and later.test == here.test else []
        if following and following.job and here.check in passes:
            self._order, self._following, self._answer = following, None, None
            self._begin(following)
