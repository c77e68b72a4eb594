import math

import numpy as np


def swells(seed):
    def generate(cx, cz):
        return np.exp(np.arange(256, dtype=np.float32) / np.float32(77 + cx + 3 * cz))

    return generate


def test_heights_come_from_a_float32_exponential(goldenhash):
    """Blames cpu-math. Says NPY_DISABLE_CPU_FEATURES."""
    goldenhash.check_world(swells, radius=1)


class Orbits:
    def __init__(self, seed):
        self.angles = [seed / 7 + n / 13 for n in range(3000)]

    def step(self):
        self.angles = [math.sin(angle) * math.exp(angle % 1) for angle in self.angles]

    def state(self):
        return self.angles


def test_orbits_come_from_the_c_library(goldenhash):
    """Blames cpu-math. Says GLIBC_TUNABLES."""
    goldenhash.check_simulation(Orbits, ticks=5)


def test_arithmetic_and_square_roots_are_exact(goldenhash):
    def slopes(seed):
        return lambda cx, cz: np.sqrt(np.arange(256, dtype=np.float32) * 3 + 9 + cx) / 7 - cz

    goldenhash.check_world(slopes, radius=1)


def test_an_exponential_is_rounded_far_from_an_edge(goldenhash):
    goldenhash.check_value(np.exp(np.arange(4, dtype=np.float32)), decimals=1)
