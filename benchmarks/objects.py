"""Graphs of ordinary objects."""

import pickle

import joblib
from deepdiff import DeepHash

from benchmarks.harness import best
from benchmarks.values import tick


class Unit:
    def __init__(self, number):
        self.id, self.kind, self.hp = number, "wolf" if number % 3 else "sheep", number % 100
        self.at, self.bag, self.target = (number / 7, number / 3), ["coin"] * (number % 3), None


def ring(size):
    units = [Unit(number) for number in range(size)]
    for unit in units:
        unit.target = units[(unit.id + 1) % size]
    return units[0]


def grid(side, holder):
    cells = {(x, z): Unit(0) for x in range(side) for z in range(side)}
    for (x, z), cell in cells.items():
        around = ((x - 1, z), (x + 1, z), (x, z - 1), (x, z + 1))
        cell.near = holder(cells[at] for at in around if at in cells)
    return cells[0, 0]


def growth(large, small):
    times = best({"large": lambda: tick(large), "small": lambda: tick(small)}, 3)
    return times["large"] / times["small"]


def measure():
    units = [Unit(number) for number in range(1000)]
    for unit in units:
        unit.target = units[unit.id // 2]  # Shallow, or the rivals overflow their stacks.
    state = {"units": units}
    fast = best({"pickle": lambda: pickle.dumps(state), "ours": lambda: tick(state)}, 100)
    slow = best({"joblib": lambda: joblib.hash(state), "DeepHash": lambda: DeepHash(state)}, 3)
    return [
        (
            "a tick of 1,000 objects with references, against pickle.dumps",
            fast["ours"] / fast["pickle"],
            "<= 6",
        ),
        *((f"  against {name}", fast["ours"] / time, "<= 1") for name, time in slow.items()),
        (
            "a ring of 100,000 objects, against one of 10,000",
            growth(ring(100_000), ring(10_000)),
            "<= 15",
        ),
        (
            "a grid of 300 by 300 cells, against 95 by 95",
            growth(grid(300, list), grid(95, list)),
            "<= 15",
        ),
        ("  with sets of neighbours", growth(grid(300, set), grid(95, set)), "<= 15"),
    ]
