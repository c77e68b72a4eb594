"""set-order, hash-key and listing-order."""

import pytest

from tests.audit.marked import assert_findings_are_as_marked, snippets

HAZARDS = """
for name in {"a", "b"}:  # critical set-order
    out.append(name)
---
def f(names, rng):
    a = list(set(names))  # critical set-order
    b = [n.upper() for n in frozenset(names)]  # critical set-order
    c = ",".join({n for n in names})  # critical set-order
    d = rng.choice(tuple(set(names)))  # critical set-order
    e = next(iter(set(names)))  # critical set-order
    g = set(names).pop()  # critical set-order
    h = {n: i for i, n in enumerate(set(names))}  # critical set-order
    i = {n: rng.random() for n in set(names)}  # critical set-order
    j, k = set(names)  # critical set-order
    m = [*set(names)]  # critical set-order
    return a, b, c, m
---
class World:
    def __init__(self):
        self.entities = set()
    def step(self):
        for entity in self.entities:  # critical set-order
            entity.act()
        for entity in list(self.entities):  # critical set-order
            entity.act()
        [entity.act() for entity in self.entities.copy()]  # critical set-order
    def show(self):
        for entity in self.entities:  # warning set-order
            print(entity)
class Child(World):
    def names(self):
        yield from self.entities  # critical set-order
---
from dataclasses import dataclass, field
from typing import Optional, Set
@dataclass
class World:
    tags: set[str]
    flags: "Optional[Set[str]]"
    seen: object = field(default_factory=set)
def f(world: World, more: frozenset | None):
    yield list(world.tags)  # critical set-order
    yield list(world.flags)  # critical set-order
    yield list(world.seen)  # critical set-order
    yield list(more)  # critical set-order
---
def algebra(a, b, d, e):
    left = set(a)
    yield list(left - b)  # critical set-order
    yield list(left.union(b))  # critical set-order
    yield list(d.keys() & e.keys())  # critical set-order
---
from collections import defaultdict
def buckets(things):
    a, b = defaultdict(set), {}
    b.setdefault(1, set()).add(things)
    for key, members in a.items():
        yield list(members)  # critical set-order
    yield list(b[1])  # critical set-order
---
def neighbours(graph):
    return {n for n in graph}
def visit(nodes, out):
    out.extend(nodes)  # critical set-order
visit(neighbours(g), [])
---
def roll(rng):
    return rng.random()
def f(names, rng):
    for name in set(names):  # critical set-order
        weights[name] = roll(rng)
---
def number(names):
    ids, serial = {}, 0
    for name in set(names):  # critical set-order
        ids[name] = len(ids)
    for name in set(names):  # critical set-order
        other[name] = serial
        serial += 1
---
def text(names):
    out = ""
    for name in set(names):  # critical set-order
        out += name
    return out
---
def through_a_dict(names):
    sizes = {name: len(name) for name in set(names)}  # critical set-order
    return list(sizes.values())
---
def drain(things):
    pending, done = set(things), []
    while pending:
        done.append(pending.pop())  # critical set-order
    return done
---
def perhaps_many(names):
    kinds = set(names)
    if len(kinds) == 1 or names:
        return kinds.pop()  # critical set-order
---
def feed(animals, world):
    for animal in set(animals):  # critical set-order
        if world.food > 0:
            world.food -= 1
            animal.is_fed = True
    return ",".join(set(animals)).encode()  # critical set-order
---
def ties(nodes, cost):
    for node in set(nodes):  # warning set-order
        if cost(node) < 3:
            best = node
    return best, min(set(nodes), key=cost)  # warning set-order
---
def numbers(n):
    cells = set()
    cells.add((n + 1, n - 1))
    yield list(cells)  # warning set-order
    yield list({1, 2, 3})  # warning set-order
---
sorted(things, key=id)  # critical hash-key
things.sort(key=hash)  # critical hash-key
min(things, key=lambda t: (t.cost, id(t)))  # critical hash-key
heapq.heappush(heap, (cost, id(thing), thing))  # critical hash-key
first = a if id(a) < id(b) else b  # critical hash-key
table[id(thing)] = thing  # warning hash-key
table = {hash(t): t for t in things}  # warning hash-key
def rank(thing):
    return hash(thing.name)  # critical hash-key
sorted(things, key=rank)
---
def f(name: str, other):
    random.Random(hash((name, 1)))  # critical hash-key
    random.Random(hash(other))  # warning hash-key
    return COLOURS[hash(name) % 4]  # critical hash-key
---
from os import listdir as ls
def f(folder):
    yield [load(name) for name in ls(folder)]  # critical listing-order
    yield glob.glob("*.json")[0]  # warning listing-order
    yield ls(folder)[0]  # critical listing-order
    yield list(Path(folder).rglob("*"))  # critical listing-order
    for path in folder.iterdir():  # critical listing-order
        yield path
    with os.scandir(folder) as entries:  # critical listing-order
        yield [entry.name for entry in entries]
    names = os.listdir(folder)  # critical listing-order
    for name in names:
        packs.append(name)
    for name in os.listdir(folder):  # warning listing-order
        register(name)
    yield {name: load(name) for name in os.listdir(folder)}  # warning listing-order
---
def walk(top):
    for folder, folders, files in os.walk(top):  # critical listing-order
        yield from sorted(files)
    for folder, folders, files in sorted(os.walk(top)):  # critical listing-order
        yield from files
"""

