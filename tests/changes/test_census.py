"""The census and the ground, against direct counts."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from pytest_goldenhash import Keyed
from pytest_goldenhash._changes.census import Survey, is_ground

NAMES = ["air", "stone", "log[axis=x]", "log[axis=y]", "water", "ruby_ore"]
GRIDS = arrays(np.uint8, (2, 5, 2), elements=st.integers(0, len(NAMES) - 1))


def surveyed(pairs, min_y=-3, axes=None, key=lambda n: (n, 0)):
    survey = Survey(axes)
    for n, sides in enumerate(pairs):
        # Each side has a palette of its own.
        old, new = sides[0], len(NAMES) - 1 - sides[1]
        survey.add(
            key(n), {"blocks": Keyed(old, NAMES)}, {"blocks": Keyed(new, NAMES[::-1])}, min_y
        )
    return survey


@given(st.lists(st.tuples(GRIDS, GRIDS), min_size=1, max_size=4))
def test_the_census_equals_a_direct_count_of_both_sides(pairs):
    was, now = (
        Counter(NAMES[n] for grid in side for n in grid.flat) for side in zip(*pairs, strict=True)
    )
    census = surveyed(pairs).census()
    assert {each.name: (each.was, each.now) for each in census.names} == {
        name: (was[name], now[name]) for name in NAMES if was[name] != now[name]
    }
    for each in census.blocks:
        ids = [n for n, name in enumerate(NAMES) if name.startswith(each.name)]
        levels = np.isin(pairs, ids).sum(axis=(0, 2, 4))
        assert each.by_height == tuple(zip(range(-3, 2), *levels.tolist(), strict=True))


@given(st.lists(st.tuples(GRIDS, GRIDS), min_size=1, max_size=4))
def test_the_ground_equals_a_walk_down_each_column(pairs):
    def top(column):
        return max(
            (y for y, n in enumerate(column) if NAMES[n] in ("stone", "ruby_ore")), default=-1
        )

    rises = [
        top(new[x, :, z]) - top(old[x, :, z]) for old, new in pairs for x in (0, 1) for z in (0, 1)
    ]
    ground = surveyed(pairs).ground()
    assert ground.columns == np.count_nonzero(rises)
    assert (ground.rose, ground.fell) == (max(0, *rises), -min(0, *rises))


def test_the_ground_is_followed_from_one_chunk_into_the_one_above():
    low, full, empty = np.zeros((3, 2, 4, 2), np.uint8)
    low[:, :2], full[:] = 1, 1
    ground = surveyed([(low, full), (empty, low)], None, "xyz", lambda n: (1, n, 0)).ground()
    assert (ground.columns, ground.rose, ground.fell, ground.at) == (4, 4, 0, (2, 5, 0))


def ground_between(old, new):
    """Each side is one column of names, from the bottom up."""
    sides = [(names.split() + ["air"] * 9)[:9] for names in (old, new)]
    survey = Survey(None)
    survey.add((0, 0), *({"blocks": Keyed([[[n] for n in range(9)]], side)} for side in sides), 0)
    return survey.ground()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("stone mod:grass", "stone mod:sand"),
        ("stone mod:sand", "stone mod:dry_grass"),
        ("stone mod:snow", "stone mod:gravel"),
        ("stone mod:grass", "stone"),  # It may have been a tuft.
        ("stone sand cactus", "stone sand agave"),
        ("loam agave agave", "loam cactus cactus"),
        ("loam minecraft:oak_log minecraft:oak_leaves", "loam minecraft:oak_log mod:foliage"),
    ],
)
def test_nothing_is_said_of_the_ground_where_the_names_leave_it_open(old, new):
    assert ground_between(old, new) is None


@pytest.mark.parametrize(
    ("old", "new", "rose", "fell"),
    [
        ("stone mod:grass", "stone stone mod:grass", 1, 0),
        ("stone stone stone mod:grass", "stone mod:sand", 0, 1),
        ("stone minecraft:snow", "stone minecraft:sand", 1, 0),
        ("stone mod:grass", "mod:ruby mod:grass", 0, 0),
        ("loam fern", "loam loam", 1, 0),
        ("marl loam fern", "marl marl loam fern", 1, 0),
        ("marl marl loam", "marl loam fern", 0, 1),
        ("marl cactus", "marl marl marl agave", 3, 0),
        ("marl fern", "marl sand", 1, 0),
        ("marl water", "marl loam", 1, 0),
        ("marl", "marl loam", 1, 0),
    ],
)
def test_the_ground_under_an_unclear_top_moves_as_far_as_is_sure(old, new, rose, fell):
    ground = ground_between(old, new)
    assert (ground.rose, ground.fell) == (rose, fell)


def test_a_rare_ore_ranks_above_common_blocks_and_a_new_name_above_both():
    old = np.array([1] * 900 + [5] * 4 + [0] * 96, np.uint8).reshape(10, 10, 10)
    new = np.array([1] * 880 + [5] * 2 + [4] + [0] * 117, np.uint8).reshape(10, 10, 10)
    names = [each.name for each in surveyed([(old, new)]).census().names]
    assert names == ["water", "ruby_ore", "air", "stone"]


@pytest.mark.parametrize(
    ("expected", "names"),
    [
        (True, "minecraft:grass_block[snowy=true] default:dirt_with_grass default:snowblock grass"),
        (True, "default:stone_with_coal minecraft:deepslate mod:unheard_of minecraft:sand"),
        (False, "minecraft:oak_leaves[distance=1] default:pine_needles default:jungletree air"),
        (False, "default:water_source minecraft:short_grass default:grass_3 flowers:geranium"),
    ],
)
def test_blocks_are_told_apart_by_name(expected, names):
    assert [name for name in names.split() if is_ground(name) != expected] == []
