import enum
import random

ORES = {"coal", "iron", "gold", "copper", "diamond", "emerald", "lapis"}  # hash-seed


def mines(seed):
    def generate(cx, cz):
        dice = random.Random(f"{seed} {cx} {cz}")
        assert sum(len(ore) for ore in ORES) > 0
        return {ore: dice.randrange(1000) for ore in ORES}  # hash-seed

    return generate


def test_a_set_made_at_import_orders_the_draws(goldenhash):
    """Blames hash-seed."""
    goldenhash.check_world(mines, radius=1)


class Tribes:
    def __init__(self, seed):
        self.size = hash(("tribe", seed)) % 100_000  # hash-seed

    def step(self):
        self.size += 1

    def state(self):
        return self.size


def test_the_hash_of_a_string_is_used_as_a_number(goldenhash):
    """Blames hash-seed."""
    goldenhash.check_simulation(Tribes, ticks=3)


Biome = enum.Enum("Biome", "PLAINS DESERT TAIGA SWAMP JUNGLE OCEAN")


def test_a_difference_of_views_over_enums_is_listed(goldenhash):
    """Blames hash-seed."""
    weights, banned = dict.fromkeys(Biome, 1), {Biome.OCEAN: 0}
    allowed = weights.keys() - banned.keys()  # hash-seed
    goldenhash.check_value([biome.value for biome in allowed])  # hash-seed


def tidy_mines(seed):
    def generate(cx, cz):
        dice = random.Random(f"{seed} {cx} {cz}")
        return {ore: dice.randrange(1000) for ore in sorted(ORES) if ore not in {"gold", "tin"}}

    return generate


def test_the_set_is_sorted_first(goldenhash):
    goldenhash.check_world(tidy_mines, radius=1)


def test_a_set_of_numbers_has_one_order(goldenhash):
    frontier = {(x * 7 % 5, x * 3 % 11) for x in range(30)}
    goldenhash.check_value([list(frontier), list({90, 8, 17, 64, 3}), hash((1, 2.5))])


def test_a_hash_only_picks_a_bucket(goldenhash):
    buckets = [{} for _ in range(8)]
    for ore in ORES:
        buckets[hash(ore) % 8][ore] = len(ore)
    goldenhash.check_value([ORES, [buckets[hash(ore) % 8][ore] for ore in sorted(ORES)]])
