"""The goldenhash section at the end of a run."""

from typing import Any

from .._report.machine import annotation
from .._report.text import body, headline, printable
from .ledger import Ledger

_MAX_MATCHES = 20


def summarise(ledger: Ledger, terminal: Any) -> None:
    standing = ledger.standing()
    if not standing and not ledger.state.notes:
        return
    terminal.section("goldenhash")
    room = len(standing) if ledger.config.get_verbosity() > 0 else _MAX_MATCHES
    for attempt, record in standing:
        lines = body(record.verdict) if record.verdict.passed else []
        if record.verdict.status == "match" and not lines and (room := room - 1) < 0:
            continue
        if record.verdict.passed:
            terminal.line(headline(record.verdict), green=True)
        else:
            excused = ledger.config.option.goldenhash_workers and record.verdict.status == "missing"
            caught = " (its test passed regardless)" if attempt.passed and not excused else ""
            said = headline(record.verdict) + caught
            terminal.line(said, red=not attempt.passed, yellow=attempt.passed)
            # --tb=no hides the report, but the paths must still be found.
            hidden = ledger.config.option.tbstyle in ("no", "line")
            paths = record.artifacts if hidden else []
            lines = [f"  {printable(ledger.places.shown(ledger.places.root / p))}" for p in paths]
        for line in lines:
            terminal.line(line)
    if room < 0:
        terminal.line(f"and {-room:,} more that match (-v lists them)")
    for note in ledger.state.notes:
        terminal.line(printable(note, None))
    if ledger.state.environ.get("GITHUB_ACTIONS") == "true":
        _annotate(ledger, terminal)


def _annotate(ledger: Ledger, terminal: Any) -> None:
    workspace = ledger.state.environ.get("GITHUB_WORKSPACE", ledger.places.root)
    for attempt, record in ledger.standing():
        if not record.verdict.passed and not attempt.passed:
            name, line, _ = attempt.location
            path = ledger.places.root / name
            file = path.relative_to(workspace) if path.is_relative_to(workspace) else path
            terminal.line(
                annotation(record.verdict, file.as_posix(), None if line is None else line + 1)
            )
