"""Hand a check's report and files to JUnit, pytest-html and Allure."""

import base64
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

import pytest

from .._gate.model import shown_from
from .._record import CheckRecord, expand
from .._report import text
from .state import RunState

_MAX_EMBEDDED = 8 << 20  # Squeezed. A larger file is left on disk only.


def to_allure(config: pytest.Config, record: CheckRecord) -> None:
    """Allure takes attachments only in the process that runs the test."""
    if record.verdict.passed or not getattr(config.option, "allure_report_dir", None):
        return
    import allure

    kinds = allure.attachment_type
    allure.attach(text.report(record.verdict), name="goldenhash report", attachment_type=kinds.TEXT)
    for name, data in _files(record):
        kind = kinds.PNG if name.endswith(".png") else kinds.TEXT
        allure.attach(data, name=name, attachment_type=kind)


def to_html(config: pytest.Config, report: pytest.TestReport, record: CheckRecord) -> None:
    if not record.files or not getattr(config.option, "htmlpath", None):
        return
    from pytest_html import extras

    added = [
        extras.png(base64.b64encode(data).decode(), name)
        if name.endswith(".png")
        else extras.text(data.decode(), name)
        for name, data in _files(record)
    ]
    vars(report)["extras"] = [*getattr(report, "extras", ()), *added]


def to_junit(state: RunState, report: pytest.TestReport, paths: Sequence[Path]) -> None:
    """JUnit takes its output from the teardown report, or else from the failing one."""
    config = state.config
    if not paths or not getattr(config.option, "xmlpath", None):
        return
    if config.getini("junit_logging") not in ("system-out", "out-err", "all"):
        return
    if report.when == "teardown" if config.getini("junit_log_passing_tests") else report.failed:
        # GitLab shows only the first, so pictures lead.
        ordered = sorted(paths, key=lambda path: path.suffix != ".png")
        # It also wants them from the project's folder, where Jenkins wants them absolute.
        if project := state.environ.get("GITLAB_CI") and state.environ.get("CI_PROJECT_DIR"):
            ordered = [Path(shown_from(path, Path(project))) for path in ordered]
        lines = "".join(f"\n[[ATTACHMENT|{path}]]" for path in ordered)
        report.sections.append(("Captured stdout goldenhash", lines + "\n"))


def _files(record: CheckRecord) -> Iterator[tuple[str, bytes]]:
    for ending, squeezed in record.files.items():
        if len(squeezed) <= _MAX_EMBEDDED:
            yield PurePosixPath(record.relative or "").name + ending, b"".join(expand(squeezed))
