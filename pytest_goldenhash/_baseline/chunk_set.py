"""The extent of a world whose chunks are listed one by one, as pairs or as triples."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Self

import numpy as np
from blake3 import blake3
from numpy.typing import NDArray

from .chunks import WINDOW, Chunks
from .extent import Key

MAX_CHUNKS = 1 << 18
_RUN = re.compile(r"((?:-?\d{1,10},){1,2})(-?\d{1,10})(?:\.\.(-?\d{1,10}))?")


@dataclass(frozen=True)
class ChunkSet(Chunks):
    required = ("name", "seed", "chunks", "layers")

    keys: tuple[Key, ...]  # Sorted.

    @classmethod
    def from_header(cls, header: Mapping[str, str]) -> Self:
        keys: list[Key] = []
        for word in re.sub(r"\s*(,|\.\.)\s*", r"\1", header["chunks"]).split():
            if not (match := _RUN.fullmatch(word)):
                raise ValueError(f"#chunks holds {word[:40]}, which is no chunk")
            last = range(int(match[2]), int(match[3] or match[2]) + 1)
            if len(keys) + len(last) > MAX_CHUNKS:
                raise ValueError(f"#chunks lists more than the limit of {MAX_CHUNKS:,}")
            start = tuple(map(int, match[1][:-1].split(",")))
            keys += [(*start, at) for at in last]
        if len({len(key) for key in keys}) != 1 or keys != sorted(set(keys)):
            raise ValueError("#chunks is not a sorted list of pairs or of triples")
        return cls(tuple(keys))

    def header(self) -> dict[str, str]:
        return {"chunks": self._spelled}

    def ending(self, seed: str) -> str:
        return f"-s{seed}-k{len(self)}x{blake3(self._spelled.encode()).hexdigest(5)}"

    def __len__(self) -> int:
        return len(self.keys)

    def __iter__(self) -> Iterator[Key]:
        return iter(self.keys)

    def slot(self, key: Key) -> int:
        return self._slots[key]

    def in_order(self, slots: NDArray[np.intp] | None = None) -> Sequence[Key]:
        return list(self.keys) if slots is None else [self.keys[slot] for slot in slots.tolist()]

    def around(self, key: Key) -> list[Key]:
        """Of triples, those at the same height."""
        level = (other for other in self.keys if other[1:-1] == key[1:-1])
        return [at for at in level if max(abs(at[0] - key[0]), abs(at[-1] - key[-1])) <= WINDOW]

    @cached_property
    def _slots(self) -> dict[Key, int]:
        return {key: slot for slot, key in enumerate(self.keys)}

    @cached_property
    def _spelled(self) -> str:
        """`0,0..2 5,7` is (0,0), (0,1), (0,2) and (5,7)."""
        words = []
        for _, group in groupby(enumerate(self.keys), lambda e: (e[1][:-1], e[1][-1] - e[0])):
            first, *rest = (key for _, key in group)
            words.append(",".join(map(str, first)) + (f"..{rest[-1][-1]}" if rest else ""))
        return " ".join(words)
