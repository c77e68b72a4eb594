"""The side of a run that executes tests: it equips each check, and sends its record."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import cached_property, partial

import pytest

from .._baseline import files
from .._baseline.model import Baseline
from .._baseline.store import Store
from .._gate.check import run_check
from .._gate.model import Budget, Check, Context
from .._report import machine, text
from .._report.progress import Meter
from .._result import Record, Verdict
from . import attachments, commands
from .children import Children, Target
from .run import JOB, Run, plain_id


class Worker:
    def __init__(self, run: Run) -> None:
        self.run, self.config = run, run.config
        self.places = commands.places(run)
        self.budget = Budget(run.settings.budget)
        self.children = Children(run)
        self.namesakes = files.Namesakes()
        guessed = run.settings.golden_is_a_guess
        self.golden_above = files.golden_folder_above(self.places.root) if guessed else None
        # Captures are written when the run ends. Until then, checks that verify see them here.
        self.pending: dict[str, Baseline] = {}
        self._captured_by: dict[str, list[str]] = {}

    @cached_property
    def store(self) -> Store | None:
        cache = getattr(self.config, "cache", None)
        if JOB in self.config.stash:
            return self.config.stash[JOB].store
        if self.run.settings.store is not None:
            return Store(self.run.settings.store)
        try:
            return None if cache is None else Store(cache.mkdir("goldenhash"))
        except OSError:  # A read-only checkout.
            return None

    def check(self, item: pytest.Item, check: Check, ordinal: int, use: int) -> Record:
        nodeid = plain_id(item.nodeid)
        target = Target(nodeid, str(item.path), check.relative, use)
        context = Context(
            places=self.places,
            nodeid=nodeid,
            ordinal=ordinal,
            store=self.store,
            budget=self.budget,
            fresh=partial(self.children.rerun, target),
            earlier=self.run.started[:-1],
            command=partial(commands.pytest_command, self.config, nodeid),
            quote=commands.quote,
            progress=self._progress,
            revision=self.run.settings.against,
            regenerate=partial(self.children.regenerate, target, check),
            namesakes=self.namesakes.of,
            golden_above=self.golden_above,
            pending=self.pending.get(check.relative),
        )
        try:
            record, captured = run_check(check, context)
        finally:
            self.children.stop_all()
        if captured is not None:
            self.pending[check.relative] = captured
            self._captured_by.setdefault(nodeid, []).append(check.relative)
        return self._send(item, record)

    def report(self, item: pytest.Item, verdict: Verdict, ordinal: int) -> Record:
        """For a check that has no baseline."""
        entry = machine.entry(verdict, plain_id(item.nodeid))
        record = Record(entry, text.report(verdict), ordinal, fingerprint=verdict.combined)
        return self._send(item, record)

    def forget_captures(self, nodeid: str) -> None:
        """The test failed or starts again, so what it captured will not be written."""
        for relative in self._captured_by.pop(nodeid, ()):
            self.pending.pop(relative, None)

    def _send(self, item: pytest.Item, record: Record) -> Record:
        self.run.unsent.append(vars(record) | {"attempt": self.run.attempt})
        with suppress(Exception):  # The verdict stands without its attachments.
            attachments.to_allure(self.config, record)
        return record

    @contextmanager
    def _progress(self, name: str, unit: str) -> Iterator[Meter]:
        reporter = self.config.pluginmanager.get_plugin("terminalreporter")
        # Workers share the controller's standard error, where bars would overwrite each other.
        terminal = self.run.controller and reporter is not None and reporter.isatty
        live = terminal() if callable(terminal) else terminal
        meter = Meter(name, unit, self._write, shutil.get_terminal_size().columns if live else None)
        try:
            yield meter
        finally:
            meter.close()

    def _write(self, line: str) -> None:
        capture = self.config.pluginmanager.get_plugin("capturemanager")
        reporter = self.config.pluginmanager.get_plugin("terminalreporter")
        with capture.global_and_fixture_disabled() if capture else nullcontext():
            if self.run.controller and reporter is not None:
                reporter.write(line, flush=True)
            elif sys.__stderr__ is not None:
                os.write(sys.__stderr__.fileno(), line.encode())
