"""All that can be reached from a value counts, by every way in."""

import array
import collections
import copy
import dataclasses
import datetime
import fractions
import functools
import pathlib
import random
import threading
import types
import uuid
import weakref
import zoneinfo

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from sortedcontainers import SortedKeyList

from pytest_goldenhash import Chunk, Keyed, digest
from pytest_goldenhash._baseline.state_hashes import hash_state
from pytest_goldenhash._hashing.encode import encode
from pytest_goldenhash._hashing.packing import pack, unpack
from pytest_goldenhash._hashing.rules import EXACT, Rules, Seen
from pytest_goldenhash._sources.layers import layers_row, split
from tests.hashing.graphs import Node

BLOCKS = np.full((1, 1, 1), "a")


class Slotted:
    __slots__ = ("__hp", "hp")


def subclass(*bases, **body):
    return type("Sub", bases, {"__module__": __name__, **body})


def put(thing, hp, name="hp"):
    object.__setattr__(thing, name, hp)
    return thing


Mob = dataclasses.make_dataclass("Mob", ["x"], bases=(Slotted,))
Spare = dataclasses.make_dataclass("Spare", ["x"], namespace={"__slots__": ("x", "hp")})
Peopled = dataclasses.make_dataclass(
    "Peopled", [("hp", int, 0)], bases=(Chunk,), frozen=True, slots=True
)
Labelled = dataclasses.make_dataclass("Labelled", ["hp"], bases=(collections.UserDict,))


def labelled(hp):
    layers = Labelled(hp)
    layers.data = {"height": 1}
    return layers


COUNTED = {
    "an inherited slot": lambda hp: put(Mob(1), hp),
    "a private slot": lambda hp: put(Mob(1), hp, "_Slotted__hp"),
    "a slot in a long list": lambda hp: [put(Spare(n), hp) for n in range(9)],
    "a slot of a list": lambda hp: put(subclass(list, __slots__=("hp",))([1]), hp),
    "a slot of a namespace": lambda hp: put(
        subclass(types.SimpleNamespace, __slots__=("hp",))(), hp
    ),
    "a field of a Chunk": lambda hp: Peopled(BLOCKS, hp=hp),
    "an attribute of a Chunk": lambda hp: put(subclass(Chunk)(BLOCKS), hp),
    "a Chunk's own content": lambda hp: subclass(Chunk, __goldenhash__=lambda _: hp)(BLOCKS),
    "an attribute of a Keyed": lambda hp: put(subclass(Keyed)([0], ["a"]), hp),
    "a Keyed in a Chunk": lambda hp: Chunk(put(subclass(Keyed)([[[0]]], ["a"]), hp)),
    "an attribute of layers": lambda hp: put(subclass(dict)(height=1), hp),
    "a field of layers": labelled,
    "a Series' labels": lambda hp: subclass(pd.Series)([1], index=[hp]),
    "a DataFrame's labels": lambda hp: subclass(pd.DataFrame)({"a": [1]}, index=[hp]),
}


def as_chunk(value, rules=EXACT, seen=None):
    seen = seen or Seen()
    return layers_row(split(value, rules, seen)[1], "native", seen)


@pytest.mark.parametrize("make", COUNTED.values(), ids=COUNTED)
def test_it_counts_as_a_value_a_state_and_a_chunk(make):
    for way_in in (digest, as_chunk, lambda value: hash_state(value).fields):
        assert way_in(make(1)) == way_in(make(1)) != way_in(make(2))


def test_a_subclass_that_adds_nothing_hashes_as_its_base():
    assert as_chunk(subclass(Chunk)(BLOCKS)) == as_chunk(Chunk(BLOCKS))
    assert digest(subclass(Keyed)([0], ["a"])) == digest(Keyed([0], ["a"]))
    assert as_chunk(put(subclass(dict)(hp=5), 5)) == as_chunk({"hp": 5})


