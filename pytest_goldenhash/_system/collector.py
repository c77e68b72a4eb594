"""Keeps the garbage collector out of work that makes many objects."""

import gc
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager


@contextmanager
def without_collections() -> Iterator[None]:
    """Pause the garbage collector, which would search a large state again and again as it grows."""
    with ExitStack() as stack:
        if gc.isenabled():
            gc.disable()
            stack.callback(gc.enable)
        yield
