import os
import random
import uuid

import numpy as np


def scree(seed):
    def generate(cx, cz):
        dice = np.random.default_rng()  # entropy
        return dice.integers(0, 256, 8)  # entropy

    return generate


def test_a_numpy_generator_has_no_seed(goldenhash):
    """Blames entropy."""
    goldenhash.check_world(scree, radius=1)


class Market:
    def __init__(self, seed):
        self.session = uuid.uuid4()
        self.dice = random.Random(seed or None)  # entropy
        self.price = 100

    def step(self):
        self.price += self.dice.randint(-50, 50)  # entropy

    def state(self):
        return self.price


def test_seed_zero_is_taken_for_no_seed(goldenhash):
    """Blames entropy."""
    goldenhash.check_simulation(Market, seed=0, ticks=5)


def test_a_value_holds_the_process_id(goldenhash):
    """Blames entropy."""
    salt = os.getpid()  # entropy
    goldenhash.check_value([salt, 1])


def test_a_uuid_only_names_the_session(goldenhash):
    goldenhash.check_simulation(Market, seed=5, ticks=5)


def test_an_unseeded_generator_is_seeded_before_use(goldenhash):
    dice = random.Random()
    dice.seed(3)
    print("process", os.getpid(), os.urandom(4))
    goldenhash.check_value([dice.random(), np.random.RandomState(3).randint(0, 99, 3)])


def test_uuids_only_key_a_dict(goldenhash):
    animals = {uuid.uuid4(): size for size in range(5)}
    goldenhash.check_value(list(animals.values()))


def weather(seed):
    np.random.seed(seed or None)  # entropy
    return np.random.rand(3)  # entropy


def test_the_shared_generator_is_seeded_with_none(goldenhash):
    """Blames entropy."""
    goldenhash.check_function(weather, seeds=range(3))


def test_the_shared_generator_is_seeded_with_a_number(goldenhash):
    goldenhash.check_function(weather, seeds=range(1, 4))
