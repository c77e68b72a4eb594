"""Both halves of the promise: under atol always passes, and over 1,024 times that always fails."""

import math
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_goldenhash._check import sources
from pytest_goldenhash._hashing.floats.buckets import USUAL_EDGE
from pytest_goldenhash._hashing.packing import unpack
from pytest_goldenhash._sources.scan import scan
from pytest_goldenhash._sources.source import Aborted
from tests.hashing.graphs import Node

atols = st.sampled_from([1e-12, 2.0**-20, 2.0**-20 * 1.0001, 2.0**-20 * 0.9999, 1e-3, 0.3, 7.0])
widths = st.sampled_from([np.float16, np.float32, np.float64])


def as_function(value, atol):
    return sources.function(lambda seed: value, atol=atol)


def as_world(value, atol):
    return sources.world(lambda seed: lambda x, z: value, radius=0, atol=atol)


def passes(old, new, atol, kind=as_function):
    baseline = scan(kind(old, atol), "a").baseline
    return scan(kind(new, atol).knowing(baseline), "a").baseline.rows == baseline.rows


@st.composite
def beside_edges(draw):
    """Values on, and one float either side of, the borders and middles of slots."""
    atol, width = draw(atols), draw(widths)
    unit = 2.0 ** math.ceil(math.log2(atol))
    rng = np.random.default_rng(draw(st.integers(0, 9999)))
    size = draw(st.sampled_from([1, 7, 254, 255, 256, 600]))
    every_slot = 2 * (USUAL_EDGE + np.arange(size)) + rng.integers(0, 3, size)
    units = draw(st.sampled_from([every_slot, -every_slot, rng.integers(-9000, 9000, size)]))
    with np.errstate(all="ignore"):
        values = ((units + draw(st.sampled_from([0, 2**30, 2**53 - 512]))) * unit).astype(width)
        towards = rng.choice([-np.inf, np.inf], size).astype(width)
        return np.where(rng.random(size) < 0.5, values, np.nextafter(values, towards)), atol, rng


@given(beside_edges(), st.sampled_from([as_function, as_world]))
def test_a_difference_under_atol_passes(drawn, kind):
    values, atol, rng = drawn
    with np.errstate(all="ignore"):
        shift = rng.choice([-1, 1], len(values)) * np.nextafter(atol, 0)
        moved = (values.astype(np.float64) + shift).astype(values.dtype)
        for _ in range(2):  # Rounding may have carried one too far.
            near = np.abs(moved.astype(np.longdouble) - values) < atol
            moved = np.where(near, moved, np.nextafter(moved, values))
    assert passes(values, np.where(near, moved, values), atol, kind)


@given(beside_edges(), st.sampled_from([-1, 1]), st.sampled_from([1, 1.5, 2, 512]))
def test_one_value_over_1024_atol_away_fails(drawn, sign, times):
    values, atol, rng = drawn
    moved, at = values.copy(), rng.integers(len(values))
    with np.errstate(all="ignore"):
        moved[at] = float(values[at]) + sign * times * 1024 * atol
        moved[at] = np.nextafter(moved[at], values.dtype.type(sign * np.inf))
    moved[at] = moved[at] if np.isfinite(values[at]) else 0
    assert not passes(values, moved, atol)
    assert not passes(values.tolist(), moved.tolist(), atol)


def test_a_large_array_holds_both_halves_in_any_layout():
    values = np.random.default_rng(0).normal(0, 50, (300, 400))
    assert passes(values, np.asfortranarray(values + 9e-7), 1e-6)
    moved = values.copy()
    moved[-1, -1] += 1024e-6
    assert not passes(values, moved, 1e-6)


def game(noise, hp=1.5):
    chance = random.Random(noise)

    def noisy(value):
        return value + noise * chance.uniform(-1, 1)

    units = [Node(at=(noisy(n / 7), noisy(0)), path=[noisy(0)] * 20) for n in range(30)]
    herd = {Node(x=noisy(n / 3), hp=noisy(hp), target=units[n]) for n in range(9)}
    dust = {Node(x=noisy(n / 3)) for n in range(9)}
    return Node(units=units, herd=herd, dust=dust, wave=complex(noisy(1), 2), seen={"a": noisy(3)})


@pytest.mark.parametrize("kind", [as_function, as_world])
def test_floats_are_reached_anywhere_in_objects_and_packed_content_is_recognised(kind):
    assert passes(game(0), game(1e-7), 1e-6, kind)
    assert not passes(game(0), game(0, hp=1.51), 1e-6, kind)
    source = kind(game(0), 1e-6)
    scanned = scan(source, "a", keep_all=True)
    ((key, packed),) = scanned.contents.items()
    assert source.gives_row(unpack(packed), scanned.baseline, key)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        *((1, 2), (1, 1.0), ("a", "b"), (np.float32([1]), np.float64([1]))),
        *(
            (math.nan, 0.0),
            (math.inf, -math.inf),
            (math.inf, 1e308),
            (1e300, math.nextafter(1e300, 0)),
        ),
        *(([math.nan, 0.0], [0.0, math.nan]), ({0.5}, {0.5000001}), ({0.5: 1}, {0.5000001: 1})),
    ],
)
def test_all_else_stays_exact(old, new):
    assert passes([old, 0.0], [old, -0.0], 10.0)
    assert not passes([old, 0.0], [new, 0.0], 10.0)


@pytest.mark.parametrize("kind", [as_function, as_world])
def test_a_mapping_gives_each_part_its_own_and_leaves_the_rest_exact(kind):
    atol, old = {"a": 0.1, "b": 1e-6}, {"a": 1.0, "b": 1.0, "c": 1.0}
    assert passes(old, old | {"a": 1.05}, atol, kind)
    assert not passes(old, old | {"b": 1.05}, atol, kind)
    assert not passes(old, old | {"c": 1 + 1e-15}, atol, kind)
    with pytest.raises(Aborted, match="'typo'"):
        passes(old, old, {"typo": 1}, kind)
