"""Makes the user's threads and processes run in a fixed order, or disturbs that order on purpose.

It also sets the number of threads in the pools of native libraries.
"""

import concurrent.futures
import itertools
import random
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from functools import cache, partial
from multiprocessing import get_start_method
from multiprocessing.pool import Pool
from multiprocessing.process import BaseProcess
from types import FrameType
from typing import Any

from ..lever import Blamed, Lever, Reaction, Stage, Variables
from ..pins import frames
from ..pins.frames import Site
from ..pins.pin import Pin, Touch, disorder
from ..pins.setting import Setting
from ..pins.standin import replace

_SWITCH_INTERVAL = 1e-6
_CHANCE, _TURNS = 0.2, 4000
_PATIENCE = 1.0  # Seconds. A thread that takes longer is taken to be waiting for its starter.
_DELAYED_TASKS = 400
_FIRST_DELAY = 0.1  # Seconds. The first task is overtaken even on a busy machine.
_sleep, _now = time.sleep, time.monotonic
_POOLS = ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "VECLIB_MAXIMUM", "NUMBA_NUM", "RAYON_NUM")


class Jostle:
    """A profile hook that gives up the GIL at random function calls, to provoke thread races.

    `seed` picks the calls, and the hook stops after 4,000 of them. A short switch interval alone
    misses races on a busy machine, and races on first use.
    """

    def __init__(self, seed: int) -> None:
        self.chance = random.Random(seed).random
        self.turns = _TURNS

    def start(self) -> None:
        """Install this hook in the current thread, and make Python switch threads very often."""
        sys.setswitchinterval(_SWITCH_INTERVAL)
        sys.setprofile(self)

    def __call__(self, frame: FrameType, event: str, argument: object) -> None:
        if self.turns <= 0:
            sys.setprofile(None)
        elif event in ("call", "c_return") and frames.watched(frame) and self.chance() < _CHANCE:
            self.turns -= 1
            _sleep(1e-6)


def _install(pin: Pin) -> None:
    """Hook the starting of threads, processes and thread-pool tasks, to control their order.

    While `pin.setting` is PINNED, each gets a second to end before the next starts. Under other
    settings, delays let later ones overtake earlier ones. The order of the results of
    `as_completed` and `imap_unordered` is fixed or disturbed likewise.
    """
    real_as_completed, real_imap_unordered = concurrent.futures.as_completed, Pool.imap_unordered
    serials, counts, jostle = itertools.count(), Counter[str](), cache(Jostle)
    pin.on_start.append(counts.clear)
    never_end: set[Site] = set()

    def unsettled(work: Callable[..., Any]) -> Callable[..., Any]:
        task = counts["tasks"]
        counts["tasks"] += 1

        def run(*args: Any, **keywords: Any) -> Any:
            if task < _DELAYED_TASKS and pin.setting.is_opposite:
                _sleep(0.002 * (3 - task % 4) if task else _FIRST_DELAY)
            jostle(pin.setting).start()
            return work(*args, **keywords)

        return run

    def ends_in_time(touch: Touch, wait: Callable[[float], object]) -> None:
        if not (touch.setting.is_released or touch.site in never_end):
            began = _now()
            wait(_PATIENCE)
            if _now() - began >= _PATIENCE:
                never_end.add(touch.site)

    def starting(real: Callable[[Any], None], verb: str) -> Callable[[Any], None]:
        def start(worker: Any) -> None:
            touch = pin.touch(verb)
            if touch and touch.setting.is_released and _shares_memory(worker):
                vars(worker)["run"] = unsettled(worker.run)
            real(worker)
            if touch:
                ends_in_time(touch, worker.join)

        return start

    def submitting(real: Callable[..., Future[Any]]) -> Callable[..., Future[Any]]:
        def submit(pool: Executor, work: Any, /, *args: Any, **keywords: Any) -> Future[Any]:
            touch = pin.touch("task submitted") if isinstance(pool, ThreadPoolExecutor) else None
            if touch and touch.setting.is_released:
                work = unsettled(work)
            future = real(pool, work, *args, **keywords)
            vars(future)["_gh_serial"] = next(serials)
            if touch:
                ends_in_time(touch, partial(concurrent.futures.wait, [future]))
            return future

        return submit

    def imap_unordered(pool: Pool, *args: Any, **keywords: Any) -> Iterator[Any]:
        if not (touch := pin.touch("results taken as they finish")):
            return real_imap_unordered(pool, *args, **keywords)
        return _disordered(pool.imap(*args, **keywords), touch.setting)

    def as_completed(fs: Iterable[Future[Any]], timeout: float | None = None) -> Iterator[Any]:
        touch = pin.touch("results taken as they finish")
        futures = list(dict.fromkeys(fs))
        # A timeout, or a task that outlasts the wait, may rely on getting the quick ones first.
        if not touch or concurrent.futures.wait(futures, min(timeout or 9e9, _PATIENCE)).not_done:
            return real_as_completed(futures, timeout)
        futures.sort(key=lambda future: vars(future).get("_gh_serial", 0))
        disorder(futures, touch.setting)
        return iter(futures)

    for kind, name, pinned in (
        (threading.Thread, "start", starting(threading.Thread.start, "thread started")),
        (BaseProcess, "start", starting(BaseProcess.start, "process started")),
        (ThreadPoolExecutor, "submit", submitting(ThreadPoolExecutor.submit)),
        (ProcessPoolExecutor, "submit", submitting(ProcessPoolExecutor.submit)),
        (Pool, "imap_unordered", imap_unordered),
    ):
        setattr(kind, name, pinned)
    replace("concurrent.futures", "as_completed", as_completed)


def _shares_memory(worker: Any) -> bool:
    """Tell whether `worker` is a thread or a forked process.

    Any other process would have to pickle the wrapper that is put around its `run` method.
    """
    method = getattr(worker, "_start_method", "fork") or get_start_method()
    return method == "fork"


def _disordered(results: Iterator[Any], setting: Setting) -> Iterator[Any]:
    """Yield the results, reversed or shuffled in small batches if `setting` asks for that.

    Batches are used because the caller may stop early, or the results may never end.
    """
    while batch := list(itertools.islice(results, 8 if setting.is_released else 1)):
        disorder(batch, setting)
        yield from batch


def _pool_sizes(setting: Setting) -> Variables:
    # More than two, since two partial sums add up the same in either order.
    return {f"{pool}_THREADS": "4" if setting.is_opposite else "1" for pool in _POOLS}


LEVERS = [
    Lever("threads", install=_install, reaction=Reaction.VARIES),
    Lever(
        "threads",
        part="native pools",
        variables=_pool_sizes,
        reaction=Reaction.VARIES,
        blamed=Blamed.IF_IT_MENDS,
        stage=Stage.LAST_RESORT,
    ),
]
