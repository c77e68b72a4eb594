import math
from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from pytest_goldenhash import Keyed
from pytest_goldenhash._hashing.rules import EXACT
from pytest_goldenhash._sources.holdings.holding import Kind, holding_of

NAMES = ["air", "dirt", "grass", "sand"]


def traits(kind, **grids):
    layers = {name: (Keyed(ids, NAMES), EXACT) for name, ids in grids.items()}
    found = holding_of(layers, names_only=False).amounts
    return {trait[3:]: amount for trait, amount in found.items() if trait[0] is kind}


@given(
    arrays(np.uint8, array_shapes(min_dims=3, max_dims=3, min_side=2), elements=st.integers(0, 3))
)
def test_a_name_has_a_patch_for_each_corner_or_for_every_twelve_cells(ids):
    flat, steps = ids.ravel().tolist(), (ids[0].size, ids[0, 0].size)
    corners = Counter(
        cell
        for at, cell in enumerate(flat)
        if (at == 0 or cell != flat[at - 1]) and all(cell != flat[at - step] for step in steps)
    )
    assert traits(Kind.NAME, blocks=ids) == {
        (NAMES[cell], None): max(corners[cell], math.ceil(cells / 12))
        for cell, cells in Counter(flat).items()
    }


def test_what_lies_on_what_counts_only_where_there_are_no_biomes():
    blocks = np.array([[[1, 3], [2, 2]]])
    assert traits(Kind.STACK, blocks=blocks) == {("grass", "dirt"): 1}
    assert traits(Kind.STACK, blocks=blocks, biomes=np.zeros((1, 1, 1), int)) == {}
