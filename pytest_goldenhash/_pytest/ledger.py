"""Writes checks' files: diagnoses and pictures as reports arrive, and baselines at the end."""

import base64
import shutil
from contextlib import suppress
from functools import cache
from pathlib import Path

from .._baseline import files
from .._baseline.reading import Corrupt, read
from .._changes.dump import dump_chunk
from .._changes.unfold import view
from .._check.decide import unfinished
from .._check.places import Places
from .._check.verdict import Outcome
from .._remark import Remark, remark
from .._report.artifacts import fingerprint
from .._report.check_report import CheckReport, Dumps, decompress
from .._system.best_effort import swallow
from .._system.secrets import masked
from . import disputes
from .attachments import embeddable
from .run_log import Attempt, RunLog, amended


class Ledger:
    """Writes and deletes a run's baselines and artifacts (diagnoses, pictures and the like).

    It lives in the main pytest process, and fails any check whose baseline must not be written.
    """

    def __init__(self, places: Places, log: RunLog) -> None:
        self._places, self._log = places, log
        self._cleared: set[str] = set()  # The `Places.key` of baselines with no old artifacts.
        self._used_folders: set[Path] = set()  # The artifact folders that checks have used.
        self._ignored_folders: set[Path] = set()  # Those whose .gitignore hides artifacts.
        self._earlier = cache(files.artifacts_in)  # One listing a folder, not one for each check.

    def take(self, attempt: Attempt, check: CheckReport) -> None:
        """Store a check's report in its test's `attempt`, and write its diagnoses and pictures.

        Outdated ones are deleted. Its new baseline, if any, is left for `settle` to write.
        """
        subject = check.verdict.subject
        # A remote worker's paths must be translated to this machine's.
        if (places := subject.places.seen_from(self._places)) != subject.places:
            check = amended(check, subject=subject._replace(places=places))
        earlier = attempt.checks.get((check.ordinal, check.relative), check)
        outdated = {*earlier.verdict.endings} - {*check.verdict.endings}
        try:
            files.clear(map(check.verdict.subject.artifact, outdated), dumps=True)
            self._write_artifacts(check)
        except OSError as error:
            failure = remark("artifacts not written", why=error.strerror)
            check = amended(check, endings=(), remarks=(*check.verdict.remarks, failure))
        attempt.put(check._replace(artifacts=embeddable(check), dumps=None))

    def settle(self) -> None:
        """Write the newly captured baselines, after failing the checks that cannot be trusted.

        Those are the checks that disagree with a retry or another test, or that child processes
        never confirmed. A capture also fails if its test did not pass or its file cannot be
        written.
        """
        for find in (disputes.between_attempts, disputes.between_tests):
            for ruling in find(self._log):
                self._overrule(*ruling)
        for attempt, check in self._log.standing():
            if check.is_unproved and (attempt.passed or check.capture is None):
                self._overrule(attempt, check, unfinished(remark("never finished")))
        written = set()
        for attempt, check in sorted(self._log.standing(), key=lambda m: not m[1].may_replace):
            if check.capture is None or not attempt.passed:
                continue
            baseline = check.verdict.subject.baseline
            if baseline not in written and (problem := self._write_baseline(check)):
                self._overrule(attempt, check, unfinished(problem))
            else:
                written.add(baseline)
                attempt.put(check._replace(capture=None))
        for attempt, check in self._log.standing():
            if check.capture is not None:
                self._overrule(attempt, check, unfinished(remark("test did not pass")))

    def close(self) -> None:
        """Fail each check whose new baseline is unwritten, or whose pass no rerun has confirmed.

        Only a pass that needed reruns in child processes counts. This runs as the session ends, and
        also deletes the plugin's .gitignore from any folder where it has nothing left to hide.
        """
        for attempt, check in self._log.standing():
            if check.capture is not None:
                self._overrule(attempt, check, unfinished(remark("run interrupted")))
            elif check.is_unproved:
                self._overrule(attempt, check, unfinished(remark("never finished")))
            elif check.verdict.awaits_children:
                remarks = (*check.verdict.remarks, remark("children did not run"))
                attempt.put(amended(check, awaits_children=False, remarks=remarks))
        for folder in self._used_folders:
            with suppress(OSError):
                files.tidy(folder)

    def prune(self, baseline: Path, places: Places) -> None:
        """Delete a baseline file that lies in `places.golden`, with its diagnoses and pictures."""
        baseline.unlink()
        beside = places.artifacts / baseline.relative_to(places.golden)
        files.clear(self._earlier(places.artifacts)[beside], dumps=True)

    def _overrule(self, attempt: Attempt, check: CheckReport, outcome: Outcome) -> None:
        """Fail the check with this outcome, and delete its proposed baseline, the `.new` file."""
        if ".new" in check.verdict.endings:  # Output that varies must not be left to be accepted.
            with suppress(OSError):
                check.verdict.subject.artifact(".new").unlink()
        attempt.overrule(check, outcome)

    def _write_artifacts(self, check: CheckReport) -> None:
        if check.relative is None:
            return
        artifact, places = check.verdict.subject.artifact, check.verdict.subject.places
        key, earlier = places.key(check.relative), self._earlier(places.artifacts)
        # Old artifacts are cleared once a run, or a passing test would clear another test's files.
        if check.fingerprint is not None and key not in self._cleared:
            self._cleared.add(key)
            self._used_folders.add(places.artifacts)
            outdated = earlier.get(artifact(""), ()) if earlier else ()
            if check.verdict.subject.compared:  # It says nothing of a proposed baseline.
                outdated = [path for path in outdated if path.suffix != ".new"]
            with suppress(OSError):
                files.clear(outdated)
        if (check.artifacts or check.dumps) and places.artifacts not in self._ignored_folders:
            files.keep_out_of_git(places.artifacts)
            self._ignored_folders.add(places.artifacts)
        for ending, compressed in check.artifacts.items():
            _write_artifact(artifact(ending), b"".join(decompress(compressed)))
        if check.dumps is not None:
            _write_dumps(artifact(check.dumps.ending), check.dumps)

    def _write_baseline(self, check: CheckReport) -> Remark | None:
        """Write the check's new baseline file. Return a message if that failed, or else None."""
        path = check.verdict.subject.places.golden / str(check.relative)
        blocks = decompress(check.capture or "")
        try:
            files.write_atomically(path, blocks, replace=check.may_replace)
        except OSError as error:
            if check.may_replace or not path.is_file():
                return remark("not written", why=error.strerror)
            with suppress(Corrupt):
                if (found := read(path)) and fingerprint(found) == check.fingerprint:
                    return None
            return remark("appeared")
        if ".deep" not in check.verdict.endings:  # The dumps of the old baseline would mislead.
            shutil.rmtree(check.verdict.subject.artifact(".deep"), ignore_errors=True)
        return None


def _write_artifact(path: Path, content: bytes) -> None:
    """Write a file in place, unless it already has this content.

    Any run makes an artifact again, so the write is neither atomic nor synced. A `.new` file that
    is cut short lacks its last line, and cannot be accepted.
    """
    try:
        if path.read_bytes() == content:
            return
    except FileNotFoundError:
        path.parent.mkdir(parents=True, exist_ok=True)
    try:
        path.write_bytes(content)
    except OSError:
        path.unlink(missing_ok=True)
        raise


def _write_dumps(folder: Path, dumps: Dumps) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True, exist_ok=True)
    for name, packed in dumps.chunks.items():
        try:
            lines = list(dump_chunk(view(base64.b64decode(packed)), dumps.min_y))
        except Exception as error:  # The verdict stands without the dump.
            lines = [f"this chunk could not be dumped: {swallow(error)}"]
        text = masked("\n".join([*lines, ""]))
        (folder / f"{name}.txt").write_bytes(text.encode(errors="replace"))
