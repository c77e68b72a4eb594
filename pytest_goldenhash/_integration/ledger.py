"""The controller's account of a run: every record, and the one place that writes baselines."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from .._baseline.files import write_atomically
from .._report import machine
from .._report.changes import Row
from .._report.text import layout
from .._result import PASSING, Record, expand
from . import attachments, commands, stale
from .leftovers import Leftovers
from .run import Run

Location = tuple[str, int | None, str]


@dataclass
class Attempt:
    """One run of one test."""

    location: Location
    records: list[Record] = field(default_factory=list)
    paths: list[Path] = field(default_factory=list)
    passed: bool = False  # Through to the end of its teardown.
    superseded: bool = False  # By a rerun.


class Ledger:
    def __init__(self, run: Run) -> None:
        self.run, self.config = run, run.config
        self.places = commands.places(run)
        self.leftovers = Leftovers(run.settings.artifacts)
        self.attempts: list[Attempt] = []
        self.notes: list[str] = []  # For the summary.
        self._latest: dict[object, Attempt] = {}

    def standing(self) -> list[tuple[Attempt, Record]]:
        """Every check's last attempt, in an order that does not depend on the workers."""
        found = [(a, record) for a in self.attempts if not a.superseded for record in a.records]
        return sorted(found, key=lambda pair: (pair[1].nodeid, pair[1].ordinal))

    def note(self, report: pytest.TestReport, key: object, *, passed: bool) -> None:
        if report.when == "setup" and key in self._latest:
            self._latest.pop(key).superseded = True
        for data in vars(report).pop("goldenhash_records", ()):
            if key not in self._latest:
                self._latest[key] = Attempt(report.location)
                self.attempts.append(self._latest[key])
            self._take(Record(**data), self._latest[key], report)
        if attempt := self._latest.get(key):
            attachments.to_junit(self.config, report, attempt.paths)
            attempt.passed = passed and report.when == "teardown"

    def settle(self, session: pytest.Session, *, whole: bool) -> None:
        """Once the tests have run: judge what only the whole run shows, then write baselines."""
        for step in (self._differing_attempts, self._rival_claims, self._write_baselines):
            for attempt, record in list(step()):
                attempt.passed = False  # So its other captures are not written either.
                fail_late(self.config, record.nodeid, attempt.location, record.text)
        self.notes += stale.review(self, session, whole=whole)

    def finish(self) -> None:
        for _, record in self.standing():
            if record.capture is not None:
                why = "its test did not pass, or the run was interrupted"
                self._overrule(record, "aborted", f"nothing is captured: {why}")
        self.leftovers.tidy()
        records, settings = [record for _, record in self.standing()], self.run.settings
        if settings.json is not None:
            self._publish(settings.json, machine.json_file(records))
        if settings.report is not None:
            from .._report.page import page

            self._publish(settings.report, [page(records).encode(errors="backslashreplace")])

    def _publish(self, path: Path, blocks: Iterable[bytes]) -> None:
        try:
            write_atomically(path, blocks)
            self.notes.append(f"wrote {self.places.shown(path)}")
        except OSError as error:
            self.notes.append(f"could not write {self.places.shown(path)}: {error.strerror}")

    def _take(self, record: Record, attempt: Attempt, report: pytest.TestReport) -> None:
        attempt.records.append(record)
        if record.relative is not None:  # A remote worker's folders are not ours.
            places, endings = self.places, record.endings
            record.entry["baseline"] = places.portable(places.golden / record.relative)
            record.entry["artifacts"] = [
                places.portable(places.artifacts / f"{record.relative}{end}") for end in endings
            ]
        attachments.to_html(self.config, report, record)
        try:
            attempt.paths += self.leftovers.write(record)
        except OSError as error:
            record.entry["artifacts"] = []
            note = (
                f"the files of {record.entry['name']} could not be written ({error.strerror}); "
                "name a writable folder with --goldenhash-artifacts"
            )
            self.notes.append(note)
            if hasattr(report.longrepr, "addsection"):
                report.longrepr.addsection("goldenhash", layout(note, []))  # type: ignore[union-attr]
        if ".new" in record.files:
            record.files[".new"] = ""  # It is on disk, and can be very large.

    def _differing_attempts(self) -> Iterable[tuple[Attempt, Record]]:
        """A rerun that passes must not hide that the first attempt gave something else."""
        tries: dict[object, list[tuple[Attempt, Record]]] = defaultdict(list)
        for attempt in self.attempts:
            for record in attempt.records:
                if record.fingerprint is not None:
                    tries[record.nodeid, record.ordinal, record.relative].append((attempt, record))
        for seen in tries.values():
            records, (attempt, last) = [record for _, record in seen], seen[-1]
            hidden = last.status in PASSING and any(r.status == "unstable" for r in records)
            if hidden or len({record.fingerprint for record in records}) > 1:
                rows = [("attempt", f"{_short(r)} {r.status}") for r in records]
                for record in records:
                    self.leftovers.withdraw(record)
                    self._overrule(record, "unstable", "attempts of one test disagree", rows)
                if attempt.passed:
                    yield attempt, last

    def _rival_claims(self) -> Iterable[tuple[Attempt, Record]]:
        claims: dict[str, list[tuple[Attempt, Record]]] = defaultdict(list)
        for attempt, record in self.standing():
            if attempt.passed and record.status in PASSING and record.relative is not None:
                claims[record.relative].append((attempt, record))
        for rivals in claims.values():
            records = [record for _, record in rivals]
            if len({r.fingerprint for r in records}) > 1 and any(r.capture for r in records):
                rows = [("got", f"{_short(r)} {r.nodeid}") for r in records[:10]]
                rows.append(("fix", "make them agree, or give each a name of its own"))
                problem = "checks that share this baseline disagree; nothing is captured"
                for record in records:
                    self._overrule(record, "unstable", problem, rows)
                yield from {record.nodeid: (attempt, record) for attempt, record in rivals}.values()

    def _write_baselines(self) -> Iterable[tuple[Attempt, Record]]:
        written = set()
        for attempt, record in self.standing():
            if record.capture is None or record.relative is None or not attempt.passed:
                continue
            path = self.places.golden / record.relative
            try:
                if record.relative not in written:
                    write_atomically(path, expand(record.capture))
                    written.add(record.relative)
                    if record.dumps is None:
                        self.leftovers.outdate(record.relative)
                record.capture = None
            except OSError as error:
                problem = f"{self.places.shown(path)} could not be written: {error.strerror}"
                self._overrule(record, "aborted", problem)
                yield attempt, record

    def _overrule(self, record: Record, status: str, why: str, rows: Sequence[Row] = ()) -> None:
        record.capture = None
        record.entry["status"] = status
        record.text = layout(f"{status.upper()} {record.entry['name']}: {why}", rows)


def fail_late(config: pytest.Config, nodeid: str, location: Location, text: str) -> None:
    """Fail a test whose own reports have already gone out."""
    for when in ("setup", "call", "teardown"):
        failed = when == "call"
        report = pytest.TestReport(
            nodeid, location, {}, "failed" if failed else "passed", text if failed else None, when
        )
        vars(report)["goldenhash_late"] = True
        config.hook.pytest_runtest_logreport(report=report)


def _short(record: Record) -> str:
    return str(record.entry["combined"])[:12]
