"""What the extents of worlds have in common: chunks, with one digest for each layer of each."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .extent import Comparison, Extent, Key, Rows, point

MAX_LAYERS = 64
WINDOW = 8  # The radius of the pictures, in chunks.


class Chunks(Extent):
    kind = "world"
    unit = "chunk"
    any_order = True
    most_stored = 65 * 65
    most_diffed = 33 * 33

    def in_order(self, slots: NDArray[np.intp] | None = None) -> Sequence[Key]:
        """All chunks, or those in `slots`."""
        raise NotImplementedError

    def around(self, key: Key) -> list[Key]:
        """The chunks that a picture of this one shows."""
        raise NotImplementedError

    def near(self, key: Key, share: float) -> Sequence[Key]:
        """The scan as far as the chunk or, if that is too long, the chunk with its neighbours."""
        keys = list(self.in_order())
        leading = keys[: max(keys.index(key) + 1, 9)]
        if len(leading) <= share * len(keys):
            return leading
        return [at for at in keys if all(abs(a - b) <= 1 for a, b in zip(at, key, strict=True))]

    def fits_in(self, size: int, layers: Sequence[str]) -> bool:
        return len(self) * 32 * len(layers) <= max(size, 1 << 20)  # A digest takes 64 bytes there.

    def blank_rows(self, layers: Sequence[str]) -> Rows:
        return _DigestRows(32 * len(layers), bytearray(32 * len(layers) * len(self)))

    def row_pattern(self, layers: Sequence[str]) -> re.Pattern[str]:
        if not 0 < len(layers) <= MAX_LAYERS:
            raise ValueError(f"#layers must name 1 to {MAX_LAYERS} layers")
        edges = "( ~" + ",".join(["([0-9a-f]{2})*"] * len(layers)) + ")?"
        return re.compile(" ".join(["[0-9a-f]{64}"] * len(layers)) + edges)

    def tokens(self, row: str) -> Mapping[object, tuple[str, str]]:
        return dict(enumerate(layer_tokens(row)))

    def compare(self, old: Rows, new: Rows, layers: Sequence[str]) -> Comparison:
        assert isinstance(old, _DigestRows)
        assert isinstance(new, _DigestRows)
        words = np.frombuffer(old.data, np.uint64) != np.frombuffer(new.data, np.uint64)
        unequal = words.reshape(-1, len(layers), 4).any(axis=2)
        counts = dict(zip(layers, unequal.sum(axis=0).tolist(), strict=True))
        return Comparison(self.in_order(np.flatnonzero(unequal.any(axis=1))), counts)

    def describe(self, key: Key) -> str:
        return f"chunk {point(key)}"

    def tag(self, key: Key) -> str:
        return "c" + "x".join(map(str, key))

    def json_fields(self, keys: Sequence[Key]) -> dict[str, Any]:
        return {"chunks": [list(key) for key in keys]}


def layer_tokens(row: str) -> list[tuple[str, str]]:
    """Each layer's digest and, with a tolerance, the edges of its buckets."""
    digests, _, edges = row.partition(" ~")
    return list(zip_longest(digests.split(), edges.split(","), fillvalue=""))


@dataclass
class _DigestRows:
    """Rows as raw digests, a quarter of the memory that their text would take."""

    width: int
    data: bytearray
    edges: dict[int, str] = field(default_factory=dict)  # By slot. The digests cover them.

    def __len__(self) -> int:
        return len(self.data) // self.width

    def __getitem__(self, slot: int) -> str:
        digests = self.data[slot * self.width : (slot + 1) * self.width].hex(" ", 32)
        return digests + self.edges.get(slot, "")

    def __setitem__(self, slot: int, row: str) -> None:
        digests, mark, edges = row.partition(" ~")
        self.data[slot * self.width : (slot + 1) * self.width] = bytes.fromhex(digests)
        self.edges.pop(slot, None)
        if mark:
            self.edges[slot] = mark + edges
