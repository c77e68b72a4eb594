"""Scan a world in other processes or on other machines: keys go out, digests come back."""

import os
import threading
import time
import uuid
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import CancelledError, Executor
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from .._baseline.extent import Key
from . import parallel, shipping
from .source import Aborted, Output, Wanted, WrongWorld, aborted, run_reset

if TYPE_CHECKING:
    from .world import World

_BATCH_SECONDS = 0.1  # Long enough to hide the cost of a message, short enough to end evenly.
_MAX_BATCH = 256
_EXECUTOR_WINDOW = 256  # An executor does not say how many workers it has.

# Each worker thread has its own generator, and keeps it for as long as batches of one scan come.
_worker = threading.local()

Batch = Sequence[tuple[Key, str | None]]


def scan_elsewhere(world: "World", wanted: Wanted) -> Generator[Output, None, None]:
    run_reset(world.reset)
    parcel = shipping.wrap(replace(world, executor=None, processes=None, reset=None, used=[]))
    if world.executor is not None:
        yield from _scan(world.executor, _EXECUTOR_WINDOW, parcel, world.keys(), wanted, own=False)
        return
    from loky import ProcessPoolExecutor

    assert world.processes is not None
    # A pool of its own for each scan, so that no module state is left over from another.
    pool = ProcessPoolExecutor(
        world.processes, initializer=_end_with_parent, initargs=[os.getpid()]
    )
    try:
        yield from _scan(pool, 4 * world.processes, parcel, world.keys(), wanted, own=True)
    except BaseException:
        pool.shutdown(kill_workers=True)
        raise
    pool.shutdown()


def _scan(
    executor: Executor,
    window: int,
    parcel: shipping.Parcel,
    keys: Sequence[Key],
    wanted: Wanted,
    *,
    own: bool,
) -> Generator[Output, None, None]:
    # Also makes each task unique: Dask would answer a repeated one from memory.
    scan = uuid.uuid4().hex
    size, done = 1 if own else 4, 0

    def jobs() -> Iterator[tuple[str, shipping.Parcel, Batch]]:
        start = 0
        while start < len(keys):
            batch = keys[start : start + size]
            start += len(batch)
            yield scan, parcel, [(key, wanted(key)) for key in batch]

    try:
        answers = parallel.in_order(executor, _work, jobs(), window, withdraw=not own)
        with closing(answers):
            for answer in answers:
                if isinstance(answer, Exception):
                    raise answer
                outputs, seconds = answer
                done += len(outputs)
                fitting = int(_BATCH_SECONDS * len(outputs) / max(seconds, 1e-6))
                size = max(1, min(fitting, _MAX_BATCH, len(keys) // window))
                yield from outputs
    except (Aborted, WrongWorld):
        raise
    except (Exception, CancelledError) as error:
        x, z = keys[min(done, len(keys) - 1)]
        failure = aborted(f"a worker failed at or after chunk ({x},{z})", error)
        raise Aborted(failure.message, str(error)) from error


def _work(
    scan: str, parcel: shipping.Parcel, batch: Batch
) -> tuple[list[Output], float] | Exception:
    """Our own errors are returned: an executor may log, retry or rewrap one that is raised."""
    try:
        if getattr(_worker, "scan", None) != scan:
            _worker.scan = _worker.generator = None
            _worker.world = shipping.unwrap(parcel)
            _worker.generator = _worker.world.build()
            _worker.scan = scan
        world: Any = _worker.world
        start = time.perf_counter()
        outputs = [world.output(_worker.generator, tuple(key), unless) for key, unless in batch]
    except (Aborted, WrongWorld) as error:
        return error
    return outputs, time.perf_counter() - start


def _end_with_parent(parent: int) -> None:
    """A killed pytest cannot shut its pool down, and the orphans would hold its pipes open."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()
