"""Sums up a whole run: its tally, similar failures, changed baselines and worker counts."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from .._baseline.extent import count
from .._explain.findings import Edit, short
from .._system.secrets import Public, masked
from .check_report import CheckReport
from .edit_lines import edit_text
from .lines import printable

_MOST_PLACES = 3  # In one file.
VARIES = "varies"  # The attempts of a retried test gave different hashes.
Cell = str | None  # A hash, VARIES, or None if the check gave no hash.


class Turnover(NamedTuple):
    """What changed since a git revision without showing in any check's result.

    That is the baselines added or deleted, and the edits that no check used or that changed no
    hash.
    """

    revision: str
    new: Sequence[str] = ()
    deleted: Sequence[str] = ()
    unchecked: Sequence[Edit] = ()  # No check ran or read them.
    unmoved: Sequence[Edit] = ()  # They are in a pack, and moved no hash.
    looked_in: str = ""  # What the checks of those edits generated, such as "these 64 chunks".
    look_further: str = ""  # It says how to look at more.
    problem: str = ""  # Why git could not say.


class Ending(NamedTuple):
    """How a run of pytest ended, apart from the results of its checks."""

    has_failed: bool = False  # That includes a run that was interrupted.
    stale: Sequence[str] = ()  # The unused baselines for which it was failed.


NORMAL_ENDING = Ending()


def tally(checks: Sequence[CheckReport], ending: Ending = NORMAL_ENDING) -> str:
    """Return a phrase that says how many checks passed or failed, and if the run failed anyway."""
    if ending.stale:
        return f"failed for {count(len(ending.stale), 'stale baseline')}; {tally(checks)}"
    if ending.has_failed and all(check.verdict.passed for check in checks):
        return f"pytest failed outside the checks, so some may not have run; {tally(checks)}"
    if not checks:
        return "no checks ran"
    total, failed = count(len(checks), "check"), sum(not c.verdict.passed for c in checks)
    changed = sum(check.verdict.since is not None for check in checks)
    said = f"{failed:,} of {total} failed" if failed else f"{total} passed"
    return f"{said}, {changed:,} with a changed baseline" if changed else said


def stale_lines(stale: Sequence[str], most: int) -> Iterator[str]:
    return _listed(stale, "stale", ", since no test uses it", most)


def turnover_lines(turnover: Turnover | None, most: int) -> Iterator[str]:
    if turnover is None:
        return
    if turnover.problem:
        problem = masked(turnover.problem)
        yield printable(Public(f"nothing was compared with {turnover.revision}: {problem}"))
    since = f"since {short(turnover.revision)}"
    yield from _listed(turnover.new, "new", f" {since}", most)
    yield from _listed(turnover.deleted, "deleted", f" {since}", most)
    unmoved, edited = [*map(edit_text, turnover.unmoved)], f", though edited {since}"
    yield from _listed(unmoved, f"not seen in {turnover.looked_in}", edited, most)
    if unmoved and turnover.look_further:
        yield printable(Public(turnover.look_further), None)
    yield from _listed([*_by_file(turnover.unchecked)], "unchecked", edited, most)


def _listed(items: Sequence[str], state: str, when: str, most: int) -> Iterator[str]:
    for item in items[:most]:
        yield printable(Public(f"{state}{when}: {item}"))
    if len(items) > most:
        yield f"and {len(items) - most:,} more {state}"


def _by_file(edits: Iterable[Edit]) -> Iterator[str]:
    """Yield a line for each edited file, with the line numbers of its edits."""
    files: dict[str | None, list[Edit]] = {}
    for edit in edits:
        files.setdefault(edit.file, []).append(edit)
    for file, found in files.items():
        places = ["-".join(map(str, dict.fromkeys(edit.lines))) for edit in found if edit.lines]
        if len(places) < 2:
            yield edit_text(found[0])
        else:
            if len(places) > _MOST_PLACES:
                places[_MOST_PLACES:] = ["..."]
            yield f"{file}:{','.join(places)}  {count(len(found), 'edit')}"


def by_family(checks: Iterable[CheckReport]) -> list[list[CheckReport]]:
    """Return the checks in groups that ran the same code and failed or changed alike.

    Any other check is a group of one. Groups are in order of first appearance. Within a group,
    checks that were diagnosed come first.
    """
    families: dict[object, list[CheckReport]] = {}
    for check in checks:
        verdict, family = check.verdict, check.verdict.family
        key = family.id if family and (verdict.since or not verdict.passed) else id(check)
        families.setdefault(key, []).append(check)
    return [
        sorted(members, key=lambda c: bool(c.verdict.family and c.verdict.family.follows))
        for members in families.values()
    ]


def table(counts: Sequence[int], rows: Sequence[tuple[str, Sequence[Cell]]]) -> list[str]:
    """Return the lines of a table that shows whether each check's hash varies with worker count.

    `counts` has the xdist worker counts. Each of `rows` is a check's name and its hash under each.
    """
    lines = ["".join(f"{f'-n {count}':<14}" for count in counts) + "         check"]
    for check, cells in rows:
        verdict = "same" if len(set(cells)) == 1 and cells[0] != VARIES else "MOVED"
        shown = "".join(f"{(cell or 'did not run')[:12]:<14}" for cell in cells)
        lines.append(f"{shown}{'NOT RUN' if None in cells else verdict:<9}{check}")
    return lines
