"""Repeats a check in the test's own process, outside the time budget for child processes."""

from collections.abc import Mapping, Sequence
from time import perf_counter

from ..._baseline.extent import Key
from ..._remark import Remark, remark
from ..._runtimes.experiment import Run
from ..._sources.aborting import Aborted
from ..._sources.source import Output, Source, always, fresh_rows
from ..._system.best_effort import swallow
from ..._system.fake_files import files_of_the_test
from ..findings import Cause, Repeatability
from ..original import Original
from ..scheduling import THREADS, find_order_fault, find_race
from .restore import probe_restore
from .runs import run_again

_CORE, _SPREAD = 9, 16
_SPARE_SECONDS = 0.25
_RACES = 8
_CONTROLS = 3  # So many equal runs make a row steady.
# Before an accusation, so many more follow. A coin that each generator tosses once would
# otherwise pass for a dependence on order about once in 60 times.
_CONFIRMATIONS, _CONFIRMING_SECONDS = 10, 1.0


class _ThisProcess:
    """Generates chunks in the test's own process, for experiments on order and threads."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._rows: dict[tuple[Key, ...], Mapping[Key, str]] = {}
        self._seconds: dict[tuple[Key, ...], float] = {}
        self._is_steady: dict[tuple[Key, ...], bool] = {}

    def rows(self, keys: Sequence[Key]) -> Mapping[Key, str]:
        if tuple(keys) not in self._rows:
            start = perf_counter()
            self._rows[tuple(keys)] = self.rows_anew(keys)
            self._seconds[tuple(keys)] = perf_counter() - start
        return self._rows[tuple(keys)]

    def rows_anew(self, keys: Sequence[Key]) -> Mapping[Key, str]:
        return fresh_rows(self._source.serial(), keys)

    def confirms(self, keys: Sequence[Key], reference: Sequence[Key]) -> bool:
        return self.always_repeats(keys) and self.always_repeats(reference)

    def race(self, keys: Sequence[Key]) -> Sequence[Run]:
        return [Run(fresh_rows(self._source, keys), {})]

    def steady_rows(self, keys: Sequence[Key]) -> Mapping[Key, str]:
        """Return the chunks' hashes if several runs in this order agree, and otherwise {}."""
        first = self.rows(keys)
        if tuple(keys) not in self._is_steady:
            others = (self.rows_anew(keys) for _ in range(_CONTROLS - 1))
            self._is_steady[tuple(keys)] = all(rows == first for rows in others)
        return first if self._is_steady[tuple(keys)] else {}

    def always_repeats(self, keys: Sequence[Key]) -> bool:
        """Tell whether generating these chunks in this order always gives the same hashes.

        Three runs must agree, and then up to ten more: as many as fit in about a second.
        """
        if not (rows := self.steady_rows(keys)):
            return False
        seconds = self._seconds[tuple(keys)]  # Under a frozen clock, this is 0 for slow code too.
        runs = min(_CONFIRMATIONS, int(_CONFIRMING_SECONDS / seconds)) if seconds > 0 else 0
        return all(self.rows_anew(keys) == rows for _ in range(runs))


