import enum
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import pytest
from hypothesis import assume, given

from pytest_goldenhash import Chunk, Keyed, digest, saved_world
from pytest_goldenhash._check.cover.candidates import search
from pytest_goldenhash._hashing.rules import EXACT, Seen
from pytest_goldenhash._sources.aborting import Aborted
from pytest_goldenhash._sources.holdings.holding import Kind, holding_of
from tests import sources_of
from tests.cover.patchwork import BIOMES, Patchwork, roll
from tests.hashing.values import everything
from tests.sources.saved.worlds import chunk, section, write_chunks


def searched(source, recorded=()):
    return search(source, recorded, lambda done, total: None)


def seeds_of(function, **options):
    source = sources_of.function(function, **options)
    return [source.extent.seeds[index] for (index,) in searched(source).keys]


def test_a_few_chunks_hold_every_biome_that_the_candidates_have():
    found = searched(sources_of.world(Patchwork, cover=12))
    assert (len(found.keys), found.candidates) == (12, 384)
    assert {Patchwork(1337).biome(*key) for key in found.keys} == set(BIOMES)
    assert max(abs(at) for key in found.keys for at in key) in range(500, 1001)


def test_the_candidates_are_fixed_by_the_seed_for_good():
    first = sources_of.world(Patchwork, cover=1).candidates()[:2]
    assert first == [(-206, -275), (-994, 556)]
    assert first != sources_of.world(Patchwork, cover=1, seed=1).candidates()[:2]


def test_any_number_of_threads_or_processes_chooses_the_same_keys():
    with ThreadPoolExecutor(3) as executor:
        ways = [{}, {"threads": 4}, {"processes": 2}, {"executor": executor}]
        found = {searched(sources_of.world(Patchwork, cover=8, **way)).keys for way in ways}
    assert len(found) == 1


@pytest.mark.parametrize(
    ("options", "candidates"),
    [
        ({"radius": 1, "center": (50, 50)}, 9),
        ({"radius": 6}, 128),
        ({"chunks": [(x, 1, 7) for x in range(70)]}, 70),
    ],
)
def test_the_candidates_are_the_given_chunks_or_lie_within_the_radius(options, candidates):
    source = sources_of.world(lambda seed: lambda *key: list(key), cover=4, **options)
    found = searched(source)
    assert (found.candidates, len(found.keys)) == (candidates, 4)
    assert all(key in source.extent.pool for key in found.keys)


def test_a_saved_world_offers_its_finished_chunks(tmp_path):
    odd = chunk(-40, 70, [section(0, ["stone", "ruby"], at=[0] * 4095 + [1])])
    write_chunks(tmp_path, odd)
    write_chunks(tmp_path, *(chunk(x, 0) for x in range(9)))
    found = searched(sources_of.world(saved_world(tmp_path), cover=2), recorded=[(30, 30)])
    assert (found.candidates, len(found.keys), found.keys[0]) == (10, 2, (-40, 70))
    with pytest.raises(Aborted, match="no finished chunk within 5 chunks of"):
        searched(sources_of.world(saved_world(tmp_path), cover=2, center=(99, 99), radius=5))


def test_a_rare_line_is_chosen_though_its_output_looks_like_any_other():
    def loot(seed):
        gold = 1000 + seed % 2
        if seed == 41:
            gold += 1
        return {"gold": gold}

    tracer = sys.gettrace()
    assert 41 in seeds_of(loot, cover=3)
    assert sys.gettrace() is tracer


@cache
def scale(region):
    if region % 7 == 3:
        return 1.01
    return 1


