"""Strategies for everything that the byte stream has a tag for."""

from dataclasses import dataclass

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst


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
