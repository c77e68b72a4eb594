"""Counts the differences between an old and a new output, and keeps a sample of them."""

import ast
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._baseline.extent import Key, point
from .._hashing.floats.shapes import DATA
from .._hashing.rules import Tolerance
from .._hashing.stream.keyed import Keyed
from .._hashing.stream.wire import Record
from .._system.collector import without_collections
from .grids import BIOME_STEP, axes_of, chunk_of, in_world, is_image
from .spelling import InText, Path, jsonable, spell, spell_path
from .walk import Cells, Found, Leaf, walk, within

SAMPLE = 20  # Changes kept for each layer.
NOISE_ULPS = 4
_SMALL = 1e-5  # Noise may move a float by this share. A narrow type is allowed _STEPS of its own.
_STEPS, _COARSEST = 1024, 4e-3
_OF_A_CHUNK = ["blocks", "biomes"]
_TO_VALUES = frozenset({"#items", *DATA.values()})  # Steps from a part to its own numbers.


class Difference(NamedTuple):
    """One difference between two outputs: its position `at`, its old value `was` and its new `now`.

    Those three hold only data that JSON can represent.
    """

    layer: str
    at: tuple[Any, ...]  # World coordinates in a `Chunk`; otherwise the keys and indices to it.
    was: Any
    now: Any
    place: str  # In words: "block (5,-60,-3)" or "agents[3].hp".
    shown: tuple[str, str]  # Both sides, short enough for one line.
    chunk: Key | None = None  # Set when `at` is within a chunk's layer.
    in_world: bool = False  # `at` holds world coordinates.
    in_text: bool = False  # `at` ends with a line and a column.


@dataclass
class Tally:
    """Counts, statistics and a sample of the differences in one value, or one layer of chunks."""

    of_cells: bool = False  # It is a layer of chunks, or an array.
    count: int = 0
    rebuilt: list[str] = field(default_factory=list)  # Arrays of another type or shape, each once.
    sample: list[Difference] = field(default_factory=list)
    box: tuple[list[int], list[int]] | None = None  # Lowest and highest corner.
    assumed: str = ""  # The axes that the box rests on, if the check named none.
    transitions: dict[str, Counter[str]] = field(default_factory=dict)  # By old name, then new.
    numbers: int = 0
    absolute: int | float = 0
    relative: float = 0
    size: float = 0  # The largest finite magnitude among the floats, and the arrays, that changed.
    low: float = math.inf  # Hardly any of those floats is smaller, unless it is zero.
    near: float = 0  # The largest relative difference that is small enough to be noise.
    stray: float = 0  # The largest difference that is too large for that, beside its own value.
    kinds: set[str] = field(default_factory=set)  # The last name in the path of each number.
    epsilon: float = 0  # Of the coarsest of their types.
    only_floats: bool = True
    noise: bool = True  # Every change is of a float, by at most NOISE_ULPS steps.


