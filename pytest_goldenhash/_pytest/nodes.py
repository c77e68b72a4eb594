"""Helpers for pytest's items, their ids and their reports."""

from collections.abc import Generator
from typing import Any

import pytest

from .settings import SETTINGS


def plain_id(nodeid: str) -> str:
    """Return the id without the `@group` that `--dist loadgroup` appends."""
    at = nodeid.rfind("@")
    return nodeid[:at] if at > max(nodeid.rfind("]"), nodeid.find("::")) >= 0 else nodeid


def may_use_fixture(item: pytest.Item) -> bool:
    """Tell whether the test uses the `goldenhash` fixture, or could get it through `request`."""
    if item.get_closest_marker("goldenhash") or "goldenhash" in item.name.partition("[")[2]:
        return True  # A lazy fixture shows only in the test's parameters.
    info = getattr(item, "_fixtureinfo", None)
    if info is None or "request" not in info.names_closure:
        return False
    fixtures = (fixture for same_name in info.name2fixturedefs.values() for fixture in same_name)
    return "request" in info.argnames or any(
        "request" in fixture.argnames and not fixture.func.__module__.startswith("_pytest.")
        for fixture in fixtures
    )


def is_of_a_subtest(report: pytest.TestReport) -> bool:
    return hasattr(report, "context")  # Both pytest's own subtests and the plugin's have that.


def tear_down(session: pytest.Session, but_for: pytest.Item | None = None) -> None:
    """Tear down all fixtures but those that the test `but_for` needs, by a private pytest call."""
    session._setupstate.teardown_exact(but_for)


def why_not_passed(report: pytest.TestReport) -> str:
    """Return the reason for a skip or an expected failure, or else the text of the failure."""
    skip = report.longrepr[2] if isinstance(report.longrepr, tuple) else None
    return skip or getattr(report, "wasxfail", None) or report.longreprtext


def log_test(hook: Any, nodeid: str, location: tuple[str, int | None, str], **call: Any) -> None:
    """Call pytest's logging hooks as if this test had run in this process.

    Each phase is reported as passed, but `call` overrides fields of the call phase's report.
    """
    hook.pytest_runtest_logstart(nodeid=nodeid, location=location)
    for when in ("setup", "call", "teardown"):
        report = pytest.TestReport(nodeid, location, {}, "passed", None, when)
        if when == "call":
            vars(report).update(call)
        hook.pytest_runtest_logreport(report=report)
    hook.pytest_runtest_logfinish(nodeid=nodeid, location=location)


class PortableIds:
    """A pytest plugin that makes paths in parameter ids relative, so ids match on any machine.

    It affects only tests that use the `goldenhash` fixture, whose baselines are named after them.
    """

    def __init__(self) -> None:
        self._test: pytest.Item | None = None  # The test being parametrised, if it makes checks.

    @pytest.hookimpl(wrapper=True)
    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> Generator[None, None, None]:
        self._test = metafunc.definition if "goldenhash" in metafunc.fixturenames else None
        return (yield)

    @pytest.hookimpl(trylast=True)
    def pytest_make_parametrize_id(self, config: pytest.Config, val: object) -> str | None:
        if self._test is None or type(val) is not str:
            return None
        shown = config.stash[SETTINGS].places_of(self._test).without_folders(val)
        return None if shown == val else shown.encode("unicode_escape").decode()
