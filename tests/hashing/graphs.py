"""Random graphs of objects, built from plans so that one graph can be built in many orders."""

import dataclasses
import random

from hypothesis import strategies as st


class Node:
    def __init__(self, **attributes):
        vars(self).update(attributes)


class Slotted:
    __slots__ = ("friends", "hp", "next", "path", "scores")


@dataclasses.dataclass(eq=False)
class Data:
    hp: int = 0


@st.composite
def plans(draw, most=8):
    """Few values and few classes, so that many objects are alike."""
    size = draw(st.integers(1, most))
    index = st.integers(0, size - 1)
    node = st.fixed_dictionaries(
        {
            "kind": st.sampled_from([Node, Node, Node, Slotted, Data]),
            "hp": st.integers(0, 1),
            "next": st.none() | index,
            "path": st.lists(index, max_size=2),
            "friends": st.sets(index, max_size=3),
            "scores": st.dictionaries(index, st.integers(0, 1), max_size=2),
        }
    )
    return draw(st.lists(node, min_size=size, max_size=size))


def build(plan, shuffle=0):
    """`shuffle` decides the order of all that has none: addresses, attributes, keys, members."""
    chance = random.Random(shuffle)

    def mixed(items):
        return chance.sample(list(items), len(items))

    nodes = {n: plan[n]["kind"]() for n in mixed(range(len(plan)))}
    for n, spec in enumerate(plan):
        attributes = {
            "hp": spec["hp"],
            "next": nodes.get(spec["next"]),
            "path": [nodes[other] for other in spec["path"]],
            "friends": {nodes[other] for other in mixed(spec["friends"])},
            "scores": {nodes[other]: score for other, score in mixed(spec["scores"].items())},
        }
        for name, value in mixed(attributes.items()):
            setattr(nodes[n], name, value)
    return [nodes[n] for n in range(len(plan))]


def linked(edges, shuffle=0):
    """A set of objects that are all alike, but for their sets of neighbours."""
    chance = random.Random(shuffle)
    names = sorted({end for edge in edges for end in edge})
    nodes = {name: Node(near=set()) for name in chance.sample(names, len(names))}
    for one, other in chance.sample(edges, len(edges)):
        nodes[one].near.add(nodes[other])
        nodes[other].near.add(nodes[one])
    return set(nodes.values())


def ring(size):
    nodes = [Node() for _ in range(size)]
    for node, following in zip(nodes, nodes[1:] + nodes[:1], strict=True):
        node.next = following
    return nodes
