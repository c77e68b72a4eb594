"""The paths that only long or deep values take give the bytes of the specification."""

import dataclasses
import enum
import hashlib
import random

import numpy as np
import pytest
from blake3 import blake3

from pytest_goldenhash import Keyed, digest
from pytest_goldenhash._baseline.state_hashes import hash_state
from pytest_goldenhash._hashing.encode import encode
from pytest_goldenhash._hashing.rules import Exclusion, Rules
from pytest_goldenhash._hashing.stream.iris import iris_digest
from pytest_goldenhash._hashing.stream.wire import MAX_DEPTH
from tests.hashing import reference
from tests.hashing.values import Entity

NAN, INF = float("nan"), float("inf")
ODD = [None, True, False, 1, 1.0, -0.0, NAN, -NAN, INF, -INF, "", "%b%", "\ud800é\0", b"%", 37]
ODD += [2**63 - 1, 2**63, -(2**63), -(2**63) - 1]


def long_value(seed):
    """Return a container of a few hundred items, which are alike but for a rare odd one."""
    rng = random.Random(seed)
    scalars = [
        lambda: rng.randrange(-300, 300),
        lambda: rng.getrandbits(64) - 2**63,
        rng.random,
        lambda: rng.choice(["a", "%", "é"]),
        lambda: f"n{rng.random()}" * rng.choice([1, 1, 20]),
        lambda: rng.choice(ODD),
        lambda: 37,  # Its stream holds a percent sign.
    ]

    def maker(depth):
        if not depth or rng.random() < 0.2:
            usual, rate = rng.choice(scalars), rng.choice([0, 0, 0.004])
            return lambda: rng.choice(ODD) if rng.random() < rate else usual()
        one, other, key = maker(depth - 1), maker(depth - 1), maker(0)
        sizes = [0, 1, 2, *([7, 8, 16, 31, 32] if depth == 1 else [])]
        return rng.choice(
            [
                lambda: (one(), other()),
                lambda: {"%b": one(), "a": other()},
                lambda: Entity(one(), other()),
                lambda: rng.choice([one, other])(),
                lambda: [rng.choice([one, other])() for _ in range(rng.choice(sizes))],
                lambda: {key(): one() for _ in range(rng.choice(sizes))},
            ]
        )

    item, x, z = maker(rng.choice([0, 1, 1, 2, 6])), maker(0), maker(0)
    count = range(rng.choice([127, 128, 200]))
    return rng.choice(
        [
            lambda: [item() for _ in count],
            lambda: {(x(), z()): item() for _ in count},
            lambda: {x(): item() for _ in count},
        ]
    )()


def test_long_values_have_the_specified_stream():
    for seed in range(250):
        value = long_value(seed)
        assert encode(value).data == reference.stream(value), seed


@pytest.mark.parametrize("rules", [Rules(2), Rules(exclude=Exclusion.of(["a", "id"]))])
def test_rounding_and_exclusion_reach_every_part_of_a_long_value(rules):
    one_by_one = dataclasses.replace(rules, relabel=lambda record: record)
    for seed in range(60):
        assert encode(value := long_value(seed), rules) == encode(value, one_by_one), seed


def test_a_key_that_only_equals_a_text_keeps_its_type():
    Side = enum.StrEnum("Side", ["left"])
    rows = [{"left": n, "right": [n]} for n in range(200)]
    assert digest([*rows, {Side.left: 0, "right": 0}]) != digest([*rows, {"left": 0, "right": 0}])


def test_a_key_that_only_equals_a_common_key_keeps_its_type():
    Side = enum.StrEnum("Side", ["left"])
    rows = [None, *({"left": n} for n in range(20))]
    assert digest([*rows, {Side.left: 0}]) != digest([*rows, {"left": 0}])
    rows = [None, *({key: 0} for key in (1, 1.0, True) for _ in range(20))]
    assert encode(rows).data == reference.stream(rows)


