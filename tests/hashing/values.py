"""Strategies for everything that the byte stream has a tag for."""

import enum
import math
from collections import deque, namedtuple
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pandas as pd
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst

from pytest_goldenhash import Chunk


@dataclass
class Entity:
    position: object
    id: object


shapes = npst.array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=5)
integers = npst.arrays(npst.integer_dtypes() | npst.unsigned_integer_dtypes(), shapes)
floats = npst.arrays(npst.floating_dtypes(), shapes)
names = npst.arrays("U3", shapes, elements=st.sampled_from(["air", "a", "", "é", "b\nc"]))
arrays = integers | floats | names | npst.arrays(np.bool_, shapes)
keys = st.none() | st.booleans() | st.integers() | st.text(max_size=4) | st.binary(max_size=4)
scalars = keys | st.floats() | st.integers(-(2**70), 2**70)
# Long lists of one build take the encoder's bulk path.
columns = st.sampled_from([st.floats(), st.integers(), st.text(max_size=2), st.booleans(), scalars])
bulk = columns.flatmap(
    lambda cell: (
        st.lists(cell, min_size=8, max_size=10)
        | st.lists(st.builds(Entity, st.tuples(cell, cell), cell), min_size=8, max_size=10)
        | st.dictionaries(st.integers(), cell, min_size=8, max_size=10)
    )
)
values = st.recursive(
    scalars | arrays | bulk | st.frozensets(keys, max_size=3),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(keys, inner, max_size=3)
        | st.builds(Entity, inner, inner)
    ),
    max_leaves=6,
)


@dataclass(eq=False)
class Token:
    """It hashes by its address, so it can be a member or a key whatever it holds."""

    held: object


class Stands:
    def __init__(self, content):
        self.content = content

    def __goldenhash__(self):
        return self.content


Pair = namedtuple("Pair", "a b")
Mood = enum.Enum("Mood", "CALM ANGRY")
_others = st.one_of(
    *(st.complex_numbers(), st.fractions(), st.decimals(), st.datetimes(), st.timedeltas()),
    *(st.uuids(), st.sampled_from(Mood), st.builds(np.ma.masked_less, integers, st.just(0))),
    npst.arrays(npst.datetime64_dtypes() | npst.complex_number_dtypes() | st.just("S2"), shapes),
    npst.arrays([("x", "i2"), ("y", "f4")], shapes),
    st.builds(pd.Series, st.lists(st.floats() | st.text(max_size=1), max_size=3)),
    st.builds(lambda cells: pd.DataFrame({"a": cells}), st.lists(st.integers(0, 2), max_size=3)),
    st.builds(Chunk, st.just(np.full((1, 2, 1), "a")), min_y=st.integers(-9, 9)),
)


def _containers(inner):
    members = st.builds(Token, inner)
    members |= st.builds(Stands, inner) | st.builds(Pair, st.sampled_from([1, 1.0, True]), members)
    return st.one_of(
        st.lists(members, max_size=3).map(set),
        st.lists(st.tuples(members, inner), max_size=3).map(dict),
        st.lists(inner, max_size=3).map(deque),
        st.builds(SimpleNamespace, a=inner),
    )


# Everything that `digest` takes, beyond what the second implementation knows.
everything = st.recursive(
    st.sampled_from([1, 1.0, True, math.nan]) | values | _others, _containers, max_leaves=6
)
