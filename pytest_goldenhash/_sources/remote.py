"""Scan a world in other processes or on other machines: keys go out, digests come back."""

import os
import sys
import threading
import time
import uuid
from collections.abc import Generator, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError, Executor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from .._baseline.extent import Key
from . import parallel, pickling
from .edges import KnownRows
from .source import (
    Aborted,
    Instance,
    Output,
    OwnProcesses,
    Source,
    Wanted,
    WrongWorld,
    aborted,
    call_or_abort,
    never,
)

_BATCH_SECONDS = 0.1  # Long enough to hide the cost of a message, short enough to end evenly.
_MAX_BATCH = 256
_EXECUTOR_WINDOW = 256  # An executor does not say how many workers it has.
_EXECUTOR_BUILDS = 8  # How many batches it gets, when each must build and close a generator.

# Each worker thread has its own generator, and keeps it for as long as batches of one scan come.
_worker = threading.local()


@contextmanager
def open_elsewhere(
    source: Source, processes: int | None, executor: Executor | None
) -> Iterator[Instance]:
    if source.reset is not None:
        call_or_abort("reset()", source.reset)
    pickled = pickling.dump(replace(source, reset=None, known=KnownRows(clear=source.known.clear)))
    if executor is not None:
        yield _Workers(source, pickled, executor, None)
        return
    from loky import ProcessPoolExecutor

    # A pool of its own for each scan, so that no module state is left over from another.
    pool = ProcessPoolExecutor(processes, initializer=_end_with_parent, initargs=[os.getpid()])
    try:
        yield _Workers(source, pickled, pool, processes)
    except BaseException:
        pool.shutdown(kill_workers=True)
        raise
    pool.shutdown()


@dataclass
class _Workers:
    source: Source
    pickled: pickling.Pickled
    executor: Executor
    processes: int | None  # None for the user's executor.
    scan: str = field(default_factory=lambda: uuid.uuid4().hex)
    subject = None

    def produce(
        self, keys: Sequence[Key] | None = None, wanted: Wanted = never
    ) -> Generator[Output, None, None]:
        todo = self.source.extent.in_order() if keys is None else keys
        processes, closes = self.processes, _must_close(self.source)
        window, size = (4 * processes, 1) if processes else (_EXECUTOR_WINDOW, 4)
        if closes:
            # No executor can send a last message to each of its workers. So each batch builds and
            # closes a generator of its own, and the batches are few and large.
            window = processes or _EXECUTOR_WINDOW
            size = min(_MAX_BATCH, -(-len(todo) // (processes or _EXECUTOR_BUILDS)))

        def jobs() -> Iterator[tuple[object, ...]]:
            start = 0
            while batch := todo[start : start + size]:
                start += len(batch)
                asked, known = (
                    {key: wanted(key) for key in batch},
                    self.source.known.only(batch).tables,
                )
                # Dask would answer a task that it has seen before from memory; hence the last item.
                yield self.scan, self.pickled, asked, known, uuid.uuid4().hex

        own, done = processes is not None, 0
        patience = 0 if own and not closes else parallel.PATIENCE
        answers = parallel.in_order(self.executor, _work, jobs(), window, not own, patience)
        try:
            with closing(answers):
                for answer in answers:
                    if isinstance(answer, Exception):
                        raise answer
                    outputs, seconds = answer
                    done += len(outputs)
                    fitting = int(_BATCH_SECONDS * len(outputs) / max(seconds, 1e-6))
                    size = size if closes else max(1, min(fitting, _MAX_BATCH, len(todo) // window))
                    yield from outputs
        except (Aborted, WrongWorld):
            raise
        except (Exception, CancelledError) as error:
            place = self.source.extent.describe(todo[min(done, len(todo) - 1)])
            failure = aborted(f"a worker failed at or after {place}", error)
            raise Aborted(failure.message, str(error)) from error


def _must_close(source: Source) -> bool:
    return source.close is not None or isinstance(source.make, OwnProcesses)


def _work(
    scan: str, pickled: pickling.Pickled, batch: Mapping[Key, str | None], known: Any, _task: str
) -> tuple[list[Output], float] | Exception:
    """Our own errors are returned: an executor may log, retry or rewrap one that is raised."""
    try:
        with ExitStack() as stack:
            if getattr(_worker, "scan", None) != scan:
                _worker.scan = _worker.instance = _worker.kept = None
                source = pickling.load(pickled)
                _worker.rows = [{} for _ in known]  # Each batch brings its own.
                source = replace(source, known=replace(source.known, tables=tuple(_worker.rows)))
                _worker.instance = stack.enter_context(source.open())
                if not _must_close(source):
                    _worker.scan, _worker.kept = scan, stack.pop_all()
            for rows, listed in zip(_worker.rows, known, strict=True):
                rows.clear()
                rows.update(listed)
            start = time.perf_counter()
            outputs = list(_worker.instance.produce(list(batch), batch.get))
            return outputs, time.perf_counter() - start
    except (Aborted, WrongWorld) as error:
        return error


def _end_with_parent(parent: int) -> None:
    """A killed pytest cannot shut its pool down, and the orphans would hold its pipes open."""

    def watch() -> None:
        if sys.platform == "win32":  # There an orphan keeps its parent's id.
            import _winapi

            handle = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, parent)
            _winapi.WaitForSingleObject(handle, _winapi.INFINITE)
        else:
            while os.getppid() == parent:
                time.sleep(1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
