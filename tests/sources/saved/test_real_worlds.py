import itertools

import pytest

from pytest_goldenhash import digest, saved_world
from pytest_goldenhash._hashing.stream.iris import iris_digest
from tests.sources.saved.worlds import refusal


def digests(world, center, radius, hash_layer=digest):
    generator = saved_world(world)(0)
    found = {}
    for at in itertools.product(*(range(n - radius, n + radius + 1) for n in center)):
        chunk = generator.generate(*at)
        assert (chunk.min_y, chunk.blocks.ids.shape) == (-64, (16, 384, 16))
        found[at] = f"{hash_layer(chunk.blocks)} {hash_layer(chunk.biomes)}"
    return found


def test_real_terrain_gives_the_lines_that_iris_wrote(data):
    lines = (data / "iris/overworld-s0-c0x0-r3.hashes").read_text().splitlines()
    found = digests(data / "worlds/1.18.1-overworld", (0, 0), 3, iris_digest)
    assert {f"{x} {z} {row}" for (x, z), row in found.items()} == {
        line for line in lines if not line.startswith("#")
    }


def test_a_world_recompressed_by_lz4_java_is_the_same_world(data):
    lz4, zlib = (digests(data / f"worlds/1.21-jungle{end}", (1, 1), 1) for end in ("-lz4", ""))
    assert lz4 == zlib
    assert len(set(lz4.values())) == 9


@pytest.mark.parametrize(
    ("world", "center", "radius"),
    [
        ("1.18.1-overworld", (0, 0), 11),
        ("1.19.4-caves", (5, 5), 5),
        ("1.20.5-built", (9, 9), 9),
        ("1.20.6-partial", (1, 1), 1),
        ("1.21-jungle", (4, 4), 4),
        ("1.21-jungle-lz4", (1, 1), 1),
    ],
)
@pytest.mark.slow
def test_the_square_that_is_advised_can_be_hashed(data, world, center, radius):
    path = data / "worlds" / world
    assert refusal(path, at=(99, 99)).endswith(f"center={center}, radius={radius}")
    assert len(digests(path, center, radius)) == (2 * radius + 1) ** 2


def test_a_world_from_before_1_18_is_refused(data):
    message = refusal(data / "worlds/1.16-old-layout", at=(8, -6))
    assert "saved before Minecraft 1.18 (data version 2566)" in message
