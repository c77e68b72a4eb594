"""The levers of programs: those that the system offers, and those that an agent serves."""

import ctypes
import os
import platform
import sys
from collections.abc import Callable
from dataclasses import replace

from .._remark import Remark, remark
from .lever import FactorName, Lever
from .pins.pin import Pin

_ASK, _NO_RANDOMISING = 0xFFFF_FFFF, 0x4_0000
_PAGE = 1 << 15
_FILLS = (0, 1, 101)  # 1 is a valid index into most palettes.
_NO_CACHE = "glibc.malloc.tcache_count=0"  # Blocks from that cache are not filled.
_PROCESSORS = sorted(os.sched_getaffinity(0)) if sys.platform == "linux" else []


def _randomise(on: bool) -> bool:
    """Set this for the programs that the thread starts, and return whether the system allows it."""
    if sys.platform != "linux":
        return False
    personality = ctypes.CDLL(None).personality
    others = personality(_ASK) & ~_NO_RANDOMISING
    return bool(personality(others | (0 if on else _NO_RANDOMISING)) != -1)


def _set_layout(setting: int) -> None:
    # The environment lies on the stack, so its size must be the same in every experiment.
    os.environ["GOLDENHASH_PLACEBO"] = ""
    size = sum(len(os.fsencode(name + value)) + 10 for name, value in os.environ.items())
    os.environ["GOLDENHASH_PLACEBO"] = "x" * (-size % _PAGE)
    _randomise(bool(setting))


def _set_heap(setting: int) -> None:
    tunables = dict.fromkeys([*os.environ.get("GLIBC_TUNABLES", "").split(":"), _NO_CACHE])
    os.environ["GLIBC_TUNABLES"] = ":".join(filter(None, tunables))
    # glibc fills new memory with the complement of this byte.
    os.environ["MALLOC_PERTURB_"] = str(255 - _FILLS[setting and 2 - setting % 2])


def _set_processors(setting: int) -> None:
    assert sys.platform == "linux"
    # Even settings keep to one as well, since a survey compares with a run on all of them.
    one = [_PROCESSORS[os.getpid() % len(_PROCESSORS)]]
    os.sched_setaffinity(0, _PROCESSORS if setting % 2 else one)


def _lever(
    factor: FactorName, part: str, apply: Callable[[int], None], works: Callable[[], bool], gap: str
) -> Lever:
    """Return a lever that is applied before each start of a program, on systems where it works."""

    def install(pin: Pin) -> None:
        if works():
            pin.on_start.append(lambda: apply(pin.setting))
            pin.was_used = lambda: True

    def gaps() -> list[Remark]:
        return [] if works() else [remark(gap)]

    repeats = apply is _set_heap  # The system chooses the addresses and the schedule.
    lever = Lever(factor, f"a program's {part}", install, gaps=gaps, unhooked=True)
    return replace(lever, repeats=repeats, fragile=apply is _set_layout)


def _can_fix_layout() -> bool:
    return _randomise(False) and _randomise(True)


def _hold(pin: Pin) -> None:
    """Hook nothing. The pin only holds a setting, which `agents/link.py` passes on."""


def _served(factor: FactorName) -> Lever:
    draws = factor in ("global-rng", "entropy", "clock")
    lever = Lever(factor, "in a program", _hold, unhooked=True, may_miss=draws)
    return replace(
        lever,
        invents=draws or factor == "address",
        repeats=factor != "threads",
        on_demand=factor == "shared-state",
    )


LAYOUT = _lever("address", "layout", _set_layout, _can_fix_layout, "addresses stay random")
HEAP = _lever(
    "uninitialized", "heap", _set_heap, lambda: platform.libc_ver()[0] == "glibc", "no glibc"
)
PROCESSORS = _lever(
    "threads", "processors", _set_processors, lambda: len(_PROCESSORS) > 1, "one processor"
)
IDENTITY_HASHES = replace(_served("address"), part="identity hashes", repeats=False, fragile=True)
# Released at a line, it keeps what that line stores from outliving a request.
FORGETTING = _served("shared-state")
_FACTORS: dict[str, list[FactorName]] = {
    "native": ["entropy", "clock", "threads"],
    "node": ["global-rng", "entropy", "clock", "shared-state"],
    "jvm": ["global-rng", "entropy", "clock", "shared-state", "hash-seed", "address", "threads"],
}
# By runtime, and then by name.
AGENTS = {key: {v.name: v for v in map(_served, factors)} for key, factors in _FACTORS.items()}
