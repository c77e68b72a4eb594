"""Builds the lines of a report that say where old and new output differ, and how."""

from collections.abc import Iterator, Sequence

from .._baseline.chunks import Chunks, Region
from .._baseline.extent import Comparison, Extent, Key, count, point
from .._baseline.seeds import Seeds
from .._baseline.ticks import Ticks
from .._changes.diff import NOISE_ULPS, Diff, Tally
from .._changes.spelling import spell
from .lines import TextLine

_MOST_LISTED = 10
_MAP_SIDE = 17
_LAST_BITS = f"only the last bits differ (at most {NOISE_ULPS} ulp)"


def what_differs(extent: Extent, comparison: Comparison) -> str:
    """Return a headline's phrase for what was found to differ, such as "3 of 81 chunks differ"."""
    keys = comparison.keys
    share = ""
    if 0 < extent.cover < len(extent):  # Only all the candidates are a fair sample.
        share = f", or {len(keys) / len(extent):.1%} of the candidates"
    match extent:
        case Chunks():
            layers = ", ".join(f"{name} {number:,}" for name, number in comparison.layers.items())
            total = comparison.compared or len(extent)  # A new cover is compared at the old chunks.
            return f"{len(keys):,} of {total:,} chunks differ{share} ({layers})"
        case Ticks():
            return _first_tick(extent, comparison)
        case Seeds() if len(extent) == 1:
            return f"the output for {extent.describe(keys[0])} differs from its baseline"
        case Seeds():
            first, total = extent.describe(keys[0]), comparison.compared or len(extent)
            return f"{len(keys):,} of {total:,} seeds differ{share}, first {first}"
    return "the value differs from its baseline"


def where_lines(extent: Extent, comparison: Comparison) -> Iterator[TextLine]:
    """Yield labelled lines that say which chunks, seeds, ticks or fields differ."""
    keys = comparison.keys
    if isinstance(extent, Chunks):
        yield "chunks", chunk_list(keys)
    if isinstance(extent, Region):
        yield from (("map", line) for line in _map(extent, keys))
    if isinstance(extent, Seeds) and len(keys) > 1:
        seeds = (repr(extent.seeds[index]) for (index,) in keys[:_MOST_LISTED])
        yield "seeds", ", ".join(seeds) + _rest(keys)
    if fields := comparison.divergence.fields:
        yield "fields", ", ".join(fields)
    if systems := comparison.divergence.systems:
        was, now = (", ".join(names) or "none" for names in systems)
        yield "systems", f"were {was}; are now {now}"
    if comparison.ends:
        yield "end", f"the last tick was {comparison.ends[0]}, and is now {comparison.ends[1]}"
    elif isinstance(extent, Ticks):
        yield "ticks", f"{len(keys):,} of the {comparison.compared:,} hashed ticks differ"


def chunk_list(keys: Sequence[Key]) -> str:
    return " ".join(map(point, keys[:_MOST_LISTED])) + _rest(keys)


def _rest(keys: Sequence[Key]) -> str:
    return f" and {len(keys) - _MOST_LISTED:,} more" if len(keys) > _MOST_LISTED else ""


def _first_tick(extent: Ticks, comparison: Comparison) -> str:
    (tick,), system, ends = comparison.keys[0], comparison.divergence.system, comparison.ends
    if tick == 0:
        return "first differs at tick 0, before any step"
    if ends and tick == min(ends) + 1 and not comparison.divergence.fields:
        return f"the run ends at tick {ends[1]}, not at tick {ends[0]}"
    equal = (tick - 1) // extent.every * extent.every
    if equal < tick - 1 and system is None:
        return f"first differs in ticks {equal + 1} to {tick} (equal at tick {equal})"
    return f"first differs at tick {tick}" + (f", in system {system}" if system else "")


def _map(region: Region, keys: Sequence[Key]) -> Iterator[str]:
    """Yield the lines of a text map that marks the chunks `keys`, north up and scaled to fit."""
    low, high = ([c + sign * region.radius for c in region.center] for sign in (-1, 1))
    if len(keys) == len(region) and region.radius > 2:
        yield f"every chunk from {point(low)} to {point(high)}"
        return
    for axis in (0, 1):
        low[axis] = max(low[axis], min(key[axis] for key in keys) - 2)
        high[axis] = min(high[axis], max(key[axis] for key in keys) + 2)
    scale = max(high[0] - low[0], high[1] - low[1]) // _MAP_SIDE + 1
    marked = {((x - low[0]) // scale, (z - low[1]) // scale) for x, z in keys}
    each = f", {scale} by {scale} chunks to a mark" if scale > 1 else ""
    yield f"x {low[0]} to {high[0]} across, z {low[1]} to {high[1]} down; # differs{each}"
    for down in range((high[1] - low[1]) // scale + 1):
        columns = range((high[0] - low[0]) // scale + 1)
        yield " ".join("#" if (across, down) in marked else "." for across in columns)


def sample_lines(diff: Diff, most: int, link: str = "->") -> list[str]:
    """Return up to `most` lines such as "place: old -> new", for the first changes in the diff.

    Each layer of the output gets a share, and the last line counts the changes left out. `link`
    stands between the old and the new value.
    """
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
        advice = f"if arrays are indexed otherwise, pass axes=, as in {other}"
        yield "axes", f"assumed {indexed}; {advice}"


def _tally_lines(layer: str, tally: Tally, most: int) -> Iterator[str]:
    """Yield lines that sum up the changes in one layer of the output, such as its blocks.

    They give the number of changed cells, the `most` commonest replacements of one name by another,
    and the largest numeric difference.
    """
    if tally.rebuilt and tally.of_cells:
        yield f"{layer}: another type or shape, so its cells are not compared"
    if tally.of_cells and tally.count:
        box = ""
        if tally.box:
            low, high = map(point, tally.box)
            box = f" at {low}" if low == high else f" within {low} to {high}"
        yield f"{layer}: {count(tally.count, 'cell')}{box}"
    common = sorted(
        (-n, was, now) for was, to in tally.transitions.items() for now, n in to.items()
    )
    for times, was, now in common[:most]:
        yield f"  {was.removeprefix('minecraft:')} -> {now.removeprefix('minecraft:')}: {-times:,}"
    if len(common) > most:
        yield f"  and {count(len(common) - most, 'other transition')}"
    if len(tally.kinds) > 1:  # Different fields have different units, so no maximum is shown.
        if tally.noise:
            yield _LAST_BITS
    elif tally.numbers:
        absolute = (
            spell(tally.absolute) if isinstance(tally.absolute, int) else f"{tally.absolute:.3g}"
        )
        noise = f"; {_LAST_BITS}" if tally.noise else ""
        indent = "  " if tally.of_cells else ""
        yield f"{indent}largest difference {absolute}, relative {tally.relative:.3g}{noise}"
