"""Generates and hashes a world's chunks in other processes or on other machines.

Test modules and conftest files often cannot be imported by name, and never on another machine, so
what they define is pickled by value. What cannot be pickled so (a class beside a module-level lock,
a cached function) is loaded from its file instead.
"""

import importlib.util
import io
import marshal
import pickle
import re
import sys
import threading
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import CancelledError, Executor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec
from types import CodeType, ModuleType
from typing import Any, ClassVar, NamedTuple

import cloudpickle

from .._baseline.extent import Key
from .._hashing.values.registry import REGISTERED
from .._system.processes import guarded
from .aborting import Aborted, WrongWorld, aborted
from .edges import KnownRows
from .parallel import PATIENCE, in_order
from .source import Instance, Output, Outputs, Source, Wanted
from .worker_code import is_users, loaded_versions, require_versions

_BATCH_SECONDS = 0.1  # Long enough to hide the cost of a message, short enough to end evenly.
_MAX_BATCH = 256
_EXECUTOR_WINDOW = 256  # An executor does not say how many workers it has.
_EXECUTOR_BUILDS = 8  # How many batches it gets, when each must build and close a generator.

# Each worker thread has its own generator, and keeps it for as long as batches of one scan come.
_worker = threading.local()
_TEST_FILE = re.compile(r"[/\\](conftest|test_\w*|\w*_test)\.py$")


class Pickled(NamedTuple):
    """The user's code for one scan, as it is sent to workers."""

    scan: str  # A new id.
    data: bytes
    test_files: Mapping[str, str]  # By module name.
    versions: Mapping[str, str]  # Those of the user's modules. See `loaded_versions`.


@contextmanager
def open_elsewhere(
    source: Source, processes: int | None, executor: Executor | None
) -> Iterator[Instance]:
    """Yield an `Instance` that generates chunks on `executor`, or in `processes` new processes.

    The user's `reset` and any program's build run here first; each worker calls `make` itself.
    """
    source.call_reset()
    if source.program:  # Otherwise every worker would build it.
        source = replace(source, make=source.program.built())
    pickled = _dump(replace(source, reset=None, known=KnownRows()))
    if executor is not None:
        yield _Workers(source, pickled=pickled, executor=executor)
        return
    from loky import ProcessPoolExecutor

    # A pool of its own for each scan, so that no module state is left over from another.
    pool = ProcessPoolExecutor(processes, env=guarded())
    try:
        yield _Workers(source, pickled=pickled, executor=pool, processes=processes)
    except BaseException:
        pool.shutdown(kill_workers=True)
        raise
    pool.shutdown()


