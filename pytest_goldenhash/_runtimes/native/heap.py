"""What a program's heap held before `malloc` handed it out."""

import os
import platform

from ..._remark import remark
from ..lever import Lever
from ..pins.pin import Pin

_FILLS = (0, 1, 101)  # 1 is a valid index into most palettes.
_NO_CACHE = "glibc.malloc.tcache_count=0"  # Blocks from that cache are not filled.


def _install(pin: Pin) -> None:
    tunables = ":".join(filter(None, [os.environ.get("GLIBC_TUNABLES"), _NO_CACHE]))

    def start() -> None:
        # glibc fills new memory with the complement of this byte.
        fill = _FILLS[pin.setting and 2 - pin.setting % 2]
        os.environ.update(MALLOC_PERTURB_=str(255 - fill), GLIBC_TUNABLES=tunables)

    pin.on_start.append(start)
    pin.was_used = lambda: True


LEVER = Lever(
    "uninitialized",
    part="a program's heap",
    install=_install,
    gaps=lambda: [] if platform.libc_ver()[0] == "glibc" else [remark("no glibc")],
    unhooked=True,
)