LOOK_ALIKES = """
def step(table, names):
    tags = set(names)
    for key, value in table.items():
        out.append(key)
    for tag in sorted(tags):
        out.append(tag)
    for tag in sorted(t.upper() for t in tags):
        out.append(tag)
    if "a" in tags and len(tags) > 2 and any(t for t in tags):
        return max(tags), sum(1 for t in tags), {t.upper() for t in tags}, tags
---
def rebound(names):
    names = set(names)
    names = sorted(names)
    return list(names)
---
def sorted_afterwards(names):
    ordered = list(set(names))
    ordered.sort()
    out = []
    for name in set(names):
        out.append(name)
    return ordered, sorted(out)
---
def step(names, seen, table, groups):
    count = 0
    for name in set(names):
        seen.add(name)
        table[name] = len(name)
        groups[name].append(1)
        name.age += 1
        count += 1
        logging.info(name)
        if name in table:
            return True
        raise ValueError(", ".join(set(names)))
---
def only(names):
    kinds = set(names)
    if len(kinds) == 1 and names:
        return next(iter(kinds))
    if len(kinds) != 1:
        raise ValueError
    return kinds.pop()
---
class Bag:
    def __init__(self):
        self.things = set()
class Queue:
    def __init__(self):
        self.things = []
    def all(self):
        return list(self.things)
---
def shadowed(set, grid):
    return list(set(1)), list(grid.set(1, 2))
---
def own_generator(name):
    rng = random.Random(name)
    return rng.random()
for name in {"a", "b"}:
    table[name] = own_generator(name)
---
class Thing:
    def __hash__(self):
        return hash(self.name) & 255
sorted(things, key=lambda t: t.id)
same = id(a) == id(b) or id(a) in seen
random.Random(hash((1, 2)))
def f(id):
    return sorted(things, key=id)
---
def listings(folder):
    names = os.listdir(folder)
    names.sort()
    for name in os.listdir(folder):
        os.remove(name)
    for top, folders, files in os.walk(folder):
        folders.sort()
        yield from sorted(files)
    if os.listdir(folder) and "a" in os.listdir(folder):
        yield names, len(glob.glob("*")), sorted(p.name for p in Path(folder).iterdir())
"""


@pytest.mark.parametrize("snippet", snippets(HAZARDS))
def test_an_arbitrary_order_that_shows_is_found(snippet):
    assert_findings_are_as_marked(snippet)


@pytest.mark.parametrize("snippet", snippets(LOOK_ALIKES))
def test_an_order_that_is_fixed_or_unused_is_no_finding(snippet):
    assert_findings_are_as_marked(snippet)
