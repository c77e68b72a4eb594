"""Capture, verify, and a mismatch in every chunk, at radius 80 and at radius 256."""

import os
import resource
import sys
import time

import numpy as np

from benchmarks.harness import answer, folder, run_pytest
from pytest_goldenhash import Chunk, Keyed

STEPS = {"capture": (["--golden-capture"], 0), "verify": ([], 0), "mismatch": ([], 1)}


def measure():
    rows = []
    with folder() as where:
        (where / "conftest.py").write_text("from benchmarks.scale import pytest_unconfigure\n")
        (where / "test_scale.py").write_text("from benchmarks.scale import test_scale\n")
        for step, (options, status) in STEPS.items():
            each = {}
            for radius in (80, 256):
                env = {"RADIUS": str(radius), "SHIFT": str(status)}
                options = [*options, "--goldenhash-json=results.json", "--goldenhash-budget=0"]
                found = run_pytest(where, *options, expect=status, **env)
                each[radius] = (found["end"] - found["start"]) / (2 * radius + 1) ** 2
            rows += [
                (f"radius 256, {step}: peak memory of the process, MB", found["peak"], "<= 400"),
                ("  time per chunk, against radius 80", each[256] / each[80], "<= 1.3"),
            ]
    return rows


def test_scale(goldenhash):
    palette, shift = [f"minecraft:kind_{n}" for n in range(7)], int(os.environ["SHIFT"])
    cells = np.random.default_rng(shift).integers(0, 7, 400_000, np.uint8)

    def generate(cx, cz):  # Every chunk is different, so no baseline line repeats.
        at = (cx + 256) * 513 + cz + 256
        return Chunk(Keyed(cells[at : at + 64].reshape(4, 4, 4), palette))

    # Under one name, only the second capture would also be compared with an earlier baseline.
    radius = int(os.environ["RADIUS"])
    answer(start=time.perf_counter())
    goldenhash.check_world(lambda seed: generate, name=f"wide-{radius}", radius=radius)


def pytest_unconfigure():
    if sys.platform == "linux":  # There ru_maxrss starts from the size of the parent.
        with open("/proc/self/status") as status:
            peak = next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) * 1024
    else:
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    answer(peak=peak / 1e6, end=time.perf_counter())
