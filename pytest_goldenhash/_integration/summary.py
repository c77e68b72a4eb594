"""The goldenhash section at the end of a run."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from .._baseline.extent import count
from .._record import CheckRecord
from .._report.families import by_family
from .._report.machine import annotation
from .._report.text import body, brief, headline, printable, turnover_lines
from .attempts import Attempt
from .ledger import Ledger
from .state import plain_id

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
    """A line for each later check of a family. Other plugins have had the whole report by now."""
    later = {record.nodeid: record for record in _later(ledger) if not record.verdict.passed}
    for report in terminal.stats.get("failed", ()):
        if hasattr(report, "goldenhash_raised") and (record := later.get(plain_id(report.nodeid))):
            report.longrepr, report.sections = _OneLine(brief(record.verdict)), []


def summarise(ledger: Ledger, terminal: Any) -> None:
    standing = ledger.standing()
    if not standing and not ledger.state.notes:
        return
    terminal.section("goldenhash")
    verbose = ledger.config.get_verbosity() > 0
    room = len(standing) if verbose else _MAX_MATCHES
    names = Counter(record.verdict.name for _, record in standing)
    later = set(map(id, _later(ledger)))
    for attempt, record in standing:
        verdict = record.verdict
        lines = body(verdict) if verdict.passed and id(record) not in later else []
        if verdict.status == "match" and not (lines or verdict.since) and (room := room - 1) < 0:
            continue
        if verdict.passed:
            terminal.line(brief(verdict) if id(record) in later else headline(verdict), green=True)
        else:
            alike = names[verdict.name] > 1 or id(record) in later
            said = brief(verdict) if alike else headline(verdict)
            lines = _failure(ledger, terminal, attempt, record, said)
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
    for note in ledger.state.notes:
        terminal.line(printable(note, None))
    if ledger.state.environ.get("GITHUB_ACTIONS") == "true":
        _annotate(ledger, terminal)


def _later(ledger: Ledger) -> list[CheckRecord]:
    """A failure that its test caught is never printed, so it cannot stand for others."""
    shown = (r for a, r in ledger.standing() if r.verdict.passed or a.outcome == "failed")
    verbose = ledger.config.get_verbosity() > 0
    return [] if verbose else [record for family in by_family(shown) for record in family[1:]]


def _failure(
    ledger: Ledger, terminal: Any, attempt: Attempt, record: CheckRecord, said: str
) -> list[str]:
    """Prints its line, and returns those that are to follow."""
    excused = ledger.config.option.goldenhash_workers and record.verdict.status == "missing"
    caught = " (its test passed regardless)" if attempt.passed and not excused else ""
    terminal.line(said + caught, red=not attempt.passed, yellow=attempt.passed)
    # --tb=no hides the report, but the paths must still be found.
    paths = record.artifacts if ledger.config.option.tbstyle in ("no", "line") else []
    return [f"  {printable(ledger.places.shown(ledger.places.root / path))}" for path in paths]


def _annotate(ledger: Ledger, terminal: Any) -> None:
    workspace = ledger.state.environ.get("GITHUB_WORKSPACE", ledger.places.root)
    failed = [(a, r) for a, r in ledger.standing() if not r.verdict.passed and not a.passed]
    attempts = {id(record): attempt for attempt, record in failed}
    families = by_family(record for _, record in failed)
    last = _MAX_ANNOTATIONS - 1
    families[last:] = [[record for family in families[last:] for record in family]]
    for first, *others in filter(None, families):
        name, line, _ = attempts[id(first)].location
        path = ledger.places.root / name
        file = path.relative_to(workspace) if path.is_relative_to(workspace) else path
        more = [f"And {len(others):,} more:"] * bool(others) + [
            brief(r.verdict) for r in others[:40]
        ]
        number = None if line is None else line + 1
        terminal.line(annotation(first.verdict, file.as_posix(), number, more))
