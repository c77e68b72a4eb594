import random
from random import shuffle

import numpy as np


class Meadow:
    def __init__(self, seed):
        self.label = random.getrandbits(32)

    def generate(self, cx, cz):
        print("sampled for the log:", random.random() < 0.1)
        return [random.randint(0, 255) for _ in range(8)]  # global-rng


def test_flowers_come_from_the_random_module(goldenhash):
    """Blames global-rng."""
    goldenhash.check_world(Meadow, radius=1)


def jitter(size):
    return np.random.normal(size=size)  # global-rng


class Swarm:
    def __init__(self, seed):
        self.positions = np.zeros(4)

    def step(self):
        self.display = self.positions + jitter(4)
        self.positions = self.positions + jitter(4)  # global-rng

    def state(self):
        return self.positions


def test_one_caller_of_a_helper_lets_numpy_noise_in(goldenhash):
    """Blames global-rng."""
    goldenhash.check_simulation(Swarm, ticks=5)


def test_a_value_is_shuffled_by_an_imported_name(goldenhash):
    """Blames global-rng."""
    deck = list(range(20))
    shuffle(deck)  # global-rng
    goldenhash.check_value(deck)


def test_the_shared_generators_are_seeded_first(goldenhash):
    random.seed(7)
    np.random.seed(7)
    goldenhash.check_value([random.random(), random.gauss(0, 1), np.random.randint(0, 99, 4)])


def quiet_meadow(seed):
    def generate(cx, cz):
        if random.random() < 0.5:
            print("a sampled log line")
        return np.random.default_rng([seed, cx + 9, cz + 9]).integers(0, 256, 8)

    return generate


def test_the_shared_generator_only_samples_a_log(goldenhash):
    goldenhash.check_world(quiet_meadow, radius=1)


class Borrower:
    def __init__(self, seed):
        self.total = seed

    def step(self):
        saved = random.getstate()
        random.seed(self.total)
        self.total += random.randrange(1000)
        random.setstate(saved)

    def state(self):
        return self.total


def test_the_shared_generator_is_borrowed_and_put_back(goldenhash):
    goldenhash.check_simulation(Borrower, ticks=5)
