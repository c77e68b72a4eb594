"""Writes a check's artifacts to disk, and hands them to JUnit, pytest-html and Allure."""

import base64
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

import pytest

from .._baseline import files
from .._changes.dump import dump_chunk
from .._changes.unfold import view
from .._check.places import shown_from
from .._report import text
from .._report.check_report import CheckReport, Dumps, decompress
from .._system.errors import best_effort, swallow
from .._system.secrets import masked
from .settings import Settings

_MAX_EMBEDDED = 8 << 20  # Compressed. A larger file is left on disk only.


class Artifacts:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._cleared: set[str] = set()
        self._earlier = files.artifacts_in(folder)  # One listing, not one for each check.

    def write(self, check: CheckReport) -> None:
        """Write the check's files. Raises OSError if the folder does not take them."""
        if check.relative is None:
            return
        base = self.folder / check.relative
        # It is done once a run, so that a test which passes does not clear what another just left.
        if check.fingerprint is not None and check.relative not in self._cleared:
            self._cleared.add(check.relative)
            with suppress(OSError):
                self.clear(check.relative)
        if check.artifacts or check.dumps:
            files.keep_out_of_git(self.folder)
        for ending, compressed in check.artifacts.items():
            files.write_atomically(base.with_name(base.name + ending), decompress(compressed))
        if check.dumps is not None:
            _write_dumps(base.with_name(base.name + check.dumps.ending), check.dumps)

    def clear(self, relative: str, *, dumps: bool = False) -> None:
        """Remove what earlier runs left beside this baseline."""
        files.clear(self._earlier[self.folder / relative], dumps=dumps)

    def outdate(self, relative: str) -> None:
        """Remove the dumps of a baseline that was replaced, since they would mislead."""
        shutil.rmtree(self.folder / f"{relative}.deep", ignore_errors=True)

    def tidy(self) -> None:
        with suppress(OSError):
            if self._cleared:
                files.tidy(self.folder)


def _write_dumps(folder: Path, dumps: Dumps) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True, exist_ok=True)
    for name, packed in dumps.chunks.items():
        try:
            lines = list(dump_chunk(view(base64.b64decode(packed)), dumps.min_y))
        except Exception as error:  # The verdict stands without the dump.
            lines = [f"this chunk could not be dumped: {swallow(error)}"]
        (folder / f"{name}.txt").write_bytes(
            masked("\n".join([*lines, ""])).encode(errors="replace")
        )


def allure_is_on(config: pytest.Config) -> bool:
    return bool(getattr(config.option, "allure_report_dir", None))


def to_allure(config: pytest.Config, check: CheckReport) -> None:
    """Attach a failure. Allure takes attachments only in the process that runs the test."""
    if check.verdict.passed or not allure_is_on(config):
        return
    with best_effort():
        import allure

        kinds = allure.attachment_type
        allure.attach(
            text.report(check.verdict), name="goldenhash report", attachment_type=kinds.TEXT
        )
        for name, data in _files(check):
            kind = kinds.PNG if name.endswith(".png") else kinds.TEXT
            allure.attach(data, name=name, attachment_type=kind)


def to_report(
    config: pytest.Config,
    settings: Settings,
    report: pytest.TestReport,
    checks: Sequence[CheckReport],
) -> None:
    """Attach the files of a test's checks, if this is the report from which a tool takes them."""
    if getattr(config.option, "htmlpath", None) and report.when == "teardown":
        _to_html(report, checks)
    if getattr(config.option, "xmlpath", None):
        is_logged = config.getini("junit_logging") in ("system-out", "out-err", "all")
        is_read = (
            report.when == "teardown" if config.getini("junit_log_passing_tests") else report.failed
        )
        if is_logged and is_read:
            _to_junit(settings, report, checks)


def _to_html(report: pytest.TestReport, checks: Sequence[CheckReport]) -> None:
    from pytest_html import extras

    added = [
        extras.png(base64.b64encode(data).decode(), name)
        if name.endswith(".png")
        else extras.text(data.decode(), name)
        for check in checks
        for name, data in _files(check)
    ]
    vars(report)["extras"] = [*getattr(report, "extras", ()), *added]


def _to_junit(settings: Settings, report: pytest.TestReport, checks: Sequence[CheckReport]) -> None:
    paths = [
        c.verdict.subject.artifact(e)
        for c in checks
        for e in c.verdict.endings
        if not e.startswith(".deep")
    ]
    paths.sort(key=lambda path: path.suffix != ".png")  # GitLab shows only the first.
    # It also wants them from the project's folder, where Jenkins wants them absolute.
    if project := settings.environ.get("GITLAB_CI") and settings.environ.get("CI_PROJECT_DIR"):
        paths = [Path(shown_from(path, Path(project))) for path in paths]
    if lines := "".join(f"\n[[ATTACHMENT|{path}]]" for path in paths):
        report.sections.append(("Captured stdout goldenhash", lines + "\n"))


def _files(check: CheckReport) -> Iterator[tuple[str, bytes]]:
    for ending, compressed in check.artifacts.items():
        if len(compressed) <= _MAX_EMBEDDED:
            yield (
                PurePosixPath(check.relative or "").name + ending,
                b"".join(decompress(compressed)),
            )