@dataclass
class Diff:
    """The differences between an old and a new output, tallied by chunk layer or by value."""

    layers: dict[str, Tally] = field(default_factory=dict)
    compared: int = 0  # Chunks or ticks.

    @property
    def sample(self) -> list[Difference]:
        return [change for tally in self.layers.values() for change in tally.sample]

    def add_chunk(
        self,
        key: Key,
        old: Mapping[str, Any],
        new: Mapping[str, Any],
        min_y: int | None,
        axes: str | None = None,
        atol: Tolerance | None = None,
    ) -> None:
        """Compare the `old` and `new` arrays of one chunk, by name, and tally their differences.

        `key` is the chunk's coordinates. `min_y` is the world height of a `Chunk`'s floor, or None
        if the arrays are not those of a `Chunk`. `axes` names the arrays' axes, such as "xyz".
        Differences within `atol` are left out.
        """
        self.compared += 1
        for layer in sorted(new, key=lambda name: (name != "blocks", name)):
            was, now = chunk_of(old.get(layer)), chunk_of(new[layer])
            if was and now and was["min_y"] == now["min_y"]:  # A `Chunk` beside other layers.
                parts, floor = {f"{layer}.{p}": p for p in _OF_A_CHUNK if p in now}, now["min_y"]
            else:
                was, now, parts, floor = dict(old), dict(new), {layer: layer}, min_y
            for name, part in parts.items():
                corner = None
                if floor is not None and part in _OF_A_CHUNK:
                    width, _, depth = now["blocks"].ids.shape
                    corner = key[0] * width, floor, key[-1] * depth
                if found := list(_beyond(walk(was.get(part), now[part]), atol, new, layer)):
                    self._add_layer(name, found, key, corner, axes)

    def _add_layer(
        self, layer: str, changes: list[Found], key: Key, corner: Key | None, axes: str | None
    ) -> None:
        """Tally the `changes` found in one named array (`layer`) of the chunk at position `key`.

        `corner` is the world position of the first cell of a `Chunk`'s blocks or biomes. For other
        arrays it is None, and `axes`, such as "xyz", says how they are indexed.
        """
        tally = self.layers.setdefault(layer, Tally(of_cells=True))
        _measure_leaves(tally, changes)
        for found in changes:
            if corner is not None and isinstance(found, Cells):
                where = found.where * (BIOME_STEP if layer.endswith("biomes") else 1) + corner
                _add(tally, found._replace(where=where), partial(_in_world, layer))
                _grow(tally, where)
                continue
            _add(tally, found, partial(_in_chunk, key, layer))
            if isinstance(found, Cells) and not (found.path or found.labels or found.in_text):
                usual = "zx" if is_image(found.shape, found.now, axes) else None
                if order := axes_of(len(found.shape), axes or usual):
                    _grow(tally, in_world(found.where, found.shape, order, key))
                    tally.assumed = "" if axes or usual else order

    def add_block(self, at: tuple[int, int, int], was: str, now: str) -> None:
        tally = self.layers.setdefault("blocks", Tally(of_cells=True))
        tally.count += 1
        tally.transitions.setdefault(was, Counter())[now] += 1
        if len(tally.sample) < SAMPLE:
            tally.sample.append(_in_world("blocks", at, was, now, (was, now)))
        low, high = tally.box or (list(at), list(at))
        tally.box = list(map(min, low, at)), list(map(max, high, at))

    @without_collections()
    def add_state(
        self,
        root: str,
        old: object,
        new: object,
        lead: Sequence[str] = (),
        atol: Tolerance | None = None,
    ) -> None:
        """Compare an old and a new value, which reports call `root`, and add their differences.

        Differences within `atol` are left out. Those in the top-level fields named in `lead` come
        first in the sample, since the others may only be their consequences.
        """
        self.compared += 1
        if not (changes := list(_beyond(walk(old, new), atol, _fields_of(new)))):
            return
        tally, change = self.layers.setdefault(root, Tally()), partial(_in_state, root)
        _measure_leaves(tally, changes)
        for found in sorted(changes, key=lambda f: not (f.path and str(f.path[0]) in lead)):
            _add(tally, found, change)
            if isinstance(found, Cells) and found.shape and not (found.path or found.in_text):
                _grow(tally, found.where)


def _beyond(
    changes: Iterator[Found], tolerance: Tolerance | None, top: Iterable[object], layer: str = ""
) -> Iterator[Found]:
    """Yield the `changes` that exceed the tolerance, or all of them if the tolerance is None.

    A tolerance may set bounds for named parts. `top` lists the output's top-level fields or a
    chunk's arrays; any other name is taken for a table's column. `layer` names the chunk's array
    that the changes are in, or is empty if the output is no chunk.
    """
    if tolerance is None:
        yield from changes
        return
    named, fields = tolerance.names, set(map(str, top))
    for found in changes:
        steps = [layer, *found.path] if layer else [*found.path]
        if not (steps and str(steps[0]) in fields):
            steps.insert(0, "value")
        columns = [at for at, step in enumerate(steps) if str(step) in named - fields]
        start = max(columns, default=0)
        bounds = tolerance.bounds(steps[start], steps[0])
        below = [step for step in steps[start + 1 :] if isinstance(step, str)]
        is_named = str(steps[start]) in named and _TO_VALUES.issuperset(below)
        integers = is_named or (isinstance(found, Cells) and below[-1:] == ["colours"])
        if bounds is None:
            yield found
        elif isinstance(found, Leaf):
            is_number = type(found.was) is float or (integers and _is_short(found.was, found.now))
            if not (is_number and type(found.was) is type(found.now)) or not within(
                np.array(found.was, np.float64), np.array(found.now, np.float64), bounds
            ):
                yield found
        else:
            far = ~within(found.was, found.now, bounds, integers=integers and found.names is None)
            if far.any():
                yield found._replace(where=found.where[far], was=found.was[far], now=found.now[far])


