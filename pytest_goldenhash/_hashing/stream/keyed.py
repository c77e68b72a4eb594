"""Arrays of names, such as a chunk's blocks, and their run-length encoding for hashing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import count
from typing import Any

import numpy as np
from blake3 import blake3
from numpy.typing import ArrayLike, NDArray

from . import wire
from .many_names import SortedNames
from .numbers import narrowest_code

_PALETTES = (list, tuple, np.ndarray, Sequence, Mapping)
Palette = Sequence[str | None] | Mapping[int, str | None] | Mapping[str, int] | NDArray[Any]
_SMALL = 4096
_MANY_NAMES = 2048  # From so many on, numpy sorts and encodes names sooner than Python does.
_SAMPLE = 128  # So many groups of eight cells show whether nearly every cell starts a run.
_BYTES = bytes(range(256))


@dataclass(frozen=True, eq=False, init=False)
class Keyed:
    """An array of names, stored as the integer array `ids` and the `palette` that they index.

    `palette` is a list of names, a dict from id to name, or a dict from name to id.

    Neither is copied, and only the names in use are ever read, so a generator may reuse its buffer
    and share one huge palette. For the same reason ids are checked when they are hashed.
    """

    ids: NDArray[Any]
    palette: Any  # As it was given.

    def __init__(self, ids: ArrayLike, palette: Palette) -> None:
        if type(ids) is not np.ndarray and np.ma.is_masked(ids):
            raise TypeError("ids must not be masked: give the masked cells a name of their own")
        array = np.asarray(ids)
        if array.dtype.kind not in "iu":
            raise TypeError(f"ids must be an array of integers, not of {array.dtype}")
        if isinstance(palette, (str, bytes)) or not isinstance(palette, _PALETTES):
            raise TypeError(
                f"palette must be a list or a dict of names, not {type(palette).__name__}"
            )
        object.__setattr__(self, "ids", array)
        object.__setattr__(self, "palette", palette)


def listed(layer: Keyed) -> Keyed:
    """Return the same array of names with a palette that is a sequence and not a mapping.

    A mapping may go from id to name, or from name to id. Its ids are renumbered from zero.
    """
    ids, palette = layer.ids, layer.palette
    if type(palette) is list or not isinstance(palette, Mapping):
        return layer
    if all(isinstance(key, str) for key in palette) and palette:
        if not all(isinstance(number, int | np.integer) for number in palette.values()):
            raise TypeError("a palette's keys must be integers, as the ids are, not text")
        palette = {number: name for name, number in sorted(palette.items(), reverse=True)}
    starts = np.flatnonzero(_starts(flat := ids.ravel()))
    used, index = np.unique(flat[starts], return_inverse=True)
    if absent := [number for number in used.tolist() if number not in palette]:
        raise ValueError(f"id {absent[0]} is not in the palette")
    ranks = index.astype(np.int32).repeat(np.diff(starts, append=flat.size))
    return Keyed(ranks.reshape(ids.shape), [palette[number] for number in used.tolist()])


def holds_names(array: NDArray[Any], *, or_none: bool = False) -> bool:
    """Tell whether every cell of an array is text or, with `or_none`, text or None."""
    if array.dtype.kind == "U":
        return True
    if array.dtype.kind not in "OT":
        return False
    allowed = (str, type(None)) if or_none else str
    return all(issubclass(kind, allowed) for kind in set(map(type, array.ravel().tolist())))


def from_names(array: NDArray[Any]) -> Keyed:
    """Convert an array of text to integer ids and a palette of the distinct texts."""
    flat = array.ravel()
    if flat.dtype.kind == "T":
        flat = flat.astype(object)
    starts = np.flatnonzero(_starts(flat))
    names = flat[starts].tolist()
    palette = list(dict.fromkeys(names))
    if len(palette) == len(names):
        ids = np.arange(len(names), dtype=np.int32)
    else:
        ids = np.fromiter(map(dict(zip(palette, count())).__getitem__, names), np.int32, len(names))
    return Keyed(ids.repeat(np.diff(starts, append=flat.size)).reshape(array.shape), palette)


def stream(layer: Keyed) -> tuple[bytes, bytes]:
    """Return the canonical bytes of an array of names, as `(header, run-length encoded cells)`.

    The cells come as one byte string, which BLAKE3 hashes twice as fast as three.
    """
    layer = listed(layer)
    ids = layer.ids
    names, bits, ranks = runs(ids.ravel(), layer.palette)
    texts = [names.streams()] if type(names) is SortedNames else map(_name_bytes, names)
    body: list[Any] = [wire.COUNT.pack(len(names)), *texts, bits, ranks]
    return wire.array_header(f"k{ranks.itemsize}", ids.shape), b"".join(body)


def keyed_digest(layer: Keyed) -> str:
    """Return the hex digest of an array of names: the same as `digest(layer)`, but faster."""
    layer = listed(layer)
    ids, palette = layer.ids, layer.palette
    if ids.size <= _SMALL and len(palette) <= 128:
        # Neighbouring chunks often have the very same biomes. The key is their whole content.
        try:
            return _remembered(ids.tobytes(), ids.dtype, ids.shape, tuple(palette))
        except TypeError:  # The palette may hold something unhashable that no cell uses.
            pass
    return _digest(layer)


@lru_cache(maxsize=16)
def _remembered(cells: bytes, dtype: Any, shape: tuple[int, ...], palette: tuple[str, ...]) -> str:
    return _digest(Keyed(np.ndarray(shape, dtype, cells), palette))


def _digest(layer: Keyed) -> str:
    header, body = stream(layer)
    return blake3(header + blake3(body).digest()).hexdigest()


def runs(
    flat: NDArray[Any], palette: Sequence[str | None]
) -> tuple[Sequence[str], NDArray[np.uint8], NDArray[Any]]:
    """Run-length encode `flat`, a 1D array of indices into `palette`.

    Returns the names in use, sorted; a packed bit for each cell, set where a run of one name
    starts; and for each run, the index of its name among the sorted names.
    """
    starts = _starts(flat)
    bits = np.packbits(starts, bitorder="little")
    if not flat.size:
        return [], bits, np.empty(0, np.uint8)
    if flat.size <= _SMALL or flat.size % 8 or bits[:_SAMPLE].tobytes().count(255) > _SAMPLE // 2:
        ids = flat[starts]
    else:
        # Terrain is mostly long runs. Skipping the groups of eight cells in which none starts
        # halves the time.
        busy = bits.astype(np.bool_).nonzero()[0]
        inner = starts.reshape(-1, 8).take(busy, axis=0).ravel().nonzero()[0]
        ids = flat.reshape(-1, 8).take(busy, axis=0).take(inner)
    names, ranks, merged = _rank(ids, palette)
    if merged:
        # Two ids with one name make one run, or the palette's repeats would show in the digest.
        keep = _starts(ranks)
        starts[positions(bits)[~keep]] = False
        return names, np.packbits(starts, bitorder="little"), ranks[keep]
    return names, bits, ranks


def positions(bits: NDArray[np.uint8]) -> NDArray[np.intp]:
    """Return the index of each set bit in an array of bytes, counting lowest bits first."""
    busy = bits.astype(np.bool_).nonzero()[0]
    inner = np.unpackbits(bits[busy], bitorder="little").view(np.bool_).nonzero()[0]
    found: NDArray[np.intp] = (busy << 3)[inner >> 3] + (inner & 7)
    return found


def _starts(flat: NDArray[Any]) -> NDArray[np.bool_]:
    """Return a mask of the cells that differ from the cell before. The first cell always does."""
    starts = np.empty(flat.size, np.bool_)
    starts[:1] = True
    np.not_equal(flat[1:], flat[:-1], starts[1:])
    return starts


def _rank(
    ids: NDArray[Any], palette: Sequence[str | None]
) -> tuple[Sequence[str], NDArray[Any], bool]:
    """Renumber indices into `palette` as indices into the sorted list of the names that they use.

    Returns that list, the new indices, and whether two different ids had the same name.
    """
    lowest = ids.item(ids.argmin()) if ids.dtype.kind == "i" else 0
    highest = ids.item(ids.argmax())
    if lowest < 0 or highest >= len(palette):
        wrong = lowest if lowest < 0 else highest
        raise ValueError(f"id {wrong} is outside the palette, which has {len(palette)} names")
    if highest < 256:
        # As bytes, `translate` both finds the ids in use and maps them, faster than numpy can.
        small = bytearray(ids.astype(np.uint8).data)
        order, names, ranks = _order(_BYTES.translate(None, _BYTES.translate(None, small)), palette)
        table = bytes.maketrans(
            bytes(order), _BYTES[: len(order)] if ranks is None else bytes(ranks)
        )
        return names, np.frombuffer(small.translate(table), np.uint8), ranks is not None
    index = ids.astype(np.intp)
    seen = np.zeros(highest + 1, np.bool_)
    seen[index] = True
    used = seen.nonzero()[0]
    if len(used) >= _MANY_NAMES and (many := SortedNames.of(_taken(palette, used))):
        return many, _looked_up(index, used[many.order], np.arange(len(used)), len(many)), False
    order, names, ranks = _order(used.tolist(), palette)
    found = _looked_up(index, order, np.arange(len(order)) if ranks is None else ranks, len(names))
    return names, found, ranks is not None


def _taken(palette: Sequence[str | None], used: NDArray[np.intp]) -> list[Any]:
    """Return `palette[id]` for each id in `used`, whose ids are distinct and ascending."""
    is_whole = type(palette) is list and len(used) == len(palette)
    return list(palette if is_whole else map(palette.__getitem__, used.tolist()))


def _looked_up(
    index: NDArray[np.intp], ids: ArrayLike, ranks: ArrayLike, size: int
) -> NDArray[Any]:
    """Return a copy of the array `index` in which each value `ids[n]` is replaced by `ranks[n]`.

    The result has the narrowest unsigned type that can count `size` different ranks.
    """
    lookup = np.empty(index.max() + 1, "<" + narrowest_code(0, size - 1))
    lookup[np.asarray(ids)] = ranks
    return lookup[index]


def _order(used: Sequence[int], palette: Any) -> tuple[list[int], list[str], list[int] | None]:
    """Sort the ids in `used` by their names in `palette`.

    Returns the sorted ids, their distinct names, and each sorted id's index among those names. The
    last is None if no name repeats.
    """
    try:
        order = sorted(used, key=palette.__getitem__)
        names = list(map(palette.__getitem__, order))
        "".join(names)  # The quickest test that all of them are text.
    except TypeError:
        wrong = next(i for i in used if not isinstance(palette[i], str))
        kind = type(palette[wrong]).__name__
        raise TypeError(f"palette[{wrong}] must be a name, not {kind}") from None
    if len(set(names)) == len(names):
        return order, names, None
    rank = {name: i for i, name in enumerate(dict.fromkeys(names))}
    return order, list(rank), [rank[name] for name in names]


_name_bytes = lru_cache(maxsize=1 << 15)(wire.text)
