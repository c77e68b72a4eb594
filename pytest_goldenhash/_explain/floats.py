"""Advises a user whose hashes may have moved only because floats differ between machines."""

import platform
import sys

from .._changes.noise import Noise
from .._remark import Remark, remark


def float_advice(
    noise: Noise | None, decimals: int | None, *, by_processor: bool, by_machine: bool
) -> list[Remark]:
    """`noise` is None if the old values are unknown."""
    here = f"{sys.platform}-{platform.machine().lower()}"
    if noise is None:
        return [remark("perhaps floats", variant=here)] if by_processor or by_machine else []
    if decimals is not None and noise.only_floats and noise.largest < 1.5 * 10.0**-decimals:
        return [remark("one rounding step"), remark("use atol", atol=10.0**-decimals / 100)]
    if noise.stays_small:
        return [remark("small noise", largest=noise.largest), remark("pass atol", atol=noise.atol)]
    if noise.starts_small:
        return [remark("growing noise", variant=here)]
    if by_processor or by_machine:
        return [remark("noise grew" if by_processor else "noise may have grown", variant=here)]
    return []
