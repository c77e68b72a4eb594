"""Hands a check's report and files to JUnit, pytest-html and Allure."""

import base64
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

import pytest

from .._check.places import shown_from
from .._report import text
from .._report.check_report import CheckReport, decompress
from .._system.errors import best_effort
from .settings import Settings

_MAX_EMBEDDED = 8 << 20  # Compressed. A larger file is left on disk only.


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
