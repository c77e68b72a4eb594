"""The table of what does and does not make a difference."""

import collections
import dataclasses
import datetime
import decimal
import enum
import fractions
import functools
import struct
import threading
import types

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from pytest_goldenhash import Chunk, Keyed, digest
from pytest_goldenhash._hashing.stream.numbers import round_float
from tests.hashing.values import Entity, arrays, floats, integers, keys, names, scalars, values

Point = collections.namedtuple("Point", "x y")
Size = collections.namedtuple("Size", "x y")
Colour = enum.IntEnum("Colour", "RED GREEN")


class ArrayLike:
    def __array__(self, dtype=None, copy=None):
        return np.arange(3)


class Custom:
    def __init__(self, content):
        self.content = content

    def __goldenhash__(self):
        return self.content


@given(arrays)
def test_layout_strides_and_byte_order_make_no_difference(array):
    swapped = array.astype(array.dtype.newbyteorder())
    spaced = np.stack([array, array], axis=-1)[..., 0]
    assert digest(array) == digest(np.array(array, order="F")) == digest(swapped) == digest(spaced)


@given(integers, st.sampled_from(["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"]))
def test_an_integer_type_makes_no_difference_unless_it_changes_a_value(array, dtype):
    cast = array.astype(dtype)
    assert (digest(cast) == digest(array)) == (cast.tolist() == array.tolist())


@given(st.integers(1, 2**52 - 1), st.booleans())
def test_a_nans_sign_and_payload_make_no_difference(payload, sign):
    bits = sign << 63 | 0x7FF << 52 | payload
    assert digest(struct.unpack("<d", struct.pack("<Q", bits))[0]) == digest(float("nan"))
    array = np.array([bits, 0], np.uint64).view(np.float64)
    assert digest(array) == digest(np.array([np.nan, 0]))
    assert array.view(np.uint64)[0] == bits


@given(floats, st.data())
def test_one_float_bit_makes_a_difference(array, data):
    assume(array.size)
    array = array.astype(f"f{array.itemsize}").reshape(-1)
    other, at = array.copy(), data.draw(st.integers(0, array.size - 1))
    bits = other.view(f"u{array.itemsize}")
    bits[at] ^= bits.dtype.type(1 << data.draw(st.integers(0, 8 * array.itemsize - 1)))
    assume(not (np.isnan(array[at]) and np.isnan(other[at])))
    assert digest(array) != digest(other)


@given(integers | names, st.data())
def test_the_shape_and_any_one_element_make_a_difference(array, data):
    assert digest(array) != digest(array[None])
    assume(array.size)
    other, at = array.copy(), data.draw(st.integers(0, array.size - 1))
    other.flat[at] = "new" if array.dtype.kind == "U" else array.flat[at] == 0
    assert digest(array) != digest(other)


@given(names, st.randoms(use_true_random=False))
def test_how_a_palette_spells_the_same_names_makes_no_difference(array, random):
    palette = [*sorted(set(array.ravel().tolist())) * 2, "unused"]
    random.shuffle(palette)
    ids = [random.choice([i for i, n in enumerate(palette) if n == name]) for name in array.flat]
    keyed = Keyed(np.array(ids, np.int16).reshape(array.shape), palette)
    assert digest(keyed) == digest(array) == digest(array.astype(object))
    assert digest(Keyed(keyed.ids, np.array(palette))) == digest(array)


@given(st.dictionaries(keys, values, max_size=4), st.lists(scalars, max_size=12))
def test_key_order_member_order_and_list_against_tuple_make_no_difference(mapping, items):
    assert digest(mapping) == digest(dict(reversed(mapping.items())))
    assert digest(set(mapping)) == digest(frozenset(reversed(mapping))) == digest(mapping.keys())
    assert digest(items) == digest(tuple(items))


