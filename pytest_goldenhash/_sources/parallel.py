"""Run jobs on an executor, in order, with only so many in flight."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor, wait
from typing import Any, TypeVar

T = TypeVar("T")
_GLANCE = 1.0  # Seconds.


def in_order(
    executor: Executor,
    function: Callable[..., T],
    jobs: Iterable[tuple[Any, ...]],
    window: int,
    *,
    withdraw: bool = True,
) -> Generator[T, None, None]:
    """With `withdraw`, a failure cancels the waiting jobs and waits for the running ones.

    Never do so for a process pool that is broken or about to be killed: it then fails each of its
    futures, dies on meeting a cancelled one, and leaves workers that block the exit for good.
    """
    flying: deque[Future[T]] = deque()
    patience = 30
    try:
        for job in jobs:
            flying.append(executor.submit(function, *job))
            if len(flying) >= window:
                yield _oldest(flying)
        while flying:
            yield _oldest(flying)
    except BrokenExecutor:
        withdraw = False
        raise
    except KeyboardInterrupt:
        patience = 0
        raise
    finally:
        if withdraw:
            wait([future for future in flying if not future.cancel()], timeout=patience)


def _oldest(flying: deque[Future[T]]) -> T:
    """A later failure ends the wait too: as workers die, Dask can leave a future unanswered."""
    while not flying[0].done() and not wait([flying[0]], timeout=_GLANCE).done:
        for future in flying:
            if future.done() and (future.cancelled() or future.exception()):
                future.result()
    return flying.popleft().result()


def in_threads(
    function: Callable[..., T], jobs: Iterable[tuple[Any, ...]], threads: int
) -> Generator[T, None, None]:
    # Leaving the block joins the threads, so none is still generating when reset() next runs.
    with ThreadPoolExecutor(threads, thread_name_prefix="goldenhash") as pool:
        yield from in_order(pool, function, jobs, 4 * threads)
