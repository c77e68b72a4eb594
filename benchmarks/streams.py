"""The candidates for the byte stream of a keyed layer, on real terrain."""

import numpy as np
from blake3 import blake3

from benchmarks.harness import best, terrain
from pytest_goldenhash import Keyed, digest


def measure():
    blocks, _, palette, _ = terrain()

    def every_cell(ids):
        """The sorted names in use, then every cell's rank among them."""
        flat = ids.ravel()
        used = sorted(np.bincount(flat).nonzero()[0].tolist(), key=palette.__getitem__)
        ranks = np.zeros(len(palette), np.uint8)
        ranks[used] = range(len(used))
        names = "\n".join(palette[i] for i in used).encode()
        return blake3(names).update(ranks.take(flat)).digest()

    t = best(
        {
            "raw": lambda: [blake3(ids.ravel().view(np.uint8)).digest() for ids in blocks.values()],
            "runs": lambda: [digest(Keyed(ids, palette)) for ids in blocks.values()],
            "cells": lambda: [every_cell(ids) for ids in blocks.values()],
        }
    )
    return [
        ("blocks as runs (the native stream), against raw BLAKE3", t["runs"] / t["raw"], ""),
        ("blocks as a rank for every cell, against raw BLAKE3", t["cells"] / t["raw"], ""),
    ]
