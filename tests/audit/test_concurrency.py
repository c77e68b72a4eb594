"""completion-order and thread-state."""

import pytest

from tests.audit.marked import assert_findings_are_as_marked, snippets

HAZARDS = """
from concurrent.futures import as_completed as done, wait
import asyncio
async def f(pool, futures, out):
    for future in done(futures):  # critical completion-order
        out.append(future.result())
    yield [each.result() for each in done(futures)]  # critical completion-order
    yield list(pool.imap_unordered(work, jobs))  # critical completion-order
    for task in asyncio.as_completed(futures):  # critical completion-order
        out.append(await task)
    finished, _ = wait(futures)
    yield [each.result() for each in finished]  # critical completion-order
---
def f(pool, jobs):
    results = []
    for job in jobs:
        pool.apply_async(work, [job], callback=results.append)  # critical completion-order
        future = pool.submit(work, job)
        future.add_done_callback(lambda f: results.append(f))  # critical completion-order
    return results
---
total = 0
def work(n):
    global total
    total += n  # critical thread-state
threads = [threading.Thread(target=work, args=(n,)) for n in range(4)]
---
def work(n, out):
    with LOCK:
        out.append(n)  # critical thread-state
def f():
    results = []
    for n in range(4):
        threading.Thread(target=work, args=(n, results)).start()
    return results
---
from concurrent.futures import ThreadPoolExecutor as Pool
class World:
    def step(self):
        with Pool() as pool:
            pool.map(self.work, self.things)
    def work(self, thing):
        thing.x = self.rng.random()  # critical thread-state
        self.last = thing  # warning thread-state
        self.count(thing)
    def count(self, thing):
        self.energy = self.energy + thing.energy  # critical thread-state
---
RESULTS = []
class Worker(threading.Thread):
    def run(self):
        self.mine.append(1)
        RESULTS.append(self.mine)  # critical thread-state
workers = [Worker() for _ in range(4)]
---
def one_thread():
    seen = []
    def watch():
        seen.append(1)  # warning thread-state
    threading.Thread(target=watch).start()
    return seen
"""

LOOK_ALIKES = """
from concurrent.futures import as_completed
def f(pool, futures):
    by_key, out = {}, []
    for future in as_completed(futures):
        by_key[futures[future]] = future.result()
        progress.update(1)
    for future in as_completed(futures):
        future.result()
        out.append(future.result())
    out.sort()
    return by_key, out, sorted(pool.imap_unordered(work, jobs)), [f.result() for f in futures]
---
def f(jobs):
    slots, unordered, lock, count = [None] * 4, [], threading.Lock(), 0
    def work(n):
        nonlocal count
        mine, rng = [], random.Random(n)
        mine.append(rng.random())
        n += 1
        slots[n] = np.append(mine, 1)
        unordered.append(n)
        with lock:
            count += 1
    with concurrent.futures.ThreadPoolExecutor() as pool:
        pool.map(work, jobs)
    return slots, sorted(unordered), count
---
class Chunk:
    def build(self):
        self.blocks.append(1)
def f(chunks: list[Chunk]):
    with concurrent.futures.ThreadPoolExecutor() as pool:
        for chunk in chunks:
            pool.submit(chunk.build)
---
CACHE = []
def work(n):
    CACHE.append(n)
with concurrent.futures.ProcessPoolExecutor() as pool:
    pool.map(work, jobs)
"""


@pytest.mark.parametrize("snippet", snippets(HAZARDS))
def test_dependence_on_scheduling_is_found(snippet):
    assert_findings_are_as_marked(snippet)


@pytest.mark.parametrize("snippet", snippets(LOOK_ALIKES))
def test_concurrency_with_a_fixed_result_is_no_finding(snippet):
    assert_findings_are_as_marked(snippet)
