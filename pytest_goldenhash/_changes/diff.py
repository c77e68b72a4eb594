"""Count and sample the differences between old and new content."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._baseline.extent import Key
from .walk import Cells, Leaf, Path, spell, walk

SAMPLE = 20  # Changes kept for each layer.
NOISE_ULPS = 4


@dataclass(frozen=True)
class Change:
    layer: str
    at: Path  # World coordinates in a `Chunk`; otherwise the keys and indices that lead there.
    was: object
    now: object
    chunk: Key | None = None  # Set when `at` is within a chunk's layer.
    cell: bool = False  # A cell of an array of names.


@dataclass
class Tally:
    """All the changes in one layer."""

    count: int = 0
    sample: list[Change] = field(default_factory=list)
    box: tuple[list[int], list[int]] | None = None  # Lowest and highest corner.
    transitions: Counter[tuple[str, str]] = field(default_factory=Counter)
    numbers: int = 0
    absolute: float = 0
    relative: float = 0
    noise: bool = True  # Every change is of a float, by at most NOISE_ULPS steps.


@dataclass
class Diff:
    layers: dict[str, Tally] = field(default_factory=dict)
    compared: int = 0  # Chunks or ticks.

    @property
    def sample(self) -> list[Change]:
        return [change for tally in self.layers.values() for change in tally.sample]

    def add_chunk(
        self, key: Key, old: Mapping[str, Any], new: Mapping[str, Any], min_y: int | None
    ) -> None:
        """`min_y` is None unless the layers are those of a `Chunk`."""
        self.compared += 1
        for layer in sorted(new, key=lambda name: (name != "blocks", name)):
            for found in walk(old.get(layer), new[layer]):
                tally = self.layers.setdefault(layer, Tally())
                if min_y is not None and layer in ("blocks", "biomes") and isinstance(found, Cells):
                    width, _, depth = new["blocks"].ids.shape
                    origin = np.array([key[0] * width, min_y, key[1] * depth])
                    where = found.where * (4 if layer == "biomes" else 1) + origin
                    _add(tally, layer, found._replace(where=where), None)
                    _grow(tally, where)
                else:
                    _add(tally, layer, found, key)
                    if isinstance(found, Cells) and not found.path and found.where.shape[1] == 2:
                        # A 2-D layer tiles the world, indexed [x, z].
                        shape = getattr(new[layer], "ids", new[layer]).shape
                        _grow(tally, found.where + np.array(key) * shape)

    def add_block(self, at: tuple[int, int, int], was: str, now: str) -> None:
        tally = self.layers.setdefault("blocks", Tally())
        tally.count += 1
        tally.transitions[was, now] += 1
        if len(tally.sample) < SAMPLE:
            tally.sample.append(Change("blocks", at, was, now, cell=True))
        low, high = tally.box or (list(at), list(at))
        tally.box = list(map(min, low, at)), list(map(max, high, at))

    def add_state(self, root: str, old: object, new: object, lead: Sequence[str] = ()) -> None:
        """Changes in the `lead` fields come first: the rest may only follow from them."""
        self.compared += 1
        for found in sorted(walk(old, new), key=lambda f: not (f.path and str(f.path[0]) in lead)):
            tally = self.layers.setdefault(root, Tally())
            _add(tally, root, found, None)
            if isinstance(found, Cells) and not found.path and found.where.shape[1]:
                _grow(tally, found.where)


def _add(tally: Tally, layer: str, found: Leaf | Cells, chunk: Key | None) -> None:
    room = SAMPLE - len(tally.sample)
    if isinstance(found, Leaf):
        tally.count += 1
        tally.sample += [Change(layer, found.path, found.was, found.now, chunk)][:room]
        if type(found.was) is type(found.now) and type(found.was) in (int, float):
            kind = np.float64 if type(found.was) is float else object
            _measure(tally, np.array([found.was], kind), np.array([found.now], kind))
        else:
            tally.noise = False
        return
    tally.count += len(found.where)
    names = found.names
    for at, was, now in zip(found.where[:room].tolist(), found.was, found.now, strict=False):
        old, new = (names[was], names[now]) if names else (_plain(was), _plain(now))
        tally.sample.append(Change(layer, (*found.path, *at), old, new, chunk, cell=bool(names)))
    if names is None and found.was.dtype.kind != "b":
        _measure(tally, found.was, found.now)
        return
    tally.noise = False
    names = names or [spell(False), spell(True)]
    pairs = found.was.astype(np.int64) * len(names) + found.now
    for code, count in zip(
        *(a.tolist() for a in np.unique(pairs, return_counts=True)), strict=True
    ):
        tally.transitions[names[code // len(names)], names[code % len(names)]] += count


def _plain(number: Any) -> object:
    """A narrow float in its own shortest spelling: 0.1, not 0.10000000149011612."""
    if isinstance(number, np.floating):
        return float(str(number))
    return number.item() if isinstance(number, np.generic) else number


def _grow(tally: Tally, where: NDArray[np.intp]) -> None:
    corners = np.array([where.min(axis=0), where.max(axis=0), *(tally.box or ())])
    tally.box = corners.min(axis=0).tolist(), corners.max(axis=0).tolist()


def _measure(tally: Tally, was: NDArray[Any], now: NDArray[Any]) -> None:
    tally.numbers += len(was)
    with np.errstate(all="ignore"):
        if was.dtype.kind == "f":
            size = np.maximum(np.abs(was), np.abs(now))
            gap = np.abs(was.astype(np.float64) - now)
            tally.noise &= bool(np.all(gap <= NOISE_ULPS * np.spacing(size).astype(np.float64)))
            gap[np.isnan(gap)] = np.inf
            ratio = np.where(gap > 0, gap / size, 0)
            ratio[np.isnan(ratio)] = np.inf
        else:
            # Subtracting unsigned numbers wraps, and 64-bit ones can overflow.
            wide = object if max(was.itemsize, now.itemsize) == 8 else np.int64
            was, now = was.astype(wide), now.astype(wide)
            gap = np.abs(was - now)
            ratio = gap / np.maximum(np.abs(was), np.abs(now))
            tally.noise = False
    tally.absolute = max(tally.absolute, gap[[gap.argmax()]].tolist()[0])
    tally.relative = max(tally.relative, float(ratio.max()))
