"""The whole of a passing `check_world` on 289 chunks that are already generated."""

import hashlib
from functools import partial

import numpy as np
from blake3 import blake3

from benchmarks.harness import KEYS, answer, best, folder, run_pytest, terrain
from pytest_goldenhash import Chunk, Keyed


def measure():
    with folder() as where:
        run_pytest(where, __file__, "--golden-capture")
        t = run_pytest(where, __file__)
    return [
        ("raw BLAKE3 of a chunk's blocks, microseconds", t["raw"] / len(KEYS) * 1e6, ""),
        ("native, real terrain, against raw BLAKE3", t["real"] / t["raw"], "<= 3"),
        ("native, random blocks of 200 kinds, against raw BLAKE3", t["random"] / t["raw"], "<= 8"),
        (
            "a fresh palette list for each chunk, against real terrain",
            t["fresh"] / t["real"],
            "<= 1.5",
        ),
        ("one palette of 30,000 states, against real terrain", t["registry"] / t["real"], "<= 1.5"),
        ("Iris format, against its SHA-256 floor", t["iris"] / t["floor"], "<= 2"),
    ]


def test_checks(goldenhash, request):
    blocks, biomes, palette, biome_palette = terrain()
    rng = np.random.default_rng(0)
    noise = rng.integers(0, 200, (64, 16, 384, 16), np.uint16)
    kinds = [f"minecraft:kind_{n}" for n in range(200)]
    registry = [f"minecraft:state_{n}" for n in range(30_000)]
    places = rng.choice(len(registry), len(palette), replace=False).astype(np.uint16)
    for place, name in zip(places, palette, strict=True):
        registry[place] = name
    scattered = [places[blocks[key]] for key in KEYS[:64]]

    def world(name, layer, **options):
        chunks = {
            key: Chunk(layer(i % 64, key), Keyed(biomes[key], biome_palette), -64)
            for i, key in enumerate(KEYS)
        }
        return partial(
            goldenhash.check_world, lambda seed: lambda *key: chunks[key], name=name, **options
        )

    lines = np.array([f"{name}\n".encode() for name in palette], object)
    streams = [b"".join(lines[blocks[key].transpose(0, 2, 1).ravel()]) for key in KEYS[:64]]
    contenders = {
        "raw": lambda: [blake3(blocks[key].ravel().view(np.uint8)).digest() for key in KEYS],
        "real": world("real", lambda i, key: Keyed(blocks[key], palette)),
        "random": world("random", lambda i, key: Keyed(noise[i], kinds)),
        "fresh": world("fresh", lambda i, key: Keyed(blocks[key], "\n".join(palette).split("\n"))),
        "registry": world("registry", lambda i, key: Keyed(scattered[i], registry)),
        "floor": lambda: [hashlib.sha256(streams[i % 64]).digest() for i in range(len(KEYS))],
        "iris": world("iris", lambda i, key: Keyed(blocks[key], palette), format="iris"),
    }
    answer(**best(contenders, 1 if request.config.option.golden_capture else 15))
