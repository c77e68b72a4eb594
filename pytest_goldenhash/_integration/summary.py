"""The goldenhash section at the end of a run."""

from typing import Any

from .._report.machine import annotation
from .._report.text import printable
from .._result import PASSING
from .ledger import Ledger

_MAX_MATCHES = 20


def summarise(ledger: Ledger, terminal: Any) -> None:
    standing = ledger.standing()
    if not standing and not ledger.notes:
        return
    terminal.section("goldenhash")
    room = len(standing) if ledger.config.get_verbosity() > 0 else _MAX_MATCHES
    for attempt, record in standing:
        headline, _, rest = record.text.partition("\n")
        if record.status == "match" and not rest and (room := room - 1) < 0:
            continue
        if record.status in PASSING:
            terminal.line(headline, green=True)
            lines = rest.splitlines()
        else:
            excused = ledger.config.option.goldenhash_workers and record.status == "missing"
            caught = " (its test passed regardless)" if attempt.passed and not excused else ""
            terminal.line(headline + caught, red=not attempt.passed, yellow=attempt.passed)
            # --tb=no hides the report, but the paths must still be found.
            hidden = ledger.config.option.tbstyle in ("no", "line")
            paths = record.entry["artifacts"] if hidden else []
            lines = [f"  {printable(ledger.places.shown(ledger.places.root / p))}" for p in paths]
        for line in lines:
            terminal.line(line)
    if room < 0:
        terminal.line(f"and {-room:,} more that match (-v lists them)")
    for note in ledger.notes:
        terminal.line(printable(note, None))
    if ledger.run.environ.get("GITHUB_ACTIONS") == "true":
        _annotate(ledger, terminal)


def _annotate(ledger: Ledger, terminal: Any) -> None:
    workspace = ledger.run.environ.get("GITHUB_WORKSPACE", ledger.places.root)
    for attempt, record in ledger.standing():
        if record.status not in PASSING and not attempt.passed:
            name, line, _ = attempt.location
            path = ledger.places.root / name
            file = path.relative_to(workspace) if path.is_relative_to(workspace) else path
            terminal.line(
                annotation(record.text, file.as_posix(), None if line is None else line + 1)
            )
