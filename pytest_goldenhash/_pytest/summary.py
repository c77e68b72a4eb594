"""Prints the goldenhash section of pytest's terminal summary, and annotations for GitHub."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from copy import copy
from itertools import starmap
from pathlib import Path
from typing import Any

from .._baseline.extent import count
from .._check.places import shown_from
from .._check.verdict import Verdict
from .._explain.findings import Edit
from .._report.lines import printable
from .._report.machine import annotation, edit_annotation
from .._report.passes import count_of_passes, installed_notes, is_ordinary_pass, shared_remarks
from .._report.text import additions, body, brief, headline
from .._report.whole_run import Turnover, by_family, turnover_lines
from .._system.secrets import Public
from .nodes import plain_id
from .run_log import Made
from .settings import SETTINGS

_AFTERWARDS = "goldenhash, after the tests"
_MAX_LISTED = 20  # With more checks than this, ordinary passes are only counted.
_MAX_TURNOVER, _ALL = 10, 10**9
_MAX_ANNOTATIONS = 10  # What GitHub shows for one step.


def _with_text(report: Any, text: str) -> Any:
    """Return a copy of a failed report that shows only this text."""
    shown = copy(report)
    shown.longrepr, shown.sections = text, []
    return shown


def _with_section(report: Any, text: str) -> Any:
    """Return a copy of a failed report, with this text added to its end."""
    shown = copy(report)
    if hasattr(report.longrepr, "addsection"):
        shown.longrepr = copy(report.longrepr)
        shown.longrepr.sections = list(report.longrepr.sections)
        shown.longrepr.addsection(_AFTERWARDS, text)
    else:
        shown.longrepr = f"{report.longrepr}\n\n{_AFTERWARDS}:\n{text}"
    return shown


class Summary:
    """A pytest plugin that prints the summary's goldenhash section, once results are final."""

    def __init__(
        self, terminal: Any, standing: Sequence[Made], turnover: Turnover | None, notes: list[str]
    ) -> None:
        self._terminal, self._settings = terminal, terminal.config.stash[SETTINGS]
        self._standing, self._turnover, self._notes = standing, turnover, notes
        self._verbose = terminal.config.get_verbosity() > 0
        # `_later` has all but the first of each group of similar checks. Caught failures stay out.
        shown = (c for attempt, c in standing if c.verdict.passed or attempt.outcome == "failed")
        families = [] if self._verbose else by_family(shown)
        self._later = {id(check): check for family in families for check in family[1:]}

    def prepare_failures(self) -> None:
        """Update the failures that the terminal will print with what was found after the tests.

        Of checks of the same code that failed alike, each but the first is cut to one line. The
        terminal is given copies, so that the reports stay as they were logged.
        """
        briefs = {c.nodeid: brief(c.verdict) for c in self._later.values() if not c.verdict.passed}
        failures: dict[str, list[tuple[Verdict, Verdict]]] = defaultdict(list)  # Then and now.
        for attempt, check in self._standing:
            told = attempt.told[check.ordinal, check.relative]
            if not check.verdict.passed:
                failures[attempt.nodeid].append((told, check.verdict))
        self._count_each_test_once()
        for category in ("failed", "error"):
            reports = self._terminal.stats.get(category, [])
            for index, report in enumerate(reports):
                nodeid = plain_id(report.nodeid)
                if nodeid in briefs and hasattr(report, "goldenhash_raised"):
                    reports[index] = _with_text(report, briefs[nodeid])
                elif news := list(filter(None, starmap(additions, failures.pop(nodeid, ())))):
                    reports[index] = _with_section(report, "\n\n".join(news))

    def _count_each_test_once(self) -> None:
        """Remove from the terminal's passed tests each one whose check failed after the tests."""
        stats, late = self._terminal.stats, {a.nodeid for a, _ in self._standing if a.late_failures}
        if late and "passed" in stats:
            stats["passed"] = [
                each for each in stats["passed"] if plain_id(each.nodeid) not in late
            ]
            if not stats["passed"]:
                del stats["passed"]

    def pytest_terminal_summary(self) -> None:
        if not self._standing and not self._notes:
            return
        self._terminal.section("goldenhash")
        self._list_checks()
        lines = list(turnover_lines(self._turnover, _ALL if self._verbose else _MAX_TURNOVER))
        notes = [*installed_notes(check.verdict for _, check in self._standing), *self._notes]
        lines += (printable(Public(note), None) for note in notes)
        if self._settings.environ.get("GITHUB_ACTIONS") == "true":
            lines += [*self._edit_annotations(), *self._failure_annotations()]
        for line in lines:
            self._terminal.line(line)

    def _list_checks(self) -> None:
        """Print each check's result, but only count plain passes if over 20 ran without -v."""
        say, option = self._terminal.line, self._terminal.config.option
        is_quiet = len(self._standing) > _MAX_LISTED and not self._verbose
        counted = []
        names = Counter(check.verdict.subject.name for _, check in self._standing)
        for attempt, check in self._standing:
            verdict, subject = check.verdict, check.verdict.subject
            if is_quiet and is_ordinary_pass(verdict):
                counted.append(verdict)
                continue
            is_brief = id(check) in self._later or (not verdict.passed and names[subject.name] > 1)
            first = brief(verdict) if is_brief else headline(verdict)
            lines = body(verdict) if verdict.passed and not is_brief else []
            if verdict.passed:
                say(first, green=True)
            else:
                excused = option.goldenhash_workers and verdict.status == "missing"
                caught = " (its test passed regardless)" if attempt.passed and not excused else ""
                say(first + caught, red=not attempt.passed, yellow=attempt.passed)
                if option.tbstyle in ("no", "line"):  # That hides the report, with its paths.
                    paths = map(subject.artifact, verdict.endings)
                    lines = [f"  {printable(Public(subject.places.shown(path)))}" for path in paths]
            for line in lines:
                say(line)
        if counted:
            say(count_of_passes(counted, are_all=len(counted) == len(self._standing)), green=True)
            for line in shared_remarks(counted):
                say(line)
        if later := len(self._later):
            say(f"{count(later, 'check')} like an earlier one got a line each (-v shows all)")

    def _edit_annotations(self) -> Iterator[str]:
        """Yield a GitHub annotation for each edit to the project that may have changed output.

        Edits that were proved to change it come first, since GitHub shows only a few.
        """
        blamed: dict[str, list[tuple[Edit, Verdict]]] = defaultdict(list)
        for attempt, check in self._standing:
            if (blame := check.verdict.blame) and (check.verdict.passed or not attempt.passed):
                for edit in blame.proved or blame.edits:
                    if edit.file and not edit.package:
                        blamed[edit.id].append((edit, check.verdict))
        ranked = sorted(blamed.values(), key=lambda found: not found[0][0].proved)
        for found in ranked[:_MAX_ANNOTATIONS]:
            edit = found[0][0]
            verdicts = [verdict for other, verdict in found if other.proved == edit.proved]
            yield edit_annotation(edit, self._in_workspace(str(edit.file)), verdicts)

    def _failure_annotations(self) -> Iterator[str]:
        """Yield a GitHub annotation for each group of similar failures.

        GitHub shows only a few, so the last annotation holds all the remaining groups.
        """
        locations = {attempt.nodeid: attempt.location for attempt, _ in self._standing}
        families = by_family(c for a, c in self._standing if not (c.verdict.passed or a.passed))
        last = _MAX_ANNOTATIONS - 1
        families[last:] = [[check for family in families[last:] for check in family]]
        for first, *others in filter(None, families):
            file, line, _ = locations[first.nodeid]
            more = [f"And {len(others):,} more:"] if others else []
            more += (brief(check.verdict) for check in others[:40])
            number = None if line is None else line + 1
            yield annotation(first.verdict, self._in_workspace(file), number, more)

    def _in_workspace(self, file: str) -> str:
        root = self._settings.places.root
        workspace = self._settings.environ.get("GITHUB_WORKSPACE", root)
        return shown_from(Path(os.path.normpath(root / file)), Path(workspace))
