"""Ordinary objects: what counts in a graph of them, and what does not."""

import collections
import copy
import dataclasses
import functools
import gc
import itertools
import os
import random
import re
import socket
import subprocess
import sys
import threading
import weakref
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from pytest_goldenhash import digest, register
from pytest_goldenhash._baseline.state_hashes import hash_state
from pytest_goldenhash._hashing.graph import tables as graph
from pytest_goldenhash._hashing.packing import pack, unpack
from pytest_goldenhash._hashing.values import registry
from tests.hashing import reference
from tests.hashing.graphs import Data, Node, build, linked, plans
from tests.hashing.values import values

WAYS_IN = (list, set, lambda nodes: nodes[0], lambda nodes: {"all": dict.fromkeys(nodes)})


@given(plans(), st.sampled_from(WAYS_IN))
def test_a_copy_another_layout_in_memory_and_packing_keep_the_digest(plan, way_in):
    value = way_in(build(plan))
    same = [
        copy.deepcopy(value),
        way_in(build(plan, 1)),
        way_in(build(plan, 2)),
        unpack(pack(value)),
    ]
    assert {digest(other) for other in same} == {digest(value), hash_state(value).digest}


@given(plans(), st.data())
def test_one_changed_value_or_redirected_reference_changes_the_digest(plan, data):
    other, index = copy.deepcopy(plan), st.integers(0, len(plan) - 1)
    spec, target = other[data.draw(index)], data.draw(index)
    edits = {
        "hp": 1 - spec["hp"],
        "next": None if spec["next"] == target else target,
        "path": [target, *spec["path"][1:]] if spec["path"][:1] != [target] else [],
        "friends": spec["friends"] ^ {target},
        "scores": spec["scores"] | {target: 1 - spec["scores"].get(target, 0)},
    }
    name = data.draw(st.sampled_from(sorted(edits)))
    spec[name] = edits[name]
    assert digest(build(plan)) != digest(build(other))


@settings(max_examples=60)
@given(
    st.sampled_from([2, 3, 4]), st.sampled_from([6, 8, 10]), st.integers(0, 99), st.integers(0, 99)
)
def test_sets_of_like_objects_hash_alike_exactly_when_they_are_linked_alike(degree, size, a, b):
    one, other = (nx.random_regular_graph(degree, size, seed) for seed in (a, b))
    digests = digest(linked(list(one.edges), a)), digest(linked(list(other.edges), b + 1))
    assert (digests[0] == digests[1]) == nx.is_isomorphic(one, other)


@pytest.mark.parametrize("shape", [nx.complete_graph(12), nx.petersen_graph(), nx.cycle_graph(500)])
def test_very_regular_graphs_have_one_digest(shape):
    assert len({digest(linked(list(shape.edges), shuffle)) for shuffle in range(3)}) == 1


def test_the_hash_seed_makes_no_difference():
    code = (
        "from tests.hashing.graphs import Node; from pytest_goldenhash import digest;"
        "print(digest({Node(tags={'a', 'b', n}): {'x', 'y'} for n in set('pqrs')}))"
    )
    run = functools.partial(subprocess.check_output, cwd=Path(__file__).parents[2])
    seeds = [os.environ | {"PYTHONHASHSEED": seed} for seed in "12"]
    assert len({run([sys.executable, "-c", code], env=env) for env in seeds}) == 1


@given(plans(most=30), values)
def test_the_encoder_agrees_with_the_specification(plan, value):
    nodes = build([spec | {"friends": (), "scores": {}} for spec in plan])
    state = {"all": nodes, "first": nodes[-1], "long": [list(range(16)), tuple(range(16))]}
    state["plain"] = Node(value=value if len(reference.stream(value)) < 16 else 0)
    assert digest(state) == reference.graph_digest(state)


@pytest.mark.parametrize(
    "link",
    [
        lambda to: Node(next=to),
        lambda to: Data(to),
        dataclasses.make_dataclass("Cell", ["next"], frozen=True),
        lambda to: Node(next={to}),
    ],
)
def test_depth_is_no_limit(link):
    one, other = (functools.reduce(lambda to, _: link(to), range(3000), end) for end in (1, 2))
    assert digest(one) != digest(other)


