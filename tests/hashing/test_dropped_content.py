"""What the manual says counts does count by every way in, and the rest is warned of."""

import collections
import dataclasses
import fractions
import pathlib
import types
import uuid

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from pytest_goldenhash import Chunk, Keyed, digest
from pytest_goldenhash._baseline.states import hash_state
from pytest_goldenhash._hashing.encode import encode
from pytest_goldenhash._hashing.rules import EXACT, Seen
from pytest_goldenhash._sources.layers import layers_row, split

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


def as_chunk(value, omitted=None):
    seen = Seen(True, set() if omitted is None else omitted)
    return layers_row(split(value, EXACT, seen)[1], "native", seen)


@pytest.mark.parametrize("make", COUNTED.values(), ids=COUNTED)
def test_it_counts_as_a_value_a_state_and_a_chunk(make):
    for way_in in (digest, as_chunk, lambda value: hash_state(value).fields):
        assert way_in(make(1)) == way_in(make(1)) != way_in(make(2))


def test_a_subclass_that_adds_nothing_hashes_as_its_base():
    assert as_chunk(subclass(Chunk)(BLOCKS)) == as_chunk(Chunk(BLOCKS))
    assert digest(subclass(Keyed)([0], ["a"])) == digest(Keyed([0], ["a"]))
    assert as_chunk(put(subclass(dict)(hp=5), 5)) == as_chunk({"hp": 5})


@pytest.mark.parametrize(
    ("value", "plain", "warning"),
    [
        (collections.OrderedDict(a=1, b=2), {"b": 2, "a": 1}, "the order of OrderedDict"),
        (put(subclass(collections.UserDict)(a=1), 5), {"a": 1}, "the attribute hp of Sub"),
        (put(subclass(collections.UserList)([1]), 5, "_hp"), [1], "the attribute _hp of Sub"),
        (put(subclass(str)("a"), 5), "a", "the attribute hp of Sub"),
        (put(subclass(float, __slots__=("hp",))(1), 5), 1.0, "the attribute hp of Sub"),
        (put(np.ones(2).view(subclass(np.ndarray)), 5), np.ones(2), "the attribute hp of Sub"),
    ],
)
def test_what_the_released_rules_leave_out_keeps_its_digest_and_is_named(value, plain, warning):
    as_value, as_layers = set(), set()
    assert encode(value, seen=Seen(True, as_value)).data == encode(plain).data
    assert as_chunk(value, as_layers) == as_chunk(plain)
    (text,) = as_value
    assert (warning in text, "to count" in text, as_layers) == (True, True, as_value)


def test_nothing_is_said_of_objects_that_lose_nothing():
    omitted = set()
    whole = [
        *(collections.UserDict(a=1), collections.UserList([1])),
        *(collections.Counter("a"), collections.defaultdict(list), collections.OrderedDict(a=1)),
        *(fractions.Fraction(1, 2), pathlib.Path("a"), uuid.UUID(int=1), np.ma.array([1])),
        *(pd.DataFrame({"a": [1]}), subclass(pd.Series)([1]), Image.new("L", (1, 1)), Mob(1)),
        *(collections.namedtuple("P", "x")(1), range(2)),
    ]
    encode(whole, seen=Seen(True, omitted))
    assert omitted == set()


def test_a_capture_warns_once_from_wherever_the_chunks_are_made(project):
    project.tests("""
        from collections import OrderedDict
        def test_it(goldenhash):
            make = lambda seed: lambda x, z: {"mobs": OrderedDict(a=x, b=z)}
            goldenhash.check_world(make, radius=1, processes=1)
    """)
    assert project.capture().out.count("the order of OrderedDict is not checked") == 1
    assert "OrderedDict" not in project.run().out
