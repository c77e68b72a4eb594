"""Arrays of names, and their canonical form as runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import wire

_SAMPLE = 4096
_UNSEEN = 255


@dataclass(frozen=True, eq=False, init=False)
class Keyed:
    """An integer array, and the names that its entries index.

    Neither is copied, and only the names in use are ever read, so a generator may reuse its
    buffer and share one huge palette. For the same reason ids are checked when they are hashed.
    """

    ids: NDArray[Any]
    palette: Sequence[str | None]

    def __init__(self, ids: ArrayLike, palette: Sequence[str | None] | NDArray[Any]) -> None:
        if type(ids) is not np.ndarray and np.ma.is_masked(ids):
            raise TypeError("ids must not be masked: give the masked cells a name of their own")
        array = np.asarray(ids)
        if array.dtype.kind not in "iu":
            raise TypeError(f"ids must be an array of integers, not of {array.dtype}")
        if isinstance(palette, str | bytes) or not isinstance(palette, Sequence | np.ndarray):
            raise TypeError(f"palette must be a list of names, not {type(palette).__name__}")
        object.__setattr__(self, "ids", array)
        object.__setattr__(self, "palette", palette)


class Runs(NamedTuple):
    names: list[str]  # Those in use, each once, sorted.
    bits: NDArray[np.uint8]  # One bit a cell, set where a run starts.
    ranks: NDArray[Any]  # For each run, the index of its name.


def holds_names(array: NDArray[Any], *, or_none: bool = False) -> bool:
    if array.dtype.kind == "U":
        return True
    if array.dtype.kind not in "OT":
        return False
    allowed = (str, type(None)) if or_none else str
    return all(issubclass(kind, allowed) for kind in set(map(type, array.ravel().tolist())))


def from_names(array: NDArray[Any]) -> Keyed:
    flat = array.ravel()
    if flat.dtype.kind == "T":
        flat = flat.astype(object)
    starts = np.flatnonzero(_starts(flat))
    index: dict[str | None, int] = {}
    ids = np.array([index.setdefault(name, len(index)) for name in flat[starts].tolist()], np.int32)
    return Keyed(ids.repeat(np.diff(starts, append=flat.size)).reshape(array.shape), list(index))


def stream(keyed: Keyed) -> bytes:
    """The array stream of a keyed layer. BLAKE3 is twice as fast on one piece as on three."""
    names, bits, ranks = runs(keyed.ids.ravel(), keyed.palette)
    header = wire.array_header(f"k{ranks.itemsize}", keyed.ids.shape) + wire.COUNT.pack(len(names))
    return b"".join([header, *map(_name_bytes, names), bits.data, ranks.data])


def runs(flat: NDArray[Any], palette: Sequence[str | None]) -> Runs:
    starts = _starts(flat)
    bits = np.packbits(starts, bitorder="little")
    if not flat.size:
        return Runs([], bits, np.empty(0, np.uint8))
    if flat.size <= _SAMPLE or np.count_nonzero(starts[:_SAMPLE]) > _SAMPLE * 0.9:
        ids = flat[starts]
    else:
        ids = flat.take(positions(bits))
    names, ranks, merged = _rank(ids, palette)
    if merged:
        # Two ids with one name make one run, or the palette's repeats would show in the digest.
        keep = _starts(ranks)
        starts[positions(bits)[~keep]] = False
        return Runs(names, np.packbits(starts, bitorder="little"), ranks[keep])
    return Runs(names, bits, ranks)


def positions(bits: NDArray[np.uint8]) -> NDArray[np.intp]:
    """Where bits are set. Skipping the empty bytes first halves the time on terrain."""
    busy = (bits != 0).nonzero()[0]
    inner = np.unpackbits(bits.take(busy), bitorder="little").view(np.bool_).nonzero()[0]
    found: NDArray[np.intp] = (busy << 3).take(inner >> 3)
    inner &= 7
    found += inner
    return found


def _starts(flat: NDArray[Any]) -> NDArray[np.bool_]:
    starts = np.empty(flat.size, np.bool_)
    starts[:1] = True
    np.not_equal(flat[1:], flat[:-1], out=starts[1:])
    return starts


def _rank(ids: NDArray[Any], palette: Sequence[str | None]) -> tuple[list[str], NDArray[Any], bool]:
    """The sorted names in use, each id's index among them, and whether two ids share a name."""
    lowest = int(ids[ids.argmin()]) if ids.dtype.kind == "i" else 0
    highest = int(ids[ids.argmax()])
    if lowest < 0 or highest >= len(palette):
        wrong = lowest if lowest < 0 else highest
        raise ValueError(f"id {wrong} is outside the palette, which has {len(palette)} names")
    if highest < _UNSEEN:
        small = ids.astype(np.uint8)
        # With very many runs a sample usually holds every id, which saves a pass over them all.
        for sample in (small[:_SAMPLE], small) if small.size > 4 * _SAMPLE else (small,):
            used = np.bincount(sample).nonzero()[0].tolist()
            names, order = _sorted_names(used, palette)
            table = bytearray(b"\xff" * 256)
            for id_, rank in zip(used, order, strict=True):
                table[id_] = rank
            ranks = bytearray(small.data).translate(table)
            if _UNSEEN not in ranks:
                break
        return names, np.frombuffer(ranks, np.uint8), len(names) < len(used)
    index = ids.astype(np.intp)
    seen = np.zeros(highest + 1, np.bool_)
    seen[index] = True
    used = seen.nonzero()[0].tolist()
    names, order = _sorted_names(used, palette)
    width = "u1" if len(names) <= 1 << 8 else "<u2" if len(names) <= 1 << 16 else "<u4"
    lookup = np.empty(highest + 1, width)
    lookup[used] = order
    return names, lookup.take(index), len(names) < len(used)


def _sorted_names(used: list[int], palette: Sequence[str | None]) -> tuple[list[str], list[int]]:
    spelled: list[Any] = [palette[i] for i in used]
    try:
        "".join(spelled)  # The quickest test that all of them are text.
    except TypeError:
        wrong = next(i for i in used if not isinstance(palette[i], str))
        kind = type(palette[wrong]).__name__
        raise TypeError(f"palette[{wrong}] must be a name, not {kind}") from None
    rank = {name: i for i, name in enumerate(sorted(dict.fromkeys(spelled)))}
    return list(rank), [rank[name] for name in spelled]


_name_bytes = lru_cache(maxsize=1 << 15)(wire.text)
