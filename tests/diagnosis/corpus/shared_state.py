import itertools

HEIGHTS = {}


def hills(seed):
    return lambda cx, cz: [HEIGHTS.setdefault((cx, cz), seed * 31 + cx - 7 * cz)]


def test_a_module_cache_leaves_the_seed_out_of_its_key(goldenhash):
    """Blames shared-state. Says HEIGHTS undoes."""
    goldenhash.check_world(hills, radius=1)


class Herd:
    next_id = 0

    def __init__(self, seed):
        self.animals = []

    def step(self):
        Herd.next_id += 1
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


def test_the_seed_is_kept_in_the_module(goldenhash):
    """Blames shared-state. Says in between. Says SETTINGS undoes."""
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