OLDER = Rules(older=True)


class Lazy:
    @functools.cached_property
    def hp(self):
        return 0

    def attack(self):
        pass

    @classmethod
    def spawn(cls):
        pass


class Deck(collections.abc.Sequence):
    def __init__(self, cards):
        self.cards = cards

    def __len__(self):
        return len(self.cards)

    def __getitem__(self, index):
        return self.cards[index]


class Turns(Deck, collections.abc.Set):
    pass


class Headers(collections.abc.Mapping):
    """Its pairs lie outside the instance, as those of a native multi-dict do."""

    __slots__ = ()

    def __len__(self):
        return len(self.items())

    def __iter__(self):
        return (key for key, _ in self.items())

    def __getitem__(self, key):
        return dict(self.items())[key]


class FirstOfEach(dict):
    def items(self):
        return [(key, values[0]) for key, values in super().items()]


class Level:
    def __array__(self, dtype=None, copy=None):
        return np.zeros(2)


def spawned(times):
    generator = np.random.default_rng(1)
    generator.spawn(times)
    return generator


def frame(seed):
    made = pd.DataFrame({"a": [1]})
    made.attrs["seed"] = seed
    return made


def damage(amount):
    return lambda hp: hp - amount


def traced(function):
    @functools.wraps(function)
    def wrapper():
        calls.append(function())

    calls = wrapper.calls = []
    return wrapper


@traced
def on_a_module(weights=[]):  # noqa: B006
    weights.append(1)


def in_turn(items, n):
    return items[n:] + items[:n]


CachedMob = dataclasses.make_dataclass("CachedMob", ["x"], bases=(Lazy,))
Installed = type("Installed", (Deck,), {"__module__": "pluggy"})  # It lies in site-packages.
ZONES = ["UTC", "Europe/London", "Africa/Abidjan"]
# Each makes a value from 1 or 2. Older files take the two for the same.
TIGHTENED = {
    "a cached property": lambda n: put(Lazy(), n),
    "a cached property of many": lambda n: [put(Lazy(), n * i) for i in range(9)],
    "a cached property of dataclasses": lambda n: [put(CachedMob(i), n) for i in range(9)],
    "a cached property of a Chunk": lambda n: put(subclass(Chunk, Lazy)(BLOCKS), n),
    "a receiver": lambda n: [Node(units=(units := [Lazy(), Lazy()])), units[n - 1].attack],
    "a native receiver": lambda n: [random.Random(n).random],
    "a class as receiver": lambda n: [type(f"Lazy{n}", (Lazy,), {}).spawn],
    "a cell": lambda n: [damage(n)],
    "a default": lambda n: [lambda hp, amount=n: hp - amount],
    "another lambda": lambda n: [(lambda: 1, lambda: 2, lambda: 3)[n]],
    "a cached closure": lambda n: [functools.cache(damage(n))],
    "a closure in a partial": lambda n: [functools.partial(damage(n), 9)],
    "a closure as a method": lambda n: [types.MethodType(damage(n), 9)],
    "an order": lambda n: collections.OrderedDict(in_turn([("a", 1), ("b", 2)], n)),
    "an order beside attributes": lambda n: put(
        collections.OrderedDict(in_turn([("a", 1), ("b", 2)], n)), 5
    ),
    "repeated keys": lambda n: subclass(
        Headers, __slots__=(), items=lambda _: [("a", n), ("a", 0)]
    )(),
    "values that are not shown": lambda n: FirstOfEach(a=[0, n]),
    "a private attribute in a package": lambda n: put(Installed([1]), n, "_drawn"),
    "a private attribute of an array": lambda n: put(
        np.ones(2).view(subclass(np.ndarray)), n, "_hp"
    ),
    "an attribute of a UserDict": lambda n: put(collections.UserDict(a=1), n),
    "an attribute of a frame": lambda n: put(pd.DataFrame({"a": [1]}), n),
    "a private attribute of a UserDict": lambda n: put(collections.UserDict(a=1), n, "_hp"),
    "an attribute of an image": lambda n: put(Image.new("L", (1, 1)), n),
    "the width of an array's floats": lambda n: array.array("df"[n - 1], [0.5]),
    "a repeated hour": lambda n: datetime.datetime(2020, 1, 1, fold=n - 1),
    "a sorted list's key": lambda n: SortedKeyList([0], [None, abs, round][n]),
    "a maxlen": lambda n: collections.deque([1], n),
    "a default factory": lambda n: collections.defaultdict([set, int, list][n], a=1),
    "categories": lambda n: pd.Series(pd.Categorical(["a"], in_turn(["a", "b"], n), True)),
    "an index of categories": lambda n: pd.CategoricalIndex(["a"], in_turn(["a", "b"], n)),
    "attrs": frame,
    "a column's width": lambda n: pd.Series([0.5], dtype=f"Float{32 * n}"),
    "a fill value": lambda n: np.ma.array([1, 2], mask=[0, 1], fill_value=n),
    "a spawn count": spawned,
    "an image's mode": lambda n: Image.frombytes(["", "RGB", "HSV"][n], (1, 1), b"abc"),
    "a time zone": lambda n: datetime.datetime(2020, 1, 1, tzinfo=zoneinfo.ZoneInfo(ZONES[n])),
}
# Older files took these for the same only where the value held no objects.
IN_PLAIN_DATA = {
    "an ordered set": lambda n: Turns(in_turn([1, 2], n)),
    "an attribute of a mapping": lambda n: put(subclass(collections.UserDict)(a=1), n),
    "an attribute of a sequence": lambda n: put(Deck([1]), n, "_drawn"),
    "an attribute of text": lambda n: put(subclass(str)("a"), n),
    "a slot of a number": lambda n: put(subclass(float, __slots__=("hp",))(1), n),
    "an attribute of an array-like": lambda n: put(Level(), n),
}
NEWER = TIGHTENED | IN_PLAIN_DATA


