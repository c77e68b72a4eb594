import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from nbtlib import Byte, Compound, Int, IntArray, List, LongArray, String

from tests.sources.saved.worlds import (
    chunk,
    first_block,
    names,
    read,
    refusal,
    section,
    to_bytes,
    write_chunks,
    write_filled,
    write_payloads,
)

TWO = ("minecraft:air", "minecraft:stone")


@settings(max_examples=15, deadline=None)
@given(blocks=st.integers(1, 600), biomes=st.integers(1, 64))
@example(blocks=16, biomes=2)
@example(blocks=17, biomes=3)
@example(blocks=256, biomes=8)
@example(blocks=257, biomes=9)
@example(blocks=4096, biomes=64)
def test_every_cell_comes_back_at_its_place(tmp_path_factory, blocks, biomes):
    rng = np.random.default_rng([blocks, biomes])
    at, biomes_at = rng.integers(blocks, size=4096), rng.integers(biomes, size=64)
    palette = [f"pack:n{i}" for i in range(4096)]
    upper = section(-1, palette[:blocks], at, palette[:biomes], biomes_at)
    stored = chunk(sections=[upper, section(-2, ["pack:n0"])], lowest=-2)

    got = read(write_chunks(tmp_path_factory.mktemp("world"), stored))

    assert got.min_y == -32
    for layer, indices, side in ((got.blocks, at, 16), (got.biomes, biomes_at, 4)):
        x, y, z = np.indices((side, side, side))
        expected = np.array(palette)[indices[(y * side + z) * side + x]]
        assert np.array_equal(names(layer)[:, side:], expected)
    assert set(names(got.blocks)[:, :16].flat) == {"pack:n0"}


@pytest.mark.parametrize(
    ("stored", "spelled"),
    [
        ("minecraft:stone", "minecraft:stone"),
        ("stone", "minecraft:stone"),
        ("minecraft:vine[up=true,east=false]", "minecraft:vine[east=false,up=true]"),
        ("mod:pipe[a1=x,a=y]", "mod:pipe[a=y,a1=x]"),
    ],
)
def test_blocks_are_spelled_as_iris_spells_them(tmp_path, stored, spelled):
    assert first_block(write_filled(tmp_path, stored)) == spelled


def test_sections_outside_the_world_are_left_out(tmp_path):
    sections = [section(-2), Compound(Y=Byte(-1)), section(0), section(1), Compound(Y=Byte(2))]
    got = read(write_chunks(tmp_path, chunk(sections=sections)))
    assert (got.min_y, got.blocks.ids.shape, got.biomes.ids.shape) == (0, (16, 32, 16), (4, 8, 4))


@pytest.mark.parametrize(("version", "status"), [(2860, "full"), (5005, "minecraft:full")])
def test_the_first_and_last_known_versions_are_read(tmp_path, version, status):
    write_chunks(tmp_path, chunk(version=version, status=status))
    assert first_block(tmp_path) == "minecraft:stone"


def tall():
    return List([Compound(section(0), Y=Int(y)) for y in range(257)])


@pytest.mark.parametrize(
    ("where", "value", "message"),
    [
        ("DataVersion", Int(2859), "before Minecraft 1.18 (data version 2859)"),
        ("DataVersion", Int(5128), "Minecraft 26.4 or later"),
        ("DataVersion", None, "DataVersion tag is missing"),
        ("Status", String("minecraft:features"), "its status is 'minecraft:features'"),
        ("Status", None, "Status tag is missing"),
        ("xPos", Int(32), "wrong coordinates: it says that it is (32,0)"),
        ("zPos", Int(-1), "wrong coordinates: it says that it is (0,-1)"),
        ("yPos", String("0"), "yPos tag is of the wrong type"),
        ("sections", List([]), "section 0 is missing"),
        ("sections", tall(), "limit of 256 sections"),
        ("sections.0", None, "section 0 is missing"),
        ("sections.1", None, "section 1 is missing"),
        ("sections.1.Y", Byte(0), "section 0 twice"),
        ("sections.2.block_states", None, "block_states tag is missing"),
        ("sections.2.biomes", None, "biomes tag is missing"),
        ("sections.0.biomes.palette", List([Int(1)]), "a biome is not a name"),
        ("sections.0.block_states.palette", List([]), "empty palette"),
        ("sections.0.block_states.palette", List([String("stone")]), "Name tag is missing"),
        ("sections.0.block_states.palette.0.Name", String("a\nb"), "not a lower-case id"),
        ("sections.0.block_states.palette.0.Properties", Compound(a=Int(1)), "are not text"),
        ("sections.0.block_states.palette.0.Properties", Compound(a=String("1,b=2")), "one lower"),
        ("sections.0.block_states.data", None, "data tag is missing"),
        ("sections.0.block_states.data", LongArray([0] * 255), "not of the length"),
        ("sections.0.block_states.data", LongArray([0] * 342), "not of the length"),
        ("sections.0.block_states.data", IntArray([0] * 256), "not of the length"),
        ("sections.0.block_states.data", LongArray([2] * 256), "past the end of its palette"),
    ],
    ids=lambda value: value if type(value) is str else "",
)
def test_a_chunk_that_is_not_whole_is_refused_with_the_reason(tmp_path, where, value, message):
    parent = root = chunk(sections=[section(y, TWO) for y in range(3)])
    *steps, last = (int(step) if step.isdigit() else step for step in where.split("."))
    for step in steps:
        parent = parent[step]
    if value is None:
        del parent[last]
    else:
        parent[last] = value
    write_payloads(tmp_path, {(0, 0): to_bytes(root)}, scheme=3)
    assert message in refusal(tmp_path)


@pytest.mark.parametrize(
    ("root", "message"),
    [
        (Compound(Level=Compound()), "before Minecraft 1.9"),
        (Compound(DataVersion=Int(3953), Entities=List([])), "not entities or poi"),
    ],
)
def test_other_kinds_of_region_are_named(tmp_path, root, message):
    assert message in refusal(write_payloads(tmp_path, {(0, 0): to_bytes(root)}, scheme=3))