def before_capture(original: Original) -> Repeatability:
    """Test whether output that is to become a baseline repeats, and return the result.

    A new generator makes a sample of the chunks (or of a function's seeds) in reverse order. Their
    hashes are compared with those of the check's first run.
    """
    extent, baseline = original.source.extent, original.scanned.baseline
    keys = extent.in_order()
    # Neighbours show carry-over across borders; the spread shows what builds up over a scan.
    spread = range(len(keys) - 1, _CORE - 1, -max(1, -(-(len(keys) - _CORE) // _SPREAD)))
    sample = (*(keys[i] for i in spread), *reversed(keys[:_CORE]))
    sample = original.source.with_neighbours(sample)  # The baseline has no rows for those.
    try:
        with original.source.serial().open() as instance:
            outputs = instance.produce(sample)
            moved = [o.key for o in outputs if o.row != baseline.get(o.key, o.row)][::-1]
            if not moved:
                return Repeatability()
            twice = list(instance.produce([moved[0]] * 2, always))
    except Aborted as error:
        message = f"{error.message} (when generated again, in another order)"
        raise Aborted(message, error.details, error.key) from error
    sampled = sum(key in baseline for key in sample)
    summary = remark("sample differs", moved=len(moved), sampled=sampled, key=moved[0])
    found = _compare(original, moved[0], twice)
    return found._replace(varied=True, suspects=tuple(moved), summary=summary, other_order=sample)


def after_mismatch(original: Original, key: Key) -> Repeatability:
    """Regenerate the chunk or seed `key`, which mismatched, and report whether it repeats."""
    if isinstance(twice := original.scanned.asked_again, BaseException):
        raise twice
    if "order" in original.tolerate or not twice:  # One more run, in the scan's order, must do.
        keys = original.scan_up_to(key) if original.source.has_instance else [key]
        with original.source.serial().open() as instance:
            *_, again = instance.produce(keys, {key: ""}.get)
        fresh = original.compare("fresh state", original.output(key), again)
        return Repeatability(key, (fresh,), varied=not fresh.is_stable, suspects=(key,))
    return _compare(original, key, twice)._replace(suspects=(key,), other_order=(key,))


def _compare(original: Original, key: Key, twice: Sequence[Output]) -> Repeatability:
    """Regenerate the chunk `key` alone on a new generator, and report whether it repeats.

    It is compared with the check's first run, and with `twice`: two outputs for that chunk from a
    generator that had already been used.
    """
    with original.source.serial().open() as instance:
        (alone,) = instance.produce([key], always)
    scanned = original.output(key)
    # If the scan kept no content, another instance can show how this one differs.
    stands_in = scanned.content is None and alone.row not in (scanned.row, twice[0].row)
    repeat = original.compare("repeat-generation", *twice)
    fresh = original.compare("fresh state", twice[0] if stands_in else scanned, alone)
    repeats = [repeat, fresh]
    if repeat.is_stable and fresh.is_stable and twice[0].row != scanned.row:
        repeats.append(original.compare("after other use", scanned, twice[0]))
    return Repeatability(key, tuple(repeats), varied=not all(each.is_stable for each in repeats))


def repeat_here(original: Original, times: int = 1) -> Repeatability:
    """Rerun a check in this process, and return whether its output varied, and any cause.

    The causes tried are threads, the order of chunks, and saving and loading. The check is repeated
    up to `times` times, but more than once only while that is quick.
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
            here = _ThisProcess(original.source)
            found = _probe_threads(original, found, here)
            if not found.causes:
                found = probe_restore(original, _probe_order(original, found, here))
    except Exception as error:
        if not (original.mismatched or (found.varied and isinstance(error, Aborted))):
            raise
        why = str(error) if isinstance(error, Aborted) else swallow(error)
        return found.remarking(remark("repeat failed", why=why))  # The verdict is settled already.
    return found


def _repeat(original: Original) -> Repeatability:
    if not original.source.can_rebuild:
        return Repeatability()
    if not original.source.extent.any_order:
        return run_again(original)
    if original.mismatched:
        return after_mismatch(original, original.mismatched[0])
    return before_capture(original)


def _probe_threads(original: Original, found: Repeatability, here: _ThisProcess) -> Repeatability:
    source, key, old = original.source, found.key, original.old
    if key is None or source.threads == 1 or source.program:  # Its threads share no generator.
        return found

    def said(topic: str) -> Remark:
        return remark(topic, key=key, threads=source.threads)

    if original.mismatched and old is not None:
        order = original.scan_up_to(original.mismatched[-1])
        rows = here.steady_rows(order)
        matches = all(rows.get(at) == old[at] for at in original.mismatched)
        if matches and here.always_repeats(order):
            return found.blaming(Cause(THREADS, key, (said("serial scan matches"),)))
    serial = here.steady_rows(original.scan_up_to(key)).get(key) if found.varied else None
    if serial in (None, original.rows[key]):
        return found
    if serial != here.steady_rows(found.other_order or original.scan_up_to(key)).get(key):
        return found  # Order alone changes it, so a race would prove nothing.
    keys = source.extent.in_order()[: max(64, 4 * source.threads)]
    # The threaded scan itself was the first witness.
    race = find_race(here, keys, [here.rows(keys)], tries=_RACES, witnesses=1)
    if race.result == "race" and here.always_repeats(original.scan_up_to(key)):
        return found.blaming(Cause(THREADS, key, (said("threaded scans differ"),)))
    return found.remarking(said("threaded scan was odd"))


def _probe_order(original: Original, found: Repeatability, here: _ThisProcess) -> Repeatability:
    key = found.key
    if key is None or not (found.other_order and found.varied and original.source.has_instance):
        return found
    orders = [found.other_order, original.scan_up_to(key)]
    if not all(map(here.steady_rows, orders)):
        return found._replace(in_one_order=True)
    for order in (*orders, [key, key]):
        differs = here.rows(order)[key] != here.rows([key])[key]
        if differs and (fault := find_order_fault(here, key, order)):
            return found.blaming(fault.cause)
    return found
