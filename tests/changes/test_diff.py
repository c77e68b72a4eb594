import numpy as np
import pytest
from hypothesis import given

from pytest_goldenhash import Keyed, digest
from pytest_goldenhash._changes.diff import Diff
from pytest_goldenhash._changes.dump import dump_value
from pytest_goldenhash._changes.walk import unequal
from pytest_goldenhash._hashing.packing import pack, unpack
from pytest_goldenhash._report.change_lines import diff_lines
from tests.hashing.values import everything


def words(old, new):
    diff = Diff()
    diff.add_state("value", unpack(pack(old)), unpack(pack(new)))
    return "\n".join(text for _, text in diff_lines(diff))


@given(everything, everything)
def test_a_diff_is_empty_exactly_when_the_digests_are_equal(old, new):
    assert words(old, old) == ""
    assert (words(old, new) == "") == (digest(old) == digest(new))
    assert all("\n" not in line for line in dump_value("value", unpack(pack(old))))


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (np.uint16([11, 900]), np.uint16([1, 900]), "largest difference 10, relative 0.909"),
        (np.uint64([2**64 - 1]), np.int64([-1]), "largest difference 18446744073709551616"),
        (np.float32([1]), np.nextafter(np.float32([1]), 2), "only the last bits differ"),
        (np.zeros(1), -np.zeros(1), "value[0]: 0.0 -> -0.0"),
        (np.array([np.nan, 1]), np.array([np.nan, np.nan]), "value[1]: 1.0 -> nan"),
        (np.zeros(2), np.zeros(3), "float64 of shape (2,) -> float64 of shape (3,)"),
        ({"a": [1]}, {"a": [1, "x"]}, "a[1]: (absent) -> 'x'"),
        ({"a b": {1, 2}}, {"a b": {1}}, "value['a b']: 2 -> (absent)"),
        (1, 1.0, "value: 1 -> 1.0"),
        (1, 10**400, "value: 1 -> 0x"),
    ],
)
def test_changes_are_spelled_truthfully(old, new, expected):
    assert expected in words(old, new)


def test_a_real_difference_is_not_called_noise():
    assert "noise" not in words([1.0, 2.0], [np.nextafter(1, 2), 2.001])
    assert "noise" not in words([1.0, "a"], [np.nextafter(1, 2), "b"])


def test_blocks_are_counted_boxed_and_placed_in_world_coordinates():
    palette = ["minecraft:stone", "minecraft:iron_ore"]
    before, after = np.zeros((2, 16, 8, 16), int)
    after[1:3, 2:5, 7] = 1
    old = {"blocks": Keyed(before, palette), "biomes": Keyed(before[:4, :2, :4], ["a", "b"])}
    new = {
        "blocks": Keyed(after, palette),
        "biomes": Keyed(np.eye(32, dtype=int)[-1].reshape(4, 2, 4), ["a", "b"]),
    }
    diff = Diff()
    for key in [(0, 0), (-1, 2)]:
        diff.add_chunk(key, old, new, -64)
    lines = [text for _, text in diff_lines(diff)]
    assert "blocks: 12 cells within (-15,-62,7) to (2,-60,39)" in lines
    assert "  stone -> iron_ore: 12" in lines
    assert "biome (12,-60,12)  a -> b" in lines


def test_a_stacked_chunk_that_gives_no_height_has_no_change_of_height():
    old, new = ({"blocks": Keyed(np.full((2, 2, 2), n), ["a", "b"]), "min_y": 0} for n in (0, 1))
    diff = Diff()
    diff.add_chunk((0, 3, 0), old, new, 6)
    assert (list(diff.layers), diff.sample[0].at) == (["blocks"], (0, 6, 0))


def test_every_cell_differs_when_numbers_become_names():
    ids = np.zeros((2, 3), np.uint8)
    assert unequal(ids, Keyed(ids, ["stone"])).tolist() == [[True] * 3] * 2
