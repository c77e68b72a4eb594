"""The controller's account of a run: every record, and the one place that writes baselines."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import pytest

from .._baseline.extent import Row, count
from .._baseline.files import write_atomically
from .._baseline.reading import Corrupt, read
from .._diagnosis.model import ChildError
from .._gate.record import fingerprint
from .._record import CheckRecord, expand
from .._report import machine
from .._report.text import layout
from .._report.text import report as text_of
from .._result import Status, Turnover
from . import attachments, commands, stale
from .attempts import Attempt, Attempts, Location, Test
from .git import Revision
from .leftovers import Leftovers
from .state import RunState


class Ledger:
    def __init__(self, state: RunState) -> None:
        self.state, self.config = state, state.config
        self.places = commands.places(state)
        self.leftovers = Leftovers(state.settings.artifacts)
        self.attempts = Attempts()
        self.failed_late = False
        self.turnover: Turnover | None = None

    def standing(self) -> list[tuple[Attempt, CheckRecord]]:
        """Every check's last attempt, in an order that does not depend on the workers."""
        found = [(a, record) for a in self.attempts.all if not a.superseded for record in a.records]
        return sorted(found, key=lambda pair: (pair[1].nodeid, pair[1].ordinal))

    def note(self, report: pytest.TestReport, test: Test, outcome: str) -> None:
        for attempt, record in self.attempts.note(report, test, outcome):
            self._take(record, attempt, report)
        if attempt_now := self.attempts.latest.get(test):
            attachments.to_junit(self.state, report, attempt_now.paths)

    def settle(self, session: pytest.Session, *, whole: bool) -> None:
        """Once the tests have run: judge what only the whole run shows, then write baselines."""
        for step in (self._differing_attempts, self._rival_claims, self._write_baselines):
            for attempt, record in list(step()):
                attempt.outcome = "failed"  # So its other captures are not written either.
                self.failed_late = True
                fail_late(self.config, record.nodeid, attempt.location, text_of(record.verdict))
        records = [record for attempt in self.attempts.all for record in attempt.records]
        lines, left = stale.review(self.state, session, records, self.leftovers, whole=whole)
        self.state.notes += lines
        if left and self.state.settings.stale_fails:
            self.failed_late = True
            text = layout(
                f"STALE: no test uses {count(len(left), 'baseline')}",
                [("", line) for line in lines],
            )
            fail_late(self.config, f"{left[0]}::stale", (left[0], None, "stale baselines"), text)

    def finish(self) -> None:
        for _, record in self.standing():
            if record.capture is not None:
                why = "its test did not pass, or the run was interrupted"
                self._overrule(record, "aborted", f"nothing is captured: {why}")
        self.leftovers.tidy()
        records, settings = [record for _, record in self.standing()], self.state.settings
        self.turnover = self._turnover()
        if settings.json is not None:
            self._publish(settings.json, machine.json_file(records, self.turnover))
        for is_markdown, path in settings.reports.items():
            from .._report.markdown import markdown
            from .._report.page import page

            texts = map(markdown if is_markdown else page, [records], [self.turnover])
            self._publish(path, (text.encode(errors="backslashreplace") for text in texts))

    def _turnover(self) -> Turnover | None:
        if (name := self.state.settings.against) is None:
            return None
        try:
            found = Revision(self.places.root, self.places.golden, name).new_and_deleted()
        except ChildError as error:
            return Turnover(name, problem=str(error))
        new, deleted = ([self.places.portable(self.places.golden / p) for p in ps] for ps in found)
        return Turnover(name, new, deleted)

    def _publish(self, path: Path, blocks: Iterable[bytes]) -> None:
        try:
            write_atomically(path, blocks)
            self.state.notes.append(f"wrote {self.places.shown(path)}")
        except Exception as error:  # The verdicts stand without it.
            why = getattr(error, "strerror", None) or repr(error)
            self.state.notes.append(f"could not write {self.places.shown(path)}: {why}")

    def _take(self, record: CheckRecord, attempt: Attempt, report: pytest.TestReport) -> None:
        if record.relative is not None:  # A remote worker's folders are not ours.
            places, endings = self.places, record.endings
            record.baseline = places.portable(places.golden / record.relative)
            record.artifacts = [
                places.portable(places.artifacts / f"{record.relative}{end}") for end in endings
            ]
        attachments.to_html(self.config, report, record)
        try:
            attempt.paths += self.leftovers.write(record)
        except OSError as error:
            record.artifacts = []
            note = (
                f"the files of {record.verdict.name} could not be written ({error.strerror}); "
                "name a writable folder with --goldenhash-artifacts"
            )
            self.state.notes.append(note)
            if hasattr(report.longrepr, "addsection"):
                report.longrepr.addsection("goldenhash", layout(note, []))  # type: ignore[union-attr]
        if ".new" in record.files:
            record.files[".new"] = ""  # It is on disk, and can be very large.

    def _differing_attempts(self) -> Iterable[tuple[Attempt, CheckRecord]]:
        """A rerun that passes must not hide that the first attempt gave something else."""
        for last, records in self.attempts.disagreements():
            rows = [("attempt", f"{_short(r)} {r.verdict.status}") for r in records]
            if records[-1].attempt != last.token:
                rows.append(("attempt", "did not make this check"))
                last.records.append(records[-1])
            for record in records:
                self.leftovers.withdraw(record)
                self._overrule(record, "unstable", "attempts of one test disagree", rows)
            if last.outcome != "failed":
                yield last, records[-1]

    def _rival_claims(self) -> Iterable[tuple[Attempt, CheckRecord]]:
        claims: dict[str, list[tuple[Attempt, CheckRecord]]] = defaultdict(list)
        for attempt, record in self.standing():
            # A failure that its test caught, or that is marked as expected, disputes nothing.
            meant = attempt.outcome == "failed" or (attempt.passed and record.verdict.passed)
            if meant and record.relative is not None and record.fingerprint is not None:
                claims[record.relative].append((attempt, record))
        for rivals in claims.values():
            records = [record for _, record in rivals]
            if len({r.fingerprint for r in records}) > 1 and any(r.capture for r in records):
                rows = [("got", f"{_short(r)} {r.nodeid}") for r in records[:10]]
                rows.append(("fix", "make them agree, or give each a name of its own"))
                problem = "checks that share this baseline disagree; nothing is captured"
                for record in records:
                    self.leftovers.withdraw(record)
                    self._overrule(record, "unstable", problem, rows)
                yield from {r.nodeid: (a, r) for a, r in rivals if a.passed}.values()

    def _write_baselines(self) -> Iterable[tuple[Attempt, CheckRecord]]:
        written = set()
        for attempt, record in sorted(self.standing(), key=lambda pair: not pair[1].may_replace):
            if record.capture is None or record.relative is None or not attempt.passed:
                continue
            if record.relative not in written and (problem := self._write(record, record.relative)):
                self._overrule(record, "aborted", problem)
                yield attempt, record
            else:
                written.add(record.relative)
                record.capture = None

    def _write(self, record: CheckRecord, relative: str) -> str | None:
        """What went wrong, if anything."""
        path = self.places.golden / relative
        shown = self.places.shown(path)
        try:
            write_atomically(path, expand(record.capture or ""), replace=record.may_replace)
        except OSError as error:
            if record.may_replace or not path.is_file():
                return f"{shown} could not be written: {error.strerror}"
            with suppress(Corrupt):
                if (found := read(path)) and fingerprint(found) == record.fingerprint:
                    return None
            return f"{shown} appeared during the run, and differs; auto never replaces a file"
        if record.dumps is None:
            self.leftovers.outdate(relative)
        return None

    def _overrule(
        self, record: CheckRecord, status: Status, why: str, rows: Sequence[Row] = ()
    ) -> None:
        record.capture, record.verdict = None, record.verdict.overruled(status, why, rows)


def fail_late(config: pytest.Config, nodeid: str, location: Location, text: str) -> None:
    """Fail a test whose own reports have already gone out."""
    for when in ("setup", "call", "teardown"):
        failed = when == "call"
        report = pytest.TestReport(
            nodeid, location, {}, "failed" if failed else "passed", text if failed else None, when
        )
        vars(report)["goldenhash_late"] = True
        config.hook.pytest_runtest_logreport(report=report)


def _short(record: CheckRecord) -> str:
    return (record.verdict.combined or "no hash:")[:12]
