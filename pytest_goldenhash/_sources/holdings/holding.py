"""Lists the traits of one chunk's or seed's output: names, pairs of names, and rounded numbers."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import combinations, product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._changes.grids import as_grid, characters, map_lines
from ..._changes.spelling import spell
from ..._hashing.encode import encode
from ..._hashing.packing import read_stream
from ..._hashing.rules import Rules, Seen
from ..._hashing.stream.keyed import Keyed, listed, runs
from ..._hashing.stream.wire import Entries, Members, Record
from ..._hashing.values.chunk import DEFAULT_BIOME
from ..._hashing.values.tree import Bodies
from .patches import Pairs, Patches, patches_of


class Kind(IntEnum):
    """The kinds of trait (such as a block's name) by which `cover=` tells chunks or seeds apart."""

    NAME = 0  # A name in a grid, such as a biome or a block.
    LINE = 1  # A line of the project's own code.
    WORD = 2  # A name outside grids.
    DETAIL = 3  # A field, a flag, a small integer, a block's state, or two names in one output.
    PAIR = 4  # A name of one grid within a name of another: a block within a biome.
    STACK = 5  # One name on top of another, in output that has no biomes.
    BAND = 6  # The rough size of a number.
    AREA = 7  # The share of a chunk that one biome takes.


# A trait is one thing that output can hold: a layer, a second layer or "", and one or two values.
Trait = tuple[Kind, str, str, object, object]
Line = tuple[str, int]  # A file, and a line's number.

LONGEST_NAME = 200
_DEEPEST = 32
_MOST_PAIRED_LAYERS, _MOST_LOOSE_PAIRS = 8, 4096
_CODES = 256  # Integers below this may be ids of tiles, so each counts by itself.
_NEAR_ZERO = 1e-6  # Smaller floats are often only noise, which differs between machines.
_FIELD = re.compile(r"[^\W\d]{1,60}\d?")
_NAME = re.compile(r"(?!.*(.)\1\1)[^\W\d][\w:]*")  # A map's rows have signs, or runs of one letter.
_PLACE_OR_ID = re.compile(r"\d")


@dataclass
class Holding:
    """What the output of one chunk or seed contains, by which `cover=` chooses a varied sample.

    Its traits are names (of blocks, say), pairs of names, and the rough sizes of numbers. A layer
    is named by the path to it, without any indices.
    """

    in_grids: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    words: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))  # Outside grids.
    # The number of patches of what lies in a grid, the size of an area, and otherwise 1.
    amounts: dict[Trait, int] = field(default_factory=dict)
    new_lines: frozenset[Line] = frozenset()  # The code ran them, and no earlier output did.


def holding_of(layers: Mapping[str, tuple[Any, Rules]], seen: Seen, *, names_only: bool) -> Holding:
    """Return the names (of blocks, say) and other strings in one chunk's or seed's output.

    `layers` maps each part of the output to its data and hashing rules, whose exclusions apply.
    Unless `names_only`, the result also has pairs of names, and the rough sizes of numbers. `seen`
    collects notes on what hashing met.
    """
    reader = _Reader(names_only)
    for name, (layer, rules) in layers.items():
        if type(layer) is not Keyed and not _is_plain_array(layer, rules):
            bodies: Bodies = {}
            layer = read_stream(encode(layer, rules, name, bodies, seen).data, bodies)
        reader.add(name, layer, 0)
    if not names_only:
        reader.add_words()
        reader.add_stacks()
        reader.add_pairs()
        reader.add_bands()
    return reader.found


def _is_plain_array(layer: object, rules: Rules) -> bool:
    return type(layer) is np.ndarray and layer.dtype.kind in "biuf" and rules.decimals is None


def _is_list_of_names(value: Any) -> bool:
    """Tell whether `value` is a tuple of words, such as "sand", and not the rows of a text map."""
    return type(value) is tuple and all(map(_NAME.fullmatch, value))


