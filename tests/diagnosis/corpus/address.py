import asyncio
import collections
import copy
import ctypes
import dataclasses
import pickle
import random


class Wolf:
    def __init__(self, number):
        self.number = number
        self.food = 0


class Pack:
    def __init__(self, seed):
        self.dice = random.Random(seed)
        self.wolves = [Wolf(number) for number in range(12)]
        self.dens = collections.defaultdict(set)
        for wolf in self.wolves:
            self.dens[wolf.number % 2].add(wolf)

    def step(self):
        for den in self.dens.values():
            hungry = {wolf for wolf in den if wolf.food < 500}  # address
            for wolf in hungry:  # address
                wolf.food += self.dice.randrange(100)

    def state(self):
        return [wolf.food for wolf in self.wolves]


def test_a_set_of_objects_orders_the_draws(goldenhash):
    """Blames address."""
    goldenhash.check_simulation(Pack, ticks=5)


def ruins(seed):
    def generate(cx, cz):
        stones = [Wolf(seed + cx * number + cz + number) for number in range(0, 24, 3)]
        weights = {id(stone): stone.number * 2 for stone in stones}
        stones.sort(key=id)  # address
        return [weights[id(stone)] for stone in stones]

    return generate


def test_objects_are_sorted_by_id(goldenhash):
    """Blames address."""
    goldenhash.check_world(ruins, radius=1)


@dataclasses.dataclass(frozen=True)
class Claim:
    owner: Wolf
    size: int


def test_a_value_pops_from_a_set_of_records_that_hold_objects(goldenhash):
    """Blames address."""
    claims = set(map(Claim, map(Wolf, range(9)), range(9)))  # address
    goldenhash.check_value([claims.pop().size for _ in range(9)])  # address


class CountedPack(Pack):
    def step(self):
        total = sum(wolf.number for den in self.dens.values() for wolf in den)
        for wolf in sorted(self.dens[0] | self.dens[1], key=lambda wolf: wolf.number):
            wolf.food += total + self.dice.randrange(100)


def test_integers_are_summed_from_a_set_of_objects(goldenhash):
    goldenhash.check_simulation(CountedPack, ticks=5)


class Numbered(Wolf):
    def __hash__(self):
        return hash(self.number)


def test_objects_hash_by_a_stable_number(goldenhash):
    wolves = {Numbered(number * 37) for number in range(9)}
    goldenhash.check_value([wolf.number for wolf in wolves])


def test_ids_only_mark_what_was_visited(goldenhash):
    wolves = [Wolf(number) for number in range(5)]
    seen, order = set(), []
    for wolf in copy.deepcopy(wolves * 2):
        if id(wolf) not in seen:
            seen.add(id(wolf))
            order.append(wolf.number)
    goldenhash.check_value([order, pickle.loads(pickle.dumps({"a", "b"})), type(seen) is set])


class Council:
    def __init__(self, seed):
        self.votes = []

    async def vote(self, number):
        return number

    async def step(self):
        done, _ = await asyncio.wait([asyncio.ensure_future(self.vote(n)) for n in range(9)])
        self.votes = [task.result() for task in done]  # address

    def state(self):
        return self.votes


def test_tasks_come_from_a_set_that_asyncio_made(goldenhash):
    """Blames address."""
    goldenhash.check_simulation(Council, ticks=3)


def test_an_id_is_part_of_the_output(goldenhash):
    """Blames address."""
    wolf = Wolf(1)
    goldenhash.check_value(f"wolf {id(wolf)}")  # address


class OrderlyCouncil(Council):
    def state(self):
        return sorted(self.votes)


def test_the_results_of_tasks_are_sorted(goldenhash):
    goldenhash.check_simulation(OrderlyCouncil, ticks=3)


def test_an_id_is_kept_as_a_pointer(goldenhash):
    wolf = Wolf(5)
    handles = [id(wolf)]
    goldenhash.check_value([ctypes.cast(at, ctypes.py_object).value.number for at in handles])


class Nameless:
    pass


def test_a_default_repr_is_the_output(goldenhash):
    """Blames address."""
    goldenhash.check_function(lambda seed: [seed, f"{Nameless()} moves"])  # address
