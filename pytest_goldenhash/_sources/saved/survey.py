"""How much of a world is finished: advice for a check that asked for more."""

import heapq
import itertools
import re
from collections.abc import Iterable
from pathlib import Path

from .decode import FINISHED, VERSIONS
from .errors import Unfinished, Unreadable
from .folders import regions_in
from .region import SIDE, read_chunk

MAX_REGIONS = 16

# Finding two tags by their bytes is far quicker than parsing, and no hash rests on it.
_STATUSES = [b"\x08\x00\x06Status" + len(s).to_bytes(2) + s.encode() for s in FINISHED]
_VERSION = re.compile(b"\x03\x00\x0bDataVersion(....)", re.DOTALL)


def advice(folder: Path, cx: int, cz: int) -> str:
    """Name the largest finished square, looking in the regions nearest to this chunk."""

    def remoteness(region: tuple[int, int]) -> tuple[float, tuple[int, int]]:
        return (region[0] + 0.5 - cx / SIDE) ** 2 + (region[1] + 0.5 - cz / SIDE) ** 2, region

    nearest = heapq.nsmallest(MAX_REGIONS + 1, regions_in(folder), key=remoteness)
    scope = f" in the {MAX_REGIONS} nearest region files" if len(nearest) > MAX_REGIONS else ""
    chunks = (
        (rx * SIDE + x, rz * SIDE + z)
        for rx, rz in nearest[:MAX_REGIONS]
        for x, z in itertools.product(range(SIDE), repeat=2)
    )
    finished = {at: version for at in chunks if (version := _finished_in(folder, *at))}
    if not finished:
        return f"no chunk{scope} is finished"
    square = largest_square(at for at, version in finished.items() if version in VERSIONS)
    if square is None:
        return (
            f"the finished chunks{scope} have data version {max(finished.values())}, "
            f"and only {VERSIONS.start} (Minecraft 1.18) to {VERSIONS[-1]} (26.3) can be read"
        )
    (x, z), radius = square
    return f"the largest finished square{scope} is center=({x}, {z}), radius={radius}"


def largest_square(chunks: Iterable[tuple[int, int]]) -> tuple[tuple[int, int], int] | None:
    """The center and radius of the largest square of chunks; of several, the nearest to (0,0)."""
    sides: dict[tuple[int, int], int] = {}  # Of the largest square that ends at each chunk.
    for x, z in sorted(chunks):
        before = ((x - 1, z), (x, z - 1), (x - 1, z - 1))
        sides[x, z] = 1 + min(sides.get(chunk, 0) for chunk in before)
    if not sides:
        return None
    radius = (max(sides.values()) - 1) // 2
    centers = [(x - radius, z - radius) for (x, z), side in sides.items() if side > 2 * radius]
    return min(centers, key=lambda center: center[0] ** 2 + center[1] ** 2), radius


def _finished_in(folder: Path, cx: int, cz: int) -> int | None:
    """The chunk's data version, if it is finished."""
    try:
        data = read_chunk(folder, cx, cz)
    except (Unfinished, Unreadable, OSError):
        return None
    if not any(status in data for status in _STATUSES):
        return None
    version = _VERSION.search(data)
    return int.from_bytes(version[1]) if version else None
