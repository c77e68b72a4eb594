"""Counts the names on both sides of a change, and measures how far the ground has moved."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from importlib import resources
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._baseline.extent import Key
from .._hashing.stream.keyed import Keyed
from .._hashing.stream.wire import Record
from .grids import BIOME_STEP, chunk_of, grid_of_names

_TABLE = tomllib.loads(resources.files(__package__).joinpath("terrain.toml").read_text("utf-8"))
_WORDS = {kind: tuple(words.split()) for kind, words in _TABLE.items()}
_NOT_GROUND = {*_WORDS["air"], *_WORDS["fluid"], *_WORDS["growth"]}
_MOST_PLOTTED = 12
_MOST_NESTED = 3


@dataclass(frozen=True)
class Count:
    layer: str
    name: str
    was: int
    now: int
    by_height: tuple[tuple[int, int, int], ...] = ()  # Each y, with its old and its new count.


@dataclass(frozen=True)
class Census:
    """The names whose counts changed, the largest relative change first."""

    names: tuple[Count, ...]
    blocks: tuple[Count, ...]  # The states of a block, such as `log[axis=x]`, count as one here.
    counted: int  # Chunks, seeds or ticks.


@dataclass(frozen=True)
class Ground:
    risen: int  # Columns.
    fallen: int
    rose: int  # The most that a column did, in blocks.
    fell: int
    # Where it moved most: the layer, the chunk, and the higher of the column's two top blocks.
    layer: str
    key: Key
    at: tuple[int, int, int]

    @property
    def columns(self) -> int:
        return self.risen + self.fallen


class _Grid(NamedTuple):
    layer: str
    cells: Keyed
    floor: int | None = None  # If it is set, the cells are indexed [x, y, z] from this height.
    step: int = 1


def block_of(name: str) -> str:
    return name.partition("[")[0] or name


@lru_cache(maxsize=4096)
def is_air(name: str) -> bool:
    return _words(name)[-1] in _WORDS["air"]


@lru_cache(maxsize=4096)
def is_ground(name: str) -> bool:
    """Tell by its name whether a block is neither air, fluid nor growth."""
    words = _words(name)
    if block_of(name).lower() in _WORDS["ground"]:
        return True
    listed = _NOT_GROUND & {words[-1], "_".join(words[-2:])} or words[-1].endswith(
        _WORDS["endings"]
    )
    return not (listed or (name.partition(":")[0] in _WORDS["namespaces"] and ":" in name))


def _words(name: str) -> list[str]:
    """Return the words that say what a block is: `dirt_with_grass` is dirt."""
    own = re.split(r"[:.]", block_of(name[:200]))[-1].lower().partition("_with_")[0]
    return re.findall("[a-z]+", own) or [own]


def cells_that(test: Callable[[str], bool], layer: Keyed) -> NDArray[np.bool_]:
    return np.asarray(np.array(list(map(test, layer.palette)), np.bool_).take(layer.ids))


def highest(filled: NDArray[np.bool_]) -> NDArray[Any]:
    """Return the highest filled index along the second axis, or -1."""
    return np.where(filled.any(axis=1), filled.shape[1] - 1 - filled[:, ::-1].argmax(axis=1), -1)


def ground_of(blocks: Keyed) -> NDArray[Any]:
    return highest(cells_that(is_ground, blocks))


class Survey:
    """Gathers the counts and the ground, one key at a time."""

    def __init__(self, axes: str | None) -> None:
        self._axes, self._counted = axes, 0
        # By layer and name, then by the heights that were counted: the old and the new counts.
        self._counts: dict[tuple[str, str], dict[range | None, Any]] = defaultdict(dict)
        # By layer, x and z: the ground's old and new height in each chunk that lies there.
        self._stacks: dict[tuple[str, int, int], list[tuple[Key, int, Any]]] = defaultdict(list)

    def add(
        self, key: Key, old: Mapping[str, Any], new: Mapping[str, Any], min_y: int | None
    ) -> None:
        """Count both sides. They may be one object, for a key that has not changed."""
        self._counted += 1
        after = list(self._grids(new, min_y, key))
        before = after if old is new else list(self._grids(old, min_y, key))
        for grids, share in (
            [(after, (1, 1))] if old is new else [(before, (1, 0)), (after, (0, 1))]
        ):
            for grid in grids:
                self._count(grid, share)
        if old is not new or len(key) == 3:  # An unchanged chunk may lie above one that changed.
            for was, now in zip(before, after, strict=False):
                alike = (was.layer, was.floor, was.cells.ids.shape) == (
                    now.layer,
                    now.floor,
                    now.cells.ids.shape,
                )
                if alike and now.floor is not None and not now.layer.endswith("biomes"):
                    tops = np.array([ground_of(was.cells), ground_of(now.cells)])
                    place = (key[0], key[-1]) if len(key) > 1 else (0, 0)
                    self._stacks[now.layer, *place].append((key, now.floor, tops))

    @property
    def has_names(self) -> bool:
        return bool(self._counts)

    def census(self) -> Census:
        blocks: dict[tuple[str, str], list[Any]] = defaultdict(list)
        for (layer, name), parts in self._counts.items():
            blocks[layer, block_of(name)] += parts.items()
        names = {named: list(parts.items()) for named, parts in self._counts.items()}
        return Census(_ranked(names, 0), _ranked(blocks, _MOST_PLOTTED), self._counted)

    def ground(self) -> Ground | None:
        """Return how the ground moved in the first layer that has any."""
        rises, places = [], []
        for (layer, x, z), stack in self._stacks.items():
            if layer != next(iter(self._stacks))[0]:
                continue
            bottom = min(floor for _, floor, _ in stack) - 1
            was, now = np.max([np.where(t < 0, bottom, t + floor) for _, floor, t in stack], axis=0)
            i, k = map(int, np.unravel_index(np.abs(now - was).argmax(), now.shape))
            y = int(max(was[i, k], now[i, k]))
            key = max((key for key, floor, _ in stack if floor <= y), default=stack[0][0])
            rises.append((now - was).ravel())
            at = x * now.shape[0] + i, y, z * now.shape[1] + k
            places.append((abs(now[i, k] - was[i, k]), (layer, key, at)))
        if not rises:
            return None
        rise, (_, place) = np.concatenate(rises), max(places, key=lambda found: found[0])
        sizes = (rise > 0).sum(), (rise < 0).sum(), rise.max(initial=0), -rise.min(initial=0)
        return Ground(*map(int, sizes), *place)  # type: ignore[call-arg, arg-type]

    def _count(self, grid: _Grid, share: tuple[int, int]) -> None:
        ids, names, heights = grid.cells.ids, grid.cells.palette, None
        if grid.floor is not None:
            heights = range(grid.floor, grid.floor + ids.shape[1] * grid.step, grid.step)
            ids = ids + np.arange(len(heights))[:, None] * len(names)
        levels = len(heights or [0])
        table = np.bincount(ids.ravel(), minlength=levels * len(names)).reshape(levels, -1)
        for name, counts in zip(names, table.T, strict=True):
            parts = self._counts[grid.layer, name]
            parts[heights] = parts.get(heights, 0) + np.outer(counts, share)

    def _grids(
        self, layers: Mapping[Any, Any], min_y: int | None, key: Key, path: tuple[str, ...] = ()
    ) -> Iterator[_Grid]:
        for name in sorted(
            filter(lambda name: isinstance(name, str), layers), key=lambda n: n != "blocks"
        ):
            layer, value = ".".join((*path, name)), layers[name]
            if name in ("block_entities", "structures") and isinstance(value, dict) and value:
                kinds = [str(one.get("id")) for one in value.values() if isinstance(one, dict)]
                value = Keyed(np.arange(len(kinds)), kinds) if kinds else value
            if (cells := grid_of_names(value)) is None:
                inner = dict(value.fields) if isinstance(value, Record) else value
                if isinstance(inner, dict) and len(path) < _MOST_NESTED:
                    floor = inner["min_y"] if chunk_of(value) else None
                    yield from self._grids(inner, floor, key, (*path, name))
            elif min_y is not None and name in ("blocks", "biomes"):
                yield _Grid(layer, cells, min_y, BIOME_STEP if name == "biomes" else 1)
            elif len(self._axes or "") == cells.ids.ndim == 3:
                ids = cells.ids.transpose([str(self._axes).index(axis) for axis in "xyz"])
                yield _Grid(
                    layer, Keyed(ids, cells.palette), key[1] * ids.shape[1] * (len(key) == 3)
                )
            else:
                yield _Grid(layer, cells)


def _ranked(counts: Mapping[tuple[str, str], list[Any]], plotted: int) -> tuple[Count, ...]:
    totals = {
        named: np.vstack([part for _, part in parts]).sum(axis=0).tolist()
        for named, parts in counts.items()
    }
    moved = {named: (was, now) for named, (was, now) in totals.items() if was != now}
    order = sorted(moved, key=lambda n: (min(moved[n]) / max(moved[n]), -max(moved[n]), n))
    found = []
    for rank, named in enumerate(order):
        levels: dict[int, Any] = defaultdict(int)
        for heights, part in counts[named] if rank < plotted else ():
            for y, pair in zip(heights or (), part, strict=False):
                levels[y] = levels[y] + pair
        by_height = tuple((y, int(levels[y][0]), int(levels[y][1])) for y in sorted(levels))
        found.append(Count(*named, *moved[named], by_height))
    return tuple(found)
