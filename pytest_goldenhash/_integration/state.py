"""What the parts of the plugin share within one pytest process."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from .settings import Settings

if TYPE_CHECKING:
    from .._baseline.model import Baseline


class RunState:
    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.settings = Settings(config)
        self.controller = not hasattr(config, "workerinput")
        self.environ = dict(os.environ)  # Before any test could change it.
        self.cwd = config.invocation_params.dir  # Where the user typed the command.
        if typed := getattr(config, "workerinput", {}).get("goldenhash_cwd"):
            self.cwd = Path(os.path.normpath(config.rootpath / typed))
        self.started: list[str] = []
        self.attempt = ""  # Another one each time that a test is set up.
        self.modules_at_setup = 0
        self.after_test: list[Callable[[], object]] = []  # To call once it is torn down.
        self.has_checked = False
        # Records ride on each report of their test until one is logged: a plugin that retries may
        # swallow reports. Plain data on a report is the one channel that survives a worker's crash.
        self.unsent: list[str] = []
        # Captures are written when the run ends. Until then, checks that verify see them here.
        self.pending: dict[str, Baseline] = {}
        self.captured_by: dict[str, list[str]] = {}
        self.notes: list[str] = []  # For the summary.
        # A baseline is called stale only if these show that the whole suite ran.
        self.narrowed = False
        self.outcomes: dict[str, str] = {}
        self.skipped_golden = False
        self.broken_collection = False

    def forget_captures(self, nodeid: str) -> None:
        """The test failed or starts again, so what it captured will not be written."""
        for relative in self.captured_by.pop(plain_id(nodeid), ()):
            self.pending.pop(relative, None)


STATE = pytest.StashKey[RunState]()


def plain_id(nodeid: str) -> str:
    """Without the `@group` that `--dist loadgroup` appends."""
    at = nodeid.rfind("@")
    return nodeid[:at] if at > max(nodeid.rfind("]"), nodeid.find("::")) >= 0 else nodeid


def may_use_fixture(item: pytest.Item) -> bool:
    """Whether it names the fixture, or could ask for it as it runs."""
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
