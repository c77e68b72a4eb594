"""Stand-ins for hash() and id()."""

import itertools
import sys
import zlib
from types import FrameType

from . import frames, sets
from .identity import Identity, Origin, identity, real_hash, real_id, recipe, watching
from .standin import replace

_FIRST_ADDRESS = 0x7F00_0000_0000
_ODD = 0x9E37_79B1
# Code that shares a memo with the copy module, or turns an id back into an object.
_NEEDS_REAL_ADDRESS = frozenset({"memo", "memodict", "ctypes", "py_object", "from_address"})
_numbers = itertools.count()


def install() -> None:
    replace("builtins", "hash", _hash)
    replace("builtins", "id", _id)


def _is_direct_use(frame: FrameType) -> bool:
    # Not within a `__hash__` method: its result must be the same everywhere, or lookups would fail.
    return frames.watched(frame) and frame.f_code.co_name != "__hash__"


def _pinned_address(known: Identity, variant: int) -> int:
    if known.number is None:
        known.number = next(_numbers)
    sets.pins[Origin.ADDRESS].leave_trail(known.number)
    slot = known.number
    if variant == 1:
        slot = ~slot
    elif variant:
        slot = (slot + variant) * _ODD * (2 * variant + 1)
    return _FIRST_ADDRESS + 16 * (slot % 2**32)


def _id(value: object, /) -> int:
    if watching.recipe is not None:
        watching.recipe.add_address(value)
        return real_id(value)
    frame = sys._getframe(1)
    if (
        _is_direct_use(frame)
        and frame.f_code.co_name != "__deepcopy__"
        and not frames.mentions(frame, _NEEDS_REAL_ADDRESS)
        and (touch := sets.pins[Origin.ADDRESS].touch("id() taken"))
    ):
        return _pinned_address(identity(value), touch.variant)
    return real_id(value)


def _hash(value: object, /) -> int:
    if (outer := watching.recipe) is not None:
        outer.add(value)
        return real_hash(value)
    real = real_hash(value)
    if not _is_direct_use(sys._getframe(1)):
        return real
    found = recipe(value)
    pin = sets.pins.get(found.origin)
    if pin is None or (touch := pin.touch("hashed")) is None:
        return real
    if found.origin is Origin.SALTED and not any(p[0] is Origin.NONE for p in found.parts):
        # PYTHONHASHSEED moves this hash at every site. To move it at some only, it is altered here.
        altered = touch.variant and pin.only is not None
        return real_hash((real, touch.variant)) if altered else real
    parts = [
        _pinned_address(part[2], touch.variant) if part[0] is Origin.ADDRESS else part[1]
        for part in found.parts
    ]
    if len(parts) == 1 and found.origin is Origin.ADDRESS:
        return int(parts[0]) >> 4
    return real_hash((zlib.crc32(ascii(parts).encode()), touch.variant))
