"""The worlds behind the sample files that Iris's own engine wrote."""

import functools

import numpy as np

from pytest_goldenhash import Chunk, Keyed

BLOCKS = ["air", "water[level=0]", "grass_block[snowy=false]", "stone", "iron_ore", "bedrock"]


class IrisWorld:
    def __init__(self, seed, low=-64, high=320):
        self.seed, self.low, self.high = seed, low, high

    @classmethod
    def between(cls, low, high):
        return functools.partial(cls, low=low, high=high)

    def generate(self, cx, cz):
        low, seed = self.low, self.seed
        x, y, z = np.ogrid[cx * 16 : cx * 16 + 16, low : self.high, cz * 16 : cz * 16 + 16]
        surface = low + 8 + (7 * x + 13 * z + seed) % 23
        ore = (3 * x + 5 * y + 11 * z + seed) % 97 == 0
        cases = [y == low, (y < surface) & ore, y < surface, y == surface, y <= low + 14]
        blocks = np.select(np.broadcast_arrays(*cases), [5, 4, 3, 2, 1])
        biomes = (x // 4 + z // 4 + (y - low) // 4) % 3
        return Chunk(
            Keyed(blocks, [f"minecraft:{name}" for name in BLOCKS]),
            Keyed(biomes, ["minecraft:forest", None, "minecraft:desert"]),
            low,
        )


def real_terrain(data):
    """A `make` for the 64 chunks of real terrain."""
    with np.load(data / "real_chunks.npz") as file:
        arrays = dict(file)
    index = {tuple(key): i for i, key in enumerate(arrays["coords"].tolist())}

    def generate(cx, cz):
        i = index[cx, cz]
        blocks = Keyed(arrays["blocks"][i], arrays["palette"])
        return Chunk(blocks, Keyed(arrays["biomes"][i], arrays["biome_palette"]), -64)

    return lambda seed: generate