@given(st.lists(st.text(max_size=2), max_size=9), st.lists(st.text(max_size=2), max_size=9))
def test_lists_of_text_are_equal_only_when_they_are(one, other):
    assert (digest(one) == digest(other)) == (one == other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (np.int8(3), 3),
        (np.uint64(2**63), 2**63),
        (np.float32(0.5), 0.5),
        (np.float64(0.1), 0.1),
        (np.True_, True),
        (np.str_("a"), "a"),
        (np.complex64(1j), 1j),
        (bytearray(b"a"), b"a"),
        (collections.deque([1]), [1]),
        (collections.OrderedDict(a=1), {"a": 1}),
        (ArrayLike(), np.arange(3)),
        (Custom([1]), [1]),
        (np.array([2], np.uint8).view(bool), np.array([True])),
        (np.ma.array([1, 2], mask=[0, 1]), np.ma.array([1, 9], mask=[0, 1])),
        (
            np.ones(2, [("a", "i2"), ("b", "f4")]),
            np.ones(2, np.dtype([("a", "i8"), ("b", "f4")], align=True)),
        ),
        (pd.DataFrame({"a": np.int32([1])}), pd.DataFrame({"a": [1]}, index=[0])),
        (pd.Series(["a"]), pd.Series(["a"], dtype=object)),
    ],
)
def test_equal_content_has_one_digest(one, other):
    assert digest(one) == digest(other)


def test_different_content_never_shares_a_digest():
    table = pd.DataFrame({"a": [1, 2]})
    distinct = [
        *(None, False, True, 0, 1, 1.0, 0.0, -0.0, "1", b"1", 1 + 0j, 2**64, -(2**64), "", b""),
        *([], {}, set(), [[]], ["ab", "c"], ["a", "bc"], [1, 2], [2, 1], {1, 2}, {1: 2}, {2: 1}),
        *(np.ones(2, t) for t in ("?", "i4", "f2", "f4", "f8", "c8", "c16")),
        *(np.ones(2, t) for t in ("m8[s]", "M8[s]", "M8[D]")),
        *(np.zeros(1), -np.zeros(1), np.int8([-1]), np.uint8([255]), np.array([1, "a"], object)),
        *(np.ma.array([1, 1], mask=mask) for mask in ([0, 1], [1, 0], [0, 0])),
        *(np.ones(2, [(name, "i4")]) for name in "ab"),
        *(Point(1, 2), Size(1, 2), Entity(1, 2), Entity(2, 1), {"x": 1, "y": 2}, Colour.RED),
        *(types.SimpleNamespace(x=1, y=2), decimal.Decimal(1), fractions.Fraction(1)),
        *(datetime.date(2000, 1, 1), datetime.datetime(2000, 1, 1), datetime.timedelta(1)),
        *(table, table.rename(columns={"a": "b"}), table.set_axis([5, 6]), table.rename_axis("i")),
        *(table["a"], table["a"].rename("b"), table.to_numpy()),
        *(pd.Series([2**60 + n, None], dtype="Int64") for n in (0, 1)),
        *(pd.Series(pd.to_datetime(["2000"], utc=utc)) for utc in (False, True)),
    ]  # fmt: skip
    assert len({digest(value) for value in distinct}) == len(distinct)


def test_a_dataclass_counts_what_was_set_on_it_and_what_was_cached():
    @dataclasses.dataclass
    class Unit:
        hp: int

        @functools.cached_property
        def double(self):
            return 2 * self.hp

    units = [Unit(n) for n in range(10)]
    before = digest(units)
    assert units[3].double == 6
    assert (cached := digest(units)) != before
    units[3].poisoned = True
    assert digest(units) not in (before, cached)


def test_attributes_beside_a_containers_items_count():
    class Bag(dict):
        pass

    bag = Bag(apples=1)
    assert digest(bag) == digest({"apples": 1})
    bag.gold = 1
    before = digest(bag)
    bag.gold = 2
    assert len({before, digest(bag), digest({"apples": 1})}) == 3


def test_long_lists_give_the_bytes_of_their_items_one_by_one():
    for item in (Colour.RED, Point(1, 2.0), Keyed([0], ["a"]), np.float32(0.1), [0.123, {}]):
        items = [Entity(item, n) for n in range(9)]
        assert digest(items, decimals=2) == digest(list(map(Custom, items)), decimals=2)