def plain_name(name: str) -> str:
    """Return a block's name without its `[properties]`."""
    return name.partition("[")[0] or name


class _Reader:
    """Walks one chunk's or seed's output, and fills the `Holding` `found` with what it contains."""

    def __init__(self, names_only: bool) -> None:
        self.found, self._names_only = Holding(), names_only
        self._grids: list[tuple[str, Patches]] = []
        self._numbers: dict[str, list[Any]] = defaultdict(list)

    def add(self, layer: str, value: Any, depth: int) -> None:
        if value is None or type(value) is bool:
            self._add_detail(layer, repr(value))
        elif type(value) in (int, float):
            self._numbers[layer].append(value)
        elif type(value) is str and "\n" not in value:
            self._add_word(layer, value)
        elif isinstance(value, Keyed):
            self._add_grid(layer, listed(value))
        elif isinstance(value, np.ndarray):
            self._add_array(layer, value)
        elif (lines := map_lines(value)) and not _is_list_of_names(value):
            self._add_grid(layer, characters(lines))
        elif depth < _DEEPEST:
            self._add_container(layer, value, depth + 1)

    def _add_container(self, layer: str, value: object, depth: int) -> None:
        if isinstance(value, Record):
            self._add_record(layer, value, depth)
        elif isinstance(value, dict | Entries):
            for key, item in value.items():
                self._add_entry(layer, key, item, depth)
        elif isinstance(value, tuple) and (grid := as_grid(value)) is not value:
            self.add(layer, grid, depth)
        elif isinstance(value, tuple | Members):
            items = value.items if isinstance(value, Members) else value
            self._numbers[f"{layer} length"].append(len(items))
            for item in items:
                self.add(layer, item, depth)

    def _add_record(self, layer: str, value: Record, depth: int) -> None:
        if value.name == "#enum":
            self._add_word(layer, spell(value))
            return
        if not value.name.startswith("#"):  # An object's fields are the same wherever it stands.
            self._add_word("classes", value.name)
            layer = value.name
        for name, item in value.fields:
            self._add_entry(layer, name, item, depth)

    def _add_entry(self, layer: str, key: object, item: object, depth: int) -> None:
        """Record in `found` what one entry of a mapping or object contains, at nesting `depth`.

        A `key` like a field's name extends `layer`, the path to the mapping. Other text is recorded
        as a name, unless it looks like an id or a position.
        """
        if type(key) is str and _FIELD.fullmatch(key):
            self._add_detail(layer, key)
            layer = f"{layer}.{key}"
        elif type(key) is str and key and not (key.startswith("#") or _PLACE_OR_ID.search(key)):
            self._add_word(layer, key)
        self.add(layer, item, depth)

    def _add_word(self, layer: str, word: str) -> None:
        if 0 < len(word) <= LONGEST_NAME:
            self.found.words[layer].add(word)

    def _add_detail(self, layer: str, value: object) -> None:
        self.found.amounts[Kind.DETAIL, layer, "", value, None] = 1

    def _add_grid(self, layer: str, cells: Keyed) -> None:
        names, bits, ranks = runs(cells.ids.ravel(), cells.palette)
        self.found.in_grids[layer].update(names)
        if self._names_only or not names:
            return
        grid, amounts = patches_of(cells.ids.shape, names, bits, ranks), self.found.amounts
        self._grids.append((layer, grid))
        for name, count in zip(names, grid.counts, strict=True):
            if (plain := plain_name(name)) != name:
                self._add_detail(layer, name)
            trait = Kind.NAME, layer, "", plain, None
            amounts[trait] = amounts.get(trait, 0) + count

    def _add_array(self, layer: str, cells: NDArray[Any]) -> None:
        if self._names_only or not cells.size:
            return
        low, high = np.array([cells.min(), cells.max()]).tolist()
        if cells.dtype.kind != "f" and low >= 0 and high < _CODES:
            codes = np.flatnonzero(np.bincount(cells.ravel().astype(np.uint8, copy=False)))
            for code in codes.tolist():
                self._add_detail(layer, code)
        else:
            self._numbers[layer] += low, high

    def add_words(self) -> None:
        for layer, words in self.found.words.items():
            self.found.amounts.update({(Kind.WORD, layer, "", word, None): 1 for word in words})

    def add_bands(self) -> None:
        for layer, numbers in self._numbers.items():
            for end, number in (("low", min(numbers)), ("high", max(numbers))):
                self.found.amounts[Kind.BAND, layer, "", end, _band(number)] = 1

    def add_stacks(self) -> None:
        """Record how often each kind of block lies on each other, and the terrain's top height.

        This is only for output with one 3-D grid and no biomes, for which the pairs stand in: grass
        on sand and grass on dirt come from different rules. A grid of only DEFAULT_BIOME, which a
        `Chunk` has if it is given no biomes, is ignored.
        """
        grids = [(layer, grid) for layer, grid in self._grids if [*grid.names] != [DEFAULT_BIOME]]
        if len(grids) != 1:
            return
        [(layer, grid)], amounts = grids, self.found.amounts
        if len(grid.shape) == 3 and len(grid.names) > 1:
            stacks, top = grid.stacked()
            amounts[Kind.BAND, layer, "", "top", top // 8] = 1
            amounts.update({(Kind.STACK, layer, "", upper, lower): n for upper, lower, n in stacks})

    def add_pairs(self) -> None:
        """Record the pairs of names, such as (block, biome), that occur together in two layers.

        Names in two grids must lie at one place; other names need only be in the same output. For
        each grid but the largest, the share that each name takes is recorded too.
        """
        grids = sorted(self._grids, key=lambda each: -each[1].size)[:_MOST_PAIRED_LAYERS]
        for layer, grid in grids[1:]:
            for name, area in zip(grid.names, grid.areas, strict=True):
                self.found.amounts[Kind.AREA, layer, "", plain_name(name), None] = area
        for (layer, fine), (other, coarse) in combinations(grids, 2):
            self._add_pairs(Kind.PAIR, layer, other, _meeting(fine, coarse))
        words = sorted(self.found.words.items())[:_MOST_PAIRED_LAYERS]
        in_grids = [(layer, set(grid.names)) for layer, grid in grids]
        for (layer, names), (other, others) in (*product(in_grids, words), *combinations(words, 2)):
            if len(names) * len(others) <= _MOST_LOOSE_PAIRS:
                self._add_pairs(Kind.DETAIL, layer, other, list(product(names, others, [1])))

    def _add_pairs(self, kind: Kind, layer: str, other: str, pairs: Pairs) -> None:
        amounts = self.found.amounts
        for name, second, count in pairs:
            trait = kind, layer, other, plain_name(name), plain_name(second)
            amounts[trait] = amounts.get(trait, 0) + count


def _meeting(fine: Patches, coarse: Patches) -> Pairs:
    """Return (name in `fine`, name in `coarse`, count) for the names that overlap in two grids.

    The count is of patches (small clumps of cells) of the first name. If the grids have different
    numbers of axes, all names are taken to overlap, or none if that gives too many pairs.
    """
    if len(fine.shape) == len(coarse.shape):
        return fine.within(coarse)
    if len(fine.names) * len(coarse.names) > _MOST_LOOSE_PAIRS:
        return []
    counted = zip(fine.names, fine.counts, strict=True)
    return [(name, other, count) for name, count in counted for other in coarse.names]


def _band(number: float) -> object:
    """Round a number to four significant bits, so that numbers of about one size count as one.

    A tiny number gives 0, and a huge one or NaN gives "beyond".
    """
    if abs(number) < _NEAR_ZERO:
        return 0
    if not abs(number) < 1e300:
        return "beyond"
    fraction, exponent = math.frexp(number)
    return math.ldexp(round(16 * fraction), exponent - 4)
