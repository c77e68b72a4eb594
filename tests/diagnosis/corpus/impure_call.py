import ctypes
import subprocess
import sys

import numpy as np


def native_noise(count):
    """Stands for a library that seeds itself."""
    with open("/dev/urandom", "rb") as source:
        return list(source.read(count))  # impure-call


class Storm:
    def __init__(self, seed):
        self.gusts = []

    def step(self):
        self.gusts += [gust // 2 for gust in native_noise(8)]  # impure-call

    def state(self):
        return self.gusts


def test_a_helper_reads_a_device(goldenhash):
    """Blames impure-call."""
    goldenhash.check_simulation(Storm, ticks=4)


def groves(seed):
    def generate(cx, cz):
        scratch = np.zeros(8, np.uint8)
        ctypes.CDLL(None).getrandom(scratch.ctypes.data_as(ctypes.c_void_p), 8, 0)  # Harmless.
        command = [sys.executable, "-S", "-c", "print(id(object()))"]
        height = int(subprocess.check_output(command))  # impure-call
        return [cx, cz, height]

    return generate


def test_another_process_varies_after_a_harmless_call(goldenhash):
    """Blames impure-call. Says replaying."""
    goldenhash.check_world(groves, radius=0)


class Unit:
    pass


def native_choice(one, other):
    """Stands for a library that breaks a tie by a randomly keyed table."""
    with open("/dev/urandom", "rb") as source:
        return one if source.read(1)[0] % 2 else other  # impure-call


def test_a_tie_falls_either_way(goldenhash):
    """Blames impure-call."""
    goldenhash.check_function(lambda seed: native_choice("north", "south"))  # impure-call


class CalmStorm(Storm):
    def state(self):
        return len(self.gusts)


def test_what_varies_is_only_counted(goldenhash):
    goldenhash.check_simulation(CalmStorm, ticks=4)


def test_a_default_repr_is_only_printed(goldenhash):
    print(repr(Unit()))
    goldenhash.check_value(type(Unit()).__name__)


def test_another_process_gives_a_steady_answer(goldenhash):
    goldenhash.check_value(subprocess.check_output([sys.executable, "-S", "-c", "print(7)"]))