@given(st.floats(), st.integers(-3, 8))
def test_a_scalar_is_rounded_as_an_array_is(number, decimals):
    rounded = round_float(number, decimals)
    assert digest(number, decimals=decimals) == digest(rounded)
    assert digest(np.array([number]), decimals=decimals) == digest(np.array([rounded]))


def test_rounding_hides_noise_and_the_sign_of_zero_but_nothing_large():
    assert digest([0.1 + 0.2, -1e-9], decimals=6) == digest([0.3, 0.0], decimals=6)
    assert digest(np.float32([-1e-9]), decimals=3) == digest(np.float32([0]), decimals=3)
    assert digest(np.array([1e308]), decimals=6) != digest(np.array([2e307]), decimals=6)
    assert digest(0.12, decimals=2) != digest(0.13, decimals=2)


def test_biomes_are_sampled_from_the_lowest_corner_and_default_to_plains():
    blocks = np.full((8, 6, 8), "stone")
    full = np.full((8, 6, 8), "never sampled", object)
    full[::4, ::4, ::4] = None
    plain = digest(Chunk(blocks))
    assert digest(Chunk(blocks, full)) == plain
    assert digest(Chunk(blocks, Keyed(np.ones((2, 2, 2), int), ["a", None]))) == plain
    assert digest(Chunk(blocks, np.full((2, 2, 2), "minecraft:plains"))) == plain
    assert digest(Chunk(blocks, min_y=1)) != plain


def test_a_palette_changed_in_place_is_seen():
    keyed = Keyed(np.zeros(3, int), ["a"])
    before = digest(keyed)
    keyed.palette[0] = "b"
    assert digest(keyed) != before


class Metres(np.ndarray):
    unit = "m"


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: {"agents": [1, 2, 3, object()]}, TypeError, r'value\["agents"\]\[3\]: .* object'),
        (lambda: [Entity(0, threading.Lock())] * 9, TypeError, r"value\[0\]\.id"),
        (lambda: print, TypeError, "call, await or list it"),
        (lambda: (n for n in ()), TypeError, "generator"),
        (lambda: {"a": map(abs, [1])}, TypeError, "map"),
        (lambda: Keyed([3], {0: "a"}), ValueError, "id 3 is not in the palette"),
        (lambda: iter([1]), TypeError, "list_iterator"),
        (lambda: functools.reduce(lambda v, _: {"k": v}, range(5000), 0), ValueError, "nested"),
        (lambda: np.zeros(2).view(Metres), TypeError, "drop its unit"),
        (lambda: Keyed([0, -1], ["a"]), ValueError, "id -1 is outside"),
        (lambda: Keyed([0, 1], ["a"]), ValueError, "id 1 is outside"),
        (lambda: Keyed([0], [7]), TypeError, r"palette\[0\]"),
        (lambda: Keyed([0.0], ["a"]), TypeError, "ids"),
        (lambda: Keyed([0], "abc"), TypeError, "palette"),
        (lambda: Chunk(np.zeros((1, 1, 1), int)), TypeError, "blocks must be a Keyed"),
        (lambda: Chunk(np.full((2, 2), "a")), ValueError, "blocks must be indexed"),
        (lambda: Chunk(np.full((8, 8, 8), "a"), np.full((3, 3, 3), "b")), ValueError, "biomes"),
    ],
)
def test_what_cannot_be_hashed_is_an_error_that_says_where(make, error, message):
    with pytest.raises(error, match=message):
        digest(make())


def test_a_palette_may_be_a_dict_and_biomes_one_map():
    ids = np.array([[-1, 10**9], [-1, -1]])
    names = digest(np.array([["a", "b"], ["a", "a"]]))
    assert digest(Keyed(ids, {-1: "a", 10**9: "b", 5: "unused"})) == names
    assert digest(Keyed(ids, {"a": -1, "b": 10**9})) == names
    blocks, flat = np.full((16, 8, 16), "stone"), np.arange(256).reshape(16, 16) % 7
    full = Keyed(flat[:, None].repeat(8, axis=1), list("abcdefg"))
    assert digest(Chunk(blocks, Keyed(flat, dict(enumerate("abcdefg"))))) == digest(
        Chunk(blocks, full)
    )
