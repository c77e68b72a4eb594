"""Holds the old and new output from which the pictures of a mismatch are drawn."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from .._baseline.extent import Key
from .._hashing.rules import Tolerance
from .._hashing.stream.wire import record
from .census import Ground
from .diff import Difference
from .grids import chunk_of, grid_of, parts_to_draw
from .rebuild import as_objects
from .unfold import view


class Sides(NamedTuple):
    """The serialised old and new output of the first chunk, tick or seed that differs."""

    key: Key
    was: bytes | None
    now: bytes
    layers: bool = False  # It is that of a chunk.
    min_y: int | None = None

    def rebuilt(self, packed: bytes | None) -> Any:
        """Deserialise `packed`, which is `self.was` or `self.now`, to lists, dicts and objects.

        Each object is of an empty class with the original's name. Returns None if `packed` is None.
        """
        if packed is None:
            return None
        if self.min_y is not None:
            return as_objects(record("#chunk", **view(packed) | {"min_y": self.min_y}))
        content = as_objects(view(packed))
        return content["value"] if self.layers and [*content] == ["value"] else content


class Scene(NamedTuple):
    """The old and new chunks, and their differences, that the pictures of a mismatch show.

    Each chunk maps layer names to a `Keyed`, an array or other deserialised data. A simulation's
    state or a value is the one chunk (0, 0), with its top-level fields as layers.
    """

    tiled: bool  # The content is chunks, laid side by side.
    differing: frozenset[Key]  # Of the chunks shown: at most 17 by 17, around the first change.
    old: Mapping[Key, Mapping[str, Any]]  # Either side may lack any chunk.
    new: Mapping[Key, Mapping[str, Any]]
    min_y: int | None = None  # It is set if the layers are the `blocks` and `biomes` of a `Chunk`.
    first: Difference | None = None  # None without an old side.
    axes: str | None = None  # How plain arrays are indexed, if the check says.
    atol: Tolerance | None = None
    floor: int = 0  # Of chunks with three coordinates, the y of those shown.
    changes: Sequence[Difference] = ()  # A sample, with some of each layer.
    sides: tuple[str, str] = ("Before", "After")
    contents: Sides | None = None
    ground: Ground | None = None  # It is set if it moved. `first` is then where it moved most.
    same: frozenset[Key] = frozenset()  # The chunks shown whose hash is as it was, kept or not.
    totals: tuple[int, int] | None = None  # How many chunks of the whole check differ, of how many.

    @property
    def has_a_grid(self) -> bool:
        contents = map(parts_to_draw, self.new.values())
        layers = (layer for content in contents for layer in content.values())
        return any(chunk_of(layer) or grid_of(layer, self.axes) for layer in layers)

    @property
    def places(self) -> frozenset[Key]:
        """The coordinates of all the chunks in the pictures, whether they changed or not."""
        return self.differing.union(self.same, self.old, self.new)

    @property
    def is_scattered(self) -> bool:
        """Whether the chunks lie so far apart that they fill under a quarter of their bounds."""
        places = self.places
        area = math.prod(max(axis) - min(axis) + 1 for axis in zip(*places, strict=True))
        return self.tiled and 4 * len(places) < area

    @property
    def ringed(self) -> str:
        """The label of the place circled in the pictures. A "step" is a change in ground height."""
        return "the largest step" if self.ground else "the first change"
