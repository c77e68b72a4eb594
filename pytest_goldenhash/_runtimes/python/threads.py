"""The scheduling of threads that the user's code starts."""

import concurrent.futures
import functools
import itertools
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from ..lever import Lever
from ..pins.pin import Pin, Touch, disorder
from ..pins.racing import Jostle
from ..pins.site import Site
from ..pins.standin import replace

_PATIENCE = 1.0  # Seconds. A thread that takes longer is taken to be waiting for its starter.
_DELAYED_TASKS = 400
_sleep = time.sleep


class _Scheduler:
    """Pinned, each thread or task ends before the next starts. Released, later ones overtake."""

    def __init__(self, pin: Pin) -> None:
        self.pin = pin
        self.tasks = itertools.count()
        self.jostle = functools.cache(functools.partial(Jostle, turns=4000))  # By setting.
        self.never_end: set[Site] = set()

    def unsettled(self, work: Callable[..., Any]) -> Callable[..., Any]:
        task = next(self.tasks)

        def run(*args: Any, **keywords: Any) -> Any:
            if task < _DELAYED_TASKS and self.pin.setting % 2:
                _sleep(0.002 * (3 - task % 4))
            self.jostle(self.pin.setting).start()
            return work(*args, **keywords)

        return run

    def await_end(self, touch: Touch, ended: Callable[[], bool]) -> None:
        if touch.site not in self.never_end and not ended():
            self.never_end.add(touch.site)


def _install(pin: Pin) -> None:
    scheduler = _Scheduler(pin)
    real_start, real_submit = threading.Thread.start, ThreadPoolExecutor.submit
    real_as_completed = concurrent.futures.as_completed
    serials = itertools.count()

    def start(thread: threading.Thread) -> None:
        touch = pin.touch("thread started")
        if touch and touch.setting:
            vars(thread)["run"] = scheduler.unsettled(thread.run)
        real_start(thread)

        def ended() -> bool:
            thread.join(_PATIENCE)
            return not thread.is_alive()

        if touch and not touch.setting:
            scheduler.await_end(touch, ended)

    def submit(pool: ThreadPoolExecutor, work: Any, /, *args: Any, **keywords: Any) -> Future[Any]:
        touch = pin.touch("task submitted")
        released = touch and touch.setting
        future = real_submit(
            pool, scheduler.unsettled(work) if released else work, *args, **keywords
        )
        vars(future)["_gh_serial"] = next(serials)
        if touch and not released:
            wait = functools.partial(concurrent.futures.wait, [future], _PATIENCE)
            scheduler.await_end(touch, lambda: bool(wait().done))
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


LEVER = Lever("threads", install=_install, repeats=False)
