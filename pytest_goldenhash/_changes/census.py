"""Counts each block or other name in the old and new output, and compares terrain heights."""

import re
import tomllib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from importlib import resources
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._baseline.extent import Key
from .._hashing.stream.keyed import Keyed
from .._hashing.stream.wire import Record
from .grids import BIOME_STEP, as_grid, chunk_of

_TABLE = tomllib.loads(resources.files(__package__).joinpath("terrain.toml").read_text("utf-8"))
_WORDS = {kind: tuple(words.split()) for kind, words in _TABLE.items()}
_NOT_GROUND = {*_WORDS["air"], *_WORDS["fluid"], *_WORDS["growth"]}
_MOST_PLOTTED = 12
_MOST_NESTED = 3


class Count(NamedTuple):
    """How many cells of one layer, such as "blocks", hold a name in the old and the new output."""

    layer: str
    name: str
    was: int
    now: int
    by_height: tuple[tuple[int, int, int], ...] = ()  # Each y, with its old and its new count.


class Census(NamedTuple):
    """The block and other names whose counts differ between two outputs, most changed first.

    The order is by relative change.
    """

    names: tuple[Count, ...]
    blocks: tuple[Count, ...]  # The states of a block, such as `log[axis=x]`, count as one here.
    counted: int  # Chunks, seeds or ticks.
    # The biomes in which cells changed, each with its number of such chunks, the most first.
    biomes: tuple[tuple[str, int], ...] = ()


class Ground(NamedTuple):
    """How the terrain's height changed: how many columns rose and fell, how far, and where most."""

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
    cells: Keyed
    heights: range | None = None  # If it is set, the cells are indexed [x, y, z].


def block_of(name: str) -> str:
    return name.partition("[")[0] or name


@lru_cache(maxsize=4096)
def is_air(name: str) -> bool:
    return _words(name)[-1] in _WORDS["air"]


@lru_cache(maxsize=4096)
def is_ground(name: str) -> bool:
    """Tell by its name whether a block is terrain, and not air, a fluid or a plant or the like."""
    words = _words(name)
    if block_of(name).lower() in _WORDS["ground"]:
        return True
    is_listed = not _NOT_GROUND.isdisjoint([words[-1], "_".join(words[-2:])])
    is_growth = words[-1].endswith(_WORDS["endings"]) or name.startswith(_WORDS["namespaces"])
    return not (is_listed or is_growth)


@lru_cache(maxsize=4096)
def may_be_ground(name: str) -> bool:
    """Tell whether a block's name means terrain, or could mean either terrain or a plant."""
    is_unclear = _words(name)[-1].endswith(_WORDS["ground"])
    is_known = name.startswith(_WORDS["known"] + _WORDS["namespaces"])
    return is_ground(name) or (is_unclear and not is_known)


@lru_cache(maxsize=4096)
def _is_growth(name: str) -> bool:
    is_fluid = "_".join(_words(name)).endswith(_WORDS["fluid"])
    return not (is_ground(name) or is_air(name) or is_fluid)


@lru_cache(maxsize=4096)
def _is_unknown(name: str) -> bool:
    """Tell whether a block counts as terrain only because its name suggests nothing else."""
    return is_ground(name) and _words(name)[-1] not in _WORDS["soil"]


def _words(name: str) -> list[str]:
    """Return the lower-case words of a block's name, without namespace, state or `_with_...`.

    For example, `default:dirt_with_grass` gives `["dirt"]`.
    """
    own = re.split(r"[:.]", block_of(name[:200]))[-1].lower().partition("_with_")[0]
    return re.findall("[a-z]+", own) or [own]


def cells_that(test: Callable[[str], bool], layer: Keyed) -> NDArray[np.bool_]:
    return np.asarray(np.array(list(map(test, layer.palette)), np.bool_).take(layer.ids))


def highest(filled: NDArray[np.bool_]) -> NDArray[Any]:
    """Return the highest y that is true in each column of an `[x, y, z]` mask, or -1 if none is."""
    return np.where(filled.any(axis=1), filled.shape[1] - 1 - filled[:, ::-1].argmax(axis=1), -1)


def grounds_of(old: Keyed, new: Keyed) -> NDArray[Any]:
    """Return the terrain's old and new heights, from two `[x, y, z]` arrays of blocks of one shape.

    Each side has two stacked height maps. The first counts only blocks that are surely terrain, and
    the second adds those that may be plants.
    """
    sure = [cells_that(is_ground, side) for side in (old, new)]
    if not np.array_equal(sure[0], sure[1]):
        shared = sure[0] & sure[1]
        sure[0] &= ~_in_place_of_plants(old, new, shared)
        sure[1] &= ~_in_place_of_plants(new, old, shared)
    possible = [cells_that(may_be_ground, side) for side in (old, new)]
    return np.array([list(map(highest, masks)) for masks in zip(sure, possible, strict=True)])


