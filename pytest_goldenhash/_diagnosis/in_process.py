"""The experiments that need no other process, and so no budget."""

from time import perf_counter

from .._baseline.extent import Key
from .._sources.simulation import Simulation
from .._sources.source import Aborted
from .._system.fake_files import real_files
from . import repeat_chunks, repeat_ticks
from .factors import ProbedFactor, every_factor
from .repeatability import Reruns

_SPARE_SECONDS = 0.25


def rerun_here(reruns: Reruns, *, times: int = 1) -> None:
    """Ask whether the output repeats, then let each factor look for its own fault.

    It is asked up to so many `times`, but more than once only while that is quick.
    """
    source, mismatch = reruns.source, next(iter(reruns.expected), None)
    try:
        start = perf_counter()
        for _ in range(times):
            _repeat(reruns, mismatch)
            # Under a frozen clock no time passes, and the run may be a long one.
            if reruns.found.varied or not 0 < perf_counter() - start < _SPARE_SECONDS:
                break
        if mismatch or reruns.found.varied or source.restorable:
            with real_files():
                factors = [factor for factor in every_factor() if isinstance(factor, ProbedFactor)]
            # Backwards, so that `threads` goes before `order`, which a race would mimic.
            for factor in reversed(factors):
                if factor.probe_here and not reruns.found.causes:
                    factor.probe_here(reruns)
    except Exception as error:
        if not (mismatch or (reruns.found.varied and isinstance(error, Aborted))):
            raise
        reruns.note(f"generating it again failed: {error}")  # The verdict is settled already.


def _repeat(reruns: Reruns, mismatch: Key | None) -> None:
    source = reruns.source
    if isinstance(source, Simulation):
        repeat_ticks.run_again(reruns, source, mismatch)
    elif source.extent.any_order and mismatch:
        repeat_chunks.after_mismatch(reruns, mismatch)
    elif source.extent.any_order:
        repeat_chunks.before_capture(reruns)
