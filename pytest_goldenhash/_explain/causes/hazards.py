"""Runs the static audit on the code that a check ran, for hints when experiments found no cause."""

from collections.abc import Sequence
from pathlib import Path
from types import CodeType

from ..._remark import Remark, remark
from ..._runtimes.pins import frames

_MOST_FILES, _MOST_BYTES, _MOST_FINDINGS = 40, 600_000, 4


def hazards(ran: Sequence[CodeType], root: Path) -> list[Remark]:
    """Scan the source of the functions that `ran` for likely nondeterminism, and return hints.

    There are at most four: those in the user's own files first, then the most severe.
    Floating-point hazards are left out. Paths are given relative to `root`.
    """
    from ..._audit.auditor import audit_paths

    lines = {(code.co_filename, line) for code in ran for *_, line in code.co_lines()}
    files = {file for file, _ in lines}
    watched = [f for f in files if frames.is_watched(f) and Path(f).is_file()]
    chosen, room = [], _MOST_BYTES
    for file in sorted(watched, key=lambda file: (not frames.is_own(file), file))[:_MOST_FILES]:
        if (room := room - Path(file).stat().st_size) > 0:
            chosen.append(Path(file))
    findings = {(str(Path(f.path).absolute()), f.line): f for f in audit_paths(chosen).findings}
    # Floats differ between machines, not between two runs on one.
    found = [
        at for at, f in findings.items() if at in lines and f.rule.category != "floating-point"
    ]
    found.sort(key=lambda at: (not frames.is_own(at[0]), findings[at].severity != "critical"))
    return [
        remark("hazard", line=frames.name_line(at, root), rule=each.rule.name, message=each.message)
        for at, each in [(at, findings[at]) for at in found[:_MOST_FINDINGS]]
    ]
