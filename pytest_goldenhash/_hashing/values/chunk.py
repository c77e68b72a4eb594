"""The `Chunk` type, which holds the blocks and biomes of one column of a voxel world."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..stream.keyed import Keyed, from_names, holds_names, listed
from ..stream.numbers import whole_number
from .attributes import beyond

DEFAULT_BIOME = "minecraft:plains"


@dataclass(frozen=True, eq=False)
class Chunk:
    """One chunk of a world: its `blocks` and `biomes`, indexed `[x, y, z]`.

    Each is a `Keyed` or an array of names. Biomes come on the 4-block grid, at full size, or as one
    map `[x, z]` for all heights; without them, all is "minecraft:plains". `min_y` is the world
    height of index 0.
    """

    blocks: Keyed | ArrayLike
    biomes: Keyed | ArrayLike | None = None
    min_y: int = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "min_y", whole_number("min_y", self.min_y))


def chunk_layers(chunk: Chunk) -> dict[str, Any]:
    """Return a chunk's `blocks`, `biomes` and any attributes that a subclass adds, by name.

    The first two are validated and become `Keyed` arrays, with one biome for each 4x4x4 blocks.
    """
    layers, extras = _blocks_and_biomes(chunk), beyond(Chunk, chunk)
    for layer, given in (("blocks", chunk.blocks), ("biomes", chunk.biomes)):
        if type(given) is not Keyed and isinstance(given, Keyed):
            layers[layer] = Keyed(layers[layer].ids, layers[layer].palette)
            extras |= {f"{layer}.{name}": item for name, item in beyond(Keyed, given).items()}
    return layers | dict(sorted(extras.items())) if extras else layers


def _blocks_and_biomes(chunk: Chunk) -> dict[str, Keyed]:
    """Validate a chunk's blocks and biomes, and return both as `Keyed` arrays.

    The biomes are sampled at every fourth block, and a missing biome becomes DEFAULT_BIOME.
    """
    blocks = _keyed("blocks", chunk.blocks)
    shape = blocks.ids.shape
    if len(shape) != 3 or 0 in shape:
        raise ValueError(f"blocks must be indexed [x, y, z] and not be empty, but is {shape}")
    grid = ((shape[0] + 3) // 4, (shape[1] + 3) // 4, (shape[2] + 3) // 4)
    if chunk.biomes is None:
        return {"blocks": blocks, "biomes": Keyed(np.zeros(grid, np.uint8), [DEFAULT_BIOME])}
    biomes = _keyed("biomes", chunk.biomes)
    for size in (shape, grid):
        if biomes.ids.shape == size[::2]:  # One map serves all heights.
            biomes = Keyed(np.broadcast_to(biomes.ids[:, None], size), biomes.palette)
    if biomes.ids.shape == shape:
        biomes = Keyed(biomes.ids[::4, ::4, ::4], biomes.palette)
    elif biomes.ids.shape != grid:
        raise ValueError(
            f"biomes must have the shape {grid}, {shape} or {shape[::2]}, not {biomes.ids.shape}"
        )
    if None in biomes.palette:
        biomes = Keyed(biomes.ids, [DEFAULT_BIOME if n is None else n for n in biomes.palette])
    return {"blocks": blocks, "biomes": biomes}


def _keyed(layer: str, value: object) -> Keyed:
    if isinstance(value, Keyed):
        return listed(value)
    if np.ma.is_masked(value):
        raise TypeError(f"{layer} must not be masked: give the masked cells a name of their own")
    # Left to itself numpy would turn the numbers in a mixed list into names.
    array = np.asarray(value, dtype=object if isinstance(value, list | tuple) else None)
    if not holds_names(array, or_none=layer == "biomes"):
        raise TypeError(
            f"{layer} must be a Keyed or an array of names, not an array of {array.dtype}; "
            "wrap ids as Keyed(ids, palette)"
        )
    return from_names(array)
