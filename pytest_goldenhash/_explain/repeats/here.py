"""Repeats a check in the test's own process, which needs no budget."""

from time import perf_counter

from ..._remark import Remark, remark
from ..._runtimes.runtime import RUNTIMES
from ..._sources.simulation import Simulation
from ..._sources.source import Aborted, fresh_rows
from ..._system.errors import swallow
from ..._system.fake_files import files_of_the_test
from ..findings import Cause
from . import chunks, ticks
from .model import Original, Repeatability
from .restore import probe_restore

_SPARE_SECONDS = 0.25
_RACES = 8


def repeat_here(original: Original, times: int = 1) -> Repeatability:
    """Ask whether the output repeats, and look for the causes that need no other process.

    It is asked up to so many `times`, but more than once only while that is quick.
    """
    found = Repeatability()
    try:
        with files_of_the_test():
            start = perf_counter()
            for _ in range(times):
                found = _repeat(original)
                # Under a frozen clock no time passes, and the run may be a long one.
                if found.varied or not 0 < perf_counter() - start < _SPARE_SECONDS:
                    break
            # Threads go before order, which a race would mimic.
            for probe in (_probe_threads, _probe_order, probe_restore):
                found = found if found.causes else probe(original, found)
    except Exception as error:
        if not (original.expected or (found.varied and isinstance(error, Aborted))):
            raise
        why = str(error) if isinstance(error, Aborted) else swallow(error)
        return found.remarking(remark("repeat failed", why=why))  # The verdict is settled already.
    return found


def _repeat(original: Original) -> Repeatability:
    source, mismatch = original.source, next(iter(original.expected), None)
    if isinstance(source, Simulation):
        return ticks.run_again(original, source, mismatch)
    if not source.extent.any_order:
        return Repeatability()
    return (
        chunks.after_mismatch(original, mismatch) if mismatch else chunks.before_capture(original)
    )


def _probe_threads(original: Original, found: Repeatability) -> Repeatability:
    source, key, expected = original.source, found.key, original.expected
    if key is None or source.threads == 1 or not RUNTIMES[source.runtime].shares_instance:
        return found

    def said(topic: str) -> Remark:
        return remark(topic, key=key, threads=source.threads)

    order = original.scan_up_to([key, *expected][-1])
    if expected and all(original.steady_row(at, order) == row for at, row in expected.items()):
        return found.blaming(Cause("threads", key, (said("serial scan matches"),)))
    serial = original.steady_row(key) if found.varied else None
    if serial in (None, original.scanned.baseline[key]):
        return found
    if serial != original.steady_row(key, found.other_order):
        return found  # Order alone changes it, so a race would prove nothing.
    keys = source.extent.in_order()[: max(64, 4 * source.threads)]
    control = fresh_rows(source.serial(), keys)
    raced = any(fresh_rows(source, keys) != control for _ in range(_RACES))
    if raced and fresh_rows(source.serial(), keys) == control:
        return found.blaming(Cause("threads", key, (said("threaded scans differ"),)))
    return found.remarking(said("threaded scan was odd"))


def _probe_order(original: Original, found: Repeatability) -> Repeatability:
    key, order = found.key, found.other_order
    if key is None or not order or not (found.varied and original.source.has_instance):
        return found
    if (other := original.steady_row(key, order)) is None:
        return found
    if original.steady_row(key) not in (None, other):
        topic = "differs alone" if order == (key,) else "differs reversed"
    elif order == (key,) and original.steady_row(key, [key, key]) not in (None, other):
        topic = "differs the second time"
    else:
        return found
    return found.blaming(Cause("order", key, (remark(topic, key=key),)))
