import functools
import random
import threading


class Trees:
    """Leaves spill into the chunk to the east, if that has not been generated yet."""

    def __init__(self, seed):
        self.seed = seed
        self.spill = {}
        self.generated = 0

    def generate(self, cx, cz):
        self.generated += 1
        if (cx, cz) == (0, 0):
            self.spill[1, 0] = 5  # order
        return [self.seed, cx, cz, self.spill.pop((cx, cz), 0)]


def test_leaves_spill_through_a_cache(goldenhash):
    """Blames order. Says chunk (1,0) differs when (0,0) comes first. Says Trees.spill undoes."""
    goldenhash.check_world(Trees, radius=1)


def ores(seed):
    dice = random.Random(seed)
    return lambda cx, cz: [dice.randrange(1000) for _ in range(4)]  # order


def test_chunks_share_one_seeded_generator(goldenhash):
    """Blames order. Says dice in ores."""
    goldenhash.check_world(ores, radius=1)


class Erosion:
    def __init__(self, seed):
        self.columns = {}

    def generate(self, cx, cz):
        column = self.columns.setdefault((cx, cz), [64 + cx, 64 + cz])  # order
        column[0] -= 1  # order
        return column


def test_a_cached_chunk_is_changed_in_place(goldenhash):
    """Blames order. Says a second time. Says Erosion.columns undoes."""
    goldenhash.check_world(Erosion, radius=1)


class Regions:
    def __init__(self, seed):
        self.seed = seed
        self.heights = {}

    def generate(self, cx, cz):
        region = (cx // 2, cz // 2)
        if region not in self.heights:
            self.heights[region] = random.Random(f"{self.seed}{region}").randrange(1000)
        return [self.heights[region], cx, cz]


def test_a_cache_holds_what_can_be_computed_again(goldenhash):
    goldenhash.check_world(Regions, radius=1)


class Reuser:
    def __init__(self, seed):
        self.seed = seed
        self.local = threading.local()

    def generate(self, cx, cz):
        buffer = vars(self.local).setdefault("buffer", [])
        buffer[:] = [self.seed, cx, cz]
        return buffer


def test_each_thread_reuses_a_buffer_of_its_own(goldenhash):
    goldenhash.check_world(Reuser, radius=1)


@functools.cache
def corner(seed, x, z):
    return (seed * 31 + x * 7919 + z * 104729) % 256


def test_neighbours_share_a_memoised_function(goldenhash):
    goldenhash.check_world(
        lambda seed: lambda cx, cz: [corner(seed, cx, cz), corner(seed, cx + 1, cz)], radius=1
    )


def test_a_library_of_tiles_is_used_up_behind_a_partial(goldenhash):
    """Blames order. Says Deck.cards undoes."""

    class Deck:
        def __init__(self, seed):
            self.cards = list(range(seed, seed + 99))

        def deal(self, cx, cz):
            return [self.cards.pop()]  # order

    goldenhash.check_world(lambda seed: functools.partial(Deck.deal, Deck(seed)), radius=1)
