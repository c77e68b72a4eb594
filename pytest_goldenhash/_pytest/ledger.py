"""The controller's account of every check. It judges the whole run, and writes its baselines."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest

from .._baseline.files import write_atomically
from .._baseline.naming import split_nodeid
from .._baseline.reading import Corrupt, read
from .._check.verdict import Outcome
from .._remark import Remark, remark
from .._report import machine
from .._report.check_report import CheckReport, decompress
from .._report.files import fingerprint
from .._report.run import Turnover
from .._report.text import report as text_of
from .._rerun.git import GitError
from .._system.errors import swallow
from .artifacts import Artifacts
from .attempts import Attempt, Attempts, Made
from .run_log import TestOnWorker
from .settings import Settings


class Ledger:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.places = settings, settings.places
        self.artifacts = Artifacts(self.places.artifacts)
        self.attempts = Attempts()
        self.notes: list[str] = []  # They end the summary.
        self.turnover: Turnover | None = None
        self._reached: set[str] = set()  # The hunks since --goldenhash-against that a check ran.

    def add_notes(self, lines: Iterable[str]) -> None:
        self.notes += lines

    def note(
        self, report: pytest.TestReport, test: TestOnWorker, outcome: str
    ) -> set[TestOnWorker]:
        """Take the checks that ride on a report. Returns the tests that they belong to."""
        taken = self.attempts.note(report, test, outcome)
        for made in taken:
            self._take(*made)
        if attempt := self.attempts.latest.get(test):
            self._offer(attempt, is_over=report.when == "teardown")
        for attempt in {made.attempt for made in taken if made.attempt.test != test}:
            self._offer(attempt, is_over=True)
        return {made.attempt.test for made in taken}

    def may_change(self, attempt: Attempt) -> bool:
        """Tell whether a later part of the run may yet fail this attempt, or reword its failure."""
        if any(check.is_provisional for check in attempt.checks):
            return True
        if attempt.outcome == "failed" or self.attempts.latest[attempt.test] is not attempt:
            return False
        may_have_rival = self.settings.mode in ("capture", "auto") and any(
            c.is_named for c in attempt.checks
        )
        is_retry = len(self.attempts.by_nodeid[attempt.nodeid]) > 1
        return is_retry or may_have_rival or any(check.capture for check in attempt.checks)

    def settle(self) -> None:
        """Judge what only the whole run shows, and then write the baselines."""
        for made in self.attempts.standing():
            if made.check.is_provisional and made.check.verdict.passed:
                self._fail(made, Outcome("aborted", remark("never finished")))
        self._fail_differing_attempts()
        self._fail_rivals()
        self._write_baselines()

    def finish(self) -> None:
        """Write the reports. This happens after Ctrl-C too."""
        for made in self.attempts.standing():
            if made.check.capture or (made.check.is_provisional and made.check.verdict.passed):
                self._overrule(made, Outcome("aborted", remark("test did not pass")))
        self.artifacts.tidy()
        checks, self.turnover = [check for _, check in self.attempts.standing()], self._turnover()
        if self.settings.json is not None:
            self._publish(self.settings.json, machine.json_file(checks, self.turnover))
        for is_markdown, path in self.settings.reports.items():
            from .._report.page import page

            texts = map(machine.markdown if is_markdown else page, [checks], [self.turnover])
            self._publish(path, (text.encode(errors="backslashreplace") for text in texts))

    def _turnover(self) -> Turnover | None:
        if (name := self.settings.against) is None:
            return None
        from .._check.edits import idle_edits
        from .._explain.edits.suspects import hunks_since

        checks = [check for _, check in self.attempts.standing()]
        tests = (self.places.root / split_nodeid(check.nodeid)[0] for check in checks)
        revision = self.settings.repository(tests).at(name)
        try:
            found, hunks = revision.new_and_deleted(), hunks_since(revision)
            unchecked, unmoved = idle_edits(
                hunks, self._reached, [check.verdict for check in checks], self.places.root
            )
        except GitError as error:
            return Turnover(name, problem=str(error))
        new, deleted = ([self.places.portable(self.places.golden / p) for p in ps] for ps in found)
        return Turnover(name, new, deleted, unchecked, unmoved)

    def _publish(self, path: Path, blocks: Iterable[bytes]) -> None:
        try:
            write_atomically(path, blocks)
            self.notes.append(f"wrote {self.places.shown(path)}")
        except Exception as error:  # The verdicts stand without it.
            why = error.strerror if isinstance(error, OSError) else swallow(error)
            self.notes.append(f"could not write {self.places.shown(path)}: {why}")

    def _take(self, attempt: Attempt, check: CheckReport) -> None:
        if check.verdict.subject.places != self.places:  # A remote worker's folders are not ours.
            subject = replace(check.verdict.subject, places=self.places)
            check = attempt.revise(
                check, replace(check, verdict=replace(check.verdict, subject=subject))
            )
        self._reached.update(check.verdict.reach.reached)
        files = {ending: text for ending, text in check.artifacts.items() if ending != ".new"}
        check = self._write_artifacts(attempt, check, files)
        if check.fails_late:
            attempt.fail(check.ordinal, text_of(check.verdict))

    def _offer(self, attempt: Attempt, *, is_over: bool) -> None:
        """Write the `.new` files of real failures. None is left by a caught or expected one."""
        for check in (check for check in attempt.checks if ".new" in check.artifacts):
            others = {ending: text for ending, text in check.artifacts.items() if ending != ".new"}
            if check.ordinal in attempt.raised or check.fails_late:
                check = self._write_artifacts(attempt, check, {".new": check.artifacts[".new"]})
                attempt.revise(check, replace(check, artifacts=others))  # It can be very large.
            elif is_over:
                verdict = replace(
                    check.verdict, endings=tuple(e for e in check.verdict.endings if e != ".new")
                )
                attempt.revise(check, replace(check, verdict=verdict, artifacts=others))

    def _write_artifacts(
        self, attempt: Attempt, check: CheckReport, files: dict[str, str]
    ) -> CheckReport:
        verdict = check.verdict
        try:
            self.artifacts.write(replace(check, artifacts=files))
        except OSError as error:
            failure = remark("artifacts not written", why=error.strerror)
            remarks = (*(each for each in verdict.remarks if each != failure), failure)
            verdict = replace(verdict, endings=(), remarks=remarks)
        return attempt.revise(check, replace(check, verdict=verdict, dumps=None))

    def _fail_differing_attempts(self) -> None:
        """Keep a retry that passes from hiding that the first attempt gave something else."""
        for last, sides in list(self.attempts.disagreements()):
            evidence = [remark("attempt", hash=_hash(c), status=c.verdict.status) for _, c in sides]
            if sides[-1].attempt is not last:
                evidence.append(remark("no attempt"))
                last.adopt(sides[-1].check)
                sides.append(Made(last, sides[-1].check))
            outcome = Outcome("unstable", remark("attempts disagree"), tuple(evidence))
            for made in sides:
                (self._fail if made.attempt is last else self._overrule)(made, outcome)

    def _fail_rivals(self) -> None:
        claims: dict[str, list[Made]] = defaultdict(list)
        for attempt, check in self.attempts.standing():
            # A failure that its test caught, or that is marked as expected, disputes nothing.
            meant = attempt.outcome == "failed" or (attempt.passed and check.verdict.passed)
            if meant and check.relative is not None and check.fingerprint is not None:
                claims[check.relative].append(Made(attempt, check))
        for rivals in claims.values():
            checks = [check for _, check in rivals]
            if len({c.fingerprint for c in checks}) > 1 and any(c.capture for c in checks):
                evidence = [remark("rival", hash=_hash(c), test=c.nodeid) for c in checks[:10]]
                evidence.append(remark("make rivals agree"))
                for made in rivals:
                    self._fail(
                        made, Outcome("unstable", remark("rivals disagree"), tuple(evidence))
                    )

    def _write_baselines(self) -> None:
        written = set()
        for made in sorted(self.attempts.standing(), key=lambda made: not made.check.may_replace):
            attempt, check = made
            if check.capture is None or not attempt.passed:
                continue
            if check.relative not in written and (problem := self._write(check)):
                self._fail(made, Outcome("aborted", problem))
            else:
                written.add(check.relative)
                attempt.revise(check, replace(check, capture=None))

    def _write(self, check: CheckReport) -> Remark | None:
        """Write the baseline. Returns what went wrong, if anything."""
        path = self.places.golden / str(check.relative)
        try:
            write_atomically(path, decompress(check.capture or ""), replace=check.may_replace)
        except OSError as error:
            if check.may_replace or not path.is_file():
                return remark("not written", why=error.strerror)
            with suppress(Corrupt):
                if (found := read(path)) and fingerprint(found) == check.fingerprint:
                    return None
            return remark("appeared")
        if ".deep" not in check.verdict.endings:
            self.artifacts.outdate(str(check.relative))
        return None

    def _fail(self, made: Made, outcome: Outcome) -> None:
        """Overrule a check and fail its test, whose other captures are then not written either."""
        check = self._overrule(made, outcome)
        if made.attempt.outcome != "failed":
            made.attempt.fail(check.ordinal, text_of(check.verdict))

    def _overrule(self, made: Made, outcome: Outcome) -> CheckReport:
        verdict = made.check.verdict.overruled(outcome)
        if ".new" in verdict.endings:  # Output that varies must not be left for anyone to accept.
            with suppress(OSError):
                verdict.subject.artifact(".new").unlink()
            verdict = replace(verdict, endings=tuple(e for e in verdict.endings if e != ".new"))
        final = replace(made.check, verdict=verdict, capture=None, is_provisional=False)
        return made.attempt.revise(made.check, final)


def _hash(check: CheckReport) -> str:
    return check.verdict.combined or "no hash:"
