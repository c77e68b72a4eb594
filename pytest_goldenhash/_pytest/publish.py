"""Writes the reports of a whole run: JSON, Markdown and the HTML page."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from .._baseline.files import write_atomically
from .._check.places import Places
from .._check.verdict import Verdict
from .._report import machine
from .._report.check_report import CheckReport
from .._report.whole_run import Ending, Turnover
from .._rerun.git import GitError
from .._system.best_effort import swallow
from .homes import declared_homes
from .run_log import RunLog
from .settings import Settings


def publish(settings: Settings, log: RunLog, has_failed: bool) -> tuple[Turnover | None, list[str]]:
    """Write the JSON, Markdown and HTML reports that the options ask for.

    Return a pair: what changed since --goldenhash-against (None without that option), and a line
    for each file that says whether it was written. `has_failed` tells how pytest will exit.
    """
    checks = [check for _, check in log.standing()]
    turnover = _turnover(settings, settings.against, checks) if settings.against else None
    files = {settings.json: machine.json_file(checks, turnover)} if settings.json else {}
    ending = Ending(has_failed, log.stale)
    for is_markdown, path in settings.reports.items():
        from .._report.page import page

        texts = map(machine.markdown if is_markdown else page, [checks], [turnover], [ending])
        files[path] = (text.encode(errors="backslashreplace") for text in texts)
    return turnover, [_write(path, settings.places.shown(path), files[path]) for path in files]


def _write(path: Path, shown: str, blocks: Iterable[bytes]) -> str:
    """Write a report, and return a line that says whether that worked. `shown` names the file."""
    try:
        write_atomically(path, blocks)
    except Exception as error:  # The verdicts stand without it.
        why = error.strerror if isinstance(error, OSError) else swallow(error)
        return f"could not write {shown}: {why}"
    return f"wrote {shown}"


def _turnover(settings: Settings, name: str, checks: Sequence[CheckReport]) -> Turnover:
    """Return the baselines added or deleted since the git revision `name`, and the idle edits.

    An edit is idle if no check used it, or if it should have changed a hash and did not. A git
    error is returned in the result's `problem`.
    """
    from .._check.related_edits import idle_edits
    from .._explain.edits.suspects import hunks_since
    from .._report.unseen_edits import where_checks_looked

    places, verdicts = settings.places, [check.verdict for check in checks]
    tests = (verdict.subject.places.test_file(verdict.subject.nodeid) for verdict in verdicts)
    revision = settings.repository(tests, places.golden).at(name)
    reached = {hunk for verdict in verdicts for hunk in verdict.reach.reached}
    new, deleted = set[str](), set[str]()
    try:
        for golden in _golden_folders(places, verdicts):
            there = (
                revision if golden == places.golden else settings.repository((), golden).at(name)
            )
            come, gone = there.new_and_deleted()
            new.update(places.portable(golden / path) for path in come)
            deleted.update(places.portable(golden / path) for path in gone)
        unchecked, unmoved = idle_edits(hunks_since(revision), reached, verdicts, places.root)
    except GitError as error:
        return Turnover(name, problem=str(error))
    return Turnover(
        name, sorted(new), sorted(deleted), unchecked, unmoved, *where_checks_looked(verdicts, name)
    )


def _golden_folders(places: Places, verdicts: Iterable[Verdict]) -> set[Path]:
    """Return every folder of baselines: the default, those checks used, and those in conftests."""
    used = (verdict.subject.places.golden for verdict in verdicts)
    return {places.golden, *used, *filter(None, declared_homes(places).values())}
