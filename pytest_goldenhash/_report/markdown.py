"""The results of a run as Markdown, for a job's summary or a comment on a pull request."""

from collections.abc import Iterator, Sequence

from . import text
from .check_report import CheckReport
from .lines import code, fenced
from .run import Turnover, by_family, tally, turnover_lines

MAX_BYTES = 65_000  # A comment may have 65,536 characters, and a job's summary more.
_MAX_LISTED = 40


def markdown(checks: Sequence[CheckReport], turnover: Turnover | None = None) -> str:
    kept, room, left_out = [f"## goldenhash: {tally(checks)}"], MAX_BYTES - 400, 0
    for block in _blocks(checks, turnover):
        if (size := len(block.encode(errors="backslashreplace")) + 2) > room:
            left_out += 1
        else:
            kept.append(block)
            room -= size
    if left_out:
        kept.append(f"{left_out:,} more sections did not fit. The HTML report has them all.")
    return "\n\n".join(kept) + "\n"


def _blocks(checks: Sequence[CheckReport], turnover: Turnover | None) -> Iterator[str]:
    if lines := list(turnover_lines(turnover, _MAX_LISTED)):
        yield _listed(lines)
    notable = [r for r in checks if r.verdict.status != "match" or text.body(r.verdict)]
    for first, *others in by_family(sorted(notable, key=lambda check: check.verdict.passed)):
        parts = [f"### {code(text.brief(first.verdict))}", f"Test: {code(first.nodeid[:400])}"]
        parts.append(fenced(text.report(first.verdict), "text"))
        if others:
            lines = [text.brief(other.verdict) for other in others[:_MAX_LISTED]]
            parts += [f"And {len(others):,} more like it:", _listed(lines)]
        yield "\n\n".join(parts)
    if notable and (quiet := len(checks) - len(notable)):
        yield f"The other checks ({quiet:,}) match, with nothing to remark."


def _listed(lines: Sequence[str]) -> str:
    return "\n".join(f"- {code(line)}" for line in lines)