def scaled(seed):
    return lambda cx, cz: {"height": 1.5 * scale(cx // 50)}


def test_a_line_that_a_cache_hides_is_chosen_for_with_any_workers():
    found = set()
    for way in ({"processes": 2}, {}):
        scale.cache_clear()
        found.add(searched(sources_of.world(scaled, cover=3, **way)).keys)
    (keys,) = found
    assert {scale(cx // 50) for cx, _ in keys} == {1, 1.01}


class Boss(enum.Enum):
    OGRE, LICH = 1, 2


@dataclass
class Room:
    kind: object


@pytest.mark.parametrize(
    ("usual", "rare"),
    [
        ("hall", "vault"),
        (Boss.OGRE, Boss.LICH),
        (Room("hall"), Room("vault")),
        ({"sword": 1}, {"sword": 1, "wand": 1}),
        (False, True),
        (np.array([[1, 2]]), np.array([[1, 77]])),
        ("#..#\n#..#", "#.$#\n#..#"),
        (["#..#", "#..#"], ["#.$#", "#..#"]),
        (["sand", "sand"], ["sand", "dans"]),
        (np.array([0.5, 1.0]), np.array([0.5, 9.0])),
    ],
)
def test_a_rare_thing_is_chosen_and_ids_distract_nothing(usual, rare):
    things = {23: rare}
    chosen = seeds_of(lambda seed: {"id": f"map-{seed}", "it": things.get(seed, usual)}, cover=2)
    assert 23 in chosen


def test_what_is_excluded_is_not_chosen_for():
    def level(seed):
        return {"debug": ["a", "b", "c"][seed % 3], "kind": ["hall", "vault"][seed == 30]}

    source = sources_of.function(level, cover=2, exclude=["debug"])
    assert searched(source).seen == {"value.kind": ("hall", "vault")}


def test_no_secret_or_constant_text_is_listed(monkeypatch):
    def level(seed):
        return {"api_key": ["ab", "cd"][seed % 2], "url": "db://me:pw@host", "on": "xy"[seed % 2]}

    assert searched(sources_of.function(level, cover=1)).seen == {"value.on": ("x", "y")}


def amounts(kind, blocks, biomes):
    layers = {
        "blocks": (Keyed(blocks, ["stone", "ruby[lit=true]"]), EXACT),
        "biomes": (Keyed(biomes, ["plains", "desert"]), EXACT),
    }
    found = holding_of(layers, Seen(), names_only=False).amounts
    return {trait[3:]: amount for trait, amount in found.items() if trait[0] is kind}


def test_a_pair_is_a_block_within_a_biome_and_not_beside_it_or_on_its_border():
    blocks = np.zeros((16, 4, 4), np.uint8)
    blocks[[5, 9, 13], 1, 1] = 1  # The first may lie past the border, and the last past another.
    pairs = amounts(Kind.PAIR, blocks, [[[0]], [[0]], [[1]], [[1]]])
    assert pairs.keys() == {("stone", "plains"), ("stone", "desert"), ("ruby", "desert")}
    assert pairs["ruby", "desert"] == 1


def test_a_world_with_no_biomes_is_chosen_from_by_what_lies_on_what():
    def generate(cx, cz):
        layers = [3, 1, 2, 0] if cx != 23 else [1, 3, 2, 0]
        return Chunk(Keyed(np.reshape(layers, (1, 4, 1)), ["air", "dirt", "grass", "sand"]))

    source = sources_of.world(lambda seed: generate, cover=2, chunks=[(x, 0) for x in range(50)])
    assert (23, 0) in searched(source).keys


def test_a_vein_counts_once_and_a_layer_many_times():
    blocks = np.zeros((8, 8, 8), np.uint8)
    blocks[1:3, 1:3, 1:3] = blocks[5, 2:7, 5] = 1
    counts = amounts(Kind.NAME, blocks, [[[0]]])
    assert (counts["ruby", None], counts["stone", None] > 30) == (2, True)


def meadows(seed):
    """A world with few meadows, each of 400 chunks, in which one chunk in five has a poppy."""

    def generate(cx, cz):
        is_meadow = roll(seed, cx // 20, cz // 20) < 12
        top = "poppy" if is_meadow and roll(cx, cz) < 200 else "grass"
        return Chunk([[["stone"], [top]]], [[["meadow" if is_meadow else "plains"]]])

    return generate


def test_what_no_candidate_has_is_found_near_one_and_a_later_capture_keeps_it():
    def tops(seed, keys):
        return {meadows(seed)(*key).blocks[0][1][0] for key in keys}

    found_nearby = 0
    for seed in range(12):
        source = sources_of.world(meadows, cover=4, seed=seed)
        keys = searched(source).keys
        found_nearby += "poppy" in tops(seed, keys) - tops(seed, source.candidates())
        assert searched(source, keys).keys == keys
    assert found_nearby >= 2


def test_nearby_chunks_stay_within_the_radius():
    def generate(cx, cz):
        assert max(abs(cx), abs(cz)) <= 6
        return Chunk([[[f"block_{cx}_{cz}"]]])

    assert searched(sources_of.world(lambda seed: generate, cover=2, radius=6)).nearby > 0


@given(everything)
def test_whatever_can_be_hashed_can_be_searched(value):
    try:
        digest(value)
    except (TypeError, ValueError):
        assume(False)
    found = holding_of({"value": (value, EXACT)}, Seen(), names_only=False)
    assert all(isinstance(name, str) for names in found.words.values() for name in names)
    assert found == holding_of({"value": (value, EXACT)}, Seen(), names_only=False)


def test_a_search_says_whether_it_was_still_finding_names():
    def endless(seed):
        return lambda cx, cz: Chunk([[[f"block_{cx}"]]])

    assert searched(sources_of.world(endless, cover=2)).late_names == 16
    plain = partial(Patchwork, biomes={"plains": BIOMES["plains"]})
    assert searched(sources_of.world(plain, cover=2)).late_names == 0


def test_a_search_keeps_no_content():
    def large(seed):
        return lambda cx, cz: np.full(1 << 17, cx / 7)

    tracemalloc.start()
    searched(sources_of.world(large, cover=4))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 << 20  # The candidates come to 64 MiB.


def test_a_candidate_that_raises_is_named_with_the_way_to_limit_them():
    with pytest.raises(Aborted, match=r"chunk \(.*IndexError.*radius= or chunks= can limit"):
        searched(sources_of.world(lambda seed: lambda cx, cz: [1][cx], cover=1))


@pytest.mark.parametrize("cover", [0, -1, 5000, 1.5, True, "64"])
def test_a_wrong_cover_is_refused(cover):
    with pytest.raises((TypeError, ValueError), match="cover must"):
        sources_of.world(Patchwork, cover=cover)


def test_a_number_of_seeds_means_the_first_so_many():
    assert sources_of.function(str, seeds=3).extent.seeds == (0, 1, 2)
    for wrong in (0, True, 10_001):
        with pytest.raises((TypeError, ValueError), match="seeds"):
            sources_of.function(str, seeds=wrong)
