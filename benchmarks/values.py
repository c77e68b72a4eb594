"""Large arrays, and the ticks of simulations."""

import pickle
import tracemalloc
from dataclasses import dataclass

import numpy as np
from blake3 import blake3

from benchmarks.harness import best
from pytest_goldenhash import digest
from pytest_goldenhash._baseline.state_hashes import hash_state
from pytest_goldenhash._baseline.states import state_row


@dataclass
class Entity:
    id: int
    kind: str
    x: float
    y: float
    health: int
    alive: bool


def raw(*arrays):
    hasher = blake3()
    for array in arrays:
        hasher.update(array.view(np.uint8))
    return hasher.digest()


def tick(state):
    return state_row(hash_state(state))


def measure():
    rng = np.random.default_rng(0)
    floats = rng.random(1 << 25)
    large = best({"raw": lambda: raw(floats), "ours": lambda: digest(floats)}, 7)
    tracemalloc.start()
    digest(floats)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    columns = {name: rng.random(10_000) for name in ("x", "y", "vx", "vy")}
    columns |= {"id": np.arange(10_000), "health": rng.integers(0, 100, 10_000, np.int32)}
    entities = [
        Entity(n, "wolf" if n % 3 else "sheep", n / 7, n / 3, n % 100, True) for n in range(1000)
    ]
    small = best(
        {
            "raw": lambda: raw(*columns.values()),
            "columns": lambda: tick(columns),
            "pickle": lambda: pickle.dumps(entities),
            "objects": lambda: tick({"entities": entities}),
        },
        300,
    )
    return [
        (
            "digest of a 256 MB float array, against raw BLAKE3",
            large["ours"] / large["raw"],
            "<= 1.5",
        ),
        ("  memory allocated meanwhile, MB", peak / 1e6, "<= 16"),
        (
            "a tick of 10,000 entities in columns, against raw BLAKE3",
            small["columns"] / small["raw"],
            "<= 2",
        ),
        (
            "a tick of 1,000 dataclasses, against pickle.dumps",
            small["objects"] / small["pickle"],
            "<= 3",
        ),
    ]
