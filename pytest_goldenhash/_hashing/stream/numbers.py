"""Serialises arrays of numbers for hashing, in small pieces so that none is copied whole."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import wire

MAX_DECIMALS = 22  # The largest power of ten that a float holds exactly.
_BLOCK = 1 << 15  # Elements: a block stays in the processor's cache from its check to its hash.
_WHOLE = 2.0**52  # From here on a float has no fraction left to round.
_NAN_BITS = {2: 0x7E00, 4: 0x7FC0_0000, 8: 0x7FF8_0000_0000_0000}


def whole_number(name: str, value: object, expected: str = "an integer") -> int:
    """Return `value`, the argument called `name`, as an `int`.

    Raises TypeError, saying that it must be `expected`, if the value is a `bool` or not an integer.
    """
    if isinstance(value, bool) or not isinstance(value, int | np.integer):
        raise TypeError(f"{name} must be {expected}, not {type(value).__name__}")
    return int(value)


def check_decimals(decimals: object) -> int | None:
    """Return the user's `decimals=` as an `int` or None. Raise unless it is None or -22 to 22."""
    number = None if decimals is None else whole_number("decimals", decimals, "an integer or None")
    if abs(number or 0) > MAX_DECIMALS:
        raise ValueError(f"decimals must be from -{MAX_DECIMALS} to {MAX_DECIMALS}: {decimals}")
    return number


def round_float(value: float, decimals: int) -> float:
    """Round a float to `decimals` places, with the arithmetic that is used for arrays.

    Python's own `round` gives another result for some values that lie halfway.
    """
    scale = float(10 ** abs(decimals))
    scaled = value * scale if decimals >= 0 else value / scale
    if not abs(scaled) < _WHOLE:
        return value
    return round(scaled) / scale if decimals >= 0 else round(scaled) * scale


def stream(array: NDArray[Any], decimals: int | None) -> tuple[bytes, Iterator[NDArray[np.uint8]]]:
    """Return a numeric array's canonical bytes: a header, and an iterator of pieces of its data.

    Floats are rounded to `decimals` places, unless that is None.
    """
    kind = array.dtype.kind
    code = f"{kind}{array.itemsize}" if kind in "bf" else _integer_code(array)
    body = (_canonical(block, code, decimals).view(np.uint8) for block in blocks(array))
    return wire.array_header(code, array.shape), body


def _canonical(block: NDArray[Any], code: str, decimals: int | None) -> NDArray[Any]:
    if code == "b1":
        # A view of other bytes as booleans can hold a truth that is not 1.
        return block.view(np.uint8).astype(np.bool_)
    block = np.ascontiguousarray(block, "<" + code)
    if code[0] != "f":
        return block
    if decimals is not None:
        block = _rounded(block, decimals)
    if math.isnan(block.item(block.argmax())):  # argmax stops at the first NaN.
        block = block.copy()
        block.view(f"<u{block.itemsize}")[np.isnan(block)] = _NAN_BITS[block.itemsize]
    return block


def _integer_code(array: NDArray[Any]) -> str:
    """Return the code, such as "u2", of the narrowest integer type that holds the array's values.

    Arrays are hashed in that type, so that their own dtype makes no difference.
    """
    if not array.size or array.dtype == np.uint8:
        return "u1"
    low = int(array.min()) if array.dtype.kind == "i" else 0
    return narrowest_code(low, int(array.max()))


def narrowest_code(low: int, high: int) -> str:
    """Return the code, such as "u2", of the narrowest integer type that holds both numbers."""
    bits = high.bit_length() if low >= 0 else max(~low, high).bit_length() + 1
    size = "1" if bits <= 8 else "2" if bits <= 16 else "4" if bits <= 32 else "8"
    return ("u" if low >= 0 else "i") + size


def blocks(array: NDArray[Any], size: int = _BLOCK) -> Iterator[NDArray[Any]]:
    """Yield an array's cells in row-major order, as 1D arrays of at most `size` cells."""
    if array.flags.c_contiguous or array.ndim == 1:
        flat = array.reshape(-1)
        for start in range(0, flat.size, size):
            yield flat[start : start + size]
    else:  # The iterator reuses its buffer.
        yield from map(
            np.copy, np.nditer(array, ["external_loop", "buffered"], order="C", buffersize=size)
        )


def _rounded(block: NDArray[Any], decimals: int) -> NDArray[Any]:
    scale = float(10 ** abs(decimals))
    with np.errstate(all="ignore"):
        wide = block.astype(np.float64)
        scaled = wide * scale if decimals >= 0 else wide / scale
        whole = np.rint(scaled) + 0.0  # The sum turns -0.0 into 0.0.
        rounded = (whole / scale if decimals >= 0 else whole * scale).astype(block.dtype)
        usable = (np.abs(scaled) < _WHOLE) & np.isfinite(rounded)
    return np.where(usable, rounded, block).astype(block.dtype, copy=False)