def _is_short(*values: object) -> bool:
    return all(type(value) is int and abs(value) < 2**53 for value in values)


def _fields_of(state: object) -> Iterable[object]:
    if isinstance(state, Record):
        return dict(state.fields) if state.of_attributes else ()
    return state if isinstance(state, dict) else ()


def _in_world(layer: str, at: Path, was: object, now: object, shown: tuple[str, str]) -> Difference:
    place = f"{layer.rpartition('.')[2].removesuffix('s')} {point(at)}"
    return Difference(layer, at, was, now, place, shown, in_world=True)


def _in_chunk(key: Key, layer: str, at: Path, *sides: Any) -> Difference:
    place = f"chunk {point(key)} {spell_path(layer, at)}"
    if layer == "block_entities" and at and type(at[0]) is tuple:  # It is a place in the world.
        place, at = f"block {point(at[0])} {spell_path('', at[1:])}".rstrip(), (*at[0], *at[1:])
    return _in_state(layer, at, *sides)._replace(place=place, chunk=key)


def _in_state(root: str, at: Path, was: object, now: object, shown: tuple[str, str]) -> Difference:
    first = next((step for step in at if not (isinstance(step, str) and step == "#items")), None)
    place = spell_path("" if isinstance(first, str) and first.isidentifier() else root, at)
    if in_text := bool(at) and isinstance(at[-1], InText):
        at = (*at[:-1], max(1, at[-1].line), at[-1].column)
    steps = tuple(map(jsonable, at))
    return Difference(root, steps, jsonable(was), jsonable(now), place, shown, in_text=in_text)


def _add(tally: Tally, found: Found, change: Callable[..., Difference]) -> None:
    room = SAMPLE - len(tally.sample)
    if isinstance(found, Leaf):
        _, was, now = found
        if isinstance(was, np.ndarray | Keyed) and isinstance(now, np.ndarray | Keyed):
            whole = f"{spell_path('', found.path)} {spell(was)} {spell(now)}"
            if whole in tally.rebuilt:
                return
            tally.rebuilt.append(whole)
        else:
            tally.count += 1
        if room:
            tally.sample.append(change(*found, (spell(was), spell(now))))
        if not (type(was) is type(now) is float):
            tally.noise = tally.only_floats = False
        return
    tally.count += len(found.where)
    names = found.names
    for at, was, now in zip(found.where[:room].tolist(), found.was, found.now, strict=False):
        old, new = (names[was], names[now]) if names else (_plain(was), _plain(now))
        shown = (old, new) if names else (spell(old), spell(new))
        steps = at if found.labels is None else [found.labels[at[0]]]
        if found.in_text:
            line = at[0] + 1 if found.shape[0] > 1 else 0
            steps = [InText(line, at[1] + 1)]
            old, new = (ast.literal_eval(str(quoted)) for quoted in shown)
        tally.sample.append(change((*found.path, *steps), old, new, shown))
    if names is None and found.was.dtype.kind != "b":
        measure(tally, found.was, found.now, found.among)
        tally.kinds.add(_kind(found.path))
        return
    tally.noise = tally.only_floats = False
    names = names or [spell(False), spell(True)]
    pairs = found.was.astype(np.int64) * len(names) + found.now
    for code, count in np.transpose(np.unique(pairs, return_counts=True)).tolist():
        was, now = (names[index] for index in divmod(code, len(names)))
        tally.transitions.setdefault(was, Counter())[now] += count


