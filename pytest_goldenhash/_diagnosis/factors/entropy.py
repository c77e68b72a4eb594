"""Randomness from the operating system: unseeded generators, UUIDs, the process id."""

import os
import random
import sys
from typing import Any

from ..factor import Factor
from ..pins import frames
from ..pins.imports import on_import
from ..pins.pin import Pin
from ..pins.standin import replace

_NEEDS_REAL_PID = frozenset({"kill", "killpg", "Process", "psutil", "sched_getaffinity"})
_NO_SUCH_PID = 2**30  # Above every system's limit, so that a signal sent to it reaches nobody.


def _install(pin: Pin) -> None:
    real_urandom, real_getpid, real_seed = os.urandom, os.getpid, random.Random.seed
    own_pid = real_getpid()

    def urandom(size: int, /) -> bytes:
        touch = pin.touch("taken")
        return pin.stream(touch, random.Random).randbytes(size) if touch else real_urandom(size)

    def seed(self: random.Random, a: Any = None, version: int = 2) -> None:
        real_seed(self, int.from_bytes(urandom(16)) if a is None else a, version)

    def getpid() -> int:
        pid = real_getpid()
        if pid != own_pid or frames.mentions(sys._getframe(1), _NEEDS_REAL_PID):
            return pid
        touch = pin.touch("process id read")
        return _NO_SUCH_PID + 7919 * touch.variant if touch else pid

    def uuid1(node: int | None = None, clock_seq: int | None = None) -> Any:
        return sys.modules["uuid"].UUID(bytes=urandom(16), version=1)

    # SystemRandom, `secrets` and numpy's unseeded generators all read `random._urandom`.
    vars(random)["_urandom"] = replace("os", "urandom", urandom)
    random.Random.seed = seed  # type: ignore[method-assign]
    replace("os", "getpid", getpid)
    on_import("uuid", lambda: replace("uuid", "uuid1", uuid1))


FACTOR = Factor(
    "entropy",
    summary="randomness comes from the operating system, as it does for a generator with no seed",
    summaries={"process id read": "the process id reaches the output"},
    fix="make the generator or identifier from the seed; beware of `if seed:`, which skips 0",
    install=_install,
    lever="giving it other values",
    invents=True,
    may_miss=True,
)
