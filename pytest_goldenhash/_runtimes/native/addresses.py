"""Where the system puts a program's heap, stack and libraries."""

import ctypes
import os
import sys

from ..._remark import Remark, remark
from ..lever import Lever
from ..pins.pin import Pin

_ASK, _NO_RANDOMISING = 0xFFFF_FFFF, 0x4_0000
_PAGE = 1 << 15


def _randomise(on: bool) -> bool:
    """For the programs that this thread starts. False if the system does not allow it."""
    if sys.platform != "linux":
        return False
    personality = ctypes.CDLL(None).personality
    others = personality(_ASK) & ~_NO_RANDOMISING
    return bool(personality(others | (0 if on else _NO_RANDOMISING)) != -1)


def _gaps() -> list[Remark]:
    allowed = _randomise(False) and _randomise(True)
    return [] if allowed else [remark("addresses stay random")]


def _install(pin: Pin) -> None:
    def start() -> None:
        # The environment lies on the stack, so its size must be the same in every experiment.
        os.environ["GOLDENHASH_PLACEBO"] = ""
        size = sum(len(os.fsencode(name + value)) + 10 for name, value in os.environ.items())
        os.environ["GOLDENHASH_PLACEBO"] = "x" * (-size % _PAGE)
        _randomise(bool(pin.setting))

    if sys.platform == "linux":
        pin.on_start.append(start)
        pin.was_used = lambda: not _gaps()


LEVER = Lever(
    "address", part="a program's layout", install=_install, gaps=_gaps, unhooked=True, repeats=False
)
