"""A diff in words."""

from collections.abc import Iterator

from .._baseline.extent import count, point
from .._changes.diff import NOISE_ULPS, Diff, Tally
from .._changes.spelling import spell
from .lines import TextLine


def sample_lines(diff: Diff, most: int, link: str = "->") -> list[str]:
    """The first changes of every layer, and a count of the rest."""
    share = max(1, most // max(1, len(diff.layers)))
    shown = [change for tally in diff.layers.values() for change in tally.sample[:share]][:most]
    lines = [
        f"{c.place}{' ' if c.in_world else ':'} {c.shown[0]} {link} {c.shown[1]}" for c in shown
    ]
    if rest := sum(tally.count + len(tally.rebuilt) for tally in diff.layers.values()) - len(shown):
        lines[-1] += f", and {rest:,} more"
    return lines


def diff_lines(diff: Diff, most: int = 4) -> Iterator[TextLine]:
    for line in sample_lines(diff, most):
        yield "first", line
    for layer, tally in list(diff.layers.items())[:most]:
        for line in _tally_lines(layer, tally, most):
            yield "changed", line
    if assumed := sorted({tally.assumed for tally in diff.layers.values()} - {""}):
        indexed = " and ".join(f"[{', '.join(axes)}]" for axes in assumed)
        other = 'axes="zx" for [row, column]' if assumed[-1] == "xz" else 'axes="zyx"'
        yield (
            "axes",
            f"assumed {indexed}; if arrays are indexed otherwise, pass axes=, as in {other}",
        )


def _tally_lines(layer: str, tally: Tally, most: int) -> Iterator[str]:
    if tally.rebuilt and tally.of_cells:
        yield f"{layer}: another type or shape, so its cells are not compared"
    if tally.of_cells and tally.count:
        box = f" within {point(tally.box[0])} to {point(tally.box[1])}" if tally.box else ""
        yield f"{layer}: {count(tally.count, 'cell')}{box}"
    common = sorted(
        (-n, was, now) for was, to in tally.transitions.items() for now, n in to.items()
    )
    for times, was, now in common[:most]:
        yield f"  {was.removeprefix('minecraft:')} -> {now.removeprefix('minecraft:')}: {-times:,}"
    if len(common) > most:
        yield f"  and {count(len(common) - most, 'other transition')}"
    if tally.numbers:
        absolute = (
            spell(tally.absolute) if isinstance(tally.absolute, int) else f"{tally.absolute:.3g}"
        )
        noise = f"; only last-bit noise (at most {NOISE_ULPS} ulp)" if tally.noise else ""
        indent = "  " if tally.of_cells else ""
        yield f"{indent}largest difference {absolute}, relative {tally.relative:.3g}{noise}"
