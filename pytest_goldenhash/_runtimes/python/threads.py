"""The scheduling of the user's threads, and the pools of OpenMP, BLAS, numba and Rayon."""

import concurrent.futures
import functools
import itertools
import random
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from types import FrameType
from typing import Any

from ..lever import Lever, Variables
from ..pins import frames
from ..pins.frames import Site
from ..pins.pin import Pin, disorder
from ..pins.standin import replace

_SWITCH_INTERVAL = 1e-6
_CHANCE, _TURNS = 0.2, 4000
_PATIENCE = 1.0  # Seconds. A thread that takes longer is taken to be waiting for its starter.
_DELAYED_TASKS = 400
_sleep = time.sleep
_POOLS = ("OMP", "OPENBLAS", "MKL", "NUMBA", "RAYON")


class Jostle:
    """A profile hook that gives up the GIL around calls, where Python itself may switch threads.

    A short switch interval alone misses races on a busy machine, and races on first use.
    """

    def __init__(self, seed: int) -> None:
        self.chance = random.Random(seed).random
        self.turns = _TURNS

    def start(self) -> None:
        """Jostle the current thread."""
        sys.setswitchinterval(_SWITCH_INTERVAL)
        sys.setprofile(self)

    def __call__(self, frame: FrameType, event: str, argument: object) -> None:
        if self.turns <= 0:
            sys.setprofile(None)
        elif event in ("call", "c_return") and frames.watched(frame) and self.chance() < _CHANCE:
            self.turns -= 1
            _sleep(1e-6)


def _install(pin: Pin) -> None:
    """Pinned, each thread or task ends before the next starts. Released, later ones overtake."""
    real_start, real_submit = threading.Thread.start, ThreadPoolExecutor.submit
    real_as_completed = concurrent.futures.as_completed
    serials, tasks, jostle = itertools.count(), itertools.count(), functools.cache(Jostle)
    never_end: set[Site] = set()

    def unsettled(work: Callable[..., Any]) -> Callable[..., Any]:
        task = next(tasks)

        def run(*args: Any, **keywords: Any) -> Any:
            if task < _DELAYED_TASKS and pin.setting % 2:
                _sleep(0.002 * (3 - task % 4))
            jostle(pin.setting).start()
            return work(*args, **keywords)

        return run

    def start(thread: threading.Thread) -> None:
        touch = pin.touch("thread started")
        if touch and touch.setting:
            vars(thread)["run"] = unsettled(thread.run)
        real_start(thread)
        if touch and not touch.setting and touch.site not in never_end:
            thread.join(_PATIENCE)
            if thread.is_alive():
                never_end.add(touch.site)

    def submit(pool: ThreadPoolExecutor, work: Any, /, *args: Any, **keywords: Any) -> Future[Any]:
        touch = pin.touch("task submitted")
        released = touch and touch.setting
        future = real_submit(pool, unsettled(work) if released else work, *args, **keywords)
        vars(future)["_gh_serial"] = next(serials)
        waits = touch and not released and touch.site not in never_end
        if touch and waits and concurrent.futures.wait([future], _PATIENCE).not_done:
            never_end.add(touch.site)
        return future

    def as_completed(fs: Iterable[Future[Any]], timeout: float | None = None) -> Iterator[Any]:
        touch = pin.touch("results taken as they finish")
        futures = list(dict.fromkeys(fs))
        # A timeout, or a task that outlasts the wait, may rely on getting the quick ones first.
        if not touch or concurrent.futures.wait(futures, min(timeout or 9e9, _PATIENCE)).not_done:
            return real_as_completed(futures, timeout)
        futures.sort(key=lambda future: vars(future).get("_gh_serial", 0))
        disorder(futures, touch.setting)
        return iter(futures)

    threading.Thread.start = start  # type: ignore[method-assign, assignment]
    ThreadPoolExecutor.submit = submit  # type: ignore[method-assign, assignment]
    replace("concurrent.futures", "as_completed", as_completed)


def _pool_sizes(setting: int) -> Variables:
    # More than two, since two partial sums add up the same in either order.
    return {f"{pool}_NUM_THREADS": "4" if setting % 2 else "1" for pool in _POOLS}


LEVERS = [
    Lever("threads", install=_install, repeats=False),
    Lever(
        "threads",
        part="native pools",
        variables=_pool_sizes,
        repeats=False,
        ubiquitous=True,
        last_resort=True,
    ),
]
