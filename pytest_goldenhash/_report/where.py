"""Where two baselines differ, in words and as a small map."""

from collections.abc import Iterator, Sequence

from .._baseline.comparison import Comparison
from .._baseline.extent import Key, Region
from .changes import Row, point

MAX_CHUNKS = 10
_MAP_SIDE = 17


def where_headline(kind: str, comparison: Comparison) -> str:
    if kind == "value":
        return "the value differs from its baseline"
    if kind == "world":
        layers = ", ".join(f"{name} {number:,}" for name, number in comparison.layers.items())
        return f"{len(comparison.keys):,} of {comparison.total:,} chunks differ ({layers})"
    (tick,), before = comparison.keys[0], comparison.last_equal
    system = comparison.divergence.system
    if before is None:
        return "first differs at tick 0, before any step"
    if before < tick - 1 and system is None:
        return f"first differs in ticks {before + 1} to {tick} (equal at tick {before})"
    return f"first differs at tick {tick}" + (f", in system {system}" if system else "")


def where_rows(kind: str, comparison: Comparison) -> Iterator[Row]:
    keys, divergence = comparison.keys, comparison.divergence
    if comparison.region is not None:
        yield "chunks", chunk_list(keys)
        yield from (("map", line) for line in _map(comparison, comparison.region))
        return
    if divergence.fields:
        yield "fields", ", ".join(divergence.fields)
    if divergence.systems:
        was, now = (", ".join(names) or "none" for names in divergence.systems)
        yield "systems", f"were {was}; are now {now}"
    if kind == "simulation":
        yield "ticks", f"{len(keys):,} of the {comparison.total:,} hashed ticks differ"


def chunk_list(keys: Sequence[Key]) -> str:
    rest = f" and {len(keys) - MAX_CHUNKS:,} more" if len(keys) > MAX_CHUNKS else ""
    return " ".join(map(point, keys[:MAX_CHUNKS])) + rest


def _map(comparison: Comparison, region: Region) -> Iterator[str]:
    """North is up. It shows the differing chunks with a margin, scaled down if they are many."""
    low, high = ([c + sign * region.radius for c in region.center] for sign in (-1, 1))
    if len(comparison.keys) == comparison.total and region.radius > 2:
        yield f"every chunk from {point(low)} to {point(high)}"
        return
    for axis in (0, 1):
        low[axis] = max(low[axis], min(key[axis] for key in comparison.keys) - 2)
        high[axis] = min(high[axis], max(key[axis] for key in comparison.keys) + 2)
    scale = max(high[0] - low[0], high[1] - low[1]) // _MAP_SIDE + 1
    marked = {((x - low[0]) // scale, (z - low[1]) // scale) for x, z in comparison.keys}
    each = f", {scale} by {scale} chunks to a mark" if scale > 1 else ""
    yield f"x {low[0]} to {high[0]} across, z {low[1]} to {high[1]} down; # differs{each}"
    for row in range((high[1] - low[1]) // scale + 1):
        columns = range((high[0] - low[0]) // scale + 1)
        yield " ".join("#" if (column, row) in marked else "." for column in columns)