def _plain(number: Any) -> object:
    """Convert a numpy scalar to a Python one.

    A float32 of 0.1 gives 0.1, not 0.10000000149011612.
    """
    if isinstance(number, np.floating):
        return float(str(number))
    return number.item() if isinstance(number, np.generic) else number


def _grow(tally: Tally, where: NDArray[np.intp]) -> None:
    corners = np.array([where.min(axis=0), where.max(axis=0), *(tally.box or ())])
    tally.box = corners.min(axis=0).tolist(), corners.max(axis=0).tolist()
    tally.of_cells = True


def _measure_leaves(tally: Tally, changes: list[Found]) -> None:
    for kind, dtype in ((int, object), (float, np.float64)):
        if leaves := [found for found in changes if type(found.was) is type(found.now) is kind]:
            measure(tally, *np.array([(leaf.was, leaf.now) for leaf in leaves], dtype).T)
            tally.kinds.update(_kind(leaf.path) for leaf in leaves)


def _kind(path: Path) -> str:
    """Return the name that tells what a number measures, such as `hp` in `units[3].hp`."""
    names = (step for step in reversed(path) if isinstance(step, str) and step not in _TO_VALUES)
    return next(names, str(path[0]) if path and isinstance(path[0], str) else "")


def noise_share(epsilon: float) -> float:
    """Return the largest relative change that counts as rounding noise in one type of float.

    It is a multiple of the type's machine `epsilon`, kept between `_SMALL` and `_COARSEST`.
    """
    return max(_SMALL, min(_STEPS * epsilon, _COARSEST))


def measure(
    tally: Tally, was: NDArray[Any], now: NDArray[Any], among: NDArray[Any] | None = None
) -> None:
    """Update a tally's statistics with numbers that changed from `was` to `now`.

    `among` is the whole new array that they are part of, which shows how large its values usually
    are.
    """
    tally.numbers += len(was)
    with np.errstate(all="ignore"):
        if was.dtype.kind == "f":
            size = np.maximum(np.abs(was), np.abs(now))
            gap = np.abs(was.astype(np.float64) - now)
            tally.noise &= bool(np.all(gap <= NOISE_ULPS * np.spacing(size).astype(np.float64)))
            _note_sizes(tally, size, size if among is None else among)
            tally.epsilon = max(tally.epsilon, float(np.finfo(was.dtype).eps))
            gap[np.isnan(gap)] = np.inf
            ratio = np.where(gap > 0, gap / size, 0)
            ratio[np.isnan(ratio)] = np.inf
            is_near = ratio <= noise_share(float(np.finfo(was.dtype).eps))
            tally.near = max(tally.near, float(ratio.max(where=is_near, initial=0)))
            tally.stray = max(tally.stray, float(gap.max(where=~is_near, initial=0)))
        else:
            # Subtracting unsigned numbers wraps, and 64-bit ones can overflow.
            wide = object if max(was.itemsize, now.itemsize) == 8 else np.int64
            was, now = was.astype(wide), now.astype(wide)
            gap = np.abs(was - now)
            ratio = gap / np.maximum(np.abs(was), np.abs(now))
            tally.noise = tally.only_floats = False
    largest = gap[[gap.argmax()]].tolist()[0]
    tally.absolute = max(tally.absolute, largest if largest < 1e308 else math.inf)
    tally.relative = max(tally.relative, float(ratio.max()))


def _note_sizes(tally: Tally, changed: NDArray[Any], among: NDArray[Any]) -> None:
    sizes = np.abs(among[np.isfinite(among) & (among != 0)])
    largest = changed.max(where=np.isfinite(changed), initial=sizes.max(initial=0))
    tally.size = max(tally.size, float(largest))
    if len(sizes):
        tally.low = min(tally.low, float(np.partition(sizes, at := len(sizes) // 100)[at]))
