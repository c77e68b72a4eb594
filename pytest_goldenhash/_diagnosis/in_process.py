"""The experiments that need no other process, and so no budget."""

from .._sources.simulation import Simulation
from .._sources.source import Aborted
from .._system.fake_files import real_files
from . import repeat_chunks, repeat_ticks
from .factors import ProbedFactor, every_factor
from .repeatability import Reruns


def rerun_here(reruns: Reruns, *, repeat: bool = True) -> None:
    """Ask whether the output repeats, then let each factor look for its own fault."""
    source, mismatch = reruns.source, next(iter(reruns.expected), None)
    try:
        if repeat and isinstance(source, Simulation):
            repeat_ticks.run_again(reruns, source, mismatch)
        elif mismatch and source.extent.any_order:
            repeat_chunks.after_mismatch(reruns, mismatch)
        elif repeat and source.extent.any_order:
            repeat_chunks.before_capture(reruns)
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