@dataclass(kw_only=True)
class _Workers(Instance):
    pickled: Pickled
    executor: Executor
    processes: int | None = None  # None for the user's executor.

    def _outputs(self, keys: Sequence[Key], wanted: Wanted) -> Outputs:
        processes, closes = self.processes, self.source.must_close
        window, size = (4 * processes, 1) if processes else (_EXECUTOR_WINDOW, 4)
        if closes:
            # No executor can send a last message to each of its workers. So each batch builds and
            # closes a generator of its own, and the batches are few and large.
            window = processes or _EXECUTOR_WINDOW
            size = min(_MAX_BATCH, -(-len(keys) // (processes or _EXECUTOR_BUILDS)))

        def jobs() -> Iterator[tuple[object, ...]]:
            start = 0
            while batch := keys[start : start + size]:
                start += len(batch)
                asked = {key: wanted(key) for key in batch}
                # Dask would answer a task that it has seen before from memory; hence the last item.
                yield self.pickled, asked, self.source.known.only(batch), uuid.uuid4().hex

        own, done = processes is not None, 0
        patience = 0 if own and not closes else PATIENCE
        answers = in_order(self.executor.submit, _work, jobs(), window, not own, patience)
        try:
            with closing(answers):
                for answer in answers:
                    if isinstance(answer, Exception):
                        raise answer
                    outputs, seconds = answer
                    done += len(outputs)
                    fitting = int(_BATCH_SECONDS * len(outputs) / max(seconds, 1e-6))
                    if not closes:
                        size = max(1, min(fitting, _MAX_BATCH, len(keys) // window))
                    yield from outputs
        except (Aborted, WrongWorld):
            raise
        except (Exception, CancelledError) as error:
            place = self.source.extent.describe(keys[min(done, len(keys) - 1)])
            failure = aborted(f"a worker failed at or after {place}", error)
            raise Aborted(failure.message, str(error)) from error


def _work(
    pickled: Pickled, batch: Mapping[Key, str | None], known: KnownRows, _task: str
) -> tuple[list[Output], float] | Exception:
    """Generate a batch of chunks in a worker, and return the outputs and the seconds taken.

    `pickled` has the `Source`, and `known` the recorded digests to reuse within tolerance. `batch`
    maps each chunk to whether to keep its data, as a `Wanted` callback says. `_task` only makes the
    job unique. `Aborted` and `WrongWorld` are returned, since an executor may log, retry or rewrap
    a raised error.
    """
    scan, data, files, versions = pickled
    try:
        with ExitStack() as stack:
            if getattr(_worker, "scan", None) != scan:
                _worker.scan = _worker.built = _worker.kept = None
                _worker.built = stack.enter_context(_load(data, files).open())
                if not _worker.built.source.must_close:
                    _worker.scan, _worker.kept = scan, stack.pop_all()
            start, source = time.perf_counter(), replace(_worker.built.source, known=known)
            outputs = list(Instance(source, _worker.built.subject).produce(list(batch), batch.get))
            seconds = time.perf_counter() - start
            require_versions(versions)  # Only now, since generating may import modules.
            return outputs, seconds
    except (Aborted, WrongWorld) as error:
        return error


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """A cloudpickle pickler that keeps the file names of code, for tracebacks and line tracing."""

    @classmethod
    def dumps(cls, value: object) -> bytes:
        cls(file := io.BytesIO()).dump(value)
        return file.getvalue()

    def reducer_override(self, value: object) -> Any:
        if isinstance(value, CodeType):
            return marshal.loads, (marshal.dumps(value),)
        return super().reducer_override(value)


def _dump(source: Source) -> Pickled:
    files = {m.__name__: str(m.__file__) for m in list(sys.modules.values()) if _is_test_code(m)}
    try:
        with ExitStack() as stack:
            for name in files.keys() - cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(sys.modules[name])
                stack.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
            data = _Pickler.dumps((source, REGISTERED))
    except Exception:
        try:
            data = _Pickler.dumps((source, REGISTERED))
        except Exception as error:
            failure = aborted("make cannot be sent to another process", error)
            raise Aborted(f"{failure.message}; create such objects inside make") from error
    return Pickled(uuid.uuid4().hex, data, files, loaded_versions())


def _load(data: bytes, files: Mapping[str, str]) -> Any:
    """Unpickle and return the `Source` that `_dump` pickled in the test's process, in a worker.

    The test modules in `files` (name to path) become importable, and the user's registered types
    are registered here too.
    """
    if _FINDER not in sys.meta_path:
        sys.meta_path.append(_FINDER)
    _FINDER.files.update(files)
    try:
        value, registered = pickle.loads(data)
    except Exception as error:
        raise aborted("a worker could not load make", error) from error
    REGISTERED.update(registered)
    return value


def _is_test_code(module: object) -> bool:
    if type(module) is not ModuleType:
        return False
    known = vars(module)
    file, name = known.get("__file__"), known.get("__name__", "")
    if not file or sys.modules.get(name) is not module:
        return False
    if not is_users(name, file) or file.endswith("__init__.py"):
        return False
    # pytest's loader marks the modules that it imported, except under --assert=plain.
    rewritten = type(known.get("__loader__")).__name__ == "AssertionRewritingHook"
    return rewritten or _TEST_FILE.search(file) is not None


class _Finder(MetaPathFinder):
    """An import finder of last resort, for test modules that no ordinary import finds."""

    files: ClassVar[dict[str, str]] = {}

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name in self.files:
            return importlib.util.spec_from_file_location(name, self.files[name])
        if any(known.startswith(f"{name}.") for known in self.files):
            return ModuleSpec(name, None, is_package=True)
        return None


_FINDER = _Finder()
