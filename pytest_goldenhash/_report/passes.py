"""Sums up the passing checks of a run, and the notes that several checks share."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from .._baseline.extent import count
from .._check.verdict import Verdict
from .._runtimes.pins.frames import installed_as
from .._system.secrets import Public
from .cause_lines import finding_lines
from .lines import TextLine, indented, printable
from .remarks import remark_lines

_MOST_REMARKS = 20


def is_ordinary_pass(verdict: Verdict) -> bool:
    """Tell whether a check passed with no change to show and no tolerated nondeterminism."""
    has_news = verdict.change or verdict.merged or verdict.stability.findings.causes
    return verdict.passed and not has_news


def count_of_passes(verdicts: Sequence[Verdict], *, are_all: bool) -> str:
    """Return a line that counts these passing checks. `are_all` means the run had no others."""
    statuses = Counter(verdict.status for verdict in verdicts)
    parts = ", ".join(f"{number:,} {status}" for status, number in sorted(statuses.items()))
    checks = count(len(verdicts), "check" if are_all else "other check")
    return f"{checks} passed: {parts} (-v lists them)"


def shared_remarks(verdicts: Sequence[Verdict]) -> Iterator[str]:
    """Yield a line for each distinct warning or note of these passing checks, warnings first.

    Each line names the first check that has it. Past `_MOST_REMARKS`, the rest are only counted.
    """
    names_by_line: dict[TextLine, list[str]] = defaultdict(list)
    for verdict in verdicts:
        for line in (*remark_lines(verdict.remarks, verdict.subject), *finding_lines(verdict)):
            names_by_line[line].append(verdict.subject.name)
    lines = sorted(names_by_line, key=lambda line: line[0] != "warning")
    for line, shown in zip(lines[:_MOST_REMARKS], indented(lines), strict=False):
        first, *others = names_by_line[line]
        more = f" and {len(others):,} more" if others else ""
        yield f"{shown}  [{printable(Public(first), 120)}{more}]"
    if unshown := len(lines[_MOST_REMARKS:]):
        yield f"  and {unshown:,} more warnings or notes (-v shows them)"


def installed_notes(verdicts: Iterable[Verdict]) -> Iterator[str]:
    """Yield advice on where to keep baselines, if the tests lie in an installed package.

    Only checks that captured, lacked or mismatched a baseline count.
    """
    subjects = (v.subject for v in verdicts if v.status in ("captured", "missing", "mismatch"))
    files = {(each.places, each.nodeid.partition("::")[0]) for each in subjects if each.baseline}
    homes = {places.home for places, file in files if installed_as(str(places.test_file(file)))}
    if None in homes:
        yield (
            "these tests lie in an installed package: to keep their baselines in that package, "
            'put goldenhash_dir = "golden" in its conftest.py'
        )
    elif homes:
        yield (
            "these tests lie in an installed package: capture in its source, and ship the golden "
            "folder's *.hashes files as package data"
        )
