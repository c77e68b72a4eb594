"""Whatever memory held before `numpy.empty` handed it out."""

import sys
from functools import partial
from typing import Any

from ..lever import Lever
from ..pins import frames
from ..pins.imports import on_import
from ..pins.pin import Pin
from ..pins.standin import replace

# 1 comes first because it is a valid index into most palettes. NaN never comes: it would survive
# multiplication by zero, which is how BLAS is told to ignore an output array.
_POISONS = (0, 1, 101, 2, 77)


def _poisoning(pin: Pin, name: str) -> None:
    numpy = sys.modules["numpy"]
    real = getattr(numpy, name)

    def allocate(*args: Any, **keywords: Any) -> Any:
        array = real(*args, **keywords)
        if (
            frames.watched(sys._getframe(1))
            and isinstance(array, numpy.ndarray)
            and not array.dtype.hasobject
            and (touch := pin.touch("allocated"))
        ):
            poison = _POISONS[min(touch.setting, len(_POISONS) - 1)]
            array.view(numpy.ndarray)[...] = numpy.array(poison).astype(array.dtype)
        return array

    replace("numpy", name, allocate)


def _install(pin: Pin) -> None:
    for name in ("empty", "empty_like"):
        on_import("numpy", partial(_poisoning, pin, name))


LEVER = Lever("uninitialized", install=_install)
