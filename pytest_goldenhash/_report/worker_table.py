"""The table of checks against worker counts."""

from collections.abc import Sequence

VARIES = "varies"  # The attempts of a retried test gave different hashes.
Cell = str | None  # A hash, VARIES, or None if the check gave no hash.


def table(counts: Sequence[int], rows: Sequence[tuple[str, Sequence[Cell]]]) -> list[str]:
    lines = ["".join(f"{f'-n {count}':<14}" for count in counts) + "         check"]
    for check, cells in rows:
        verdict = "same" if len(set(cells)) == 1 and cells[0] != VARIES else "MOVED"
        shown = "".join(f"{(cell or 'did not run')[:12]:<14}" for cell in cells)
        lines.append(f"{shown}{'NOT RUN' if None in cells else verdict:<9}{check}")
    return lines
