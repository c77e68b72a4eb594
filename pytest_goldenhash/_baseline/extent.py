"""Which keys a baseline has, and in what order."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

Key = tuple[int, ...]
MAX_RADIUS = 512


@dataclass(frozen=True)
class Region:
    """A square of chunks. It iterates in file order: by x, then by z as an unsigned number."""

    center: tuple[int, int]
    radius: int

    def __len__(self) -> int:
        return (2 * self.radius + 1) ** 2

    def __iter__(self) -> Iterator[Key]:
        x = self.center[0]
        return ((cx, cz) for cx in range(x - self.radius, x + self.radius + 1) for cz in self._rank)

    def slot(self, key: Key) -> int:
        column = key[0] - self.center[0] + self.radius
        if not 0 <= column < len(self._rank):
            raise KeyError(key)
        return column * len(self._rank) + self._rank[key[1]]

    def nearest_first(self, slots: NDArray[np.intp] | None = None) -> "Chunks":
        """All chunks, or those in `slots`: by distance from the center, ties by dx and then dz."""
        side = len(self._rank)
        chosen = np.arange(len(self), dtype=np.int32) if slots is None else slots.astype(np.int32)
        dx = chosen // side - self.radius
        dz = np.array([z - self.center[1] for z in self._rank], np.int32)[chosen % side]
        order = np.lexsort((dz, dx, dx * dx + dz * dz))
        return Chunks(np.stack([dx[order], dz[order]], axis=1) + np.array(self.center, np.int32))

    @cached_property
    def _rank(self) -> dict[int, int]:
        z = self.center[1]
        rows = sorted(range(z - self.radius, z + self.radius + 1), key=lambda cz: cz & 0xFFFFFFFF)
        return {cz: rank for rank, cz in enumerate(rows)}


@dataclass(frozen=True)
class Ticks:
    """Tick 0, every `every` ticks, and the last. A value is the single tick 0."""

    ticks: int = 0
    every: int = 1

    def __len__(self) -> int:
        return -(-self.ticks // self.every) + 1

    def __iter__(self) -> Iterator[Key]:
        yield from ((tick,) for tick in range(0, self.ticks, self.every))
        yield (self.ticks,)

    def has(self, tick: int) -> bool:
        return tick == self.ticks or (0 <= tick < self.ticks and tick % self.every == 0)

    def slot(self, key: Key) -> int:
        if not self.has(key[0]):
            raise KeyError(key)
        return -(-key[0] // self.every)


class Chunks(Sequence[Key]):
    """Chunk keys kept in an array: a million of them as tuples would take over 100 MB."""

    def __init__(self, pairs: NDArray[Any]) -> None:
        self._pairs = pairs

    def __len__(self) -> int:
        return len(self._pairs)

    @overload
    def __getitem__(self, index: int) -> Key: ...
    @overload
    def __getitem__(self, index: slice) -> list[Key]: ...
    def __getitem__(self, index: int | slice) -> Key | list[Key]:
        found = self._pairs[index].tolist()
        return list(map(tuple, found)) if isinstance(index, slice) else tuple(found)

    def __iter__(self) -> Iterator[Key]:
        for start in range(0, len(self), 4096):
            yield from self[start : start + 4096]


def describe(kind: str, key: Key) -> str:
    if kind == "world":
        return f"chunk ({key[0]},{key[1]})"
    return f"tick {key[0]}" if kind == "simulation" else "the value"
