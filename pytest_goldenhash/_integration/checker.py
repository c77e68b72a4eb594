"""In the process that runs a test: give each check its context, and send its record."""

import os
import shutil
import sys
from contextlib import closing, nullcontext, suppress
from functools import cached_property, partial
from pathlib import Path

import pytest

from .._baseline import files
from .._baseline.model import Baseline
from .._baseline.reading import Corrupt, parse
from .._baseline.store import Store
from .._gate.check import decide
from .._gate.model import Budget, Check, Context
from .._gate.record import record_of
from .._record import CheckRecord, expand
from .._report.progress import Meter
from .._result import Verdict
from . import attachments, commands
from .child_run import CHILD_RUN
from .children import Children, Target
from .git import Revision, last_change
from .second_process import Repeater, SecondProcess
from .state import STATE, RunState, plain_id

_CHECKER: "pytest.StashKey[Checker]" = pytest.StashKey()


def checker_of(config: pytest.Config) -> "Checker":
    if _CHECKER not in config.stash:
        config.stash[_CHECKER] = Checker(config.stash[STATE])
    return config.stash[_CHECKER]


class Checker:
    def __init__(self, state: RunState) -> None:
        self.state, self.config = state, state.config
        self.places = commands.places(state)
        self.budget = Budget(state.settings.budget)
        self.children = Children(state)
        self.second_process = SecondProcess(state)
        self.config.add_cleanup(self.second_process.close)
        against = state.settings.against
        self.revision = Revision(self.places.root, self.places.golden, against) if against else None
        self.families: dict[str, Verdict] = {}
        self.namesakes = files.Namesakes()
        child = self.config.stash.get(CHILD_RUN, None)
        self._rows: dict[str, str] = dict(child.orders.get("rows", {})) if child else {}
        guessed = state.settings.golden_is_a_guess
        self.golden_above = files.golden_folder_above(self.places.root) if guessed else None

    @cached_property
    def store(self) -> Store | None:
        cache = getattr(self.config, "cache", None)
        if CHILD_RUN in self.config.stash:
            folder = self.config.stash[CHILD_RUN].orders.get("store")
            return Store(Path(folder)) if folder else None
        if self.state.settings.store is not None:
            return Store(self.state.settings.store)
        try:
            return None if cache is None else Store(cache.mkdir("goldenhash"))
        except OSError:  # A read-only checkout.
            return None

    def check(self, item: pytest.Item, check: Check, ordinal: int, use: int) -> CheckRecord:
        nodeid = plain_id(item.nodeid)
        target = Target(nodeid, str(item.path), check.relative, use)
        repeater = Repeater(self.second_process, item, target)
        context = Context(
            places=self.places,
            nodeid=nodeid,
            store=self.store,
            budget=self.budget,
            run_child=partial(self.children.rerun, target),
            second_process=repeater if self.budget.seconds else None,
            imported=lambda: set(list(sys.modules)[self.state.modules_at_setup :]),
            earlier=self.state.started[:-1],
            command=partial(commands.pytest_command, self.config, nodeid),
            quote=commands.quote,
            progress=self._progress,
            revision=self.state.settings.against,
            regenerate=partial(self.children.regenerate, target, check),
            at_revision=lambda: self.revision.baseline(check.relative) if self.revision else None,
            captured_in=partial(last_change, self.places.golden / check.relative),
            families=self.families,
            namesakes=self.namesakes.of,
            golden_above=self.golden_above,
            pending=self.state.pending.get(check.relative),
            earlier_rows=self._earlier_rows(check.relative),
        )
        try:
            decision = decide(check, context)
        finally:
            self.children.stop_all()
        if repeater.has_begun:  # Its answer was not needed after all.
            repeater.stop()
        if decision.capture is not None:
            self.state.pending[check.relative] = decision.capture
            self.state.captured_by.setdefault(nodeid, []).append(check.relative)
        record = record_of(decision, check, context, ordinal)
        if record.rows is not None:
            self._rows.setdefault(check.relative, record.rows)
        return self.send(record)

    def _earlier_rows(self, relative: str) -> Baseline | None:
        if relative not in self._rows:
            return None
        text = b"".join(expand(self._rows[relative])).decode()
        with suppress(Corrupt):
            return parse(text.splitlines(), len(text))
        return None

    def send(self, record: CheckRecord) -> CheckRecord:
        self.state.has_checked, record.attempt = True, self.state.attempt
        self.state.unsent.append(record.to_json())
        with suppress(Exception):  # The verdict stands without its attachments.
            attachments.to_allure(self.config, record)
        return record

    def _progress(self, name: str, unit: str) -> closing[Meter]:
        reporter = self.config.pluginmanager.get_plugin("terminalreporter")
        # Workers share the controller's standard error, where bars would overwrite each other.
        terminal = self.state.controller and reporter is not None and reporter.isatty
        live = terminal() if callable(terminal) else terminal
        columns = shutil.get_terminal_size().columns if live else None
        return closing(Meter(name, unit, self._write, columns))

    def _write(self, line: str) -> None:
        capture = self.config.pluginmanager.get_plugin("capturemanager")
        reporter = self.config.pluginmanager.get_plugin("terminalreporter")
        with capture.global_and_fixture_disabled() if capture else nullcontext():
            if self.state.controller and reporter is not None:
                reporter.write(line, flush=True)
            elif sys.__stderr__ is not None:
                os.write(sys.__stderr__.fileno(), line.encode())
