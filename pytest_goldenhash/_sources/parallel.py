"""Calls the user's functions, plain or async: directly, or on an executor with ordered results."""

import inspect
import threading
from collections import deque
from collections.abc import Awaitable, Callable, Generator, Iterable
from concurrent.futures import BrokenExecutor, Future, wait
from contextlib import ExitStack
from functools import partial
from queue import SimpleQueue
from typing import Any, NoReturn, TypeVar

_local = threading.local()
T = TypeVar("T")
PATIENCE = 30.0  # Seconds.
_POLL = 1.0


def call(function: Callable[..., Any], *args: object) -> Any:
    """Call the function and return its result, awaiting it first if it is awaitable."""
    result = function(*args)
    return _wait(result) if result is not None and inspect.isawaitable(result) else result


def _wait(awaitable: Awaitable[Any]) -> Any:
    import asyncio

    if not hasattr(_local, "loop"):
        _local.loop = asyncio.new_event_loop()
    loop = awaitable.get_loop() if asyncio.isfuture(awaitable) else _local.loop
    if asyncio._get_running_loop() is None:
        return loop.run_until_complete(awaitable)
    # The test itself is async, and a thread runs only one loop at a time.
    (result,) = in_threads(loop.run_until_complete, [(awaitable,)], 1)
    return result


class _Answer(Exception):
    """Wraps a job's result in an exception, to recover the result when Dask takes it for an error.

    When a worker dies just after its result was fetched, Dask's executor unpacks that result as
    (type, error, traceback). Unpacking this object raises it, so the failed future still holds it.
    """

    def __iter__(self) -> NoReturn:
        raise self


def in_order(
    submit: Callable[..., Future[_Answer]],
    function: Callable[..., T],
    jobs: Iterable[tuple[Any, ...]],
    window: int,
    cancel: bool = True,
    patience: float = PATIENCE,
) -> Generator[T, None, None]:
    """Submit `function(*job)` for each job, `window` at a time, and yield the results in order.

    `submit` is an executor's method. After a failure, jobs that have not started are cancelled if
    `cancel` is true, and the rest get `patience` seconds to end. Never `cancel` on a process pool
    that is about to be killed: it then fails each of its futures, dies on meeting a cancelled one,
    and leaves workers that block the exit for good.
    """
    flying: deque[Future[_Answer]] = deque()
    try:
        for job in jobs:
            flying.append(submit(partial(_run, function), *job))
            if len(flying) >= window:
                yield _oldest(flying)
        while flying:
            yield _oldest(flying)
    except BrokenExecutor:
        flying.clear()
        raise
    except BaseException as error:
        if not isinstance(error, Exception | GeneratorExit):
            patience = 0  # Ctrl-C, or a test's time limit: a job may never end.
        raise
    finally:
        wait([future for future in flying if not (cancel and future.cancel())], timeout=patience)


def _run(function: Callable[..., object], *job: Any) -> _Answer:
    return _Answer(function(*job))


def _oldest(flying: deque[Future[_Answer]]) -> Any:
    """Remove the oldest future and return its result, or raise if a later one fails meanwhile.

    As workers die, Dask can leave a future unanswered for ever.
    """
    while not flying[0].done() and not wait([flying[0]], timeout=_POLL).done:
        for future in filter(Future.done, flying):
            _result(future)
    return _result(flying.popleft())


def _result(future: Future[_Answer]) -> Any:
    error = future.exception()
    return (error if isinstance(error, _Answer) else future.result()).args[0]


def in_threads(
    function: Callable[..., T], jobs: Iterable[tuple[Any, ...]], threads: int
) -> Generator[T, None, None]:
    """Run `function(*job)` for each job on daemon threads, and yield the results in order.

    A ThreadPoolExecutor would be waited for at exit, even if a job never ends.
    """
    waiting: SimpleQueue[tuple[Future[_Answer], Callable[[], _Answer]] | None] = SimpleQueue()

    def submit(run: Callable[..., _Answer], *job: Any) -> Future[_Answer]:
        waiting.put((future := Future[_Answer](), partial(run, *job)))
        return future

    def work() -> None:
        for future, run in iter(waiting.get, None):
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(run())
                except BaseException as error:
                    future.set_exception(error)

    with ExitStack() as stack:
        for number in range(threads):
            threading.Thread(target=work, name=f"goldenhash_{number}", daemon=True).start()
            stack.callback(waiting.put, None)
        yield from in_order(submit, function, jobs, 4 * threads)
