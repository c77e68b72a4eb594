"""Builds the commands that reports print. They work in the folder where pytest was run."""

import os
import shlex
import subprocess
from collections.abc import Sequence

from .._check.places import Places
from .._check.verdict import Verdict
from .._system.secrets import Public

STRESS = "--goldenhash-stress"
_WHEN_TO_CAPTURE = {"accept": "if intended", "create": "to capture it", "replace": "to replace it"}


def pytest_command(places: Places, options: Sequence[str], *tests: str) -> str:
    """Return the shell-quoted pytest command that runs these test ids with these options."""
    ids = (places.id_from(places.cwd, test) for test in tests)
    in_order = places.in_order if len(tests) > 1 else ()
    return _quote(["pytest", *options, *places.options, *in_order, *ids])


def compare_command(places: Places, revision: str, *tests: str) -> str:
    """Return the pytest command that compares these tests' output with a git revision's."""
    options = ["--goldenhash-mode=compare", f"--goldenhash-against={revision}"]
    return pytest_command(places, options, *tests)


def next_step(verdict: Verdict) -> tuple[str, str] | None:
    """Return a label, such as "if intended", and the command to run after a failure, or None."""
    subject, stability, remedy = verdict.subject, verdict.stability, verdict.outcome.remedy
    places = subject.places

    def pytest(*options: str) -> str:
        return pytest_command(places, options, subject.nodeid)

    if verdict.passed or not (subject.nodeid and subject.baseline):
        return None
    if remedy == "retry":
        # A capture runs more than a verify does, such as the candidates of a cover.
        return "to retry", pytest("--golden-capture") if subject.is_capture else pytest()
    if remedy == "skip the proof":
        skip = pytest("--golden-capture", "--goldenhash-budget=0")
        return "to capture without that proof", skip
    if remedy == "stress":
        return None if stability.findings.causes else ("to look for other causes", pytest(STRESS))
    if stability.varies:
        if verdict.awaits_children:  # The search comes first.
            return None
        if not (stability.findings.causes or stability.stressed):
            return "to search with no time limit", pytest(STRESS)
        earlier = (test for cause in stability.findings.causes for test in cause.earlier_tests)
        return "after the fix", pytest_command(places, [STRESS], *earlier, subject.nodeid)
    if verdict.status == "mismatch" and subject.forced:
        elsewhere = places.golden != places.root / "golden"
        folder = [f"--dir={places.shown(places.golden)}"] if elsewhere else []
        new = places.shown(subject.artifact(".new"))
        return "if intended", _quote(["goldenhash", "accept", new, *folder])
    if remedy is None:
        return None
    when = _WHEN_TO_CAPTURE[remedy]
    if subject.forced:
        when += ", drop mode= from the check and run"
    return when, pytest("--golden-capture")


def _quote(words: Sequence[str]) -> str:
    return Public(subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words))
