"""Native code that looks up a replaced function gets the real one.

A package such as time-machine takes `time.time` to be written in C, and patches it in memory.
"""

import dis
import sys
from types import FrameType, ModuleType
from typing import Any

from .standin import StandIn

_CALLS = frozenset(
    number
    for name, number in dis.opmap.items()
    if name in ("PRECALL", "IMPORT_NAME") or (name.startswith("CALL") and "INTRINSIC" not in name)
)


def _is_in_a_call(frame: FrameType) -> bool:
    """If the innermost Python frame is busy with a call, whoever asks is native."""
    return frame.f_code.co_code[frame.f_lasti] in _CALLS


class TwoFacedModule(ModuleType):
    def __getattribute__(self, name: str) -> Any:
        found = super().__getattribute__(name)
        return found.real if type(found) is StandIn and _is_in_a_call(sys._getframe(1)) else found


class TwoFacedMethod:
    def __init__(self, real: Any, pinned: Any) -> None:
        self.real, self.pinned = real, pinned

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        chosen = self.real if _is_in_a_call(sys._getframe(1)) else self.pinned
        return chosen.__get__(instance, owner)
