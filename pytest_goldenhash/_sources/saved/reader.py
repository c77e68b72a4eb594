"""Reads the chunks of a saved Minecraft world, checks its seed, and finds its finished area."""

import heapq
import itertools
import re
import threading
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from ..._hashing.values.chunk import Chunk
from ..aborting import Aborted, WrongWorld
from . import nbt
from .decode import FINISHED, VERSIONS, decode
from .folders import region_folder, regions_in, world_folder
from .names import Spelling
from .nbt import Unfinished, Unreadable
from .region import GZIP, SIDE, inflate, read_chunk, read_file, region_file

MAX_REGIONS = 16

# Finding two tags by their bytes is far quicker than parsing, and no hash rests on it.
_STATUSES = [b"\x08\x00\x06Status" + len(s).to_bytes(2) + s.encode() for s in FINISHED]
_VERSION = re.compile(b"\x03\x00\x0bDataVersion(....)", re.DOTALL)
_SETTINGS = "data/minecraft/world_gen_settings.dat"


def advice(folder: Path, cx: int, cz: int) -> str:
    """Return a hint naming the largest square of fully generated chunks near the chunk (cx, cz).

    `folder` has the region files. If no chunk nearby can be used, the hint says why.
    """

    def remoteness(region: tuple[int, int]) -> tuple[float, tuple[int, int]]:
        return (region[0] + 0.5 - cx / SIDE) ** 2 + (region[1] + 0.5 - cz / SIDE) ** 2, region

    nearest = heapq.nsmallest(MAX_REGIONS + 1, regions_in(folder), key=remoteness)
    scope = f" in the {MAX_REGIONS} nearest region files" if len(nearest) > MAX_REGIONS else ""
    chunks = (chunk for region in nearest[:MAX_REGIONS] for chunk in _chunks_of(*region))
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


def _chunks_of(rx: int, rz: int) -> Iterator[tuple[int, int]]:
    return ((rx * SIDE + x, rz * SIDE + z) for x, z in itertools.product(range(SIDE), repeat=2))


def largest_square(chunks: Iterable[tuple[int, int]]) -> tuple[tuple[int, int], int] | None:
    """Return the center and radius of the largest odd-sided square that `chunks` fill, if any.

    Of several, the nearest to (0,0) is chosen.
    """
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
    """Return the chunk's data version, supported or not, or None if it is unfinished or damaged."""
    try:
        data = read_chunk(folder, cx, cz)
    except (Unfinished, Unreadable, OSError):
        return None
    version = any(status in data for status in _STATUSES) and _VERSION.search(data)
    return int.from_bytes(version[1]) if version else None


class Reader:
    """Reads the chunks of a saved world from its region files, as a generator would give them.

    It holds no terrain, so threads may share it and its memory does not grow with the world.
    """

    def __init__(self, folder: Path, spelling: Spelling) -> None:
        self._folder = folder
        self._spell = lru_cache(4096)(spelling.block)
        self._advice = ""
        self._surveying = threading.Lock()

    def saved_chunks(self) -> Iterator[tuple[int, int]]:
        """Yield every chunk of every region file, whether or not it has been generated."""
        for rx, rz in regions_in(self._folder):
            yield from _chunks_of(rx, rz)

    def is_finished(self, cx: int, cz: int) -> bool:
        """Tell whether the chunk is fully generated, by a version of the game that can be read."""
        return _finished_in(self._folder, cx, cz) in VERSIONS

    def generate(self, cx: int, cz: int) -> Chunk:
        try:
            return decode(nbt.parse(read_chunk(self._folder, cx, cz)), cx, cz, self._spell)
        except Unfinished as error:
            with self._surveying:  # Every thread of a scan is likely to get here.
                self._advice = self._advice or advice(self._folder, cx, cz)
            problem = f"{error}; {self._advice}"
        except Unreadable as error:
            problem = str(error)
        except OSError as error:
            problem = f"cannot be read: {error.strerror}"
        raise Aborted(f"the chunk in {region_file(self._folder, cx, cz)} {problem}", key=(cx, cz))


def open_world(path: Path, dimension: str, spelling: Spelling, seed: int) -> Reader:
    try:
        folder = region_folder(path.resolve(), dimension)
        _check_seed(folder, seed)
    except OSError as error:
        raise Aborted(f"{error.filename or path} cannot be read: {error.strerror}") from None
    return Reader(folder, spelling)


def _check_seed(regions: Path, seed: int) -> None:
    if regions.name != "region":
        return  # A copy, which need not belong to the world whose folder it lies in.
    world = world_folder(regions)
    # From 26.1 the seed has a file of its own, which Paper keeps for each dimension.
    for file in (regions.parent / _SETTINGS, world / _SETTINGS, world / "level.dat"):
        try:
            recorded = _seed_in(nbt.parse(inflate(GZIP, read_file(file))) if file.exists() else {})
        except Unreadable as error:
            raise Aborted(f"{file} {error}") from None
        if recorded == seed:
            return
        if recorded is not None:
            raise WrongWorld(f"{file} records seed {recorded}, but the check asks for seed {seed}")


def _seed_in(root: dict[str, Any]) -> int | None:
    for path in (("data", "seed"), ("Data", "WorldGenSettings", "seed"), ("Data", "RandomSeed")):
        value: Any = root
        for name in path:
            value = value.get(name) if isinstance(value, dict) else None
        if isinstance(value, int):
            return int(value)
    return None
