"""Where the system puts a program's heap, stack and libraries."""

import ctypes
import os
import sys

from ..factor import Factor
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


def _gaps() -> list[str]:
    allowed = _randomise(False) and _randomise(True)
    return [] if allowed else ["in a program (address randomisation cannot be turned off here)"]


def _install(pin: Pin) -> None:
    def start() -> None:
        # The environment lies on the stack, so its size must be the same in every experiment.
        os.environ["GOLDENHASH_PLACEBO"] = ""
        size = sum(len(os.fsencode(name + value)) + 10 for name, value in os.environ.items())
        os.environ["GOLDENHASH_PLACEBO"] = "x" * (-size % _PAGE)
        _randomise(bool(pin.variant))

    if sys.platform == "linux":
        pin.on_start.append(start)
        pin.was_used = lambda: not _gaps()


FACTOR = Factor(
    "address",
    part="a program's layout",
    summary="an address in the program's memory reaches the output",
    fix="do not hash, sort or seed by pointers; also look for a variable that is never set",
    install=_install,
    gaps=_gaps,
    lever="turning address randomisation on",
    unhooked=True,
    repeats=False,
    for_programs=True,
)
