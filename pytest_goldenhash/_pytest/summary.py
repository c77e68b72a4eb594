"""The goldenhash section at the end of a run."""

import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._baseline.extent import count
from .._check.places import shown_from
from .._check.verdict import Verdict
from .._explain.edits.model import Edit
from .._report.check_report import CheckReport
from .._report.lines import printable
from .._report.machine import annotation, edit_annotation
from .._report.run import by_family, turnover_lines
from .._report.text import body, brief, headline
from .attempts import Attempt
from .ledger import Ledger
from .nodes import plain_id

_MAX_MATCHES = 20
_MAX_ANNOTATIONS = 10  # What GitHub shows for one step.


@dataclass(frozen=True)
class _OneLine:
    """As much of a failure's representation as the terminal uses."""

    message: str

    def __str__(self) -> str:
        return f"E   {self.message}"

    @property
    def reprcrash(self) -> "_OneLine":
        return self


def shorten_failures(ledger: Ledger, terminal: Any) -> None:
    """Give each later check of a family one line. Other plugins have had the whole report."""
    later = {check.nodeid: check for check in _later(ledger, terminal) if not check.verdict.passed}
    for report in terminal.stats.get("failed", ()):
        if hasattr(report, "goldenhash_raised") and (check := later.get(plain_id(report.nodeid))):
            report.longrepr, report.sections = _OneLine(brief(check.verdict)), []


def summarise(ledger: Ledger, terminal: Any) -> None:
    standing = ledger.attempts.standing()
    if not standing and not ledger.notes:
        return
    terminal.section("goldenhash")
    verbose = terminal.config.get_verbosity() > 0
    room = len(standing) if verbose else _MAX_MATCHES
    names = Counter(check.verdict.subject.name for _, check in standing)
    later = set(map(id, _later(ledger, terminal)))
    for attempt, check in standing:
        verdict = check.verdict
        lines = body(verdict) if verdict.passed and id(check) not in later else []
        if verdict.status == "match" and not (lines or verdict.since) and (room := room - 1) < 0:
            continue
        if verdict.passed:
            terminal.line(brief(verdict) if id(check) in later else headline(verdict), green=True)
        else:
            alike = names[verdict.subject.name] > 1 or id(check) in later
            said = brief(verdict) if alike else headline(verdict)
            lines = _failure(ledger, terminal, attempt, check, said)
        for line in lines:
            terminal.line(line)
    if room < 0:
        terminal.line(f"and {-room:,} more that match (-v lists them)")
    if later:
        terminal.line(
            f"{count(len(later), 'check')} like an earlier one got a line each (-v shows all)"
        )
    for line in turnover_lines(ledger.turnover, 10**9 if verbose else _MAX_MATCHES):
        terminal.line(line)
    for note in ledger.notes:
        terminal.line(printable(note, None))
    if ledger.settings.environ.get("GITHUB_ACTIONS") == "true":
        _annotate(ledger, terminal)


def _later(ledger: Ledger, terminal: Any) -> list[CheckReport]:
    """Return the checks that follow another of their family. A caught failure leads none."""
    shown = (r for a, r in ledger.attempts.standing() if r.verdict.passed or a.outcome == "failed")
    verbose = terminal.config.get_verbosity() > 0
    return [] if verbose else [check for family in by_family(shown) for check in family[1:]]


def _failure(
    ledger: Ledger, terminal: Any, attempt: Attempt, check: CheckReport, said: str
) -> list[str]:
    """Print its line, and return those that are to follow."""
    excused = terminal.config.option.goldenhash_workers and check.verdict.status == "missing"
    caught = " (its test passed regardless)" if attempt.passed and not excused else ""
    terminal.line(said + caught, red=not attempt.passed, yellow=attempt.passed)
    # --tb=no hides the report, but the paths must still be found.
    endings = check.verdict.endings if terminal.config.option.tbstyle in ("no", "line") else []
    return [
        f"  {printable(ledger.places.shown(check.verdict.subject.artifact(end)))}"
        for end in endings
    ]


def _annotate(ledger: Ledger, terminal: Any) -> None:
    workspace = ledger.settings.environ.get("GITHUB_WORKSPACE", ledger.places.root)

    def shown(name: str) -> str:
        return shown_from(Path(os.path.normpath(ledger.places.root / name)), Path(workspace))

    blamed: dict[str, list[tuple[Edit, Verdict]]] = {}
    for verdict in (
        r.verdict for a, r in ledger.attempts.standing() if r.verdict.passed or not a.passed
    ):
        for edit in (verdict.blame.proved or verdict.blame.edits) if verdict.blame else ():
            if edit.file and not edit.package:
                blamed.setdefault(edit.id, []).append((edit, verdict))
    for found in sorted(blamed.values(), key=lambda found: not found[0][0].proved)[
        :_MAX_ANNOTATIONS
    ]:
        edit = found[0][0]
        terminal.line(
            edit_annotation(
                edit, shown(str(edit.file)), [v for e, v in found if e.proved == edit.proved]
            )
        )
    failed = [
        (a, r) for a, r in ledger.attempts.standing() if not r.verdict.passed and not a.passed
    ]
    attempts = {id(check): attempt for attempt, check in failed}
    families = by_family(check for _, check in failed)
    last = _MAX_ANNOTATIONS - 1
    families[last:] = [[check for family in families[last:] for check in family]]
    for first, *others in filter(None, families):
        name, line, _ = attempts[id(first)].location
        more = [f"And {len(others):,} more:"] * bool(others) + [
            brief(r.verdict) for r in others[:40]
        ]
        number = None if line is None else line + 1
        terminal.line(annotation(first.verdict, shown(name), number, more))
