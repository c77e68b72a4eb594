"""Making threads take turns far more often than they would."""

import random
import sys
import time
from types import FrameType

from . import frames

_SWITCH_INTERVAL = 1e-6
_CHANCE = 0.2
_real_sleep = time.sleep


class Jostle:
    """A profile hook that gives up the GIL around calls, where Python itself may switch threads.

    A short switch interval alone misses races on a busy machine, and races on first use.
    """

    def __init__(self, seed: int, turns: int) -> None:
        self.chance = random.Random(seed).random
        self.turns = turns

    def start(self) -> None:
        """Jostle the current thread."""
        sys.setswitchinterval(_SWITCH_INTERVAL)
        sys.setprofile(self)

    def __call__(self, frame: FrameType, event: str, argument: object) -> None:
        if self.turns <= 0:
            sys.setprofile(None)
        elif event in ("call", "c_return") and frames.watched(frame) and self.chance() < _CHANCE:
            self.turns -= 1
            _real_sleep(1e-6)
