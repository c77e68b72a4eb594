"""The usual extent of a world: a square of chunks."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .chunks import WINDOW, Chunks
from .extent import Key

MAX_RADIUS = 512


@dataclass(frozen=True)
class Region(Chunks):
    required = ("name", "seed", "center", "radius", "layers")

    center: tuple[int, int]
    radius: int

    @classmethod
    def from_header(cls, header: Mapping[str, str]) -> Self:
        x, z, radius = map(int, [*header["center"].split(","), header["radius"]])
        if not 0 <= radius <= MAX_RADIUS or max(abs(x), abs(z)) + radius >= 1 << 31:
            raise ValueError("#center or #radius is out of range")
        return cls((x, z), radius)

    def header(self) -> dict[str, str]:
        return {"center": f"{self.center[0]},{self.center[1]}", "radius": str(self.radius)}

    def ending(self, seed: str) -> str:
        return f"-s{seed}-{self.tag(self.center)}-r{self.radius}"

    def __len__(self) -> int:
        return (2 * self.radius + 1) ** 2

    def __iter__(self) -> Iterator[Key]:
        """By x, then by z as an unsigned number."""
        x = self.center[0]
        return ((cx, cz) for cx in range(x - self.radius, x + self.radius + 1) for cz in self._rank)

    def slot(self, key: Key) -> int:
        column = key[0] - self.center[0] + self.radius
        if not 0 <= column < len(self._rank):
            raise KeyError(key)
        return column * len(self._rank) + self._rank[key[1]]

    def in_order(self, slots: NDArray[np.intp] | None = None) -> Sequence[Key]:
        """All chunks, or those in `slots`: by distance from the center, ties by dx and then dz."""
        side = len(self._rank)
        chosen = np.arange(len(self), dtype=np.int32) if slots is None else slots.astype(np.int32)
        dx = chosen // side - self.radius
        dz = np.array([z - self.center[1] for z in self._rank], np.int32)[chosen % side]
        order = np.lexsort((dz, dx, dx * dx + dz * dz))
        return _Keys(np.stack([dx[order], dz[order]], axis=1) + np.array(self.center, np.int32))

    def around(self, key: Key) -> list[Key]:
        radius = min(self.radius, WINDOW)
        slack = self.radius - radius
        pairs = zip(self.center, key, strict=True)
        x, z = (max(middle - slack, min(middle + slack, at)) for middle, at in pairs)
        return sorted(Region((x, z), radius))

    @cached_property
    def _rank(self) -> dict[int, int]:
        z = self.center[1]
        rows = sorted(range(z - self.radius, z + self.radius + 1), key=lambda cz: cz & 0xFFFFFFFF)
        return {cz: rank for rank, cz in enumerate(rows)}


@dataclass(eq=False)
class _Keys(Sequence[Key]):
    """Chunk keys kept in an array: a million of them as tuples would take over 100 MB."""

    pairs: NDArray[Any]

    def __len__(self) -> int:
        return len(self.pairs)

    def __getitem__(self, index: int | slice) -> Any:
        found = self.pairs[index].tolist()
        return list(map(tuple, found)) if isinstance(index, slice) else tuple(found)

    def __iter__(self) -> Iterator[Key]:
        for start in range(0, len(self), 4096):
            yield from self[start : start + 4096]