@pytest.mark.parametrize("names", [3, 12, 400])
def test_dicts_with_optional_keys_in_any_order_have_the_specified_stream(names):
    rng = random.Random(names)
    keys = ["", "%b", "é" * 128, *map(str, range(names - 3))]
    rows = [{key: rng.choice(ODD) for key in rng.sample(keys, n % 4)} for n in range(1000)]
    assert encode(rows).data == reference.stream(rows)


def test_rows_of_several_lengths_keep_their_order():
    rng = random.Random(0)
    events = [
        lambda: (),
        lambda: (rng.randrange(99), "rain"),
        lambda: [rng.randrange(99), rng.random(), rng.random() < 0.5],
        lambda: ("take", rng.choice(ODD), rng.random() < 0.5, (rng.random(), None)),
        lambda: rng.sample(ODD, rng.randrange(5, 16)),
    ]
    rows = [rng.choice(events)() for _ in range(1000)]
    assert encode(rows).data == reference.stream(rows)


def test_a_long_list_of_booleans_has_the_specified_stream():
    flags = [n % 3 == 0 for n in range(200)]
    for value in (flags, dict(enumerate(flags)), [*flags, 1]):
        assert encode(value).data == reference.stream(value)


def test_the_entries_of_a_state_keyed_by_cells_are_one_field():
    state = {(x, -x): x for x in range(200)}
    assert hash_state(state).fields == {"...": blake3(reference.stream(state)[9:]).hexdigest(4)}


def nested(levels, wrap):
    value = 0
    for _ in range(levels):
        value = wrap(value)
    return value


@pytest.mark.parametrize("wrap", [lambda inner: [inner, 1], lambda inner: {"a": inner}])
def test_the_limit_on_depth_counts_each_short_container(wrap):
    for levels in (MAX_DEPTH // 2, MAX_DEPTH):
        assert digest(nested(levels, wrap)) == reference.digest(nested(levels, wrap))
    with pytest.raises(ValueError, match="nested too deeply"):
        digest(nested(MAX_DEPTH + 2, wrap))


def test_a_chain_of_dataclasses_becomes_a_graph_just_past_the_limit():
    def is_graph(links):
        chain = nested(links, lambda inner: Entity(inner, 0))
        return b"#graph" in encode([[chain, 1], [2]]).data

    assert not is_graph(99)
    assert is_graph(100)


@pytest.mark.parametrize("alike", [0, 20])
def test_a_dict_that_grows_while_it_is_read_counts_as_it_was(alike):
    class Registering:
        def __goldenhash__(self):
            holder["late"] = 1
            return 0

    holder = {"a": Registering(), "b": 2}
    before = [None, *[{"a": 1, "b": 1}] * alike]
    assert digest([*before, holder]) == digest([*before, {"a": 0, "b": 2}])


MANY = [f"n{n * 7919 % 3000}" for n in range(3000)]


@pytest.mark.parametrize(
    "more",
    [[], ["", "é", "\uffff", "\U00010000", "\ud800", "n1 "], ["n5"], ["n1\0x"], ["x" * 300]],
    ids=["plain", "beyond-ascii", "repeated", "nul", "long"],
)
@pytest.mark.parametrize("unused", [[], [None]])
def test_thousands_of_names_give_the_specified_runs(more, unused):
    palette = [*unused, *more, *MANY]
    ids = np.random.default_rng(0).permutation(np.arange(len(unused), len(palette)).repeat(2))
    cells = np.array(palette, object)[ids]
    assert digest(Keyed(ids, palette)) == digest(cells) == reference.digest(cells.astype(str))


def test_a_column_in_which_no_text_repeats_gives_the_specified_runs():
    assert digest(np.array(MANY, object)) == reference.digest(np.array(MANY))


def test_a_wrong_name_among_thousands_is_named():
    with pytest.raises(TypeError, match=r"palette\[3000\] must be a name"):
        digest(Keyed(np.arange(3001), [*MANY, None]))


def test_the_iris_digest_spells_thousands_of_names():
    expected = hashlib.sha256("".join(f"{name}\n" for name in MANY).encode()).hexdigest()
    assert iris_digest(Keyed(np.arange(3000).reshape(1, -1, 1), MANY)) == expected
