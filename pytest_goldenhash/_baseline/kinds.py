"""Validates and builds a check's set of chunks, ticks or seeds, from arguments or a file header."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np

from .._hashing.stream.numbers import whole_number
from .chosen import ChosenChunks, ChosenSeeds
from .chunks import Chunks, ChunkSet, Region
from .extent import Extent, Key, point
from .seeds import Seed, Seeds, parse_seed, seed_of, sorted_seeds
from .ticks import OneValue, Ticks

MAX_RADIUS = 512
MAX_POOL_RADIUS = 2_000_000  # Minecraft's world border lies within it.
MAX_COVER = 4096
MAX_CHUNKS = 1 << 18
MAX_TICKS = 10_000_000
MAX_SEEDS = 10_000
_FAR = (1 << 31) - 1 - MAX_RADIUS
_RUN = re.compile(r"((?:-?\d{1,10},){1,2})(-?\d{1,10})(?:\.\.(-?\d{1,10}))?")


def extent_of(header: Mapping[str, str]) -> Extent:
    """Return the set of chunks, ticks or seeds that a baseline's header describes.

    Raises KeyError for a line that the header lacks, and ValueError for a wrong one.
    """
    match header["kind"]:
        case "world":
            return _chunks_of(header)
        case "simulation":
            return ticks(int(header["ticks"]), int(header["every"]))
        case "function":
            return _seeds_of(header)
        case "value":
            return OneValue()
    raise ValueError(f"#kind is no known kind: {header['kind'][:40]}")


def _chunks_of(header: Mapping[str, str]) -> Chunks:
    pool: Chunks
    if "chunks" in header:
        pool = chunk_set(_listed_chunks(header["chunks"]))
    else:
        center = list(map(int, header["center"].split(",")))
        pool = region(center, int(header["radius"]), is_a_pool="cover" in header)
    if "cover" not in header:
        return pool
    chosen = chunk_set(_listed_chunks(header["chosen"])).keys if "chosen" in header else ()
    if strays := [key for key in chosen if key not in pool]:
        raise ValueError(f"#chosen holds {point(strays[0])}, which is no candidate")
    return ChosenChunks(chosen, pool, cover_of(int(header["cover"])))


def _seeds_of(header: Mapping[str, str]) -> Seeds:
    pool = seeds(_listed_seeds(header["seeds"]))
    if "cover" not in header:
        return pool
    chosen = set(_listed_seeds(header.get("chosen", "")))
    if not chosen <= set(pool.seeds):
        raise ValueError("#chosen holds a seed that is not in #seeds")
    keys = tuple((index,) for index, seed in enumerate(pool.seeds) if seed in chosen)
    return ChosenSeeds(pool.seeds, keys, cover_of(int(header["cover"])))


def cover_of(value: object) -> int:
    return integer("cover", value, 1, MAX_COVER)


def region(center: Any, radius: object, *, is_a_pool: bool = False) -> Region:
    """Validate `center` and `radius`, and return that square of chunks.

    With `is_a_pool` the square may be far larger, since `cover=` only picks a few chunks from it.
    """
    if not is_list(center) or len(center) != 2:
        raise TypeError(f"center must be a pair (cx, cz), not {center!r}")
    reach = integer("radius", radius, 0, MAX_POOL_RADIUS if is_a_pool else MAX_RADIUS)
    farthest = _FAR - reach if is_a_pool else _FAR
    x, z = (integer("center", part, -farthest, farthest) for part in center)
    return Region((x, z), reach)


def chunk_set(chunks: object) -> ChunkSet:
    keys = _distinct("chunks", chunks, MAX_CHUNKS, _chunk_key)
    if odd := [key for key in keys if len(key) not in (2, 3) or len(key) != len(keys[0])]:
        raise ValueError(f"chunks must be all pairs or all triples, but holds {odd[0]!r}")
    return ChunkSet(tuple(sorted(keys)))


def ticks(last: object, every: object) -> Ticks:
    return Ticks(integer("ticks", last, 0, MAX_TICKS), integer("every", every, 1, MAX_TICKS))


def seeds(given: object) -> Seeds:
    return Seeds(sorted_seeds(_distinct("seeds", given, MAX_SEEDS, lambda s: seed_of(s, "seeds"))))


def integer(name: str, value: object, low: int, high: int) -> int:
    """Return `value`, called `name` in errors, as an int. Raise unless it is `low` to `high`."""
    if not low <= (number := whole_number(name, value)) <= high:
        raise ValueError(f"{name} must be from {low:,} to {high:,}, not {value}")
    return number


def is_list(value: object) -> bool:
    return isinstance(value, Sequence | np.ndarray) and not isinstance(value, str | bytes)


def _chunk_key(key: Any) -> Key:
    if type(key) is not tuple and not is_list(key):
        raise TypeError(f"chunks must hold pairs or triples, not {key!r}")
    return tuple([integer("each coordinate in chunks", at, -_FAR, _FAR) for at in key])


def _listed_seeds(text: str) -> Iterator[Seed]:
    return map(parse_seed, re.findall(r'"(?:[^"\\]|\\.)*"|\S+', text))


def _listed_chunks(text: str) -> Iterator[Key]:
    for word in re.sub(r"\s*(,|\.\.)\s*", r"\1", text).split():
        if not (match := _RUN.fullmatch(word)):
            raise ValueError(f"its header lists {word[:40]}, which is no chunk")
        start = tuple(map(int, match[1][:-1].split(",")))
        yield from ((*start, at) for at in range(int(match[2]), int(match[3] or match[2]) + 1))


def _distinct(name: str, value: object, most: int, checked: Callable[[Any], Any]) -> list[Any]:
    """Return `checked(entry)` for each entry of the list `value`, which errors call `name`.

    Raises TypeError or ValueError unless there are 1 to `most` entries, with no duplicates.
    """
    if not isinstance(value, Iterable) or isinstance(value, str | bytes):
        raise TypeError(f"{name} must be a list, not {value!r}")
    if not 0 < len(found := list(map(checked, islice(value, most + 1)))) <= most:
        raise ValueError(f"{name} must have 1 to {most:,} entries")
    if repeated := [entry for entry, times in Counter(found).items() if times > 1]:
        raise ValueError(f"{name} holds {repeated[0]!r} more than once")
    return found
