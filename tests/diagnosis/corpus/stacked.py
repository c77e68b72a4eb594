import random
import time

import numpy as np


class Ant:
    def __init__(self, number):
        self.number = number


class Colony:
    def __init__(self, seed):
        self.ants = {Ant(number) for number in range(10)}  # address
        self.log = []

    def step(self):
        self.log.append([ant.number for ant in self.ants])  # address
        self.log.append(random.random())  # global-rng

    def state(self):
        return self.log


def test_memory_order_and_the_shared_generator(goldenhash):
    """Blames address, global-rng."""
    goldenhash.check_simulation(Colony, ticks=3)


class Forest:
    def __init__(self, seed):
        self.planted = 0
        self.kinds = {"oak", "ash", "elm", "fir", "yew"}  # hash-seed

    def generate(self, cx, cz):
        self.planted += 1  # order
        return [self.planted, *self.kinds]  # hash-seed


def test_a_tolerated_order_does_not_hide_a_set_of_strings(goldenhash):
    """Blames hash-seed, order. Says Forest.planted undoes."""
    goldenhash.check_world(Forest, radius=1, tolerate=["order"])


def test_the_clock_and_an_unseeded_generator(goldenhash):
    """Blames clock, entropy."""
    stamp = time.time_ns()  # clock
    noise = np.random.default_rng().random()  # entropy
    goldenhash.check_value([stamp, noise])


def gravel(seed):
    random.seed(seed)
    return lambda cx, cz: [random.random()]  # order


def test_make_seeds_the_shared_generator_for_every_chunk(goldenhash):
    """Blames order. Says putting back the state of the random module."""
    goldenhash.check_world(gravel, radius=1)


class Lakes:
    def __init__(self, seed):
        self.depths = {}

    def generate(self, cx, cz):
        if cx not in self.depths:
            self.depths[cx] = random.Random().random()  # entropy
        return [self.depths[cx]]


def test_a_cache_of_unseeded_numbers_is_not_blamed_on_order(goldenhash):
    """Blames entropy."""
    goldenhash.check_world(Lakes, radius=1)


class Everything:
    def __init__(self, seed):
        self.ants = {Ant(number) for number in range(10)}
        self.kinds = {"oak", "ash", "elm"}
        self.label = (random.random(), np.random.default_rng().random(), time.time(), id(self))

    def generate(self, cx, cz):
        cells = np.empty(2, np.int64)
        cells[:] = sum(ant.number for ant in self.ants), max(map(len, self.kinds))
        return cells + cx * cz


def test_every_pin_is_touched_and_none_matters(goldenhash):
    goldenhash.check_world(Everything, radius=1)


def test_names_are_only_tested_for_membership(goldenhash):
    fluids = frozenset({"water", "lava"})
    goldenhash.check_value([name for name in ("stone", "lava", "water") if name in fluids])


class Tags(set):
    def longest(self):
        return max(sorted(self), key=len)


def test_a_subclass_of_set_is_sorted(goldenhash):
    tags = Tags(["river", "ridge", "bog"])
    goldenhash.check_value([tags.longest(), isinstance(tags, set), sorted(tags & {"bog", "fen"})])


def test_a_graph_is_flooded_in_any_order(goldenhash):
    ants = [Ant(number) for number in range(30)]
    reached, frontier = set(), {ants[1]}
    while frontier:
        reached.add(ant := frontier.pop())
        frontier |= {ants[ant.number * 2 % 30], ants[ant.number * 7 % 30]} - reached
    goldenhash.check_value({ant.number for ant in reached})


def test_a_temporary_folder_and_a_pause_leave_no_trace(goldenhash, tmp_path):
    (tmp_path / "a.txt").write_text("7")
    time.sleep(0.001)
    goldenhash.check_value({path.name: path.read_text() for path in set(tmp_path.iterdir())})
