"""Columns, layouts and the other shortcuts give the bytes that one item at a time would."""

import collections
import dataclasses
import random
from unittest import mock

import pytest

from pytest_goldenhash._hashing.encode import encode
from pytest_goldenhash._hashing.graph.tables import GraphEncoder
from pytest_goldenhash._hashing.rules import Exclusion, Rules
from tests.hashing.graphs import Node

Visit = collections.namedtuple("Visit", "node time")
Single = collections.namedtuple("Single", "only")
Point = dataclasses.make_dataclass("Point", ["x", "y"], frozen=True)
NAN, INF = float("nan"), float("inf")
ATOMS = [0, 1, True, False, None, 1.0, 0.0, -0.0, NAN, -NAN, INF, -INF, 2**70, 37, "%b%", "", b"%"]
KEYS = [0, 1, True, 1.0, 37, "a", "%b", (), (0, 1), (False, 1), (0.0, 1), ("a", 1), ((1,), 2)]


def model(seed):
    """Return a value with many alike parts, and with keys that are equal but of other types."""
    rng = random.Random(seed)
    nodes = [Node() for _ in range(rng.choice([0, 3, 12, 20]))]

    def maker(depth):
        """Return a function that makes values of one build."""
        pool = rng.sample(ATOMS, rng.choice([1, 1, 2, 5]))
        makers = [lambda: rng.choice(pool), lambda: rng.choice(nodes or pool)]
        if depth:
            one, other = maker(depth - 1), maker(depth - 1)
            sizes, keys = rng.sample([0, 1, 2, 8, 9, 17], 2), rng.sample(KEYS, 3)
            makers += [
                lambda: [one() for _ in range(rng.choice(sizes))],
                lambda: {key: one() for key in keys},
                lambda: {rng.choice(KEYS): one()},
                lambda: {node: one() for node in rng.sample(nodes, len(nodes) // 2)},
                lambda: {*rng.sample(nodes, len(nodes) // 3)},
                lambda: {Node(n=rng.random()), (1, rng.choice(nodes or [2]))},
                *(lambda kind=kind: kind(one(), other()) for kind in (Visit, Point)),
                lambda: Single(one()),
            ]
        return rng.choice(makers)

    one, other = maker(2), maker(1)
    for node in nodes:
        node.one, node.other = one(), other()
    return {"nodes": nodes, "rest": [one() for _ in range(9)], "more": maker(2)()}


@pytest.mark.parametrize(
    "rules", [Rules(), Rules(2), Rules(exclude=Exclusion.of(["a", "x", "time"]))]
)
def test_shortcuts_change_no_byte(rules):
    one_by_one = dataclasses.replace(rules, relabel=lambda record: record)  # It sees every record.
    for seed in range(150):
        quick = encode(value := model(seed), rules)
        with mock.patch.object(GraphEncoder, "_write_settled"):
            assert quick == encode(value, one_by_one), seed
