"""Run jobs on an executor, in order, with only so many in flight."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from typing import Any, TypeVar

T = TypeVar("T")


def in_order(
    executor: Executor,
    function: Callable[..., T],
    jobs: Iterable[tuple[Any, ...]],
    window: int,
    *,
    drain: bool = False,
) -> Generator[T, None, None]:
    """With `drain`, a failure waits for the jobs that are already running."""
    flying: deque[Future[T]] = deque()
    try:
        for job in jobs:
            flying.append(executor.submit(function, *job))
            if len(flying) >= window:
                yield flying.popleft().result()
        while flying:
            yield flying.popleft().result()
    except KeyboardInterrupt:
        drain = False
        raise
    finally:
        running = [future for future in flying if not future.cancel()]
        if drain:
            wait(running, timeout=30)


def in_threads(
    function: Callable[..., T], jobs: Iterable[tuple[Any, ...]], threads: int
) -> Generator[T, None, None]:
    # Leaving the block joins the threads, so none is still generating when reset() next runs.
    with ThreadPoolExecutor(threads, thread_name_prefix="goldenhash") as pool:
        yield from in_order(pool, function, jobs, 4 * threads)
