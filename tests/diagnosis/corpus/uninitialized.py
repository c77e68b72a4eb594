import numpy as np
from numpy import empty_like


def cliffs(seed):
    def generate(cx, cz):
        scratch = np.empty(8, np.int64)
        scratch[:] = seed + cx
        column = np.empty(8, np.int64)  # uninitialized
        column[:7] = scratch[:7] + cz
        return column

    return generate


def test_the_top_of_a_column_is_never_written(goldenhash):
    """Blames uninitialized."""
    goldenhash.check_world(cliffs, radius=1)


class Heat:
    def __init__(self, seed):
        self.cells = np.arange(8.0)

    def step(self):
        following = empty_like(self.cells)  # uninitialized
        following[1:-1] = (self.cells[:-2] + self.cells[2:]) / 2
        self.cells = following

    def state(self):
        return self.cells


def test_a_stencil_skips_the_border(goldenhash):
    """Blames uninitialized."""
    goldenhash.check_simulation(Heat, ticks=3)


def test_every_element_is_written(goldenhash):
    def plateau(seed):
        return lambda cx, cz: np.add(np.arange(8), seed + cx * cz, out=np.empty(8, np.int64))

    goldenhash.check_world(plateau, radius=1)


def test_only_the_filled_part_of_a_buffer_is_used(goldenhash):
    buffer = np.empty(64, [("x", "f8"), ("name", "U4")])
    buffer[:2] = [(1.5, "oak"), (2.5, "ash")]
    goldenhash.check_value(buffer[:2])
