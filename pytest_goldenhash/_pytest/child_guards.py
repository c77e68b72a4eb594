"""Keeps a child pytest process from writing its parent's files, and stops it safely on request."""

import gc
import inspect
import os
from collections.abc import Generator, Sequence
from functools import partial
from traceback import walk_stack
from types import FrameType
from typing import Any

import pytest

from .._rerun.parent import Parent
from .._runtimes.barrier.barrier import barrier
from .._runtimes.pins.frames import installed_as

_OFF = [
    # These write a report or touch baselines.
    *("xmlpath", "htmlpath", "allure_report_dir", "clean_alluredir", "report_log", "json_report"),
    *("pastebin", "goldenhash_json", "goldenhash_report", "goldenhash_prune", "goldenhash_stale"),
    # These start other runs or wait for a person.
    *("goldenhash_workers", "goldenhash_blame", "looponfail", "distload", "usepdb", "trace"),
    # These stop, limit or reorder a run.
    *("lf", "failedfirst", "newfirst", "stepwise", "stepwise_skip", "stepwise_reset", "maxfail"),
    "maxprocesses",
]
# A child is never interrupted below a function of one of these names.
_SETTING_UP_OR_DOWN = {
    *("pytest_fixture_setup", "teardown_exact", "_callSetUp", "_callTearDown", "doCleanups"),
    *("__enter__", "__exit__", "__aenter__", "__aexit__"),
}
_HARNESS = ("_pytest", "xdist", "pytest_goldenhash")
_THE_END = ("pytest_sessionfinish", "pytest_terminal_summary")
# KeyboardInterrupt is safe below functions of these names. xdist waits in `loop_once`.
_INTERRUPTIBLE = {"pytest_collection", "loop_once", "_after_the_last_test"}


def switch_off_options(config: pytest.Config) -> None:
    """Turn off the options that a child must not inherit, such as reports, pdb and --maxfail.

    The time budget for diagnosis is also set to 0, and any log file is sent to the null device.
    """
    options = vars(config.option)
    options.update(dict.fromkeys(options.keys() & _OFF), goldenhash_budget="0")
    if "log_file" in options and (options["log_file"] or config.getini("log_file")):
        options["log_file"] = os.devnull


def _hide_the_end(config: pytest.Config, hook: str, listeners: Any, arguments: object) -> None:
    """Remove third-party plugins from the list `listeners`, if `hook` ends the session.

    A child process runs only some tests, so a snapshot plugin would delete the snapshots of the
    others. It would also store output that was made under patches, such as a frozen clock.
    """
    if hook not in _THE_END:
        return
    # A plugin that is installed as editable lies outside site-packages.
    declared = {_package(plugin) for plugin, _ in config.pluginmanager.list_plugin_distinfo()}
    for listener in listeners[:]:
        package, file = _package(listener.function), listener.function.__code__.co_filename
        if (package in declared or installed_as(file)) and package not in _HARNESS:
            listeners.remove(listener)


def _package(member: object) -> str:
    return getattr(inspect.getmodule(member), "__name__", "").partition(".")[0]


class Selection:
    """A pytest plugin that runs only the given tests, in order, whatever other plugins select."""

    def __init__(self, tests: Sequence[str]) -> None:
        self._tests = tests

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(
        self, items: list[pytest.Item]
    ) -> Generator[None, None, None]:
        collected = {item.nodeid: item for item in items}
        yield
        items[:] = [collected[test] for test in self._tests if test in collected]


class ChildRun:
    """The base class of the pytest plugins in a child process that reruns tests.

    It turns off unsuitable options, and stops the run when the parent process asks.
    """

    def __init__(self, parent: Parent) -> None:
        self.parent, self.launch = parent, parent.launch
        self.is_unwinding = False  # The test has been stopped, and must be left to clean up.
        parent.on_stop = self._stop

    def adopt(self, config: pytest.Config) -> None:
        """Turn off xdist, reports and the like in `config`, and set the parent's shuffle seed.

        This must run before xdist and the reporting plugins read their options.
        """
        switch_off_options(config)
        if self.launch.randomly_seed is not None:
            config.option.randomly_seed = self.launch.randomly_seed
        if hasattr(config.option, "numprocesses"):
            vars(config.option).update(numprocesses=0, tx=[], rsyncdir=[], dist="no")

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Generator[None, object, object]:
        self.adopt(config)
        config.pluginmanager.add_hookcall_monitoring(
            partial(_hide_the_end, config), lambda *_: None
        )
        return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        with barrier.running_tests():
            result = yield
        item.session.shouldstop = item.session.shouldstop or self.parent.has_gone
        return result

    def pytest_unconfigure(self) -> None:
        gc.collect()
        gc.freeze()  # This skips the garbage collections at exit, for which the parent would wait.

    def stop_test(self) -> None:
        """End the running test by skipping it, which unlike Ctrl-C runs unittest's `tearDown`."""
        self.is_unwinding = True
        pytest.skip("the parent needs no more of this test")

    def lets_test_finish(self) -> bool:
        """Tell whether the running test should go on for now, though the parent asks to stop."""
        return False

    def _stop(self, frame: FrameType | None) -> None:
        """Skip the test that is executing `frame`, or else raise KeyboardInterrupt if that is safe.

        Nothing happens during setup or teardown, or if the test is already stopping.
        """
        functions = {each.f_code.co_name for each, _ in walk_stack(frame)} if frame else set()
        if self.is_unwinding or functions & _SETTING_UP_OR_DOWN:
            return
        if "pytest_runtest_call" in functions and not self.lets_test_finish():
            self.stop_test()
        if functions & _INTERRUPTIBLE:
            self.is_unwinding = True
            raise KeyboardInterrupt