def _in_place_of_plants(
    blocks: Keyed, other: Keyed, shared: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """Return a mask of the `blocks` that may be plants, and so should not count as terrain.

    Those have an unrecognised name, and lie where `other`, the chunk's other version, has a plant.
    A name is exempt in any column where it also fills a cell of `shared`, the terrain of both.
    """
    found = cells_that(_is_unknown, blocks) & cells_that(_is_growth, other)
    for name in {blocks.palette[index] for index in np.unique(blocks.ids[found])}:
        here, there = (cells_that(name.__eq__, side) for side in (blocks, other))
        found &= ~(here & ((here | there) & shared).any(axis=1, keepdims=True))
    return found


def sure_rise(was: NDArray[Any], now: NDArray[Any]) -> NDArray[Any]:
    """Return how far the terrain surely rose in each column, negative where it fell.

    `was` and `now` each stack two height maps: without and with the blocks that may be plants. The
    result is the smaller of the changes that the two maps show, or 0 if their signs differ.
    """
    rises = now - was
    return np.asarray(np.clip(0, rises.min(axis=0), rises.max(axis=0)))


class Survey:
    """Accumulates old and new counts of names, such as block types, and terrain heights, by chunk.

    The outputs of seeds or ticks can be added in place of chunks. `axes`, such as "xyz", says how
    plain arrays are indexed, so that their heights are known.
    """

    def __init__(self, axes: str | None) -> None:
        self._axes, self._counted = axes, 0
        # By layer and name, then by the heights that were counted: the old and the new counts.
        self.counts: dict[tuple[str, str], dict[range | None, Any]] = defaultdict(dict)
        self._biomes: Counter[str] = Counter()
        self._ground_layer = ""  # It is the first that has heights.
        # By x and z: the ground's old and new height in each chunk that lies there.
        self._stacks: dict[Key, list[tuple[Key, int, Any]]] = defaultdict(list)

    def add(
        self, key: Key, old: Mapping[str, Any], new: Mapping[str, Any], min_y: int | None
    ) -> None:
        self._counted += 1
        before, after = (dict(self._grids(side, min_y, key)) for side in (old, new))
        for side, grids in enumerate((before, after)):
            for layer, grid in grids.items():
                self._count(layer, grid, side)
        self._biomes.update(_changed_biomes(before, after) if old is not new else ())
        solid = (name for name in after if after[name].heights and not name.endswith("biomes"))
        self._ground_layer = self._ground_layer or next(solid, "")
        was, now = before.get(self._ground_layer), after.get(self._ground_layer)
        if was and now and now.heights and was.heights == now.heights:
            place = (key[0], key[-1]) if len(key) > 1 else (0, 0)
            if was.cells.ids.shape == now.cells.ids.shape:
                tops = grounds_of(was.cells, now.cells)
                self._stacks[place].append((key, now.heights.start, tops))

    def census(self) -> Census:
        blocks: dict[tuple[str, str], list[Any]] = defaultdict(list)
        for (layer, name), parts in self.counts.items():
            blocks[layer, block_of(name)] += parts.items()
        names = {named: list(parts.items()) for named, parts in self.counts.items()}
        biomes = tuple(sorted(self._biomes.items(), key=lambda pair: (-pair[1], pair[0])))
        return Census(_ranked(names, 0), _ranked(blocks, _MOST_PLOTTED), self._counted, biomes)

    def ground(self) -> Ground | None:
        """Return how the terrain's height changed over all the chunks that were added.

        Returns None if there is no terrain, or if every change of height depends on whether blocks
        with ambiguous names count as terrain or as plants.
        """
        rises, steps, may_have_moved = [], [], False
        for (x, z), stack in self._stacks.items():
            bottom = min(floor for _, floor, _ in stack) - 1
            was, now = np.max([np.where(t < 0, bottom, t + floor) for _, floor, t in stack], axis=0)
            rises.append(rise := sure_rise(was, now))
            may_have_moved |= bool((was != now).any())
            i, k = divmod(int(np.abs(rise).argmax()), rise.shape[1])
            y = int(max(was[1, i, k], now[1, i, k]))
            key = max((key for key, floor, _ in stack if floor <= y), default=stack[0][0])
            steps.append((abs(rise[i, k]), key, (x * rise.shape[0] + i, y, z * rise.shape[1] + k)))
        if not rises or (may_have_moved and not any(map(np.any, rises))):
            return None
        rise, (_, key, at) = np.concatenate(rises, axis=None), max(steps, key=lambda step: step[0])
        risen, fallen = (np.count_nonzero(moved) for moved in (rise > 0, rise < 0))
        rose, fell = int(rise.max(initial=0)), -int(rise.min(initial=0))
        return Ground(int(risen), int(fallen), rose, fell, self._ground_layer, key, at)

    def _count(self, layer: str, grid: _Grid, side: int) -> None:
        ids, names, levels = grid.cells.ids, grid.cells.palette, len(grid.heights or [0])
        if grid.heights:
            ids = ids + np.arange(levels)[:, None] * len(names)
        table = np.bincount(ids.ravel(), minlength=levels * len(names)).reshape(levels, -1)
        for name, counts in zip(names, table.T, strict=True):
            parts = self.counts[layer, name]
            parts.setdefault(grid.heights, np.zeros((levels, 2), np.int64))[:, side] += counts

    def _grids(
        self, layers: Mapping[Any, Any], min_y: int | None, key: Key, path: tuple[str, ...] = ()
    ) -> Iterator[tuple[str, _Grid]]:
        for name in sorted((n for n in layers if isinstance(n, str)), key=lambda n: n != "blocks"):
            layer, value = ".".join((*path, name)), as_grid(layers[name])
            if name in ("block_entities", "structures") and isinstance(value, dict):
                kinds = [str(one.get("id")) for one in value.values() if isinstance(one, dict)]
                value = Keyed(np.arange(len(kinds)), kinds) if kinds else value
            if not isinstance(value, Keyed):
                inner = dict(value.fields) if isinstance(value, Record) else value
                if isinstance(inner, dict) and len(path) < _MOST_NESTED:
                    floor = inner["min_y"] if chunk_of(value) else None
                    yield from self._grids(inner, floor, key, (*path, name))
            elif min_y is not None and name in ("blocks", "biomes"):
                step = BIOME_STEP if name == "biomes" else 1
                yield layer, _Grid(value, range(min_y, min_y + value.ids.shape[1] * step, step))
            elif self._axes and len(self._axes) == value.ids.ndim == 3:
                ids = value.ids.transpose([self._axes.index(axis) for axis in "xyz"])
                floor = key[1] * ids.shape[1] if len(key) == 3 else 0
                yield layer, _Grid(Keyed(ids, value.palette), range(floor, floor + ids.shape[1]))
            else:
                yield layer, _Grid(value)


def _changed_biomes(before: Mapping[str, _Grid], after: Mapping[str, _Grid]) -> set[str]:
    """Return the names of the old biomes at the places where a chunk's cells changed.

    `before` and `after` have the chunk's arrays by name. A biome's cell stands for several blocks,
    so the changes are scaled down to its grid.
    """
    if (grid := before.get("biomes") or before.get("biome")) is None:
        return set()
    biomes, found = grid.cells, set[str]()
    for layer in before.keys() & after.keys():
        was, now = before[layer].cells, after[layer].cells
        if was.ids.shape != now.ids.shape:
            continue
        ranks = {name: rank for rank, name in enumerate(was.palette)}
        as_before = np.array([ranks.get(name, -1) for name in now.palette], np.int32)
        where = np.nonzero(as_before.take(now.ids) != was.ids)
        if was.ids.ndim == biomes.ids.ndim:
            axes = zip(where, biomes.ids.shape, was.ids.shape, strict=True)
            ids = biomes.ids[tuple(at * coarse // fine for at, coarse, fine in axes)]
        else:
            ids = biomes.ids if len(where[0]) else biomes.ids[:0]
        found.update(biomes.palette[index] for index in np.flatnonzero(np.bincount(ids.ravel())))
    return found


def _ranked(counts: Mapping[tuple[str, str], list[Any]], plotted: int) -> tuple[Count, ...]:
    def by_height(parts: list[Any]) -> tuple[tuple[int, int, int], ...]:
        levels: dict[int, Any] = defaultdict(int)
        for heights, part in parts:
            for y, pair in zip(heights or (), part, strict=False):
                levels[y] = levels[y] + pair
        return tuple((y, int(was), int(now)) for y, (was, now) in sorted(levels.items()))

    totals = (
        Count(*named, *np.vstack([part for _, part in parts]).sum(axis=0).tolist())
        for named, parts in counts.items()
    )
    moved = [each for each in totals if each.was != each.now]
    moved.sort(key=lambda c: (min(c.was, c.now) / max(c.was, c.now), -c.was - c.now, c.name))
    drawn = (c._replace(by_height=by_height(counts[c.layer, c.name])) for c in moved[:plotted])
    return (*drawn, *moved[plotted:])