def test_plain_containers_may_form_cycles():
    def rooms(shift):
        found = [{"exits": []} for _ in range(300)]
        for n, room in enumerate(found):
            room["exits"].append(found[(n + shift) % 300])
        return found

    assert digest(rooms(1)) == digest(rooms(1)) != digest(rooms(2))


def test_sharing_counts_for_objects_but_not_for_values():
    point = dataclasses.make_dataclass("Point", ["x"], frozen=True)
    for make in (Node, Data, lambda: random.Random(1)):
        shared = make()
        assert digest(Node(a=shared, b=shared)) != digest(Node(a=make(), b=make()))
    for make in (lambda: [1], lambda: list(range(99)), lambda: point(1), lambda: np.ones(2)):
        shared = make()
        assert digest(Node(a=shared, b=shared)) == digest(Node(a=make(), b=make()))


class Forgetful(Node):
    def __getstate__(self):
        return {}


class Bag(collections.UserList):
    pass


class Board(Node):
    def __array__(self, dtype=None, copy=None):
        return np.zeros(2)


class Dice(random.Random):
    pass


def put(value, **attributes):
    vars(value).update(attributes)
    return value


def advanced(generator, times):
    for _ in range(times):
        generator.random()
    return generator


def picture(colour, order=(0, 1)):
    image = Image.fromarray(np.uint8([order]), "P")
    image.putpalette([part for at in order for part in [(0, 0, 0), (colour, 0, 0)][at]])
    return image


def network(weight):
    return nx.Graph([(1, 2, {"weight": weight}), (2, 3)])


KEPT = [Node(hp=n) for n in range(3)]
COUNTED = {
    "what __getstate__ drops": lambda n: Forgetful(hp=n),
    "beside a sequence's items": lambda n: put(Bag([Node()]), gold=n),
    "beside an array": lambda n: Board(units=[Node(hp=n)]),
    "Python's generator": lambda n: advanced(random.Random(0), n),
    "beside a generator's state": lambda n: put(Dice(0), sides=n),
    "numpy's generator": lambda n: advanced(np.random.default_rng(0), n),
    "numpy's old generator": lambda n: advanced(np.random.RandomState(0), n),
    "a function's name": lambda n: Node(act=[min, max, len][n]),
    "a bound method's name": lambda n: Node(act=[None, Bag().sort, Bag().pop][n]),
    "a class as a key": lambda n: {[None, Node, Data][n]: 1},
    "a native type": lambda n: Node(pattern=re.compile("a" * n), cut=slice(1)),
    "a counter": lambda n: Node(ids=itertools.count(n)),
    "a weak reference": lambda n: Node(to=weakref.ref(KEPT[n])),
    "a weak proxy": lambda n: Node(to=weakref.proxy(KEPT[n])),
    "a network": network,
    "a view of a network": lambda n: network(n).edges(data=True),
    "nodes with data": lambda n: nx.Graph([(1, n + 1)]).nodes(data=True),
    "a palette": picture,
    "text in a wrapper": lambda n: Node(text=collections.UserString("a" * n)),
}


@pytest.mark.parametrize("make", COUNTED.values(), ids=COUNTED)
def test_it_counts(make):
    assert digest(make(1)) == digest(make(1)) == digest(unpack(pack(make(1)))) != digest(make(2))


def test_a_librarys_internals_do_not_count():
    backwards = nx.Graph([(3, 2), (2, 1, {"weight": 5})])
    assert backwards.degree[2] == 2  # This fills a cache.
    assert digest(backwards) == digest(network(5))
    assert digest(picture(9)) == digest(picture(9, order=(1, 0)))


def test_an_objects_attributes_are_its_fields_and_a_list_owns_its_items():
    def game(hp, chosen):
        units = [Node(hp=1), Node(hp=hp)]
        return hash_state(Node(units=units, it=units[chosen], turn=0)).fields

    usual = game(1, 1)
    assert [name for name in usual if game(2, 1)[name] != usual[name]] == ["units"]
    assert [name for name in usual if game(1, 0)[name] != usual[name]] == ["it"]


