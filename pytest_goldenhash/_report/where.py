"""Says where two baselines differ: in which chunks, ticks or seeds."""

from collections.abc import Iterator, Sequence

from .._baseline.chunks import Chunks
from .._baseline.extent import Comparison, Extent, Key, point
from .._baseline.region import Region
from .._baseline.seeds import Seeds
from .._baseline.ticks import Ticks
from .lines import TextLine

_MOST_LISTED = 10
_MAP_SIDE = 17


def what_differs(extent: Extent, comparison: Comparison) -> str:
    keys = comparison.keys
    match extent:
        case Chunks():
            layers = ", ".join(f"{name} {number:,}" for name, number in comparison.layers.items())
            return f"{len(keys):,} of {len(extent):,} chunks differ ({layers})"
        case Ticks():
            return _first_tick(extent, comparison)
        case Seeds() if len(extent) == 1:
            return f"the output for {extent.describe(keys[0])} differs from its baseline"
        case Seeds():
            return (
                f"{len(keys):,} of {len(extent):,} seeds differ, first {extent.describe(keys[0])}"
            )
    return "the value differs from its baseline"


def where_lines(extent: Extent, comparison: Comparison) -> Iterator[TextLine]:
    keys = comparison.keys
    if isinstance(extent, Chunks):
        yield "chunks", chunk_list(keys)
    if isinstance(extent, Region):
        yield from (("map", line) for line in _map(extent, keys))
    if isinstance(extent, Seeds) and len(keys) > 1:
        yield (
            "seeds",
            ", ".join(repr(extent.seeds[i]) for (i,) in keys[:_MOST_LISTED]) + _rest(keys),
        )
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
    """Draw the chunks with a margin, north up, and scaled down if they are many."""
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
