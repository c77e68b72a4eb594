import ctypes
import itertools
import random

HEIGHTS = {}


def hills(seed):
    return lambda cx, cz: [HEIGHTS.setdefault((cx, cz), seed * 31 + cx - 7 * cz)]  # shared-state


def test_a_module_cache_leaves_the_seed_out_of_its_key(goldenhash):
    """Blames shared-state. Says HEIGHTS undoes."""
    goldenhash.check_world(hills, radius=1)


class Herd:
    next_id = 0

    def __init__(self, seed):
        self.animals = []

    def step(self):
        Herd.next_id += 1  # shared-state
        self.animals.append(Herd.next_id)

    def state(self):
        return self.animals


def test_ids_come_from_a_class_counter(goldenhash):
    """Blames shared-state. Says Herd.next_id undoes."""
    goldenhash.check_simulation(Herd, ticks=5)


SETTINGS = {}


def dunes(seed):
    SETTINGS["seed"] = seed
    return lambda cx, cz: [SETTINGS["seed"] + cx * cz]


def test_the_seed_is_kept_in_the_module_which_is_sound_one_at_a_time(goldenhash):
    goldenhash.check_world(dunes, radius=1)


DEPTHS = {}


def seas(seed):
    return lambda cx, cz: [DEPTHS.setdefault((seed, cx, cz), seed * 31 + cx - 7 * cz)]


def test_a_module_cache_has_the_seed_in_its_key(goldenhash):
    goldenhash.check_world(seas, radius=1)


class Flock:
    serials = itertools.count()

    def __init__(self, seed):
        self.label = f"flock {next(self.serials)}"
        self.size = seed

    def step(self):
        self.size += 1

    def state(self):
        return self.size


def test_a_class_counter_only_labels_instances(goldenhash):
    goldenhash.check_simulation(Flock, ticks=5)


CAVES = {}


def caves(seed):
    return lambda cx, cz: [CAVES.setdefault((cx, cz), seed + cx)]


def test_reset_clears_the_module_cache(goldenhash):
    goldenhash.check_world(caves, radius=1, reset=CAVES.clear)


LIBC = ctypes.CDLL(None)


class Tide:
    def __init__(self, seed):
        self.level = seed

    def step(self):
        self.level += LIBC.rand() % 1000  # shared-state

    def state(self):
        return self.level


def test_the_c_library_keeps_its_generator_between_runs(goldenhash):
    """Blames shared-state. Says replaying."""
    goldenhash.check_simulation(Tide, ticks=5)


class Gambler(Tide):
    def __init__(self, seed):
        random.seed(seed)
        self.level = 0

    def step(self):
        self.level += random.randrange(1000)


def test_make_seeds_the_shared_generator(goldenhash):
    goldenhash.check_simulation(Gambler, ticks=5)


class Cheat(Gambler):
    def step(self):
        super().step()
        self.level += hash("ace") % 1000  # hash-seed


def test_two_live_instances_are_no_second_cause(goldenhash):
    """Blames hash-seed."""
    goldenhash.check_simulation(Cheat, ticks=5)


LEVEL = {"key": None}


def level(seed):
    """As one environment that is reset for each seed, and forgets to clear a field."""
    if seed % 2:
        LEVEL["key"] = seed  # shared-state
    return [seed, LEVEL["key"] == seed - 1]


def test_a_seed_finds_what_the_one_before_left(goldenhash):
    """Blames shared-state. Says LEVEL undoes."""
    goldenhash.check_function(level, seeds=[1, 2, 4])


class Maze:
    def reset(self, seed):
        self.size = seed
        if seed % 2:
            self.vault = seed  # shared-state
        return [self.size, hasattr(self, "vault")]


class Wrapper:
    def __init__(self, inner):
        self.inner = inner

    def reset(self, seed):
        return self.inner.reset(seed)  # shared-state


def test_an_environment_under_many_wrappers_keeps_a_field(goldenhash):
    """Blames shared-state. Says Maze.vault undoes."""
    env = Maze()
    for _ in range(6):
        env = Wrapper(env)
    goldenhash.check_function(env.reset, seeds=[2, 1, 4])


def test_a_reused_environment_sets_every_field_again(goldenhash):
    env = Wrapper(Maze())
    goldenhash.check_function(env.reset, seeds=[1, 3, 5])


def test_a_cache_is_a_variable_of_the_test(goldenhash):
    """Blames shared-state. Says known in test_a_cache_is_a_variable_of_the_test undoes."""
    known = {}

    def make(seed):
        return lambda cx, cz: [known.setdefault((cx, cz), seed)]  # shared-state

    goldenhash.check_world(make, radius=1)
