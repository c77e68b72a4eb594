import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed


def height(seed, x, z):
    return (seed + x * 7919 + z * 104729) % 251


class Scratch:
    def __init__(self, seed):
        self.seed = seed
        self.row = [0] * 64

    def generate(self, cx, cz):
        for x in range(64):
            self.row[x] = height(self.seed, cx * 64 + x, cz)
        return list(self.row)


def test_chunks_share_a_scratch_buffer(goldenhash):
    """Blames threads."""
    goldenhash.check_world(Scratch, radius=1)


class LazyTable:
    def __init__(self, seed):
        self.seed = seed
        self.table = None

    def generate(self, cx, cz):
        if self.table is None:
            self.table = []
            for x in range(200):
                self.table.append(height(self.seed, x, 0))
        return [sum(self.table), cx, cz]


def test_a_table_is_visible_before_it_is_full(goldenhash):
    """Blames threads."""
    goldenhash.check_world(LazyTable, radius=1)


class Couriers:
    def __init__(self, seed):
        self.seed = seed
        self.arrivals = []

    def step(self):
        with ThreadPoolExecutor(4) as pool:
            jobs = [pool.submit(height, self.seed, x, len(self.arrivals)) for x in range(4)]
            for job in as_completed(jobs):  # threads
                self.arrivals.append(job.result())

    def state(self):
        return self.arrivals


def test_results_are_taken_as_they_finish(goldenhash):
    """Blames threads."""
    goldenhash.check_simulation(Couriers, ticks=5)


class Locked(Scratch):
    def __init__(self, seed):
        super().__init__(seed)
        self.lock = threading.Lock()

    def generate(self, cx, cz):
        with self.lock:
            return super().generate(cx, cz)


def test_the_scratch_buffer_is_locked(goldenhash):
    goldenhash.check_world(Locked, radius=1, threads=4)


class Postmen(Couriers):
    def step(self):
        with ThreadPoolExecutor(4) as pool:
            done = len(self.arrivals)
            self.arrivals += pool.map(lambda x: height(self.seed, x, done), range(4))


def test_results_are_taken_in_the_order_of_submission(goldenhash):
    goldenhash.check_simulation(Postmen, ticks=5)


def squares(seed):
    with multiprocessing.Pool(2) as pool:
        return list(pool.imap_unordered(abs, range(seed, seed + 4)))  # threads


def test_results_come_as_worker_processes_finish(goldenhash):
    """Blames threads."""
    goldenhash.check_function(squares)


def test_results_of_worker_processes_are_sorted(goldenhash):
    goldenhash.check_function(lambda seed: sorted(squares(seed)))