def hashed(value, rules=EXACT):
    """Return the stream, and whether it is noted that older files hash the value otherwise."""
    seen = Seen()
    return encode(value, rules, seen=seen).data, bool(seen.tightened)


@pytest.mark.parametrize("make", NEWER.values(), ids=NEWER)
def test_what_older_files_left_out_counts_now(make):
    for way_in in (digest, as_chunk, lambda value: hash_state({"it": value}).fields):
        assert way_in(make(1)) == way_in(make(1)) != way_in(make(2))
    assert digest(unpack(pack(make(1)))) == digest(make(1))
    assert hashed(make(1), OLDER)[0] == hashed(make(2), OLDER)[0]
    assert as_chunk({"it": make(1)}, OLDER) == as_chunk({"it": make(2)}, OLDER)


@pytest.mark.parametrize("make", (COUNTED | NEWER).values(), ids=COUNTED | NEWER)
@pytest.mark.parametrize("beside", [None, Node()], ids=["alone", "among objects"])
def test_a_value_is_noted_as_tightened_exactly_if_its_digest_has_changed(make, beside):
    for value in ([make(1), beside], [make(2), beside]):
        (was, noted_before), (now, noted) = hashed(value, OLDER), hashed(value)
        assert noted == noted_before == (was != now)


HOLDERS = [
    lambda inner: [inner, 1],
    lambda inner: {"it": inner, "rest": np.ones(2)},
    lambda inner: Node(it=inner),
    lambda inner: {Node(it=inner), Node()},
    lambda inner: [Node(it=inner if n == 5 else n) for n in range(20)],
    Mob,
    lambda inner: put(Lazy(), inner),
    lambda inner: [put(Lazy(), inner).attack],
    lambda inner: [damage(inner)],
    lambda inner: [functools.partial(max, key=inner)],
    lambda inner: collections.OrderedDict(b=inner, a=0),
    lambda inner: collections.defaultdict(damage(inner)),
    lambda inner: collections.deque([inner], 3),
    lambda inner: put(collections.UserList([1]), inner),
    lambda inner: put(subclass(str)("a"), [inner]),
    lambda inner: put(Level(), [inner]),
    frame,
]


