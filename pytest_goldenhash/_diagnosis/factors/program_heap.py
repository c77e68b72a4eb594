"""What a program's heap held before `malloc` handed it out."""

import os
import platform

from ..factor import Factor
from ..pins.pin import Pin

_FILLS = (0, 1, 101)  # 1 is a valid index into most palettes.
_NO_CACHE = "glibc.malloc.tcache_count=0"  # Blocks from that cache are not filled.


def _install(pin: Pin) -> None:
    tunables = ":".join(filter(None, [os.environ.get("GLIBC_TUNABLES"), _NO_CACHE]))

    def start() -> None:
        # glibc fills new memory with the complement of this byte.
        fill = _FILLS[pin.variant and 2 - pin.variant % 2]
        os.environ.update(MALLOC_PERTURB_=str(255 - fill), GLIBC_TUNABLES=tunables)

    pin.on_start.append(start)
    pin.was_used = lambda: True


FACTOR = Factor(
    "uninitialized",
    part="a program's heap",
    summary="the program reads heap memory that it has not written",
    fix="use calloc, or write every element; valgrind or MemorySanitizer will show the line",
    install=_install,
    gaps=lambda: [] if platform.libc_ver()[0] == "glibc" else ["in a program (needs glibc)"],
    lever="filling new memory with other bytes (MALLOC_PERTURB_)",
    unhooked=True,
    for_programs=True,
)