def test_exclude_takes_names_paths_and_classes():
    def game(**extra):
        agents = [Node(hp=n, **extra) for n in range(9)]
        return Node(agents=agents, player=agents[0], table={"x": 1, **extra})

    bare, noisy = digest(game()), game(sprite=Data(5))
    for exclude in (["sprite"], "sprite", [Data], ["agents.*.sprite", "table.sprite"]):
        assert digest(noisy, exclude=exclude) == bare
    assert digest(noisy, exclude=["agents.*.sprite"]) != bare
    assert digest([{"a": 1, "b": 2}, Node()], exclude=["0.b", Node]) == digest([{"a": 1}])


def test_exclude_never_reaches_into_what_the_user_did_not_name():
    def value(seed):
        return Node(state=0, rng=np.random.default_rng(seed))

    assert digest(value(1), exclude=["state"]) != digest(value(2), exclude=["state"])


@pytest.mark.parametrize("entry", ["sprit", "agents.*.sprit", Data])
def test_an_exclude_that_matches_nothing_is_named(entry):
    with pytest.raises(
        ValueError, match=f"matches nothing.*{'Data' if entry is Data else 'sprit'}"
    ):
        digest(Node(agents=[Node(sprite=1)]), exclude=["sprite", entry])


def test_a_refusal_lists_every_place_with_an_exclude_that_works():
    with socket.socket() as connection, open(__file__) as file:
        lock = threading.Lock()
        game = Node(agents=[Node(lock=lock) for _ in range(50)], net={"a b": connection}, log=file)
        game.mixed = [1, (n for n in ())]
        with pytest.raises(TypeError) as refusal:
            digest(game)
        message = str(refusal.value)
        for place in (
            "value.agents[0].lock and 49 more",
            'value.net["a b"]',
            "value.log",
            "mixed[1]",
        ):
            assert place in message
        exclude = eval(re.search(r"exclude=(\[.*?\])", message)[1])
        assert digest(game, exclude=exclude) == digest(
            Node(agents=[Node() for _ in range(50)], net={}, mixed=[1])
        )


def test_register_covers_subclasses_and_columns(monkeypatch):
    monkeypatch.setitem(registry.REGISTERED, Data, None)
    register(Data, lambda data: data.hp % 2)
    assert digest([Data(n) for n in range(9)]) == digest([n % 2 for n in range(9)])
    assert digest(type("Sub", (Data,), {})(3)) == digest(1)
    with pytest.raises(ValueError, match="fixed"):
        register(list, len)


@pytest.mark.parametrize("holder", [list, set])
def test_too_many_objects_are_refused(monkeypatch, holder):
    monkeypatch.setattr(graph, "MAX_OBJECTS", 100)
    with pytest.raises(ValueError, match="more than the limit"):
        digest(holder(Node() for _ in range(101)))


def test_hashing_keeps_no_object_alive():
    class Unit:
        pass

    unit = Unit()
    alive = weakref.ref(unit)
    gc.disable()
    try:
        digest({"units": [unit], "chosen": {unit}})
        del unit
        assert alive() is None
    finally:
        gc.enable()


def test_wrappers_that_forward_attributes_count_as_what_each_of_them_is():
    def wrappers(hooks, last):
        kind = type("Wrapper", (), hooks)
        made = [kind() for _ in range(20)]
        for wrapper, inner in zip(made, [*range(19), last], strict=True):
            wrapper.inner = inner
        return made

    forwards = {"__getattr__": lambda self, name: getattr(self.inner, name)}
    assert digest(wrappers(forwards, 19)) == digest(wrappers({}, 19))
    # The last one is an array, though no other of its class is.
    many = wrappers(forwards, np.arange(3))
    assert digest(many) != digest(wrappers({}, np.arange(3)))
    assert digest(many) != digest(wrappers(forwards, np.arange(1, 4)))
