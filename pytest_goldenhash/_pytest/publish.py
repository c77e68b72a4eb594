"""Writes the reports of a whole run: JSON, Markdown and the HTML page."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from .._baseline.files import write_atomically
from .._baseline.naming import split_nodeid
from .._report import machine
from .._report.check_report import CheckReport
from .._report.run import Turnover
from .._rerun.git import GitError
from .._system.errors import swallow
from .run_log import RunLog
from .settings import Settings


def publish(settings: Settings, log: RunLog) -> tuple[Turnover | None, list[str]]:
    """Return what changed since --goldenhash-against, and a line of the summary for each file."""
    checks = [check for _, check in log.standing()]
    turnover = _turnover(settings, settings.against, checks) if settings.against else None
    files = {settings.json: machine.json_file(checks, turnover)} if settings.json else {}
    for is_markdown, path in settings.reports.items():
        from .._report.page import page

        texts = map(machine.markdown if is_markdown else page, [checks], [turnover])
        files[path] = (text.encode(errors="backslashreplace") for text in texts)
    return turnover, [_write(path, settings.places.shown(path), files[path]) for path in files]


def _write(path: Path, shown: str, blocks: Iterable[bytes]) -> str:
    try:
        write_atomically(path, blocks)
    except Exception as error:  # The verdicts stand without it.
        why = error.strerror if isinstance(error, OSError) else swallow(error)
        return f"could not write {shown}: {why}"
    return f"wrote {shown}"


def _turnover(settings: Settings, name: str, checks: Sequence[CheckReport]) -> Turnover:
    from .._check.edits import idle_edits
    from .._explain.edits.suspects import hunks_since

    places, verdicts = settings.places, [check.verdict for check in checks]
    tests = (places.root / split_nodeid(check.nodeid)[0] for check in checks)
    revision = settings.repository(tests).at(name)
    reached = {hunk for verdict in verdicts for hunk in verdict.reach.reached}
    try:
        found = revision.new_and_deleted()
        unchecked, unmoved = idle_edits(hunks_since(revision), reached, verdicts, places.root)
    except GitError as error:
        return Turnover(name, problem=str(error))
    new, deleted = ([places.portable(places.golden / path) for path in paths] for paths in found)
    return Turnover(name, new, deleted, unchecked, unmoved)
