"""Hash floats by the bucket that each lies in, with edges chosen to lie clear of them all.

The *unit* is the power of two from atol up to twice that, so all arithmetic is exact. A *slot* is
two units wide, and slots are numbered modulo 256. Any 255 values leave one number unused. The edges
of their buckets go in the middle of the slots of that number: a unit from any of the values, and
512 units apart.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from blake3 import blake3
from numpy.typing import NDArray

from ..stream import numbers

GROUP = 255
USUAL_EDGE = 101  # Tried first. Round numbers, which are common, lie far from it.
_BLOCK = GROUP * 64
_LARGE = 2.0**53  # In units. From here on no two floats are less than atol apart.
# Floats in the order of their stream: runs of single ones, and arrays. Each with its atol.
Floats = Sequence[tuple[float, Any]]


def choose_edges(floats: Floats) -> bytes:
    """A slot's number for each group; nothing if it is the usual one for all."""
    edges = []
    for units, _ in _blocks(floats):
        used = np.zeros((-(-len(units) // GROUP), 256), np.bool_)
        used[np.arange(len(units)) // GROUP, ((units >> 1) - USUAL_EDGE) & 255] = True
        edges.append((used.argmin(axis=1) + USUAL_EDGE).astype(np.uint8).tobytes())
    chosen = b"".join(edges)
    return chosen if chosen.strip(bytes([USUAL_EDGE])) else b""


def bucket_hash(floats: Floats, edges: bytes, *, clear: bool = False) -> bytes | None:
    """None if the edges are for another number of values or, with `clear`, too near to one."""
    hasher, done = blake3(edges), 0
    for units, exact in _blocks(floats):
        groups = -(-len(units) // GROUP)
        slots = np.frombuffer(edges[done : done + groups] or bytes([USUAL_EDGE]) * groups, np.uint8)
        done += groups
        if edges and done > len(edges):
            return None
        units -= (2 * slots.astype(np.int64) + 1).repeat(GROUP)[: len(units)]
        if clear and ((units + 1) & 511 < 2).any():
            return None
        units >>= 9
        hasher.update(units.astype("<i8", copy=False).view(np.uint8).data)
        hasher.update(len(exact).to_bytes(8, "little") + exact)
    return None if edges and done != len(edges) else hasher.digest()


def _blocks(floats: Floats) -> Iterator[tuple[NDArray[np.int64], bytes]]:
    """Each value in whole units; and the places and bits of those that are hashed exactly."""
    for atol, values in _regrouped(floats):
        fraction, exponent = math.frexp(atol)
        with np.errstate(over="ignore", under="ignore", invalid="ignore"):
            scaled = np.multiply(values, 2.0 ** ((fraction == 0.5) - exponent), dtype=np.float64)
        exact = b""
        if not -_LARGE < scaled.min() <= scaled.max() < _LARGE:
            (places,) = (~(np.abs(scaled) < _LARGE)).nonzero()
            bits = numbers.stream(values[places].astype(np.float64), None)[1]
            exact = b"".join(piece.tobytes() for piece in (places.astype("<u2"), *bits))
            scaled[places] = 0
        yield np.floor(scaled, out=scaled).astype(np.int64), exact


def _regrouped(floats: Floats) -> Iterator[tuple[float, NDArray[Any]]]:
    """In blocks of `_BLOCK` values. One ends early only at the end, or where atol changes."""
    held: list[NDArray[Any]] = []
    size, current = 0, 0.0
    for atol, values in floats:
        if held and atol != current:
            yield current, np.concatenate(held)
            held, size = [], 0
        current = atol
        for piece in numbers.blocks(np.asarray(values), _BLOCK):
            while len(piece):
                held.append(piece[: _BLOCK - size])
                piece, size = piece[len(held[-1]) :], size + len(held[-1])
                if size == _BLOCK:
                    yield atol, held[0] if len(held) == 1 else np.concatenate(held)
                    held, size = [], 0
    if held:
        yield current, np.concatenate(held)
