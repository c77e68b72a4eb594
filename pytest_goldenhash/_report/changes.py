"""A diff in words."""

from collections.abc import Iterator, Sequence

from .._changes.diff import NOISE_ULPS, Change, Diff, Tally
from .._changes.walk import spell, spell_path

Row = tuple[str, str]  # A label, and what stands beside it.
_CELLS = {"blocks": "block", "biomes": "biome"}


def point(at: Sequence[object]) -> str:
    return "(" + ",".join(map(str, at)) + ")"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def change_line(change: Change, kind: str, link: str = "->") -> str:
    was, now = (str(v) if change.cell else spell(v) for v in (change.was, change.now))
    if kind == "world" and change.chunk is None:
        return f"{_CELLS[change.layer]} {point(change.at)}  {was} {link} {now}"
    named = kind != "world" and change.at and isinstance(change.at[0], str)
    place = spell_path("" if named and change.at[0].isidentifier() else change.layer, change.at)
    chunk = "" if change.chunk is None else f"chunk {point(change.chunk)} "
    return f"{chunk}{place}: {was} {link} {now}"


def sample_lines(diff: Diff, kind: str, most: int, link: str = "->") -> list[str]:
    """The first changes of every layer, and a count of the rest."""
    share = max(1, most // max(1, len(diff.layers)))
    shown = [change for tally in diff.layers.values() for change in tally.sample[:share]][:most]
    lines = [change_line(change, kind, link) for change in shown]
    if rest := sum(tally.count for tally in diff.layers.values()) - len(shown):
        lines[-1] += f", and {rest:,} more"
    return lines


def diff_rows(diff: Diff, kind: str, most: int = 4) -> Iterator[Row]:
    for line in sample_lines(diff, kind, most):
        yield "first", line
    for layer, tally in list(diff.layers.items())[:most]:
        for line in _tally_lines(layer, tally, kind, most):
            yield "changed", line


def _tally_lines(layer: str, tally: Tally, kind: str, most: int) -> Iterator[str]:
    if kind == "world" or tally.box:
        box = f" within {point(tally.box[0])} to {point(tally.box[1])}" if tally.box else ""
        yield f"{layer}: {count(tally.count, 'cell')}{box}"
    common = sorted(tally.transitions.items(), key=lambda item: (-item[1], item[0]))
    for (was, now), times in common[:most]:
        yield f"  {was.removeprefix('minecraft:')} -> {now.removeprefix('minecraft:')}: {times:,}"
    if len(common) > most:
        yield f"  and {count(len(common) - most, 'other transition')}"
    if tally.numbers:
        absolute = (
            spell(tally.absolute) if isinstance(tally.absolute, int) else f"{tally.absolute:.3g}"
        )
        noise = f"; only last-bit noise (at most {NOISE_ULPS} ulp)" if tally.noise else ""
        indent = "  " if kind == "world" or tally.box else ""
        yield f"{indent}largest difference {absolute}, relative {tally.relative:.3g}{noise}"