@given(st.sampled_from(sorted(COUNTED | NEWER)), st.lists(st.sampled_from(HOLDERS), max_size=4))
def test_one_change_at_any_depth_moves_the_digest_and_a_deep_copy_does_not(name, holders):
    def built(n):
        return functools.reduce(
            lambda inner, hold: hold([inner]), holders, (COUNTED | NEWER)[name](n)
        )

    assert digest(built(1)) != digest(built(2))
    if name not in NOT_COPIED:
        assert digest(copy.deepcopy(built(1))) == digest(built(1))


# `deepcopy` itself drops what these hold, or cannot copy them.
NOT_COPIED = {
    "a slot of a namespace",
    "an attribute of a frame",
    "a private attribute of an array",
    "an attribute of an image",
    "values that are not shown",
}


def test_a_value_that_lost_nothing_has_the_digest_that_it_had():
    whole = [
        *(collections.UserDict(a=1), collections.UserList([1]), collections.UserString("a")),
        *(collections.Counter("a"), collections.OrderedDict(a=1), collections.deque([1])),
        *(fractions.Fraction(1, 2), pathlib.Path("a"), uuid.UUID(int=1), np.ma.array([1], "i1")),
        *(pd.DataFrame({"a": [1]}), subclass(pd.Series)([1]), Image.new("L", (1, 1)), Mob(1)),
        *(pd.Series(["b", "a"], dtype="category"), pd.Series([1.5], dtype="Float64")),
        *(collections.namedtuple("P", "x")(1), range(2), Deck([1]), Deck((1, 2)), Turns([1])),
        *(len, digest, Lazy.attack, Lazy.spawn, dict.fromkeys, on_a_module, lambda: 0),
        *(random.random, np.random.rand, functools.partial(max, 1), weakref.WeakSet()),
        *(Lazy(), np.random.default_rng(1), random.Random(1), np.ma.masked, np.rec.array([(1, 2)])),
    ]
    for value in whole:
        for holder in ([value], [value, Node()]):
            assert hashed(holder) == (hashed(holder, OLDER)[0], False), value


def test_what_lies_on_a_module_counts_by_name():
    def state():
        return digest(Node(python=random._inst, numpy=np.random.mtrand._rand, call=on_a_module))

    before = state()
    random.random(), np.random.rand(), on_a_module()
    assert state() == before


def test_a_function_may_refer_to_itself():
    def countdown(start):
        def again():
            return start and again()

        return [again]

    assert digest(countdown(1)) == digest(countdown(1)) != digest(countdown(2))


def test_a_lock_in_a_closure_is_refused_with_an_exclude_that_works():
    with pytest.raises(TypeError, match=r'exclude=\["sword.amount"\]'):
        digest({"sword": damage(threading.Lock())})
    assert digest({"sword": damage(threading.Lock())}, exclude=["sword.amount"])


def test_an_excluded_key_is_left_out_of_the_order_too():
    one, other = (collections.OrderedDict(in_turn([("t", n), ("a", 1)], n), b=2) for n in (1, 2))
    assert digest(one, exclude=["t"]) == digest(other, exclude=["t"])
    assert list(hash_state(one).fields) == ["%23order", "a", "b", "t"]


def test_optional_layers_are_left_out_of_older_files():
    chunk = put(subclass(Chunk, optional_layers=("hp",))(BLOCKS), 5)
    seen = Seen()
    assert as_chunk(chunk, OLDER, seen) == as_chunk(Chunk(BLOCKS)) != as_chunk(chunk)
    assert seen.tightened == {"hp"}
